#include "config/settings.hpp"

#include <algorithm>
#include <string>

#include "fuzz.hpp"

namespace {

constexpr const char* kOneCore = R"(<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
<object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
<object type="Core" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
<object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
</object></object></topology>)";

std::optional<std::string> one_topology(const std::string& path) {
  return path == "node.xml" ? std::optional(kOneCore) : std::nullopt;
}

}  // namespace

void fuzz(std::string_view input) {
  try {
    const dovetail::Settings settings = dovetail::parse_settings(input, "conf", one_topology);
    require(std::ranges::all_of(settings.rules.block_cores, [](int size) { return size > 0; }));
    for (const dovetail::ServiceClass& entry : settings.classes) {
      require(!entry.name.empty() && entry.shares > 0 && entry.own >= 0);
    }
    for (const auto& entry : settings.node_topologies) {
      require(settings.core_domains(entry.first)->size() == 1);
    }
  } catch (const dovetail::ConfigError& error) {
    require(error.file() == "conf" && !error.cause().empty());
    require(error.line() > 0 || error.cause().find("UTF-16") != std::string::npos);
  }
}

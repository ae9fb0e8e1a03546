#include "config/slurm_conf.hpp"

#include <algorithm>
#include <string>

#include "fuzz.hpp"

void fuzz(std::string_view input) {
  // What follows a form feed is the one file that can be included.
  const std::size_t end = std::min(input.find('\f'), input.size());
  const auto files = [&](const std::string& path) {
    return path == "more" ? std::optional(std::string(input.substr(end))) : std::nullopt;
  };
  try {
    const dovetail::SlurmConf conf =
        dovetail::parse_slurm_conf(input.substr(0, end), "conf", files);
    for (const dovetail::SlurmNode& node : conf.nodes) {
      require(!node.name.empty() && node.kind->cpus > 0 && node.kind->cores() > 0);
    }
    for (const dovetail::SlurmPartition& partition : conf.partitions) {
      require(std::ranges::is_sorted(partition.nodes));
      require(partition.nodes.empty() || partition.nodes.back() < conf.nodes.size());
    }
  } catch (const dovetail::ConfigError& error) {
    require(!error.cause().empty());
  }
}

#include <array>
#include <cstdio>
#include <cstdlib>

#include "cli/slurm/reading.hpp"
#include "placement/footprint.hpp"
#include "text/words.hpp"

namespace dovetail::cli::slurm {
namespace {

// From 24.11 on, only the topology plugin can read the controller's answer, and it does not load
// into a program that links the public libslurm. So scontrol is asked.
std::string show_topology(const std::string& name) {
  // In the environment, the name cannot be read as a command. SLURM_TOPO_LEN would cut the lines
  // short.
  setenv("DOVETAIL_TOPOLOGY", name.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  std::FILE* pipe =
      popen("unset SLURM_TOPO_LEN; PATH='" DOVETAIL_SLURM_PREFIX
            "/bin':$PATH; "
            "scontrol --local show topology ${DOVETAIL_TOPOLOGY:+\"$DOVETAIL_TOPOLOGY\"} 2>&1",
            "r");
  if (pipe == nullptr) throw Refusal("the topology");
  std::string output;
  std::array<char, 4096> piece{};
  while (const std::size_t size = std::fread(piece.data(), 1, piece.size(), pipe))
    output.append(piece.data(), size);
  if (pclose(pipe) != 0) throw Refusal("the topology", output.substr(0, output.find('\n')));
  return output;
}

std::string value_in(std::string_view line, std::string_view key) {
  for (const std::string_view field : text::split(line, " ")) {
    if (field.starts_with(key)) return std::string(field.substr(key.size()));
  }
  return {};
}

}  // namespace

void read_topologies(const std::map<std::string, std::vector<std::size_t>>& topologies,
                     bool optional, const NodeFinder& find_nodes, Facts& facts) {
  std::vector<SwitchFacts> switches;
  for (const auto& [name, partitions] : topologies) {
    const std::string output = show_topology(name);
    std::vector<BlockFacts> blocks;
    for (const std::string_view line : text::split(output, "\n")) {
      const bool is_base = line.starts_with("BlockName=");
      if (is_base || line.starts_with("AggregatedBlock=")) {
        blocks.push_back({is_base,
                          saturated(text::whole_number(value_in(line, "BlockSize=")).value_or(0)),
                          find_nodes(value_in(line, "Nodes=").c_str())});
      }
      if (!line.starts_with("SwitchName=")) continue;
      switches.push_back(
          {value_in(line, "Level=") == "0", find_nodes(value_in(line, "Nodes=").c_str())});
    }
    for (const std::size_t partition : partitions)
      number_blocks(blocks, facts.partitions[partition], facts.nodes);
  }
  number_switches(switches, optional, facts.nodes);
}

}  // namespace dovetail::cli::slurm

// From 24.11 on, only the topology plugin can read the controller's answer, and it does not load
// into a program that links the public libslurm. So scontrol is asked.
#include <array>
#include <cstdio>

#include "cli/slurm/reading.hpp"
#include "text/slurm_text.hpp"

namespace dovetail::cli::slurm {

void read_switches(Facts& facts) {
  // SLURM_TOPO_LEN would cut the lines short.
  std::FILE* pipe = popen("unset SLURM_TOPO_LEN; PATH='" DOVETAIL_SLURM_PREFIX
                          "/bin':$PATH; scontrol --local show topology 2>&1",
                          "r");
  if (pipe == nullptr) throw Refusal("the topology");
  std::string output;
  std::array<char, 4096> piece{};
  while (const std::size_t size = std::fread(piece.data(), 1, piece.size(), pipe)) {
    output.append(piece.data(), size);
  }
  if (pclose(pipe) != 0) throw Refusal("the topology", output.substr(0, output.find('\n')));
  apply_switches(output, facts.nodes);
}

}  // namespace dovetail::cli::slurm

// What the readers of Slurm's answers share.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "facts/facts.hpp"
#include "host/release/client.hpp"
#include "host/release/public_records.hpp"

namespace dovetail::cli::slurm {

using namespace records;

/// The controller did not answer, or would not.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(const std::string& what) : Refusal(what, slurm_strerror(slurm_errno())) {}
  Refusal(const std::string& what, const std::string& cause)
      : std::runtime_error("cannot read " + what + " from slurmctld: " + cause) {}

 private:
  static int slurm_errno() { return errno; }
};

/// Calls load(&answer), and owns what it gives. Throws Refusal.
template <typename Answer, typename Load>
auto ask(const std::string& what, void (*release)(Answer*), Load load) {
  Answer* answer = nullptr;
  if (load(&answer) != SLURM_SUCCESS || answer == nullptr) throw Refusal(what);
  return std::unique_ptr<Answer, void (*)(Answer*)>(answer, release);
}

/// Turns hostlist expressions into positions. Nodes that the viewer cannot see are left out.
class NodeFinder {
 public:
  explicit NodeFinder(const std::vector<NodeFacts>& nodes);
  NodeSet operator()(const char* expression) const;

 private:
  std::unordered_map<std::string, NodeIndex> positions_;
};

/// Each adds to facts that have their configuration and their nodes.
void read_jobs(const NodeFinder& find_nodes, Facts& facts);
void read_factors(Facts& facts);
/// The positions of the partitions, by the names that topology_of gives.
void read_topologies(const std::map<std::string, std::vector<std::size_t>>& topologies,
                     bool optional, const NodeFinder& find_nodes, Facts& facts);
/// Returns whether the viewer is an operator, from whom nothing is hidden.
bool read_accounting(Facts& facts, bool enforces_qos = false);
PriorityFacts priorities_of(const slurm_conf_t& conf);

}  // namespace dovetail::cli::slurm

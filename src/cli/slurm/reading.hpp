// What the readers of Slurm's answers share.
#pragma once

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "facts/facts.hpp"
#include "host/release/client.hpp"

namespace dovetail::cli::slurm {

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

inline std::string_view view(const char* text) { return text != nullptr ? text : ""; }

template <typename Item>
std::vector<const Item*> items_of(SlurmList list) {
  std::vector<const Item*> items;
  if (list == nullptr) return items;
  items.reserve(static_cast<std::size_t>(slurm_list_count(list)));
  auto* iterator = slurm_list_iterator_create(list);
  while (const void* item = slurm_list_next(iterator))
    items.push_back(static_cast<const Item*>(item));
  slurm_list_iterator_destroy(iterator);
  return items;
}

/// NO_VAL and INFINITE are the two largest values of any width.
template <typename Unsigned>
bool is_set(Unsigned value) {
  return value < std::numeric_limits<Unsigned>::max() - 1;
}

template <typename Unsigned>
std::int64_t set_or(Unsigned value, std::int64_t otherwise) {
  return is_set(value) ? static_cast<std::int64_t>(value) : otherwise;
}

inline std::int32_t set_or_zero(std::uint16_t value) { return is_set(value) ? value : 0; }

inline Seconds minutes_or(std::uint32_t minutes, Seconds otherwise) {
  return is_set(minutes) ? minutes * kMinute : otherwise;
}

inline Memory memory_of(std::uint64_t value) {
  if (!is_set(value)) return {};
  return {static_cast<std::int64_t>(value & ~MEM_PER_CPU), (value & MEM_PER_CPU) != 0};
}

PreemptMode preemption_of(std::uint16_t mode, PreemptMode otherwise);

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
void read_switches(Facts& facts);
/// Returns whether the viewer is an operator, from whom nothing is hidden.
bool read_accounting(Facts& facts);

std::string user_name(std::uint32_t uid);
/// Those of the groups that the user is in.
Names groups_among(std::uint32_t uid, const Names& groups);

}  // namespace dovetail::cli::slurm

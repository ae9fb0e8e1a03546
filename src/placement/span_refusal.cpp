#include <algorithm>
#include <numeric>
#include <vector>

#include "placement/span.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

using std::to_string;

/// Which totals a span allows on some nodes.
class Totals {
 public:
  Totals(const Span& span, std::int64_t cores_per_task, const NodeSizes& sizes)
      : span_(span),
        cores_per_task_(cores_per_task),
        step_(std::lcm<std::int64_t>(cores_per_task, std::max(span.block, 1))) {
    for (const auto& [cores, nodes] : sizes) {
      if (cores > 0 && nodes > 0) sizes_.emplace(cores, nodes);
    }
    if (!sizes_.empty()) largest_ = sizes_.rbegin()->first;
    for (const auto& [cores, nodes] : sizes_) most_ = most_with(cores, nodes);
  }

  [[nodiscard]] bool allow(std::int64_t total) const {
    if (total <= 0 || total > most_ || total % step_ != 0) return false;
    if (span_.full_nodes) {
      return std::ranges::any_of(sizes_, [&](const auto& size) {
        const auto& [cores, nodes] = size;
        return can_fill(cores) && total % cores == 0 &&
               total / cores <= (span_.one_host ? 1 : nodes);
      });
    }
    if (span_.ptile == 0) return true;
    if (total <= span_.ptile) return total <= largest_;
    const std::int64_t tiles = total / span_.ptile;
    const std::int64_t left = total % span_.ptile;
    return !span_.one_host && span_.ptile % step_ == 0 && nodes_with(span_.ptile) >= tiles &&
           (left == 0 || nodes_with(left) > tiles);
  }

  /// The allowed totals just below and just above, as far as there are any.
  [[nodiscard]] std::vector<std::int64_t> nearest(std::int64_t total) const {
    std::vector<std::int64_t> found;
    std::int64_t below = std::min(total - 1, most_) / step_ * step_;
    while (below > 0 && !allow(below)) below -= step_;
    if (below > 0) found.push_back(below);
    // Allowed totals are never more than one node apart.
    const std::int64_t end = std::min(most_, total + largest_);
    std::int64_t above = (total / step_ + 1) * step_;
    while (above <= end && !allow(above)) above += step_;
    if (above <= end) found.push_back(above);
    return found;
  }

  /// Why a total is not allowed.
  [[nodiscard]] std::string cause(std::int64_t total) const {
    const std::string cores = to_string(total) + " cores";
    if (span_.block > 0 && total % span_.block != 0) {
      return cores + " are no multiple of " + to_string(span_.block);
    }
    if (sizes_.empty()) return "the partition has no nodes";
    if (span_.full_nodes) return full_node_cause(total);
    const std::int64_t share = span_.one_host || span_.ptile > total ? total : span_.ptile;
    if (std::max(share, step_) > largest_) {
      return "a node would hold " + to_string(std::max(share, step_)) +
             " cores, but the partition's largest has " + to_string(largest_);
    }
    if (span_.ptile > 0 && total > span_.ptile) {
      if (span_.one_host) return cores + " on one node are more than its ptile";
      if (span_.ptile % step_ != 0) return indivisible(to_string(span_.ptile) + " cores");
    }
    return "the partition has too few nodes to hold " + cores + " in this way";
  }

 private:
  /// The bound on the total once these nodes are counted too.
  [[nodiscard]] std::int64_t most_with(std::int64_t cores, std::int64_t nodes) const {
    const std::int64_t share =
        std::min(cores, span_.ptile > 0 ? span_.ptile : cores) / step_ * step_;
    const bool one_node = span_.one_host || span_.ptile % step_ != 0;
    return one_node ? std::max(most_, share) : most_ + share * nodes;
  }

  [[nodiscard]] bool can_fill(std::int64_t cores) const {
    return cores % step_ == 0 && (span_.ptile == 0 || span_.ptile == cores);
  }

  [[nodiscard]] std::int64_t nodes_with(std::int64_t least_cores) const {
    std::int64_t count = 0;
    for (const auto& [cores, nodes] : sizes_) count += cores >= least_cores ? nodes : 0;
    return count;
  }

  [[nodiscard]] std::string indivisible(const std::string& cores) const {
    const std::string tasks = "tasks of " + to_string(cores_per_task_) + " cores";
    const std::string blocks = "blocks of " + to_string(span_.block);
    if (span_.block == 0) return cores + " cannot be divided into " + tasks;
    return cores + " cannot be divided into " + blocks +
           (cores_per_task_ > 1 ? " and " + tasks : "");
  }

  [[nodiscard]] std::string full_node_cause(std::int64_t total) const {
    std::vector<std::string> sizes;
    std::int64_t divisor = 0;
    for (const auto& [cores, nodes] : sizes_) {
      sizes.push_back(to_string(cores));
      if (total % cores == 0 && (divisor == 0 || can_fill(cores))) divisor = cores;
    }
    const std::string cores = to_string(total) + " cores";
    if (divisor == 0) {
      const std::vector<std::string_view> words(sizes.begin(), sizes.end());
      return cores + " are no multiple of the partition's node size (" + text::one_of(words) + ")";
    }
    const std::string node = "a node's " + to_string(divisor) + " cores";
    if (divisor % step_ != 0) return indivisible(node);
    if (!can_fill(divisor)) return "the ptile differs from " + node;
    if (span_.one_host) return "no node has exactly " + cores;
    return cores + " need " + to_string(total / divisor) + " nodes of " + to_string(divisor) +
           ", but the partition has " + to_string(sizes_.at(static_cast<std::int32_t>(divisor)));
  }

  Span span_;
  std::int64_t cores_per_task_;
  /// Every node's share is a multiple of this.
  std::int64_t step_;
  NodeSizes sizes_;
  std::int64_t largest_ = 0;
  std::int64_t most_ = 0;
};

std::string advice(const std::vector<std::int64_t>& totals, std::int64_t cores_per_task) {
  if (totals.empty()) return "";
  const auto counts = [&](std::int64_t unit) {
    const std::string first = to_string(totals.front() / unit);
    return totals.size() == 1 ? first : first + " and " + to_string(totals.back() / unit);
  };
  return (totals.size() == 1 ? "; the nearest valid count is "
                             : "; the nearest valid counts are ") +
         counts(1) + " cores" +
         (cores_per_task > 1 ? " (" + counts(cores_per_task) + " tasks)" : "");
}

}  // namespace

std::optional<std::string> span_refusal(const Span& span, std::int32_t total_cores,
                                        std::int32_t cores_per_task, const NodeSizes& sizes) {
  if (!span.given()) return std::nullopt;
  cores_per_task = std::max(cores_per_task, 1);
  const Totals totals(span, cores_per_task, sizes);
  if (totals.allow(total_cores)) return std::nullopt;
  return to_string(span) + ": " + totals.cause(total_cores) +
         advice(totals.nearest(total_cores), cores_per_task);
}

std::optional<std::string> span_conflict(const Span& span, std::int32_t total_cores,
                                         std::int32_t min_nodes, std::int32_t max_nodes) {
  const auto nodes = [](std::int32_t count) {
    return to_string(count) + (count == 1 ? " node" : " nodes");
  };
  const std::string start = to_string(span) + ": " + to_string(total_cores) + " cores take ";
  const std::string asked = ", but the job asks for ";
  if (span.one_host || span.ptile > 0) {
    const std::int32_t needed = span.one_host ? 1 : (total_cores - 1) / span.ptile + 1;
    if (needed < min_nodes) return start + nodes(needed) + asked + "at least " + nodes(min_nodes);
    if (needed > max_nodes) return start + nodes(needed) + asked + "at most " + nodes(max_nodes);
  }
  if (span.block > 0 && total_cores / span.block < min_nodes) {
    return start + "at most " + nodes(total_cores / span.block) + asked + nodes(min_nodes);
  }
  return std::nullopt;
}

}  // namespace dovetail

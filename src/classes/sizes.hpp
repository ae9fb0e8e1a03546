// How large a job is, and how much of it counts towards what a class owns.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "model/snapshot.hpp"

namespace dovetail {

struct JobSize {
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  std::int64_t memory_mb = 0;
  std::int64_t gpus = 0;
  /// See gpu_parts.
  std::int64_t gpu_parts = 0;
  /// Its cores, or those that come with its GPUs if they are more.
  std::int64_t weight = 0;
};

/// About what the request takes on nodes like this one.
JobSize estimated_size(const Request& request, const Node& node);
/// The same on the first of its own nodes.
JobSize estimated_size(const Request& request, const Snapshot& snapshot);
JobSize size_of(const Layout& layout, const Snapshot& snapshot);

/// Whether so much of these nodes could hold the request, to judge by the sums.
bool is_within(const Request& request, const Snapshot& snapshot, const NodeSet& nodes,
               std::size_t most_nodes);

inline bool intersects(const NodeSet& a, const NodeSet& b) {
  return std::ranges::any_of(a, [&](NodeIndex node) { return contains(b, node); });
}

/// It owns a number of nodes, and which they are follows the demand.
inline bool is_dealt_nodes(const ServiceClass& settings) {
  return settings.unit == ServiceClass::Unit::node && !settings.owns_all;
}

/// It owns a number of cores or GPUs on nodes that it shares with others.
inline bool is_pooled(const ServiceClass& settings) {
  return settings.own > 0 && settings.unit != ServiceClass::Unit::node && !settings.owns_all;
}

inline bool counts_gpus(const ServiceClass& settings) {
  return settings.unit == ServiceClass::Unit::gpu;
}

/// An amount is in cores, or in gpu_parts for a class that counts in GPUs.
std::int64_t amount_for(const ClassNodes& owner, const Node& node, const Resources& taken);
std::int64_t amount_for(const ClassNodes& owner, const JobSize& size);
/// Own, of a class that counts in cores or GPUs.
std::int64_t owned_amount(const ServiceClass& settings);

}  // namespace dovetail

#include "explain/scarcity.hpp"

#include <algorithm>

#include "model/submission.hpp"
#include "placement/footprint.hpp"

namespace dovetail::explain {
namespace {

/// Reads one resource off an amount.
struct Gauge {
  Scarcity::Resource resource = Scarcity::Resource::cores;
  std::string kind = {};
  std::size_t slot = 0;

  [[nodiscard]] std::int64_t of(const Resources& amount) const {
    if (resource == Scarcity::Resource::devices) return amount.devices[slot];
    return resource == Scarcity::Resource::cores ? amount.cores : amount.memory_mb;
  }
};

/// Devices come first: a job that lacks both them and cores waits longer for them, as a rule.
std::vector<Gauge> gauges_for(const PlannedCluster& cluster, const JobFacts& job) {
  std::vector<Gauge> gauges;
  for (const DeviceRequest& device : job.geometry.devices) {
    const std::string name =
        device.type.empty() ? device.name : typed_kind(device.name, device.type);
    const DeviceCatalog::Kind* kind = cluster.catalog().find(name);
    if (kind != nullptr && kind->slot)
      gauges.push_back({Scarcity::Resource::devices, name, *kind->slot});
  }
  gauges.push_back({Scarcity::Resource::cores});
  gauges.push_back({Scarcity::Resource::memory_mb});
  return gauges;
}

/// What every layout of the job needs at the least.
struct Need {
  std::int64_t each = kUnlimited;
  std::int64_t nodes = kUnlimited;
  std::int64_t total = 0;
};

Need need_of(const Gauge& gauge, const Snapshot& snapshot, const NodeSet& nodes,
             std::span<const IndexedShape> shapes) {
  Need need;
  for (const IndexedShape& indexed : shapes) {
    const Shape& shape = indexed.shape;
    const std::int32_t by_blocks = divide_up(shape.blocks, std::max(1, shape.max_blocks_per_node));
    need.nodes = std::min<std::int64_t>(need.nodes, std::max({1, shape.min_nodes, by_blocks}));
    for (const NodeIndex index : nodes) {
      const Node& node = snapshot.nodes[index];
      if (!shape.filter.admits(node)) continue;
      const std::int32_t tasks =
          shape.fills_nodes ? capacity_for(shape, node, node.capacity) : least_tasks(shape);
      if (tasks > 0)
        need.each = std::min(need.each, gauge.of(demand(shape.footprint, node, tasks)));
    }
  }
  return need;
}

/// What is free of one resource on some nodes, as the running jobs end.
class Stock {
 public:
  Stock(const Gauge& gauge, const Need& need, const Snapshot& snapshot, const NodeSet& nodes)
      : gauge_(gauge), need_(need), nodes_(nodes), free_(free_now(snapshot)) {
    for (const NodeIndex node : nodes) count(node, 1);
  }

  [[nodiscard]] bool has_nodes() const { return roomy_nodes_ >= need_.nodes; }
  [[nodiscard]] bool suffices() const { return has_nodes() && total_ >= need_.total; }

  [[nodiscard]] Scarcity shortage() const {
    const bool by_node = !has_nodes() && need_.each * need_.nodes >= need_.total;
    if (!by_node && total_ < need_.total)
      return {gauge_.resource, gauge_.kind, need_.total, 0, total_};
    std::int64_t most = 0;
    for (const NodeIndex node : nodes_) most = std::max(most, gauge_.of(free_[node]));
    return {gauge_.resource, gauge_.kind, need_.each, need_.nodes,
            need_.nodes == 1 ? most : roomy_nodes_};
  }

  void give_back(const Layout& layout) {
    for (const Share& share : layout) {
      if (!contains(nodes_, share.node)) continue;
      count(share.node, -1);
      free_[share.node] += share.taken;
      count(share.node, 1);
    }
  }

 private:
  void count(NodeIndex node, std::int64_t sign) {
    total_ += sign * gauge_.of(free_[node]);
    if (gauge_.of(free_[node]) >= need_.each) roomy_nodes_ += sign;
  }

  const Gauge& gauge_;
  Need need_;
  const NodeSet& nodes_;
  std::vector<Resources> free_;
  std::int64_t total_ = 0;
  std::int64_t roomy_nodes_ = 0;
};

Seconds time_of_enough(Stock& stock, const Snapshot& snapshot) {
  std::vector<const RunningJob*> by_end;
  for (const RunningJob& job : snapshot.running) {
    if (job.start <= snapshot.now) by_end.push_back(&job);
  }
  std::ranges::sort(by_end, {}, &RunningJob::end);
  for (const RunningJob* job : by_end) {
    stock.give_back(job->layout);
    if (stock.suffices()) return job->end;
  }
  return kNever;
}

}  // namespace

std::int32_t least_tasks(const Shape& shape) {
  if (shape.max_nodes == 1 || shape.blocks == 0) return shape.tasks();
  return shape.min_blocks_per_node * shape.block_tasks;
}

std::vector<Resources> free_now(const Snapshot& snapshot) {
  std::vector<Resources> free;
  for (const Node& node : snapshot.nodes) free.push_back(node.capacity);
  for (const RunningJob& job : snapshot.running) {
    if (job.start > snapshot.now) continue;
    for (const Share& share : job.layout) free[share.node].take(share.taken);
  }
  return free;
}

NodeSet nodes_for(const Snapshot& snapshot, const Component& job) {
  const Request& request = snapshot.requests[job.request];
  NodeSet nodes = snapshot.node_sets[request.node_set];
  std::erase_if(nodes, [&](NodeIndex node) { return contains(request.excluded_nodes, node); });
  return nodes;
}

std::optional<Scarcity> scarcity_of(const PlannedCluster& cluster, const Component& job,
                                    std::span<const IndexedShape> shapes, const Booking* slot) {
  const Snapshot& snapshot = cluster.snapshot();
  const Request& request = snapshot.requests[job.request];
  NodeSet nodes = nodes_for(snapshot, job);
  if (std::ssize(request.required_nodes) >= request.max_nodes ||
      (slot != nullptr && slot->layout.size() == request.required_nodes.size())) {
    nodes = request.required_nodes;
  }
  std::erase_if(nodes, [&](NodeIndex node) { return !snapshot.nodes[node].usable; });
  for (const Gauge& gauge : gauges_for(cluster, *cluster.job(job.id))) {
    Need need = need_of(gauge, snapshot, nodes, shapes);
    if (need.each == kUnlimited) return std::nullopt;
    // Whole nodes, a range of nodes and memory for each node make the sum depend on the layout.
    const bool is_fixed = !request.most_nodes && request.footprint.grain != Grain::node &&
                          gauge.resource != Scarcity::Resource::memory_mb;
    if (slot != nullptr && is_fixed) {
      for (const Share& share : slot->layout) need.total += gauge.of(share.taken);
    }
    Stock stock(gauge, need, snapshot, nodes);
    if (stock.suffices()) continue;
    Scarcity scarcity = stock.shortage();
    scarcity.enough_at = time_of_enough(stock, snapshot);
    return scarcity;
  }
  return std::nullopt;
}

}  // namespace dovetail::explain

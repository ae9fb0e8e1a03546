#include "placement/shapes.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "placement/device_split.hpp"
#include "placement/locality.hpp"

namespace dovetail {
namespace {

using Shapes = std::vector<Shape>;

/// A request as it counts on nodes with one number of threads a core.
struct Sized {
  const Request& request;
  const PlacementRules& rules;
  const Inventory& inventory;
  /// Zero if the job's nodes are all alike in that.
  std::int32_t only_threads;
  std::int32_t cpus_per_core;

  [[nodiscard]] std::int32_t cpus_per_task() const {
    return task_cpus(request.footprint, cpus_per_core);
  }
  [[nodiscard]] std::int32_t cores() const {
    return divide_up(saturated(std::int64_t{request.tasks} * cpus_per_task()), cpus_per_core);
  }
  [[nodiscard]] std::int32_t tasks_in(std::int32_t cores) const {
    return saturated(std::int64_t{cores} * cpus_per_core / cpus_per_task());
  }
  [[nodiscard]] bool tasks_fill(std::int32_t cores) const {
    return cores > 0 && std::int64_t{cores} * cpus_per_core % cpus_per_task() == 0;
  }
  [[nodiscard]] bool hybrid() const { return request.tasks > 1 && cpus_per_task() > cpus_per_core; }
};

Shape in_blocks(const Request& request, std::int32_t block_tasks) {
  Shape shape;
  shape.footprint = request.footprint;
  shape.block_tasks = std::clamp(block_tasks, 1, request.tasks);
  shape.blocks = request.tasks / shape.block_tasks;
  shape.remainder_tasks = request.tasks % shape.block_tasks;
  shape.min_nodes = request.min_nodes;
  shape.max_nodes = std::min(request.max_nodes, divide_up(request.tasks, shape.block_tasks));
  shape.most_nodes = request.most_nodes;
  return shape;
}

/// The same number of tasks on every node, and what is left on one more.
Shape in_tiles(const Request& request, std::int32_t tile_tasks) {
  Shape shape = in_blocks(request, tile_tasks);
  shape.max_blocks_per_node = 1;
  shape.remainder_alone = true;
  return shape;
}

/// For a request that counts nodes and not tasks.
Shape per_node(Request request) {
  const std::int32_t tile_tasks = std::max(1, request.tasks_per_node);
  request.tasks = saturated(std::int64_t{tile_tasks} * request.min_nodes);
  Shape shape = in_tiles(request, tile_tasks);
  const auto required = static_cast<std::int32_t>(request.required_nodes.size());
  const bool has_range = request.most_nodes && request.max_nodes < kUnlimited;
  shape.grows = true;
  shape.most_nodes = has_range;
  shape.max_nodes = has_range ? request.max_nodes
                              : std::min(request.max_nodes, std::max(request.min_nodes, required));
  return shape;
}

std::set<std::int32_t, std::greater<>> node_sizes(const Inventory& inventory) {
  std::set<std::int32_t, std::greater<>> sizes;
  for (const Node* node : inventory.samples()) sizes.insert(node->capacity.cores);
  return sizes;
}

// Each rule gives its shapes for a job, or none if it does not apply.

Shapes whole_nodes_of_one_size(const Sized& job) {
  Request request = job.request;
  request.footprint.grain = Grain::node;
  Shapes shapes;
  for (const std::int32_t size : node_sizes(job.inventory)) {
    const bool counted = request.tasks > 0;
    if (counted && (job.cores() % size != 0 || !job.tasks_fill(size))) continue;
    if (request.span.ptile > 0 && request.span.ptile != size) continue;
    if (request.span.block > 0 && size % request.span.block != 0) continue;
    shapes.push_back(counted ? in_tiles(request, job.tasks_in(size)) : per_node(request));
    shapes.back().filter.cores = size;
  }
  return shapes;
}

/// -N2 with a ptile or a block and no count of tasks: that many cores on each of the nodes.
Shapes filled_on_each_node(const Sized& job, std::int32_t cores) {
  if (!job.tasks_fill(cores)) return {};
  Request request = job.request;
  request.footprint.min_cpus = saturated(std::int64_t{cores} * job.cpus_per_core);
  if (job.request.footprint.min_cpus > request.footprint.min_cpus) return {};
  return {per_node(request)};
}

Shapes as_spanned(const Sized& job) {
  const Span& span = job.request.span;
  if (span.full_nodes) return whole_nodes_of_one_size(job);
  if (span.block > 0 && (job.cores() % span.block != 0 || span.ptile % span.block != 0)) return {};
  std::int32_t cores = span.ptile > 0 ? span.ptile : span.block;
  if (job.request.tasks == 0) return filled_on_each_node(job, cores);
  if (cores == 0) return {in_blocks(job.request, job.request.tasks)};
  // A node holds whole tasks too, so the block grows to the first multiple that they fill.
  if (span.ptile == 0) {
    const std::int64_t cpus = std::int64_t{cores} * job.cpus_per_core;
    cores = saturated(std::lcm(cpus, job.cpus_per_task()) / job.cpus_per_core);
  }
  if (!job.tasks_fill(cores)) return {};
  const std::int32_t tasks = job.tasks_in(cores);
  return {span.ptile > 0 ? in_tiles(job.request, tasks) : in_blocks(job.request, tasks)};
}

Shapes tasks_per_node(const Sized& job) {
  const Request& request = job.request;
  if (request.tasks == 0) return {per_node(request)};
  return {in_tiles(request, request.tasks_per_node)};
}

bool wants_one_node(const Sized& job) {
  const Footprint& footprint = job.request.footprint;
  const std::int64_t tasks = job.request.tasks;
  const std::int64_t memory_mb =
      footprint.memory_per_node_mb + tasks * footprint.memory_per_task_mb +
      std::int64_t{cpus_for(footprint, tasks)} * footprint.memory_per_cpu_mb;
  return job.cores() <= job.rules.single_node_cores ||
         (job.cores() <= job.rules.large_node_cores && memory_mb <= job.rules.large_node_memory_mb);
}

bool wants_hybrid_blocks(const Sized& job) {
  return !wants_one_node(job) && job.hybrid() && job.rules.hybrid_block_cores > 0;
}

bool wants_full_nodes(const Sized& job) {
  return !wants_one_node(job) && !wants_hybrid_blocks(job) && job.rules.full_nodes_from_cores > 0 &&
         job.cores() >= job.rules.full_nodes_from_cores;
}

Shapes one_node(const Sized& job) {
  if (!wants_one_node(job)) return {};
  return {in_blocks(job.request, job.request.tasks)};
}

Shapes full_nodes_of_one_size(const Sized& job) {
  Shapes shapes;
  if (!wants_full_nodes(job)) return shapes;
  for (const std::int32_t size : node_sizes(job.inventory)) {
    shapes.push_back(in_tiles(job.request, job.tasks_in(size)));
    shapes.back().filter.cores = size;
  }
  return shapes;
}

Shapes full_nodes_of_any_size(const Sized& job) {
  if (!wants_full_nodes(job) || job.request.min_nodes > 1) return {};
  Shape shape = in_blocks(job.request, 1);
  shape.fills_nodes = true;
  return {shape};
}

Shapes blocks(const Sized& job) {
  // Blocks leave room for other jobs, which an exclusive job does not have beside it.
  if (job.request.footprint.grain == Grain::node) return {};
  if (wants_hybrid_blocks(job)) {
    return {in_blocks(job.request, job.tasks_in(job.rules.hybrid_block_cores))};
  }
  const auto& sizes = job.rules.block_cores;
  const auto divides = [&](std::int32_t size) { return size > 0 && job.cores() % size == 0; };
  const auto found = std::find_if(sizes.begin(), sizes.end(), divides);
  const std::int32_t size = found != sizes.end() ? *found : job.rules.other_block_cores;
  if (!job.tasks_fill(size)) return {};
  return {in_blocks(job.request, job.tasks_in(size))};
}

Shapes any_shares(const Sized& job) {
  if (job.request.tasks == 0) return {};
  Shape shape = in_blocks(job.request, 1);
  if (job.request.tasks_per_node > 0) shape.max_blocks_per_node = job.request.tasks_per_node;
  return {shape};
}

struct Rule {
  Shapes (*shapes)(const Sized&);
  /// It counts cores, so it is applied to the nodes of each number of threads apart.
  bool counts_cores;
};

constexpr Rule kLastResort{any_shares, false};

/// Whether the job leaves its layout to the default rules.
bool follows_rules(const Request& request, const PlacementRules& rules) {
  return rules.enabled && !request.span.given() && request.tasks > 1 &&
         request.tasks_per_node == 0 && !request.most_nodes && !request.beyond_model &&
         !request.contiguous && request.node_counts.empty() && request.block_sizes.empty();
}

bool asks_for_gpus(const Request& request, const Inventory& inventory) {
  const Footprint& footprint = request.footprint;
  const auto asks_for = [&](std::size_t slot) {
    return request.devices_per_job[slot] > 0 || footprint.devices_per_node[slot] > 0 ||
           footprint.devices_per_task[slot] > 0;
  };
  return asks_for(kGpuSlot) || std::ranges::any_of(inventory.samples(), [&](const Node* node) {
           return node->cards.shares_each > 0 && asks_for(node->cards.share_slot);
         });
}

/// Adds the shape, on each fabric that could hold it.
void add_if_possible(Shapes& shapes, Shape shape, const Request& request,
                     const Inventory& inventory) {
  std::vector<std::int32_t> fabrics = inventory.values_of(&Node::fabric);
  if (fabrics.size() == 1 || shape.max_nodes == 1) fabrics = {-1};
  for (const std::int32_t fabric : fabrics) {
    shape.filter.fabric = fabric;
    if (!inventory.could_hold(shape, request.required_nodes)) continue;
    Shape& added = shapes.emplace_back(shape);
    added.contiguous = request.contiguous && shape.max_nodes > 1;
    added.node_counts = request.node_counts;
    if (!request.block_sizes.empty() && shape.max_nodes > 1) {
      const std::int32_t fewest =
          divide_up(shape.blocks, std::max(1, inventory.largest_room(shape)));
      added.locality = locality_for(request, std::max(shape.min_nodes, fewest));
    }
    if (shape.remainder_tasks > 0) continue;
    const std::int64_t elsewhere =
        shape.max_nodes == 1 ? 0
                             : std::int64_t{shape.max_nodes - 1} * inventory.largest_room(shape);
    added.min_blocks_per_node = saturated(std::max<std::int64_t>(1, shape.blocks - elsewhere));
  }
}

Shapes apply(const Rule& rule, const Request& request, const PlacementRules& rules,
             const Inventory& inventory) {
  std::vector<std::int32_t> threads = inventory.values_of(&Node::threads_per_core);
  if (!rule.counts_cores) threads = {1};
  Shapes possible;
  for (const std::int32_t per_core : threads) {
    const Sized job{request, rules, inventory, threads.size() > 1 ? per_core : 0,
                    std::max(1, std::min(per_core, request.footprint.threads_used))};
    for (Shape& shape : rule.shapes(job)) {
      shape.filter.threads_per_core = job.only_threads;
      add_if_possible(possible, shape, request, inventory);
    }
  }
  return possible;
}

/// A span speaks of a total, and takes Slurm's own options as bounds.
Request with_span_bounds(Request request) {
  if (!request.span.given()) return request;
  if (request.span.one_host) request.max_nodes = 1;
  const bool counts_nodes = request.min_nodes > 1 && request.tasks_per_node == 0;
  if (request.tasks == 0 && !request.span.full_nodes && (request.span.one_host || !counts_nodes)) {
    request.tasks =
        saturated(std::int64_t{request.min_nodes} * std::max(1, request.tasks_per_node));
  }
  if (request.tasks > 0 && request.tasks_per_node > 0) {
    Footprint& footprint = request.footprint;
    footprint.max_cpus = std::min(footprint.max_cpus, cpus_for(footprint, request.tasks_per_node));
  }
  return request;
}

/// Slurm holds MaxTRESPerNode against the mean of a job's nodes. So enough nodes meet it too,
/// whatever their shares. Nothing where the job may be charged for more than its last core.
std::optional<Request> within_limits_on_average(Request request, const Inventory& inventory) {
  Footprint& footprint = request.footprint;
  const bool limits_memory =
      footprint.max_memory_mb < kUnlimited && footprint.memory_per_cpu_mb > 0;
  if ((footprint.max_cpus == kUnlimited && !limits_memory) || request.tasks < 2 ||
      request.tasks_per_node > 0 || request.cpus_per_gpu > 0 || footprint.grain > Grain::core ||
      footprint.min_cpus > 0 || footprint.threads_used < kUnlimited) {
    return std::nullopt;
  }
  std::int32_t cpus = std::exchange(footprint.max_cpus, kUnlimited);
  if (limits_memory) {
    cpus = std::min(
        cpus, std::exchange(footprint.max_memory_mb, kUnlimited) / footprint.memory_per_cpu_mb);
  }
  std::int32_t threads = 1;
  for (const Node* node : inventory.samples()) threads = std::max(threads, node->threads_per_core);
  if (footprint.cpus_per_task % threads != 0) cpus -= threads - 1;
  if (cpus < footprint.cpus_per_task) return std::nullopt;
  request.min_nodes =
      std::max(request.min_nodes, divide_up(cpus_for(footprint, request.tasks), cpus));
  return request.min_nodes > 1 && request.min_nodes <= request.max_nodes ? std::optional(request)
                                                                         : std::nullopt;
}

/// A request in each of the versions that its devices give.
class Versions {
 public:
  Versions(const Request& request, const PlacementRules& rules, const Inventory& inventory)
      : request_(request),
        rules_(rules),
        inventory_(inventory),
        versions_(split_devices(with_span_bounds(request), inventory)) {}

  [[nodiscard]] Shapes under(const Rule& rule) const {
    Shapes shapes;
    for (const Request& version : versions_) {
      std::ranges::move(apply(rule, version, rules_, inventory_), std::back_inserter(shapes));
    }
    return shapes;
  }

  /// All that Slurm's own options allow.
  [[nodiscard]] Shapes without_rules() const {
    Shapes shapes;
    if (const std::optional<Shape> shape = in_any_parts(request_)) {
      add_if_possible(shapes, *shape, request_, inventory_);
    }
    if (shapes.empty() && (request_.tasks == 0 || request_.tasks_per_node > 0)) {
      shapes = under({tasks_per_node, false});
    }
    return shapes.empty() ? under(kLastResort) : shapes;
  }

  /// Those of the first default rule that the nodes could hold, and whether dovetail.conf sets it.
  [[nodiscard]] std::pair<Shapes, bool> under_first_rule() const {
    const GivenRules& given = rules_.given;
    if (!follows_rules(request_, rules_)) return {devices_on_one_node(), given.one_node};
    const bool hybrid = request_.footprint.cpus_per_task > 1;
    for (const auto& [rule, is_given] :
         {std::pair(&one_node, given.one_node),
          std::pair(&full_nodes_of_one_size, given.full_nodes),
          std::pair(&full_nodes_of_any_size, given.full_nodes),
          std::pair(&blocks, hybrid ? given.hybrid_blocks : given.blocks)}) {
      if (Shapes shapes = under({rule, true}); !shapes.empty()) return {shapes, is_given};
    }
    return {};
  }

 private:
  /// --gpus=N without a count of tasks is a small job, for which the rule is one node.
  [[nodiscard]] Shapes devices_on_one_node() const {
    const bool applies = rules_.enabled && rules_.single_node_cores > 0 && request_.tasks == 0 &&
                         std::ranges::max(request_.devices_per_job) > 1 && request_.max_nodes > 1;
    if (!applies || versions_.empty() || versions_.front().max_nodes > 1) return {};
    return apply({tasks_per_node, false}, versions_.front(), rules_, inventory_);
  }

  const Request& request_;
  const PlacementRules& rules_;
  const Inventory& inventory_;
  std::vector<Request> versions_;
};

Shapes shapes_of_any_size(const Request& request, const PlacementRules& rules,
                          const Inventory& inventory) {
  const Versions versions(request, rules, inventory);
  if (request.span.given()) return versions.under({as_spanned, true});
  auto [shapes, is_given] = versions.under_first_rule();
  const Seconds wait = is_given || !asks_for_gpus(request, inventory) ? rules.wait : 0;
  if (!shapes.empty() && (wait >= kNever || request.max_nodes == 1)) return shapes;
  // A job that need not wait for one node takes blocks if they are free.
  if (wait == 0 && !shapes.empty() && shapes.front().max_nodes == 1 &&
      follows_rules(request, rules)) {
    for (Shape& shape : versions.under({blocks, true})) {
      if (shape.max_nodes > 1) shapes.push_back(std::move(shape));
    }
  }
  // Devices in equal parts are no better than in the parts that leave the fewest unusable.
  if (wait == 0 && in_any_parts(request)) {
    std::erase_if(shapes, [](const Shape& shape) { return shape.max_nodes > 1; });
  }
  const bool has_rule = !shapes.empty();
  Shapes others = versions.without_rules();
  if (const std::optional<Request> uneven = within_limits_on_average(request, inventory))
    std::ranges::copy(Versions(*uneven, rules, inventory).without_rules(),
                      std::back_inserter(others));
  for (Shape& shape : others) {
    if (has_rule) shape.rule_wait = wait;
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

}  // namespace

Shapes shapes_for(const Request& request, const PlacementRules& rules, const Inventory& inventory) {
  if (request.sizes.empty()) return shapes_of_any_size(request, rules, inventory);
  Shapes shapes;
  Request sized = request;
  sized.most_nodes = true;
  for (const std::int32_t size : request.sizes) {
    sized.min_nodes = sized.max_nodes = size;
    for (Shape& shape : shapes_of_any_size(sized, rules, inventory)) {
      shape.most_nodes = true;
      shapes.push_back(std::move(shape));
    }
  }
  return shapes;
}

Shapes whole_node_shapes(const Request& request, const Inventory& inventory) {
  PlacementRules no_rules;
  no_rules.enabled = false;
  Request whole = request;
  whole.span = {.one_host = request.span.one_host};
  whole.footprint.grain = Grain::node;
  whole.footprint.cpu_quota_slot = -1;
  whole.footprint.books_memory = false;
  Shapes shapes = shapes_for(whole, no_rules, inventory);
  if (!shapes.empty()) return shapes;

  // Slurm accepted the job, so the model must misjudge it: count its CPUs and nothing else.
  whole.footprint = {.grain = Grain::node, .cpus_per_task = request.footprint.cpus_per_task};
  whole.devices_per_job = {};
  return shapes_for(whole, no_rules, inventory);
}

bool keeps_span(const Span& span, const Layout& layout, std::span<const Node> nodes, Grain grain) {
  if (span.one_host && layout.size() > 1) return false;
  const bool exact = grain < Grain::socket;
  std::int32_t short_shares = 0;
  for (const Share& share : layout) {
    const std::int32_t cores = share.taken.cores;
    const bool full = cores == nodes[share.node].capacity.cores;
    if (span.full_nodes && (!full || cores != layout.front().taken.cores)) return false;
    if (exact && span.block > 0 && cores % span.block != 0) return false;
    if (exact && span.ptile > 0 && cores > span.ptile) return false;
    short_shares += cores < span.ptile ? 1 : 0;
  }
  return short_shares <= 1;
}

}  // namespace dovetail

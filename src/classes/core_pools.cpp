#include "classes/core_pools.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace dovetail {
namespace {

bool owns_cores(const ServiceClass& settings) {
  return settings.unit == ServiceClass::Unit::core && settings.own > 0;
}

std::uint32_t add_pool(Snapshot& snapshot, const std::string& name, std::int64_t capacity) {
  snapshot.pools.push_back({Pool::Kind::ownership, name, std::max<std::int64_t>(0, capacity)});
  return static_cast<std::uint32_t>(snapshot.pools.size() - 1);
}

bool intersects(const NodeSet& a, const NodeSet& b) {
  return std::any_of(a.begin(), a.end(), [&](NodeIndex node) { return contains(b, node); });
}

}  // namespace

CorePools::CorePools(Snapshot& snapshot, const Holdings& holdings)
    : snapshot_(snapshot),
      class_nodes_(snapshot.classes.size()),
      own_pools_(snapshot.classes.size()) {
  std::set<NodeSet> grounds;
  std::set<NodeIndex> all;
  std::vector<std::int64_t> own_left(snapshot.classes.size());
  for (std::size_t position = 0; position < snapshot.classes.size(); ++position) {
    const ClassNodes& each = snapshot.classes[position];
    if (!owns_cores(each.settings)) continue;
    std::copy_if(each.nodes.begin(), each.nodes.end(), std::back_inserter(class_nodes_[position]),
                 [&](NodeIndex node) {
                   return holdings.node_owner[node] == kNoClass && snapshot.nodes[node].usable;
                 });
    own_pools_[position] =
        add_pool(snapshot, "the cores that " + each.settings.name + " owns", each.settings.own);
    own_left[position] = each.settings.own;
    grounds.insert(class_nodes_[position]);
    all.insert(class_nodes_[position].begin(), class_nodes_[position].end());
  }
  if (all.empty()) return;
  grounds.emplace(all.begin(), all.end());
  for (const NodeSet& nodes : grounds) add_ground(snapshot, nodes);
  for (const bool within : {true, false}) {
    for (std::size_t position = 0; position < snapshot.running.size(); ++position) {
      if (holdings.within_share[position] == within)
        charge(snapshot.running[position], within, own_left);
    }
  }
}

void CorePools::add_ground(Snapshot& snapshot, const NodeSet& nodes) {
  Ground& ground = grounds_.emplace_back();
  ground.nodes = nodes;
  std::int64_t unowned = 0;
  std::int64_t lendable = 0;
  for (const NodeIndex node : nodes) unowned += snapshot.nodes[node].capacity.cores;
  for (std::size_t position = 0; position < class_nodes_.size(); ++position) {
    const NodeSet& own = class_nodes_[position];
    if (own.empty() || !std::includes(nodes.begin(), nodes.end(), own.begin(), own.end())) continue;
    const ServiceClass& settings = snapshot.classes[position].settings;
    ground.owners.push_back(static_cast<std::int32_t>(position));
    unowned -= settings.own;
    if (!settings.lends) continue;
    lendable += settings.own;
    ground.reclaim_within = std::min(ground.reclaim_within, settings.reclaim_within);
  }
  ground.unowned_pool = add_pool(snapshot, "the cores that no class owns", unowned);
  ground.lendable_pool = add_pool(snapshot, "the cores that may be lent", unowned + lendable);
}

bool CorePools::may_borrow(const Owner& owner) const {
  return owner.service_class == kNoClass ||
         snapshot_.classes[static_cast<std::size_t>(owner.service_class)].settings.borrows;
}

void CorePools::charge(RunningJob& job, bool within_share,
                       std::vector<std::int64_t>& own_left) const {
  const std::int32_t own = job.owner.service_class;
  std::int64_t own_cores = 0;
  if (own != kNoClass && !ground_of(own).empty()) {
    const auto position = static_cast<std::size_t>(own);
    own_cores = std::min(own_left[position], cores_on(job.layout, ground_of(own)));
    own_left[position] -= own_cores;
    job.claims.push_back({.pool = own_pools_[position], .value = own_cores});
  }
  for (const Ground& ground : grounds_) {
    const bool is_owner =
        std::find(ground.owners.begin(), ground.owners.end(), own) != ground.owners.end();
    const std::int64_t cores = cores_on(job.layout, ground.nodes) - (is_owner ? own_cores : 0);
    if (cores <= 0) continue;
    job.claims.push_back({.pool = ground.lendable_pool, .value = cores});
    const bool gives_back = !within_share && may_borrow(job.owner) &&
                            (job.requeueable || job.end - snapshot_.now <= ground.reclaim_within);
    if (!gives_back) job.claims.push_back({.pool = ground.unowned_pool, .value = cores});
  }
}

const NodeSet& CorePools::ground_of(std::int32_t service_class) const {
  return class_nodes_[static_cast<std::size_t>(service_class)];
}

std::vector<Claim> CorePools::claims(const Component& job, std::int64_t cores, bool within_share,
                                     const NodeSet& nodes) const {
  const std::int32_t own = job.owner.service_class;
  const bool has_cores = own != kNoClass && !ground_of(own).empty();
  const std::int64_t owned =
      has_cores ? snapshot_.classes[static_cast<std::size_t>(own)].settings.own : 0;
  // A job that is larger than all that its class owns takes that, and needs only the rest.
  const bool exceeds =
      has_cores && !within_share && cores > owned &&
      std::includes(ground_of(own).begin(), ground_of(own).end(), nodes.begin(), nodes.end());
  std::vector<Claim> claims;
  if (has_cores && (within_share || exceeds)) {
    claims.push_back({own_pools_[static_cast<std::size_t>(own)],
                      exceeds ? Claim::Measure::fixed : Claim::Measure::cores, owned});
  }
  for (const Ground& ground : grounds_) {
    const bool is_owner =
        std::find(ground.owners.begin(), ground.owners.end(), own) != ground.owners.end();
    if ((is_owner && within_share) || !intersects(nodes, ground.nodes)) continue;
    Claim claim{ground.lendable_pool, Claim::Measure::cores};
    if (is_owner && exceeds) claim = {ground.lendable_pool, Claim::Measure::fixed, cores - owned};
    claims.push_back(claim);
    const bool gives_back = !within_share && may_borrow(job.owner) &&
                            (job.requeueable || job.time_limit <= ground.reclaim_within);
    claim.pool = ground.unowned_pool;
    if (!gives_back) claims.push_back(claim);
  }
  return claims;
}

NodeSet CorePools::free_of_owners(const NodeSet& nodes) const {
  NodeSet result = nodes;
  for (const Ground& ground : grounds_) {
    std::erase_if(result, [&](NodeIndex node) { return contains(ground.nodes, node); });
  }
  return result;
}

}  // namespace dovetail

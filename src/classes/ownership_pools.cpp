#include "classes/ownership_pools.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "classes/sizes.hpp"
#include "model/interner.hpp"

namespace dovetail {
namespace {

/// Each costs the planner one more search for the job.
constexpr std::size_t kRegionsTried = 5;

std::uint32_t add_pool(Snapshot& snapshot, bool of_gpus, const std::string& which,
                       std::int64_t capacity) {
  snapshot.pools.push_back({of_gpus ? Pool::Kind::gpu_ownership : Pool::Kind::ownership,
                            (of_gpus ? "the GPUs that " : "the cores that ") + which,
                            std::max<std::int64_t>(0, capacity)});
  return static_cast<std::uint32_t>(snapshot.pools.size() - 1);
}

Claim measured_claim(bool of_gpus, std::size_t slot) {
  return {.measure = of_gpus ? Claim::Measure::gpu_parts : Claim::Measure::cores,
          .value = static_cast<std::int64_t>(slot)};
}

/// A job that shares its nodes with nobody keeps the owners from all their GPUs.
bool closes_nodes(const Owner& owner, const Ground& ground) {
  return ground.of_gpus && (owner.excludes_other_classes || owner.excludes_other_users);
}

bool is_owner_of(const Owner& owner, const Ground& ground) {
  return std::ranges::binary_search(ground.owners, owner.service_class);
}

}  // namespace

OwnershipPools::OwnershipPools(Snapshot& snapshot, const Holdings& holdings)
    : snapshot_(snapshot), own_pools_(snapshot.classes.size()), vacant_(snapshot.classes.size()) {
  for (Ground& ground : grounds_of(snapshot, holdings.share_nodes)) add_stock(std::move(ground));
  if (empty()) return;
  for (std::size_t position = 0; position < snapshot.classes.size(); ++position) {
    const ServiceClass& settings = snapshot.classes[position].settings;
    if (!is_pooled(settings)) continue;
    vacant_[position] = owned_amount(settings);
    own_pools_[position] =
        add_pool(snapshot, counts_gpus(settings), settings.name + " owns", vacant_[position]);
  }
  find_regions();
  std::vector<bool> charged_whole(snapshot.nodes.size());
  for (std::size_t position = 0; position < snapshot.running.size(); ++position)
    charge(position, holdings, charged_whole);
}

void OwnershipPools::add_stock(Ground ground) {
  Stock stock;
  for (const NodeIndex index : ground.nodes) {
    const Node& node = snapshot_.nodes[index];
    const std::int64_t amount = ground.amount(node, node.capacity);
    stock.capacity += amount;
    stock.largest_node = std::max(stock.largest_node, amount);
  }
  std::int64_t not_lent = 0;
  for (const std::int32_t owner : ground.owners) {
    const ServiceClass& settings = snapshot_.classes[static_cast<std::size_t>(owner)].settings;
    not_lent += settings.lends ? 0 : owned_amount(settings);
    if (settings.lends)
      stock.reclaim_within = std::min(stock.reclaim_within, settings.reclaim_within);
  }
  stock.free = stock.capacity;
  stock.unowned_free = stock.capacity - ground.owned;
  stock.unowned_pool = add_pool(snapshot_, ground.of_gpus, "no class owns", stock.unowned_free);
  if (not_lent > 0) {
    stock.lendable_pool =
        add_pool(snapshot_, ground.of_gpus, "may be lent", stock.capacity - not_lent);
  }
  stock.ground = std::move(ground);
  stocks_.push_back(std::move(stock));
}

void OwnershipPools::find_regions() {
  std::vector<std::vector<std::size_t>> by_node(snapshot_.nodes.size());
  for (std::size_t stock = 0; stock < stocks_.size(); ++stock) {
    for (const NodeIndex node : stocks_[stock].ground.nodes) by_node[node].push_back(stock);
  }
  Interner<std::vector<std::size_t>> regions(regions_);
  for (const auto& stocks : by_node)
    region_of_.push_back(static_cast<std::int32_t>(regions(stocks)));
}

bool OwnershipPools::gives_back(const Owner& owner, bool requeueable, Seconds time_left,
                                const Stock& stock) const {
  const bool borrows =
      owner.service_class == kNoClass ||
      snapshot_.classes[static_cast<std::size_t>(owner.service_class)].settings.borrows;
  return borrows && (requeueable || time_left <= stock.reclaim_within);
}

void OwnershipPools::charge(std::size_t position, const Holdings& holdings,
                            std::vector<bool>& charged_whole) {
  RunningJob& job = snapshot_.running[position];
  const auto own = static_cast<std::size_t>(job.owner.service_class);
  if (job.owner.service_class != kNoClass && own_pools_[own]) {
    vacant_[own] -= holdings.of_share[position];
    job.claims.push_back({.pool = *own_pools_[own], .value = holdings.of_share[position]});
  }
  std::map<std::size_t, std::int64_t> amounts;
  for (const Share& share : job.layout) {
    const Node& node = snapshot_.nodes[share.node];
    for (const std::size_t stock : regions_[static_cast<std::size_t>(region_of_[share.node])]) {
      const Ground& ground = stocks_[stock].ground;
      const bool whole =
          closes_nodes(job.owner, ground) && !job.requeueable && !is_owner_of(job.owner, ground);
      if (whole && charged_whole[share.node]) continue;
      amounts[stock] += ground.amount(node, whole ? node.capacity : share.taken);
    }
    if (!job.requeueable) charged_whole[share.node] = true;
  }
  for (auto [index, amount] : amounts) {
    Stock& stock = stocks_[index];
    stock.free -= amount;
    if (is_owner_of(job.owner, stock.ground)) amount -= holdings.of_share[position];
    if (amount <= 0) continue;
    if (stock.lendable_pool) job.claims.push_back({.pool = *stock.lendable_pool, .value = amount});
    if (!holdings.within_share[position] &&
        gives_back(job.owner, job.requeueable, job.end - snapshot_.now, stock)) {
      continue;
    }
    job.claims.push_back({.pool = stock.unowned_pool, .value = amount});
    stock.unowned_free -= amount;
  }
}

const OwnershipPools::Reach& OwnershipPools::reach_of(std::uint32_t node_set) {
  const auto [known, added] = reaches_.try_emplace(node_set);
  Reach& reach = known->second;
  if (!added) return reach;
  std::vector<bool> touched(regions_.size());
  for (const NodeIndex node : snapshot_.node_sets[node_set])
    touched[static_cast<std::size_t>(region_of_[node])] = true;
  std::set<std::size_t> stocks;
  std::vector<std::pair<std::int64_t, std::int32_t>> by_room;
  for (std::size_t region = 0; region < regions_.size(); ++region) {
    if (!touched[region]) continue;
    std::int64_t room = kNever;
    for (const std::size_t stock : regions_[region]) {
      stocks.insert(stock);
      room = std::min({room, stocks_[stock].free, stocks_[stock].unowned_free});
    }
    by_room.emplace_back(-room, region);
  }
  std::ranges::sort(by_room);
  reach.stocks.assign(stocks.begin(), stocks.end());
  reach.has_several_regions = by_room.size() > 1;
  by_room.resize(std::min(by_room.size(), kRegionsTried));
  for (const auto& [room, region] : by_room) reach.best_regions.push_back(region);
  return reach;
}

bool OwnershipPools::add_claims(Component& job, Draw draw) {
  if (draw == Draw::nothing) return false;
  const Request& request = snapshot_.requests[job.request];
  const Reach& reach = reach_of(request.node_set);
  const auto add = [&](Claim claim, std::uint32_t pool) {
    claim.pool = pool;
    job.claims.push_back(claim);
  };
  const auto own = static_cast<std::size_t>(job.owner.service_class);
  const bool has_pool = job.owner.service_class != kNoClass && own_pools_[own];
  std::int64_t of_share = 0;
  if (has_pool && draw == Draw::own_share) {
    const ClassNodes& each = snapshot_.classes[own];
    add(measured_claim(counts_gpus(each.settings), each.gpu_slot), *own_pools_[own]);
  } else if (has_pool && draw == Draw::share_and_beyond) {
    // One that cannot borrow the rest waits for all of the share.
    of_share = job.requeueable ? vacant_[own] : owned_amount(snapshot_.classes[own].settings);
    add({.value = of_share}, *own_pools_[own]);
  }
  const std::size_t claims = job.claims.size();
  for (const std::size_t index : reach.stocks) {
    const Stock& stock = stocks_[index];
    const Ground& ground = stock.ground;
    const bool is_owner = is_owner_of(job.owner, ground);
    const bool borrows = (draw == Draw::beyond_share || draw == Draw::share_and_beyond) &&
                         gives_back(job.owner, job.requeueable, job.time_limit, stock);
    if ((is_owner && draw == Draw::own_share) || (borrows && !stock.lendable_pool)) continue;
    Claim claim = measured_claim(ground.of_gpus, ground.gpu_slot);
    if ((is_owner && of_share > 0) || closes_nodes(job.owner, ground)) {
      const JobSize size = estimated_size(request, snapshot_.nodes[ground.nodes.front()]);
      const std::int64_t amount = closes_nodes(job.owner, ground) ? size.nodes * stock.largest_node
                                  : ground.of_gpus                ? size.gpu_parts
                                                                  : size.cores;
      claim = {.value = std::max<std::int64_t>(
                   0, std::min(amount, stock.capacity) - (is_owner ? of_share : 0))};
    }
    if (stock.lendable_pool) add(claim, *stock.lendable_pool);
    if (!borrows) add(claim, stock.unowned_pool);
  }
  return reach.has_several_regions && job.claims.size() > claims;
}

}  // namespace dovetail

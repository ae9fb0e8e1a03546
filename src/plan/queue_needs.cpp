#include "plan/queue_needs.hpp"

#include <functional>
#include <map>
#include <set>

#include "placement/footprint.hpp"

namespace dovetail {
namespace {

std::vector<std::int32_t> common_memory_needs(const Snapshot& snapshot) {
  constexpr std::size_t kSample = 1000;
  constexpr std::size_t kMost = 5;
  std::map<std::int32_t, std::uint32_t> uses;
  const std::size_t stride = snapshot.waiting.size() / kSample + 1;
  for (std::size_t job = 0; job < snapshot.waiting.size(); job += stride) {
    const Request& request =
        snapshot.requests[snapshot.waiting[job].alternatives[0].lead().request];
    const NodeSet& nodes = snapshot.node_sets[request.node_set];
    if (!nodes.empty())
      ++uses[cores_and_memory(request.footprint, snapshot.nodes[nodes.front()], 1).memory_mb];
  }
  uses.erase(0);
  std::vector<std::int32_t> needs;
  needs.reserve(uses.size());
  for (const auto& [need, count] : uses) needs.push_back(need);
  std::ranges::stable_sort(needs, std::greater(), [&](std::int32_t need) { return uses[need]; });
  needs.resize(std::min(needs.size(), kMost));
  return needs;
}

}  // namespace

QueueNeeds::QueueNeeds(const Snapshot& snapshot)
    : memory_mb_(common_memory_needs(snapshot)), by_class_(!snapshot.classes.empty()) {
  for (const Request& request : snapshot.requests)
    any_takes_all_memory_ |= request.footprint.all_memory;
  for_each_component(
      snapshot, [&](const Component& job) { shortest_ = std::min(shortest_, shortest_run(job)); });
  std::set<std::uint32_t> exclusive;
  for (const WaitingJob& job : snapshot.waiting) {
    const Tenant tenant = tenant_of(Tenancy::of(job.alternatives.front().lead().owner));
    if (tenant.exclusive != 0) exclusive.insert(tenant.id);
  }
  exclusive_.assign(exclusive.begin(), exclusive.end());
}

}  // namespace dovetail

// What each class uses, lends and borrows.
#include <algorithm>
#include <map>
#include <utility>

#include "classes/holdings.hpp"
#include "classes/sizes.hpp"
#include "model/weights.hpp"
#include "placement/footprint.hpp"

namespace dovetail {
namespace {

class UseCounter {
 public:
  explicit UseCounter(const Snapshot& snapshot)
      : snapshot_(snapshot),
        holdings_(derive_holdings(snapshot)),
        on_node_(snapshot.nodes.size()),
        of_class_(snapshot.classes.size()),
        spoken_for_(snapshot.nodes.size()) {
    for (const RunningJob& job : snapshot.running) {
      for (const Share& share : job.layout) {
        on_node_[share.node].push_back({job.owner.service_class, &share});
        if (job.owner.service_class != kNoClass)
          of_class_[static_cast<std::size_t>(job.owner.service_class)].push_back(&share);
      }
    }
  }

  ClassUse use_of(std::size_t own) {
    const ServiceClass& settings = snapshot_.classes[own].settings;
    ClassUse use = settings.unit == ServiceClass::Unit::node ? in_nodes(own) : in_amounts(own);
    use.owned = settings.own;
    return use;
  }

 private:
  [[nodiscard]] ClassUse in_nodes(std::size_t own) const {
    ClassUse use;
    NodeSet nodes;
    for (const Share* share : of_class_[own]) nodes.push_back(share->node);
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    use.used = std::ssize(nodes);
    use.borrowed = std::ranges::count_if(
        nodes, [&](NodeIndex node) { return std::cmp_not_equal(holdings_.node_owner[node], own); });
    for (const NodeIndex node : holdings_.share_nodes[own]) {
      const auto is_other = [&](const auto& each) { return std::cmp_not_equal(each.first, own); };
      use.lent += std::ranges::any_of(on_node_[node], is_other) ? 1 : 0;
    }
    return use;
  }

  ClassUse in_amounts(std::size_t own) {
    const ClassNodes& each = snapshot_.classes[own];
    const bool in_gpus = counts_gpus(each.settings);
    const std::int64_t owned = owned_amount(each.settings);
    std::int64_t at_home = 0;
    std::int64_t away = 0;
    for (const Share* share : of_class_[own]) {
      const Node& node = snapshot_.nodes[share->node];
      if (contains(holdings_.share_nodes[own], share->node)) {
        at_home += amount_for(each, node, share->taken);
      } else {
        away += in_gpus ? gpu_parts(node, share->taken, kGpuSlot) : share->taken.cores;
      }
    }
    const std::int64_t unit = in_gpus ? kPartsOfGpu : 1;
    return {.used = divide_up(at_home + away, unit),
            .lent = divide_up(lent_of(own, std::max<std::int64_t>(0, owned - at_home)), unit),
            .borrowed = divide_up(away + std::max<std::int64_t>(0, at_home - owned), unit)};
  }

  /// Cores and GPUs have no names: what the class does not use is lent once too few are free.
  std::int64_t lent_of(std::size_t own, std::int64_t vacant) {
    const ClassNodes& each = snapshot_.classes[own];
    for (const NodeIndex index : holdings_.share_nodes[own]) {
      if (vacant == 0) break;
      const Node& node = snapshot_.nodes[index];
      std::int64_t& spoken_for = spoken_for_[index][{each.settings.unit, each.gpu_slot}];
      std::int64_t free = amount_for(each, node, node.capacity) - spoken_for;
      for (const auto& [owner, share] : on_node_[index])
        free -= amount_for(each, node, share->taken);
      const std::int64_t kept = std::clamp<std::int64_t>(free, 0, vacant);
      spoken_for += kept;
      vacant -= kept;
    }
    return vacant;
  }

  const Snapshot& snapshot_;
  Holdings holdings_;
  /// With the class of the job.
  std::vector<std::vector<std::pair<std::int32_t, const Share*>>> on_node_;
  std::vector<std::vector<const Share*>> of_class_;
  /// By node and unit: what is free, and counts as an earlier class's.
  std::vector<std::map<std::pair<ServiceClass::Unit, std::size_t>, std::int64_t>> spoken_for_;
};

}  // namespace

std::vector<ClassUse> class_use(const Snapshot& snapshot) {
  UseCounter counter(snapshot);
  std::vector<ClassUse> uses;
  while (uses.size() < snapshot.classes.size()) uses.push_back(counter.use_of(uses.size()));
  for (const WaitingJob& job : snapshot.waiting) {
    const std::int32_t own = job.alternatives.front().lead().owner.service_class;
    if (own != kNoClass) uses[static_cast<std::size_t>(own)].waiting_jobs += job.copies;
  }
  return uses;
}

}  // namespace dovetail

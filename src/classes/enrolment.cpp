#include "classes/enrolment.hpp"

#include <algorithm>
#include <iterator>

#include "classes/sizes.hpp"
#include "placement/shapes.hpp"

namespace dovetail {
namespace {

/// Where GPUs or named nodes are owned, their owners must be able to take back a part of a node. So
/// there, a class that owns nothing keeps no node to itself.
bool keeps_nodes_to_itself(const ServiceClass& settings, std::span<const ClassNodes> all) {
  const auto takes_parts = [](const ClassNodes& each) {
    return each.settings.owns_all || counts_gpus(each.settings);
  };
  return is_dealt_nodes(settings) && (settings.own > 0 || std::ranges::none_of(all, takes_parts));
}

bool asks_for_gpus(const Request& request) {
  const Footprint& footprint = request.footprint;
  return request.devices_per_job[kGpuSlot] > 0 || footprint.devices_per_node[kGpuSlot] > 0 ||
         footprint.devices_per_task[kGpuSlot] > 0;
}

}  // namespace

void Enrolment::choose(Owner& owner, std::span<const std::int32_t> admitting,
                       const auto& fit_in) const {
  owner.service_class = admitting.empty() ? kNoClass : admitting.front();
  if (admitting.size() > 1 && class_at(admitting.front()).settings.own > 0) {
    Fit best = Fit::none;
    for (const std::int32_t each : admitting) {
      if (best == Fit::in_its_share || class_at(each).settings.own == 0) continue;
      const Fit fit = fit_in(each);
      if (fit > best) owner.service_class = each;
      best = std::max(best, fit);
    }
  }
  owner.excludes_other_classes =
      !admitting.empty() &&
      keeps_nodes_to_itself(class_at(owner.service_class).settings, snapshot_.classes);
}

void Enrolment::enrol(Component& job, const Request& request,
                      std::span<const std::int32_t> admitting) {
  choose(job.owner, admitting, [&](std::int32_t each) { return fit_of(request, each); });
  job.further_classes.clear();
  if (admitting.size() < 2 || class_at(admitting.front()).settings.own == 0) return;
  for (const std::int32_t each : admitting) {
    // Once the job runs on such nodes, it must count for that class and no other.
    const auto overlaps = [&](std::int32_t other) {
      return other != each && class_at(other).settings.own > 0 && overlap(each, other);
    };
    if (each == job.owner.service_class || class_at(each).settings.own == 0) continue;
    if (std::ranges::none_of(admitting, overlaps) && fit_of(request, each) == Fit::in_its_share)
      job.further_classes.push_back(each);
  }
}

void Enrolment::enrol(RunningJob& job, std::span<const std::int32_t> admitting) const {
  choose(job.owner, admitting, [&](std::int32_t each) { return fit_of(job.layout, each); });
}

Enrolment::Fit Enrolment::fit_of(const Request& request, std::int32_t service_class) {
  const ClassNodes& each = class_at(service_class);
  if (counts_gpus(each.settings) && !asks_for_gpus(request)) return Fit::none;
  auto known = common_.find({request.node_set, service_class});
  if (known == common_.end()) {
    NodeSet nodes;
    std::ranges::set_intersection(each.nodes, snapshot_.node_sets[request.node_set],
                                  std::back_inserter(nodes));
    Inventory inventory(snapshot_.nodes, nodes, Inventory::Counting::all_nodes);
    known = common_
                .emplace(std::pair(request.node_set, service_class),
                         Common{std::move(nodes), std::move(inventory)})
                .first;
  }
  const auto& [nodes, inventory] = known->second;
  if (nodes.empty() || !std::ranges::includes(nodes, request.required_nodes) ||
      shapes_for(request, snapshot_.partitions[request.partition].rules,
                 inventory.without(request.excluded_nodes))
          .empty()) {
    return Fit::none;
  }
  const ServiceClass& settings = each.settings;
  const bool fits =
      is_pooled(settings)
          ? amount_for(each, estimated_size(request, snapshot_.nodes[nodes.front()])) <=
                owned_amount(settings)
          : settings.owns_all ||
                is_within(request, snapshot_, nodes, static_cast<std::size_t>(settings.own));
  return fits ? Fit::in_its_share : Fit::on_its_nodes;
}

Enrolment::Fit Enrolment::fit_of(const Layout& layout, std::int32_t service_class) const {
  const ClassNodes& each = class_at(service_class);
  const auto is_its = [&](const Share& share) { return contains(each.nodes, share.node); };
  const JobSize size = size_of(layout, snapshot_);
  if (std::ranges::none_of(layout, is_its) || (counts_gpus(each.settings) && size.gpus == 0))
    return Fit::none;
  const bool fits = is_pooled(each.settings)
                        ? amount_for(each, size) <= owned_amount(each.settings)
                        : each.settings.owns_all || size.nodes <= each.settings.own;
  return fits && std::ranges::all_of(layout, is_its) ? Fit::in_its_share : Fit::on_its_nodes;
}

bool Enrolment::overlap(std::int32_t one, std::int32_t other) {
  const auto [known, added] = overlaps_.try_emplace({one, other});
  if (added) known->second = intersects(class_at(one).nodes, class_at(other).nodes);
  return known->second;
}

}  // namespace dovetail

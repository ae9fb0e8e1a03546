// Judges a plan by adding things up and by trying everything, with none of the planner's classes.
// Each check returns what is wrong, or nothing.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/snapshot.hpp"
#include "placement/chooser.hpp"
#include "placement/offer.hpp"
#include "placement/shapes.hpp"
#include "plan/plan.hpp"

namespace dovetail::test {

inline NodeSet allowed_nodes(const Snapshot& snapshot, const Request& request) {
  NodeSet nodes = snapshot.node_sets[request.node_set];
  for (const NodeIndex node : request.excluded_nodes) std::erase(nodes, node);
  return nodes;
}

/// Whether a layout of the shape uses exactly those offers whose bits are set.
inline bool subset_holds(const Shape& shape, std::span<const Offer> offers, unsigned subset) {
  const int count = std::popcount(subset);
  if (count < shape.min_nodes || count > shape.max_nodes) return false;
  const int blocks = shape.grows ? std::max(shape.blocks, count) : shape.blocks;
  const auto holds_with_remainder_on = [&](std::size_t holder) {
    int least = 0;
    int most = 0;
    for (std::size_t i = 0; i < offers.size(); ++i) {
      if ((subset >> i & 1U) == 0) {
        if (offers[i].required || i == holder) return false;
        continue;
      }
      const int tasks = offers[i].tasks - (i == holder ? shape.remainder_tasks : 0);
      if (tasks < (i == holder ? 0 : shape.block_tasks)) return false;
      least += i == holder ? 0 : 1;
      if (i == holder && shape.remainder_alone) continue;
      most += std::min(tasks / shape.block_tasks, shape.max_blocks_per_node);
    }
    return least <= blocks && blocks <= most;
  };
  if (shape.remainder_tasks == 0) return holds_with_remainder_on(offers.size());
  for (std::size_t holder = 0; holder < offers.size(); ++holder) {
    if (holds_with_remainder_on(holder)) return true;
  }
  return false;
}

/// Whether the same offers also hold the real tasks of a shape that counts GPUs.
inline bool holds_tasks_beside(const Snapshot& snapshot, const Shape& shape,
                               std::span<const Offer> offers, unsigned subset) {
  if (!shape.tasks_beside) return true;
  const TasksBeside& tasks = *shape.tasks_beside;
  int room = 0;
  for (std::size_t i = 0; i < offers.size(); ++i) {
    if ((subset >> i & 1U) == 0) continue;
    room += tasks_that_fit(tasks.footprint, snapshot.nodes[offers[i].node], offers[i].free,
                           tasks.per_node);
  }
  return room >= tasks.count;
}

/// What is left for one job beside the running jobs, the reservations and the bookings ahead of it.
class Leftovers {
 public:
  Leftovers(const Snapshot& snapshot, std::span<const Booking> ahead, const Component& job,
            const std::set<std::uint32_t>& victims = {})
      : snapshot_(snapshot), job_(job), instants_{snapshot.now, job.not_before} {
    for (std::uint32_t position = 0; position < snapshot.running.size(); ++position) {
      const RunningJob& other = snapshot.running[position];
      holders_.push_back({Interval{snapshot.now, other.end}, &other.layout, &other.claims,
                          other.owner, other.reservation, victims.contains(position),
                          other.suspends});
    }
    for (const Booking& booking : ahead) {
      const Component& other = snapshot.component_of(booking);
      holders_.push_back(
          {booking.time, &booking.layout, &other.claims, other.owner, other.reservation});
    }
    on_node_.resize(snapshot.nodes.size());
    for (const Holder& holder : holders_) {
      instants_.insert({holder.time.start, holder.time.end});
      for (const Share& share : *holder.layout) on_node_[share.node].push_back(&holder);
    }
    for (const Node& node : snapshot.nodes) instants_.insert(node.ready_at);
    for (const Reservation& reservation : snapshot.reservations) {
      for (const Interval& each : reservation.windows) instants_.insert({each.start, each.end});
    }
  }

  /// Every time at which anything changes.
  [[nodiscard]] const std::set<Seconds>& instants() const { return instants_; }

  [[nodiscard]] Resources on_node(NodeIndex node, Interval time) const {
    Resources free = on_node_at(node, time.start);
    for (auto instant = instants_.upper_bound(time.start);
         free.cores > 0 && instant != instants_.end() && *instant < time.end; ++instant) {
      free.limit_to(on_node_at(node, *instant));
    }
    return free;
  }

  [[nodiscard]] bool pools_hold(const Layout& layout, Interval time) const {
    for (const Claim& claim : job_.claims) {
      const std::int64_t wanted = amount(claim, layout);
      if (!claim.binding || wanted == 0) continue;
      if (in_pool_at(claim.pool, time.start) < wanted) return false;
      for (const Seconds instant : instants_) {
        if (holds(time, instant) && in_pool_at(claim.pool, instant) < wanted) return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool may_start_at(Seconds start) const {
    const Reservation* own = reservation(job_.reservation);
    return start >= std::max(snapshot_.now, job_.not_before) &&
           (own == nullptr || own->flex || is_open(*own, start));
  }

 private:
  struct Holder {
    Interval time;
    const Layout* layout;
    const std::vector<Claim>* claims;
    Owner owner;
    std::int32_t reservation;
    bool preempted = false;
    bool suspends = false;
  };

  static bool holds(Interval time, Seconds at) { return time.start <= at && at < time.end; }
  static bool may_share(const Owner& a, const Owner& b) {
    return (a.user == b.user || (!a.excludes_other_users && !b.excludes_other_users)) &&
           (a.service_class == b.service_class ||
            (!a.excludes_other_classes && !b.excludes_other_classes));
  }
  static bool is_open(const Reservation& reservation, Seconds at) {
    return std::any_of(reservation.windows.begin(), reservation.windows.end(),
                       [&](Interval window) { return holds(window, at); });
  }
  [[nodiscard]] const Reservation* reservation(std::int32_t position) const {
    return position < 0 ? nullptr : &snapshot_.reservations[position];
  }
  [[nodiscard]] bool is_of_cores(std::int32_t position) const {
    const Reservation* found = reservation(position);
    return found != nullptr && !found->cores.empty() && !found->flex;
  }

  [[nodiscard]] bool keeps_out(const Reservation& other, Seconds at) const {
    const Reservation* own = reservation(job_.reservation);
    if (&other == own || !is_open(other, at)) return false;
    if (own == nullptr) return job_.leaves_within > other.max_start_delay;
    if (own->maintenance || (own->may_overlap && !other.maintenance)) return false;
    return other.cores.empty() || !is_of_cores(job_.reservation);
  }

  [[nodiscard]] Resources on_node_at(NodeIndex index, Seconds at) const {
    const Node& node = snapshot_.nodes[index];
    if (!node.usable || at < node.ready_at) return {};
    Resources free = node.capacity;
    for (const Reservation& other : snapshot_.reservations) {
      const auto place = std::find(other.nodes.begin(), other.nodes.end(), index);
      if (place == other.nodes.end()) continue;
      const std::int32_t cores =
          other.cores.empty() ? node.capacity.cores : other.cores[place - other.nodes.begin()];
      if (keeps_out(other, at)) free.take({.cores = cores});
      if (&other == reservation(job_.reservation) && is_of_cores(job_.reservation)) {
        free.take({.cores = node.capacity.cores - cores});
      }
    }
    std::vector<Owner> present{job_.owner};
    for (const Holder* each : on_node_[index]) {
      const Holder& holder = *each;
      if (!holds(holder.time, at) || (holder.preempted && !holder.suspends)) continue;
      const bool has_other_cores =
          holder.reservation != job_.reservation &&
          (is_of_cores(holder.reservation) || is_of_cores(job_.reservation));
      // A preemptor that wants its node to itself takes no company while its victims are there.
      const auto clashes = [&](const Owner& other) { return !may_share(holder.owner, other); };
      const bool shuts_out = !holder.preempted && std::ranges::any_of(present, clashes);
      if (!holder.preempted) present.push_back(holder.owner);
      for (Share share : *holder.layout) {
        if (share.node != index) continue;
        if (shuts_out) return {};
        if (has_other_cores || holder.preempted) share.taken.cores = 0;
        free.take(share.taken);
      }
    }
    return free;
  }

  [[nodiscard]] std::int64_t amount(const Claim& claim, const Layout& layout) const {
    using enum Claim::Measure;
    std::int64_t sum = claim.measure == fixed ? claim.value : 0;
    for (const auto& [index, tasks, taken] : layout) {
      const Node& node = snapshot_.nodes[index];
      if (claim.measure == cores) sum += taken.cores;
      if (claim.measure == cpus) sum += std::int64_t{taken.cores} * node.threads_per_core;
      if (claim.measure == memory_mb) sum += taken.memory_mb;
      if (claim.measure == node_parts) sum += kNodeParts * taken.cores / node.capacity.cores;
      if (claim.measure == devices) sum += taken.devices.at(claim.value);
    }
    return sum;
  }

  [[nodiscard]] std::int64_t in_pool_at(std::uint32_t pool, Seconds at) const {
    std::int64_t free = snapshot_.pools[pool].capacity;
    const bool reclaims_it = snapshot_.pools[pool].reclaimable && !job_.reclaims;
    for (const Holder& holder : holders_) {
      if (reclaims_it && holder.preempted && !holder.suspends) continue;
      for (const Claim& claim : *holder.claims) {
        if (claim.pool == pool && holds(holder.time, at)) free -= amount(claim, *holder.layout);
      }
    }
    for (const Reservation& other : snapshot_.reservations) {
      if (&other == reservation(job_.reservation) || !is_open(other, at)) continue;
      for (const Claim& claim : other.licences) free -= claim.pool == pool ? claim.value : 0;
    }
    return free;
  }

  const Snapshot& snapshot_;
  const Component& job_;
  std::vector<Holder> holders_;
  std::vector<std::vector<const Holder*>> on_node_;
  std::set<Seconds> instants_;
};

inline std::string fault_of(const Booking& booking, const std::string& what) {
  return "job " + std::to_string(booking.job) + " " + what;
}

/// Whether the booking gives the job the nodes and tasks that it asked for.
inline std::string find_wrong_layout(const Snapshot& snapshot, const Booking& booking) {
  const Request& request = snapshot.requests[snapshot.component_of(booking).request];
  NodeSet used;
  std::int64_t tasks = 0;
  for (const Share& share : booking.layout) {
    if (!used.empty() && used.back() >= share.node) return "has its nodes out of order";
    if (share.tasks < 1 || share.taken.cores < 1) return "has an empty share";
    used.push_back(share.node);
    tasks += share.tasks;
  }
  const NodeSet allowed = allowed_nodes(snapshot, request);
  const NodeSet& required = request.required_nodes;
  if (!std::includes(allowed.begin(), allowed.end(), used.begin(), used.end())) {
    return "has a node that it may not use";
  }
  if (!std::includes(used.begin(), used.end(), required.begin(), required.end())) {
    return "lacks a node that it named";
  }
  if (std::ssize(used) < request.min_nodes || std::ssize(used) > request.max_nodes) {
    return "has the wrong number of nodes";
  }
  return request.tasks > 0 && tasks != request.tasks ? "has the wrong number of tasks" : "";
}

/// Looks for a booking that takes what a running job, a reservation or an earlier booking has.
inline std::string find_overbooking(const Snapshot& snapshot, const Plan& plan) {
  std::set<std::uint32_t> preempted;
  for (std::size_t position = 0; position < plan.bookings.size(); ++position) {
    const Booking& booking = plan.bookings[position];
    const Component& job = snapshot.component_of(booking);
    preempted.insert(booking.victims.begin(), booking.victims.end());
    std::set<std::uint32_t> gone = preempted;
    if (job.victim_set >= 0 && (booking.time.start > snapshot.now || !booking.guaranteed)) {
      const auto& candidates = snapshot.victim_sets[job.victim_set];
      gone.insert(candidates.begin(), candidates.end());
    }
    const Leftovers left(snapshot, std::span(plan.bookings).first(position), job, gone);
    if (const std::string fault = find_wrong_layout(snapshot, booking); !fault.empty()) {
      return fault_of(booking, fault);
    }
    if (booking.time.length() < 1) return fault_of(booking, "takes no time");
    if (!left.may_start_at(booking.time.start)) return fault_of(booking, "may not start then");
    if (booking.time.end > job.deadline) return fault_of(booking, "misses its deadline");
    // An earlier slot under another alternative takes the place of the job's first one.
    const bool replaces = std::ranges::any_of(
        std::span(plan.bookings).first(position),
        [&](const Booking& old) { return old.job == booking.job && old.entry != booking.entry; });
    if (!replaces && !left.pools_hold(booking.layout, booking.time)) {
      return fault_of(booking, "drains a pool");
    }
    for (const Share& share : booking.layout) {
      if (left.on_node(share.node, booking.time).covers(share.taken)) continue;
      return fault_of(booking, "overbooks node " + std::to_string(share.node));
    }
  }
  return "";
}

/// Asks the chooser, which is compared with brute force elsewhere, about all of a job's nodes.
inline bool chooser_finds_room(const Snapshot& snapshot, const Request& request, const Shape& shape,
                               const Leftovers& left, Interval time) {
  std::vector<Offer> offers;
  for (const NodeIndex index : allowed_nodes(snapshot, request)) {
    const Node& node = snapshot.nodes[index];
    const Resources free = shape.filter.admits(node) ? left.on_node(index, time) : Resources{};
    const bool required = contains(request.required_nodes, index);
    if (free.cores == 0 && !required) continue;
    offers.push_back({index, capacity_for(shape, node, free), free, 0, 0, required});
  }
  return choose_layout(shape, snapshot.nodes, offers, {}).has_value();
}

/// The naive planner: tries every instant before `before`, and of a few nodes every set. It gives
/// no answer for booting, --switches, or claims that depend on the layout.
inline std::optional<Seconds> naive_start(const Snapshot& snapshot, std::span<const Booking> ahead,
                                          const Component& job, Seconds before = kNever) {
  constexpr std::size_t kMostForBruteForce = 6;
  const auto by_layout = [](const Claim& claim) { return claim.measure != Claim::Measure::fixed; };
  if (job.max_switches > 0 || std::ranges::any_of(job.claims, by_layout) ||
      std::ranges::any_of(snapshot.nodes, &Node::boot_time)) {
    return std::nullopt;
  }
  std::set<std::uint32_t> victims;
  if (job.victim_set >= 0 && job.patience == 0) {
    const std::vector<std::uint32_t>& candidates = snapshot.victim_sets[job.victim_set];
    victims.insert(candidates.begin(), candidates.end());
  }
  const Request& request = snapshot.requests[job.request];
  const NodeSet nodes = allowed_nodes(snapshot, request);
  const Inventory inventory(snapshot.nodes, nodes, Inventory::Counting::usable_nodes);
  const auto shapes = shapes_for(request, snapshot.partitions[request.partition].rules, inventory);
  const Leftovers left(snapshot, ahead, job, victims);
  for (const Seconds start : left.instants()) {
    if (start >= before) break;
    const Interval time{start, start + (job.min_time > 0 ? job.min_time : job.time_limit)};
    if (!left.may_start_at(start) || time.end > job.deadline) continue;
    if (!left.pools_hold({}, time)) continue;
    for (const Shape& shape : shapes) {
      if (nodes.size() > kMostForBruteForce) {
        if (chooser_finds_room(snapshot, request, shape, left, time)) return start;
        continue;
      }
      std::vector<Offer> offers;
      for (const NodeIndex index : nodes) {
        const Node& node = snapshot.nodes[index];
        Offer& offer = offers.emplace_back();
        offer.required = std::ranges::count(request.required_nodes, index) > 0;
        if (!shape.filter.admits(node)) continue;
        offer.node = index;
        offer.free = left.on_node(index, time);
        offer.tasks = capacity_for(shape, node, offer.free);
      }
      for (unsigned subset = 1; subset < 1U << offers.size(); ++subset) {
        if (subset_holds(shape, offers, subset) &&
            holds_tasks_beside(snapshot, shape, offers, subset))
          return start;
      }
    }
  }
  return std::nullopt;
}

/// Looks for a job that could start earlier than planned, or at all, and delay none ahead of it.
inline std::string find_needless_wait(const Snapshot& snapshot, const Plan& plan) {
  const std::span<const Booking> bookings = plan.bookings;
  for (std::size_t position = 0; position < bookings.size(); ++position) {
    const Booking& booking = bookings[position];
    if (snapshot.alternative_at(booking.entry).components.size() > 1) continue;
    const auto start = naive_start(snapshot, bookings.first(position),
                                   snapshot.component_of(booking), booking.time.start);
    if (!start) continue;
    return fault_of(booking,
                    "could start " + std::to_string(booking.time.start - *start) + " s earlier");
  }
  for (const Omission& omission : plan.omissions) {
    if (snapshot.alternative_at(omission.entry).components.size() > 1) continue;
    const bool is_booked = snapshot.component_of(omission).protection == Protection::booked;
    if (snapshot.component_of(omission).protection == Protection::now_only) continue;
    const auto behind = std::find_if(bookings.begin(), bookings.end(), [&](const Booking& each) {
      return is_booked && (each.entry > omission.entry || !each.guaranteed);
    });
    if (!naive_start(snapshot, {bookings.begin(), behind}, snapshot.component_of(omission)))
      continue;
    return "job " + std::to_string(omission.job) + " was left out, but has a slot";
  }
  return "";
}

/// Looks for a job that the plan does not mention, or whose components do not start together.
inline std::string find_forgotten_job(const Snapshot& snapshot, const Plan& plan) {
  for (const WaitingJob& job : snapshot.waiting) {
    if (std::ranges::count(plan.bookings, job.id, &Booking::job) == 0 &&
        std::ranges::count(plan.omissions, job.id, &Omission::job) == 0) {
      return "job " + std::to_string(job.id) + " is forgotten";
    }
  }
  for (const Booking& booking : plan.bookings) {
    const auto components = std::ranges::count_if(plan.bookings, [&](const Booking& other) {
      return other.entry == booking.entry && other.time.start == booking.time.start;
    });
    if (components < std::ssize(snapshot.alternative_at(booking.entry).components)) {
      return fault_of(booking, "starts without its other components");
    }
  }
  return "";
}

/// Looks for a booking that would differ if the queue ended after `entries`. plan_of(snapshot) is
/// the planner under test.
template <typename Planning>
std::string find_delay_by_lesser_job(Snapshot snapshot, const Plan& whole, std::size_t entries,
                                     Planning plan_of) {
  // Neighbouring alternatives of one job are planned together.
  while (entries > 0 && entries < snapshot.queue.size() &&
         snapshot.queue[entries].job == snapshot.queue[entries - 1].job)
    ++entries;
  snapshot.queue.resize(entries);
  const Plan head = plan_of(snapshot);
  for (std::size_t position = 0; position < head.bookings.size(); ++position) {
    const Booking& alone = head.bookings[position];
    if (!alone.guaranteed) break;
    if (position < whole.bookings.size() && whole.bookings[position].job == alone.job &&
        whole.bookings[position].time == alone.time &&
        whole.bookings[position].layout == alone.layout) {
      continue;
    }
    return fault_of(alone, "depends on the jobs behind it");
  }
  return "";
}

}  // namespace dovetail::test

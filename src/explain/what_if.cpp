#include "explain/what_if.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "classes/apply_classes.hpp"

namespace dovetail::explain {
namespace {

/// Slurm has not accepted this request, so if no shape fits it, that is no fault of the model.
Request unproven(Request request) {
  request.confined = true;
  return request;
}

Component with_margin(Component job) {
  if (job.min_time > 0) job.time_limit = std::min(job.time_limit, job.min_time);
  job.time_limit += kAdviceMargin;
  job.min_time = 0;
  // Nobody is advised to have another job preempted, unless it has borrowed from their class.
  job.victim_set = -1;
  return job;
}

}  // namespace

WhatIf::WhatIf(Snapshot snapshot, const BackfillPolicy& policy, const Plan* previous,
               std::size_t entries, std::size_t requests)
    : policy_(policy),
      previous_(previous),
      known_node_sets_(snapshot.node_sets.size()),
      most_requests_(requests),
      entries_(entries < snapshot.queue.size() ? entries : SIZE_MAX) {
  if (has_classes_or_limits(snapshot)) {
    without_classes_ = std::move(snapshot);
  } else {
    snapshot_ = std::move(snapshot);
  }
}

Planner& WhatIf::planner() {
  if (planner_) return *planner_;
  if (without_classes_) apply_classes(snapshot_ = *without_classes_);
  entries_ = std::min(entries_, snapshot_.queue.size());
  snapshot_.requests.reserve(snapshot_.requests.size() + most_requests_);
  return planner_.emplace(snapshot_, policy_, Previous{previous_});
}

std::optional<Layout> WhatIf::start_now(const Candidate& candidate) {
  if (candidate.request.node_set >= known_node_sets_) return std::nullopt;
  if (!without_classes_) return room_now(candidate);
  const auto known = std::ranges::find_if(answers_, [&](const auto& each) {
    return each.first.job == candidate.job && each.first.request == candidate.request;
  });
  if (known != answers_.end()) return known->second;
  return answers_.emplace_back(candidate, start_in_new_plan(candidate)).second;
}

std::optional<Layout> WhatIf::room_now(const Candidate& candidate) {
  Planner& ahead = planner();
  std::vector<Request>& requests = snapshot_.requests;
  const auto [position, added] =
      positions_.try_emplace(candidate.request, static_cast<std::uint32_t>(requests.size()));
  if (positions_.size() > most_requests_) throw std::length_error("too many requests are tried");
  if (added) requests.push_back(unproven(candidate.request));
  Component job = with_margin(candidate.job);
  job.request = position->second;
  ahead.keep_promises_from(job.rank);
  std::optional<Slot> slot;
  const auto has_room = [&] {
    return (slot = ahead.finder().find(job, {.until = snapshot_.now})).has_value();
  };
  if (!ahead.plan_while(entries_, has_room) || !slot) return std::nullopt;
  return std::move(slot->booking.layout);
}

std::optional<Layout> WhatIf::start_in_new_plan(const Candidate& candidate) const {
  Snapshot snapshot = *without_classes_;
  std::erase_if(snapshot.waiting,
                [&](const WaitingJob& job) { return job.id == candidate.job.id; });
  Component job = with_margin(candidate.job);
  job.request = static_cast<std::uint32_t>(snapshot.requests.size());
  snapshot.requests.push_back(unproven(candidate.request));
  snapshot.waiting.push_back({.id = job.id, .alternatives = {{{job}}}});
  const auto is_its = [&](const QueueEntry& entry) {
    return entry.job + 1 == snapshot.waiting.size();
  };
  order_queue(snapshot);
  apply_classes(snapshot);
  Planner anew(snapshot, policy_, {previous_});
  for (std::size_t entry = 0; entry < snapshot.queue.size(); ++entry) {
    if (!is_its(snapshot.queue[entry])) continue;
    const auto has_room = [&] {
      return anew.finder().find(snapshot.component_at(entry), {.until = snapshot.now}).has_value();
    };
    if (!anew.plan_while(entry, has_room)) continue;
    // Neighbouring entries of one job are planned together.
    while (entry + 1 < snapshot.queue.size() && is_its(snapshot.queue[entry + 1])) ++entry;
    anew.plan_until(entry + 1);
  }
  for (const Booking& booking : anew.plan().bookings) {
    if (booking.job == candidate.job.id && booking.started) return booking.layout;
  }
  return std::nullopt;
}

std::optional<Seconds> WhatIf::longest_limit(Candidate candidate, Seconds least) {
  Component& job = candidate.job;
  job.min_time = 0;
  job.time_limit = job.time_limit / kMinute * kMinute;
  if (job.time_limit > 0 && start_now(candidate)) return job.time_limit;
  return shorter_limit(std::move(candidate), least);
}

std::optional<Seconds> WhatIf::shorter_limit(Candidate candidate, Seconds least) {
  Seconds most = (candidate.job.time_limit - 1) / kMinute;
  const auto starts_with = [&](Seconds minutes) {
    candidate.job.min_time = 0;
    candidate.job.time_limit = minutes * kMinute;
    return start_now(candidate).has_value();
  };
  // Most jobs that cannot start with their own limit can with none.
  Seconds best = std::max<Seconds>(1, (least + kMinute - 1) / kMinute);
  if (best > most || !starts_with(best)) return std::nullopt;
  while (best < most) {
    const Seconds minutes = (best + most + 1) / 2;
    if (starts_with(minutes)) {
      best = minutes;
    } else {
      most = minutes - 1;
    }
  }
  return best * kMinute;
}

std::int32_t WhatIf::idle_cpus(const Candidate& candidate) {
  const Availability& availability =
      planner().finder().calendar().availability(plain_view(candidate.job));
  const Interval run{snapshot_.now, snapshot_.now + candidate.job.time_limit};
  std::int64_t cpus = 0;
  for (const NodeIndex node : snapshot_.node_sets[candidate.request.node_set]) {
    if (contains(candidate.request.excluded_nodes, node)) continue;
    cpus += std::int64_t{availability.timeline(node).room(run).free.cores} *
            usable_threads(candidate.request.footprint, snapshot_.nodes[node]);
  }
  return saturated(cpus);
}

std::int32_t largest_size(std::int32_t most, const std::function<bool(std::int32_t)>& fits) {
  // A run is as long as the largest default block. The last scan covers all default rules.
  constexpr std::int32_t kRun = 24;
  constexpr std::int32_t kLastScan = 256;
  const auto largest_in = [&](std::int32_t above, std::int32_t top) {
    for (std::int32_t size = top; size > above; --size) {
      if (fits(size)) return size;
    }
    return 0;
  };
  std::int32_t best = 0;
  while (most - best > kLastScan) {
    const std::int32_t middle = best + std::max(kLastScan, (most - best) / 2);
    if (const std::int32_t found = largest_in(middle, std::min(most, middle + kRun)); found > 0) {
      best = found;
    } else {
      most = middle;
    }
  }
  return std::max(best, largest_in(best, most));
}

}  // namespace dovetail::explain

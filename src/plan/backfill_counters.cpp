#include "plan/backfill_counters.hpp"

#include <algorithm>
#include <array>

namespace dovetail {
namespace {

bool reached(std::uint32_t count, std::uint32_t limit) { return limit > 0 && count >= limit; }

}  // namespace

/// Calls visit(count, limit) for each limit that is set.
void BackfillCounters::for_each_counter(const Component& job, const auto& visit) {
  const auto consider = [&](auto& counts, std::uint64_t key, std::uint32_t limit) {
    if (limit > 0) visit(counts[key], limit);
  };
  const std::uint64_t user = job.owner.user;
  consider(by_user_, user, policy_.max_jobs_per_user);
  consider(by_partition_, partition_of(job), policy_.max_jobs_per_partition);
  if (job.association != 0)
    consider(by_association_, job.association, policy_.max_jobs_per_association);
  consider(by_user_and_partition_, user << 32U | partition_of(job),
           policy_.max_jobs_per_user_and_partition);
}

bool BackfillCounters::admits(const Component& job) {
  bool has_room = true;
  for_each_counter(job,
                   [&](std::uint32_t count, std::uint32_t limit) { has_room &= count < limit; });
  return has_room;
}

void BackfillCounters::count_admission(const Component& job) {
  for_each_counter(job, [](std::uint32_t& count, std::uint32_t /*limit*/) { ++count; });
}

Protection BackfillCounters::protection(const Component& job) const {
  if (job.protection != Protection::booked) return job.protection;
  const std::uint32_t threshold =
      job.min_priority_to_book > 0 ? job.min_priority_to_book : policy_.min_priority_to_book;
  const bool unprotected =
      job.rank.priority < threshold ||
      (policy_.min_age_to_book > 0 &&
       snapshot_.now - job.eligible_since < policy_.min_age_to_book) ||
      reached(booked_, policy_.reservation_depth) ||
      reached(booked_in_partition_[partition_of(job)], policy_.max_booked_per_partition);
  return unprotected ? Protection::estimated : Protection::booked;
}

bool BackfillCounters::may_start() const { return !reached(starts_, policy_.max_starts); }

bool BackfillCounters::limits_starts() const {
  return std::max({policy_.max_starts, policy_.max_jobs_per_user, policy_.max_jobs_per_partition,
                   policy_.max_jobs_per_association, policy_.max_jobs_per_user_and_partition}) > 0;
}

void BackfillCounters::count_booking(const Component& job, Wait wait) {
  if (wait == Wait::nodes) held_up_.insert({partition_of(job), job.reservation});
  // A goal always has bookings, which would leave none for the jobs behind them.
  if (job.serves_goal) return;
  ++booked_;
  ++booked_in_partition_[partition_of(job)];
}

}  // namespace dovetail

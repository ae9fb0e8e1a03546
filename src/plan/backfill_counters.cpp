#include "plan/backfill_counters.hpp"

#include <algorithm>
#include <array>

namespace dovetail {
namespace {

bool reached(std::uint32_t count, std::uint32_t limit) { return limit > 0 && count >= limit; }

}  // namespace

bool BackfillCounters::admit(const Component& job) {
  struct Counter {
    std::unordered_map<std::uint64_t, std::uint32_t>& counts;
    std::uint64_t key;
    std::uint32_t limit;
  };
  const std::uint64_t user = job.owner.user;
  const std::array<Counter, 4> counters{{
      {by_user_, user, policy_.max_jobs_per_user},
      {by_partition_, partition_of(job), policy_.max_jobs_per_partition},
      {by_association_, job.association,
       job.association != 0 ? policy_.max_jobs_per_association : 0},
      {by_user_and_partition_, user << 32U | partition_of(job),
       policy_.max_jobs_per_user_and_partition},
  }};
  const auto is_full = [](const Counter& counter) {
    return counter.limit > 0 && counter.counts[counter.key] >= counter.limit;
  };
  if (std::any_of(counters.begin(), counters.end(), is_full)) return false;
  for (const Counter& counter : counters) {
    if (counter.limit > 0) ++counter.counts[counter.key];
  }
  return true;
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

void BackfillCounters::count_booking(const Component& job, Wait wait) {
  if (wait == Wait::nodes) held_up_.insert({partition_of(job), job.reservation});
  ++booked_;
  ++booked_in_partition_[partition_of(job)];
}

}  // namespace dovetail

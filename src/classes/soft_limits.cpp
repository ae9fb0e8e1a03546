#include "classes/soft_limits.hpp"

#include <algorithm>

namespace dovetail {

SoftLimits::SoftLimits(const Snapshot& snapshot) : snapshot_(snapshot) {
  for (const SoftLimit& limit : snapshot.soft_limits) limits_[{limit.scope, limit.name}] = &limit;
  if (limits_.empty()) return;
  for (const RunningJob& job : snapshot.running) {
    if (!job.layout.empty()) count(job.owner, 1, size_of(job.layout, snapshot));
  }
}

std::int64_t SoftLimits::room(const Owner& owner, const JobSize& size) {
  std::int64_t jobs = kUnlimited;
  const auto keep_to = [&](std::int64_t most, std::int64_t used, std::int64_t each) {
    if (most > 0 && each > 0) jobs = std::min(jobs, (most - used) / each);
  };
  for (const Tally* tally : tallies(owner)) {
    if (tally == nullptr) continue;
    keep_to(tally->limit->max_jobs, tally->jobs, 1);
    keep_to(tally->limit->max_cores, tally->size.cores, size.cores);
    keep_to(tally->limit->max_gpus, tally->size.gpus, size.gpus);
    keep_to(tally->limit->max_memory_mb, tally->size.memory_mb, size.memory_mb);
  }
  return std::max<std::int64_t>(0, jobs);
}

void SoftLimits::count(const Owner& owner, std::int64_t jobs, const JobSize& size) {
  for (Tally* tally : tallies(owner)) {
    if (tally == nullptr) continue;
    tally->jobs += jobs;
    tally->size.cores += jobs * size.cores;
    tally->size.gpus += jobs * size.gpus;
    if (tally->limit->max_memory_mb > 0) tally->size.memory_mb += jobs * size.memory_mb;
  }
}

std::int64_t SoftLimits::room_to_book(const Owner& owner) {
  std::int64_t jobs = kUnlimited;
  for (const Tally* tally : tallies(owner)) {
    if (tally != nullptr && tally->limit->max_queued > 0)
      jobs = std::min(jobs, tally->limit->max_queued - tally->booked);
  }
  return std::max<std::int64_t>(0, jobs);
}

void SoftLimits::count_booked(const Owner& owner, std::int64_t jobs) {
  for (Tally* tally : tallies(owner)) {
    if (tally != nullptr) tally->booked += jobs;
  }
}

std::array<SoftLimits::Tally*, 3> SoftLimits::tallies(const Owner& owner) {
  if (limits_.empty()) return {};
  const bool has_class = owner.service_class != kNoClass;
  const bool has_account =
      owner.account < snapshot_.accounts.size() && !snapshot_.accounts[owner.account].empty();
  return {tally(Scope::user, owner.user),
          has_account ? tally(Scope::account, owner.account) : nullptr,
          has_class ? tally(Scope::service_class, static_cast<std::uint32_t>(owner.service_class))
                    : nullptr};
}

SoftLimits::Tally* SoftLimits::tally(Scope scope, std::uint32_t subject) {
  const auto [known, added] = tallies_.try_emplace({scope, subject});
  if (added) {
    const std::string name = scope == Scope::user      ? std::to_string(subject)
                             : scope == Scope::account ? snapshot_.accounts[subject]
                                                       : snapshot_.classes[subject].settings.name;
    auto limit = limits_.find({scope, name});
    if (limit == limits_.end()) limit = limits_.find({scope, ""});
    if (limit != limits_.end()) known->second.limit = limit->second;
  }
  return known->second.limit != nullptr ? &known->second : nullptr;
}

}  // namespace dovetail

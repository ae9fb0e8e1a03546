#include "priority/meter.hpp"

#include <algorithm>
#include <utility>

namespace dovetail::priority {

Meter::Meter(Checkpoint checkpoint, Seconds saved_at, Seconds now)
    : checkpoint_(std::move(checkpoint)), saved_at_(saved_at), resumed_at_(now) {}

Seconds Meter::already_charged(const MeteredJob& job, Seconds until) const {
  if (job.end_reported) {
    const bool lost_in_a_crash = resuming_ && job.end > saved_at_ && job.end <= resumed_at_;
    if (!lost_in_a_crash) return seconds_run(job.run, until);
  }
  const auto receipt = checkpoint_.receipts.find(job.id);
  Seconds charged = receipt != checkpoint_.receipts.end() && receipt->second.start == job.run.start
                        ? receipt->second.seconds_charged
                        : seconds_run(job.run, std::min(checkpoint_.last_pass, until));
  const Seconds resized = job.resize_reported_at;
  if (resuming_ && resized > checkpoint_.last_pass && resized <= saved_at_) {
    charged = std::max(charged, seconds_run(job.run, resized));
  }
  return charged;
}

std::vector<Reading> Meter::read_all(std::span<const MeteredJob> jobs, Seconds now) {
  Checkpoint next{.last_pass = now, .last_reset = checkpoint_.last_reset};
  std::vector<Reading> readings;
  readings.reserve(jobs.size());
  for (const MeteredJob& job : jobs) {
    const Seconds until = job.end != 0 ? job.end : now;
    const Seconds ran = seconds_run(job.run, until);
    readings.push_back(
        {.to_charge = std::max<Seconds>(ran - already_charged(job, until), 0), .counted_off = ran});
    // The next switch wipes out the record of this one. An end in the future means that the clock
    // has stepped back, and will come by again.
    if (job.end != 0 ? job.end > now : job.run.last_switch != 0) {
      next.receipts[job.id] = {.start = job.run.start, .seconds_charged = ran};
    }
  }
  checkpoint_ = std::move(next);
  settled_.clear();
  resuming_ = false;
  return readings;
}

Reading Meter::settle(const MeteredJob& job, Seconds now) {
  const Seconds until = job.end != 0 ? std::min(job.end, now) : now;
  const Seconds ran = seconds_run(job.run, until);
  const Seconds charged = already_charged(job, until);
  // At a restart and after a resize, Slurm counts the job's whole time limit anew.
  const bool counted_anew = !settled_.insert(job.id).second || resuming_;
  checkpoint_.receipts[job.id] = {.start = job.run.start, .seconds_charged = ran};
  return {.to_charge = std::max<Seconds>(ran - charged, 0),
          .counted_off = counted_anew ? 0 : charged};
}

}  // namespace dovetail::priority

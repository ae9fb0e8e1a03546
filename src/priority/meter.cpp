#include "priority/meter.hpp"

#include <algorithm>
#include <utility>
#include <variant>

namespace dovetail::priority {

Meter::Meter(Checkpoint checkpoint, Seconds saved_at, Seconds now)
    : checkpoint_(std::move(checkpoint)), saved_at_(saved_at), resumed_at_(now) {}

Seconds Meter::already_charged(const MeteredJob& job, Seconds until) const {
  const RunId run{job.id, job.run.start};
  if (job.end_reported) {
    const auto settled = settled_.find(run);
    const bool lost_in_a_crash = resuming_ && job.end > saved_at_ && job.end <= resumed_at_ &&
                                 (settled == settled_.end() || !settled->second);
    if (!lost_in_a_crash) return seconds_run(job.run, until);
  }
  const auto receipt = checkpoint_.receipts.find(run);
  const Seconds last_pass = checkpoint_.last_pass != 0 ? checkpoint_.last_pass : saved_at_;
  Seconds charged = receipt != checkpoint_.receipts.end()
                        ? receipt->second
                        : seconds_run(job.run, std::min(last_pass, until));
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
      next.receipts[{job.id, job.run.start}] = ran;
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
  const RunId run{job.id, job.run.start};
  // At a restart and after a resize, Slurm counts the job's whole time limit anew.
  const bool counted_anew = !settled_.insert_or_assign(run, job.end != 0).second || resuming_;
  checkpoint_.receipts[run] = std::max(ran, charged);
  return {.to_charge = std::max<Seconds>(ran - charged, 0),
          .counted_off = counted_anew ? 0 : charged};
}

Seconds Meter::settle(const Settlement& part) {
  const MeteredJob job{.id = part.job, .run = part.run, .end = part.ended ? part.until : 0};
  return settle(job, part.until).to_charge;
}

std::vector<Charge> Meter::replay(const Journal& journal, std::int64_t save) {
  std::vector<Charge> lost;
  for (const Entry& entry : journal) {
    const auto* part = std::get_if<Settlement>(&entry);
    if (part == nullptr) continue;
    const Seconds seconds = settle(*part);
    if (part->after_save == save) lost.push_back({part->tariff, seconds});
  }
  return lost;
}

}  // namespace dovetail::priority

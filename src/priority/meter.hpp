// Hands out each second that a job has run exactly once, whatever happens to the job, the clock
// or the controller.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "priority/journal.hpp"
#include "priority/settings.hpp"
#include "priority/usage.hpp"

namespace dovetail::priority {

struct MeteredJob {
  std::uint32_t id = 0;
  Run run;
  Seconds end = 0;  // 0 while it runs or is suspended
  // What the job's own record says was settled. It counts where the journal has no settlement,
  // as after a switch from Slurm's plugin.
  bool end_reported = false;
  Seconds resize_reported_at = 0;
};

struct Reading {
  Seconds to_charge = 0;
  // The part of the run that a pass has taken off the job's time limit, for GrpTRESRunMins.
  Seconds counted_off = 0;
};

struct Charge {
  Tariff tariff;
  Seconds seconds = 0;
};

class Meter {
 public:
  // Resumes with usage that was saved at `saved_at`, some time after the checkpoint. If that has no
  // pass, all up to `saved_at` counts as charged.
  Meter(Checkpoint checkpoint, Seconds saved_at, Seconds now);

  // A pass over all jobs that have started. If it throws, nothing has been handed out.
  std::vector<Reading> read_all(std::span<const MeteredJob> jobs, Seconds now);

  // Between passes, for a job that ends or changes its size.
  Reading settle(const MeteredJob& job, Seconds now);
  // The same, where only the seconds to charge matter.
  Seconds settle(const Settlement& part);

  // Takes up the settlements of a rewound journal. Returns those that came after this save of the
  // usage, and so must be charged again.
  std::vector<Charge> replay(const Journal& journal, std::int64_t save);

  void note_reset(Seconds when) { checkpoint_.last_reset = when; }
  const Checkpoint& checkpoint() const { return checkpoint_; }

 private:
  Seconds already_charged(const MeteredJob& job, Seconds until) const;

  Checkpoint checkpoint_;
  Seconds saved_at_;
  Seconds resumed_at_;
  bool resuming_ = true;  // until the first pass
  // Since the last pass. True for a run that has ended, false for one that changed its size.
  std::map<RunId, bool> settled_;
};

}  // namespace dovetail::priority

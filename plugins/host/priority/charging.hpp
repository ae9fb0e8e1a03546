// Keeps the usage in Slurm's associations and QOS, which fair share and the limits on time rest on.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

#include "host/priority/conf.hpp"
#include "host/priority/journal_file.hpp"
#include "priority/meter.hpp"

#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host::prio {

// Lives while this controller is in charge. All but save() needs the job write lock, and the
// association and QOS write locks.
class Charger {
 public:
  // Resumes from the journal, and charges again what a crash has lost.
  Charger(const Conf& conf, priority::Seconds now);

  // Decays all usage, charges every job for its time since the last pass, and counts anew how long
  // the running jobs may still run.
  void charge_all(std::span<job_record_t* const> all_jobs, const Conf& conf, priority::Seconds now);

  // Charges a job that ends or changes its size, and gives back the time that it did not use.
  void settle(job_record_t& job, const Conf& conf, priority::Seconds now);

  // Where nobody reports ends and resizes, finds those since the last look.
  void look_for_ends(std::span<job_record_t* const> all_jobs, const Conf& conf,
                     priority::Seconds now);

  // Clears all usage if a new period has begun, or if `asked`. Returns whether it did.
  bool reset_if_due(bool asked, const Conf& conf, priority::Seconds now);

  // After a pass, and without Slurm's locks.
  void save() { journal_.rewrite(); }

 private:
  // A running job as look_for_ends() last saw it.
  struct Seen {
    priority::Settlement so_far;
    std::uint32_t restarts = 0;
    priority::Seconds resized_at = 0;
  };

  priority::Charge settle_part(const priority::Settlement& part);

  JournalFile journal_;
  priority::Meter meter_;
  std::unordered_map<std::uint32_t, Seen> seen_;
};

}  // namespace dovetail::host::prio

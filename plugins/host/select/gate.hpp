// slurmctld starts jobs by itself too, in its main loop and at submission, and knows nothing of
// the plan. Every start passes through the select plugin, so that is where the plan is enforced.
#pragma once

#include <cstdint>
#include <exception>

#include "plan/starter.hpp"

// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"
#include "host/select/placing.hpp"
#include "host/slurm/export.hpp"

namespace dovetail::host {

/// The planner's own start of a job, while it is inside slurmctld's select_nodes.
class PlannedStart {
 public:
  /// A rehearsal goes through all of the placing, and then refuses the job.
  PlannedStart(const job_record_t& job, const Proposal& proposal, const LiveSnapshot& live,
               bool rehearsal);
  ~PlannedStart();
  PlannedStart(const PlannedStart&) = delete;
  PlannedStart& operator=(const PlannedStart&) = delete;

  /// Throws what the placing threw, which could not pass through Slurm's frames.
  [[nodiscard]] Placed placed() const;

 private:
  friend int run_now(const JobTest& test);

  const job_record_t& job_;
  const Proposal& proposal_;
  const LiveSnapshot& live_;
  bool rehearsal_;
  Placed placed_ = Placed::no;
  std::exception_ptr failure_;
};

/// Whether our select plugin is the one in use.
bool select_is_ours();
/// How many jobs have started without the planner's order.
std::uint64_t unplanned_starts();

// What the entry points of the select plugin call.
DOVETAIL_EXPORT bool load_select(const char* plugin_type) noexcept;
DOVETAIL_EXPORT void unload_select(const char* plugin_type) noexcept;
DOVETAIL_EXPORT int test_job(const JobTest& test) noexcept;
DOVETAIL_EXPORT void job_allocated(job_record_t& job) noexcept;
/// `reread`: slurm.conf has been read again, and so should dovetail.conf be.
DOVETAIL_EXPORT void nodes_changed(bool reread) noexcept;

}  // namespace dovetail::host

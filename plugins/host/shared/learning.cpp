#include "host/shared/learning.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "forecast/saved.hpp"
#include "host/shared/state_file.hpp"
// Last: Slurm's macros have everyday names.
#include "host/slurm/handles.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

struct Learnt {
  /// Taken before the other, and never under Slurm's locks.
  std::mutex file_mutex;
  StateFile file{slurm_conf.state_save_location, "dovetail_run_times", "run times are learnt anew"};

  std::mutex mutex;
  Learning learning;
  /// Those that ended in the second Learning::learnt_until, and are known already.
  std::set<JobId> latest;
  bool is_saved = true;
};

/// Never destroyed, as slurmctld may exit while its threads still run.
Learnt& learnt() {
  static auto* const instance = new Learnt;
  return *instance;
}

/// A job that the cluster has cut short says nothing about its user.
bool ran_its_course(const job_record_t& job) {
  const std::uint32_t state = job.job_state & JOB_STATE_BASE;
  const bool ended = state == JOB_COMPLETE || state == JOB_FAILED || state == JOB_TIMEOUT ||
                     state == JOB_OOM || state == JOB_CANCELLED;
  return ended && !view(job.nodes).empty() && job.start_time != 0;
}

}  // namespace

void sync_learning(bool at_once) {
  Learnt& all = learnt();
  // A planner that hangs in here must not hold up the priority plugin.
  std::unique_lock file_lock(all.file_mutex, std::try_to_lock);
  if (!file_lock && !at_once) return;
  if (!file_lock) file_lock.lock();
  all.file.load_if_changed([&](const std::string& text) {
    Learning loaded;
    load_text(text, loaded);
    const std::scoped_lock lock(all.mutex);
    all.learning = std::move(loaded);
  });
  if (!at_once && !all.file.is_due()) return;
  std::unique_lock lock(all.mutex);
  if (std::exchange(all.is_saved, true)) return;
  const Learning copy = all.learning;
  lock.unlock();
  all.file.save(saved_text(copy));
}

void learn_run_times() {
  Learnt& all = learnt();
  const std::scoped_lock lock(all.mutex);
  const Seconds now = time(nullptr);
  const Seconds since = std::exchange(all.learning.learnt_until, now);
  std::vector<const job_record_t*> ended;
  for (const auto* job : each<job_record_t>(job_list)) {
    if (job->end_time >= since && job->end_time <= now && ran_its_course(*job))
      ended.push_back(job);
  }
  std::ranges::stable_sort(ended, {}, &job_record_t::end_time);
  const std::set<JobId> known = std::exchange(all.latest, {});
  for (const job_record_t* job : ended) {
    if (job->end_time == now) all.latest.insert(job->job_id);
    if (known.contains(job->job_id)) continue;
    const Seconds limit = std::min(job->time_limit * kMinute, kYear);
    all.learning.history.record({{job->user_id, limit, job->total_cpus},
                                 job->end_time - job->start_time - job->tot_sus_time});
    all.is_saved = false;
  }
}

void learn_error(const Forecast& forecast, Seconds start) {
  const std::scoped_lock lock(learnt().mutex);
  learnt().learning.errors.record(forecast, start);
  learnt().is_saved = false;
}

bool has_run_times() {
  const std::scoped_lock lock(learnt().mutex);
  return !learnt().learning.history.empty();
}

double expected_run(const JobTraits& job) {
  const std::scoped_lock lock(learnt().mutex);
  return learnt().learning.history.expected_run(job);
}

Learning copy_of_learning() {
  const std::scoped_lock lock(learnt().mutex);
  return learnt().learning;
}

}  // namespace dovetail::host

// The plugin's life in slurmctld: a pass every PriorityCalcPeriod, and the calls in between.
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "host/slurm/boundary.hpp"
#include "host/slurm/log.hpp"
#include "host/priority/state_file.hpp"
#include "host/shared/settings_store.hpp"
#include "host/shared/wake.hpp"
#include "priority/fair_share.hpp"
#include "priority/weight_check.hpp"

#include "host/priority/charging.hpp"
#include "host/priority/jobs.hpp"
#include "host/priority/plugin.hpp"
#include "host/priority/responsive.hpp"
#include "host/priority/shares.hpp"

namespace dovetail::host::prio {
namespace {

using priority::Seconds;

constexpr slurmctld_lock_t kPassLocks{
    .conf = READ_LOCK, .job = WRITE_LOCK, .node = READ_LOCK, .part = READ_LOCK};
constexpr assoc_mgr_lock_t kUsageLocks{.assoc = WRITE_LOCK, .qos = WRITE_LOCK, .tres = READ_LOCK};

struct State {
  std::optional<priority::Meter> meter;  // under the job write lock

  std::mutex pass_mutex;  // comes before Slurm's locks, and guards the next four
  priority::Journal journal;
  std::string folder;
  std::set<std::string> warned_about;
  bool fresh_conf = true;

  std::mutex timer_mutex;
  std::condition_variable timer;
  bool stopping = false;
  std::thread thread;
};

// Never destroyed, as slurmctld may exit while its threads still run.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

// Needs the job write lock, unless slurmctld is still starting.
priority::Meter& meter() {
  std::optional<priority::Meter>& meter = state().meter;
  if (meter) return *meter;
  SavedState saved = load_state(slurm_conf.state_save_location);
  return meter.emplace(std::move(saved.journal.back()), saved.usage_saved_at, time(nullptr));
}

void reset_usage_if_due(const priority::Settings& settings, Seconds now) {
  const Seconds stored = meter().checkpoint().last_reset;
  const Seconds last_reset = stored != 0 ? std::min(stored, now) : now;
  const bool due = last_reset < start_of_period(now, settings.reset_period) ||
                   (state().fresh_conf && slurm_conf.priority_reset_period == PRIORITY_RESET_NOW);
  meter().note_reset(due ? now : last_reset);
  state().fresh_conf = false;
  if (!due) return;
  reset_usage();
  log_info("all usage has been reset, as PriorityUsageResetPeriod asks");
}

priority::LevelsInUse levels_in_use(const priority::Weights& weights) {
  priority::LevelsInUse levels{.users = g_user_assoc_count};
  for (auto* partition : each<part_record_t>(part_list)) {
    levels.partitions.push_back({partition->priority_job_factor, partition->norm_priority});
  }
  for (auto* qos : each<slurmdb_qos_rec_t>(assoc_mgr_qos_list)) {
    levels.qos.push_back({qos->priority, qos->priority != 0 ? qos->usage->norm_priority : 0});
  }
  if (weights.association == 0) return levels;
  for (auto* member : each<slurmdb_assoc_rec_t>(assoc_mgr_assoc_list)) {
    if (member->user == nullptr) continue;
    levels.associations.push_back({member->priority, member->usage->priority_norm});
  }
  return levels;
}

void warn_about_weights(const priority::Settings& settings) {
  std::vector<priority::WeightWarning> warnings =
      check_weights(settings, levels_in_use(settings.weights));
  if (settings.weights.fairshare != 0 && !slurm_with_slurmdbd()) {
    warnings.push_back({"PriorityWeightFairshare is set", "which does nothing without slurmdbd"});
  }
  for (const auto& [subject, problem] : warnings) {
    if (!state().warned_about.insert(subject).second) continue;
    log_error(std::string(subject).append(", ").append(problem));
  }
}

// Slurm locks its list for each step, so a pass walks it only once.
std::vector<job_record_t*> all_jobs() {
  std::vector<job_record_t*> jobs;
  jobs.reserve(count_of(job_list));
  for (auto* job : each<job_record_t>(job_list)) jobs.push_back(job);
  return jobs;
}

// The part of a pass that holds Slurm's locks. Returns whether there is a new checkpoint to save.
bool update_controller() {
  const ControllerLock lock(kPassLocks);
  refresh_tres_weights();
  site_factor_g_update();
  const Conf conf = current_conf();
  const std::vector<job_record_t*> jobs = all_jobs();
  const AssocLock usage_lock(kUsageLocks);
  const Seconds now = time(nullptr);
  // Without associations nothing can be charged, and the time is left for a later pass.
  const bool charging = assoc_mgr_root_assoc != nullptr && assoc_mgr_assoc_list != nullptr;
  if (charging) {
    state().folder = slurm_conf.state_save_location;
    if (state().journal.empty()) state().journal.push_back(meter().checkpoint());
    reset_usage_if_due(conf.settings, now);
    charge_all(jobs, meter(), conf, now);
    priority::Checkpoint reached = meter().checkpoint();
    reached.after_save = latest_save(state().folder);
    record(state().journal, std::move(reached));
    guarded("fair share", [&] { update_standings(conf.settings); });
  }
  if (conf.responsive_weight != 0) learn_run_times(now);
  if (Scorer(conf, now).score_all(jobs)) wake_planner();
  warn_about_weights(conf.settings);
  return charging;
}

void run_pass() noexcept {
  const std::scoped_lock lock(state().pass_mutex);
  if (guarded("the priority pass", true, update_controller) && !state().journal.empty()) {
    guarded("saving the priority state", [] { save_journal(state().folder, state().journal); });
  }
}

// The steady clock keeps the pace when the system's clock steps.
void run_passes() {
  using namespace std::chrono_literals;
  pthread_setname_np(pthread_self(), "priority");
  std::unique_lock lock(state().timer_mutex);
  while (!state().stopping) {
    lock.unlock();
    auto due = std::chrono::steady_clock::now();
    if (in_control() && slurmctld_config.shutdown_time == 0) {
      run_pass();
      const ControllerLock conf_lock({.conf = READ_LOCK});
      due += std::max(std::chrono::seconds(slurm_conf.priority_calc_period), 1s);
    } else {
      due += 100ms;
    }
    lock.lock();
    if (!state().stopping) state().timer.wait_until(lock, due);  // waking early does no harm
  }
}

void stop_passes() {
  {
    const std::scoped_lock lock(state().timer_mutex);
    state().stopping = true;
  }
  state().timer.notify_all();
  if (state().thread.joinable()) state().thread.join();
}

// Slurm skips its last save if it finds any lock held.
bool saved_on_the_way_out(const priority::Checkpoint& last_pass) {
  return latest_save(state().folder) != last_pass.after_save &&
         usage_saved_at(state().folder) >= slurmctld_config.shutdown_time;
}

// Once all usage is saved, no earlier checkpoint can be needed. Otherwise the file stays, as after
// a crash. A backup that steps down writes nothing, as the folder is the primary's again.
void close_journal() {
  const std::scoped_lock lock(state().pass_mutex);
  const priority::Journal passes = std::exchange(state().journal, {});
  std::optional<priority::Meter> last;
  {
    const ControllerLock job_lock({.job = WRITE_LOCK});
    last.swap(state().meter);
  }
  state().fresh_conf = true;
  if (!passes.empty() && last && !slurmctld_config.resume_backup &&
      saved_on_the_way_out(passes.back())) {
    save_journal(state().folder, std::span(&last->checkpoint(), 1));
  }
}

}  // namespace

bool load(const char* plugin_type) noexcept {
  if (!running_in_slurmctld()) return true;
  return guarded("loading the priority plugin", false, [&] {
    if (!start_site_factor()) return false;
    refresh_tres_weights();
    log_info(
        std::string("version " DOVETAIL_VERSION " has taken over priorities and fair share as ") +
        plugin_type);
    return true;
  });
}

void start_passes() noexcept {
  if (!running_in_slurmctld() || state().thread.joinable()) return;
  guarded("starting the priority thread", [] {
    state().stopping = false;
    state().thread = std::thread([] { guarded("the priority thread", run_passes); });
  });
}

void unload() noexcept {
  if (!running_in_slurmctld()) return;
  guarded("stopping the priority thread", stop_passes);
  guarded("saving the priority state", close_journal);
  stop_site_factor();
}

void reconfigure() noexcept {
  guarded("reconfiguring priorities", [] {
    reconfigure_site_factor();
    reload_settings();
    const std::scoped_lock lock(state().pass_mutex);
    state().fresh_conf = true;
  });
  // Slurm has just counted each running job's whole time limit anew; the pass puts that right.
  if (slurmctld_config.shutdown_time == 0) run_pass();
}

std::uint32_t priority_for(job_record_t& job) noexcept {
  return guarded("setting a job's priority", std::max(job.priority, 1U), [&] {
    site_factor_g_set(&job);
    const AssocLock lock({.assoc = READ_LOCK, .qos = READ_LOCK});
    return Scorer(current_conf(), time(nullptr)).score(job);
  });
}

void job_ended(job_record_t& job) noexcept {
  guarded("charging a job", [&] {
    const AssocLock lock(kUsageLocks);
    const bool unloaded = slurmctld_config.shutdown_time != 0 && !state().meter;
    settle(job, meter(), current_conf(), time(nullptr));
    // 22.05 loads the plugin again for a late call. Its next term must start from the files.
    if (unloaded) state().meter.reset();
    wake_planner();
  });
}

double classic_factor(long double effective_usage, long double normalized_shares) noexcept {
  if (fuzzy_equal(effective_usage, NO_VAL)) return 0;
  return priority::classic_factor(effective_usage, normalized_shares,
                                  slurm_conf.fs_dampening_factor);
}

}  // namespace dovetail::host::prio

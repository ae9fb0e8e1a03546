// The plugin's life in slurmctld: a pass every PriorityCalcPeriod, and the calls in between.
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "host/shared/settings_check.hpp"
#include "host/shared/wake.hpp"
#include "host/slurm/boundary.hpp"
#include "host/slurm/log.hpp"
#include "priority/fair_share.hpp"
#include "priority/weight_check.hpp"

#include "host/priority/charging.hpp"
#include "host/priority/jobs.hpp"
#include "host/priority/plugin.hpp"
#include "host/priority/shares.hpp"
#include "host/shared/learning.hpp"
#include "host/shared/run_events.hpp"

namespace dovetail::host::prio {
namespace {

using priority::Seconds;

constexpr slurmctld_lock_t kPassLocks{
    .conf = READ_LOCK, .job = WRITE_LOCK, .node = READ_LOCK, .part = READ_LOCK};
constexpr assoc_mgr_lock_t kUsageLocks{.assoc = WRITE_LOCK, .qos = WRITE_LOCK, .tres = READ_LOCK};

struct State {
  std::unique_ptr<Charger> charger;  // under the job write lock; removed only under pass_mutex too

  std::mutex pass_mutex;  // comes before Slurm's locks, and guards the next three
  std::set<std::string> warned_about;
  bool fresh_conf = true;
  bool reset_asked = false;

  std::mutex timer_mutex;
  std::condition_variable timer;
  bool stopping = false;
  std::vector<std::thread> threads;
};

// Never destroyed, as slurmctld may exit while its threads still run.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

// Without associations nothing can be charged, and the time is left for a later pass.
bool can_charge() { return assoc_mgr_root_assoc != nullptr && assoc_mgr_assoc_list != nullptr; }

// Needs the usage locks, and the job write lock unless slurmctld is still starting.
Charger& charger(const Conf& conf, Seconds now) {
  if (!state().charger) state().charger = std::make_unique<Charger>(conf, now);
  return *state().charger;
}

// True beside Slurm's own select plugin, on a cluster that enforces no limits.
bool must_look_for_ends() {
  return (accounting_enforce & ACCOUNTING_ENFORCE_LIMITS) == 0 && !run_events_are_promised() &&
         slurm_with_slurmdbd();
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

void charge_usage(const std::vector<job_record_t*>& jobs, const Conf& conf, Seconds now) {
  Charger& books = charger(conf, now);
  if (books.reset_if_due(std::exchange(state().reset_asked, false), conf, now)) {
    log_info("all usage has been reset, as PriorityUsageResetPeriod asks");
  }
  if (must_look_for_ends()) books.look_for_ends(jobs, conf, now);
  books.charge_all(jobs, conf, now);
}

// The part of a pass that holds Slurm's locks. Returns what there is to save, or null.
Charger* update_controller() {
  const ControllerLock lock(kPassLocks);
  if (std::exchange(state().fresh_conf, false))
    state().reset_asked = slurm_conf.priority_reset_period == PRIORITY_RESET_NOW;
  refresh_tres_weights();
  site_factor_g_update();
  const Conf conf = current_conf();
  const std::vector<job_record_t*> jobs = all_jobs();
  const AssocLock usage_lock(kUsageLocks);
  const Seconds now = time(nullptr);
  if (can_charge()) {
    guarded("charging usage", [&] { charge_usage(jobs, conf, now); });
    guarded("fair share", [&] { update_standings(conf.settings); });
  }
  if (conf.responsive_weight != 0) learn_run_times();
  if (Scorer(conf, now).score_all(jobs)) wake_planner();
  warn_about_weights(conf.settings);
  return state().charger.get();
}

void run_pass() noexcept {
  const std::scoped_lock lock(state().pass_mutex);
  guarded("keeping the run times", [] { sync_learning(); });
  if (state().fresh_conf) guarded("reading dovetail.conf", reload_settings);
  if (Charger* books = guarded("the priority pass", nullptr, update_controller)) {
    guarded("saving the priority state", [&] { books->save(); });
  }
}

std::chrono::seconds make_pass() {
  run_pass();
  const ControllerLock conf_lock({.conf = READ_LOCK});
  return std::chrono::seconds(std::max(slurm_conf.priority_calc_period, 1U));
}

std::chrono::seconds look_for_ends() {
  static time_t last_look = 0;
  constexpr std::chrono::seconds kInterval{1};
  if (!must_look_for_ends()) return kInterval;
  guarded("looking for jobs that have ended", [] {
    const ControllerLock lock(kPassLocks);
    const Seconds now = time(nullptr);
    if (!state().charger || (last_job_update < last_look && last_look <= now)) return;
    last_look = now;
    const std::vector<job_record_t*> jobs = all_jobs();
    const AssocLock usage_lock(kUsageLocks);
    state().charger->look_for_ends(jobs, current_conf(), now);
  });
  return kInterval;
}

// Calls `step`, which says when it is due again. The steady clock keeps the pace when the system's
// clock steps.
void repeat(const char* thread_name, std::chrono::seconds (*step)()) {
  using namespace std::chrono_literals;
  pthread_setname_np(pthread_self(), thread_name);
  std::unique_lock lock(state().timer_mutex);
  while (!state().stopping) {
    lock.unlock();
    auto due = std::chrono::steady_clock::now();
    due += in_control() && slurmctld_config.shutdown_time == 0 ? step() : 100ms;
    lock.lock();
    if (!state().stopping) state().timer.wait_until(lock, due);  // waking early does no harm
  }
}

void start_thread(const char* name, std::chrono::seconds (*step)()) {
  state().threads.emplace_back(
      [=] { guarded("the priority thread", [&] { repeat(name, step); }); });
}

void stop_threads() {
  {
    const std::scoped_lock lock(state().timer_mutex);
    state().stopping = true;
  }
  state().timer.notify_all();
  for (std::thread& thread : std::exchange(state().threads, {})) thread.join();
}

// The journal is up to date at all times. A backup's next term starts from the files.
void close_books() {
  const std::scoped_lock lock(state().pass_mutex);
  const ControllerLock job_lock({.job = WRITE_LOCK});
  state().charger.reset();
  state().fresh_conf = true;
}

}  // namespace

bool load(const char* plugin_type) noexcept {
  if (!running_in_slurmctld()) return true;
  return guarded("loading the priority plugin", false, [&] {
    if (!start_site_factor()) return false;
    refresh_tres_weights();
    listen_for_run_ends(job_ended);
    log_info(
        std::string("version " DOVETAIL_VERSION " has taken over priorities and fair share as ") +
        plugin_type);
    return true;
  });
}

void start_passes() noexcept {
  if (!running_in_slurmctld() || !state().threads.empty()) return;
  guarded("starting the priority thread", [] {
    state().stopping = false;
    start_thread("priority", make_pass);
    start_thread("priority-ends", look_for_ends);
  });
}

void unload() noexcept {
  if (!running_in_slurmctld()) return;
  listen_for_run_ends(nullptr);
  guarded("stopping the priority thread", stop_threads);
  guarded("closing the priority state", close_books);
  stop_site_factor();
}

void reconfigure() noexcept {
  guarded("reconfiguring priorities", [] {
    reconfigure_site_factor();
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
    // 22.05 loads the plugin again for a late call. The next term charges that job from its record.
    if (!can_charge() || (slurmctld_config.shutdown_time != 0 && !state().charger)) return;
    const Conf conf = current_conf();
    const Seconds now = time(nullptr);
    charger(conf, now).settle(job, conf, now);
    wake_planner();
  });
}

double classic_factor(long double effective_usage, long double normalized_shares) noexcept {
  if (fuzzy_equal(effective_usage, NO_VAL)) return 0;
  return priority::classic_factor(effective_usage, normalized_shares,
                                  slurm_conf.fs_dampening_factor);
}

}  // namespace dovetail::host::prio

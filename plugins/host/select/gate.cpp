#include "host/select/gate.hpp"

#include <atomic>
#include <string>

#include "host/records/entries.hpp"
#include "host/select/ledger.hpp"
#include "host/select/occupancy.hpp"
#include "host/select/unplanned_job.hpp"
#include "host/shared/settings_check.hpp"
#include "host/shared/settings_store.hpp"
#include "host/shared/status.hpp"
#include "host/shared/wake.hpp"
#include "host/slurm/boundary.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

thread_local PlannedStart* current_start = nullptr;
std::atomic<bool> in_use = false;

/// Guarded by the job write lock.
struct Tally {
  std::uint64_t starts = 0;
  std::uint64_t unordered = 0;
  std::uint64_t by_ledger = 0;
  /// The last answer to RUN_NOW, which limits or preemption may still overturn.
  const job_record_t* last_job = nullptr;
  Placed last_placed = Placed::no;
} tally;

bool shares_nodes(const job_record_t& job, const part_record_t* partition) {
  return partition != nullptr && partition->node_bitmap != nullptr &&
         bit_overlap_any(partition->node_bitmap, job.part_ptr->node_bitmap) != 0;
}

bool shares_pools(const job_record_t& job, const job_record_t& other) {
  return (job.license_list != nullptr && other.license_list != nullptr) || planned_with_limits();
}

/// Whether the other job is ahead in any of its partitions, and could want the same nodes, licences
/// or room under a limit.
bool is_rival(job_record_t& job, job_record_t& other, bool any_rank) {
  const Rank own = rank_of({&job, job.part_ptr, job.resv_ptr, job.priority, false});
  const auto competes = [&](part_record_t* partition, std::size_t position) {
    if (partition == nullptr || (partition->state_up & PARTITION_SCHED) == 0) return false;
    const Rank rank =
        rank_of({&other, partition, other.resv_ptr, priority_in(other, position), false});
    const bool may_preempt_it = other.qos_id != job.qos_id && preempts_by_qos();
    return (any_rank || may_preempt_it || ahead_of(rank, own)) &&
           (shares_nodes(job, partition) || shares_pools(job, other));
  };
  std::size_t position = 0;
  for (part_record_t* partition : each<part_record_t>(other.part_ptr_list)) {
    if (competes(partition, position++)) return true;
  }
  return position == 0 && competes(other.part_ptr, 0);
}

void keep_off_booked_nodes(bitstr_t* nodes, const Verdicts& verdicts, Seconds until) {
  for (const NodeIndex node : node_set(nodes)) {
    if (node < verdicts.booked_from.size() && verdicts.booked_from[node] < until)
      bit_clear(nodes, node);
  }
}

/// A job that the plan has a slot for waits for the planner, and so does any job with a rival. That
/// leaves what the planner cannot do: starting srun and salloc within their submission. A rival
/// that cannot move up keeps them only from the nodes that are booked, which are taken out of the
/// test.
bool may_pass(const JobTest& test) {
  job_record_t& job = *test.job;
  if (gate_is_locked()) return false;
  const std::shared_ptr<const Verdicts> verdicts = published_verdicts();
  const auto verdict = [&](const job_record_t& each) { return verdicts->of(each.job_id); };
  if (verdict(job) == Verdict::planned || (verdict(job) == Verdict::unseen && job.batch_flag != 0))
    return false;
  const std::shared_ptr<const Settings> site = settings();
  const bool reorders = !site->classes.empty() || !site->soft_limits.empty();
  const Seconds now = time(nullptr);
  const Seconds end = now + time_limit_of(job, now);
  bool has_rival = false;
  for (job_record_t* other : each<job_record_t>(job_list)) {
    if (other == &job || !looks_eligible(*other) || verdict(*other) == Verdict::passed_over)
      continue;
    if (other->details->begin_time >= end || !is_rival(job, *other, reorders)) continue;
    const bool stays = verdict(*other) == Verdict::planned && waits_for_a_known_time(*other);
    // With fewer nodes to choose from, a job could preempt where it need not.
    if (!stays || shares_pools(job, *other) || test.preemptable != nullptr) return false;
    has_rival = true;
  }
  if (has_rival) keep_off_booked_nodes(test.nodes, *verdicts, end);
  return !has_rival || bit_ffs(test.nodes) >= 0;
}

}  // namespace

int run_now(const JobTest& test) {
  Placed placed = Placed::no;
  if (PlannedStart* order = current_start; order != nullptr && &order->job_ == test.job) {
    try {
      placed = order->placed_ = place(test, order->proposal_, order->live_);
    } catch (...) {
      order->failure_ = std::current_exception();
    }
    if (order->rehearsal_ || order->failure_) {
      free_job_resources(&test.job->job_resrcs);
      return SLURM_ERROR;
    }
  } else if (!plan_is_in_force() || may_pass(test)) {
    placed = place_unplanned_job(test);
  }
  tally.last_job = test.job;
  tally.last_placed = placed;
  return placed != Placed::no ? SLURM_SUCCESS : refusal_for(*test.job);
}

PlannedStart::PlannedStart(const job_record_t& job, const Proposal& proposal,
                           const LiveSnapshot& live, bool rehearsal)
    : job_(job), proposal_(proposal), live_(live), rehearsal_(rehearsal) {
  current_start = this;
}

PlannedStart::~PlannedStart() { current_start = nullptr; }

Placed PlannedStart::placed() const {
  if (failure_) std::rethrow_exception(failure_);
  return placed_;
}

bool select_is_ours() { return in_use; }

std::uint64_t unplanned_starts() { return tally.unordered; }

bool load_select(const char* plugin_type) noexcept {
  if (!load_ledger()) return false;
  // Slurm loads every select plugin that it finds, whichever is configured.
  if (!in_controller() || view(slurm_conf.select_type) != plugin_type) return true;
  in_use = true;
  return guarded("loading the select plugin", [&] {
    log_info(std::string(plugin_type) + " is Dovetail " DOVETAIL_VERSION ", and places the jobs");
  });
}

void unload_select(const char* plugin_type) noexcept {
  if (view(slurm_conf.select_type) == plugin_type) in_use = false;
  unload_ledger();
}

int test_job(const JobTest& test) noexcept {
  if (test.job->details == nullptr || test.job->part_ptr == nullptr) return ledger_job_test(test);
  if (current_start == nullptr) wake_planner();
  const Bitmap offered(bit_copy(test.nodes));
  int result = SLURM_ERROR;
  const bool answered = guarded("placing a job", [&] {
    if (test.mode == SELECT_MODE_RUN_NOW) {
      result = run_now(test);
    } else if (test.mode == SELECT_MODE_WILL_RUN) {
      result = predict_unplanned_job(test);
    } else if (span_is_possible(test)) {
      result = ledger_job_test(test);
    }
  });
  if (answered) return result;
  // A fault of ours must not hold or reject a job.
  bit_copybits(test.nodes, offered.get());
  return ledger_job_test(test);
}

void job_allocated(job_record_t& job) noexcept {
  guarded("noting a start", [&] {
    note_allocation(job);
    if (std::exchange(tally.last_job, nullptr) != &job) return;
    ++tally.starts;
    if (current_start == nullptr) {
      ++tally.unordered;
      wake_planner();
    }
    if (tally.last_placed != Placed::by_ledger) return;
    log_info(job_name(job) + " was placed by the ledger, as were " +
             std::to_string(tally.by_ledger++) + " others of " + std::to_string(tally.starts) +
             " starts");
  });
}

void nodes_changed(bool reread) noexcept {
  guarded("noting a change of nodes", [&] {
    tally.last_job = nullptr;
    forget_allocations();
    if (reread) reload_checked_settings();
  });
  wake_planner();
}

}  // namespace dovetail::host

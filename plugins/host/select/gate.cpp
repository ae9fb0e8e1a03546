#include "host/select/gate.hpp"

#include <algorithm>
#include <string>

#include "host/records/verdicts.hpp"
#include "host/select/coscheduling.hpp"
#include "host/select/ledger.hpp"
#include "host/select/occupancy.hpp"
#include "host/select/unplanned_job.hpp"
#include "host/select/victims.hpp"
#include "host/shared/settings_check.hpp"
#include "host/shared/settings_store.hpp"
#include "host/shared/status.hpp"
#include "host/shared/wake.hpp"
#include "host/slurm/boundary.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// Guarded by the job write lock.
struct Tally {
  std::uint64_t starts = 0;
  std::uint64_t by_ledger = 0;
  /// The last answer to RUN_NOW, which limits or preemption may still overturn.
  const job_record_t* last_job = nullptr;
  Placed last_placed = Placed::no;
} tally;

bool shares_nodes(const job_record_t& job, const part_record_t* partition) {
  return partition != nullptr && partition->node_bitmap != nullptr &&
         bit_overlap_any(partition->node_bitmap, job.part_ptr->node_bitmap) != 0;
}

Rank rank_in(const job_record_t& job, const part_record_t& partition, std::uint32_t priority) {
  return {.expedited = is_expedited(job),
          .in_reservation = job.resv_ptr != nullptr,
          .tier = partition.priority_tier,
          .priority = priority,
          .submit_time = job.details->submit_time,
          .id = job.job_id};
}

bool may_share_pools(const job_record_t& job, const job_record_t& other) {
  return (job.license_list != nullptr && other.license_list != nullptr) ||
         (accounting_enforce & ACCOUNTING_ENFORCE_LIMITS) != 0;
}

/// What another job could want before this one.
enum class Rivalry : std::uint8_t { none, pools, nodes };

Rivalry rivalry(const job_record_t& job, const job_record_t& other, bool any_rank) {
  const Rank own = rank_in(job, *job.part_ptr, job.priority);
  any_rank |= other.qos_id != job.qos_id && preempts_by_qos();
  Rivalry found = Rivalry::none;
  const auto consider = [&](const part_record_t* partition, std::size_t position) {
    if (partition == nullptr || (partition->state_up & PARTITION_SCHED) == 0) return;
    if (!any_rank && !ahead_of(rank_in(other, *partition, priority_in(other, position)), own))
      return;
    found = std::max(found, shares_nodes(job, partition)  ? Rivalry::nodes
                            : may_share_pools(job, other) ? Rivalry::pools
                                                          : Rivalry::none);
  };
  std::size_t position = 0;
  for (const part_record_t* partition : each<part_record_t>(other.part_ptr_list))
    consider(partition, position++);
  if (position == 0) consider(other.part_ptr, 0);
  return found;
}

void keep_off_booked_nodes(bitstr_t* nodes, const PlanSummary& summary, Seconds until) {
  for (const NodeIndex node : node_set(nodes)) {
    if (node < summary.booked_from.size() && summary.booked_from[node] < until)
      bit_clear(nodes, node);
  }
}

/// A job that the plan has a slot for waits for the planner, and so does any job with a rival for
/// its nodes. That leaves what the planner cannot do: starting srun and salloc within their
/// submission. A rival that cannot move up keeps them only from the nodes that are booked, and a
/// rival elsewhere only from the licences and the room under limits that are.
Placed pass_the_gate(const JobTest& test) {
  const job_record_t& job = *test.job;
  const std::shared_ptr<const PlanSummary> summary = published_summary();
  const Standing own = summary->of(job.job_id);
  if (gate_is_locked() || own == Standing::planned ||
      (own == Standing::unseen && job.batch_flag != 0))
    return Placed::no;
  const std::shared_ptr<const Settings> site = settings();
  const bool reorders = !site->classes.empty() || !site->soft_limits.empty() ||
                        site->policy == Settings::Ordering::promise;
  const Seconds now = time(nullptr);
  Rivalry strongest = Rivalry::none;
  for (const job_record_t* other : each<job_record_t>(job_list)) {
    if (other == &job || !looks_eligible(*other) || other->details->begin_time > now) continue;
    const Standing standing = summary->of(other->job_id);
    const bool any_rank = reorders || summary->overdue.contains(other->job_id);
    const Rivalry found =
        standing == Standing::passed_over ? Rivalry::none : rivalry(job, *other, any_rank);
    // With fewer nodes to choose from, a job could preempt where it need not.
    const bool stays = standing == Standing::planned && waits_for_a_known_time(*other) &&
                       test.preemptable == nullptr;
    if (found == Rivalry::nodes && !stays) return Placed::no;
    // The plan has booked nothing yet for a job that has only just come.
    const bool both_have_licences = job.license_list != nullptr && other->license_list != nullptr;
    if (found == Rivalry::pools && standing == Standing::unseen && both_have_licences)
      return Placed::no;
    strongest = std::max(strongest, found);
  }
  if (strongest == Rivalry::nodes) {
    const std::uint32_t minutes =
        job.time_limit != NO_VAL ? job.time_limit : job.part_ptr->max_time;
    keep_off_booked_nodes(test.nodes, *summary, now + records::minutes_or(minutes, kYear));
    if (bit_ffs(test.nodes) < 0) return Placed::no;
  }
  return place_unplanned_job(test, strongest != Rivalry::none ? summary.get() : nullptr);
}

int run_now(const JobTest& test) {
  Placed placed = Placed::no;
  if (PlannedStart* start = PlannedStart::current(); start != nullptr && &start->job == test.job) {
    try {
      placed = start->placed = place(test, start->proposal, start->live);
      start->further_victims =
          placed != Placed::no ? hold_back_victims(test) : std::vector<JobId>();
    } catch (...) {
      start->failure = std::current_exception();
    }
    if (start->rehearsal || start->failure) {
      free_job_resources(&test.job->job_resrcs);
      return SLURM_ERROR;
    }
  } else {
    placed = plan_is_in_force() ? pass_the_gate(test) : place_unplanned_job(test, nullptr);
  }
  tally.last_job = test.job;
  tally.last_placed = placed;
  return placed != Placed::no ? SLURM_SUCCESS : refusal_for(*test.job);
}

/// See records::is_requeueable. Slurm also tells us of the jobs that it has loaded from its state.
void note_requeueable(job_record_t& job, bool has_just_started) {
  if (has_just_started) job.bit_flags &= ~records::kStartedRequeueable;
  if (job.details != nullptr && job.details->requeue != 0)
    job.bit_flags |= records::kStartedRequeueable;
}

}  // namespace

bool load_select(const char* plugin_type) noexcept {
  if (!load_ledger()) return false;
  // Slurm loads every select plugin that it finds, whichever is configured.
  if (!in_controller() || view(slurm_conf.select_type) != plugin_type) return true;
  set_select_is_ours(true);
  return guarded("loading the select plugin", [&] {
    log_info(std::string(plugin_type) + " is Dovetail " DOVETAIL_VERSION ", and places the jobs");
  });
}

void unload_select(const char* plugin_type) noexcept {
  if (view(slurm_conf.select_type) == plugin_type) set_select_is_ours(false);
  unload_ledger();
}

int test_job(const JobTest& test) noexcept {
  if (test.job->details == nullptr || test.job->part_ptr == nullptr) return ledger_job_test(test);
  if (PlannedStart::current() == nullptr) wake_planner();
  const Bitmap offered(bit_copy(test.nodes));
  int result = SLURM_ERROR;
  const bool answered = guarded("placing a job", [&] {
    if (test.mode == SELECT_MODE_RUN_NOW) {
      result = run_now(test);
    } else if (test.mode == SELECT_MODE_WILL_RUN) {
      const std::shared_ptr<const WholePlan> plan =
          plan_is_in_force() ? published_summary()->whole : nullptr;
      result = predict_unplanned_job(test, plan.get());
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
    note_requeueable(job, tally.last_job == &job);
    note_allocation(job);
    if (std::exchange(tally.last_job, nullptr) != &job) return;
    set_yield_switches(job);
    ++tally.starts;
    if (PlannedStart::current() == nullptr) {
      count_unplanned_start();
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
    if (reread) request_settings_reload();
  });
  wake_planner();
}

}  // namespace dovetail::host

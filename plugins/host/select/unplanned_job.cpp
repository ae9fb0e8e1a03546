#include "host/select/unplanned_job.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "classes/apply_classes.hpp"
#include "placement/inventory.hpp"
#include "placement/shapes.hpp"
#include "plan/slot_finder.hpp"
// Last: Slurm's macros have everyday names.
#include "host/records/verdicts.hpp"
#include "host/select/ledger.hpp"
#include "host/shared/settings_check.hpp"
#include "host/shared/settings_store.hpp"
#include "host/slurm/span_request.hpp"

namespace dovetail::host {
namespace {

/// Positions in Snapshot::running of the jobs in one of Slurm's lists of preemptable jobs.
std::vector<std::uint32_t> victims_in(list_t* preemptable, const Snapshot& snapshot) {
  std::unordered_map<JobId, std::uint32_t> positions;
  for (std::uint32_t position = 0; preemptable != nullptr && position < snapshot.running.size();
       ++position) {
    positions.try_emplace(snapshot.running[position].id, position);
  }
  std::vector<std::uint32_t> victims;
  const auto add = [&](const job_record_t& job) {
    if (const auto found = positions.find(job.job_id); found != positions.end())
      victims.push_back(found->second);
  };
  for (job_record_t* job : each<job_record_t>(preemptable)) {
    if (slurm_job_preempt_mode(job) == PREEMPT_MODE_OFF) continue;
    if (job->het_job_list == nullptr) add(*job);
    for (const job_record_t* component : each<job_record_t>(job->het_job_list)) add(*component);
  }
  return victims;
}

/// A snapshot whose queue is the job alone, on the nodes that Slurm offers it.
class Alone {
 public:
  explicit Alone(const JobTest& test) : live(read(*test.job), settings(), membership()) {
    Snapshot& snapshot = live.snapshot;
    live.builder.add_jobs();
    if (snapshot.waiting.empty()) return;
    for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
      if (!has_bit(test.nodes, node)) snapshot.nodes[node].ready_at = kNever;
    }
    Component& job = snapshot.waiting.front().alternatives.front().components.front();
    claims_ = std::exchange(job.claims, {});
    job.patience = 0;
    snapshot.victim_sets = {victims_in(test.preemptable, snapshot)};
    job.victim_set = snapshot.victim_sets.front().empty() ? -1 : 0;
    apply_classes(snapshot);
    // Only the planner reclaims.
    std::erase_if(snapshot.queue, [&](const QueueEntry& entry) {
      return snapshot.waiting.front().alternatives[entry.alternative].lead().reclaims;
    });
  }

  /// The earliest over what the job's class may use or borrow.
  std::optional<Slot> find(Seconds until) {
    std::optional<Slot> best;
    for (std::uint32_t entry = 0; entry < live.snapshot.queue.size(); ++entry) {
      std::optional<Slot> slot = finder().find(live.snapshot.component_at(entry), {.until = until});
      if (!slot) continue;
      slot->booking.entry = entry;
      until = slot->booking.time.start - 1;
      best = std::move(slot);
    }
    return best;
  }

  /// Null if the job's request cannot be read.
  [[nodiscard]] const Component* job() const {
    return live.snapshot.queue.empty()
               ? nullptr
               : &live.snapshot.component_at(live.snapshot.queue.size() - 1);
  }

  /// Whether its licences and limits hold it beside all that runs and all that is booked. Without a
  /// layout its amounts are not known, so nothing may be booked.
  [[nodiscard]] bool leaves_room_for(const PlanSummary& plan, const Layout& layout) const {
    const Snapshot& snapshot = live.snapshot;
    return std::ranges::all_of(claims_, [&](const Claim& claim) {
      const Pool& pool = snapshot.pools[claim.pool];
      const auto booked = plan.booked_of_pools.find(pool.name);
      if (booked == plan.booked_of_pools.end()) return true;
      if (pool.kind == Pool::Kind::time_to_run ||
          (layout.empty() && claim.measure != Claim::Measure::fixed))
        return false;
      std::int64_t used = booked->second + amount_of(claim, layout, snapshot.nodes);
      for (const RunningJob& other : snapshot.running) {
        for (const Claim& held : other.claims)
          used += held.pool == claim.pool ? amount_of(held, other.layout, snapshot.nodes) : 0;
      }
      return used <= pool.capacity;
    });
  }

  /// Books the slots of the jobs that go before it, and gives it its licences and limits back.
  void queue_behind(const WholePlan& whole) {
    Snapshot& snapshot = live.snapshot;
    if (whole.snapshot.nodes.size() != snapshot.nodes.size()) return;
    std::unordered_map<std::string_view, std::uint32_t> own_pools;
    for (const Claim& claim : claims_)
      own_pools.emplace(snapshot.pools[claim.pool].name, claim.pool);
    for_each_component(snapshot, [&](Component& each) {
      each.claims.insert(each.claims.end(), claims_.begin(), claims_.end());
    });
    for (const Booking& booking : whole.plan.bookings) {
      if (!goes_first(whole.snapshot, booking)) continue;
      const Component& other = whole.snapshot.component_of(booking);
      std::vector<Claim>& claims = booked_claims_.emplace_back();
      for (const Claim& claim : other.claims) {
        const auto own = own_pools.find(whole.snapshot.pools[claim.pool].name);
        if (own != own_pools.end()) claims.emplace_back(claim).pool = own->second;
      }
      Occupation occupation = occupation_of(other, booking);
      occupation.claims = claims;
      if (std::cmp_greater_equal(other.reservation, snapshot.reservations.size())) continue;
      finder().calendar().book(occupation);
    }
  }

  /// For features with counts, slurmctld asks about a part of the job at a time.
  bool is_left_to_ledger() {
    return finder().shapes(*job()).left_to_ledger ||
           !live.snapshot.requests[job()->request].node_counts.empty();
  }

  SlotFinder& finder() { return finder_ ? *finder_ : finder_.emplace(live.snapshot, policy_); }

  LiveSnapshot live;

 private:
  static Facts read(job_record_t& job) {
    Reader reader;
    return read_around(reader, job);
  }

  [[nodiscard]] bool goes_first(const Snapshot& planned, const Booking& booking) const {
    if (booking.started || !booking.guaranteed || booking.job == job()->id) return false;
    const WaitingJob& other = planned.waiting[planned.queue[booking.entry].job];
    const Rank& rank = planned.component_of(booking).rank;
    const bool is_protected = other.overdue || !other.fallbacks.empty();
    if (is_protected ? stands_above(job()->rank, rank) : !ahead_of(rank, job()->rank)) return false;
    const job_record_t* record = find_job_record(booking.job);
    return record != nullptr && is_pending(*record);
  }

  BackfillPolicy policy_ = parse_scheduler_parameters(view(slurm_conf.sched_params)).policy;
  std::vector<Claim> claims_;
  /// The calendar points into these.
  std::deque<std::vector<Claim>> booked_claims_;
  std::optional<SlotFinder> finder_;
};

/// What slurmctld adds to the start that we answer: the time in which the partition's CPUs could do
/// the waiting work of no lower priority, with each job on whole nodes. Slurm counts one job's work
/// in 32 bits, and so must this.
Seconds delay_that_slurm_adds(const job_record_t& job) {
  const part_record_t& partition = *job.part_ptr;
  if (partition.total_nodes == 0 || partition.total_cpus == 0) return 0;
  const std::uint32_t node_size = std::max(1U, partition.total_cpus / partition.total_nodes);
  const auto or_else = [](std::uint32_t value, std::uint32_t unset) {
    return value != NO_VAL ? value : unset;
  };
  const auto counts = [&](const job_record_t& other) {
    return other.job_id != job.job_id && other.part_ptr == &partition &&
           other.priority >= job.priority && is_pending(other) &&
           (other.job_state & JOB_REVOKED) == 0 && other.details != nullptr;
  };
  std::uint64_t cpu_minutes = 0;
  for (const job_record_t* other : each<job_record_t>(job_list)) {
    if (!counts(*other)) continue;
    const std::uint32_t work = std::max(or_else(other->details->min_cpus, 1),
                                        or_else(other->details->min_nodes, 1) * node_size) *
                               or_else(other->time_limit, partition.max_time);
    cpu_minutes += work;
  }
  return static_cast<Seconds>(cpu_minutes / partition.total_cpus) * kMinute;
}

}  // namespace

Placed place_unplanned_job(const JobTest& test, const PlanSummary* plan) {
  if (bit_ffs(test.nodes) < 0)
    return ledger_job_test(test) == SLURM_SUCCESS ? Placed::by_ledger : Placed::no;
  Alone alone(test);
  const Component* job = alone.job();
  if (job == nullptr) return span_of(*test.job) ? place_by_ledger(test, alone.live) : Placed::no;
  const bool left_to_ledger = alone.is_left_to_ledger();
  const std::optional<Slot> slot =
      left_to_ledger ? std::nullopt : alone.find(alone.live.snapshot.now);
  if (plan != nullptr && !alone.leaves_room_for(*plan, slot ? slot->booking.layout : Layout()))
    return Placed::no;
  if (!slot)
    return left_to_ledger || job->may_oversubscribe ? place_by_ledger(test, alone.live)
                                                    : Placed::no;

  const Bitmap offered(bit_copy(test.nodes));
  const Proposal proposal =
      alone.finder().proposal_for(alone.live.snapshot.component_of(slot->booking), *slot);
  const Placed placed = place(test, proposal, alone.live);
  if (placed != Placed::no) return placed;
  bit_copybits(test.nodes, offered.get());
  return place_by_ledger(test, alone.live);
}

int predict_unplanned_job(const JobTest& test, const WholePlan* plan) {
  Alone alone(test);
  const Component* job = alone.job();
  if (job == nullptr) return span_of(*test.job) ? ledger_job_test(test) : SLURM_ERROR;
  // Only the ledger can name victims, or tell whether it would take a job at all.
  const bool asks_ledger =
      test.preemptable != nullptr || alone.is_left_to_ledger() || job->may_oversubscribe;
  if (asks_ledger) {
    const int result = ledger_job_test(test);
    if (result != SLURM_SUCCESS || plan == nullptr || job->may_oversubscribe) return result;
  }
  std::optional<Slot> slot = alone.find(kNever);
  if (!slot) return asks_ledger ? SLURM_SUCCESS : SLURM_ERROR;
  if (plan != nullptr) {
    alone.queue_behind(*plan);
    // A limit that it can never meet is for Slurm to refuse.
    if (std::optional<Slot> behind = alone.find(kNever)) slot = std::move(behind);
  }
  test.job->start_time =
      slot->booking.time.start - (plan != nullptr ? delay_that_slurm_adds(*test.job) : 0);
  if (asks_ledger) return SLURM_SUCCESS;

  bit_copybits(test.nodes, node_bitmap(nodes_of(slot->booking.layout)).get());
  test.job->total_cpus = static_cast<std::uint32_t>(amount_of(
      {.measure = Claim::Measure::cpus}, slot->booking.layout, alone.live.snapshot.nodes));
  return SLURM_SUCCESS;
}

bool span_is_possible(const JobTest& test) {
  const std::optional<Span> span = span_of(*test.job);
  if (!span || !span->given()) return span.has_value();
  Reader reader;
  LiveSnapshot live(read_around(reader, *test.job), settings(), membership());
  Choice choice = live.facts->verdicts.back().choices.front();
  choice.reservation.clear();
  const std::optional<Candidate> candidate =
      live.builder.candidate(live.facts->jobs.back(), choice);
  if (!candidate) return true;
  const Snapshot& snapshot = live.snapshot;
  const Request& request = candidate->request;
  NodeSet nodes = snapshot.node_sets[request.node_set];
  std::erase_if(nodes, [&](NodeIndex node) { return !has_bit(test.nodes, node); });
  const Inventory inventory(snapshot.nodes, nodes, Inventory::Counting::all_nodes);
  return !shapes_for(request, snapshot.partitions[request.partition].rules, inventory).empty();
}

}  // namespace dovetail::host

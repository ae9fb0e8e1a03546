#include "host/select/unplanned_job.hpp"

#include <algorithm>
#include <iterator>

#include "classes/apply_classes.hpp"
#include "host/records/entries.hpp"
#include "host/records/nodes.hpp"
#include "host/records/preemption.hpp"
#include "host/records/reservations.hpp"
#include "host/select/ledger.hpp"
#include "host/slurm/records.hpp"
#include "host/slurm/span_request.hpp"
#include "placement/shapes.hpp"
#include "plan/slot_finder.hpp"

namespace dovetail::host {
namespace {

const BackfillPolicy kNoPolicy;

/// The queue is empty if the job's request cannot be read. Licences and limits are left to Slurm.
LiveSnapshot capture_with(const JobTest& test) {
  job_record_t& job = *test.job;
  LiveSnapshot live = capture_nodes();
  Snapshot& snapshot = live.snapshot;
  ClaimReader claims(live);
  OwnerReader owners(live);
  read_reservations(live, claims);

  Component entry = basic_entry(job, snapshot.now);
  entry.reservation = position_of(job.resv_ptr, snapshot);
  const std::optional<std::uint32_t> request =
      RequestReader(live).read(job, entry.reservation).request;
  if (!request || snapshot.requests[*request].left_to_ledger) return live;
  entry.request = *request;
  entry.owner = owners.of(job);
  // The caller has seen to these, and starts the job with its whole limit.
  entry.not_before = entry.min_time = entry.patience = 0;
  entry.deadline = kNever;

  read_running(live, claims, owners);
  for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
    if (!has_bit(test.nodes, node)) snapshot.nodes[node].ready_at = kNever;
  }
  if (auto victims = victim_positions(test.preemptable, snapshot); !victims.empty()) {
    entry.victim_set = 0;
    snapshot.victim_sets.push_back(std::move(victims));
  }
  snapshot.queue.push_back(std::move(entry));
  // Only the planner reclaims, so the entry that counts is the last: where the job may run or
  // borrow.
  apply_classes(snapshot);
  snapshot.queue.erase(snapshot.queue.begin(), std::prev(snapshot.queue.end()));
  return live;
}

Placed leave_to_ledger(const JobTest& test) {
  return ledger_job_test(test) == SLURM_SUCCESS ? Placed::by_ledger : Placed::no;
}

}  // namespace

Placed place_unplanned_job(const JobTest& test) {
  if (bit_ffs(test.nodes) < 0) return leave_to_ledger(test);
  const LiveSnapshot live = capture_with(test);
  const Snapshot& snapshot = live.snapshot;
  if (snapshot.queue.empty()) return span_of(*test.job) ? leave_to_ledger(test) : Placed::no;
  const Component& job = snapshot.queue.front();
  SlotFinder finder(snapshot, kNoPolicy);
  if (finder.shapes(job).left_to_ledger) return leave_to_ledger(test);

  const std::optional<Slot> slot = finder.find(job, {.until = snapshot.now});
  if (!slot) return job.may_oversubscribe ? leave_to_ledger(test) : Placed::no;
  const Bitmap offered(bit_copy(test.nodes));
  const Placed placed = place(test, finder.proposal_for(job, *slot), live);
  if (placed != Placed::no) return placed;
  bit_copybits(test.nodes, offered.get());
  return leave_to_ledger(test);
}

int predict_unplanned_job(const JobTest& test) {
  if (test.preemptable != nullptr) return ledger_job_test(test);
  const LiveSnapshot live = capture_with(test);
  const Snapshot& snapshot = live.snapshot;
  if (snapshot.queue.empty()) return span_of(*test.job) ? ledger_job_test(test) : SLURM_ERROR;
  const Component& job = snapshot.queue.front();
  SlotFinder finder(snapshot, kNoPolicy);
  if (finder.shapes(job).left_to_ledger || job.may_oversubscribe) return ledger_job_test(test);

  const std::optional<Slot> slot = finder.find(job, {});
  if (!slot) return SLURM_ERROR;
  NodeSet nodes;
  for (const Share& share : slot->booking.layout) nodes.push_back(share.node);
  bit_copybits(test.nodes, node_bitmap(nodes).get());
  test.job->start_time = slot->booking.time.start;
  test.job->total_cpus = static_cast<std::uint32_t>(
      amount_of({.measure = Claim::Measure::cpus}, slot->booking.layout, snapshot.nodes));
  return SLURM_SUCCESS;
}

bool span_is_possible(const JobTest& test) {
  const std::optional<Span> span = span_of(*test.job);
  if (!span || !span->given()) return span.has_value();
  LiveSnapshot live = capture_nodes();
  const std::optional<std::uint32_t> position =
      RequestReader(live).read(*test.job, kNoReservation).request;
  if (!position) return true;
  const Snapshot& snapshot = live.snapshot;
  const Request& request = snapshot.requests[*position];
  NodeSet nodes = snapshot.node_sets[request.node_set];
  std::erase_if(nodes, [&](NodeIndex node) { return !has_bit(test.nodes, node); });
  const Inventory inventory(snapshot.nodes, nodes, Inventory::Counting::all_nodes);
  return !shapes_for(request, snapshot.partitions[request.partition].rules, inventory).empty();
}

}  // namespace dovetail::host

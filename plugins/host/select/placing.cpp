#include "host/select/placing.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "host/release/public_records.hpp"
#include "host/select/as_laid_out.hpp"
#include "host/select/bare_cores.hpp"
#include "host/select/cards.hpp"
#include "host/select/ledger.hpp"
#include "host/select/occupancy.hpp"
#include "host/select/victims.hpp"
#include "host/slurm/records.hpp"
#include "host/slurm/span_request.hpp"
#include "placement/cores.hpp"
#include "placement/shapes.hpp"

namespace dovetail::host {
namespace {

using Cores = std::vector<std::int32_t>;

std::int32_t cores_of_tasks(const Footprint& footprint, const Node& node, std::int32_t tasks) {
  const std::int32_t threads = usable_threads(footprint, node);
  return divide_up(saturated(std::int64_t{tasks} * task_cpus(footprint, threads)), threads);
}

/// Under --ntasks-per-socket, a socket offers only the cores of that many tasks.
void keep_to_tasks_per_socket(const Footprint& footprint, const Node& node,
                              std::vector<FreeCore>& free) {
  if (footprint.max_tasks_per_socket == 0 || footprint.grain == Grain::socket) return;
  const std::int32_t most =
      std::max(cores_of_tasks(footprint, node, footprint.max_tasks_per_socket),
               cores_for(footprint, node, footprint.min_cpus));
  std::map<std::int32_t, std::int32_t> offered;
  std::erase_if(free, [&](const FreeCore& core) { return ++offered[core.domain] > most; });
}

/// How many cores go to each socket in its turn, if the job asks for several sockets.
std::optional<std::int32_t> cores_per_turn(const job_record_t& job, const Footprint& footprint,
                                           const Node& node) {
  const auto cores_of = [&](std::int32_t tasks) { return cores_of_tasks(footprint, node, tasks); };
  const JobDetails& details = *job.details;
  const std::uint32_t distribution = details.task_dist & SLURM_DIST_SOCKMASK;
  const std::uint16_t sockets = details.mc_ptr != nullptr ? details.mc_ptr->sockets_per_node : 0;
  if (footprint.grain == Grain::socket) return std::nullopt;
  if (distribution == SLURM_DIST_SOCKCFULL) return 1;
  if (distribution == SLURM_DIST_SOCKCYCLIC || (sockets > 1 && sockets < NO_VAL16)) {
    return cores_of(1);
  }
  if (footprint.max_tasks_per_socket > 0) return cores_of(footprint.max_tasks_per_socket);
  if (records::max_cpus_per_socket(*job.part_ptr) < kUnlimited) return cores_of(1);
  return std::nullopt;
}

std::optional<Cores> cores_for_share(const JobTest& test, const Share& share, const Shape& shape,
                                     std::span<const JobId> victims, const LiveSnapshot& live) {
  const node_record_t& record = *node_record(share.node);
  const Node& node = live.snapshot.nodes[share.node];
  const auto gpus = free_gpus_by_socket(record, *test.job);
  const Footprint& footprint = shape.task_footprint();
  const std::optional<std::int32_t> turn = cores_per_turn(*test.job, footprint, node);
  const std::vector<int>* domains = live.settings->core_domains(node.name);
  const bool by_socket = domains == nullptr || domains->size() != record.tot_cores ||
                         !gpus.empty() || turn || footprint.grain == Grain::socket;
  std::vector<FreeCore> free;
  for (const std::int32_t core : free_cores(share.node, test.reserved, victims)) {
    free.push_back({core, by_socket ? core / node.cores_per_socket
                                    : (*domains)[static_cast<std::size_t>(core)]});
  }
  if (!has_cpus_for_gpus(shape)) keep_to_tasks_per_socket(footprint, node, free);
  if (turn) return deal_cores(free, share.taken.cores, *turn);
  if (!gpus.empty() && footprint.grain == Grain::socket) {
    if (auto near = pick_sockets_near_gpus(free, share.taken.cores, node.cores_per_socket, gpus))
      return near;
  } else if (!gpus.empty()) {
    return pick_cores_near_gpus(free, share.taken.cores, gpus, share.taken.gpus());
  }
  const std::int32_t block =
      cores_for(footprint, node, cpus_on(footprint, node, shape.block_tasks));
  return pick_cores(free, share.taken.cores, block);
}

/// Whether the shares that the ledger has made take nothing that the plan owes to another job.
bool stays_in_room(const Layout& got, const Proposal& proposal) {
  return std::ranges::all_of(got, [&](const Share& share) {
    const auto planned = std::ranges::lower_bound(proposal.nodes, share.node);
    return planned != proposal.nodes.end() && *planned == share.node &&
           proposal.room[static_cast<std::size_t>(planned - proposal.nodes.begin())].covers(
               share.taken);
  });
}

bool has_planned_cores(const Layout& got, const Proposal& proposal) {
  const auto cores = [](const Share& share) { return std::pair(share.node, share.taken.cores); };
  return std::ranges::equal(got, proposal.layout, {}, cores, cores);
}

bool keeps_own_span(job_record_t& job, const Layout& got, const Snapshot& snapshot) {
  const std::optional<Span> span = span_of(job);
  if (!span || !span->given()) return true;
  const Grain grain = exclusiveness(job) == Exclusive::node        ? Grain::node
                      : (job.job_resrcs->cr_type & CR_SOCKET) != 0 ? Grain::socket
                                                                   : Grain::core;
  return keeps_span(*span, got, snapshot.nodes, grain);
}

/// What the ledger's answer amounts to.
Placed judge(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live) {
  job_record_t& job = *test.job;
  // While victims have to go first, the ledger allocates nothing.
  if (job.job_resrcs == nullptr) return Placed::as_planned;
  if (job.job_resrcs->nhosts != proposal.layout.size()) return Placed::no;
  const bool has_whole_nodes = proposal.shape->footprint.grain == Grain::node;
  // The ledger takes a card for free although a victim has shares of it, and would preempt nobody.
  if (!has_whole_nodes && !correct_cards(job, proposal, live))
    return preempt_all(test) ? Placed::as_planned : Placed::no;
  Layout got = layout_of(job, live);
  // --mem-per-gpu counts all GPUs of an exclusive job, even if the node has less memory than that.
  if (has_whole_nodes) {
    for (Share& share : got) share.taken.limit_to(live.snapshot.nodes[share.node].capacity);
  }
  if (!holds_all_tasks(job, proposal.layout) || !stays_in_room(got, proposal)) return Placed::no;
  const auto gpus = [](const Share& share) { return share.taken.gpus(); };
  const bool has_planned_gpus =
      has_whole_nodes || std::ranges::equal(got, proposal.layout, {}, gpus, gpus);
  if (has_planned_cores(got, proposal) && has_planned_gpus) return Placed::as_planned;
  // Unequal parts of the GPUs need the cores that were planned for them.
  const bool depends_on_cores = has_cpus_for_gpus(*proposal.shape) && proposal.layout.size() > 1;
  return keeps_own_span(job, got, live.snapshot) && !depends_on_cores ? Placed::by_ledger
                                                                      : Placed::no;
}

bool is_accepted(JobTest test, const Proposal& proposal) {
  bit_copybits(test.nodes, node_bitmap(proposal.nodes).get());
  test.min_nodes = test.max_nodes = test.wanted_nodes =
      static_cast<std::uint32_t>(proposal.nodes.size());
  // The ledger holds a job whose tasks it cannot deal out, though other cores might do.
  const Override keeps_priority(test.job->priority, test.job->priority);
  const Override keeps_reason(test.job->state_reason, test.job->state_reason);
  return ledger_job_test(test) == SLURM_SUCCESS;
}

Placed ask_ledger(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live,
                  bool fenced) {
  const auto agrees = [&] {
    const AsLaidOut as_laid_out(*test.job, proposal, live.snapshot, fenced);
    return is_accepted(test, proposal);
  };
  const Placed placed = agrees() ? judge(test, proposal, live) : Placed::no;
  if (placed == Placed::no) free_job_resources(&test.job->job_resrcs);
  return placed;
}

bool allocate_on_bare_cores(const JobTest& fenced, const Proposal& proposal,
                            const LiveSnapshot& live) {
  job_record_t& job = *fenced.job;
  const auto agrees = [&] {
    const AsBareCores as_bare_cores(job, proposal);
    return is_accepted(fenced, proposal) && job.job_resrcs != nullptr;
  };
  const bool done = can_complete(job, proposal) && agrees() &&
                    has_planned_cores(layout_of(job, live), proposal) &&
                    complete_allocation(job, proposal, live);
  if (!done) free_job_resources(&job.job_resrcs);
  return done;
}

/// The ledger says only whether the nodes would do if they were empty.
Placed preempt_untried(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live) {
  JobTest when_empty = test;
  when_empty.mode = SELECT_MODE_TEST_ONLY;
  when_empty.preemptable = nullptr;
  const AsLaidOut as_laid_out(*test.job, proposal, live.snapshot, false);
  return is_accepted(when_empty, proposal) && preempt_all(test) ? Placed::as_planned : Placed::no;
}

Placed place_layout(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live) {
  const std::vector<JobId> victims = victim_ids(proposal, live.snapshot);
  const bool has_whole_nodes = proposal.shape->footprint.grain == Grain::node;
  const bool untried = victims_go_untried(test, victims, has_whole_nodes);
  // The ledger pairs each GPU with the cores that are kept for it.
  const auto keeps_cores = [&](const Share& share) {
    return live.snapshot.nodes[share.node].cards.cores_kept_each > 0;
  };
  if (has_whole_nodes && untried) return preempt_untried(test, proposal, live);
  if (has_whole_nodes || std::ranges::any_of(proposal.layout, keeps_cores))
    return ask_ledger(test, proposal, live, false);

  CoreFence fence(test.reserved);
  for (const Share& share : proposal.layout) {
    const std::optional<Cores> cores = cores_for_share(test, share, *proposal.shape, victims, live);
    if (!cores) return Placed::no;
    fence.allow_only(share.node, *cores);
  }
  if (untried) return preempt_untried(test, proposal, live);
  JobTest fenced = test;
  fenced.reserved = fence.get();
  // Without the fence the ledger may find cores that do, as it knows more of devices and sockets.
  const JobTest* with_other_shares = nullptr;
  for (const JobTest* each : {&std::as_const(fenced), &test}) {
    const Placed placed = ask_ledger(*each, proposal, live, each == &fenced);
    if (placed == Placed::as_planned) return placed;
    if (placed == Placed::by_ledger && with_other_shares == nullptr) with_other_shares = each;
    free_job_resources(&test.job->job_resrcs);
  }
  if (allocate_on_bare_cores(fenced, proposal, live)) return Placed::as_planned;
  if (with_other_shares == nullptr) return Placed::no;
  return ask_ledger(*with_other_shares, proposal, live, with_other_shares == &fenced);
}

/// The ledger chooses the shares, on the proposal's nodes.
Placed place_within(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live) {
  bit_and(test.nodes, node_bitmap(proposal.nodes).get());
  if (place_by_ledger(test, live) == Placed::no) return Placed::no;
  job_record_t& job = *test.job;
  const bool may_take_all = proposal.room.empty() || proposal.has_whole_nodes;
  if (may_take_all || job.job_resrcs == nullptr || stays_in_room(layout_of(job, live), proposal)) {
    return Placed::by_ledger;
  }
  free_job_resources(&job.job_resrcs);
  return Placed::no;
}

}  // namespace

Placed place_by_ledger(const JobTest& test, const LiveSnapshot& live) {
  if (ledger_job_test(test) != SLURM_SUCCESS) return Placed::no;
  job_record_t& job = *test.job;
  if (job.job_resrcs == nullptr || keeps_own_span(job, layout_of(job, live), live.snapshot)) {
    return Placed::by_ledger;
  }
  free_job_resources(&job.job_resrcs);
  return Placed::no;
}

Placed place(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live) {
  const OwnedList victims = chosen_victims(test.preemptable, victim_ids(proposal, live.snapshot));
  JobTest narrowed = test;
  narrowed.preemptable = victims.get();
  if (proposal.shape == nullptr) return place_within(narrowed, proposal, live);
  const auto offered = [&](NodeIndex node) { return has_bit(test.nodes, node); };
  if (std::ranges::all_of(proposal.nodes, offered) && test.max_nodes >= proposal.nodes.size()) {
    return place_layout(narrowed, proposal, live);
  }
  // For each feature with a count, slurmctld first asks for those nodes alone.
  if (proposal.shape->node_counts.empty()) return Placed::no;
  bit_and(test.nodes, node_bitmap(proposal.nodes).get());
  return ledger_job_test(narrowed) == SLURM_SUCCESS ? Placed::as_planned : Placed::no;
}

}  // namespace dovetail::host

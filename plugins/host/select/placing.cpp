#include "host/select/placing.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "host/select/ledger.hpp"
#include "host/select/occupancy.hpp"
#include "host/slurm/records.hpp"
#include "placement/cores.hpp"

namespace dovetail::host {
namespace {

using Cores = std::vector<std::int32_t>;

std::vector<JobId> victim_ids(const Proposal& proposal, const Snapshot& snapshot) {
  std::vector<JobId> ids;
  for (const std::uint32_t victim : proposal.victims) ids.push_back(snapshot.running[victim].id);
  return ids;
}

/// Those of Slurm's preemptable jobs that we chose, or null. It lists only the leader of a
/// heterogeneous job.
OwnedList chosen_victims(list_t* preemptable, std::vector<JobId> ids) {
  for (JobId& id : ids) {
    const job_record_t* job = find_job_record(id);
    if (job != nullptr && job->het_job_id != 0) id = job->het_job_id;
  }
  OwnedList chosen;
  for (job_record_t* job : each<job_record_t>(ids.empty() ? nullptr : preemptable)) {
    if (std::find(ids.begin(), ids.end(), job->job_id) == ids.end()) continue;
    if (!chosen) chosen.reset(list_create(nullptr));
    list_append(chosen.get(), job);
  }
  return chosen;
}

const gres_state_t* gpus_in(list_t* gres_list) {
  for (const gres_state_t* gres : each<gres_state_t>(gres_list)) {
    if (view(gres->gres_name) == "gpu") return gres;
  }
  return nullptr;
}

/// How many free GPUs of the job's type are attached to each socket. Empty if gres.conf does not
/// say.
std::map<std::int32_t, std::int32_t> free_gpus_by_socket(const node_record_t& node,
                                                         const job_record_t& job) {
  std::map<std::int32_t, std::int32_t> by_socket;
  const gres_state_t* wanted = gpus_in(job.gres_list_req);
  const gres_state_t* present = gpus_in(node.gres_list);
  if (wanted == nullptr || present == nullptr) return by_socket;
  const auto& request = *static_cast<const gres_job_state_t*>(wanted->gres_data);
  const auto& state = *static_cast<const gres_node_state_t*>(present->gres_data);
  for (std::size_t group = 0; group < state.topo_cnt; ++group) {
    bitstr_t* near = state.topo_core_bitmap != nullptr ? state.topo_core_bitmap[group] : nullptr;
    if (near == nullptr || bit_ffs(near) < 0 || bit_set_count(near) >= node.tot_cores) continue;
    if (request.type_name != nullptr && request.type_id != state.topo_type_id[group]) continue;
    const std::uint64_t all = state.topo_gres_cnt_avail[group];
    const auto free =
        static_cast<std::int32_t>(all - std::min(all, state.topo_gres_cnt_alloc[group]));
    if (free > 0)
      by_socket[static_cast<std::int32_t>(bit_ffs(near)) / std::max<int>(1, node.cores)] += free;
  }
  return by_socket;
}

std::optional<Cores> cores_for_share(const JobTest& test, const Share& share, const Shape& shape,
                                     std::span<const JobId> victims, const LiveSnapshot& live) {
  const node_record_t& record = *node_record(share.node);
  const Node& node = live.snapshot.nodes[share.node];
  const auto gpus = free_gpus_by_socket(record, *test.job);
  const std::vector<int>* domains = live.settings->core_domains(node.name);
  const bool by_socket = domains == nullptr || domains->size() != record.tot_cores ||
                         !gpus.empty() || shape.footprint.grain == Grain::socket;
  std::vector<FreeCore> free;
  for (const std::int32_t core : free_cores(share.node, test.reserved, victims)) {
    free.push_back({core, by_socket ? core / node.cores_per_socket
                                    : (*domains)[static_cast<std::size_t>(core)]});
  }
  if (!gpus.empty() && shape.footprint.grain != Grain::socket) {
    return pick_cores_near_gpus(free, share.taken.cores, gpus, share.taken.gpus());
  }
  const std::int32_t block =
      cores_for(shape.footprint, node, cpus_for(shape.footprint, shape.block_tasks));
  return pick_cores(free, share.taken.cores, block);
}

std::uint32_t tasks_in(const Layout& layout) {
  std::uint32_t tasks = 0;
  for (const Share& share : layout) tasks += static_cast<std::uint32_t>(share.tasks);
  return tasks;
}

/// The ledger would give every node the CPUs of --ntasks-per-node, and the layout has fewer.
bool is_below_cap(const JobDetails& details, const Layout& layout) {
  return details.overcommit == 0 && tasks_in(layout) < details.ntasks_per_node * layout.size();
}

/// The ledger deals tasks out in turns. Where a share's last core or socket has room for more, it
/// would put them there and leave another share short. This many tasks leave it no choice.
std::optional<std::uint32_t> tasks_to_fill(const job_record_t& job, const Proposal& proposal,
                                           const Snapshot& snapshot) {
  const JobDetails& details = *job.details;
  const Footprint& footprint = proposal.shape->footprint;
  if (proposal.layout.size() == 1 || details.overcommit != 0 ||
      footprint.devices_per_task != Devices{}) {
    return std::nullopt;
  }
  const bool below_cap = is_below_cap(details, proposal.layout);
  if (details.ntasks_per_node != 0 && !below_cap) return std::nullopt;
  // Under CR_CPU the job pays for the spare threads, so only a promise about each node is worth it.
  const bool promised = below_cap || footprint.min_cpus > 0;
  if (!promised && (tasks_given(job) == 0 || footprint.grain == Grain::cpu)) return std::nullopt;
  std::uint32_t tasks = 0;
  for (const Share& share : proposal.layout) {
    const std::int32_t cpus =
        share.taken.cores * usable_threads(footprint, snapshot.nodes[share.node]);
    tasks += static_cast<std::uint32_t>(cpus / std::max<std::int32_t>(1, details.cpus_per_task));
  }
  return tasks > tasks_in(proposal.layout) ? std::optional(tasks) : std::nullopt;
}

/// Makes the job's record say what the layout says, for as long as this lives.
class AsLaidOut {
 public:
  AsLaidOut(job_record_t& job, const Proposal& proposal, std::optional<std::uint32_t> fill)
      : any_switches_(job.req_switch, 0), switches_will_do_(job.best_switch, true) {
    JobDetails& details = *job.details;
    const bool below_cap = is_below_cap(details, proposal.layout);
    if (below_cap) {
      const auto least = static_cast<std::uint32_t>(proposal.shape->footprint.min_cpus);
      any_tasks_.emplace(details.ntasks_per_node, 0);
      counts_.emplace_back(details.pn_min_cpus,
                           std::max<std::uint32_t>(details.cpus_per_task, least));
    }
    if (below_cap || fill) {
      const std::uint32_t tasks = fill.value_or(tasks_in(proposal.layout));
      counts_.emplace_back(details.num_tasks, tasks);
      counts_.emplace_back(details.min_cpus, tasks * details.cpus_per_task);
    }
    const std::uint64_t nodes = proposal.layout.size();
    // It would hold a core or socket back for each later node, though theirs may be smaller.
    if (nodes > 1 && details.max_cpus == NO_VAL && (fill || job.gres_list_req == nullptr)) {
      counts_.emplace_back(details.max_cpus, kUnlimited);
    }
    // It might spread the tasks of a range's fewest nodes over all of them.
    if (details.ntasks_per_node != 0 && details.num_tasks != 0 && tasks_given(job) == 0) {
      counts_.emplace_back(details.num_tasks,
                           static_cast<std::uint32_t>(nodes * details.ntasks_per_node));
    }
    // The ledger would share devices for the whole job out in its own way.
    for (const gres_state_t* gres : each<gres_state_t>(job.gres_list_req)) {
      auto& state = *static_cast<gres_job_state_t*>(gres->gres_data);
      if (nodes > 1 && state.gres_per_node + state.gres_per_task == 0 &&
          state.gres_per_job % nodes == 0) {
        devices_.emplace_back(state.gres_per_node, state.gres_per_job / nodes);
      }
    }
  }

 private:
  Override<std::uint32_t> any_switches_;
  /// An earlier test leaves its verdict on --switches in the record.
  Override<bool> switches_will_do_;
  std::optional<Override<std::uint16_t>> any_tasks_;
  std::deque<Override<std::uint32_t>> counts_;
  std::deque<Override<std::uint64_t>> devices_;
};

/// Whether all tasks fit on the allocated CPUs under --ntasks-per-node, which the ledger was not
/// told of.
bool holds_all_tasks(const job_record_t& job, const Layout& layout) {
  const JobDetails& details = *job.details;
  if (!is_below_cap(details, layout)) return true;
  std::uint32_t tasks = 0;
  for (const std::uint32_t cpus : std::span(job.job_resrcs->cpus, job.job_resrcs->nhosts)) {
    tasks += std::min<std::uint32_t>(cpus / std::max<std::uint32_t>(1, details.cpus_per_task),
                                     details.ntasks_per_node);
  }
  return tasks >= tasks_in(layout);
}

/// What the ledger's answer amounts to. It must not take what the plan owes to another job.
Placed judge(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live) {
  // While victims have to go first, the ledger allocates nothing.
  if (test.job->job_resrcs == nullptr) return Placed::as_planned;
  const Layout got = layout_of(*test.job, live);
  if (got.size() != proposal.layout.size() || !holds_all_tasks(*test.job, proposal.layout))
    return Placed::no;
  Placed placed = Placed::as_planned;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (!proposal.room[i].covers(got[i].taken)) return Placed::no;
    if (got[i].taken.cores != proposal.layout[i].taken.cores) placed = Placed::by_ledger;
  }
  return placed;
}

Placed ask_ledger(JobTest test, const Proposal& proposal, const LiveSnapshot& live,
                  std::optional<std::uint32_t> fill = std::nullopt) {
  bit_copybits(test.nodes, node_bitmap(proposal.nodes).get());
  test.min_nodes = test.max_nodes = test.wanted_nodes =
      static_cast<std::uint32_t>(proposal.nodes.size());
  const auto agrees = [&] {
    const AsLaidOut as_laid_out(*test.job, proposal, fill);
    return ledger_job_test(test) == SLURM_SUCCESS;
  };
  const Placed placed = agrees() ? judge(test, proposal, live) : Placed::no;
  if (placed == Placed::no) free_job_resources(&test.job->job_resrcs);
  return placed;
}

Placed place_layout(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live) {
  const auto offered = [&](NodeIndex node) { return has_bit(test.nodes, node); };
  if (!std::all_of(proposal.nodes.begin(), proposal.nodes.end(), offered)) return Placed::no;
  if (proposal.shape->footprint.grain == Grain::node) return ask_ledger(test, proposal, live);

  const std::vector<JobId> victims = victim_ids(proposal, live.snapshot);
  CoreFence fence(test.reserved);
  for (const Share& share : proposal.layout) {
    const std::optional<Cores> cores = cores_for_share(test, share, *proposal.shape, victims, live);
    if (!cores) return Placed::no;
    fence.allow_only(share.node, *cores);
  }
  JobTest fenced = test;
  fenced.reserved = fence.get();
  const Placed placed =
      ask_ledger(fenced, proposal, live, tasks_to_fill(*test.job, proposal, live.snapshot));
  // The ledger knows more of devices and sockets, and may find cores that do on the same nodes.
  return placed != Placed::no ? placed : ask_ledger(test, proposal, live);
}

}  // namespace

Placed place(const JobTest& test, const Proposal& proposal, const LiveSnapshot& live) {
  const OwnedList victims = chosen_victims(test.preemptable, victim_ids(proposal, live.snapshot));
  JobTest narrowed = test;
  narrowed.preemptable = victims.get();
  if (proposal.shape != nullptr) return place_layout(narrowed, proposal, live);
  bit_and(test.nodes, node_bitmap(proposal.nodes).get());
  return ledger_job_test(narrowed) == SLURM_SUCCESS ? Placed::by_ledger : Placed::no;
}

}  // namespace dovetail::host

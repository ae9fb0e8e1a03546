#include "host/select/as_laid_out.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "host/slurm/span_request.hpp"
#include "placement/footprint.hpp"

namespace dovetail::host {
namespace {

std::uint32_t tasks_in(const Layout& layout) {
  std::uint32_t tasks = 0;
  for (const Share& share : layout) tasks += static_cast<std::uint32_t>(share.tasks);
  return tasks;
}

/// The ledger would give every node the CPUs of --ntasks-per-node, and the layout has fewer.
bool is_below_cap(const JobDetails& details, const Layout& layout) {
  return details.overcommit == 0 && tasks_in(layout) < details.ntasks_per_node * layout.size();
}

std::int32_t fewest_gpus(const Layout& layout) {
  std::int32_t fewest = kUnlimited;
  for (const Share& share : layout) fewest = std::min(fewest, share.taken.gpus());
  return fewest;
}

/// The ledger is then asked for the smallest part on every node, and the rest is added afterwards.
bool has_unequal_gpus(const Proposal& proposal) {
  return proposal.shape->tasks_beside && proposal.shape->footprint.grain != Grain::node &&
         std::int64_t{fewest_gpus(proposal.layout)} * std::ssize(proposal.layout) !=
             proposal.shape->blocks;
}

/// The ledger then cannot work the CPUs out from the GPUs.
bool has_cpus_for_unequal_gpus(const Proposal& proposal) {
  return has_unequal_gpus(proposal) && has_cpus_for_gpus(*proposal.shape);
}

/// The ledger deals tasks out in turns. Where a share's last core or socket has room for more, it
/// would put them there and leave another share short. This many tasks leave it no choice.
std::optional<std::uint32_t> tasks_to_fill(const job_record_t& job, const Proposal& proposal,
                                           const Snapshot& snapshot) {
  const JobDetails& details = *job.details;
  const Footprint& footprint = proposal.shape->task_footprint();
  if (details.overcommit != 0 || footprint.devices_per_task != Devices{}) return std::nullopt;
  // On one node it needs telling only of --mincpus, which it forgets for a job with devices.
  if (proposal.layout.size() == 1 && std::cmp_not_equal(footprint.min_cpus, details.pn_min_cpus)) {
    return std::nullopt;
  }
  const bool uncapped =
      is_below_cap(details, proposal.layout) || has_cpus_for_unequal_gpus(proposal);
  if (details.ntasks_per_node != 0 && !uncapped) return std::nullopt;
  // Under CR_CPU the job pays for the spare threads, so only a promise about each node is worth it.
  const bool promised = uncapped || footprint.min_cpus > 0 || has_cpus_for_gpus(*proposal.shape);
  if (!promised && (tasks_given(job) == 0 || footprint.grain == Grain::cpu)) return std::nullopt;
  std::uint32_t tasks = 0;
  for (const Share& share : proposal.layout) {
    const std::int32_t cpus =
        share.taken.cores * usable_threads(footprint, snapshot.nodes[share.node]);
    tasks += static_cast<std::uint32_t>(cpus / std::max<std::int32_t>(1, details.cpus_per_task));
  }
  return tasks > tasks_in(proposal.layout) ? std::optional(tasks) : std::nullopt;
}

}  // namespace

AsLaidOut::AsLaidOut(job_record_t& job, const Proposal& proposal, const Snapshot& snapshot,
                     bool fenced)
    : job_(job),
      details_(*job.details),
      proposal_(proposal),
      any_switches_(job.req_switch, 0),
      switches_will_do_(job.best_switch, true) {
  const Layout& layout = proposal.layout;
  const std::uint32_t fill = fenced ? tasks_to_fill(job, proposal, snapshot).value_or(0) : 0;
  const std::uint32_t tasks = fill > 0 ? fill : tasks_in(layout);
  if (span_of(job).value_or(Span{}).full_nodes) {
    fill_nodes(snapshot.nodes[layout.front().node]);
  } else if (is_below_cap(details_, layout) || has_cpus_for_unequal_gpus(proposal)) {
    lift_tasks_per_node();
    set_tasks(tasks);
  } else if (fill > 0 || proposal.shape->tasks_beside) {
    set_tasks(tasks);
  } else if (details_.ntasks_per_node != 0 && details_.num_tasks != 0 && tasks_given(job) == 0) {
    // It might spread the tasks of a range's fewest nodes over all of them.
    counts_.emplace_back(details_.num_tasks,
                         static_cast<std::uint32_t>(layout.size() * details_.ntasks_per_node));
  }
  // It would hold a core or socket back for each later node, though theirs may be smaller.
  if (layout.size() > 1 && details_.max_cpus == NO_VAL &&
      (fill > 0 || job.gres_list_req == nullptr)) {
    counts_.emplace_back(details_.max_cpus, kUnlimited);
  }
  if (layout.size() > 1) split_devices();
}

void AsLaidOut::set_tasks(std::uint32_t tasks) {
  counts_.emplace_back(details_.num_tasks, tasks);
  counts_.emplace_back(details_.min_cpus, tasks * details_.cpus_per_task);
}

void AsLaidOut::lift_tasks_per_node() {
  const auto least = static_cast<std::uint32_t>(proposal_.shape->task_footprint().min_cpus);
  small_counts_.emplace_back(details_.ntasks_per_node, 0);
  counts_.emplace_back(details_.pn_min_cpus,
                       std::max<std::uint32_t>(details_.cpus_per_task, least));
}

void AsLaidOut::fill_nodes(const Node& node) {
  const auto cpus = static_cast<std::uint32_t>(
      node.capacity.cores * usable_threads(proposal_.shape->task_footprint(), node));
  counts_.emplace_back(details_.pn_min_cpus, cpus);
  counts_.emplace_back(details_.min_cpus,
                       cpus * static_cast<std::uint32_t>(proposal_.layout.size()));
}

/// The ledger would share devices for the whole job out in its own way.
void AsLaidOut::split_devices() {
  const std::uint64_t nodes = proposal_.layout.size();
  const bool unequal = has_unequal_gpus(proposal_);
  if (unequal) small_counts_.emplace_back(details_.ntasks_per_tres, NO_VAL16);
  for (const gres_state_t* gres : each<gres_state_t>(job_.gres_list_req)) {
    auto& state = *static_cast<gres_job_state_t*>(gres->gres_data);
    if (state.gres_per_job == 0 || state.gres_per_node + state.gres_per_task > 0) continue;
    if (unequal && view(gres->gres_name) == "gpu") {
      devices_.emplace_back(state.gres_per_node, fewest_gpus(proposal_.layout));
      devices_.emplace_back(state.gres_per_job, 0);
      small_counts_.emplace_back(state.ntasks_per_gres, NO_VAL16);
    } else if (state.gres_per_job % nodes == 0) {
      devices_.emplace_back(state.gres_per_node, state.gres_per_job / nodes);
    }
  }
}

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

}  // namespace dovetail::host

#include "host/records/running.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "host/records/reservations.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"
#include "model/expected_end.hpp"
#include "model/job_records.hpp"
#include "model/submission.hpp"
#include "placement/footprint.hpp"

namespace dovetail::host {
namespace {

void add_kind(const std::string& name, std::uint64_t count, const LiveSnapshot& live,
              Share& share) {
  if (count >= std::uint64_t{kUnlimited}) return;
  charge_devices(live.catalog, name, static_cast<std::int64_t>(count), share);
}

std::uint64_t devices_on(const gres_job_state_t& state, bool selected, std::size_t position,
                         NodeIndex node) {
  if (selected) {
    const bool known = state.gres_cnt_node_select != nullptr && node < state.total_node_cnt;
    return known ? state.gres_cnt_node_select[node] : state.gres_per_node;
  }
  const bool known = state.gres_cnt_node_alloc != nullptr && position < state.node_cnt;
  return known ? state.gres_cnt_node_alloc[position] : 0;
}

void add_devices(const job_record_t& job, const LiveSnapshot& live, Layout& layout) {
  const bool selected = is_pending(job);
  for (const gres_state_t* gres :
       each<gres_state_t>(selected ? job.gres_list_req : job.gres_list_alloc)) {
    const auto& state = *static_cast<const gres_job_state_t*>(gres->gres_data);
    const std::string name(view(gres->gres_name));
    for (std::size_t position = 0; position < layout.size(); ++position) {
      Share& share = layout[position];
      const std::uint64_t count = devices_on(state, selected, position, share.node);
      add_kind(name, count, live, share);
      if (state.type_name != nullptr)
        add_kind(typed_kind(name, state.type_name), count, live, share);
    }
  }
  if (job.part_ptr == nullptr || job.part_ptr->max_cpus_per_node == INFINITE) return;
  for (Share& share : layout) {
    const std::int32_t cpus = share.taken.cores * live.snapshot.nodes[share.node].threads_per_core;
    add_kind(cpu_quota_kind(job.part_ptr->name), static_cast<std::uint64_t>(cpus), live, share);
  }
}

Seconds over_time_limit(const job_record_t& job) {
  const bool own = job.part_ptr != nullptr && job.part_ptr->over_time_limit != NO_VAL16;
  const std::uint16_t minutes = own ? job.part_ptr->over_time_limit : slurm_conf.over_time_limit;
  return minutes == INFINITE16 ? kNever : minutes * kMinute;
}

Seconds end_of(const job_record_t& job, const RunningJob& running, const Snapshot& snapshot) {
  Seconds end = job.end_time;
  // Its limit stands still while a job is suspended.
  if (is_suspended(job) && job.suspend_time != 0)
    end += std::max<Seconds>(0, snapshot.now - job.suspend_time);
  if (running.reservation != kNoReservation) {
    const Reservation& own = snapshot.reservations[static_cast<std::size_t>(running.reservation)];
    if (!own.flex) end = std::min(end, own.windows.front().end + own.overrun);
  }
  return expected_end(snapshot.now, end, running.leaving ? 0 : over_time_limit(job));
}

std::uint32_t standing_of(const job_record_t& job) {
  if (!preempts_by_qos()) return job.part_ptr != nullptr ? job.part_ptr->priority_tier : 0;
  const AssocLock lock({.qos = READ_LOCK});
  return job.qos_ptr != nullptr ? job.qos_ptr->priority : 0;
}

RunningJob read_job(job_record_t& job, const LiveSnapshot& live) {
  RunningJob running;
  running.id = job.job_id;
  running.start = job.start_time;
  running.reservation = position_of(job.resv_ptr, live.snapshot);
  running.leaving = job.preempt_time != 0 && !is_suspended(job) && job.end_time < job.end_time_exp;
  running.end = end_of(job, running, live.snapshot);
  running.layout = layout_of(job, live);
  running.requeueable = is_requeueable(job);
  if (slurm_preemption_enabled()) {
    running.standing = standing_of(job);
    running.suspends = slurm_job_preempt_mode(&job) == PREEMPT_MODE_SUSPEND;
  }
  return running;
}

/// A completing job has given up its cores, but its nodes take no new job and its licences are out.
void read_completing(const job_record_t& job, Snapshot& snapshot, ClaimReader& claims) {
  const Seconds ready =
      expected_ready(snapshot.now, job.end_time != 0 ? job.end_time : snapshot.now);
  for (const NodeIndex node : node_set(job.node_bitmap_cg)) {
    snapshot.nodes[node].ready_at = std::max(snapshot.nodes[node].ready_at, ready);
  }
  if (job.license_list == nullptr) return;
  RunningJob& licences = snapshot.running.emplace_back();
  licences.id = job.job_id;
  licences.end = ready;
  licences.claims = claims.licences(job.license_list);
}

/// The job's own account first.
std::vector<std::string> accounts_above(const job_record_t& job) {
  std::vector<std::string> accounts{std::string(view(job.account))};
  const AssocLock lock({.assoc = READ_LOCK});
  for (const auto* each = job.assoc_ptr; each != nullptr; each = each->usage->parent_assoc_ptr) {
    accounts.emplace_back(view(each->acct));
  }
  return accounts;
}

bool cores_may_be_shared() {
  const auto partitions = each<part_record_t>(part_list);
  for (const part_record_t* partition : partitions) {
    if ((partition->max_share & ~SHARED_FORCE) > 1) return true;
  }
  return (slurm_conf.preempt_mode & PREEMPT_MODE_GANG) != 0;
}

/// Counts a core that several jobs share only once: for the running job that ends last.
void count_shared_cores_once(Snapshot& snapshot) {
  std::vector<std::tuple<bool, Seconds, RunningJob*, const job_record_t*>> order;
  for (RunningJob& running : snapshot.running) {
    const job_record_t* job = find_job_record(running.id);
    if (running.layout.empty() || !holds_cores(*job)) continue;
    order.emplace_back(is_suspended(*job), -running.end, &running, job);
  }
  std::sort(order.begin(), order.end());
  std::vector<std::vector<bool>> counted(snapshot.nodes.size());
  for (const auto& [suspended, minus_end, running, job] : order) {
    for (std::uint32_t position = 0; position < running->layout.size(); ++position) {
      Share& share = running->layout[position];
      std::vector<bool>& of_node = counted[share.node];
      for (const std::int32_t core : cores_held(*job->job_resrcs, position)) {
        const auto bit = static_cast<std::size_t>(core);
        of_node.resize(std::max(of_node.size(), bit + 1));
        if (of_node[bit] && share.taken.cores > 0) --share.taken.cores;
        of_node[bit] = true;
      }
    }
  }
}

}  // namespace

Owner OwnerReader::of(const job_record_t& job) {
  Owner owner{job.user_id, accounts_(std::string(view(job.account)))};
  if (membership_.has_classes()) {
    const auto [known, added] =
        admitted_.try_emplace({owner.user, job.group_id, owner.account}, owner);
    if (added) membership_.admit(known->second, job.group_id, accounts_above(job));
    owner = known->second;
  }
  owner.excludes_other_users = exclusiveness(job) == Exclusive::user;
  return owner;
}

bool is_requeueable(const job_record_t& job) {
  return job.batch_flag != 0 && job.details->requeue != 0 && job.het_job_id == 0;
}

Layout layout_of(const job_record_t& job, const LiveSnapshot& live) {
  const job_resources_t& resources = *job.job_resrcs;
  Layout layout;
  for (const NodeIndex index : node_set(resources.node_bitmap)) {
    const auto position = static_cast<std::uint32_t>(layout.size());
    if (position >= resources.nhosts || index >= live.snapshot.nodes.size()) break;
    Share& share = layout.emplace_back();
    share.node = index;
    if (holds_cores(job)) {
      share.taken.cores = exclusiveness(job) == Exclusive::node
                              ? live.snapshot.nodes[index].capacity.cores
                              : count_cores_held(resources, position);
    }
    if (resources.memory_allocated != nullptr) {
      share.taken.memory_mb =
          saturated(static_cast<std::int64_t>(resources.memory_allocated[position]));
    }
  }
  add_devices(job, live, layout);
  return layout;
}

void read_running(LiveSnapshot& live, ClaimReader& claims, OwnerReader& owners) {
  Snapshot& snapshot = live.snapshot;
  for (job_record_t* job : each<job_record_t>(job_list)) {
    if (is_completing(*job)) {
      read_completing(*job, snapshot, claims);
    } else if (holds_resources(*job) && job->details != nullptr) {
      RunningJob running = read_job(*job, live);
      running.owner = owners.of(*job);
      running.claims = claims.of(*job, nullptr);
      for (const NodeIndex node : nodes_closed_by(*job)) {
        snapshot.nodes[node].ready_at = std::max(snapshot.nodes[node].ready_at, running.end);
      }
      snapshot.running.push_back(std::move(running));
    }
  }
  if (cores_may_be_shared()) count_shared_cores_once(snapshot);
}

}  // namespace dovetail::host

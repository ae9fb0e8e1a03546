#include "host/sched/job_setup.hpp"

#include "text/options.hpp"

#include "host/shared/planned_start.hpp"
#include "host/slurm/records.hpp"

#include <algorithm>
#include <string>

namespace dovetail::host {
namespace {

void set_excluded(job_record_t& job, Bitmap nodes) {
  Bitmap(std::exchange(job.details->exc_node_bitmap, nodes.release())).reset();
}

void set_required(job_record_t& job, Bitmap nodes) {
  Bitmap(std::exchange(job.details->req_node_bitmap, nodes.release())).reset();
}

bool has_limit_on_nodes(const Component& job) {
  return std::ranges::count(job.claims, Claim::Measure::node_parts, &Claim::measure) > 0;
}

Bitmap copy_of(bitstr_t* bits) { return Bitmap(bits != nullptr ? bit_copy(bits) : nullptr); }

/// The QOS of this name, if the job names it among several. Otherwise null.
slurmdb_qos_rec_t* chosen_qos(const job_record_t& job, std::string_view name) {
  if (qos_choices(job) == nullptr) return nullptr;
  const AssocLock lock({.qos = READ_LOCK});
  for (auto* qos : each<slurmdb_qos_rec_t>(qos_choices(job))) {
    if (view(qos->name) == name) return qos;
  }
  return nullptr;
}

bool has_valid_qos(const job_record_t& job) {
  if ((accounting_enforce & ACCOUNTING_ENFORCE_QOS) == 0 || job.qos_id == 0 ||
      job.limit_set.qos != 0)
    return true;
  const AssocLock lock({.assoc = READ_LOCK, .qos = READ_LOCK});
  return job.assoc_ptr == nullptr ||
         (job.assoc_ptr->usage != nullptr && has_bit(job.assoc_ptr->usage->valid_qos, job.qos_id));
}

}  // namespace

JobSetup::JobSetup(job_record_t& job, const Proposal& proposal, const LiveSnapshot& live)
    : job_(job),
      id_(job.job_id),
      partition_(job.part_ptr),
      qos_(job.qos_ptr),
      qos_id_(job.qos_id),
      priority_(job.priority),
      time_limit_(job.time_limit) {
  // All that can throw comes before the record is changed.
  const Component& entry = live.snapshot.component_of(proposal);
  Choice choice = live.builder.source_of(entry).choice;
  part_record_t* partition = find_part_record(choice.partition.data());
  slurmctld_resv_t* reservation =
      choice.reservation.empty() ? nullptr : find_resv_name(choice.reservation.data());
  found_ = partition != nullptr && (reservation != nullptr || choice.reservation.empty());
  if (!found_) return;

  job.part_ptr = partition;
  if (slurmdb_qos_rec_t* qos = chosen_qos(job, choice.qos)) {
    job.qos_ptr = qos;
    job.qos_id = qos->id;
  }
  if (!priorities_by_choice(job).empty() && job.direct_set_prio == 0)
    job.priority = choice.priority;
  use_features(job, choice.preferred);
  if (reservation != nullptr) enter_reservation(reservation, choice.magnetic);
  hard_limit_ = entry.hard_limit;
  reclaims_licences_ =
      !proposal.victims.empty() && !entry.reclaims &&
      text::option_value(live.facts->config.preempt_parameters, "reclaim_licenses");
  const bool cut =
      entry.min_time > 0 || hard_limit_ > 0 || (job.deadline != 0 && job.deadline != NO_VAL);
  if (cut && proposal.time_limit < kYear)
    job.time_limit = static_cast<std::uint32_t>(proposal.time_limit / kMinute);

  names_nodes_ =
      !proposal.victims.empty() && proposal.shape != nullptr && has_limit_on_nodes(entry);
  if (names_nodes_) {
    required_ = copy_of(job.details->req_node_bitmap);
    set_required(job, node_bitmap(proposal.nodes));
  }
  confined_ = !select_is_ours() && !proposal.nodes.empty();
  if (!confined_) return;
  excluded_ = copy_of(job.details->exc_node_bitmap);
  Bitmap others = node_bitmap(proposal.nodes);
  bit_not(others.get());
  set_excluded(job, std::move(others));
}

JobSetup::~JobSetup() {
  if (!found_) return;
  if (confined_ && job_.details != nullptr) set_excluded(job_, copy_of(excluded_.get()));
  if (names_nodes_ && job_.details != nullptr) set_required(job_, copy_of(required_.get()));
  if (hard_limit_ > 0 && holds_resources(job_)) lift_soft_limit();
  // Starting a task splits its array: the record becomes the task, and a copy takes over the id.
  job_record_t* waiting = find_job_record(id_);
  if (waiting != nullptr && is_pending(*waiting)) restore(*waiting);
}

void JobSetup::enter_reservation(slurmctld_resv_t* reservation, bool magnetic) {
  job_queue_rec_t record{};
  record.job_ptr = &job_;
  record.resv_ptr = reservation;
  if (magnetic) {
    job_queue_rec_magnetic_resv(&record);
  } else if (job_.resv_list != nullptr) {
    job_queue_rec_resv_list(&record);
  }
}

void JobSetup::lift_soft_limit() const {
  const std::uint32_t minutes =
      hard_limit_ == kYear ? INFINITE : static_cast<std::uint32_t>(hard_limit_ / kMinute);
  acct_policy_alter_job(&job_, minutes);
  job_.time_limit = minutes;
  job_end_time_reset(&job_);
  jobacct_storage_g_job_start(acct_db_conn, &job_);
}

void JobSetup::restore(job_record_t& record) const {
  if (confined_) set_excluded(record, copy_of(excluded_.get()));
  if (names_nodes_) set_required(record, copy_of(required_.get()));
  job_resv_clear_magnetic_flag(&record);
  record.part_ptr = partition_;
  if (qos_choices(record) != nullptr) {
    record.qos_ptr = qos_;
    record.qos_id = qos_id_;
  }
  record.time_limit = time_limit_;
  // Slurm may have held the job.
  if (record.priority != 0) record.priority = priority_;
}

int JobSetup::objection() const {
  job_record_t* job = &job_;
  if (found_ && !job_independent(job)) return ESLURM_DEPENDENCY;
  if (!found_ || (job->part_ptr->state_up & PARTITION_SCHED) == 0 ||
      job_limits_check(&job, false) != WAIT_NO_REASON) {
    return ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE;
  }
  if (!has_valid_qos(job_)) {
    job_fail_qos(job, "dovetail", false);
    return ESLURM_INVALID_QOS;
  }
  if (!reclaims_licences_ && license_job_test(job, time(nullptr), true) != SLURM_SUCCESS) {
    set_reason(job_, WAIT_LICENSES);
    return ESLURM_INVALID_LICENSES;
  }
  return SLURM_SUCCESS;
}

}  // namespace dovetail::host

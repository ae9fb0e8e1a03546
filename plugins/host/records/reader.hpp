// Copies slurmctld's records into facts. It changes nothing and decides nothing, and needs the read
// locks on the configuration, jobs, nodes and partitions. It takes the association locks itself.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "facts/facts.hpp"
#include "host/release/public_records.hpp"
#include "model/job.hpp"
// Last: Slurm's macros have everyday names.
#include "host/records/access.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {

/// What has to be read at one moment.
struct Outline {
  /// Without the waiting jobs and the licences.
  Facts facts;
  /// All jobs that are not over, in Slurm's order.
  std::vector<JobId> jobs;
};

class Reader {
 public:
  /// The time, the configuration, the nodes and the partitions.
  Facts read_cluster();
  Outline read_outline();
  /// All facts, but this is the last job and the only one that waits.
  Facts read_all_beside(const job_record_t& job);

  /// Slurm's stamps count whole seconds, and our own writes move them too. Comparing facts tells
  /// whether anything that a plan rests on has really changed. Of the jobs, this looks only at
  /// which there are, and in what state.
  bool outline_differs(const Facts& before);
  /// The rest of that, for some of the jobs.
  bool jobs_differ(std::span<const JobFacts> before);
  /// The licences and the limits, which change without any stamp.
  bool limits_differ(const Facts& before);
  /// Whether a waiting job still asks for the same. Its priority and its array's tasks may have
  /// changed.
  bool is_unchanged(const job_record_t& record, const JobFacts& before);

  /// Of one job, after the accounting has been read.
  JobFacts read_job(const job_record_t& record);
  [[nodiscard]] const std::string& qos_name(std::uint32_t id);
  PartitionAccess& access() { return access_; }

 private:
  void read_accounting(Facts& facts);
  void read_associations(Facts& facts) const;
  void read_request(const job_record_t& record, JobFacts& job);
  void read_counts(const job_record_t& record, const std::uint64_t* counts, JobFacts& job) const;
  void list_jobs();
  /// Without the waiting ones, but for one that is being tried.
  Facts read_with_listed_jobs();
  const NodeSet& nodes_by_names(char* names);

  std::vector<job_record_t*> records_;
  /// Slurm is going through this job's lists of partitions and QOS. Even to count them would abort.
  const job_record_t* being_tried_ = nullptr;
  records::QosNames qos_names_;
  /// Empty unless limits are enforced.
  Names tres_names_;
  /// The lists of --exclude, which are slow to read, and the names of the nodes that they hold for.
  std::unordered_map<std::string, NodeSet> known_lists_;
  Names node_names_;
  PartitionAccess access_;
};

std::vector<ReservationFacts> read_reservations();
/// Those that the jobs and the reservations name.
void read_licences(Facts& facts);

/// Where a job lies. Its devices are those allocated to it or, while it is still waiting, those
/// that the ledger has just selected.
void read_holdings(const job_record_t& record, JobFacts& job);

/// Cores that several jobs share count for one of them: a running one, and the one that ends last.
void count_shared_cores_once(std::span<job_record_t* const> records, Facts& facts);

inline bool is_requeueable(const job_record_t& job) {
  return records::is_requeueable(job.batch_flag != 0, job.het_job_id != 0, is_pending(job),
                                 job.details->requeue != 0, job.bit_flags);
}

Counts licence_counts(list_t* list, bool waiting);

}  // namespace dovetail::host

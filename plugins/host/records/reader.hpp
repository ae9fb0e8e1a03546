// Copies slurmctld's records into facts. It changes nothing and decides nothing, and needs the read
// locks on the configuration, jobs, nodes and partitions. It takes the association locks itself.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "facts/facts.hpp"
#include "host/release/public_records.hpp"
#include "model/job.hpp"
// Last: Slurm's macros have everyday names.
#include "host/records/access.hpp"
#include "host/records/shared_cores.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {

class Reader {
 public:
  /// All but the jobs, their associations and the licences.
  Facts read_site();
  /// All facts, but this is the last job and the only one that waits.
  Facts read_all_beside(const job_record_t& job);

  /// Slurm's stamps count whole seconds, and our own writes move them too. Comparing facts tells
  /// whether anything that a plan rests on has really changed. This looks only at which jobs there
  /// are, and in what state.
  static bool states_differ(const Facts& before);
  /// The nodes, the partitions and the reservations.
  bool site_differs(const Facts& before);
  /// All that some of the jobs say.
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
  /// The time, the configuration, the nodes and the partitions.
  Facts read_cluster();
  void read_accounting(Facts& facts);
  void read_request(const job_record_t& record, JobFacts& job);
  void read_counts(const job_record_t& record, const std::uint64_t* counts, JobFacts& job) const;
  const NodeSet& nodes_by_names(char* names);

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

/// Adds jobs to what Reader::read_site() gave. The locks may be given up between two of them.
class JobCollector {
 public:
  JobCollector(Reader& reader, Facts& facts) : reader_(reader), facts_(facts), shared_(facts) {}

  /// With its association, and those above that.
  void add(const job_record_t& record);
  /// Adds the licences that the jobs and the reservations name.
  void finish();

 private:
  Reader& reader_;
  Facts& facts_;
  SharedCores shared_;
  std::unordered_set<std::uint32_t> associations_;
  std::set<std::string> licences_;
};

/// Whether it belongs among the facts.
bool is_relevant(const job_record_t& job);
/// Those that do, in Slurm's order.
std::vector<JobId> list_jobs();

std::vector<ReservationFacts> read_reservations();

/// Where a job lies. Its devices are those allocated to it or, while it is still waiting, those
/// that the ledger has just selected.
void read_holdings(const job_record_t& record, JobFacts& job);

inline bool is_requeueable(const job_record_t& job) {
  return records::is_requeueable(job.batch_flag != 0, job.het_job_id != 0, is_pending(job),
                                 job.details->requeue != 0, job.bit_flags);
}

Counts licence_counts(list_t* list, bool waiting);

}  // namespace dovetail::host

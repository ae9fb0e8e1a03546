// Gives Slurm's jobs their priorities.
#pragma once

#include <cstdint>
#include <vector>

#include "host/priority/conf.hpp"
#include "priority/factors.hpp"

#include "host/release/priority.hpp"

namespace dovetail::host::prio {

// Calls visit(partition, qos) for each pair that the job may run under, in the order of its
// priority slots. The partition is null if it has been deleted, the QOS if there is none.
template <typename Visit>
void for_each_choice(const job_record_t& job, Visit visit) {
  const auto in_partition = [&](const part_record_t* partition) {
    if (qos_choices(job) == nullptr) visit(partition, job.qos_ptr);
    for (auto* qos : each<slurmdb_qos_rec_t>(qos_choices(job))) visit(partition, qos);
  };
  if (job.part_ptr_list == nullptr) in_partition(job.part_ptr);
  for (auto* partition : each<part_record_t>(job.part_ptr_list)) in_partition(partition);
}

// Scores any number of jobs at one moment.
class Scorer {
 public:
  Scorer(const Conf& conf, priority::Seconds now) : conf_(conf), now_(now) {}

  // Returns the job's priority. Stores its factors, and its priorities in all its partitions.
  // Needs the job write lock, and the association and QOS read locks.
  std::uint32_t score(job_record_t& job);

  // Scores all jobs that are due, under the same locks. Returns whether any priority changed.
  bool score_all(std::span<job_record_t* const> jobs);

  // Fills in the factors that sprio shows for one choice: those stored, but for the ones that
  // depend on the choice. Needs the job and QOS read locks.
  void explain(const job_record_t& job, const part_record_t* partition,
               const slurmdb_qos_rec_t* qos, Factors& factors);

 private:
  priority::JobFacts facts_of(const job_record_t& job);
  std::span<const std::uint64_t> tres_of(const job_record_t& job);
  priority::Points points_of(const priority::JobFacts& facts) const;
  void store_tres(const priority::JobFacts& facts, Factors& factors) const;
  void update(std::uint32_t& stored, std::uint32_t fresh);

  Conf conf_;
  priority::Seconds now_;
  std::vector<std::uint64_t> tres_;  // room for tres_of()
  bool changed_ = false;
};

}  // namespace dovetail::host::prio

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>

#include "model/job.hpp"
// Last: Slurm's macros have everyday names.
#include "host/records/reader.hpp"

namespace dovetail::host {

/// What the planner has learnt of jobs that would not start where the model put them. Each time,
/// the model is trusted less with such a job. All of it needs the locks.
class FailedStarts {
 public:
  /// `could_use` gives the nodes on which Slurm says that the job could run. It is null unless the
  /// job had whole nodes already. Returns what happens next, for the log.
  std::string note(const JobFacts& job, const std::function<NodeSet()>& could_use);
  /// Writes that into the verdicts, and forgets the jobs that have changed or gone.
  void apply(Reader& reader, Facts& facts);
  [[nodiscard]] bool empty() const { return by_job_.empty(); }

 private:
  /// The ledger places the job, and it books whole nodes.
  struct Failure {
    JobFacts job;
    /// The second time: it books these very nodes.
    NodeSet nodes;
    bool pinned = false;
    /// The third time: it books nothing until then.
    Seconds rests_until = 0;
  };

  std::unordered_map<JobId, Failure> by_job_;
};

}  // namespace dovetail::host

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/job.hpp"
// Last: Slurm's macros have everyday names.
#include "host/records/reader.hpp"

namespace dovetail::host {

/// What the planner has learnt of jobs that would not start where the model put them. Each time,
/// the model is trusted less with such a job. All of it needs the locks.
class FailedStarts {
 public:
  /// The job had its own layout. Its free cores or shares may lie on the wrong sockets or cards,
  /// which can change whenever one of the `neighbours` ends. Returns what happens next, for the
  /// log.
  std::string note_refused_layout(const JobFacts& job, std::vector<JobId> neighbours);
  /// The job had whole nodes. `could_use` gives those on which Slurm says that it could run.
  std::string note_refused_nodes(const JobFacts& job, const std::function<NodeSet()>& could_use);
  /// Writes that into the verdicts, and forgets the jobs that have changed or gone.
  void apply(Reader& reader, Facts& facts);
  [[nodiscard]] bool empty() const { return by_job_.empty(); }

 private:
  struct Failure {
    JobFacts job;
    /// At first it keeps its layout, and waits for the next of these to end.
    std::vector<JobId> neighbours = {};
    int refused_layouts = 0;
    /// Then the ledger places it, and it books whole nodes.
    bool books_whole_nodes = false;
    /// Then it books these very nodes.
    NodeSet nodes = {};
    bool pinned = false;
    /// At last it books nothing until this.
    Seconds rests_until = 0;
  };

  std::unordered_map<JobId, Failure> by_job_;
};

}  // namespace dovetail::host

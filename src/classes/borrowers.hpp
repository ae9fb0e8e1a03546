#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "classes/holdings.hpp"
#include "model/snapshot.hpp"

namespace dovetail {

/// Finds the running jobs that an owner may have requeued. Lists are of positions in
/// Snapshot::running, with the job that would lose the least work first.
class Borrowers {
 public:
  using List = std::vector<std::uint32_t>;

  Borrowers(const Snapshot& snapshot, const Holdings& holdings)
      : snapshot_(snapshot), holdings_(holdings) {}

  /// Those on the class's share that would not end within `patience`.
  List of(std::size_t service_class, Seconds patience);
  /// Those of them that make way for a job which is wider than the share. Of pooled cores or GPUs
  /// they hold about `vacant`.
  List for_wide_job(std::size_t service_class, Seconds patience, const Request& job,
                    std::int64_t vacant);

 private:
  void list_requeueable();
  List where_it_starts_soonest(const ClassNodes& owner, const List& borrowers, const Request& job,
                               std::int64_t vacant);

  const Snapshot& snapshot_;
  const Holdings& holdings_;
  /// The least loss first.
  List requeueable_;
  /// By node: positions in that.
  std::vector<std::vector<std::uint32_t>> requeueable_on_;
  /// By node: the jobs on it and their parts, the last to end first.
  std::vector<std::vector<std::pair<std::uint32_t, const Share*>>> on_node_;
};

}  // namespace dovetail

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "facts/facts.hpp"
// Last: Slurm's macros have everyday names.
#include "host/slurm/handles.hpp"

namespace dovetail::host {

/// Cores that several jobs share count for one of them: a running one, and the one that ends last.
class SharedCores {
 public:
  explicit SharedCores(const Facts& facts);

  /// The record has just become the last of the jobs.
  void note(const job_record_t& record, const Facts& facts);
  void count_once(Facts& facts);

 private:
  struct Holder {
    bool is_suspended = false;
    Seconds end = 0;
    std::size_t job = 0;
    /// Beside its holdings.
    std::vector<std::vector<std::int32_t>> cores = {};
  };

  bool are_possible_;
  std::vector<Holder> holders_;
};

}  // namespace dovetail::host

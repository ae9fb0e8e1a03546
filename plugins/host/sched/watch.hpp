#pragma once

#include <array>
#include <memory>

#include "model/time.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/reader.hpp"
#include "host/shared/status.hpp"

namespace dovetail::host {

/// Tells when the cluster is no longer as the last snapshot has it. The sched interface has no
/// event hook, and the select plugin's hooks miss much, so it polls.
class Watch {
 public:
  /// Call it under the locks, before a snapshot is read.
  void note_snapshot();
  /// What that snapshot read. It needs no lock.
  void compare_with(std::shared_ptr<const Facts> facts, bool has_waiting_jobs) {
    facts_ = std::move(facts);
    has_waiting_jobs_ = has_waiting_jobs;
  }

  /// Takes the read locks. `hinted`: a hook has reported a change.
  bool changed(Reader& reader, bool hinted);
  /// How long to sleep before the next look.
  [[nodiscard]] Clock::duration interval() const;

 private:
  using Stamps = std::array<time_t, 4>;

  std::shared_ptr<const Facts> facts_;
  Stamps stamps_{};
  Seconds looked_at_ = 0;
  int completing_nodes_ = 0;
  bool has_waiting_jobs_ = false;
  Clock::time_point snapshot_at_;
  Clock::time_point compared_at_;
  Clock::time_point limits_looked_at_;
  Clock::duration cost_{};
};

}  // namespace dovetail::host

#pragma once

#include <array>

#include "host/shared/status.hpp"
#include "model/time.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/digest.hpp"

namespace dovetail::host {

/// Tells when the cluster is no longer as it was captured. The sched interface has no event hook,
/// and the select plugin's hooks miss much, so it polls.
class Watch {
 public:
  /// Call it under the locks of the snapshot. Returns the cluster's digest.
  Digest captured(bool has_waiting_jobs);
  /// Takes the read locks. `hinted`: a hook has reported a change.
  bool changed(bool hinted);
  /// How long to sleep before the next look.
  [[nodiscard]] Clock::duration interval() const;

 private:
  using Stamps = std::array<time_t, 4>;

  Digest cluster_ = 0;
  Digest limits_ = 0;
  Stamps stamps_{};
  Seconds looked_at_ = 0;
  int completing_nodes_ = 0;
  bool has_waiting_jobs_ = false;
  Clock::time_point captured_at_;
  Clock::time_point digested_at_;
  Clock::time_point limits_looked_at_;
  Clock::duration cost_{};
};

}  // namespace dovetail::host

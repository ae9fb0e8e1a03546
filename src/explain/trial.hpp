// Who would gain and lose if today's queue were scored under other settings.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "explain/agenda.hpp"

namespace dovetail::explain {

/// Of one user's jobs in one account, that have a start in both plans.
struct Shift {
  std::string user;
  std::string account;
  std::size_t jobs = 0;
  std::size_t sooner = 0;
  std::size_t later = 0;
  /// The sum, over all jobs, of how much sooner they start.
  Seconds gain = 0;
};

/// The greatest gain first. Those whose jobs all keep their starts are left out.
std::vector<Shift> shifts_between(const Agenda& today, const Agenda& trial);

}  // namespace dovetail::explain

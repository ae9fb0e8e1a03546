// What only the controller can know of a waiting job's start. It travels in the job's
// SystemComment, and so reaches exactly those who may see the job.
#pragma once

#include <string>
#include <string_view>

#include "model/time.hpp"

namespace dovetail {

/// Zero means that there is no such time.
struct Outlook {
  /// Only where the job's start time shows one of the others.
  Seconds planned = 0;
  Seconds promised = 0;
  Seconds likely = 0;
  /// The range of the likely start.
  Seconds earliest = 0;
  Seconds latest = 0;
  /// Later arrivals have pushed it back so far that it goes first in its tier.
  bool overdue = false;

  /// It comes from the planner, so a change is no reason to plan again.
  bool operator==(const Outlook& /*other*/) const { return true; }
};

Outlook outlook_in(std::string_view comment);

/// The comment with the outlook as its first line, or without one if the outlook says nothing. What
/// others have written stays.
std::string with_outlook(std::string_view comment, const Outlook& outlook);

}  // namespace dovetail

// What the classes lent and borrowed in the past.
#pragma once

#include <vector>

#include "model/snapshot.hpp"

namespace dovetail {

/// In hours of the class's unit.
struct Loans {
  double lent = 0;
  double borrowed = 0;
};

/// Beside the classes: class_use over the period, had the runs been made under the snapshot's nodes
/// and classes. Where runs start and end at more than 500 times, it is taken at 500 even steps.
std::vector<Loans> loans_over(Interval period, std::vector<RunningJob> runs, Snapshot snapshot);

}  // namespace dovetail

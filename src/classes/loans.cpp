#include "classes/loans.hpp"

#include <algorithm>
#include <cstddef>
#include <set>
#include <utility>

#include "classes/holdings.hpp"

namespace dovetail {
namespace {

constexpr Seconds kMostSteps = 500;

std::set<Seconds> steps_of(Interval period, const std::vector<RunningJob>& runs) {
  std::set<Seconds> times{period.start, period.end};
  for (const RunningJob& run : runs) {
    for (const Seconds time : {run.start, run.end})
      times.insert(std::clamp(time, period.start, period.end));
    if (std::ssize(times) <= kMostSteps) continue;
    times.clear();
    for (Seconds step = 0; step <= kMostSteps; ++step)
      times.insert(period.start + period.length() * step / kMostSteps);
    break;
  }
  return times;
}

}  // namespace

std::vector<Loans> loans_over(Interval period, std::vector<RunningJob> runs, Snapshot snapshot) {
  snapshot.running.clear();
  snapshot.waiting.clear();
  snapshot.queue.clear();
  for (Node& node : snapshot.nodes) node.usable = node.capacity.cores > 0;
  // Such a class is dealt idle nodes first, so only what was missed counts as lent.
  for (ClassNodes& each : snapshot.classes) each.settings.lends = false;
  const std::set<Seconds> steps = steps_of(period, runs);
  std::ranges::sort(runs, {}, &RunningJob::start);
  auto next = runs.begin();
  std::vector<Loans> loans(snapshot.classes.size());
  Seconds from = period.start;
  for (const Seconds until : steps) {
    const double hours = static_cast<double>(until - from) / kHour;
    snapshot.now = (std::exchange(from, until) + until) / 2;
    for (; next != runs.end() && next->start <= snapshot.now; ++next)
      snapshot.running.push_back(std::move(*next));
    std::erase_if(snapshot.running, [&](const RunningJob& run) { return run.end <= snapshot.now; });
    const std::vector<ClassUse> uses = class_use(snapshot);
    for (std::size_t own = 0; own < uses.size(); ++own) {
      loans[own].lent += hours * static_cast<double>(uses[own].lent);
      loans[own].borrowed += hours * static_cast<double>(uses[own].borrowed);
    }
  }
  return loans;
}

}  // namespace dovetail

#include "explain/class_report.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace dovetail::explain {

const GoalOutlook* ClassReport::main_goal() const {
  return goals.empty() ? nullptr : &*std::ranges::max_element(goals, {}, &GoalOutlook::state);
}

std::vector<ClassReport> report_on_classes(PlannedCluster& cluster) {
  const Snapshot& plain = cluster.without_classes();
  std::vector<ClassReport> reports;
  if (plain.classes.empty()) return reports;
  bool has_goals = false;
  for (const ClassUse& use : class_use(plain)) {
    reports.push_back({plain.classes[reports.size()].settings, use});
    has_goals |= !reports.back().settings.goals.empty();
  }
  if (!has_goals) return reports;
  auto outlooks = goal_outlooks(plain, cluster.snapshot(), cluster.plan());
  for (std::size_t own = 0; own < reports.size(); ++own)
    reports[own].goals = std::move(outlooks[own]);
  return reports;
}

}  // namespace dovetail::explain

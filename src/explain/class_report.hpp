// How each service class stands.
#pragma once

#include <optional>
#include <vector>

#include "classes/goal_outlook.hpp"
#include "classes/holdings.hpp"
#include "classes/loans.hpp"
#include "explain/planned_cluster.hpp"

namespace dovetail::explain {

struct ClassReport {
  ServiceClass settings;
  ClassUse use;
  std::vector<GoalOutlook> goals = {};
  /// Only if the past was asked about.
  std::optional<Loans> loans = {};

  /// The one that is delayed, or else one that is active. Null without goals.
  [[nodiscard]] const GoalOutlook* main_goal() const;
};

/// It makes the plan only if a class has a goal.
std::vector<ClassReport> report_on_classes(PlannedCluster& cluster);

}  // namespace dovetail::explain

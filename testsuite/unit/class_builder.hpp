// Service classes for the snapshots of cluster_builder.hpp.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "classes/apply_classes.hpp"
#include "classes/enrolment.hpp"
#include "classes/membership.hpp"
#include "plan/planner.hpp"
#include "unit/cluster_builder.hpp"

namespace dovetail::test {

/// Unless a class names its users, user 1 is in the first, user 2 in the second, and so on. User 0
/// is in none.
inline void enrol(Snapshot& snapshot, std::vector<ServiceClass> classes,
                  std::vector<SoftLimit> limits = {}, const std::vector<std::string>& features = {},
                  const DeviceCatalog& catalog = {}) {
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (classes[i].users.empty()) classes[i].users = {std::to_string(i + 1)};
  }
  const Directory by_number{
      [](const std::string& name) { return static_cast<std::uint32_t>(std::stoul(name)); }, {}};
  const Membership membership(std::move(classes), std::move(limits), by_number);
  membership.describe(snapshot, features, catalog);
  Enrolment enrolment(snapshot);
  for_each_component(snapshot, [&](Component& job) {
    enrolment.enrol(job, snapshot.requests[job.request], membership.admitting({job.owner.user}));
  });
  for (RunningJob& job : snapshot.running)
    enrolment.enrol(job, membership.admitting({job.owner.user}));
}

/// All jobs may be requeued, but for those listed.
inline Snapshot site(const std::string& nodes, const std::string& script,
                     const std::set<JobId>& firm = {}) {
  Snapshot snapshot = Cluster(nodes).load(script).snapshot;
  for_each_component(snapshot, [&](Component& job) { job.requeueable = !firm.contains(job.id); });
  for (RunningJob& job : snapshot.running) job.requeueable = !firm.contains(job.id);
  return snapshot;
}

inline Snapshot condominium(const std::string& nodes, const std::string& script,
                            std::vector<ServiceClass> classes, const std::set<JobId>& firm = {}) {
  Snapshot snapshot = site(nodes, script, firm);
  enrol(snapshot, std::move(classes), {}, {}, Cluster(nodes).catalog);
  return snapshot;
}

/// "1 on 2:24 for 1003; 2 on 3:24": what starts now, and who leaves for it.
inline std::string starts(Snapshot snapshot) {
  apply_classes(snapshot);
  std::string text;
  for (const Booking& booking : make_plan(snapshot, {}).bookings) {
    if (!booking.started) continue;
    text += (text.empty() ? "" : "; ") + std::to_string(booking.job) + " on " +
            describe(booking.layout);
    std::set<JobId> victims;
    for (const auto victim : booking.victims) victims.insert(snapshot.running[victim].id);
    for (const JobId victim : victims) text += " for " + std::to_string(victim);
  }
  return text;
}

/// See describe_starts.
inline std::string planned_starts(Snapshot snapshot) {
  apply_classes(snapshot);
  return describe_starts(make_plan(snapshot, {}));
}

}  // namespace dovetail::test

// Small clusters as Facts, and what the planner makes of them.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "classes/apply_classes.hpp"
#include "facts/facts.hpp"
#include "plan/planner.hpp"
#include "snapshot/builder.hpp"

namespace dovetail::test {

struct ExampleFacts : Facts {
  static constexpr Seconds kNow = 1'700'000'000;
  static constexpr std::uint32_t kRoot = 1;
  static constexpr std::uint32_t kScience = 2;
  static constexpr std::uint32_t kPhysics = 3;
  static constexpr std::uint32_t kAnn = 4;

  /// Nodes n1, n2... in the partition "batch". All jobs are ann's, in physics, below science.
  explicit ExampleFacts(std::uint32_t node_count, std::int32_t cores = 8) {
    now = kNow;
    config.enforces_limits = true;
    // References to jobs stay valid.
    jobs.reserve(100);
    for (std::uint32_t node = 0; node < node_count; ++node)
      nodes.push_back({.name = "n" + std::to_string(node + 1), .cores = cores, .memory_mb = 8000});
    partitions.reserve(10);
    partition("batch");
    associations = {{.id = kRoot, .account = "root"},
                    {.id = kScience, .parent = kRoot, .account = "science"},
                    {.id = kPhysics, .parent = kScience, .account = "physics"},
                    {.id = kAnn, .parent = kPhysics, .account = "physics", .user = "ann"}};
    qos.reserve(10);
  }

  /// Of all nodes.
  PartitionFacts& partition(const std::string& name) {
    PartitionFacts& added = partitions.emplace_back(partition_under(config));
    added.name = name;
    for (NodeIndex node = 0; node < nodes.size(); ++node) added.nodes.push_back(node);
    return added;
  }
  QosFacts& add_qos(const std::string& name) { return qos.emplace_back(QosFacts{.name = name}); }
  JobLimits& limits_of(std::uint32_t association) { return associations[association - 1].limits; }

  /// Each ranks behind the one before.
  JobFacts& submit(std::int32_t tasks, Seconds minutes, const std::string& qos_name = "") {
    JobFacts& job = jobs.emplace_back();
    job.id = static_cast<JobId>(jobs.size());
    job.priority = 1000 - job.id;
    job.user = "ann";
    job.uid = 1000;
    job.account = "physics";
    job.association = kAnn;
    job.qos = qos_name;
    job.partitions = {"batch"};
    job.geometry.tasks = job.geometry.min_cpus = job.tres["cpu"] = tasks;
    job.time_limit = minutes * kMinute;
    return job;
  }

  JobFacts& run(NodeIndex node, std::int32_t cores, Seconds minutes_left,
                const std::string& qos_name = "") {
    JobFacts& job = submit(cores, minutes_left, qos_name);
    job.state = JobFacts::State::running;
    job.start_time = now;
    job.end_time = now + job.time_limit;
    job.holdings = {{node, cores}};
    return job;
  }
};

struct Planned {
  /// From start_of, for a job with no slot.
  static constexpr Seconds kNone = -1;

  explicit Planned(const Facts& facts) {
    const Membership membership = membership_of(facts);
    SnapshotBuilder(facts, membership, snapshot).add_jobs();
    apply_classes(snapshot);
    plan =
        make_plan(snapshot, parse_scheduler_parameters(facts.config.scheduler_parameters).policy);
  }

  /// Its earliest, or null.
  [[nodiscard]] const Booking* booking_of(const JobFacts& job) const {
    const auto found = std::find_if(plan.bookings.rbegin(), plan.bookings.rend(),
                                    [&](const Booking& each) { return each.job == job.id; });
    return found == plan.bookings.rend() ? nullptr : &*found;
  }
  /// In minutes from now.
  [[nodiscard]] Seconds start_of(const JobFacts& job) const {
    const Booking* booking = booking_of(job);
    return booking == nullptr ? kNone : (booking->time.start - plan.now) / kMinute;
  }
  [[nodiscard]] Seconds minutes_of(const JobFacts& job) const {
    return booking_of(job)->time.length() / kMinute;
  }
  [[nodiscard]] const std::string& partition_of(const JobFacts& job) const {
    const Request& request = snapshot.requests[snapshot.component_of(*booking_of(job)).request];
    return snapshot.partitions[request.partition].name;
  }

  Snapshot snapshot;
  Plan plan;
};

}  // namespace dovetail::test

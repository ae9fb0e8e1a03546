// A job's priority: its factors times their weights, summed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "priority/settings.hpp"

namespace dovetail::priority {

// The priority that an administrator gave to an association, a partition or a QOS.
struct Level {
  std::uint32_t value = 0;
  double normalized = 0;  // as a fraction of the highest value of its kind
};

Level level_of(std::uint32_t value, std::uint32_t highest);

struct ClusterSize {
  std::uint32_t nodes = 0;
  std::uint32_t cpus = 0;
};

// What counts about a job, in one partition and under one QOS.
struct JobFacts {
  Seconds age = 0;       // for how long it has been accruing
  double fairshare = 0;  // Standing::factor of its association
  Level association;
  Level partition;
  Level qos;
  std::uint32_t nodes = 1;
  std::uint32_t cpus = 0;  // 0: not known
  std::uint32_t time_limit_minutes = 1;
  std::span<const std::uint64_t> tres;            // in the order of Weights::tres
  std::span<const std::uint64_t> partition_tres;  // all that the partition has
  std::int64_t site = 0;
  std::int64_t nice = 0;
};

// The weighted factors, as in the columns of sprio.
struct Points {
  double age = 0;
  double association = 0;
  double fairshare = 0;
  double job_size = 0;
  double partition = 0;
  double qos = 0;
  double tres = 0;
  std::int64_t site = 0;
  std::int64_t nice = 0;
};

Points points_of(const JobFacts& job, ClusterSize cluster, const Settings& settings);

// The part of Points::tres that comes from one kind of resource.
double tres_points(const JobFacts& job, std::size_t kind, const Settings& settings);

// The sum, rounded down and kept within 1 to 2^32-1, as 0 would hold the job.
std::uint32_t priority_of(const Points& points);

}  // namespace dovetail::priority

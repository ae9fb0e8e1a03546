#include "priority/factors.hpp"

#include <algorithm>
#include <limits>

namespace dovetail::priority {
namespace {

double age_factor(Seconds age, Seconds max_age) {
  if (age <= 0) return 0;
  return age >= max_age ? 1 : static_cast<double>(age) / static_cast<double>(max_age);
}

double level_factor(Level level, bool normalize) {
  return normalize ? level.normalized : level.value;
}

// The part of the cluster's CPUs that the job takes, per minute of its limit.
double size_per_minute(const JobFacts& job, double cluster_nodes, double cluster_cpus) {
  const double cpus = std::max<double>(job.cpus, job.nodes * cluster_cpus / cluster_nodes);
  return cpus / std::max(job.time_limit_minutes, 1U) / cluster_cpus;
}

double size_factor(const JobFacts& job, ClusterSize cluster, const Settings& settings) {
  if (cluster.nodes == 0 || cluster.cpus == 0) return 0;
  const auto fraction = [&](double part, double whole) {
    return (settings.favor_small ? std::max(whole - part, 0.0) : part) / whole;
  };
  double size = fraction(job.nodes, cluster.nodes);
  if (settings.size_relative_to_time) {
    size = fraction(size_per_minute(job, cluster.nodes, cluster.cpus), 1);
  } else if (job.cpus != 0) {
    size = (size + fraction(job.cpus, cluster.cpus)) / 2;
  }
  return std::min(size, 1.0);
}

}  // namespace

Level level_of(std::uint32_t value, std::uint32_t highest) {
  return {.value = value, .normalized = highest != 0 ? static_cast<double>(value) / highest : 0};
}

double tres_points(const JobFacts& job, std::size_t kind, const Settings& settings) {
  if (kind >= settings.weights.tres.size() || kind >= job.tres.size()) return 0;
  const double weight = settings.weights.tres[kind];
  if (weight == 0) return 0;
  const auto amount = static_cast<double>(job.tres[kind]);
  if (!settings.normalize_tres) return amount * weight;
  if (kind >= job.partition_tres.size() || job.partition_tres[kind] == 0) return 0;
  return amount / static_cast<double>(job.partition_tres[kind]) * weight;
}

Points points_of(const JobFacts& job, ClusterSize cluster, const Settings& settings) {
  const Weights& weight = settings.weights;
  Points points{
      .age = weight.age * age_factor(job.age, settings.max_age),
      .association =
          weight.association * level_factor(job.association, settings.normalize_association),
      .fairshare = weight.fairshare * job.fairshare,
      .job_size = weight.job_size * size_factor(job, cluster, settings),
      .partition = weight.partition * level_factor(job.partition, settings.normalize_partition),
      .qos = weight.qos * level_factor(job.qos, settings.normalize_qos),
      .site = job.site,
      .nice = job.nice,
  };
  for (std::size_t kind = 0; kind < weight.tres.size(); ++kind) {
    points.tres += tres_points(job, kind, settings);
  }
  return points;
}

std::uint32_t priority_of(const Points& points) {
  constexpr std::uint32_t kHighest = std::numeric_limits<std::uint32_t>::max();
  const double sum = points.age + points.association + points.fairshare + points.job_size +
                     points.partition + points.qos + points.tres +
                     static_cast<double>(points.site) - static_cast<double>(points.nice);
  if (sum >= kHighest) return kHighest;
  return sum >= 1 ? static_cast<std::uint32_t>(sum) : 1;  // also catches NaN
}

}  // namespace dovetail::priority

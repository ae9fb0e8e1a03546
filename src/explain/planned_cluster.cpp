#include "explain/planned_cluster.hpp"

#include <algorithm>
#include <utility>

#include "classes/apply_classes.hpp"
#include "explain/what_if.hpp"
#include "placement/footprint.hpp"
#include "plan/planner.hpp"
#include "snapshot/choices.hpp"

namespace dovetail::explain {
namespace {

/// Advice is about the first of a job's several QOS.
std::string first_qos(const JobFacts& job) { return job.qos.substr(0, job.qos.find(',')); }

}  // namespace

PlannedCluster::PlannedCluster(const Facts& facts)
    : facts_(facts),
      membership_(membership_of(facts)),
      builder_(facts, membership_, snapshot_),
      policy_(parse_scheduler_parameters(facts.config.scheduler_parameters).policy) {
  policy_.reservation_depth = facts.settings.reservation_depth;
  // The controller starts the others in its next cycle, a moment later.
  policy_.max_starts = 0;
  published_.now = facts.now;
  jobs_.reserve(facts.jobs.size());
  for (const JobFacts& job : facts.jobs) {
    jobs_[job.id] = &job;
    if (job.state == JobFacts::State::pending) add_published(job);
  }
  builder_.add_jobs();
  if (has_classes_or_limits(snapshot_)) apply_classes(under_classes_.emplace(snapshot_));
}

const Plan& PlannedCluster::plan() {
  if (facts_.hides_the_queue()) return published_;
  if (!plan_) plan_ = make_plan(snapshot(), policy_, &published_);
  return *plan_;
}

void PlannedCluster::add_published(const JobFacts& job) {
  // A trial on a stock cluster shows Dovetail's own choice of nodes.
  if (job.start_time == 0 || !(facts_.config.runs_dovetail || facts_.hides_the_queue())) return;
  Booking booking{.job = job.id,
                  .time = {job.start_time, job.start_time + job.time_limit},
                  .wait = Wait::nodes};
  for (const NodeIndex index : job.planned_nodes) {
    const Node& node = snapshot_.nodes[index];
    const std::int64_t cores =
        divide_up(job.geometry.min_cpus, std::ssize(job.planned_nodes) * node.threads_per_core);
    booking.layout.push_back(
        {index, kUnlimited, {std::min(saturated(cores), node.capacity.cores)}});
  }
  published_.bookings.push_back(std::move(booking));
}

const Terms& PlannedCluster::terms_of(const JobFacts& job, const PartitionFacts& partition) const {
  return builder_.site().terms(job, partition.name, first_qos(job));
}

std::optional<Candidate> PlannedCluster::admit(const JobFacts& job,
                                               const PartitionFacts& partition) {
  const Terms& terms = terms_of(job, partition);
  if (!may_wait_under(terms, job, facts_.config) || job.time_limit > terms.longest)
    return std::nullopt;
  for (const auto& [tres, count] : job.tres) {
    if (count > terms.limit(&JobLimits::per_job, tres)) return std::nullopt;
  }
  return builder_.candidate(
      job, {.partition = partition.name, .qos = first_qos(job), .priority = job.priority});
}

Seconds PlannedCluster::longest_limit(const JobFacts& job, const PartitionFacts& partition) const {
  return terms_of(job, partition).longest;
}

bool PlannedCluster::is_too_long(const JobFacts& job) const {
  return job.min_time == 0 && std::ranges::all_of(job.partitions, [&](const std::string& name) {
           const PartitionFacts* each = builder_.site().partition(name);
           return each != nullptr && job.time_limit > longest_limit(job, *each);
         });
}

std::map<Exclusion, std::uint32_t> PlannedCluster::exclusions(const Component& component) {
  std::map<Exclusion, std::uint32_t> counts = builder_.exclusions(component);
  const Request& request = snapshot().requests[component.request];
  const auto is_left = [&](NodeIndex node) { return !contains(request.excluded_nodes, node); };
  const auto left = static_cast<std::uint32_t>(
      std::ranges::count_if(snapshot().node_sets[request.node_set], is_left));
  if (counts[Exclusion::none] > left) counts[Exclusion::ownership] = counts[Exclusion::none] - left;
  counts.erase(Exclusion::none);
  return counts;
}

}  // namespace dovetail::explain

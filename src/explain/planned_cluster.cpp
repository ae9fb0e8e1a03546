#include "explain/planned_cluster.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

#include "classes/apply_classes.hpp"
#include "explain/what_if.hpp"
#include "placement/footprint.hpp"
#include "plan/planner.hpp"
#include "plan/promises.hpp"
#include "snapshot/choices.hpp"

namespace dovetail::explain {
namespace {

/// Advice is about the first of a job's several QOS.
std::string first_qos(const JobFacts& job) { return job.qos.substr(0, job.qos.find(',')); }

/// A year stands for no limit, which a longer job is within too.
bool is_longer(Seconds limit, Seconds allowed) { return std::min(limit, kYear) > allowed; }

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
  if (facts.settings.policy == Settings::Ordering::promise && !facts.hides_the_queue())
    add_fallbacks();
}

/// The controller's promises are known, but not exactly where it keeps room for them.
void PlannedCluster::add_fallbacks() {
  Snapshot& planned = under_classes_ ? *under_classes_ : snapshot_;
  Promises promises;
  for (const WaitingJob& job : planned.waiting) {
    const Seconds promised = jobs_.at(job.id)->outlook.promised;
    if (promised == 0) continue;
    promises.by_job[job.id] = {{.promised = promised, .start = promised - kPromiseMargin}};
  }
  keep_promises(planned, facts_.settings.promise_slack, promises);
  if (!under_classes_) return;
  // For the plans that try a changed job. Classes give each job other alternatives there.
  for (WaitingJob& job : snapshot_.waiting) {
    job.fallbacks = promises.by_job[job.id];
    for (Fallback& fallback : job.fallbacks) fallback.alternative = 0;
  }
}

const Plan& PlannedCluster::plan() {
  if (facts_.hides_the_queue()) return published_;
  if (!plan_) plan_ = make_plan(snapshot(), policy_, {&published_});
  return *plan_;
}

void PlannedCluster::add_published(const JobFacts& job) {
  // A trial on a stock cluster shows Dovetail's own choice of nodes.
  const Seconds start = job.planned_start();
  if (start == 0 || !(facts_.config.runs_dovetail || facts_.hides_the_queue())) return;
  Booking booking{.job = job.id, .time = {start, start + job.time_limit}, .wait = Wait::nodes};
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

const Scorer& PlannedCluster::scorer() { return scorer_ ? *scorer_ : scorer_.emplace(facts_); }

std::string PlannedCluster::refusal(const JobFacts& job, const PartitionFacts& partition) const {
  const Terms& terms = terms_of(job, partition);
  const auto too_much = [](const std::string& tres, std::int64_t asked, std::int64_t most) {
    return "it asks for " + amount_of_tres(tres, asked) + ", and a job may have " +
           amount_of_tres(tres, most);
  };
  if (!partition.up) return "its partition is down";
  if (is_longer(job.min_time > 0 ? job.min_time : job.time_limit, terms.longest)) {
    return "its time limit is longer than its partition or QOS allows, which is " +
           std::to_string(terms.longest / kMinute) + " minutes";
  }
  for (const auto& [tres, count] : job.tres) {
    const std::int64_t most = terms.limit(&JobLimits::per_job, tres);
    if (most < kUnlimited && count > most)
      return too_much(tres, count, most) + " under its QOS or account";
  }
  // Slurm has judged a job's access to its only partition, but not to any other.
  JobFacts stranger{.account = job.account, .qos = job.qos, .time_limit = kMinute};
  stranger.geometry = job.geometry;
  if (may_wait_under(terms, stranger, facts_.config)) return "";
  if (job.geometry.min_nodes > partition.max_nodes)
    return too_much("node", job.geometry.min_nodes, partition.max_nodes) + " in its partition";
  if (job.geometry.max_nodes < partition.min_nodes)
    return "its partition takes no job below " + amount_of_tres("node", partition.min_nodes);
  return "the partition does not take its account or its QOS";
}

std::optional<Candidate> PlannedCluster::admit(const JobFacts& job,
                                               const PartitionFacts& partition) {
  if (!refusal(job, partition).empty()) return std::nullopt;
  return builder_.candidate(job,
                            {.partition = partition.name,
                             .qos = first_qos(job),
                             .reservation = job.reservations.empty() ? "" : job.reservations[0],
                             .priority = job.priority});
}

Seconds PlannedCluster::longest_limit(const JobFacts& job, const PartitionFacts& partition) const {
  return terms_of(job, partition).longest;
}

bool PlannedCluster::is_too_long(const JobFacts& job) const {
  return job.min_time == 0 && std::ranges::all_of(job.partitions, [&](const std::string& name) {
           const PartitionFacts* each = builder_.site().partition(name);
           return each != nullptr && is_longer(job.time_limit, longest_limit(job, *each));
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

std::size_t entries_ahead(const Snapshot& snapshot, const Rank& rank) {
  std::size_t entries = snapshot.queue.size();
  while (entries > 0 && !ahead_of(snapshot.component_at(entries - 1).rank, rank)) --entries;
  return entries;
}

std::string amount_of_tres(const std::string& tres, std::int64_t count) {
  constexpr std::int64_t kGigabyte = 1024;
  if (tres == "mem") {
    std::ostringstream text;
    const bool large = count >= 10 * kGigabyte || (count > 0 && count % kGigabyte == 0);
    text << std::fixed << std::setprecision(large && count % kGigabyte != 0 ? 1 : 0)
         << static_cast<double>(count) / (large ? kGigabyte : 1) << (large ? " GB" : " MB");
    return text.str() + " of memory";
  }
  std::string noun = tres.substr(tres.find('/') + 1);
  std::string type;
  if (const std::size_t colon = noun.find(':'); colon != std::string::npos) {
    type = noun.substr(colon + 1) + " ";
    noun.resize(colon);
  }
  if (noun == "cpu") noun = "CPU";
  if (noun == "gpu") noun = "GPU";
  if (noun == kJobs) noun = "job";
  if (noun == "billing") noun = "billing unit";
  if (tres.starts_with("license/")) noun += " licence";
  return std::to_string(count) + " " + type + noun + (count == 1 ? "" : "s");
}

}  // namespace dovetail::explain

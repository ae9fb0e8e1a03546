#include "snapshot/dependencies.hpp"

#include <algorithm>
#include <limits>

#include "text/words.hpp"

namespace dovetail {
namespace {

constexpr std::uint32_t kSeveralTasks = std::numeric_limits<std::uint32_t>::max();
constexpr std::string_view kOpen = "(unfulfilled)";

bool is_singleton(const JobFacts& job) {
  return job.dependency.find("singleton") != std::string::npos;
}

std::optional<JobId> job_id_in(std::string_view text) {
  const std::optional<std::int64_t> id = text::whole_number(text);
  return id && std::in_range<JobId>(*id) ? std::optional(static_cast<JobId>(*id)) : std::nullopt;
}

}  // namespace

bool has_open_dependency(const JobFacts& job) {
  return job.reason.starts_with("Dependency") || job.dependency.find(kOpen) != std::string::npos;
}

DependencyReader::DependencyReader(const Facts& facts, std::vector<std::vector<JobId>>& sets)
    : sets_(sets) {
  for (const JobFacts& job : facts.jobs) {
    if (job.state == JobFacts::State::over) continue;
    by_id_.emplace(job.id, &job);
    if (job.array_id != 0)
      tasks_.emplace(std::pair(job.array_id, job.copies > 1 ? kSeveralTasks : job.array_task),
                     job.id);
  }
  if (std::ranges::none_of(facts.jobs, is_singleton)) return;
  for (const auto& [id, job] : by_id_) by_name_[{job->uid, job->name}].push_back(job);
}

std::optional<DependentJob> DependencyReader::of(const JobFacts& job) {
  DependentJob dependent{.any = job.dependency.find('?') != std::string::npos};
  for (std::string_view text : text::split(job.dependency, ",?")) {
    std::optional<Dependency> dependency;
    if (text.ends_with(kOpen)) dependency = read(text.substr(0, text.size() - kOpen.size()), job);
    if (!dependency && !dependent.any) return std::nullopt;
    if (dependency) dependent.dependencies.push_back(*dependency);
  }
  if (dependent.dependencies.empty()) return std::nullopt;
  return dependent;
}

std::optional<Dependency> DependencyReader::read(std::string_view text, const JobFacts& job) {
  if (text == "singleton") return Dependency{.jobs = namesakes_before(job)};
  const std::vector<std::string_view> words = text::split(text, ":+");
  if (words.size() < 2 || !words[0].starts_with("after")) return std::nullopt;
  const std::optional<std::uint32_t> jobs = set_named(words[1]);
  if (!jobs) return std::nullopt;
  const std::int64_t minutes = words.size() > 2 ? text::whole_number(words[2]).value_or(0) : 0;
  return Dependency{.on = words[0] == "after"       ? Dependency::On::starts
                          : words[0] == "aftercorr" ? Dependency::On::own_task
                                                    : Dependency::On::ends,
                    .jobs = *jobs,
                    .delay = std::min(minutes, kYear) * kMinute};
}

std::optional<std::uint32_t> DependencyReader::set_named(std::string_view name) {
  const auto [known, added] = named_.try_emplace(std::string(name));
  const std::vector<std::string_view> words = text::split(name, "_");
  const std::optional<JobId> id = words.empty() ? std::nullopt : job_id_in(words[0]);
  if (!added || !id) return known->second;
  std::vector<JobId> jobs;
  if (words.size() == 1) {
    if (by_id_.contains(*id)) jobs = {*id};
  } else if (const std::optional<JobId> task = job_id_in(words[1])) {
    // A task that has no record of its own yet ends with the last of those that wait.
    auto found = tasks_.find({*id, *task});
    if (found == tasks_.end()) found = tasks_.find({*id, kSeveralTasks});
    if (found != tasks_.end()) jobs = {found->second};
  } else {
    const auto last = tasks_.upper_bound({*id, kSeveralTasks});
    for (auto each = tasks_.lower_bound({*id, 0}); each != last; ++each)
      jobs.push_back(each->second);
  }
  if (jobs.empty()) return std::nullopt;
  sets_.push_back(std::move(jobs));
  return known->second = static_cast<std::uint32_t>(sets_.size() - 1);
}

/// An earlier singleton that still waits stands for all before it.
std::uint32_t DependencyReader::namesakes_before(const JobFacts& job) {
  const std::vector<const JobFacts*>& namesakes = by_name_[{job.uid, job.name}];
  std::vector<JobId>& jobs = sets_.emplace_back();
  auto each = std::ranges::lower_bound(namesakes, job.id, {}, &JobFacts::id);
  while (each != namesakes.begin()) {
    const JobFacts& other = **--each;
    jobs.push_back(other.id);
    if (other.state == JobFacts::State::pending && is_singleton(other)) break;
  }
  return static_cast<std::uint32_t>(sets_.size() - 1);
}

}  // namespace dovetail

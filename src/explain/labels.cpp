#include "explain/labels.hpp"

#include <algorithm>
#include <stdexcept>

#include "text/words.hpp"

namespace dovetail::explain {
namespace {

/// Slurm's largest MaxArraySize.
constexpr std::int64_t kMostTasks = 4'000'001;

std::optional<NamedJob> as_task_of(const JobFacts& job, std::int64_t task) {
  if (job.copies == 1) return job.array_task == task ? std::optional(NamedJob{&job}) : std::nullopt;
  const std::vector<std::uint32_t> tasks = waiting_tasks(job, job.copies);
  const auto found = std::ranges::find(tasks, task);
  if (found == tasks.end()) return std::nullopt;
  return NamedJob{&job, static_cast<std::size_t>(found - tasks.begin())};
}

}  // namespace

NamedJob find_job(const Facts& facts, std::string_view name) {
  const std::size_t mark = std::min(name.find_first_of("_+"), name.size());
  const std::optional<std::int64_t> id = text::whole_number(name.substr(0, mark));
  // squeue's name for all waiting tasks, "123_[4-13]", is that of their record.
  const bool has_part = mark < name.size() && !name.substr(mark).starts_with("_[");
  const std::optional<std::int64_t> part = has_part ? text::whole_number(name.substr(mark + 1)) : 0;
  if (!id || !part) {
    throw std::invalid_argument(text::quote(name) + " is no job id such as 123, 123_4 or 123+1");
  }
  const bool is_task = has_part && name[mark] == '_';
  const JobFacts* unlisted = nullptr;
  for (const JobFacts& job : facts.jobs) {
    const bool in_place = *part == 0 || job.group == *id;
    if (!is_task && job.id - *part == *id && in_place) return {&job};
    if (!is_task || job.array_id != *id) continue;
    if (const std::optional<NamedJob> task = as_task_of(job, *part)) return *task;
    if (job.copies > 1 && job.array_tasks.empty() && job.array_task < *part) unlisted = &job;
  }
  if (unlisted != nullptr) return {unlisted};
  throw std::runtime_error("there is no job " + std::string(name) +
                           (facts.hides("jobs") ? " among those that PrivateData lets you see"
                                                : "; for one that has ended, try sacct"));
}

std::vector<std::uint32_t> waiting_tasks(const JobFacts& job, std::size_t most) {
  if (job.array_tasks.empty()) return {job.array_task};
  most = std::min<std::size_t>(most, kMostTasks);
  std::vector<std::uint32_t> tasks;
  const std::string_view list = job.array_tasks;
  for (const std::string_view range : text::split(list.substr(0, list.find('%')), ",")) {
    const std::vector<std::string_view> parts = text::split(range, "-:");
    const auto number = [&](std::size_t position, std::int64_t otherwise) {
      if (position >= parts.size()) return otherwise;
      return std::min(kMostTasks, text::whole_number(parts[position]).value_or(otherwise));
    };
    const std::int64_t last = number(1, number(0, -1));
    const std::int64_t step = std::max<std::int64_t>(1, number(2, 1));
    for (std::int64_t task = number(0, 0); task <= last && tasks.size() < most; task += step)
      tasks.push_back(static_cast<std::uint32_t>(task));
  }
  return tasks;
}

std::string label_of(const JobFacts& job) {
  constexpr std::size_t kLongestList = 61;
  if (job.group != 0) return std::to_string(job.group) + "+" + std::to_string(job.id - job.group);
  if (job.array_id == 0) return std::to_string(job.id);
  if (job.copies == 1) return label_of(job, job.array_task);
  std::string list = job.array_tasks.substr(0, kLongestList);
  if (list.empty()) list = std::to_string(job.array_task) + ",";
  if (list != job.array_tasks) list += "...";
  return std::to_string(job.array_id) + "_[" + list + "]";
}

std::string label_of(const JobFacts& job, std::optional<std::uint32_t> task) {
  return task ? std::to_string(job.array_id) + "_" + std::to_string(*task) : label_of(job);
}

}  // namespace dovetail::explain

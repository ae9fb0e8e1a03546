#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "config/coscheduling.hpp"
#include "text/words.hpp"

// After the standard headers.
#include "host/select/coscheduling.hpp"
#include "host/shared/settings_store.hpp"
#include "host/slurm/handles.hpp"

namespace dovetail::host {
namespace {

using VariableNames = std::set<std::string, std::less<>>;

bool is_coscheduled(const job_record_t& job) {
  return job.part_ptr != nullptr && (job.part_ptr->max_share & ~SHARED_FORCE) > 1 &&
         job.details->share_res == 1 && settings()->coscheduled.contains(view(job.part_ptr->name));
}

VariableNames in_batch_environment(job_record_t& job) {
  std::uint32_t size = 0;
  const XPtr<char*> variables(get_job_env(&job, &size));
  if (!variables) return {};
  // All of them lie in one block, which begins with the first.
  const XString block(*variables);
  VariableNames names;
  for (const char* variable : std::span(variables.get(), size))
    names.emplace(variable_name(view(variable)));
  return names;
}

bool is_from_srun(const job_record_t& job) {
  const std::string_view line = view(job.details->submit_line);
  const std::string_view program = line.substr(0, line.find(' '));
  return program == "srun" || program.ends_with("/srun");
}

/// The variables that ours would overwrite, or nothing if there is no telling. srun keeps its
/// user's own. salloc does not, and shows them only through spank_dovetail.so.
std::optional<VariableNames> own_variables(job_record_t& job) {
  if (job.batch_flag != 0) return in_batch_environment(job);
  if (is_from_srun(job)) return VariableNames();
  for (const char* variable : std::span(job.spank_job_env, job.spank_job_env_size)) {
    if (variable_name(view(variable)) != kOwnSwitchesVariable) continue;
    const auto words = text::split(view(variable), "=,");
    return VariableNames(words.begin(), words.end());
  }
  return std::nullopt;
}

void remove_yield_switches(job_record_t& job) {
  std::uint16_t kept = 0;
  for (char*& variable : std::span(job.details->env_sup, job.details->env_cnt)) {
    XString taken(std::exchange(variable, nullptr));
    if (std::ranges::count(kYieldSwitches, view(taken.get())) == 0)
      job.details->env_sup[kept++] = taken.release();
  }
  job.details->env_cnt = kept;
  // The tasks of an array would share an empty one, and each would free it.
  if (kept == 0) XFree()(static_cast<void*>(std::exchange(job.details->env_sup, nullptr)));
}

}  // namespace

void set_yield_switches(job_record_t& job) {
  if (job.details == nullptr) return;
  // A requeued job may start in another partition.
  remove_yield_switches(job);
  if (!is_coscheduled(job)) return;
  const std::optional<VariableNames> own = own_variables(job);
  if (!own) return;
  auto& details = *job.details;
  for (const std::string_view assignment : kYieldSwitches) {
    if (own->contains(variable_name(assignment))) continue;
    xrecalloc(details.env_sup, details.env_cnt + 1U, sizeof(char*));
    details.env_sup[details.env_cnt++] = make_xstring(assignment).release();
  }
}

}  // namespace dovetail::host

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "placement/span.hpp"

// After the standard headers.
#include "host/slurm/handles.hpp"
#include "host/slurm/span_request.hpp"
#include "host/slurm/span_variable.hpp"

namespace dovetail::host {
namespace {

std::optional<std::string_view> span_option(std::string_view variable) {
  if (!variable.starts_with(kSpanVariable)) return std::nullopt;
  variable.remove_prefix(kSpanVariable.size());
  if (!variable.starts_with('=')) return std::nullopt;
  return variable.substr(1);
}

}  // namespace

bool move_span_to_comment(char**& environment, std::uint32_t& size, char*& comment) {
  if (environment == nullptr) return false;
  const std::span<char*> variables(environment, size);
  for (auto variable = variables.begin(); variable != variables.end(); ++variable) {
    const std::optional<std::string_view> value = span_option(view(*variable));
    if (!value) continue;
    XString joined = make_xstring(comment_with_span(view(comment), *value));
    XFree()(std::exchange(comment, joined.release()));
    // Left in place, it would come back after the user has changed the comment.
    XFree()(std::exchange(*variable, nullptr));
    std::rotate(variable, variable + 1, variables.end());
    // The tasks of an array would share an empty one, and each would free it.
    if (--size == 0) XFree()(static_cast<void*>(std::exchange(environment, nullptr)));
    return true;
  }
  return false;
}

std::optional<Span> span_of(job_record_t& job) {
  if (move_span_to_comment(job.spank_job_env, job.spank_job_env_size, job.comment)) {
    last_job_update = time(nullptr);
  }
  if (job.comment == nullptr) return Span{};
  return parse_span(job.comment).span;
}

}  // namespace dovetail::host

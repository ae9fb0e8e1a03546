#include <cerrno>
#include <optional>
#include <string>
#include <utility>

#include "host/slurm/boundary.hpp"
#include "host/slurm/records.hpp"
#include "host/submit/span_answer.hpp"
#include "host/submit/span_check.hpp"

namespace dovetail::host {
namespace {

int answer(const std::optional<SpanRejection>& rejection, char** message) {
  if (!rejection) return SLURM_SUCCESS;
  log_info("job_submit: " + rejection->message);
  if (message != nullptr) {
    // An earlier plugin may have left a message too.
    const XString earlier(std::exchange(*message, nullptr));
    const std::string start = earlier ? std::string(earlier.get()) + "\n" : "";
    *message = make_xstring(start + rejection->message).release();
  }
  return rejection->code;
}

}  // namespace

int answer_submission(job_desc_msg_t& request, char** message) noexcept {
  return guarded("job_submit", SLURM_SUCCESS,
                 [&] { return answer(check_submitted_span(request), message); });
}

int answer_change(const job_desc_msg_t& change, job_record_t& job, char** message) noexcept {
  // Without accounting, Slurm goes on to take errno for the result of a change of partition.
  const Override as_found(errno, errno);
  return guarded("job_modify", SLURM_SUCCESS,
                 [&] { return answer(check_changed_span(change, job), message); });
}

}  // namespace dovetail::host

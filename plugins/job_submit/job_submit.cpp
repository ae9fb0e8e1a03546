// job_submit/dovetail: refuses an impossible span at submission, and says why.
#include <optional>
#include <string>
#include <utility>

#include "host/boundary.hpp"
#include "host/handles.hpp"
#include "host/span_check.hpp"

namespace {

using namespace dovetail::host;

// `message` is null where Slurm has no way to show one.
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

// A fault of ours lets the job in: the select plugin checks it again.
int modify(const job_desc_msg_t& change, job_record_t& job, char** message) {
  return guarded("job_modify", SLURM_SUCCESS,
                 [&] { return answer(check_changed_span(change, job), message); });
}

}  // namespace

extern "C" {

DOVETAIL_EXPORT extern const char plugin_name[] = "Dovetail job submit plugin";
DOVETAIL_EXPORT extern const char plugin_type[] = "job_submit/dovetail";
DOVETAIL_EXPORT extern const uint32_t plugin_version = SLURM_VERSION_NUMBER;

DOVETAIL_EXPORT int init() {
  log_info("job_submit/dovetail " DOVETAIL_VERSION " checks spans at submission");
  return SLURM_SUCCESS;
}

DOVETAIL_EXPORT int fini() { return SLURM_SUCCESS; }

DOVETAIL_EXPORT int job_submit(job_desc_msg_t* request, uint32_t /*user*/, char** message) {
  return guarded("job_submit", SLURM_SUCCESS,
                 [&] { return answer(check_submitted_span(*request), message); });
}

#if DOVETAIL_SLURM_SINCE(2302)
DOVETAIL_EXPORT int job_modify(job_desc_msg_t* change, job_record_t* job, uint32_t /*user*/,
                               char** message) {
  return modify(*change, *job, message);
}
#else
DOVETAIL_EXPORT int job_modify(job_desc_msg_t* change, job_record_t* job, uint32_t /*user*/) {
  return modify(*change, *job, nullptr);
}
#endif
}

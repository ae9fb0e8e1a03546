// job_submit/dovetail: refuses an impossible span at submission, and says why.
#include "host/slurm/log.hpp"
#include "host/submit/span_answer.hpp"

namespace host = dovetail::host;

extern "C" {

DOVETAIL_EXPORT extern const char plugin_name[] = "Dovetail job submit plugin";
DOVETAIL_EXPORT extern const char plugin_type[] = "job_submit/dovetail";
DOVETAIL_EXPORT extern const uint32_t plugin_version = SLURM_VERSION_NUMBER;

DOVETAIL_EXPORT int init() {
  host::log_info("job_submit/dovetail " DOVETAIL_VERSION " checks spans at submission");
  return SLURM_SUCCESS;
}

DOVETAIL_EXPORT int fini() { return SLURM_SUCCESS; }

DOVETAIL_EXPORT int job_submit(job_desc_msg_t* request, uint32_t /*user*/, char** message) {
  return host::answer_submission(*request, message);
}
}

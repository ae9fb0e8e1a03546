// The entry point of job_submit/dovetail that differs between Slurm's releases.
#include "host/release/capabilities.hpp"
#include "host/submit/span_answer.hpp"

extern "C" {

#if DOVETAIL_SLURM_HAS(JOB_MODIFY_MESSAGE)
DOVETAIL_EXPORT int job_modify(job_desc_msg_t* change, job_record_t* job, uint32_t /*user*/,
                               char** message) {
  return dovetail::host::answer_change(*change, *job, message);
}
#else
DOVETAIL_EXPORT int job_modify(job_desc_msg_t* change, job_record_t* job, uint32_t /*user*/) {
  return dovetail::host::answer_change(*change, *job, nullptr);
}
#endif
}

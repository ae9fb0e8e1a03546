// What job_submit/dovetail returns to Slurm. A fault of ours lets the job in: the select plugin
// checks it again.
#pragma once

#include "host/slurm/export.hpp"
#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host {

// The reason for a refusal is added to `message`, which is null where Slurm could not show one.
DOVETAIL_EXPORT int answer_submission(job_desc_msg_t& request, char** message) noexcept;
DOVETAIL_EXPORT int answer_change(const job_desc_msg_t& change, job_record_t& job,
                                  char** message) noexcept;

}  // namespace dovetail::host

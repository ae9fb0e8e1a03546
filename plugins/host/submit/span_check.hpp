// The work of job_submit/dovetail: telling a user at once, and in words, that a span is impossible.
// The select plugin has the last word, but no way to send a message.
#pragma once

#include <optional>
#include <string>

#include "host/slurm/export.hpp"
#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host {

struct SpanRejection {
  // One of Slurm's error numbers.
  int code = 0;
  std::string message;
};

// Also moves --span into the comment. The caller holds the node and partition read locks.
DOVETAIL_EXPORT std::optional<SpanRejection> check_submitted_span(job_desc_msg_t& request);

// The caller also holds the job write lock.
DOVETAIL_EXPORT std::optional<SpanRejection> check_changed_span(const job_desc_msg_t& change,
                                                                job_record_t& job);

}  // namespace dovetail::host

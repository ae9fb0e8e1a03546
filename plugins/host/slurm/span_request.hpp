// A job's span. The comment is its one home, since that is what `scontrol show job` shows and
// `scontrol update` changes.
#pragma once

#include <cstdint>
#include <optional>

#include "host/slurm/export.hpp"
#include "model/rules.hpp"

// Last: Slurm's macros have everyday names.
#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host {

// Nothing if the request is malformed; parse_span(job.comment) then says why. It may change the
// job's comment, so the caller holds the job write lock.
DOVETAIL_EXPORT std::optional<Span> span_of(job_record_t& job);

// Moves --span from a SPANK environment into the comment. Returns whether it was there.
bool move_span_to_comment(char**& environment, std::uint32_t& size, char*& comment);

}  // namespace dovetail::host

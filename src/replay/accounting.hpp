// From the rows of an accounting log to jobs.
#pragma once

#include "replay/log.hpp"
#include "replay/records.hpp"

namespace dovetail::replay {

/// Throws std::runtime_error if the dates or numbers can be read in two ways.
void add_jobs(const Records& records, const LogHints& hints, Log& log);

}  // namespace dovetail::replay

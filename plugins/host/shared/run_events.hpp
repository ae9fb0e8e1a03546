// Slurm tells the priority plugin that a job has ended or been resized only if it enforces limits.
// It always tells the select plugin, which passes the news on through here.
#pragma once

#include "host/slurm/export.hpp"
#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host {

/// The select plugin is in use, and will make the calls below under the job write lock.
DOVETAIL_EXPORT void promise_run_events() noexcept;
bool run_events_are_promised();

/// The run ends, or goes on at another size.
DOVETAIL_EXPORT void run_ends(job_record_t& job) noexcept;
/// Slurm has taken the node from the job's record, but not yet from its resources.
DOVETAIL_EXPORT void run_shrinks(job_record_t& job, const node_record_t& node) noexcept;

using RunListener = void (*)(job_record_t&) noexcept;
/// Null for none.
void listen_for_run_ends(RunListener listener);

}  // namespace dovetail::host

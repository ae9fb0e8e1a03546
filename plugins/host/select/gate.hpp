// slurmctld starts jobs by itself too, in its main loop and at submission, and knows nothing of
// the plan. Every start passes through the select plugin, so that is where the plan is enforced.
#pragma once

#include "plan/starter.hpp"

#include "host/release/release.hpp"
#include "host/slurm/export.hpp"

namespace dovetail::host {

// What the entry points of the select plugin call.
DOVETAIL_EXPORT bool load_select(const char* plugin_type) noexcept;
DOVETAIL_EXPORT void unload_select(const char* plugin_type) noexcept;
DOVETAIL_EXPORT int test_job(const JobTest& test) noexcept;
DOVETAIL_EXPORT void job_allocated(job_record_t& job) noexcept;
/// `reread`: slurm.conf has been read again, and so should dovetail.conf be.
DOVETAIL_EXPORT void nodes_changed(bool reread) noexcept;

}  // namespace dovetail::host

// What the entry points of the priority plugin call. None of these throws.
#pragma once

#include <cstdint>

#include "host/release/capabilities.hpp"
#include "host/slurm/export.hpp"
#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host::prio {

// Later releases say when to start the passes.
inline constexpr bool kStartsPassesItself = !DOVETAIL_SLURM_HAS(PRIORITY_THREAD_START);

// Outside slurmctld these three do nothing. `plugin_type` is for the log.
DOVETAIL_EXPORT bool load(const char* plugin_type) noexcept;
DOVETAIL_EXPORT void start_passes() noexcept;
DOVETAIL_EXPORT void unload() noexcept;

// slurm.conf has been read again. The caller holds no lock.
DOVETAIL_EXPORT void reconfigure() noexcept;

// These two run under the job write lock.
DOVETAIL_EXPORT std::uint32_t priority_for(job_record_t& job) noexcept;
DOVETAIL_EXPORT void job_ended(job_record_t& job) noexcept;

// The FairShare column of sshare, for the algorithms other than Fair Tree.
DOVETAIL_EXPORT double classic_factor(long double effective_usage,
                                      long double normalized_shares) noexcept;

// The rows of sprio that this user may see, or null for none. Runs under the job, node and
// partition read locks.
DOVETAIL_EXPORT list_t* sprio_rows(uid_t viewer) noexcept;

#if !DOVETAIL_SLURM_HAS(NO_SPRIO_REQUEST)
// The same for the sprio of 22.05, which has the controller filter the rows.
DOVETAIL_EXPORT list_t* sprio_rows(const priority_factors_request_msg_t& request,
                                   uid_t viewer) noexcept;
#endif

}  // namespace dovetail::host::prio

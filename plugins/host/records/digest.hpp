// Slurm's change stamps count whole seconds, and our own writes move them too. Digests tell
// whether anything that the plan rests on has really changed.
#pragma once

#include <cstdint>

#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host {

using Digest = std::uint64_t;

Digest combine(Digest digest, std::uint64_t value);

/// Of all that decides where the job may lie. Jobs with the same one have the same request.
Digest geometry_digest(const job_record_t& job);
/// That, and all else that a user or an administrator can change about it but its priority.
Digest job_digest(const job_record_t& job);

/// Of the jobs, nodes, partitions and reservations. Needs the read locks on all of them.
Digest cluster_digest();
/// Of the licences and the limits, which change without a stamp. Takes the association locks.
Digest limits_digest();

}  // namespace dovetail::host

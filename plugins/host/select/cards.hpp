// Which of a node's GPUs a job gets. The ledger cannot be told, so its choice is put right before
// anything is allocated.
#pragma once

#include <cstdint>
#include <map>

#include "plan/starter.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/live_snapshot.hpp"
#include "host/release/release.hpp"

namespace dovetail::host {

/// How many free GPUs of the job's type are attached to each socket. Empty if gres.conf does not
/// say.
std::map<std::int32_t, std::int32_t> free_gpus_by_socket(const node_record_t& node,
                                                         const job_record_t& job);

/// Gives each node of a job that the ledger has just placed its part of --gpus=N, keeps the job
/// off the types that are booked, and moves its shards to the fullest card that has room.
/// False if a node lacks the cards.
bool correct_cards(job_record_t& job, const Proposal& proposal, const LiveSnapshot& live);

/// Whether its one request for devices is for GPUs, on whichever sockets.
bool asks_only_for_gpus(const job_record_t& job);
/// In place of the ledger, for such a job that has its cores. False if a node lacks the cards.
bool select_gpus(job_record_t& job, const Proposal& proposal, const LiveSnapshot& live);

}  // namespace dovetail::host

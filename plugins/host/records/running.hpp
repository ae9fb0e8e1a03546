#pragma once

#include <map>
#include <tuple>

#include "model/interner.hpp"

// Last: Slurm's macros have everyday names.
#include "host/records/claims.hpp"
#include "host/records/live_snapshot.hpp"

namespace dovetail::host {

/// Reads whose a job is, and fills the snapshot's accounts.
class OwnerReader {
 public:
  explicit OwnerReader(LiveSnapshot& live)
      : membership_(*live.membership), accounts_(live.snapshot.accounts) {}
  Owner of(const job_record_t& job);

 private:
  const Membership& membership_;
  Interner<std::string> accounts_;
  /// By user, group and account.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Owner> admitted_;
};

/// The running and suspended jobs, and when completing nodes will be ready.
void read_running(LiveSnapshot& live, ClaimReader& claims, OwnerReader& owners);

/// What the job's resources hold of each node. Its devices are those allocated to it or, while it
/// is still waiting, those that the ledger has just selected.
Layout layout_of(const job_record_t& job, const LiveSnapshot& live);

bool is_requeueable(const job_record_t& job);

}  // namespace dovetail::host

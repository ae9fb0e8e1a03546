// Fair share over Slurm's associations.
#pragma once

#include "priority/settings.hpp"

#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host::prio {

// Ranks the account tree and stores what sshare shows. Needs the association write lock.
void update_standings(const priority::Settings& settings);

// The factor, from 0 to 1, for jobs of this association. Needs the association read lock.
double fairshare_of(const slurmdb_assoc_rec_t& association, const priority::Settings& settings);

}  // namespace dovetail::host::prio

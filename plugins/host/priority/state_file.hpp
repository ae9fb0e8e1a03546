// The journal in StateSaveLocation.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "priority/journal.hpp"

namespace dovetail::host::prio {

struct SavedState {
  priority::Journal journal;  // never empty; ends with the pass that the saved usage reflects
  priority::Seconds usage_saved_at = 0;
};

SavedState load_state(const std::string& folder);

// A number that changes whenever Slurm saves the usage. The time within the file would not do: a
// pass often falls in the same second. Slurm cannot be saving under the association write lock.
std::int64_t latest_save(const std::string& folder);

// The time that Slurm wrote into that save, or 0.
priority::Seconds usage_saved_at(const std::string& folder);

// Replaces the file in one step. Throws std::system_error, and then leaves the old one.
void save_journal(const std::string& folder, std::span<const priority::Checkpoint> journal);

}  // namespace dovetail::host::prio

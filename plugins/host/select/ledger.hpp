// The ledger is Slurm's own cons_tres plugin, loaded by us. It keeps the books on cores, memory
// and devices, and owns the formats of the state files and the wire.
#pragma once

#include "host/export.hpp"
#include "host/release.hpp"

namespace dovetail::host {

/// Finds the stock plugin in PluginDir. Logs why if it cannot. Loads and unloads may nest.
DOVETAIL_EXPORT bool load_ledger() noexcept;
DOVETAIL_EXPORT void unload_ledger() noexcept;

/// One of its entry points, or null.
DOVETAIL_EXPORT void* ledger_symbol(const char* name) noexcept;

DOVETAIL_EXPORT int ledger_job_test(const JobTest& test);

/// Slurm has just packed our plugin's id. In a state file it is replaced with the ledger's, so that
/// the file opens without us. In a message it stays, since slurmd loads no other select plugin.
DOVETAIL_EXPORT void pack_as_ledger(buf_t* buffer) noexcept;

}  // namespace dovetail::host

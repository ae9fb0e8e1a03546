// The ledger is Slurm's own cons_tres plugin, loaded by us. It keeps the books on cores, memory
// and devices, and owns the formats of the state files and the wire.
#pragma once

#include "host/release/release.hpp"
#include "host/slurm/export.hpp"

namespace dovetail::host {

/// Finds the stock plugin in PluginDir. Logs why if it cannot. Loads and unloads may nest.
DOVETAIL_EXPORT bool load_ledger() noexcept;
DOVETAIL_EXPORT void unload_ledger() noexcept;

/// One of its entry points, or null.
DOVETAIL_EXPORT void* ledger_symbol(const char* name) noexcept;

DOVETAIL_EXPORT int ledger_job_test(const JobTest& test);

/// The plugin_id of select/cons_tres_dovetail in this program. All that we pack bears the ledger's
/// id, so where Slurm loads no other select plugin, we answer to it.
DOVETAIL_EXPORT std::uint32_t named_select_id() noexcept;

/// Slurm has just packed our plugin's id. Replacing it with the ledger's keeps state files and
/// messages readable without us.
DOVETAIL_EXPORT void pack_as_ledger(buf_t* buffer) noexcept;

}  // namespace dovetail::host

// Part of each plugin of the overlay.
#include <cstdint>

#include "host/shared/overlay_check.hpp"

extern "C" const std::uint32_t plugin_version;

namespace {

// Slurm opens a plugin before it compares the versions, and calls nothing if they differ.
[[gnu::constructor]] void when_opened() { dovetail::host::check_overlay(plugin_version); }

}  // namespace

// This runs inside a Slurm of any version. It therefore reads none of Slurm's records, and calls
// only what every release has.
#include "host/shared/overlay_check.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <string>
#include <string_view>

#include "host/shared/settings_store.hpp"
#include "host/slurm/boundary.hpp"
#include "host/slurm/log.hpp"
#include "text/slurm_version.hpp"

// Last: Slurm's macros have everyday names.
#include "host/slurm/slurm_headers.hpp"

namespace dovetail::host {
namespace {

/// Slurm has loaded its authentication plugin by now, and accepts only its own version. 0: unknown.
std::uint32_t running_version() {
  const char* file = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        const std::string_view path = object->dlpi_name;
        if (!path.substr(path.rfind('/') + 1).starts_with("auth_")) return 0;
        *static_cast<const char**>(found) = object->dlpi_name;
        return 1;
      },
      static_cast<void*>(&file));
  void* plugin = file != nullptr ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (plugin == nullptr) return 0;
  const auto* version = static_cast<const std::uint32_t*>(dlsym(plugin, "plugin_version"));
  const std::uint32_t number = version != nullptr ? *version : 0;
  dlclose(plugin);
  return number;
}

}  // namespace

void check_overlay(std::uint32_t built_for) noexcept {
  static std::atomic<bool> reported = false;
  if (std::string_view(program_invocation_short_name) != "slurmctld") return;
  guarded("checking the overlay's version", [&] {
    const std::uint32_t running = running_version();
    if (running == 0 || running == built_for || reported.exchange(true)) return;
    const std::string cause = "the overlay was built for Slurm " + slurm_version_text(built_for) +
                              ", but this is " + slurm_version_text(running);
    const std::string fix = "Rebuild Dovetail for " + slurm_version_text(running) +
                            ", or take the overlay out of PluginDir";
    const std::string path = settings_path();
    struct stat ignored {};
    if (lstat(path.c_str(), &ignored) == 0) {
      fatal("dovetail: %s, so %s would not be obeyed. %s", cause.c_str(), path.c_str(),
            fix.c_str());
    }
    log_error(cause + ", so Slurm's own plugins are in charge. " + fix);
  });
}

}  // namespace dovetail::host

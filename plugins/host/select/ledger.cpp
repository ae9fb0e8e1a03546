#include "host/select/ledger.hpp"

#include <arpa/inet.h>
#include <dlfcn.h>

#include <cerrno>
#include <cstring>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>

#include "host/slurm/boundary.hpp"

namespace dovetail::host {
namespace {

struct Ledger {
  std::mutex mutex;
  int users = 0;
  /// Never closed: the entry points keep what they have looked up.
  void* handle = nullptr;
};

Ledger& ledger() {
  static Ledger instance;
  return instance;
}

/// Null if the folder has no such file, or only our overlay.
void* open_stock_plugin(const std::string& folder) {
  void* handle = dlopen((folder + "/select_cons_tres.so").c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return nullptr;
  const auto* name = static_cast<const char*>(dlsym(handle, "plugin_name"));
  const auto* version = static_cast<const std::uint32_t*>(dlsym(handle, "plugin_version"));
  if (!view(name).starts_with("Dovetail") && version != nullptr &&
      *version == SLURM_VERSION_NUMBER) {
    return handle;
  }
  dlclose(handle);
  return nullptr;
}

void* find_stock_plugin() {
  std::istringstream folders{std::string(view(slurm_conf.plugindir))};
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (void* handle = open_stock_plugin(folder)) return handle;
  }
  throw std::runtime_error("Slurm's own select_cons_tres.so is not in PluginDir=" +
                           std::string(view(slurm_conf.plugindir)) + "; add its folder after ours");
}

}  // namespace

bool load_ledger() noexcept {
  return guarded("loading the select plugin", [] {
    Ledger& state = ledger();
    const std::scoped_lock lock(state.mutex);
    if (state.handle == nullptr) state.handle = find_stock_plugin();
    const auto init = reinterpret_cast<int (*)()>(ledger_symbol("init"));
    if (state.users == 0 && init != nullptr && init() != SLURM_SUCCESS) {
      throw std::runtime_error("Slurm's own select/cons_tres would not start");
    }
    ++state.users;
  });
}

void unload_ledger() noexcept {
  guarded("unloading the select plugin", [] {
    Ledger& state = ledger();
    const std::scoped_lock lock(state.mutex);
    if (state.users == 0 || --state.users > 0) return;
    if (const auto fini = reinterpret_cast<void (*)()>(ledger_symbol("fini"))) fini();
  });
}

void* ledger_symbol(const char* name) noexcept { return dlsym(ledger().handle, name); }

int ledger_job_test(const JobTest& test) {
  static void* const entry_point = ledger_symbol("select_p_job_test");
  // These releases follow a null pointer when they spread a job that has a total of devices.
  constexpr bool kCrashes =
      DOVETAIL_SLURM_HAS(SPREAD_IN_TOPOLOGY) && !DOVETAIL_SLURM_HAS(SAFE_SPREAD);
  const std::uint64_t hidden =
      kCrashes && test.job->gres_list_req != nullptr ? test.job->bit_flags & SPREAD_JOB : 0;
  test.job->bit_flags &= ~hidden;
  const int result = call_job_test(entry_point, test);
  test.job->bit_flags |= hidden;
  return result;
}

std::uint32_t named_select_id() noexcept {
  const std::string_view program = program_invocation_short_name;
  const bool loads_only_ours =
      program == "slurmd" || (program == "slurmstepd" && !DOVETAIL_SLURM_HAS(ALL_SELECT_IN_STEPS));
  return loads_only_ours ? std::uint32_t{SELECT_PLUGIN_CONS_TRES} : kNamedSelectId;
}

void pack_as_ledger(buf_t* buffer) noexcept {
  constexpr std::uint32_t kIdBytes = sizeof(std::uint32_t);
  if (get_buf_offset(buffer) < kIdBytes) return;
  // By hand, since programs that link libslurm come here too, and have no pack32.
  const std::uint32_t id = htonl(SELECT_PLUGIN_CONS_TRES);
  std::memcpy(get_buf_data(buffer) + get_buf_offset(buffer) - kIdBytes, &id, kIdBytes);
}

}  // namespace dovetail::host

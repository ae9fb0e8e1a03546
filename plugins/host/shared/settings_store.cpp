#include "host/shared/settings_store.hpp"

#include <string>

#include "host/slurm/handles.hpp"
#include "host/slurm/log.hpp"

namespace dovetail::host {

std::string settings_path() {
  std::string name = "dovetail.conf";
  return XString(get_extra_conf_path(name.data())).get();
}

SettingsKeeper& settings_keeper() {
  // Never destroyed: other threads may still ask while slurmctld exits.
  static auto* const kept = new SettingsKeeper(
      {.path = settings_path(),
       .saved_path = std::string(view(slurm_conf.state_save_location)) + "/dovetail_settings",
       .log_error = log_error,
       .log_info = log_info});
  return *kept;
}

std::shared_ptr<const Settings> settings() { return settings_keeper().settings(); }

}  // namespace dovetail::host

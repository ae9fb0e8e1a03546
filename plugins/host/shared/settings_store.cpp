#include "host/shared/settings_store.hpp"

#include "config/settings_keeper.hpp"
#include "host/slurm/handles.hpp"
#include "host/slurm/log.hpp"

namespace dovetail::host {
namespace {

SettingsKeeper::Setup setup() {
  std::string name = "dovetail.conf";
  const XString path(get_extra_conf_path(name.data()));
  // Only the controller may write to its state folder.
  const std::string_view folder =
      running_in_slurmctld() ? view(slurm_conf.state_save_location) : "";
  return {.path = path.get(),
          .saved_path = folder.empty() ? "" : std::string(folder) + "/dovetail_settings",
          .log_error = log_error,
          .log_info = log_info};
}

SettingsKeeper& keeper() {
  // Never destroyed: other threads may still ask while slurmctld exits.
  static auto* const kept = new SettingsKeeper(setup());
  return *kept;
}

}  // namespace

std::shared_ptr<const Settings> settings() { return keeper().settings(); }

void reload_settings(const std::function<std::optional<std::string>(const Settings&)>& objection) {
  keeper().reload(objection);
}

}  // namespace dovetail::host

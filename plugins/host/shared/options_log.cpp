#include "host/shared/options_log.hpp"

#include <string>
#include <string_view>

#include "config/slurm_options.hpp"
#include "host/slurm/handles.hpp"
#include "host/slurm/log.hpp"

namespace dovetail::host {
namespace {

void log_remarks(std::string_view key, const char* value) {
  for (const OptionRemark& remark : remarks_on(key, view(value))) {
    const bool harmless =
        remark.kind == OptionRemark::Kind::needless || remark.kind == OptionRemark::Kind::unknown;
    (harmless ? log_info : log_error)(std::string(key) + ": " + remark.text());
  }
}

/// 22.05 has no such key.
const char* preempt_options(const auto& conf) {
  if constexpr (requires { conf.preempt_params; }) {
    return conf.preempt_params;
  } else {
    return nullptr;
  }
}

}  // namespace

// Slurm itself refuses the SelectTypeParameters that would get a remark.
void log_options_without_effect() {
  log_remarks("SchedulerParameters", slurm_conf.sched_params);
  log_remarks("PreemptParameters", preempt_options(slurm_conf));
  log_remarks("TopologyParam", slurm_conf.topology_param);
  log_remarks("SlurmctldParameters", slurm_conf.slurmctld_params);
}

}  // namespace dovetail::host

#pragma once

namespace dovetail::host {

/// Names each scheduling option of slurm.conf that has no effect. Needs the configuration lock.
void log_options_without_effect();

}  // namespace dovetail::host

// Gives sbatch, salloc and srun the option --span, and lets Coschedule=yes reach the jobs of
// salloc.
#include <cerrno>
#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>

#include "config/coscheduling.hpp"
#include "host/slurm/export.hpp"
#include "host/slurm/span_variable.hpp"
#include "placement/span.hpp"

extern "C" {
#include <slurm/slurm_version.h>
#include <slurm/spank.h>
}

namespace {

using dovetail::host::kSpanVariable;

// Slurm's own record of the option. It would pass on to the later components of a heterogeneous
// job, and to every job that is submitted from within this one, whatever their size.
constexpr const char* kSlurmsVariable = "_SLURM_SPANK_OPTION_dovetail_span";

// The value for the component whose options are being read.
std::string asked;

bool in_command() { return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR; }

int take_option(int /*option*/, const char* value, int /*remote*/) noexcept {
  if (!in_command()) return 0;
  try {
    asked = value != nullptr ? value : "";
    const dovetail::ParsedSpan parsed = dovetail::parse_span_option(asked);
    if (parsed.span) return 0;
    slurm_error("dovetail: %s", parsed.error.c_str());
  } catch (const std::exception& failure) {
    slurm_error("dovetail: cannot read --span: %s", failure.what());
  }
  return -1;
}

// salloc lets the controller's variables overwrite its user's, so the controller must know those.
void name_own_switches(spank_t spank) noexcept {
  if (std::string_view(program_invocation_short_name) != "salloc") return;
  try {
    std::string own;
    for (const std::string_view assignment : dovetail::kYieldSwitches) {
      const std::string name(dovetail::variable_name(assignment));
      if (std::getenv(name.c_str()) != nullptr) own += name + ",";
    }
    spank_job_control_setenv(spank, dovetail::kOwnSwitchesVariable.data(), own.c_str(), 1);
  } catch (const std::exception& failure) {
    slurm_error("dovetail: cannot read the environment: %s", failure.what());
  }
}

}  // namespace

extern "C" {

// What the SPANK_PLUGIN macro declares, which C++ would keep inside this file.
DOVETAIL_EXPORT extern const char plugin_name[] = "dovetail";
DOVETAIL_EXPORT extern const char plugin_type[] = "spank";
DOVETAIL_EXPORT extern const unsigned int plugin_version = SLURM_VERSION_NUMBER;
DOVETAIL_EXPORT extern const unsigned int spank_plugin_version = 1;

DOVETAIL_EXPORT int slurm_spank_init(spank_t spank, int /*count*/, char** /*arguments*/) {
  // srun sends its options on to the step's daemon, which warns of any that it does not know.
  if (!in_command() && spank_context() != S_CTX_REMOTE) return 0;
  static char name[] = "span";
  static char argument[] = "request";
  static char usage[] =
      "lay a new allocation out as ptile=CORES (so many on every node), block=CORES (a multiple on "
      "every node), hosts=1 or fullnode";
  spank_option option{name, argument, usage, 1, 0, take_option};
  return spank_option_register(spank, &option) == ESPANK_SUCCESS ? 0 : -1;
}

// Runs once for each component of a job.
DOVETAIL_EXPORT int slurm_spank_init_post_opt(spank_t spank, int /*count*/, char** /*arguments*/) {
  if (!in_command()) return 0;
  name_own_switches(spank);
  spank_job_control_unsetenv(spank, kSlurmsVariable);
  spank_job_control_unsetenv(spank, kSpanVariable.data());
  if (asked.empty()) return 0;
  if (spank_context() == S_CTX_LOCAL && std::getenv("SLURM_JOB_ID") != nullptr) {
    slurm_info("dovetail: --span lays out a new allocation, and has no effect on a step");
  }
  const spank_err_t result =
      spank_job_control_setenv(spank, kSpanVariable.data(), asked.c_str(), 1);
  asked.clear();
  return result == ESPANK_SUCCESS ? 0 : -1;
}
}

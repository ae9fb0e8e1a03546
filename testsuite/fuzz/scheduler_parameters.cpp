#include "config/slurm_options.hpp"
#include "fuzz.hpp"
#include "plan/policy.hpp"

void fuzz(std::string_view input) {
  const dovetail::SchedulerParameters read = dovetail::parse_scheduler_parameters(input);
  require(read.policy.min_age_to_book >= 0);
  for (const dovetail::OptionRemark& remark : dovetail::remarks_on("SchedulerParameters", input)) {
    for (const std::string& option : remark.options)
      require(input.find(option) != std::string_view::npos);
  }
}

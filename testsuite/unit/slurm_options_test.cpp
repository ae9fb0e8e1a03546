#include "config/slurm_options.hpp"

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "config/file.hpp"
#include "text/words.hpp"
#include "unit/test.hpp"

using namespace dovetail;

namespace {

/// The entries of the indented lists under a key of slurm.conf(5).
std::vector<std::string> options_in(std::string_view manual, std::string_view key) {
  std::vector<std::string> options;
  bool inside = false;
  bool is_heading = false;
  int depth = 0;
  for (const std::string_view line : text::split(manual, "\n")) {
    depth += (line.starts_with(".RS") ? 1 : 0) - (line.starts_with(".RE") ? 1 : 0);
    if (is_heading && line.starts_with("\\fB")) {
      const std::string_view name = line.substr(3, line.find_first_of("\\=", 3) - 3);
      if (inside && depth <= 0) break;
      if (inside && depth == 1 && !name.starts_with("NOTE")) options.emplace_back(name);
      if (!inside) depth = 0;
      inside = inside || name == key;
    }
    is_heading = line.starts_with(".TP");
  }
  return options;
}

std::string all_remarks(std::string_view key, std::string_view value) {
  std::string lines;
  for (const OptionRemark& remark : remarks_on(key, value)) lines += remark.text() + "\n";
  return lines;
}

}  // namespace

// SLURM_MANUAL in the environment names the page of another release.
TEST(every_option_in_slurms_manual_is_honoured_or_named_with_a_reason) {
  const char* other = std::getenv("SLURM_MANUAL");
  const std::string manual = from_disk(other != nullptr ? other : SLURM_MANUAL).value();
  ck_assert_uint_gt(options_in(manual, "SchedulerParameters").size(), 60);
  for (const std::string_view key : kOptionKeys) {
    const std::vector<std::string> options = options_in(manual, key);
    ck_assert(!options.empty() || manual.find(key) == std::string::npos);
    for (const std::string& option : options) {
      for (const OptionRemark& remark : remarks_on(key, option + "=1"))
        ck_assert_msg(remark.kind != OptionRemark::Kind::unknown, "%s", option.c_str());
    }
  }
}

TEST(options_without_effect_are_grouped_by_their_reason) {
  const std::string found = all_remarks(
      "SchedulerParameters",
      "bf_window=9,Defer,novel=1, bf_interval=5,bf_interval=-1,bf_max_job_user=-1,bf_max_job_part,"
      "bf_max_job_start=99999999999,bf_hetjob_prio=min,max_array_tasks=9");
  ck_assert_str_eq(
      found.c_str(),
      "ignored, since the whole queue is planned at every change: bf_window=9, bf_interval=5\n"
      "ignored, since they pace only Slurm's own loop, and the planner starts a job as soon as it "
      "fits: Defer\n"
      "ignored, since Dovetail knows no such option (Slurm may still read it): novel=1\n"
      "ignored, since the value is not a count: bf_max_job_user=-1, bf_max_job_part, "
      "bf_max_job_start=99999999999\n");
  ck_assert(all_remarks("SlurmctldParameters", "idle_on_node_suspend,max_powered_nodes=9")
                .ends_with("past the limit: max_powered_nodes=9\n"));
}

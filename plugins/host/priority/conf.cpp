#include "host/priority/conf.hpp"

#include <string>
#include <vector>

#include "host/shared/settings_store.hpp"
#include "host/slurm/log.hpp"
#include "priority/responsive.hpp"

#include "host/release/priority.hpp"

namespace dovetail::host::prio {
namespace {

struct TresWeights {
  std::string text;
  int kinds = 0;
  std::vector<double> values;
};

// Never destroyed, as slurmctld may exit while its threads still run.
TresWeights& tres_weights() {
  static auto* const weights = new TresWeights;
  return *weights;
}

bool has_flag(std::uint64_t flag) { return (slurm_conf.priority_flags & flag) != 0; }

priority::Algorithm algorithm() {
  if (has_flag(PRIORITY_FLAGS_FAIR_TREE)) return priority::Algorithm::fair_tree;
  return has_flag(PRIORITY_FLAGS_DEPTH_OBLIVIOUS) ? priority::Algorithm::depth_oblivious
                                                  : priority::Algorithm::classic;
}

priority::ResetPeriod reset_period() {
  switch (slurm_conf.priority_reset_period) {
    case PRIORITY_RESET_DAILY:
      return priority::ResetPeriod::daily;
    case PRIORITY_RESET_WEEKLY:
      return priority::ResetPeriod::weekly;
    case PRIORITY_RESET_MONTHLY:
      return priority::ResetPeriod::monthly;
    case PRIORITY_RESET_QUARTERLY:
      return priority::ResetPeriod::quarterly;
    case PRIORITY_RESET_YEARLY:
      return priority::ResetPeriod::yearly;
    default:
      return priority::ResetPeriod::never;
  }
}

priority::Settings settings() {
  return {
      .weights = {.age = slurm_conf.priority_weight_age,
                  .association = slurm_conf.priority_weight_assoc,
                  .fairshare = slurm_conf.priority_weight_fs,
                  .job_size = slurm_conf.priority_weight_js,
                  .partition = slurm_conf.priority_weight_part,
                  .qos = slurm_conf.priority_weight_qos,
                  .tres = tres_weights().values},
      .algorithm = algorithm(),
      .reset_period = reset_period(),
      .max_age = slurm_conf.priority_max_age,
      .half_life = slurm_conf.priority_decay_hl,
      .dampening = slurm_conf.fs_dampening_factor,
      .favor_small = slurm_conf.priority_favor_small != 0,
      .size_relative_to_time = has_flag(PRIORITY_FLAGS_SIZE_RELATIVE),
      .normalize_association = !has_flag(PRIORITY_FLAGS_NO_NORMAL_ASSOC),
      .normalize_partition = !has_flag(PRIORITY_FLAGS_NO_NORMAL_PART),
      .normalize_qos = !has_flag(PRIORITY_FLAGS_NO_NORMAL_QOS),
      .normalize_tres = !has_flag(PRIORITY_FLAGS_NO_NORMAL_TRES),
  };
}

std::uint32_t responsive_weight() {
  const auto ours = host::settings();
  if (!ours->orders_responsively()) return 0;
  return ours->responsive_weight.value_or(default_responsive_weight(settings().weights));
}

}  // namespace

Conf current_conf() {
  return {
      .settings = settings(),
      .cluster = {.nodes = node_count(), .cpus = cluster_cpus},
      .responsive_weight = responsive_weight(),
      .accrue_always = has_flag(PRIORITY_FLAGS_ACCRUE_ALWAYS),
      .calculate_running = has_flag(PRIORITY_FLAGS_CALCULATE_RUNNING),
      .increase_only = has_flag(PRIORITY_FLAGS_INCR_ONLY),
      .limits_enforced = (accounting_enforce & ACCOUNTING_ENFORCE_LIMITS) != 0,
      .log_each_job = (slurm_conf.debug_flags & DEBUG_FLAG_PRIO) != 0,
  };
}

void refresh_tres_weights() {
  TresWeights fresh{.text = std::string(view(slurm_conf.priority_weight_tres)),
                    .kinds = slurmctld_tres_cnt};
  if (fresh.text == tres_weights().text && fresh.kinds == tres_weights().kinds) return;
  const XPtr<double> parsed(slurm_get_tres_weight_array(fresh.text.data(), fresh.kinds, false));
  if (parsed) {
    fresh.values.assign(parsed.get(), parsed.get() + fresh.kinds);
  } else if (!fresh.text.empty()) {
    log_error("PriorityWeightTRES=" + fresh.text + " counts for nothing until it is corrected");
  }
  tres_weights() = std::move(fresh);
}

}  // namespace dovetail::host::prio

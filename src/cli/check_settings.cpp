#include <fmt/core.h>

#include <set>

#include "cli/check.hpp"
#include "config/refusal.hpp"
#include "config/rules_in_force.hpp"
#include "config/slurm_options.hpp"
#include "host/release/client.hpp"
#include "plan/policy.hpp"
#include "priority/weight_check.hpp"
#include "replay/ranking.hpp"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

using Level = Finding::Level;

std::string joined(const std::vector<std::string>& words, std::string_view separator = ", ") {
  std::string text;
  for (const std::string& word : words) text.append(text.empty() ? "" : separator).append(word);
  return text;
}

bool mentions(const SlurmOptions& options, std::string_view key, std::string_view word) {
  return text::lower(options.text(key)).find(word) != std::string::npos;
}

std::int32_t usable_cores(const SlurmNodeKind& kind) {
  return static_cast<std::int32_t>(
      std::max<std::int64_t>(1, kind.cores() - kind.options.number("CoreSpecCount", 0)));
}

void review_scheduler(const SlurmOptions& options, CheckReport& report) {
  using Kind = OptionRemark::Kind;
  for (const std::string_view key : kOptionKeys) {
    for (const OptionRemark& remark : remarks_on(key, options.text(key))) {
      const Level level = remark.kind == Kind::needless ? Level::note : Level::warning;
      report.add(remark.kind == Kind::invalid ? Level::error : level, std::string(key),
                 remark.text());
      if (remark.kind != Kind::needless && remark.kind != Kind::unsupported) continue;
      report.ignored_options.insert(report.ignored_options.end(), remark.options.begin(),
                                    remark.options.end());
    }
  }
  if (!parse_scheduler_parameters(options.text("SchedulerParameters")).policy.enabled) {
    report.add(Level::warning, "SchedulerParameters", "bf_interval=-1 switches the planner off");
  }
}

void review_types(const SlurmOptions& options, CheckReport& report) {
  const bool linear_by_default = records::kLinearByDefault && options.find("SelectType") == nullptr;
  if (linear_by_default || mentions(options, "SelectType", "linear")) {
    report.add(Level::warning, "SelectType",
               "Slurm cannot carry jobs over from select/linear, so let the cluster run empty "
               "first. Then set "
               "SelectTypeParameters=CR_Core_Memory; OverSubscribe=EXCLUSIVE keeps whole nodes");
  }
  if (mentions(options, "PriorityType", "basic")) {
    report.add(Level::warning, "PriorityType",
               "jobs no longer run in the order of submission once PriorityWeight keys are set");
  }
  if (mentions(options, "TopologyPlugin", "block") ||
      mentions(options, "TopologyPlugin", "torus")) {
    report.add(Level::warning, "TopologyPlugin",
               "Dovetail's placement knows topology/tree, and from Slurm 24.11 topology/block");
  }
  report.needs_overlay.emplace_back("heterogeneous jobs");
  if (records::kReservesCoresByStockName)
    report.needs_overlay.emplace_back("reservations of cores (CoreCnt=)");
  if (has_accounting(options)) {
    report.needs_overlay.emplace_back(
        "commands with -M, or a federation, from hosts without Dovetail");
  }
}

void review_weights(const SlurmConf& conf, CheckReport& report) {
  replay::Priorities priorities = replay::priorities_from(conf);
  priorities.settings.weights.tres = priorities.tres_weights;
  std::vector<std::uint32_t> factors;
  for (const SlurmPartition& partition : conf.partitions) {
    const std::int64_t factor =
        partition.options.number("PriorityJobFactor", partition.options.number("Priority", 1));
    factors.push_back(static_cast<std::uint32_t>(factor));
  }
  priority::LevelsInUse levels;
  for (const std::uint32_t factor : factors) {
    levels.partitions.push_back(priority::level_of(factor, std::ranges::max(factors)));
  }
  for (const priority::WeightWarning& warning :
       priority::check_weights(priorities.settings, levels)) {
    report.add(Level::warning, "priorities", warning.subject + ", " + warning.problem);
  }
}

void review_names(const SlurmConf& conf, const Settings& settings, CheckReport& report) {
  for (const auto& [name, rules] : settings.partition_rules) {
    if (std::ranges::count(conf.partitions, name, &SlurmPartition::name) > 0) continue;
    report.add(Level::warning, "dovetail.conf", "slurm.conf has no partition " + text::quote(name));
  }
  std::set<std::string_view> known;
  std::set<const std::vector<int>*> reported;
  for (const SlurmNode& node : conf.nodes) {
    known.insert(node.name);
    const std::vector<int>* domains = settings.core_domains(node.name);
    if (domains == nullptr || std::ssize(*domains) == node.kind->cores() ||
        !reported.insert(domains).second)
      continue;
    report.add(
        Level::warning, "dovetail.conf",
        fmt::format("the topology of {} has {} cores and slurm.conf says {}, so it is not used",
                    node.name, domains->size(), node.kind->cores()));
  }
  for (const auto& [name, topology] : settings.node_topologies) {
    if (known.contains(name)) continue;
    report.add(Level::warning, "dovetail.conf", "slurm.conf has no node " + text::quote(name));
    break;
  }
}

void review_coscheduling(const SlurmConf& conf, const Settings& settings, CheckReport& report) {
  for (const SlurmPartition& partition : conf.partitions) {
    const SlurmOptions& options = partition.options;
    const std::string sharing =
        text::lower(options.text(options.find("Shared") != nullptr ? "Shared" : "OverSubscribe"));
    const bool shares =
        (sharing.starts_with("force") || sharing.starts_with("yes")) && !sharing.ends_with(":1");
    if (shares || !settings.coscheduled.contains(partition.name)) continue;
    report.add(Level::warning, "dovetail.conf",
               "Coschedule=yes has no effect in " + text::quote(partition.name) +
                   ", as its OverSubscribe lets no jobs share a core");
  }
}

void review_classes(const SlurmConf& conf, const Settings& settings, CheckReport& report) {
  if (settings.classes.empty()) return;
  ClusterOutline cluster{.has_accounting = has_accounting(conf.options)};
  for (const SlurmNode& node : conf.nodes) {
    cluster.usable_cores.push_back(usable_cores(*node.kind));
    cluster.features.push_back(joined(node.kind->features, ","));
    cluster.names.push_back(node.name);
    cluster.gres.emplace_back(node.kind->options.text("Gres"));
  }
  const std::optional<std::string> refusal = refusal_of(settings, cluster);
  report.add(refusal ? Level::error : Level::ok, "classes",
             refusal.value_or("the cluster can honour what they own"));
}

std::vector<Node> nodes_of(const SlurmConf& conf) {
  std::vector<Node> nodes;
  nodes.reserve(conf.nodes.size());
  for (const SlurmNode& node : conf.nodes) {
    nodes.push_back({.name = node.name,
                     .capacity = {usable_cores(*node.kind)},
                     .cores_per_socket = node.kind->cores_per_socket});
  }
  return nodes;
}

std::vector<std::string> blocks_of(const PlacementRules& rules) {
  std::vector<std::string> blocks;
  blocks.reserve(rules.block_cores.size());
  for (const std::int32_t cores : rules.block_cores) blocks.push_back(std::to_string(cores));
  return blocks;
}

std::string as_settings(const PlacementRules& rules) {
  return fmt::format(
      "SingleNodeCores={} LargeNodeCores={} HybridBlockCores={} FullNodesFromCores={} "
      "BlockCores={} OtherBlockCores={}",
      rules.single_node_cores, rules.large_node_cores, rules.hybrid_block_cores,
      rules.full_nodes_from_cores,
      rules.block_cores.empty() ? "none" : joined(blocks_of(rules), ","), rules.other_block_cores);
}

std::string in_words(const PlacementRules& rules) {
  if (!rules.enabled) return "none";
  const std::vector<std::string> blocks = blocks_of(rules);
  return fmt::format("one node up to {} cores, {}; {}", rules.single_node_cores,
                     blocks.empty() ? "no blocks" : "blocks of " + joined(blocks),
                     rules.wait == 0 ? "no job waits for them"
                     : rules.wait < kNever
                         ? fmt::format("a job waits up to {} min for them", rules.wait / kMinute)
                         : "jobs wait for them");
}

void review_rules(const SlurmConf& conf, const Settings& settings, CheckReport& report) {
  const std::vector<Node> nodes = nodes_of(conf);
  for (const SlurmPartition& partition : conf.partitions) {
    report.add(Level::ok, "rules in " + partition.name,
               in_words(rules_in_force(settings, partition.name, nodes, partition.nodes)));
  }
}

}  // namespace

bool has_accounting(const SlurmOptions& options) {
  return mentions(options, "AccountingStorageType", "slurmdbd");
}

void review_settings(const SlurmConf& conf, const Settings& settings, CheckReport& report) {
  review_scheduler(conf.options, report);
  review_types(conf.options, report);
  review_weights(conf, report);
  review_names(conf, settings, report);
  review_coscheduling(conf, settings, report);
  review_classes(conf, settings, report);
  review_rules(conf, settings, report);
}

void suggest_rules(const SlurmConf& conf, const Settings& settings, CheckReport& report) {
  const std::vector<Node> nodes = nodes_of(conf);
  std::set<NodeIndex> used;
  for (const SlurmPartition& partition : conf.partitions)
    used.insert(partition.nodes.begin(), partition.nodes.end());
  if (used.empty()) return;
  const std::string common =
      as_settings(rules_for_nodes(settings, nodes, NodeSet(used.begin(), used.end())));
  report.suggested_rules.push_back(common);
  for (const SlurmPartition& partition : conf.partitions) {
    const std::string own = as_settings(rules_for_nodes(settings, nodes, partition.nodes));
    if (partition.nodes.empty() || own == common) continue;
    report.suggested_rules.push_back("PartitionName=" + partition.name + " " + own);
  }
  if (settings.node_topologies.empty()) {
    report.add(Level::note, "block sizes",
               "they follow the sockets. For NUMA and L3 domains, give each kind of node its "
               "`lstopo --whole-system` XML with NodeName= Topology= in dovetail.conf");
  }
}

}  // namespace dovetail::cli

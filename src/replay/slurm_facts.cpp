#include "replay/slurm_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>

#include "config/lines.hpp"
#include "placement/footprint.hpp"
#include "replay/dates.hpp"
#include "replay/table.hpp"
#include "replay/values.hpp"
#include "text/amounts.hpp"
#include "text/hostlist.hpp"
#include "text/options.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

bool mentions(const SlurmOptions& options, std::string_view key, std::string_view part) {
  return text::lower(options.text(key)).find(part) != std::string::npos;
}

/// The keys that the cluster and a partition have in common. Each leaves `facts` alone if it is not
/// set.
void read_shared_keys(const SlurmOptions& options, auto& facts) {
  constexpr std::string_view kSelect = "SelectTypeParameters";
  if (mentions(options, kSelect, "cr_cpu")) facts.grain = Grain::cpu;
  if (mentions(options, kSelect, "cr_core_memory") || has_word(options, kSelect, "CR_Core"))
    facts.grain = Grain::core;
  if (mentions(options, kSelect, "cr_socket")) facts.grain = Grain::socket;
  facts.books_memory = options.text(kSelect).empty() || mentions(options, kSelect, "memory");
  facts.least_loaded |= has_word(options, kSelect, "CR_LLN") || has_word(options, "LLN", "YES");
  if (const std::int64_t mb = options.number("DefMemPerNode", 0); mb > 0)
    facts.default_memory = {mb, false};
  if (const std::int64_t mb = options.number("DefMemPerCPU", 0); mb > 0)
    facts.default_memory = {mb, true};
  facts.cpus_per_gpu = options.number("DefCpuPerGPU", facts.cpus_per_gpu);
  facts.memory_per_gpu_mb = options.number("DefMemPerGPU", facts.memory_per_gpu_mb);
  if (options.find("PreemptMode") != nullptr)
    facts.preemption = preempt_mode_in(options.text("PreemptMode"));
  facts.preempt_flags = {has_word(options, "PreemptMode", "WITHIN"),
                         has_word(options, "PreemptMode", "PRIORITY")};
}

ConfigFacts config_of(const SlurmOptions& options) {
  ConfigFacts config;
  read_shared_keys(options, config);
  if (has_word(options, "SelectType", "select/linear")) config.grain = Grain::node;
  config.scheduler_parameters = options.text("SchedulerParameters");
  config.preempt_parameters = options.text("PreemptParameters");
  config.preempts_by_tier = has_word(options, "PreemptType", "preempt/partition_prio");
  config.preempts_by_qos = has_word(options, "PreemptType", "preempt/qos");
  for (const char* word : {"limits", "safe", "all"})
    config.enforces_limits |= has_word(options, "AccountingStorageEnforce", word);
  return config;
}

NodeFacts node_of(const SlurmNode& node) {
  const SlurmNodeKind& kind = *node.kind;
  const std::string state = text::lower(kind.options.text("State"));
  NodeFacts facts;
  facts.name = node.name;
  facts.cores = saturated(kind.cores() - kind.options.number("CoreSpecCount", 0));
  facts.memory_mb = saturated(kind.memory_mb - kind.options.number("MemSpecLimit", 0));
  facts.threads_per_core = std::max(1, kind.cpus / kind.cores());
  facts.cores_per_socket = kind.cores_per_socket;
  facts.weight = kind.weight;
  facts.features = kind.features;
  facts.devices = by_kind(parse_devices(kind.options.text("Gres")));
  facts.usable = state != "down" && state != "drain" && state != "future";
  return facts;
}

PartitionFacts partition_of(const SlurmPartition& partition, const ConfigFacts& config) {
  const SlurmOptions& options = partition.options;
  PartitionFacts facts = partition_under(config);
  read_shared_keys(options, facts);
  facts.selects_differently = options.find("SelectTypeParameters") != nullptr;
  facts.name = partition.name;
  facts.nodes = partition.nodes;
  facts.qos = text::lower(options.text("QOS"));
  facts.tier =
      static_cast<std::uint32_t>(options.number("PriorityTier", options.number("Priority", 1)));
  facts.min_nodes = saturated(options.number("MinNodes", 0));
  facts.max_nodes = saturated(options.number("MaxNodes", kUnlimited));
  facts.max_cpus_per_node = saturated(options.number("MaxCPUsPerNode", kUnlimited));
  facts.max_time = duration_in(options, "MaxTime", kYear);
  facts.exclusive = has_word(options, "OverSubscribe", "EXCLUSIVE") ||
                    has_word(options, "Shared", "EXCLUSIVE") ||
                    has_word(options, "Exclusive", "NODE");
  facts.exclusive_user =
      has_word(options, "ExclusiveUser", "YES") || has_word(options, "Exclusive", "USER");
  return facts;
}

void note_gaps(const SlurmOptions& options, std::set<std::string>& gaps) {
  for (const char* key : {"OverTimeLimit", "GraceTime", "PreemptExemptTime", "SuspendTime",
                          "MaxMemPerCPU", "JobSubmitPlugins", "PrioritySiteFactorPlugin"}) {
    if (options.text(key).find_first_not_of("0:") != std::string_view::npos) gaps.insert(key);
  }
  for (const char* key : {"OverSubscribe", "Shared"}) {
    if (mentions(options, key, "force") || mentions(options, key, "yes"))
      gaps.insert("OverSubscribe, except under the policy gang");
  }
  if (mentions(options, "PreemptMode", "suspend") || mentions(options, "PreemptMode", "cancel")) {
    gaps.insert("PreemptMode=SUSPEND and CANCEL, as a job that is preempted is requeued");
  }
}

class NodeNames {
 public:
  explicit NodeNames(const std::vector<NodeFacts>& nodes) {
    for (NodeIndex node = 0; node < nodes.size(); ++node) positions_[nodes[node].name] = node;
  }

  /// Without those that slurm.conf lacks.
  [[nodiscard]] std::set<NodeIndex> find(const std::vector<std::string>& names) const {
    std::set<NodeIndex> nodes;
    for (const std::string& name : names) {
      if (const auto found = positions_.find(name); found != positions_.end())
        nodes.insert(found->second);
    }
    return nodes;
  }

 private:
  std::map<std::string_view, NodeIndex> positions_;
};

}  // namespace

Facts facts_from(const SlurmConf& conf) {
  Facts facts;
  std::set<std::string> gaps;
  facts.config = config_of(conf.options);
  note_gaps(conf.options, gaps);
  for (const SlurmNode& node : conf.nodes) facts.nodes.push_back(node_of(node));
  for (const SlurmPartition& partition : conf.partitions) {
    facts.partitions.push_back(partition_of(partition, facts.config));
    note_gaps(partition.options, gaps);
  }
  if (conf.partitions.empty()) {
    SlurmPartition all{"all", NodeSet(conf.nodes.size()), {}};
    std::iota(all.nodes.begin(), all.nodes.end(), 0);
    facts.partitions.push_back(partition_of(all, facts.config));
  }
  for (const auto& [name, total] : parse_licences(conf.options.text("Licenses")))
    facts.licences.push_back({name, total});
  facts.gaps.assign(gaps.begin(), gaps.end());
  return facts;
}

void read_switches(std::string_view contents, const std::string& file, bool optional,
                   std::vector<NodeFacts>& nodes) {
  const NodeNames names(nodes);
  std::vector<SwitchFacts> switches;
  std::map<std::string, std::size_t> positions;
  std::vector<std::pair<std::size_t, std::string>> links;
  for (const config::Line& line : config::split_lines(contents, file)) {
    switches.emplace_back();
    for (const config::Field& field : config::split_fields(line, file)) {
      if (field.is("SwitchName")) positions[field.value] = switches.size() - 1;
      for (std::string& child : field.is("Switches") ? field.hosts() : Names())
        links.emplace_back(switches.size() - 1, std::move(child));
      if (!field.is("Nodes")) continue;
      const std::set<NodeIndex> below = names.find(field.hosts());
      switches.back() = {true, {below.begin(), below.end()}};
    }
  }
  // A switch may be listed before those below it, so the nodes rise by one level in each round.
  for (bool grown = true; std::exchange(grown, false);) {
    for (const auto& [parent, child] : links) {
      if (!positions.contains(child))
        throw ConfigError(file, 0, "Switches", "there is no switch " + text::quote(child));
      NodeSet both;
      std::ranges::set_union(switches[parent].nodes, switches[positions[child]].nodes,
                             std::back_inserter(both));
      grown = grown || both.size() > switches[parent].nodes.size();
      switches[parent].nodes = std::move(both);
    }
  }
  number_switches(switches, optional, nodes);
}

std::vector<ReservationFacts> read_reservations(TextFile file, const std::string& zone,
                                                const std::vector<NodeFacts>& nodes) {
  if (heading_key(file.take_line().value_or("")) != "nametimestarttimeendnodename") {
    throw std::runtime_error(
        "line 1: this is not from `sacctmgr -P show reservation "
        "format=Name,TimeStart,TimeEnd,NodeNames`");
  }
  const NodeNames names(nodes);
  DateReader dates(DateOrder::unknown, zone);
  std::vector<ReservationFacts> reservations;
  read_csv(file, '|', [&](Cells& cells, std::uint32_t line) {
    cells.resize(4);
    const std::optional<Instant> start = dates.read(cells[1]);
    const std::optional<Instant> end = dates.read(cells[2]);
    if (!start || !end)
      throw std::runtime_error(fmt::format("line {}: {} is not a date with a time of day", line,
                                           text::quote(cells[start ? 2 : 1])));
    const std::set<NodeIndex> own =
        names.find(is_missing(cells[3]) ? Names() : expand_hostlist(cells[3]));
    if (own.empty() || end->time <= start->time) return;
    ReservationFacts& reservation = reservations.emplace_back();
    reservation.name = cells[0];
    reservation.start = start->time;
    reservation.end = end->time;
    reservation.nodes.assign(own.begin(), own.end());
  });
  return reservations;
}

PreemptMode preempt_mode_in(std::string_view words) {
  for (const char* word : {"requeue", "cancel", "suspend"}) {
    if (text::option_value(words, word)) return PreemptMode::remove;
  }
  return PreemptMode::off;
}

Seconds duration_in(const SlurmOptions& options, std::string_view key, Seconds if_absent) {
  const SlurmOptions::Entry* entry = options.find(key);
  if (entry == nullptr) return if_absent;
  if (has_word(options, key, "UNLIMITED") || has_word(options, key, "INFINITE")) return kYear;
  const std::optional<Seconds> length = parse_duration(entry->value, kMinute);
  if (length.value_or(-1) >= 0) return *length;
  throw ConfigError(entry->file, entry->line, entry->key,
                    text::quote(entry->value) + " is not a length of time");
}

std::map<std::string, double> weights_in(const SlurmOptions& options, std::string_view key) {
  std::map<std::string, double> weights;
  for (const std::string_view item : text::split(options.text(key), ",")) {
    const std::size_t equals = item.find('=');
    const std::string_view value = item.substr(equals + 1);
    const std::size_t letter = std::min(value.find_first_of("KMGTPkmgtp"), value.size());
    const std::optional<double> weight = parse_number(value.substr(0, letter));
    const std::optional<double> unit = parse_megabytes("1" + std::string(value.substr(letter)));
    if (!weight || !unit || *weight < 0) {
      const SlurmOptions::Entry& entry = *options.find(key);
      throw ConfigError(entry.file, entry.line, entry.key, text::quote(value) + " is not a number");
    }
    weights[text::lower(text::trim(item.substr(0, equals)))] = *weight / *unit;
  }
  return weights;
}

bool has_word(const SlurmOptions& options, std::string_view key, std::string_view word) {
  return std::ranges::any_of(text::split(options.text(key), ","),
                             [word](auto given) { return text::same_word(given, word); });
}

}  // namespace dovetail::replay

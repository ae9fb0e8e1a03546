#include "config/keys.hpp"

#include <algorithm>
#include <array>

#include "config/calendar_words.hpp"
#include "text/words.hpp"

namespace dovetail::config {
namespace {

/// Far above real use, and low enough that sums and small multiples fit in 32 bits.
constexpr std::int32_t kMost = 100'000'000;
constexpr std::size_t kMostBlockSizes = 64;
constexpr std::size_t kMostGoals = 16;

template <typename Target>
struct Key {
  std::string_view name;
  void (*set)(const Field&, Target&);
};

struct RuleKey {
  std::string_view name;
  /// The rule that it sets, or null.
  bool GivenRules::*rule;
  void (*set)(const Field&, PlacementRules&);
};

std::vector<std::int32_t> block_sizes(const Field& field) {
  if (field.value == "0" || text::same_word(field.value, "none")) return {};
  const std::vector<std::string_view> pieces = text::split(field.value, ", \t");
  if (pieces.empty()) field.refuse("needs sizes such as 12,6,5,4, or none");
  if (pieces.size() > kMostBlockSizes) {
    field.refuse("takes at most " + std::to_string(kMostBlockSizes) + " sizes");
  }
  std::vector<std::int32_t> sizes;
  Field size = field;
  for (const std::string_view piece : pieces) {
    size.value = piece;
    sizes.push_back(size.number(1, kMost));
  }
  return sizes;
}

/// Features joined by & and |, without blanks.
std::string constraint(const Field& field) {
  const auto in_feature = [](char c) {
    return text::is_alphanumeric(c) || std::string_view("_-.:+").find(c) != std::string_view::npos;
  };
  std::string result;
  std::string_view rest = field.value;
  while (true) {
    const std::size_t end = rest.find_first_of("&|");
    const std::string_view feature = text::trim(rest.substr(0, end));
    if (feature.empty() || !std::ranges::all_of(feature, in_feature)) {
      field.refuse(text::quote(field.value) + " is not node features joined by & and |");
    }
    result += feature;
    if (end == std::string_view::npos) return result;
    result += rest[end];
    rest.remove_prefix(end + 1);
  }
}

/// Slurm keeps accounts and QOS in lower case.
std::vector<std::string> lower_names(const Field& field) {
  std::vector<std::string> names = field.names();
  for (std::string& name : names) name = text::lower(name);
  return names;
}

/// "node", "cores", "gpu" or "gpu:a100".
void set_unit(const Field& field, ServiceClass& to) {
  const std::size_t colon = field.value.find(':');
  Field word = field;
  word.value = field.value.substr(0, colon);
  if (word.value.size() > 1 && text::lower(word.value.back()) == 's') word.value.pop_back();
  to.unit = static_cast<ServiceClass::Unit>(word.choice({"node", "core", "gpu"}));
  if (colon == std::string::npos) return;
  word.value = field.value.substr(colon + 1);
  if (to.unit != ServiceClass::Unit::gpu || word.value.empty())
    field.refuse("takes a type only as in gpu:a100");
  to.gpu_type = word.name();
}

std::vector<std::string> node_names(const Field& field) {
  std::vector<std::string> names = field.hosts();
  if (names.empty()) field.refuse("needs a name");
  return names;
}

void add_goal(const Field& field, ServiceClass& to, Goal::Kind kind) {
  if (to.goals.size() == kMostGoals)
    field.refuse("a class has at most " + std::to_string(kMostGoals) + " goals");
  to.goals.push_back({kind, kind == Goal::Kind::deadline
                                ? static_cast<std::int32_t>(time_of_day(field))
                                : field.number(1, kMost)});
}

void set_window(const Field& field, ServiceClass& to) {
  if (to.goals.empty() || to.goals.back().window != WeeklyWindow())
    field.refuse("needs a Velocity=, Throughput= or Deadline= of its own before it");
  to.goals.back().window = weekly_window(field);
}

Seconds grace(const Field& field) {
  if (!text::whole_number(field.value))
    field.refuse(text::quote(field.value) + " is not a whole number of seconds");
  return field.number(0, kDay);
}

std::uint32_t depth(const Field& field) {
  if (text::same_word(field.value, "all") || text::same_word(field.value, "unlimited")) return 0;
  return static_cast<std::uint32_t>(field.number(0, kMost));
}

Seconds minutes(const Field& field) {
  if (!text::whole_number(field.value)) {
    field.refuse(text::quote(field.value) + " is not a whole number of minutes");
  }
  return field.number(0, kYear / kMinute) * kMinute;
}

Seconds wait(const Field& field) {
  const bool endless =
      text::same_word(field.value, "unlimited") || text::same_word(field.value, "infinite");
  return endless ? kNever : minutes(field);
}

Settings::Ordering ordering(const Field& field) {
  return static_cast<Settings::Ordering>(field.choice({"default", "responsive", "promise"}));
}

Settings::StartTimes start_times(const Field& field) {
  return static_cast<Settings::StartTimes>(field.choice({"planned", "likely"}));
}

// clang-format off
constexpr auto kClusterKeys = std::to_array<Key<Settings>>({
  {"ReservationDepth",   [](auto& field, auto& to) { to.reservation_depth = depth(field); }},
  {"Policy",             [](auto& field, auto& to) { to.policy = ordering(field); }},
  {"ResponsiveWeight",   [](auto& field, auto& to) { to.responsive_weight = field.number(1, kMost); }},
  {"PromiseSlack",       [](auto& field, auto& to) { to.promise_slack = minutes(field); }},
  {"StartTimes",         [](auto& field, auto& to) { to.start_times = start_times(field); }},
});

constexpr auto kPartitionKeys = std::to_array<Key<PartitionLine>>({
  {"Coschedule",         [](auto& field, auto& to) { to.coschedules = field.yes_or_no(); }},
});

constexpr auto kRuleKeys = std::to_array<RuleKey>({
  {"Rules",              &GivenRules::any,           [](auto& field, auto& to) { to.enabled = field.yes_or_no(); }},
  {"SingleNodeCores",    &GivenRules::one_node,      [](auto& field, auto& to) { to.single_node_cores = field.number(0, kMost); }},
  {"LargeNodeCores",     &GivenRules::one_node,      [](auto& field, auto& to) { to.large_node_cores = field.number(0, kMost); }},
  {"LargeNodeMemory",    &GivenRules::one_node,      [](auto& field, auto& to) { to.large_node_memory_mb = field.megabytes(); }},
  {"HybridBlockCores",   &GivenRules::hybrid_blocks, [](auto& field, auto& to) { to.hybrid_block_cores = field.number(0, kMost); }},
  {"FullNodesFromCores", &GivenRules::full_nodes,    [](auto& field, auto& to) { to.full_nodes_from_cores = field.number(0, kMost); }},
  {"BlockCores",         &GivenRules::blocks,        [](auto& field, auto& to) { to.block_cores = block_sizes(field); }},
  {"OtherBlockCores",    &GivenRules::blocks,        [](auto& field, auto& to) { to.other_block_cores = field.number(0, kMost); }},
  {"RuleWait",           nullptr,                    [](auto& field, auto& to) { to.wait = wait(field); }},
});

constexpr auto kNodeKeys = std::to_array<Key<NodeLine>>({
  {"Topology",           [](auto& field, auto& to) { to.topology = &field; }},
});

constexpr auto kClassKeys = std::to_array<Key<ServiceClass>>({
  {"Accounts",           [](auto& field, auto& to) { to.accounts = lower_names(field); }},
  {"Users",              [](auto& field, auto& to) { to.users = field.names(); }},
  {"Groups",             [](auto& field, auto& to) { to.groups = field.names(); }},
  {"QOS",                [](auto& field, auto& to) { to.qos = lower_names(field); }},
  {"Partitions",         [](auto& field, auto& to) { to.partitions = field.names(); }},
  {"Own",                [](auto& field, auto& to) { to.own = field.number(0, kMost); }},
  {"Unit",               [](auto& field, auto& to) { set_unit(field, to); }},
  {"Nodes",              [](auto& field, auto& to) { to.nodes = node_names(field); }},
  {"Constraint",         [](auto& field, auto& to) { to.constraint = constraint(field); }},
  {"Shares",             [](auto& field, auto& to) { to.shares = field.number(1, kMost); }},
  {"ReclaimWithin",      [](auto& field, auto& to) { to.reclaim_within = minutes(field); }},
  {"ReclaimGrace",       [](auto& field, auto& to) { to.reclaim_grace = grace(field); }},
  {"Lend",               [](auto& field, auto& to) { to.lends = field.yes_or_no(); }},
  {"Borrow",             [](auto& field, auto& to) { to.borrows = field.yes_or_no(); }},
  {"Velocity",           [](auto& field, auto& to) { add_goal(field, to, Goal::Kind::velocity); }},
  {"Throughput",         [](auto& field, auto& to) { add_goal(field, to, Goal::Kind::throughput); }},
  {"Deadline",           [](auto& field, auto& to) { add_goal(field, to, Goal::Kind::deadline); }},
  {"Window",             [](auto& field, auto& to) { set_window(field, to); }},
});

constexpr auto kSoftLimitKeys = std::to_array<Key<SoftLimit>>({
  {"Name",               [](auto& field, auto& to) { to.name = field.name(); }},
  {"MaxJobs",            [](auto& field, auto& to) { to.max_jobs = field.number(0, kMost); }},
  {"MaxCores",           [](auto& field, auto& to) { to.max_cores = field.number(0, kMost); }},
  {"MaxGPUs",            [](auto& field, auto& to) { to.max_gpus = field.number(0, kMost); }},
  {"MaxMemory",          [](auto& field, auto& to) { to.max_memory_mb = field.megabytes(); }},
  {"MaxQueued",          [](auto& field, auto& to) { to.max_queued = field.number(0, kMost); }},
});
// clang-format on

/// Calls visit(name, home) for every key of the file; home says where it may stand.
template <typename Visit>
void for_each_key(Visit visit) {
  for (const auto& key : kClusterKeys) visit(key.name, "on a line for the whole cluster");
  for (const auto& key : kRuleKeys) {
    visit(key.name, "on a line for the whole cluster, or on a PartitionName= line");
  }
  for (const auto& key : kPartitionKeys)
    visit(key.name, "on a PartitionName= line that names partitions");
  for (const auto& key : kNodeKeys) visit(key.name, "on a NodeName= line");
  for (const auto& key : kClassKeys) visit(key.name, "on a ServiceClass= line");
  for (const auto& key : kSoftLimitKeys) visit(key.name, "on a SoftLimit= line");
  for (const auto* head : {"PartitionName", "NodeName", "ServiceClass", "SoftLimit"}) {
    visit(head, "at the start of a line");
  }
}

[[noreturn]] void refuse_key(const Field& field) {
  std::vector<std::string_view> names;
  for_each_key([&](std::string_view name, const std::string& home) {
    if (field.is(name)) field.refuse("belongs " + home);
    names.push_back(name);
  });
  const auto meant = text::closest_word(field.key, names);
  field.refuse(meant ? "unknown key; did you mean " + std::string(*meant) + "?"
                     : "unknown key; see dovetail.conf(5)");
}

template <typename Keys, typename Target>
bool set(const Keys& keys, const Field& field, Target& target) {
  const auto key = std::ranges::find_if(keys, [&](const auto& key) { return field.is(key.name); });
  if (key == keys.end()) return false;
  if (field.value.empty()) field.refuse("needs a value");
  key->set(field, target);
  return true;
}

}  // namespace

void apply(const Field& field, Settings& settings) {
  if (!set(kClusterKeys, field, settings)) apply(field, settings.rules);
}

void apply(const Field& field, PlacementRules& rules) {
  if (!set(kRuleKeys, field, rules)) refuse_key(field);
  for (const RuleKey& key : kRuleKeys) {
    if (key.rule != nullptr && field.is(key.name)) rules.given.any = rules.given.*key.rule = true;
  }
}

void apply(const Field& field, PartitionLine& line) {
  if (!set(kPartitionKeys, field, line)) apply(field, line.rules);
}

void apply(const Field& field, NodeLine& line) {
  if (!set(kNodeKeys, field, line)) refuse_key(field);
}

void apply(const Field& field, ServiceClass& service_class) {
  if (!set(kClassKeys, field, service_class)) refuse_key(field);
}

void apply(const Field& field, SoftLimit& limit) {
  if (!set(kSoftLimitKeys, field, limit)) refuse_key(field);
}

}  // namespace dovetail::config

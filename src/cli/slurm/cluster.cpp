#include "cli/slurm/cluster.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <map>
#include <vector>

#include "cli/slurm/reading.hpp"
#include "facts/users.hpp"
#include "placement/footprint.hpp"
#include "text/hostlist.hpp"
#include "text/options.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail::cli::slurm {
namespace {

Names hidden_by(unsigned private_data) {
  constexpr std::array<std::pair<unsigned, const char*>, 5> kWords{{
      {PRIVATE_DATA_JOBS, "jobs"},
      {PRIVATE_DATA_NODES, "nodes"},
      {PRIVATE_DATA_PARTITIONS, "partitions"},
      {PRIVATE_DATA_RESERVATIONS, "reservations"},
      {PRIVATE_DATA_USAGE, "usage"},
  }};
  Names words;
  for (const auto& [flag, word] : kWords) {
    if ((private_data & flag) != 0) words.emplace_back(word);
  }
  return words;
}

NodeFacts node_of(const node_info_t& info, const slurm_conf_t& conf) {
  NodeFacts node;
  node.name = info.name;
  node.cores_per_socket = std::max<std::int32_t>(1, info.cores);
  const std::int32_t all_cores = std::max<std::int32_t>(1, info.sockets) * node.cores_per_socket;
  // CPUs= may count cores instead of threads.
  node.threads_per_core = std::max(1, info.cpus / all_cores);
  node.cores = std::min(all_cores, info.cpus_efctv / node.threads_per_core);
  node.memory_mb = saturated(set_or(info.real_memory, 0) - set_or(info.mem_spec_limit, 0));
  node.tmp_disk_mb = info.tmp_disk;
  node.weight = info.weight;
  node.features = features_of(conf, info.features, info.features_act);
  node.devices = by_kind(parse_devices(view(info.gres)));
  node.cores_kept_per_gpu = cores_kept_per_gpu(info);
  read_node_state(info.node_state, node);
  const NodeUse use = use_of(info);
  node.used_cpus = use.cpus;
  node.used_memory_mb = set_or(use.memory_mb, 0);
  node.used_devices = by_kind(parse_devices(view(info.gres_used)));
  return node;
}

/// The names in the partitions that the answer lacks, in their order.
Names missing_names(std::span<const node_info_t> nodes,
                    std::span<const partition_info_t> partitions) {
  std::set<std::string, std::less<>> known;
  for (const node_info_t& info : nodes) known.emplace(view(info.name));
  Names missing;
  for (const partition_info_t& partition : partitions) {
    if (view(partition.nodes).empty()) continue;
    for (std::string& name : expand_hostlist(partition.nodes)) {
      if (known.insert(name).second) missing.push_back(std::move(name));
    }
  }
  return missing;
}

void read_nodes(const slurm_conf_t& conf, std::span<const partition_info_t> partitions,
                Facts& facts) {
  constexpr std::uint16_t kShown = SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL;
  const auto answer = ask("the nodes", slurm_free_node_info_msg,
                          [](auto** to) { return slurm_load_node(0, to, kShown); });
  const std::span nodes(answer->node_array, answer->record_count);
  Names missing = kHidesCloudNodes ? missing_names(nodes, partitions) : Names();
  auto next = missing.begin();
  for (const node_info_t& info : nodes) {
    if (!view(info.name).empty()) {
      facts.nodes.push_back(node_of(info, conf));
    } else if (next != missing.end()) {
      // A hidden node leaves an empty record in its place.
      const auto single = ask("the node " + *next, slurm_free_node_info_msg, [&](auto** to) {
        return slurm_load_node_single(to, next->data(), kShown);
      });
      if (single->record_count > 0 && single->node_array->name != nullptr)
        facts.nodes.push_back(node_of(*single->node_array, conf));
      ++next;
    }
  }
}

bool is_open(const partition_info_t& info, std::uint32_t uid) {
  const Names groups = restricted_to(info.allow_groups);
  const unsigned closed = PART_FLAG_REQ_RESV | (uid == 0 ? PART_FLAG_NO_ROOT : PART_FLAG_ROOT_ONLY);
  return (info.state_up & PARTITION_SUBMIT) != 0 && (info.flags & closed) == 0 &&
         (uid == 0 || groups.empty() || !groups_among(uid, groups).empty());
}

void read_reserved_cores(const reserve_info_t& info, const Facts& facts,
                         ReservationFacts& reservation) {
  if (info.core_spec == nullptr || info.core_spec_cnt == 0) return;
  std::unordered_map<std::string_view, std::uint32_t> cores;
  for (const resv_core_spec_t& spec : std::span(info.core_spec, info.core_spec_cnt)) {
    cores[view(spec.node_name)] = count_in_ranges(view(spec.core_id));
  }
  for (const NodeIndex node : reservation.nodes) {
    reservation.cores.push_back(saturated(cores[facts.nodes[node].name]));
  }
}

void read_reservations(const NodeFinder& find_nodes, Facts& facts) {
  const auto answer = ask("the reservations", slurm_free_reservation_info_msg,
                          [](auto** to) { return slurm_load_reservations(0, to); });
  for (const reserve_info_t& info : std::span(answer->reservation_array, answer->record_count)) {
    ReservationFacts& reservation = facts.reservations.emplace_back();
    reservation.name = view(info.name);
    // The API gives a floating reservation's times as they are at this moment.
    const Seconds origin = (info.flags & RESERVE_FLAG_TIME_FLOAT) != 0 ? answer->last_update : 0;
    reservation.start = std::max<Seconds>(0, info.start_time - origin);
    reservation.end = std::max<Seconds>(0, info.end_time - origin);
    read_reservation_flags(info.flags, reservation);
    read_reservation_members(info.users, info.accounts, reservation);
    reservation.nodes = find_nodes(info.node_list);
    read_reserved_cores(info, facts, reservation);
    reservation.licences = parse_licences(view(info.licenses));
    reservation.max_start_delay = set_or(info.max_start_delay, 0);
  }
}

void read_licences(Facts& facts) {
  const auto answer = ask("the licences", slurm_free_license_info_msg,
                          [](auto** to) { return slurm_load_licenses(0, to, SHOW_ALL); });
  for (const slurm_license_info_t& info : std::span(answer->lic_array, answer->num_lic)) {
    facts.licences.push_back({std::string(view(info.name)), info.total, info.in_use});
  }
}

Settings read_settings(const slurm_conf_t& conf, Names& gaps) {
  const char* chosen = std::getenv("SLURM_CONF");  // NOLINT(concurrency-mt-unsafe)
  try {
    return load_settings(
        beside(view(chosen != nullptr ? chosen : conf.slurm_conf), "dovetail.conf"));
  } catch (const ConfigError& error) {
    // The controller goes on with its last good settings, which only it can read.
    gaps.push_back(std::string(explain::kFaultySettings) + error.what());
    return {};
  }
}

/// Sends all later questions to that cluster. Returns whether it is another than this machine's.
bool turn_to(const std::string& cluster) {
  // The variable is for scontrol, which is asked for the topology.
  unsetenv("SLURM_CLUSTERS");  // NOLINT(concurrency-mt-unsafe)
  if (cluster.empty()) return false;
  if (cluster == "all" || cluster.find(',') != std::string::npos)
    throw std::runtime_error("-M takes one cluster, not " + text::quote(cluster));
  slurm_conf_t* local = nullptr;
  if (slurm_load_ctl_conf(0, &local) == SLURM_SUCCESS) {
    const bool is_local = text::same_word(view(local->cluster_name), cluster);
    free_conf(local);
    if (is_local) return false;
  }
  // The record is used until the command ends.
  static const auto known = slurmdb_get_info_cluster(std::string(cluster).data());
  const auto records = items_of<slurmdb_cluster_rec_t>(known);
  if (records.empty())
    throw std::runtime_error("slurmdbd knows no running cluster " + text::quote(cluster));
  working_cluster_rec = const_cast<slurmdb_cluster_rec_t*>(records.front());
  setenv("SLURM_CLUSTERS", cluster.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  return true;
}

}  // namespace

NodeFinder::NodeFinder(const std::vector<NodeFacts>& nodes) {
  for (NodeIndex node = 0; node < nodes.size(); ++node) positions_[nodes[node].name] = node;
}

NodeSet NodeFinder::operator()(const char* expression) const {
  NodeSet nodes;
  if (view(expression).empty()) return nodes;
  for (const std::string& name : expand_hostlist(expression)) {
    if (const auto found = positions_.find(name); found != positions_.end()) {
      nodes.push_back(found->second);
    }
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

Facts read_cluster(const std::optional<Settings>& settings, const std::string& cluster) {
  // This would cut lists of array tasks short.
  setenv("SLURM_BITSTR_LEN", "0", 1);  // NOLINT(concurrency-mt-unsafe)
  slurm_init(nullptr);
  const bool is_remote = turn_to(cluster);
  const auto conf =
      ask("the configuration", free_conf, [](auto** to) { return slurm_load_ctl_conf(0, to); });
  Facts facts;
  facts.viewer_uid = geteuid();
  facts.config = config_of(*conf);
  if (settings) {
    facts.settings = *settings;
  } else if (is_remote) {
    facts.gaps.emplace_back(
        "The default settings are used; give that cluster's dovetail.conf with --config.");
  } else {
    facts.settings = read_settings(*conf, facts.gaps);
  }
  facts.priorities = priorities_of(*conf);
  const auto if_possible = [&](auto read) {
    try {
      read();
    } catch (const Refusal& refusal) {
      facts.gaps.push_back(std::string("Part of the picture is missing: ") + refusal.what());
    }
  };

  bool sees_all = facts.viewer_uid == 0 || facts.viewer_uid == conf->slurm_user_id;
  if (view(conf->accounting_storage_type) == "accounting_storage/slurmdbd") {
    constexpr unsigned kEnforcesQos = 8;
    const bool enforces_qos = (conf->accounting_storage_enforce & kEnforcesQos) != 0;
    if_possible([&] { sees_all |= read_accounting(facts, enforces_qos); });
  }
  if (!sees_all) facts.config.hidden = hidden_by(conf->private_data);
  // Slurm refuses the question if PrivateData hides the partitions.
  std::unique_ptr<partition_info_msg_t, void (*)(partition_info_msg_t*)> answer(
      nullptr, slurm_free_partition_info_msg);
  if (!facts.hides("partitions")) {
    answer = ask("the partitions", slurm_free_partition_info_msg,
                 [](auto** to) { return slurm_load_partitions(0, to, SHOW_ALL | SHOW_LOCAL); });
  }
  const auto partitions = answer ? std::span(answer->partition_array, answer->record_count)
                                 : std::span<partition_info_t>();
  if (!facts.hides("nodes")) read_nodes(*conf, partitions, facts);
  const NodeFinder find_nodes(facts.nodes);
  std::map<std::string, std::vector<std::size_t>> topologies;
  for (const partition_info_t& info : partitions) {
    if (info.name == nullptr) continue;
    PartitionFacts& partition = facts.partitions.emplace_back(partition_of(info, facts.config));
    partition.open_to_viewer = is_open(info, facts.viewer_uid);
    partition.is_default = (info.flags & PART_FLAG_DEFAULT) != 0;
    partition.job_factor = info.priority_job_factor;
    partition.max_memory =
        memory_of(info.max_mem_per_cpu != 0 ? info.max_mem_per_cpu : conf->max_mem_per_cpu);
    partition.nodes = find_nodes(info.nodes);
    if (const char* topology = topology_of(info, *conf))
      topologies[topology].push_back(facts.partitions.size() - 1);
  }
  read_jobs(find_nodes, facts);
  name_users(facts);
  if_possible([&] { read_reservations(find_nodes, facts); });
  if_possible([&] { read_licences(facts); });
  if_possible([&] {
    const bool optional =
        text::option_value(view(conf->topology_param), "TopoOptional").has_value();
    read_topologies(topologies, optional, find_nodes, facts);
  });
  if (facts.priorities.multifactor) if_possible([&] { read_factors(facts); });
  return facts;
}

}  // namespace dovetail::cli::slurm

#include "host/records/nodes.hpp"

#include <algorithm>
#include <stdexcept>

#include "host/release/release.hpp"
#include "host/shared/settings_check.hpp"
#include "host/shared/settings_store.hpp"
#include "host/slurm/records.hpp"
#include "model/submission.hpp"
#include "placement/footprint.hpp"

namespace dovetail::host {
namespace {

/// When a node that should be back by now is expected instead.
constexpr Seconds kLateNode = 30;

bool is_out_of_service(const node_record_t* node) {
  const bool silent = IS_NODE_NO_RESPOND(node) && !IS_NODE_POWERING_UP(node) &&
                      !IS_NODE_POWERED_DOWN(node) && !IS_NODE_POWERING_DOWN(node);
  return IS_NODE_DOWN(node) || IS_NODE_DRAIN(node) || IS_NODE_FAIL(node) || IS_NODE_FUTURE(node) ||
         IS_NODE_INVALID_REG(node) || silent;
}

Seconds timeout(std::uint16_t own, std::uint16_t of_cluster) {
  return own == 0 || own == NO_VAL16 ? of_cluster : own;
}

void read_state(const node_record_t* record, Seconds now, Node& node) {
  const Seconds to_boot = timeout(record->resume_timeout, slurm_conf.resume_timeout);
  const bool returns_from_reboot = has_bit(rs_node_bitmap, record->index);
  node.usable = returns_from_reboot || !is_out_of_service(record);
  if (returns_from_reboot) {
    node.ready_at = std::max(record->boot_req_time + to_boot, now + kLateNode);
  } else if (IS_NODE_POWERING_DOWN(record)) {
    const Seconds to_sleep = timeout(record->suspend_timeout, slurm_conf.suspend_timeout);
    node.ready_at = std::max(record->power_save_req_time + to_sleep, now + kLateNode);
  } else if (IS_NODE_COMPLETING(record)) {
    node.ready_at = now + 1;
  }
  if (IS_NODE_POWERED_DOWN(record) || IS_NODE_POWERING_DOWN(record)) node.boot_time = to_boot;
}

Node read_node(const node_record_t& record, Seconds now) {
  Node node;
  node.name = view(record.name);
  node.capacity.cores = record.node_spec_bitmap != nullptr ? bit_set_count(record.node_spec_bitmap)
                                                           : record.tot_cores;
  const std::uint64_t kept_mb = std::min(record.mem_spec_limit, record.real_memory);
  node.capacity.memory_mb = saturated(static_cast<std::int64_t>(record.real_memory - kept_mb));
  node.threads_per_core = std::max<std::int32_t>(1, record.tpc);
  node.cores_per_socket = std::max<std::int32_t>(1, record.cores);
  node.weight = record.weight;
  read_state(&record, now, node);
  return node;
}

void add_devices(const node_record_t& record, DeviceCatalog& catalog) {
  for (const gres_state_t* gres : each<gres_state_t>(record.gres_list)) {
    const auto& state = *static_cast<const gres_node_state_t*>(gres->gres_data);
    // A count too large for the model stays out of the catalog, which leaves it to the ledger.
    if (state.gres_cnt_avail >= std::uint64_t{kUnlimited}) continue;
    const auto add = [&](const std::string& kind, std::uint64_t count) {
      const bool endless = state.no_consume && count > 0;
      catalog.add(kind, record.index, endless ? kUnlimited - 1 : static_cast<std::int32_t>(count));
    };
    const std::string name(view(gres->gres_name));
    add(name, state.gres_cnt_avail);
    for (std::size_t type = 0; type < state.type_cnt; ++type) {
      add(typed_kind(name, std::string(view(state.type_name[type]))), state.type_cnt_avail[type]);
    }
  }
}

void add_partition(const part_record_t& record, LiveSnapshot& live) {
  const std::string name(view(record.name));
  const bool least_loaded =
      (slurm_conf.select_type_param & CR_LLN) != 0 || (record.flags & PART_FLAG_LLN) != 0;
  live.snapshot.partitions.push_back({name, live.settings->rules_for(name), least_loaded});
  if (record.max_cpus_per_node == INFINITE) return;
  for (const NodeIndex node : node_set(record.node_bitmap)) {
    live.catalog.add(cpu_quota_kind(name), node, saturated(record.max_cpus_per_node));
  }
}

}  // namespace

LiveSnapshot capture_nodes() {
  LiveSnapshot live;
  Snapshot& snapshot = live.snapshot;
  live.settings = settings();
  live.membership = membership();
  snapshot.now = time(nullptr);
  snapshot.nodes.resize(static_cast<std::size_t>(node_record_count), Node{.usable = false});
  for (NodeIndex index = 0; index < snapshot.nodes.size(); ++index) {
    const node_record_t* record = node_record(index);
    if (record == nullptr) continue;
    snapshot.nodes[index] = read_node(*record, snapshot.now);
    add_devices(*record, live.catalog);
  }
  for (const part_record_t* record : each<part_record_t>(part_list)) add_partition(*record, live);
  live.catalog.assign_slots(snapshot.nodes);
  read_switches(snapshot.nodes);
  describe_classes(*live.membership, snapshot);
  return live;
}

void describe_classes(const Membership& membership, Snapshot& snapshot) {
  if (membership.empty()) return;
  std::vector<std::string> features;
  for (NodeIndex index = 0; index < snapshot.nodes.size(); ++index) {
    const node_record_t* record = node_record(index);
    features.emplace_back(record != nullptr ? view(record->features) : "");
  }
  membership.describe(snapshot, features);
}

std::uint32_t position_of(const part_record_t& partition, const Snapshot& snapshot) {
  const auto found =
      std::find_if(snapshot.partitions.begin(), snapshot.partitions.end(),
                   [&](const Partition& each) { return each.name == view(partition.name); });
  if (found == snapshot.partitions.end()) throw std::logic_error("a job's partition is not listed");
  return static_cast<std::uint32_t>(found - snapshot.partitions.begin());
}

std::uint16_t select_parameters(const part_record_t& partition) {
  const std::uint16_t of_cluster = slurm_conf.select_type_param;
  const bool overridden = partition.cr_type != 0 && (of_cluster & (CR_CORE | CR_SOCKET)) != 0;
  return overridden ? partition.cr_type : of_cluster;
}

}  // namespace dovetail::host

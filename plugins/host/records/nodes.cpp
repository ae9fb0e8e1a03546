// Nodes, partitions and reservations.
#include <algorithm>
#include <functional>

#include "host/records/reader.hpp"
#include "host/release/options.hpp"
#include "placement/footprint.hpp"

namespace dovetail::host {
namespace {

Seconds own_or(std::uint16_t own, Seconds of_cluster) {
  return own == 0 ? of_cluster : records::set_or(own, of_cluster);
}

void read_state(const node_record_t& record, NodeFacts& node) {
  records::read_node_state(record.node_state, node);
  node.resume_timeout = own_or(record.resume_timeout, 0);
  const bool available = has_bit(avail_node_bitmap, record.index);
  // Without ASAP, a node that is to reboot takes jobs until it happens to be idle.
  node.rebooting = has_bit(rs_node_bitmap, record.index) && !(node.usable && available);
  if (node.rebooting) {
    node.back_at = record.boot_req_time + own_or(record.resume_timeout, slurm_conf.resume_timeout);
  } else if (node.powering_down) {
    node.back_at =
        record.power_save_req_time + own_or(record.suspend_timeout, slurm_conf.suspend_timeout);
  }
  // A node can be out of Slurm's reach for reasons that its state does not show.
  node.usable &= available || node.completing || node.powering_down;
}

void read_devices(const node_record_t& record, Counts& devices) {
  for (const gres_state_t* gres : each<gres_state_t>(record.gres_list)) {
    const auto& state = *static_cast<const gres_node_state_t*>(gres->gres_data);
    // A count too large for the model stays out of it, which leaves it to the ledger.
    if (state.gres_cnt_avail >= std::uint64_t{kUnlimited}) continue;
    const auto add = [&](const std::string& kind, std::uint64_t count) {
      if (count > 0)
        devices[kind] = state.no_consume ? kUnlimited : static_cast<std::int64_t>(count);
    };
    const std::string name(view(gres->gres_name));
    add(name, state.gres_cnt_avail);
    for (std::size_t type = 0; type < state.type_cnt; ++type) {
      add(typed_kind(name, std::string(view(state.type_name[type]))), state.type_cnt_avail[type]);
    }
  }
}

/// Shards and MPS have a group for each card that offers them.
bool is_partly_shared(const node_record_t& record, const Counts& devices) {
  const auto gpus = devices.find("gpu");
  for (const gres_state_t* gres : each<gres_state_t>(record.gres_list)) {
    const auto& state = *static_cast<const gres_node_state_t*>(gres->gres_data);
    if (!gres_id_shared(gres->config_flags) || state.gres_cnt_avail == 0) continue;
    if (gpus != devices.end() && state.topo_cnt > 0 && state.topo_cnt < gpus->second) return true;
  }
  return false;
}

NodeFacts read_node(const node_record_t& record) {
  NodeFacts node;
  node.name = view(record.name);
  node.cores = record.node_spec_bitmap != nullptr ? bit_set_count(record.node_spec_bitmap)
                                                  : record.tot_cores;
  node.memory_mb = saturated(static_cast<std::int64_t>(
      record.real_memory - std::min(record.mem_spec_limit, record.real_memory)));
  node.threads_per_core = std::max<std::int32_t>(1, record.tpc);
  node.cores_per_socket = std::max<std::int32_t>(1, record.cores);
  node.tmp_disk_mb = record.tmp_disk;
  node.weight = record.weight;
  node.features = records::features_of(slurm_conf, record.features, record.features_act);
  node.other_options = other_options(record);
  read_devices(record, node.devices);
  node.partly_shared = is_partly_shared(record, node.devices);
  node.cores_kept_per_gpu = records::cores_kept_per_gpu(record);
  read_state(record, node);
  return node;
}

ReservationFacts read_reservation(const slurmctld_resv_t& record) {
  ReservationFacts reservation;
  reservation.name = view(record.name);
  if ((record.flags & RESERVE_FLAG_TIME_FLOAT) != 0) {
    reservation.start = record.start_time;
    reservation.end = reservation.start +
                      (record.duration != 0 ? records::minutes_or(record.duration, kYear) : kYear);
  } else {
    reservation.start = std::min(record.start_time_first, record.start_time);
    reservation.end = record.end_time;
  }
  records::read_reservation_flags(record.flags, reservation);
  records::read_reservation_members(record.users, record.accounts, reservation);
  reservation.nodes = node_set(record.node_bitmap);
  if ((record.ctld_flags & RESV_CTLD_FULL_NODE) == 0) {
    for (const NodeIndex node : reservation.nodes)
      reservation.cores.push_back(reserved_cores(record, node));
  }
  reservation.licences = licence_counts(record.license_list, false);
  reservation.max_start_delay = record.max_start_delay;
  reservation.other_options = combine(combine(record.flags, record.groups), record.partition);
  return reservation;
}

}  // namespace

Facts Reader::read_cluster() {
  Facts facts;
  facts.now = time(nullptr);
  facts.local_time = local_time_from(facts.now);
  facts.config = records::config_of(slurm_conf);
  facts.nodes.reserve(static_cast<std::size_t>(node_record_count));
  for (NodeIndex index = 0; std::cmp_less(index, node_record_count); ++index) {
    const node_record_t* record = node_record(index);
    facts.nodes.push_back(record != nullptr ? read_node(*record) : NodeFacts{.usable = false});
  }
  if (!std::ranges::equal(node_names_, facts.nodes, {}, {}, &NodeFacts::name)) {
    known_lists_.clear();
    node_names_.clear();
    for (const NodeFacts& node : facts.nodes) node_names_.push_back(node.name);
  }
  number_switches(read_switches(),
                  xstrcasestr(slurm_conf.topology_param, "TopoOptional") != nullptr, facts.nodes);
  for (const part_record_t* record : each<part_record_t>(part_list)) {
    PartitionFacts& partition =
        facts.partitions.emplace_back(records::partition_of(*record, facts.config));
    partition.nodes = node_set(record->node_bitmap);
    partition.other_options = static_cast<OtherOptions>(last_part_update);
  }
  read_blocks(facts);
  return facts;
}

std::vector<ReservationFacts> read_reservations() {
  std::vector<ReservationFacts> reservations;
  for (const slurmctld_resv_t* record : each<slurmctld_resv_t>(resv_list))
    reservations.push_back(read_reservation(*record));
  return reservations;
}

}  // namespace dovetail::host

#include "host/select/cards.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/slurm/records.hpp"
#include "model/submission.hpp"

namespace dovetail::host {
namespace {

gres_job_state_t& request_in(const gres_state_t& gres) {
  return *static_cast<gres_job_state_t*>(gres.gres_data);
}

const gres_state_t* find_gres(list_t* gres_list, std::string_view name) {
  for (const gres_state_t* gres : each<gres_state_t>(gres_list)) {
    if (view(gres->gres_name) == name) return gres;
  }
  return nullptr;
}

const gres_node_state_t* devices_of(const node_record_t& node, std::string_view name) {
  const gres_state_t* gres = find_gres(node.gres_list, name);
  return gres != nullptr ? static_cast<const gres_node_state_t*>(gres->gres_data) : nullptr;
}

// A group is a line of gres.conf: cards of one type, beside the same cores.

bool has_type(const gres_node_state_t& devices, std::size_t group,
              const gres_job_state_t& request) {
  return request.type_name == nullptr || request.type_id == devices.topo_type_id[group];
}

std::uint64_t free_in(const gres_node_state_t& devices, std::size_t group) {
  const std::uint64_t all = devices.topo_gres_cnt_avail[group];
  return all - std::min(all, devices.topo_gres_cnt_alloc[group]);
}

/// Nothing if the group is beside all cores.
std::optional<std::int32_t> socket_of(const gres_node_state_t& devices, std::size_t group,
                                      const node_record_t& node) {
  bitstr_t* near = devices.topo_core_bitmap != nullptr ? devices.topo_core_bitmap[group] : nullptr;
  if (near == nullptr || bit_ffs(near) < 0 || bit_set_count(near) >= node.tot_cores) {
    return std::nullopt;
  }
  return static_cast<std::int32_t>(bit_ffs(near)) / std::max<int>(1, node.cores);
}

/// One request of a job on one of its nodes.
struct Selection {
  const job_record_t& job;
  gres_job_state_t& request;
  NodeIndex node;
  /// Of the node, among the job's.
  std::uint32_t position;
  const gres_node_state_t& devices;

  [[nodiscard]] std::uint64_t& count() const { return request.gres_cnt_node_select[node]; }
  /// Null if gres.conf names no device files.
  [[nodiscard]] bitstr_t* cards() const {
    return request.gres_bit_select != nullptr ? request.gres_bit_select[node] : nullptr;
  }
  [[nodiscard]] bool is_near(std::size_t group) const {
    const node_record_t& record = *node_record(node);
    const std::optional<std::int32_t> socket = socket_of(devices, group, record);
    const auto is_on_socket = [&](std::int32_t core) { return core / record.cores == *socket; };
    return !socket || std::ranges::any_of(cores_held(*job.job_resrcs, position), is_on_socket);
  }
};

struct Card {
  /// Lower is better, in this order. The ledger has chosen by links and sockets.
  bool passed_over = false;
  bool far = false;
  bitoff_t index = 0;
  /// Of its type, or of all GPUs.
  std::size_t slot = kGpuSlot;

  auto operator<=>(const Card&) const = default;
};

/// The shards or MPS of a card have its place among those of the node.
bool is_shared_out(const node_record_t& node, bitoff_t card) {
  return std::ranges::any_of(std::array{"shard", "mps"}, [&](const char* name) {
    const gres_node_state_t* shares = devices_of(node, name);
    return shares != nullptr && card < shares->topo_cnt && shares->topo_gres_cnt_alloc[card] > 0;
  });
}

std::vector<Card> free_cards(const Selection& selection, const LiveSnapshot& live) {
  const gres_node_state_t& devices = selection.devices;
  const bool must_be_near = (selection.job.bit_flags & GRES_ENFORCE_BIND) != 0;
  std::vector<Card> cards;
  const auto add = [&](const bitstr_t* group, bool far, std::size_t slot) {
    for (bitoff_t index = 0; index < bit_size(selection.cards()); ++index) {
      const bool chosen = has_bit(selection.cards(), index);
      if (group != nullptr && !has_bit(group, index)) continue;
      if (has_bit(devices.gres_bit_alloc, index) || (far && must_be_near && !chosen)) continue;
      if (!is_shared_out(*node_record(selection.node), index))
        cards.push_back({!chosen, far, index, slot});
    }
  };
  // Cards with neither a type nor cores are in no group.
  if (devices.topo_cnt == 0) add(nullptr, false, kGpuSlot);
  for (std::size_t group = 0; group < devices.topo_cnt; ++group) {
    if (!has_type(devices, group, selection.request)) continue;
    const DeviceCatalog::Kind* type = live.builder.catalog().find(
        typed_kind("gpu", std::string(view(devices.topo_type_name[group]))));
    const std::size_t slot = type != nullptr ? type->slot.value_or(kGpuSlot) : kGpuSlot;
    if (devices.topo_gres_bitmap[group] != nullptr)
      add(devices.topo_gres_bitmap[group], !selection.is_near(group), slot);
  }
  std::ranges::sort(cards);
  return cards;
}

/// Keeps as many of the ledger's cards as `room` allows.
bool choose_gpus(const Selection& selection, std::uint64_t wanted, Resources room,
                 const LiveSnapshot& live) {
  selection.request.total_gres += wanted - std::exchange(selection.count(), wanted);
  gres_job_state_t& request = selection.request;
  if (selection.devices.gres_bit_alloc == nullptr) return true;
  // The ledger names only cards that are in a group. Of others, a job would get the first that
  // no job has whole, although shards of it are in use.
  if (request.gres_bit_select == nullptr) {
    request.gres_bit_select =
        static_cast<bitstr_t**>(xcalloc(request.total_node_cnt, sizeof(bitstr_t*)));
  }
  if (selection.cards() == nullptr)
    request.gres_bit_select[selection.node] = bit_alloc(bit_size(selection.devices.gres_bit_alloc));
  const std::vector<Card> cards = free_cards(selection, live);
  bit_clear_all(selection.cards());
  for (const Card& card : cards) {
    if (wanted == 0) break;
    if (room.devices[card.slot] == 0 || has_bit(selection.cards(), card.index)) continue;
    --room.devices[card.slot];
    --wanted;
    bit_set(selection.cards(), card.index);
  }
  return wanted == 0;
}

bool correct_gpus(const Selection& selection, const Proposal& proposal, const LiveSnapshot& live) {
  const Share& share = proposal.layout[selection.position];
  const std::uint64_t wanted = proposal.shape->tasks_beside
                                   ? static_cast<std::uint64_t>(share.taken.gpus())
                                   : selection.count();
  const Cards& cards = live.snapshot.nodes[share.node].cards;
  if (wanted == selection.count() && cards.type_slots == 0 && cards.shares_each == 0) return true;
  std::uint64_t* memory_mb = selection.job.job_resrcs->memory_allocated;
  const Footprint& footprint = proposal.shape->footprint;
  if (wanted != selection.count() && memory_mb != nullptr && footprint.memory_per_task_mb > 0) {
    memory_mb[selection.position] = static_cast<std::uint64_t>(share.taken.memory_mb);
  }
  return choose_gpus(selection, wanted, proposal.room[selection.position], live);
}

/// The ledger takes the first card with room, though that may be the last whole one. A card that
/// is partly in use is surely not held as a whole. Each card's shards are a group of their own.
void fill_used_card(const Selection& selection) {
  const gres_node_state_t& devices = selection.devices;
  bitstr_t* cards = selection.cards();
  if (cards == nullptr || bit_set_count(cards) != 1 || bit_size(cards) != devices.topo_cnt) return;
  const auto chosen = static_cast<std::size_t>(bit_ffs(cards));
  std::size_t best = chosen;
  for (std::size_t card = 0; card < devices.topo_cnt; ++card) {
    const std::uint64_t free = free_in(devices, card);
    if (devices.topo_gres_cnt_alloc[card] == 0 || free < selection.count()) continue;
    if (!has_type(devices, card, selection.request) || !selection.is_near(card)) continue;
    if (free < free_in(devices, best)) best = card;
  }
  move_shares(selection.request, selection.node, chosen, best);
}

/// Drops what an earlier try has selected, and makes room for all nodes.
void clear_selection(gres_job_state_t& request) {
  for (std::uint32_t node = 0; request.gres_bit_select != nullptr && node < request.total_node_cnt;
       ++node) {
    const Bitmap dropped(request.gres_bit_select[node]);
  }
  xfree(request.gres_bit_select);
  xfree(request.gres_cnt_node_select);
  request.total_node_cnt = static_cast<std::uint32_t>(node_record_count);
  request.total_gres = 0;
  request.gres_cnt_node_select =
      static_cast<std::uint64_t*>(xcalloc(request.total_node_cnt, sizeof(std::uint64_t)));
}

/// What --gres-flags=enforce-binding asks of the cores.
bool has_only_cores_near_its_cards(const Selection& selection) {
  const gres_node_state_t& devices = selection.devices;
  const node_record_t& node = *node_record(selection.node);
  std::set<std::int32_t> sockets;
  for (std::size_t group = 0; selection.cards() != nullptr && group < devices.topo_cnt; ++group) {
    if (devices.topo_gres_bitmap[group] == nullptr ||
        bit_overlap_any(devices.topo_gres_bitmap[group], selection.cards()) == 0) {
      continue;
    }
    const std::optional<std::int32_t> socket = socket_of(devices, group, node);
    if (!socket) return true;
    sockets.insert(*socket);
  }
  return sockets.empty() ||
         std::ranges::all_of(
             cores_held(*selection.job.job_resrcs, selection.position),
             [&](std::int32_t core) { return sockets.contains(core / node.cores); });
}

}  // namespace

std::map<std::int32_t, std::int32_t> free_gpus_by_socket(const node_record_t& node,
                                                         const job_record_t& job) {
  std::map<std::int32_t, std::int32_t> by_socket;
  const gres_state_t* wanted = find_gres(job.gres_list_req, "gpu");
  const gres_node_state_t* devices = devices_of(node, "gpu");
  if (wanted == nullptr || devices == nullptr) return by_socket;
  for (std::size_t group = 0; group < devices->topo_cnt; ++group) {
    const std::optional<std::int32_t> socket = socket_of(*devices, group, node);
    const auto free = static_cast<std::int32_t>(free_in(*devices, group));
    if (socket && free > 0 && has_type(*devices, group, request_in(*wanted))) {
      by_socket[*socket] += free;
    }
  }
  return by_socket;
}

bool correct_cards(job_record_t& job, const Proposal& proposal, const LiveSnapshot& live) {
  std::vector<const gres_state_t*> requests;
  for (const gres_state_t* gres : each<gres_state_t>(job.gres_list_req)) requests.push_back(gres);
  const auto is_gpu = [](const gres_state_t* gres) { return view(gres->gres_name) == "gpu"; };
  // Several requests for GPUs all name their types.
  const bool has_choice = std::ranges::count_if(requests, is_gpu) == 1;
  for (const gres_state_t* gres : requests) {
    gres_job_state_t& request = request_in(*gres);
    for (std::uint32_t position = 0; position < proposal.layout.size(); ++position) {
      const NodeIndex node = proposal.layout[position].node;
      const gres_node_state_t* devices = devices_of(*node_record(node), view(gres->gres_name));
      if (devices == nullptr || devices->no_consume) continue;
      if (request.gres_cnt_node_select == nullptr || node >= request.total_node_cnt) continue;
      const Selection selection{job, request, node, position, *devices};
      if (view(gres->gres_name) == "shard") fill_used_card(selection);
      if (is_gpu(gres) && has_choice && !correct_gpus(selection, proposal, live)) return false;
    }
  }
  return true;
}

bool asks_only_for_gpus(const job_record_t& job) {
  const gres_state_t* gpus = find_gres(job.gres_list_req, "gpu");
  return gpus != nullptr && request_in(*gpus).gres_per_socket == 0 &&
         list_count(job.gres_list_req) == 1;
}

bool select_gpus(job_record_t& job, const Proposal& proposal, const LiveSnapshot& live) {
  gres_job_state_t& request = request_in(*find_gres(job.gres_list_req, "gpu"));
  clear_selection(request);
  for (std::uint32_t position = 0; position < proposal.layout.size(); ++position) {
    const Share& share = proposal.layout[position];
    const auto wanted = static_cast<std::uint64_t>(share.taken.gpus());
    const gres_node_state_t* devices = devices_of(*node_record(share.node), "gpu");
    if (devices == nullptr || devices->no_consume ||
        devices->gres_cnt_alloc + wanted > devices->gres_cnt_avail) {
      return false;
    }
    const Selection selection{job, request, share.node, position, *devices};
    if (!choose_gpus(selection, wanted, proposal.room[position], live)) return false;
    if ((job.bit_flags & GRES_ENFORCE_BIND) != 0 && !has_only_cores_near_its_cards(selection))
      return false;
  }
  return true;
}

}  // namespace dovetail::host

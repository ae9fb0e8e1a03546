// What a job has of each of its nodes.
#include <algorithm>

#include "host/records/reader.hpp"
#include "host/release/options.hpp"

namespace dovetail::host {
namespace {

std::uint64_t devices_on(const gres_job_state_t& state, bool selected, std::size_t position,
                         NodeIndex node) {
  if (selected) {
    const bool known = state.gres_cnt_node_select != nullptr && node < state.total_node_cnt;
    return known ? state.gres_cnt_node_select[node] : state.gres_per_node;
  }
  const bool known = state.gres_cnt_node_alloc != nullptr && position < state.node_cnt;
  return known ? state.gres_cnt_node_alloc[position] : 0;
}

void read_devices(const job_record_t& record, std::vector<Holding>& holdings) {
  const bool selected = is_pending(record);
  for (const gres_state_t* gres :
       each<gres_state_t>(selected ? record.gres_list_req : record.gres_list_alloc)) {
    const auto& state = *static_cast<const gres_job_state_t*>(gres->gres_data);
    const std::string name(view(gres->gres_name));
    for (std::size_t position = 0; position < holdings.size(); ++position) {
      Counts& devices = holdings[position].devices;
      const std::uint64_t count = devices_on(state, selected, position, holdings[position].node);
      if (count == 0 || count >= std::uint64_t{kUnlimited}) continue;
      devices[name] += static_cast<std::int64_t>(count);
      if (!selected && gres_id_shared(gres->config_flags) && state.gres_bit_alloc != nullptr) {
        bitstr_t* cards = state.gres_bit_alloc[position];
        for (std::int32_t card = 0; cards != nullptr && card < bit_size(cards); ++card) {
          if (has_bit(cards, card)) holdings[position].shared_cards.push_back(card);
        }
      }
      if (state.type_name != nullptr)
        devices[typed_kind(name, state.type_name)] += static_cast<std::int64_t>(count);
    }
  }
}

std::int32_t threads_of(NodeIndex node) {
  return std::max<std::int32_t>(1, node_record(node)->tpc);
}

}  // namespace

void read_holdings(const job_record_t& record, JobFacts& job) {
  const job_resources_t& resources = *record.job_resrcs;
  job.geometry.exclusive = exclusiveness(record) == Exclusive::node;
  for (const NodeIndex node : node_set(resources.node_bitmap)) {
    const auto position = static_cast<std::uint32_t>(job.holdings.size());
    if (position >= resources.nhosts) break;
    const std::uint64_t memory_mb =
        resources.memory_allocated != nullptr ? resources.memory_allocated[position] : 0;
    job.holdings.push_back(
        {node, count_cores_held(resources, position) * threads_of(node),
         static_cast<std::int64_t>(std::min<std::uint64_t>(memory_mb, kUnlimited))});
    job.holdings.back().open_cores = open_cores_held(resources, position, node);
  }
  read_devices(record, job.holdings);
}

}  // namespace dovetail::host

// The model knows trees and, from 24.11, blocks. 25.05 adds a topology for each partition.
#include <algorithm>
#include <map>
#include <memory>
#include <stdexcept>

#include "host/release/options.hpp"
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

bool lies_on_one_node(const JobDetails& details) {
  const bool one_task = details.min_cpus <= details.cpus_per_task;
  return details.max_nodes == 1 || (details.max_nodes == 0 && details.min_nodes == 1 && one_task);
}

#if DOVETAIL_SLURM_HAS(PARTITION_TOPOLOGIES)

#if !DOVETAIL_SLURM_HAS(TOPOINFO_NAMES)
#define topology_g_topoinfo_free topology_g_topology_free
#define topology_g_topoinfo_pack topology_g_topology_pack
#endif

/// Zero is the cluster's default.
int topology_of(const part_record_t& partition) { return partition.topology_idx; }

struct DescriptionDeleter {
  void operator()(dynamic_plugin_data_t* data) const { topology_g_topoinfo_free(data); }
};
using Description = std::unique_ptr<dynamic_plugin_data_t, DescriptionDeleter>;

Description describe(const part_record_t& partition) {
  dynamic_plugin_data_t* data = nullptr;
  topology_g_get(TOPO_DATA_TOPOLOGY_PTR, partition.topology_name, static_cast<void*>(&data));
  return Description(data);
}

int plugin_of(const part_record_t& partition) {
  if (topology_of(partition) == 0) return topology_get_plugin_id();
  const Description description = describe(partition);
  return description ? static_cast<int>(description->plugin_id) : 0;
}

void pack_topology(const part_record_t& partition, buf_t* buffer) {
  if (const Description description = describe(partition)) {
    topology_g_topoinfo_pack(description.get(), buffer, SLURM_PROTOCOL_VERSION);
  }
}

bool allows_any_nodes(int plugin) { return plugin == TOPOLOGY_PLUGIN_FLAT; }

void widen_to_blocks(bitstr_t* nodes, const part_record_t& partition) {
  topology_g_whole_topo(nodes, topology_of(partition));
}

#elif DOVETAIL_SLURM_HAS(PRIVATE_TOPOLOGY)

int topology_of(const part_record_t& /*partition*/) { return 0; }

int plugin_of(const part_record_t& /*partition*/) { return topology_get_plugin_id(); }

void pack_topology(const part_record_t& /*partition*/, buf_t* buffer) {
  dynamic_plugin_data_t* data = nullptr;
  topology_g_get(TOPO_DATA_TOPOLOGY_PTR, static_cast<void*>(&data));
  topology_g_topology_pack(data, buffer, SLURM_PROTOCOL_VERSION);
  topology_g_topology_free(data);
}

// This release's torus only puts the nodes in order.
bool allows_any_nodes(int plugin) {
  return plugin == TOPOLOGY_PLUGIN_DEFAULT || plugin == TOPOLOGY_PLUGIN_3DTORUS;
}

void widen_to_blocks(bitstr_t* nodes, const part_record_t& /*partition*/) {
  topology_g_whole_topo(nodes);
}

#endif

#if DOVETAIL_SLURM_HAS(PRIVATE_TOPOLOGY)

/// A topology plugin keeps its records to itself, so they are read as `scontrol show topology`
/// gets them.
class TopologyMessage {
 public:
  explicit TopologyMessage(const part_record_t& partition) : buffer_(init_buf(BUF_SIZE)) {
    pack_topology(partition, buffer_.get());
    set_buf_offset(buffer_.get(), 0);
  }

  std::vector<SwitchFacts> switches() {
    require(next32() == TOPOLOGY_PLUGIN_TREE);
    std::vector<SwitchFacts> all(next32());
    for (SwitchFacts& each : all) {
      each.is_leaf = next16() == 0;
      next32();     // link speed
      next_text();  // name
      if (char* nodes = next_text()) each.nodes = node_set(nodes_named(nodes).get());
      next_text();  // switches below
    }
    return all;
  }

  std::vector<BlockFacts> blocks() {
    require(next32() == TOPOLOGY_PLUGIN_BLOCK);
    std::vector<BlockFacts> all(next32());
    for (BlockFacts& each : all) {
      bool aggregated = false;
      require(unpackbool(&aggregated, buffer_.get()) == SLURM_SUCCESS);
      each.is_base = !aggregated;
      next16();     // index
      next_text();  // name
      char* nodes = next_text();
      if (nodes != nullptr && each.is_base) each.nodes = node_set(nodes_named(nodes).get());
      each.size = static_cast<std::int32_t>(std::min<std::uint32_t>(next32(), kUnlimited));
    }
    return all;
  }

 private:
  struct Deleter {
    void operator()(buf_t* buffer) const { free_buf(buffer); }
  };

  static void require(bool readable) {
    if (!readable) throw std::runtime_error("the topology cannot be read");
  }

  std::uint16_t next16() {
    std::uint16_t value = 0;
    require(unpack16(&value, buffer_.get()) == SLURM_SUCCESS);
    return value;
  }

  std::uint32_t next32() {
    std::uint32_t value = 0;
    require(unpack32(&value, buffer_.get()) == SLURM_SUCCESS);
    return value;
  }

  char* next_text() {
    char* text = nullptr;
    std::uint32_t size = 0;
    require(unpackmem_ptr(&text, &size, buffer_.get()) == SLURM_SUCCESS);
    return text;
  }

  std::unique_ptr<buf_t, Deleter> buffer_;
};

bool describes_blocks(int plugin) {
  return DOVETAIL_SLURM_HAS(BLOCK_SIZES) && plugin == TOPOLOGY_PLUGIN_BLOCK;
}

Bitmap nodes_under(int topology) {
  Bitmap nodes(bit_alloc(node_record_count));
  for (const part_record_t* partition : each<part_record_t>(part_list)) {
    if (topology_of(*partition) == topology && partition->node_bitmap != nullptr) {
      bit_or(nodes.get(), partition->node_bitmap);
    }
  }
  return nodes;
}

/// The model gives a node one place in one topology, whichever partition it is used in.
bool shares_nodes_with_another(int topology) {
  Bitmap own;
  for (const part_record_t* other : each<part_record_t>(part_list)) {
    if (topology_of(*other) == topology || other->node_bitmap == nullptr) continue;
    if (!own) own = nodes_under(topology);
    if (bit_overlap_any(own.get(), other->node_bitmap) != 0) return true;
  }
  return false;
}

std::vector<SwitchFacts> all_switches() {
  std::map<int, const part_record_t*> by_topology;
  for (const part_record_t* partition : each<part_record_t>(part_list)) {
    by_topology.emplace(topology_of(*partition), partition);
  }
  std::vector<SwitchFacts> all;
  for (const auto& [topology, partition] : by_topology) {
    if (plugin_of(*partition) != TOPOLOGY_PLUGIN_TREE || shares_nodes_with_another(topology)) {
      continue;
    }
    const Bitmap own = nodes_under(topology);
    for (SwitchFacts& each : TopologyMessage(*partition).switches()) {
      std::erase_if(each.nodes, [&](NodeIndex node) { return !has_bit(own.get(), node); });
      all.push_back(std::move(each));
    }
  }
  return all;
}

#if DOVETAIL_SLURM_HAS(TOPOLOGY_RULES)
bool binds_single_nodes(const part_record_t& partition) {
  return !topology_g_allow_one_node(topology_of(partition));
}
#else
bool binds_single_nodes(const part_record_t& /*partition*/) { return false; }
#endif

}  // namespace

bool topology_is_beyond_model(const job_record_t& job) {
  const part_record_t& partition = *job.part_ptr;
  if (IS_JOB_WHOLE_TOPO((&job))) return true;
  if (lies_on_one_node(*job.details) && !binds_single_nodes(partition)) return false;
  const int plugin = plugin_of(partition);
  if (plugin != TOPOLOGY_PLUGIN_TREE && !describes_blocks(plugin)) return !allows_any_nodes(plugin);
  return shares_nodes_with_another(topology_of(partition));
}

void read_blocks(Facts& facts) {
  std::map<int, std::vector<BlockFacts>> by_topology;
  auto partition = facts.partitions.begin();
  for (const part_record_t* record : each<part_record_t>(part_list)) {
    const auto [known, added] = by_topology.try_emplace(topology_of(*record));
    if (added && describes_blocks(plugin_of(*record)) && !shares_nodes_with_another(known->first)) {
      known->second = TopologyMessage(*record).blocks();
    }
    number_blocks(known->second, *partition++, facts.nodes);
  }
}

NodeSet nodes_closed_by(const job_record_t& job) {
  if (!IS_JOB_WHOLE_TOPO((&job)) || job.part_ptr == nullptr) return {};
  const Bitmap nodes(bit_copy(job.job_resrcs->node_bitmap));
  widen_to_blocks(nodes.get(), *job.part_ptr);
  return node_set(nodes.get());
}

#else

std::vector<SwitchFacts> all_switches() {
  std::vector<SwitchFacts> all;
  for (int i = 0; switch_record_table != nullptr && i < switch_record_cnt; ++i) {
    const switch_record_t& record = switch_record_table[i];
    all.push_back({record.level == 0, node_set(record.node_bitmap)});
  }
  return all;
}

}  // namespace

bool topology_is_beyond_model(const job_record_t& job) {
  return DOVETAIL_SLURM_HAS(BLOCKS) && view(slurm_conf.topology_plugin) == "topology/block" &&
         !lies_on_one_node(*job.details);
}

void read_blocks(Facts& /*facts*/) {}

NodeSet nodes_closed_by(const job_record_t& /*job*/) { return {}; }

#endif

std::vector<SwitchFacts> read_switches() { return all_switches(); }

}  // namespace dovetail::host

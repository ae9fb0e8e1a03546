// What the sched and select code needs of Slurm that differs between its releases.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "facts/facts.hpp"
#include "host/release/capabilities.hpp"

// Last: Slurm's macros have everyday names.
#include "host/slurm/handles.hpp"

extern "C" {
#if DOVETAIL_SLURM_HAS(EXTERNAL_NODES)
DOVETAIL_WEAK(external_node_bitmap);
#endif
#if !DOVETAIL_SLURM_HAS(PRIVATE_TOPOLOGY)
DOVETAIL_WEAK(switch_record_cnt);
DOVETAIL_WEAK(switch_record_table);
#endif
}

namespace dovetail::host {

using JobDetails = std::remove_pointer_t<decltype(job_record_t::details)>;

/// The cores that reservations keep from a job, as select_p_job_test gets them.
#if DOVETAIL_SLURM_HAS(RESERVED_DEVICES)
using ReservedCores = resv_exc_t;
using OwnedReservedCores = resv_exc_t;
#else
using ReservedCores = bitstr_t;
using OwnedReservedCores = Bitmap;
#endif

/// The plugin_id of select/cons_tres_dovetail. Up to 24.11 Slurm loads the stock plugin beside it,
/// and two with one id are fatal. Later ones load only one, and know cons_tres by its id.
inline constexpr std::uint32_t kNamedSelectId =
    DOVETAIL_SLURM_HAS(ONE_SELECT_PLUGIN) ? std::uint32_t{SELECT_PLUGIN_CONS_TRES} : 171;

/// The arguments of select_p_job_test.
struct JobTest {
  job_record_t* job = nullptr;
  /// In: the nodes to choose from. Out: the chosen ones.
  bitstr_t* nodes = nullptr;
  std::uint32_t min_nodes = 0;
  std::uint32_t max_nodes = 0;
  std::uint32_t wanted_nodes = 0;
  std::uint16_t mode = 0;
  list_t* preemptable = nullptr;
  list_t** preempted = nullptr;
  ReservedCores* reserved = nullptr;
  /// The stock backfill's hint to the ledger, where the release has one.
  void* window = nullptr;
};

/// Calls a select plugin's select_p_job_test.
int call_job_test(void* entry_point, const JobTest& test);
/// What select_p_job_test returns to keep the job waiting, with the reason that it should show.
int refusal_for(job_record_t& job);

bool is_reserved(const ReservedCores* reserved, NodeIndex node, std::int32_t core);

/// Moves the shards that the ledger has chosen on a node to another card, unless the site has
/// asked for the least loaded.
void move_shares(gres_job_state_t& request, NodeIndex node, std::size_t from, std::size_t to);

/// Reserved cores of our own making, which confine the ledger to the cores that we chose.
class CoreFence {
 public:
  explicit CoreFence(const ReservedCores* beside);
  ~CoreFence();
  CoreFence(const CoreFence&) = delete;
  CoreFence& operator=(const CoreFence&) = delete;

  /// `cores` ascend.
  void allow_only(NodeIndex node, std::span<const std::int32_t> cores);
  ReservedCores* get();

 private:
  OwnedReservedCores reserved_{};
};

/// Safe in any program that loads us.
bool in_controller();
/// Whether slurmctld has loaded all its plugins and its state, and is the one in control.
bool controller_is_up();
/// Lets reservations replace the nodes that they have lost, before jobs take the spare ones. Takes
/// the locks.
void repair_reservations();
/// Mends a record that Slurm would misread in its queue.
void mend_priorities(job_record_t& job);
void ensure_association_list();
void count_complete_cycle();

std::vector<SwitchFacts> read_switches();
/// Whether the topology plugin has rules that the model knows nothing of.
bool topology_is_beyond_model(const job_record_t& job);
/// The nodes that no other job may use while this one runs, because of --exclusive=topo.
NodeSet nodes_closed_by(const job_record_t& job);

// Options that not every release has.

/// Whether the job, or the partition that it points at, has one that the model lacks.
bool options_are_beyond_model(const job_record_t& job);
/// The nodes that they rule out: --extra, external nodes, hierarchical resources.
NodeSet unfit_nodes(job_record_t& job);
OtherOptions other_options(const job_record_t& job);
OtherOptions other_options(const node_record_t& node);
/// Those licences of a list that are counted for the whole cluster. Of a waiting job's
/// alternatives, the first.
std::vector<const licenses_t*> pooled_licences(list_t* list, bool waiting);
/// Of a waiting job's alternative licences, the one that Slurm would give it now, or null.
const licenses_t* free_alternative(job_record_t& job);

enum class Exclusive : std::uint8_t { no, node, user, security_label };
Exclusive exclusiveness(const job_record_t& job);

/// Zero unless the user gave them. Some releases fill in a number of their own.
std::uint32_t tasks_given(const job_record_t& job);
std::uint32_t max_nodes_given(const job_record_t& job);

/// Null unless the job names several QOS.
list_t* qos_choices(const job_record_t& job);
/// The same, as the user wrote them.
const char* qos_names(const job_record_t& job);
/// AllowQos and DenyQos, as the record points. Needs the lock on QOS, and may set the job's reason.
bool partition_allows_qos(job_record_t& job);
/// For each pair of a partition and a QOS. Empty if the job has one priority for all.
std::span<const std::uint32_t> priorities_by_choice(const job_record_t& job);
/// The job's best priority in the partition at this position of its list.
std::uint32_t priority_in(const job_record_t& job, std::size_t position);
/// Until when Slurm may still withdraw the submission that it seems to have accepted, or 0.
time_t unsettled_until(const job_record_t& job);
/// --requeue=expedite has put it ahead of the whole queue.
bool is_expedited(const job_record_t& job);
/// Whether its reason is a limit of an association or a QOS.
bool waits_for_a_limit(job_record_t& job);
/// Whether its reason is one that job_limits_check gives, and that passes.
bool waits_for_its_partition(job_record_t& job);
const char* reason_text(std::uint32_t reason);
bool preempts_by_qos();

/// How many of the node's cores a reservation of cores holds.
std::int32_t reserved_cores(const slurmctld_resv_t& reservation, NodeIndex node);

std::string ranged_names(const std::vector<const std::string*>& names);
/// Unknown names are left out.
Bitmap nodes_named(char* names);

/// slurmctld's select_nodes: starts the job, or with `could_use` only tests it.
int select_job_nodes(job_record_t& job, bool backfilled, Bitmap* could_use = nullptr);
/// Whether select_nodes, with this result, found too few nodes.
bool is_for_want_of_nodes(int result);
/// With `preempted`, Slurm records it as a preemption. Returns whether it could.
bool requeue(job_record_t& job, bool preempted);
/// Sends a job that has its nodes on its way.
void launch(job_record_t& job);

}  // namespace dovetail::host

// What the sched and select code needs of Slurm that differs between its releases.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/node.hpp"
#include "model/recurrence.hpp"

// Last: Slurm's macros have everyday names.
#include "host/handles.hpp"

namespace dovetail::host {

using JobDetails = std::remove_pointer_t<decltype(job_record_t::details)>;

/// The cores that reservations keep from a job, as select_p_job_test gets them.
using ReservedCores = bitstr_t;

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
};

/// Calls a select plugin's select_p_job_test.
int call_job_test(void* entry_point, const JobTest& test);

bool is_reserved(const ReservedCores* reserved, NodeIndex node, std::int32_t core);

/// Reserved cores of our own making, which confine the ledger to the cores that we chose.
class CoreFence {
 public:
  explicit CoreFence(const ReservedCores* beside);
  /// `cores` ascend.
  void allow_only(NodeIndex node, std::span<const std::int32_t> cores);
  ReservedCores* get() { return bits_.get(); }

 private:
  Bitmap bits_;
};

/// Whether slurmctld has loaded all its plugins and its state, and is the one in control.
bool controller_is_up();

/// Sets each node's leaf_switch and fabric.
void read_switches(std::span<Node> nodes);
/// Whether the topology plugin has rules that the model knows nothing of.
bool topology_is_beyond_model(const job_record_t& job);
/// Whether the job has an option, of those that not every release has, that the model lacks.
bool options_are_beyond_model(const job_record_t& job);

enum class Exclusive : std::uint8_t { no, node, user, security_label };
Exclusive exclusiveness(const job_record_t& job);

/// The job's priority in the partition at this position of its list.
std::uint32_t priority_in(const job_record_t& job, std::size_t position);
const char* reason_text(std::uint32_t reason);
bool preempts_by_qos();

Recurrence recurrence_of(const slurmctld_resv_t& reservation);
/// How many of the node's cores a reservation of cores holds.
std::int32_t reserved_cores(const slurmctld_resv_t& reservation, NodeIndex node);

std::string ranged_names(const std::vector<const std::string*>& names);
Bitmap nodes_named(char* names);

/// slurmctld's select_nodes: starts the job, or with `could_use` only tests it.
int select_job_nodes(job_record_t& job, bool backfilled, Bitmap* could_use = nullptr);
/// Sends a job that has its nodes on its way.
void launch(job_record_t& job);

}  // namespace dovetail::host

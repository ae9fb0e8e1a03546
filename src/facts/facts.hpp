// What Slurm says of a cluster, as plain values that mean the same in every release. Readers copy
// them from slurmctld's records, from the public API, or from a log; src/snapshot gives them their
// meaning. Unless a field says otherwise, zero and empty mean that it is not set.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.hpp"
#include "facts/outlook.hpp"
#include "model/local_time.hpp"
#include "model/node.hpp"
#include "model/recurrence.hpp"
#include "model/request.hpp"
#include "model/submission.hpp"
#include "model/time.hpp"
#include "priority/factors.hpp"
#include "text/slurm_text.hpp"

namespace dovetail {

/// In a limit's Counts, the number of running jobs.
inline constexpr const char* kJobs = "jobs";

/// DefMemPerCPU and its kin, or what a job asks for.
struct Memory {
  std::int64_t mb = 0;
  bool per_cpu = false;

  bool operator==(const Memory&) const = default;
};

/// A hash of the options that only slurmctld can judge, by which it notices that they have changed.
using OtherOptions = std::uint64_t;

enum class PreemptMode : std::uint8_t { off, suspend, remove };

/// The flags of PreemptMode that bring the jobs' priorities into it.
struct PreemptFlags {
  bool within = false;
  bool by_priority = false;

  bool operator==(const PreemptFlags&) const = default;
};

struct ConfigFacts {
  std::string cluster;
  std::string slurm_version;
  /// Dovetail's sched plugin runs, by either route.
  bool runs_dovetail = false;
  /// It runs beside Slurm's own select plugin, which knows no placement rules.
  bool places_as_stock = false;
  std::string scheduler_parameters;
  Grain grain = Grain::core;
  bool books_memory = false;
  bool one_task_per_core = false;
  bool least_loaded = false;
  bool enforces_associations = false;
  bool enforces_limits = false;
  bool preempts_by_tier = false;
  bool preempts_by_qos = false;
  PreemptMode preemption = PreemptMode::off;
  bool requeues = true;
  Memory default_memory;
  std::int64_t cpus_per_gpu = 0;
  std::int64_t memory_per_gpu_mb = 0;
  Seconds over_time_limit = 0;
  Seconds reservation_overrun = 0;
  Seconds resume_timeout = 0;
  /// The words of PrivateData that apply to this viewer.
  Names hidden;
  std::string preempt_parameters;
  PreemptFlags preempt_flags;
  /// AllowAccounts and DenyAccounts also mean the accounts below those that they name.
  bool accounts_cover_subaccounts = false;
  /// -w with more nodes than -N asks for means any of them.
  bool chooses_among_named_nodes = false;
  Seconds preempt_exempt_time = 0;

  bool operator==(const ConfigFacts&) const = default;
};

struct NodeFacts {
  std::string name;
  /// Without specialised cores and memory.
  std::int32_t cores = 0;
  std::int32_t memory_mb = 0;
  std::int32_t threads_per_core = 1;
  std::int32_t cores_per_socket = 1;
  std::int64_t tmp_disk_mb = 0;
  std::uint32_t weight = 1;
  std::int32_t leaf_switch = 0;
  std::int32_t fabric = 0;
  Names features;
  Counts devices;
  bool usable = true;
  bool powered_down = false;
  bool powering_down = false;
  bool completing = false;
  /// By all jobs, also those that the viewer may not see.
  std::int32_t used_cpus = 0;
  std::int64_t used_memory_mb = 0;
  Counts used_devices;
  /// Its own or its partition's; otherwise the cluster's holds.
  Seconds resume_timeout = 0;
  /// While it reboots or powers down: when that should be over.
  bool rebooting = false;
  Seconds back_at = 0;
  /// Only some of its GPUs have shards or MPS.
  bool partly_shared = false;
  /// RestrictedCoresPerGPU.
  std::int32_t cores_kept_per_gpu = 0;
  /// Under topology/block: the position of its base block, from 1.
  std::int32_t topology_block = 0;
  OtherOptions other_options = 0;

  bool operator==(const NodeFacts&) const = default;
};

struct PartitionFacts {
  std::string name;
  NodeSet nodes;
  bool up = true;
  /// The viewer may submit to it, as far as its groups and flags say.
  bool open_to_viewer = true;
  Names allowed_accounts;
  Names denied_accounts;
  Names allowed_qos;
  Names denied_qos;
  std::string qos;
  std::uint32_t tier = 1;
  std::int64_t min_nodes = 0;
  std::int64_t max_nodes = kUnlimited;
  std::int64_t max_cpus_per_node = kUnlimited;
  Seconds max_time = kYear;
  /// These have the cluster's values where the partition sets none: see partition_under.
  Grain grain = Grain::core;
  Memory default_memory;
  std::int64_t cpus_per_gpu = 0;
  std::int64_t memory_per_gpu_mb = 0;
  Seconds over_time_limit = 0;
  PreemptMode preemption = PreemptMode::off;
  bool exclusive = false;
  bool exclusive_user = false;
  bool least_loaded = false;
  Seconds default_time = 0;
  /// It has SelectTypeParameters of its own, which gave `grain` and this.
  bool selects_differently = false;
  bool books_memory = false;
  /// OverSubscribe lets jobs share cores; and makes them.
  bool may_oversubscribe = false;
  bool must_oversubscribe = false;
  PreemptFlags preempt_flags;
  /// Only the command reads these three, for a job that is not submitted yet.
  bool is_default = false;
  std::uint32_t job_factor = 1;
  Memory max_memory;
  std::int64_t max_cpus_per_socket = kUnlimited;
  /// Under topology/block: the nodes in a block of each level, ascending.
  std::vector<std::int32_t> block_sizes;
  OtherOptions other_options = 0;

  [[nodiscard]] bool limits_cpus() const {
    return max_cpus_per_node < kUnlimited || max_cpus_per_socket < kUnlimited;
  }
  bool operator==(const PartitionFacts&) const = default;
};

/// The weighted factors of a job in one partition, as sprio shows them.
struct FactorFacts {
  std::string partition;
  priority::Points points;
  /// For a job that names several.
  std::string qos = {};

  /// They only explain JobFacts::priority.
  bool operator==(const FactorFacts& /*other*/) const { return true; }
};

/// A running job's part of one node.
struct Holding {
  NodeIndex node = 0;
  std::int32_t cpus = 0;
  std::int64_t memory_mb = 0;
  Counts devices;
  /// Of a suspended job: the CPUs that another job is using meanwhile. They are not in `cpus`.
  std::int32_t lent_cpus = 0;
  /// The GPUs of which it has shards or MPS, by their numbers on the node.
  std::vector<std::int32_t> shared_cards = {};
  /// Under RestrictedCoresPerGPU: how many of its cores are not kept for GPUs, if that is known.
  std::int32_t open_cores = 0;

  bool operator==(const Holding&) const = default;
};

struct JobFacts {
  enum class State : std::uint8_t { pending, running, suspended, completing, over };

  std::uint32_t id = 0;
  std::uint32_t array_id = 0;
  /// The first, if the record stands for several.
  std::uint32_t array_task = 0;
  /// How many waiting tasks the record stands for, and how many of the array may run at once.
  std::uint32_t copies = 1;
  std::uint32_t throttle = 0;
  /// The id of a heterogeneous job's first component.
  std::uint32_t group = 0;
  std::string name;
  std::string user;
  std::uint32_t uid = 0;
  /// Those of the user's groups that a service class names.
  Names user_groups;
  std::string account;
  std::uint32_t association = 0;
  /// Several between commas, for a waiting job that has the choice.
  std::string qos;
  Names partitions;
  Names reservations;
  State state = State::pending;
  /// Slurm's word for why it waits.
  std::string reason;
  std::string dependency;
  std::uint32_t priority = 1;
  std::vector<FactorFacts> factors;

  Seconds submit_time = 0;
  Seconds eligible_time = 0;
  /// For a waiting job, what the controller has published.
  Seconds start_time = 0;
  NodeSet planned_nodes;
  Outlook outlook;
  Seconds end_time = 0;
  Seconds suspend_time = 0;
  /// Zero if each partition gives the job its default.
  Seconds time_limit = kYear;
  Seconds min_time = 0;
  Seconds deadline = 0;
  /// From when it may be preempted, and when it was.
  Seconds preemptable_time = 0;
  Seconds preempt_time = 0;
  /// For a running job, as it was at its start.
  bool requeueable = false;

  /// What the job itself says; the parts from cluster, partition and limits are left out.
  Submission geometry;
  bool bad_span = false;
  bool exclusive_user = false;
  std::string features;
  std::string preferred_features;
  std::int64_t tmp_disk_mb = 0;
  NodeSet required_nodes;
  NodeSet excluded_nodes;
  std::int32_t max_switches = 0;
  Seconds switch_wait = 0;
  Counts licences;
  /// What it has if it runs, and otherwise the least that it needs.
  Counts tres;
  std::vector<Holding> holdings;
  std::uint32_t gid = 0;
  /// Slurm has found no association for it, so `account` is merely what the user wrote.
  bool account_unverified = false;
  /// --cpus-per-task was given, which sets DefCpuPerGPU aside.
  bool cpus_given = false;
  bool oversubscribes = false;
  bool expedited = false;
  /// --signal=R: it leaves a reservation within this time when asked.
  Seconds leaves_within = kNever;
  /// The TRES for which an administrator has lifted the limits.
  Names waived_limits;
  /// --exclusive=topo: no other job may use these while it runs.
  NodeSet closed_nodes;
  /// Only the command reads these three. An array's waiting tasks, as squeue lists them: "1-9:2%4".
  std::string array_tasks;
  std::uint32_t restarts = 0;
  bool priority_by_hand = false;
  OtherOptions other_options = 0;

  /// For a waiting job, what the controller has planned, even where it shows another time.
  [[nodiscard]] Seconds planned_start() const {
    return outlook.planned != 0 ? outlook.planned : start_time;
  }
  bool operator==(const JobFacts&) const = default;
};

/// One way in which Slurm would try a waiting job.
struct Choice {
  std::string partition;
  std::string qos;
  std::string reservation;
  std::uint32_t priority = 1;
  /// With the features of --prefer; in a reservation that the job did not name.
  bool preferred = false;
  bool magnetic = false;
  /// Here it has an option that the model knows nothing of.
  bool beyond_model = false;
  /// What default memory and MaxMemPerCPU make of the job in this partition. All are unknown if
  /// cpus_per_task is zero.
  std::int32_t cpus_per_task = 0;
  std::int64_t min_cpus = 0;
  std::int64_t min_cpus_per_node = 0;
  Memory memory;
};

/// What slurmctld itself says of a waiting job. The builder works out what it can of this for the
/// readers that cannot ask.
struct Verdict {
  /// None if the job may not start, as things stand.
  std::vector<Choice> choices;
  /// They are only for once its dependencies are met.
  bool dependent = false;
  /// Ruled out by --extra and the like.
  NodeSet unfit_nodes;
  /// The ledger has refused its layout, on nodes where no job is due to end before this.
  Seconds refused_until = 0;
  /// It would not start where it was planned and waiting is no help, so the ledger places it.
  bool misjudged = false;
  /// After a failed start: the nodes on which Slurm says that it could run.
  NodeSet required_nodes;
  /// Of alternative licences, the one that is free.
  Counts licences;
  /// Its data is being staged in, or its submission may still be withdrawn.
  Seconds not_before = 0;
  /// Its starts have failed so often that it books nothing.
  bool resting = false;
  /// It has just preempted, and its victims have this long to leave.
  Seconds patience = 0;
};

struct ReservationFacts {
  std::string name;
  Seconds start = 0;
  Seconds end = 0;
  Recurrence recurrence = Recurrence::none;
  NodeSet nodes;
  /// Beside nodes; empty for whole nodes.
  std::vector<std::int32_t> cores;
  Counts licences;
  bool maintenance = false;
  bool may_overlap = false;
  bool flex = false;
  bool any_nodes = false;
  Seconds max_start_delay = 0;
  /// Of one that recurs. If they are missing, its days are those of UTC.
  std::vector<Seconds> later_starts;
  /// TIME_FLOAT: start and end count from now, whenever that is.
  bool floats = false;
  /// It draws in the jobs of those who may use it, which its groups may add to.
  bool magnetic = false;
  Names allowed_users;
  Names denied_users;
  Names allowed_accounts;
  Names denied_accounts;
  OtherOptions other_options = 0;

  bool operator==(const ReservationFacts&) const = default;
};

/// The limits that associations and QOS have in common.
struct JobLimits {
  Counts group;
  Counts per_job;
  Counts per_node;
  Seconds max_time = 0;
  std::uint32_t min_priority_to_book = 0;
  /// GrpTRESRunMins.
  Counts minutes_to_run;
  OtherOptions other_options = 0;

  bool operator==(const JobLimits&) const = default;
};

struct AssociationFacts {
  std::uint32_t id = 0;
  std::uint32_t parent = 0;
  std::string account;
  std::string user;
  std::string partition;
  bool is_default = false;
  std::string default_qos;
  std::uint32_t shares = 1;
  bool uses_parent = false;
  double usage = 0;
  JobLimits limits;
  /// Negative if there is no such limit.
  std::int64_t max_jobs = -1;
  /// Only the command reads these three. The QOS are empty if Slurm does not enforce them, and the
  /// fair-share factor is zero if it is not known.
  Names allowed_qos;
  std::uint32_t priority = 0;
  double fairshare = 0;

  bool operator==(const AssociationFacts&) const = default;
};

struct QosFacts {
  std::string name;
  std::uint32_t priority = 0;
  JobLimits limits;
  Counts per_user;
  Counts per_account;
  /// It has a LimitFactor, which snapshots of Dovetail 0.1 do not give.
  bool scales_limits = false;
  double limit_factor = 0;
  bool overrides_partition_qos = false;
  bool overrides_min_nodes = false;
  bool overrides_max_nodes = false;
  bool overrides_max_time = false;
  bool books_nothing = false;
  Names preempts;
  /// The cluster's if the QOS sets none.
  PreemptMode preemption = PreemptMode::off;
  PreemptFlags preempt_flags;
  double usage_factor = 1;
  Seconds preempt_exempt_time = 0;

  bool operator==(const QosFacts&) const = default;
};

struct LicenceFacts {
  std::string name;
  std::int64_t total = 0;
  std::int64_t in_use = 0;

  bool operator==(const LicenceFacts&) const = default;
};

/// The Priority* keys of slurm.conf, with which the command scores jobs itself.
struct PriorityFacts {
  /// False under priority/basic, and if they were not read.
  bool multifactor = false;
  /// Its weights of TRES are left empty: they stand below, by names in lower case.
  priority::Settings settings;
  std::map<std::string, double> tres_weights;
};

/// A cluster at one instant, as one user may see it.
struct Facts {
  Seconds now = 0;
  LocalTime local_time;
  std::string viewer;
  std::uint32_t viewer_uid = 0;
  Names viewer_groups;
  ConfigFacts config;
  /// The topologies are not saved: they decide no job's start.
  Settings settings;
  std::vector<NodeFacts> nodes;
  std::vector<PartitionFacts> partitions;
  std::vector<JobFacts> jobs;
  /// Beside the jobs, from the controller. Otherwise empty.
  std::vector<Verdict> verdicts;
  std::vector<ReservationFacts> reservations;
  std::vector<AssociationFacts> associations;
  std::vector<QosFacts> qos;
  std::vector<LicenceFacts> licences;
  PriorityFacts priorities;
  /// What could not be read, in sentences for the user.
  Names gaps;

  /// Whether this word of PrivateData applies to the viewer.
  [[nodiscard]] bool hides(const std::string& word) const {
    return std::ranges::find(config.hidden, word) != config.hidden.end();
  }
  /// Too much is hidden to make a plan, so the controller's published times stand in for one.
  [[nodiscard]] bool hides_the_queue() const {
    return hides("jobs") || hides("nodes") || hides("partitions");
  }
};

/// A partition that sets nothing of its own.
PartitionFacts partition_under(const ConfigFacts& config);

struct SwitchFacts {
  bool is_leaf = false;
  NodeSet nodes;
};

/// Gives each node its leaf switch and, unless TopoOptional is set, the largest one above it as its
/// fabric.
void number_switches(const std::vector<SwitchFacts>& switches, bool optional,
                     std::vector<NodeFacts>& nodes);

struct BlockFacts {
  /// False for a block of blocks.
  bool is_base = true;
  std::int32_t size = 0;
  NodeSet nodes;
};

/// Gives the partition its block sizes, and each of its nodes its base block. `blocks` are those of
/// its topology, in Slurm's order.
void number_blocks(const std::vector<BlockFacts>& blocks, PartitionFacts& partition,
                   std::vector<NodeFacts>& nodes);

/// Whether the plan models the limit that Slurm names as a job's reason, and so knows when it
/// lifts.
bool is_planned_limit(std::string_view reason);

}  // namespace dovetail

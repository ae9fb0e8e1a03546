// Times the planner alone, on a full cluster with each of several kinds of deep queue.
// doc/backfill.md describes the kinds.

#include "plan/planner.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "explain/planned_cluster.hpp"
#include "facts/facts.hpp"

namespace {

using namespace dovetail;

/// The fractions are shares of the jobs or of the nodes.
struct Kind {
  const char* name;
  bool mixed = false;
  std::uint32_t classes = 0;
  double whole_nodes = 0;
  double excludes = 0;
  double arrays = 0;
  double urgent = 0;
  double reserved_nodes = 0;
  double preemptible_nodes = 0;
  /// Its classes also own GPUs, cores and named nodes, and have goals.
  bool condominium = false;
  bool unruly = false;
  /// Of each account: GrpTRES in CPUs, with MaxJobs and licences; or GrpTRES in nodes.
  bool limits = false;
  bool node_limits = false;
  /// topology/block.
  bool blocks = false;
};

constexpr std::array kKinds{
    Kind{.name = "plain"},
    Kind{.name = "mixed", .mixed = true},
    Kind{.name = "whole_nodes", .whole_nodes = 0.5},
    Kind{.name = "excludes", .excludes = 1},
    Kind{.name = "arrays", .arrays = 0.02},
    Kind{.name = "reservations", .reserved_nodes = 0.4},
    Kind{.name = "preemption", .urgent = 0.05, .preemptible_nodes = 1},
    Kind{.name = "unruly", .mixed = true, .unruly = true},
    Kind{.name = "limits", .mixed = true, .limits = true},
    Kind{.name = "node_limits", .mixed = true, .node_limits = true},
    Kind{.name = "blocks", .mixed = true, .blocks = true},
    Kind{.name = "classes", .mixed = true, .classes = 50},
    Kind{.name = "condominium", .mixed = true, .classes = 50, .condominium = true},
    Kind{"everything", true, 0, 0.03, 0.3, 0.003, 0.01, 0.4, 0.2}};

struct Hardware {
  const char* name;
  std::uint32_t percent;
  std::int32_t cores;
  std::int32_t memory_mb;
  std::int64_t gpus;
};

constexpr std::array kPlainNodes{Hardware{"small", 50, 24, 190'000, 0},
                                 Hardware{"large", 50, 36, 190'000, 0}};
constexpr std::array kMixedNodes{
    Hardware{"small", 35, 24, 96'000, 0}, Hardware{"large", 30, 36, 190'000, 0},
    Hardware{"wide", 20, 64, 256'000, 0}, Hardware{"fat", 5, 48, 1'500'000, 0},
    Hardware{"gpu", 6, 32, 380'000, 4},   Hardware{"dense", 4, 64, 512'000, 8}};

class Generator {
 public:
  Generator(const Kind& kind, std::uint32_t nodes, std::uint32_t jobs) : kind_(kind) {
    facts_.now = 50 * kYear;
    facts_.config.books_memory = true;
    facts_.config.preempts_by_tier = kind.urgent > 0;
    if (kind.mixed) {
      for (const Hardware& hardware : kMixedNodes) add_nodes(hardware, nodes);
    } else {
      for (const Hardware& hardware : kPlainNodes) add_nodes(hardware, nodes);
    }
    for (NodeIndex node = 0; node < facts_.nodes.size(); ++node) {
      if (!kind.unruly || !chance(0.2)) busy_nodes_.push_back(node);
      if (kind.blocks) facts_.nodes[node].topology_block = static_cast<std::int32_t>(1 + node / 16);
    }
    add_partition("batch");
    add_partition("scavenge").preemption = PreemptMode::remove;
    add_partition("urgent").tier = kind.urgent > 0 ? 2 : 1;
    for (std::uint32_t number = 0; number < kind.classes; ++number) add_class(number);
    for (const NodeIndex node : busy_nodes_) fill(node);
    const std::size_t total = facts_.jobs.size() + jobs;
    for (NodeIndex node = 0; node + 1 < facts_.nodes.size(); node += 2) {
      if (chance(kind.reserved_nodes) && facts_.jobs.size() < total) reserve(node);
    }
    while (facts_.jobs.size() < total) submit();
    if (kind.limits || kind.node_limits) add_limits();
  }

  [[nodiscard]] const Facts& facts() const { return facts_; }

 private:
  double uniform() { return std::ldexp(static_cast<double>(random_()), -32); }
  bool chance(double share) { return uniform() < share; }
  /// Log-uniform, with both ends.
  std::int32_t between(std::int32_t low, std::int32_t high) {
    const double value = low * std::pow((high + 1.0) / low, uniform());
    return std::min(high, static_cast<std::int32_t>(value));
  }
  std::int32_t job_size() {
    const double band = uniform();
    if (band < 0.92) return band < 0.7 ? between(1, 8) : between(9, 36);
    return band < 0.99 ? between(37, 128) : between(129, 1024);
  }

  void add_nodes(const Hardware& hardware, std::uint32_t nodes) {
    for (std::uint32_t count = nodes * hardware.percent / 100; count > 0; --count) {
      NodeFacts& node = facts_.nodes.emplace_back();
      node.name = "n" + std::to_string(facts_.nodes.size());
      node.cores = hardware.cores;
      node.cores_per_socket = hardware.cores / 2;
      node.memory_mb = hardware.memory_mb;
      node.features = {hardware.name};
      if (hardware.gpus > 0) node.devices["gpu"] = hardware.gpus;
    }
  }

  PartitionFacts& add_partition(const char* name) {
    PartitionFacts& partition = facts_.partitions.emplace_back();
    partition.name = name;
    partition.nodes = busy_nodes_;
    if (kind_.blocks) partition.block_sizes = {16, 64};
    if (kind_.unruly) partition.max_cpus_per_node = 48;
    return partition;
  }

  void add_class(std::uint32_t number) {
    ServiceClass& added = facts_.settings.classes.emplace_back();
    added.name = "lab" + std::to_string(number);
    added.accounts = {added.name};
    added.own = static_cast<std::int32_t>(facts_.nodes.size() * 4 / 5 / kind_.classes);
    added.reclaim_within = 30 * kMinute;
    if (!kind_.condominium) return;
    const auto own = static_cast<std::uint32_t>(added.own);
    if (number % 5 == 1) added.unit = ServiceClass::Unit::gpu;
    if (number % 5 == 2) added.unit = ServiceClass::Unit::core;
    if (number % 5 == 2) added.own *= 24;
    for (NodeIndex node = number * own; number % 5 == 3 && added.nodes.size() < own; ++node)
      added.nodes.push_back(facts_.nodes[node].name);
    if (number % 5 == 4) added.goals = {{static_cast<Goal::Kind>(number % 3), 8}};
  }

  JobFacts& add_job(const char* partition) {
    JobFacts& job = facts_.jobs.emplace_back();
    job.id = static_cast<std::uint32_t>(facts_.jobs.size());
    job.uid = static_cast<std::uint32_t>(1000 + between(1, 300));
    job.user = "user" + std::to_string(job.uid);
    job.account = "lab" + std::to_string(job.uid % 50);
    job.partitions = {partition};
    job.priority = static_cast<std::uint32_t>(1 + random_() % 10'000);
    job.submit_time = job.eligible_time = facts_.now - kHour;
    job.time_limit = between(60, 2880) * kMinute;
    job.requeueable = true;
    return job;
  }

  void fill(NodeIndex node) {
    const bool preemptible = chance(kind_.preemptible_nodes);
    for (std::int32_t left = facts_.nodes[node].cores; left > 0;) {
      const std::int32_t cores = std::min(left, preemptible ? between(1, 16) : job_size());
      JobFacts& job = add_job(preemptible ? "scavenge" : "batch");
      job.state = JobFacts::State::running;
      job.end_time = facts_.now + between(1800, static_cast<std::int32_t>(job.time_limit));
      job.start_time = job.end_time - job.time_limit;
      job.holdings.push_back({node, cores, std::int64_t{cores} * 1024, {}});
      left -= cores;
    }
  }

  JobFacts& add_waiting(const char* partition, std::int32_t tasks) {
    JobFacts& job = add_job(partition);
    job.geometry.tasks = job.geometry.min_cpus = tasks;
    job.geometry.memory_mb = 1024;
    job.geometry.memory_is_per_cpu = job.geometry.memory_given = true;
    return job;
  }

  /// Two nodes for twelve hours, with one job.
  void reserve(NodeIndex first) {
    ReservationFacts& reservation = facts_.reservations.emplace_back();
    reservation.name = "r" + std::to_string(first);
    reservation.nodes = {first, first + 1};
    reservation.start = facts_.now + between(49, 300) * kHour;
    reservation.end = reservation.start + 12 * kHour;
    if (chance(0.2)) reservation.recurrence = chance(0.5) ? Recurrence::daily : Recurrence::weekly;
    JobFacts& job = add_waiting("batch", between(1, 16));
    job.reservations = {reservation.name};
    job.time_limit = between(30, 700) * kMinute;
  }

  /// One task with several threads, that some node could hold.
  void ask_for_threads(JobFacts& job) {
    const NodeFacts& node = facts_.nodes[random_() % facts_.nodes.size()];
    Submission& geometry = job.geometry;
    geometry.tasks = 1;
    geometry.min_cpus = geometry.min_cpus_per_node = geometry.cpus_per_task = between(1, 16);
    const std::int32_t fair_gb = node.memory_mb / 1024 * geometry.cpus_per_task / node.cores;
    geometry.memory_mb =
        std::int64_t{1024} * between(1, std::min(2 * fair_gb, node.memory_mb / 1024));
    geometry.memory_is_per_cpu = false;
    if (!node.devices.empty()) geometry.devices.push_back({"gpu", "", 0, between(1, 4)});
    if (chance(0.3)) job.features = node.features.front();
  }

  void add_odd_options(JobFacts& job) {
    job.time_limit = between(1, 2880) * kMinute;
    job.exclusive_user = chance(0.1);
    if (chance(0.1)) job.eligible_time = facts_.now + between(1, 10'000) * kMinute;
    if (!job.geometry.memory_is_per_cpu) return;
    const bool is_small = job.geometry.tasks <= 24;
    job.geometry.contiguous = !is_small && chance(0.1);
    if (is_small && chance(0.1)) {
      job.geometry.memory_mb = 0;
      job.geometry.memory_is_per_cpu = false;
    }
    if (is_small && chance(0.1)) job.required_nodes = {busy_nodes_[random_() % busy_nodes_.size()]};
  }

  /// The largest accounts would take twice as much.
  void add_limits() {
    constexpr std::uint32_t kAccounts = 50;
    const auto nodes = std::ssize(facts_.nodes);
    facts_.config.enforces_associations = facts_.config.enforces_limits = true;
    for (std::uint32_t number = 0; number < kAccounts; ++number) {
      AssociationFacts& account = facts_.associations.emplace_back();
      account.id = 1 + number;
      account.account = "lab" + std::to_string(number);
      account.limits.group =
          kind_.limits ? Counts{{"cpu", 2 * nodes}} : Counts{{"node", nodes / 8}};
    }
    for (std::uint32_t uid = 1001; uid <= 1300; ++uid) {
      AssociationFacts& user = facts_.associations.emplace_back();
      user.id = uid;
      user.parent = 1 + uid % kAccounts;
      user.account = "lab" + std::to_string(uid % kAccounts);
      user.user = "user" + std::to_string(uid);
      if (kind_.limits) user.max_jobs = nodes / 4;
    }
    if (kind_.limits) facts_.licences = {{"solver", nodes / 4}};
    for (JobFacts& job : facts_.jobs) {
      job.association = job.uid;
      job.tres = {{"cpu", job.holdings.empty() ? job.geometry.min_cpus : job.holdings[0].cpus},
                  {"node", 1}};
      if (kind_.limits && job.holdings.empty() && chance(0.05))
        job.licences = {{"solver", between(1, 8)}};
    }
  }

  void submit() {
    const bool is_array = chance(kind_.arrays);
    const char* partition = chance(kind_.urgent) ? "urgent" : "batch";
    JobFacts& job = add_waiting(partition, is_array ? between(1, 8) : job_size());
    if (is_array) {
      job.array_id = job.id;
      job.copies = static_cast<std::uint32_t>(between(10, 1000));
      job.throttle = static_cast<std::uint32_t>(between(2, 50));
    } else if (chance(kind_.whole_nodes)) {
      Submission& geometry = job.geometry;
      geometry.tasks = 0;
      geometry.min_cpus = geometry.min_nodes = geometry.max_nodes = between(2, 64);
      geometry.node_range = geometry.exclusive = true;
    } else if (kind_.mixed && chance(0.6)) {
      ask_for_threads(job);
    }
    if (kind_.unruly) add_odd_options(job);
    if (!chance(kind_.excludes)) return;
    std::set<NodeIndex> excluded;
    for (std::int32_t count = between(1, 20); count > 0; --count) {
      excluded.insert(static_cast<NodeIndex>(random_() % facts_.nodes.size()));
    }
    job.excluded_nodes.assign(excluded.begin(), excluded.end());
  }

  const Kind& kind_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same jobs in every run
  Facts facts_;
  NodeSet busy_nodes_;
};

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// The next plan, after one more job has come and before any has started.
double seconds_after_arrival(const Facts& facts, const Snapshot& before, Plan previous) {
  for (Booking& booking : previous.bookings) booking.started = false;
  const explain::PlannedCluster cluster(facts);
  const double began = cpu_seconds();
  make_plan(cluster.snapshot(), cluster.policy(), {&previous, &before});
  return cpu_seconds() - began;
}

/// Prints one row of the table. Returns whether every job got a start.
bool measure(const Kind& kind, std::uint32_t nodes, std::uint32_t jobs) {
  const Generator generator(kind, nodes, jobs);
  const double before = cpu_seconds();
  const explain::PlannedCluster cluster(generator.facts());
  const double built = cpu_seconds();
  const Plan plan = make_plan(cluster.snapshot(), cluster.policy());
  const double planned = cpu_seconds();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double again =
      seconds_after_arrival(Generator(kind, nodes, jobs + 1).facts(), cluster.snapshot(), plan);
  std::printf("| `%s` | %u | %u | %zu | %.2f s | %.2f s | %ld MiB | %.2f s |\n", kind.name, nodes,
              jobs, plan.bookings.size(), built - before, planned - built, usage.ru_maxrss / 1024,
              again);
  std::set<JobId> with_start;
  for (const Booking& booking : plan.bookings) with_start.insert(booking.job);
  if (with_start.size() != jobs) std::printf("Only %zu jobs got a start.\n", with_start.size());
  std::fflush(stdout);
  return with_start.size() == jobs;
}

/// In a process of its own, so that the peak of memory is that of this kind.
bool measure_apart(const Kind& kind, std::uint32_t nodes, std::uint32_t jobs) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) _exit(measure(kind, nodes, jobs) ? 0 : 1);
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

std::uint32_t number(const char* text) {
  return static_cast<std::uint32_t>(std::strtoul(text, nullptr, 10));
}

}  // namespace

int main(int argc, char** argv) {
  const std::uint32_t nodes = argc > 2 ? number(argv[1]) : 1000;
  const std::uint32_t jobs = argc > 2 ? number(argv[2]) : 10'000;
  std::vector<Kind> kinds(kKinds.begin(), kKinds.end());
  if (argc > 3) {
    std::erase_if(kinds, [&](const Kind& kind) { return std::string_view(argv[3]) != kind.name; });
  }
  if (argc == 2 || argc > 4 || nodes < 400 || jobs == 0 || kinds.empty()) {
    std::fputs("usage: planner [NODES JOBS [KIND]], with 400 nodes or more\n", stderr);
    return 2;
  }
  std::puts("| Queue | Nodes | Jobs | Bookings | Snapshot | Plan | Memory | After an arrival |");
  std::puts("|---|---|---|---|---|---|---|---|");
  bool whole = true;
  for (const Kind& kind : kinds) whole &= measure_apart(kind, nodes, jobs);
  if (argc == 1) whole &= measure_apart(kinds.back(), 10 * nodes, 10 * jobs);
  return whole ? 0 : 1;
}

// Times the planner alone, on a full cluster of 24- and 36-core nodes with a deep queue.
// Usage: planner NODES JOBS [SERVICE_CLASSES]

#include "plan/planner.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>
#include <set>
#include <string>

#include "classes/apply_classes.hpp"
#include "model/interner.hpp"

namespace {

using namespace dovetail;

/// 70% of 1-8 cores, 22% of 9-36, 7% of 37-128 and 1% of 129-1024, for 1 to 48 hours.
class Workload {
 public:
  explicit Workload(Snapshot& snapshot) : intern_(snapshot.requests) {}

  Component next(std::int32_t most_cores) {
    constexpr std::array<std::int32_t, 5> kBands{1, 9, 37, 129, 1025};
    const std::size_t band = bands_(random_);
    Request request;
    request.tasks = std::min(most_cores, log_uniform(kBands.at(band), kBands.at(band + 1)));
    request.footprint.memory_per_cpu_mb = 1024;
    Component job;
    job.id = job.rank.id = ++last_id_;
    job.request = intern_(request);
    job.time_limit = log_uniform(60, 2881) * kMinute;
    return job;
  }

 private:
  std::int32_t log_uniform(std::int32_t low, std::int32_t past) {
    std::uniform_real_distribution<double> exponent(std::log(low), std::log(past));
    return std::clamp(static_cast<std::int32_t>(std::exp(exponent(random_))), low, past - 1);
  }

  Interner<Request> intern_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same jobs in every run
  std::discrete_distribution<std::size_t> bands_{70, 22, 7, 1};
  JobId last_id_ = 0;
};

Snapshot empty_cluster(std::uint32_t nodes) {
  Snapshot snapshot;
  snapshot.now = kYear;
  snapshot.partitions.emplace_back();
  snapshot.node_sets.emplace_back();
  for (NodeIndex index = 0; index < nodes; ++index) {
    Node& node = snapshot.nodes.emplace_back();
    node.capacity = {.cores = index < nodes / 2 ? 24 : 36, .memory_mb = 190000};
    snapshot.node_sets.front().push_back(index);
  }
  return snapshot;
}

/// Lays running jobs side by side until no core is free.
void fill(Snapshot& snapshot, Workload& workload) {
  NodeIndex node = 0;
  std::int32_t free = snapshot.nodes.front().capacity.cores;
  while (node < snapshot.nodes.size()) {
    const Component job = workload.next(kUnlimited);
    RunningJob& running = snapshot.running.emplace_back();
    running.id = job.id;
    running.end = snapshot.now + job.time_limit;
    for (std::int32_t left = snapshot.requests[job.request].tasks;
         left > 0 && node < snapshot.nodes.size();) {
      const std::int32_t cores = std::min(left, free);
      running.layout.push_back({node, cores, {.cores = cores, .memory_mb = cores * 1024}});
      left -= cores;
      free -= cores;
      if (free == 0 && ++node < snapshot.nodes.size()) free = snapshot.nodes[node].capacity.cores;
    }
  }
}

/// The classes own half of the nodes between them. A node's running jobs are those of one class.
void add_classes(Snapshot& snapshot, std::uint32_t count) {
  for (std::uint32_t number = 0; number < count; ++number) {
    ClassNodes& added = snapshot.classes.emplace_back();
    added.settings.own = static_cast<std::int32_t>(snapshot.nodes.size() / 2 / count);
    added.settings.shares = static_cast<std::int32_t>(1 + number % 3);
    added.nodes = snapshot.node_sets.front();
  }
  const auto member_of = [](std::size_t position) {
    return Owner{.excludes_other_classes = true,
                 .service_class = static_cast<std::int32_t>(position)};
  };
  for (RunningJob& job : snapshot.running) {
    job.owner = member_of(job.layout.front().node * count / snapshot.nodes.size());
    job.requeueable = true;
  }
  for_each_component(snapshot, [&](Component& job) {
    job.owner = member_of(job.id % count);
    job.requeueable = true;
  });
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::uint32_t number(const char* text) {
  return static_cast<std::uint32_t>(std::strtoul(text, nullptr, 10));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3 || number(argv[1]) < 60 || number(argv[2]) == 0) {
    std::fputs("usage: planner NODES JOBS [SERVICE_CLASSES], with 60 nodes or more\n", stderr);
    return 2;
  }
  Snapshot snapshot = empty_cluster(number(argv[1]));
  Workload workload(snapshot);
  fill(snapshot, workload);
  for (std::uint32_t job = 0; job < number(argv[2]); ++job) {
    const Component next = workload.next(kUnlimited);
    snapshot.waiting.push_back({.id = next.id, .alternatives = {{{next}}}});
    snapshot.queue.push_back({.job = job});
  }

  if (argc > 3 && number(argv[3]) > 0) add_classes(snapshot, number(argv[3]));

  const double before = cpu_seconds();
  apply_classes(snapshot);
  const Plan plan = make_plan(snapshot, {});
  const double seconds = cpu_seconds() - before;

  const std::size_t wanted = number(argv[2]);
  std::set<JobId> planned;
  for (const Booking& booking : plan.bookings) planned.insert(booking.job);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%zu nodes, %zu running, %zu of %zu jobs planned: %.3f s of CPU, %ld MiB at most\n",
              snapshot.nodes.size(), snapshot.running.size(), planned.size(), wanted, seconds,
              usage.ru_maxrss / 1024);
  return planned.size() == wanted ? 0 : 1;
}

// compare_input A.json B.json builds the planner's input from two saved clusters, and prints a line
// for each thing in which they differ: its subject, a colon and its aspect.
#include <algorithm>
#include <exception>
#include <iostream>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "config/file.hpp"
#include "facts/saved.hpp"
#include "plan/shape_cache.hpp"
#include "snapshot/builder.hpp"

namespace dovetail {
namespace {

/// A snapshot, and what its positions stand for.
struct Input {
  explicit Input(Facts read) : facts(std::move(read)), membership(membership_of(facts)) {
    builder.add_jobs();
  }

  [[nodiscard]] auto claims(const std::vector<Claim>& list) const {
    std::vector<std::tuple<std::string, std::int64_t, Claim::Measure, std::int64_t, bool>> named;
    named.reserve(list.size());
    for (const Claim& each : list) {
      const Pool& pool = snapshot.pools[each.pool];
      named.emplace_back(pool.name, pool.capacity, each.measure, each.value, each.binding);
    }
    std::ranges::sort(named);
    return named;
  }

  [[nodiscard]] auto owner(Owner who) const {
    return std::pair(snapshot.accounts[std::exchange(who.account, 0)], who);
  }

  [[nodiscard]] std::string reservation(std::int32_t position) const {
    return position < 0 ? "" : snapshot.reservations[static_cast<std::size_t>(position)].name;
  }

  [[nodiscard]] Request request(const Component& job) const {
    Request plain = snapshot.requests[job.request];
    plain.node_set = plain.partition = 0;
    return plain;
  }

  [[nodiscard]] std::vector<JobId> victims(const Component& job) const {
    std::vector<JobId> ids;
    if (job.victim_set < 0) return ids;
    for (const std::uint32_t victim :
         snapshot.victim_sets[static_cast<std::size_t>(job.victim_set)])
      ids.push_back(snapshot.running[victim].id);
    return ids;
  }

  [[nodiscard]] std::map<std::string, Node> nodes() const {
    std::map<std::string, Node> named;
    for (const Node& node : snapshot.nodes) named.emplace("node " + node.name, node);
    return named;
  }

  [[nodiscard]] std::map<std::string, Reservation> reservations() const {
    std::map<std::string, Reservation> named;
    for (const Reservation& each : snapshot.reservations)
      named.emplace("reservation " + each.name, each);
    return named;
  }

  [[nodiscard]] std::map<std::string, RunningJob> running() const {
    std::map<std::string, RunningJob> named;
    for (const RunningJob& job : snapshot.running)
      named.emplace("running " + std::to_string(job.id), job);
    return named;
  }

  [[nodiscard]] std::map<std::string, Component> waiting() const {
    std::map<std::string, Component> named;
    ShapeCache shapes(snapshot);
    for_each_component(snapshot, [&](const Component& job) {
      // Slurm may or may not have noticed that a job could never run in a partition.
      if (shapes.of(job.request, job.reservation).shapes.empty()) return;
      const Choice& choice = builder.source_of(job).choice;
      named.emplace("waiting " + std::to_string(job.id) + " in " + choice.partition + "/" +
                        choice.qos + "/" + choice.reservation +
                        (choice.preferred ? " preferred" : ""),
                    job);
    });
    return named;
  }

  Facts facts;
  Membership membership;
  Snapshot snapshot;
  SnapshotBuilder builder{facts, membership, snapshot};
};

/// Calls aspects(same) for each subject of both. same(name, value_of) compares one aspect.
void compare(const Input& first, const Input& second, auto list, auto aspects) {
  const auto ours = (first.*list)();
  const auto theirs = (second.*list)();
  for (const auto& subject : theirs) {
    if (!ours.contains(subject.first)) std::cout << subject.first << ": only in the second\n";
  }
  for (const auto& subject : ours) {
    const auto other = theirs.find(subject.first);
    if (other == theirs.end()) {
      std::cout << subject.first << ": only in the first\n";
      continue;
    }
    aspects([&](const char* name, auto value_of) {
      if (value_of(first, subject.second) != value_of(second, other->second))
        std::cout << subject.first << ": " << name << '\n';
    });
  }
}

void node_aspects(auto same) {
  same("ready", [](auto&, const Node& node) { return std::pair(node.ready_at, node.boot_time); });
  same("the rest", [](auto&, Node node) {
    node.ready_at = node.boot_time = 0;
    return node;
  });
}

void reservation_aspects(auto same) {
  same("licences", [](auto& in, const Reservation& it) { return in.claims(it.licences); });
  same("the rest", [](auto&, Reservation it) {
    it.licences.clear();
    return it;
  });
}

void common_aspects(auto same) {
  same("owner", [](auto& in, auto& job) { return in.owner(job.owner); });
  same("claims", [](auto& in, auto& job) { return in.claims(job.claims); });
  same("reservation", [](auto& in, auto& job) { return in.reservation(job.reservation); });
}

auto without_common(auto job) {
  job.owner = {};
  job.claims.clear();
  job.reservation = kNoReservation;
  return job;
}

void running_aspects(auto same) {
  common_aspects(same);
  same("layout", [](auto&, const RunningJob& job) { return job.layout; });
  same("the rest", [](auto&, RunningJob job) {
    job.layout.clear();
    return without_common(job);
  });
}

void waiting_aspects(auto same) {
  common_aspects(same);
  same("rank", [](auto&, const Component& job) { return job.rank; });
  same("time limit", [](auto&, const Component& job) { return job.time_limit; });
  same("footprint", [](auto& in, const Component& job) { return in.request(job).footprint; });
  same("request", [](auto& in, const Component& job) {
    Request request = in.request(job);
    request.footprint = {};
    return request;
  });
  same("nodes", [](const Input& in, const Component& job) {
    return in.snapshot.node_sets[in.snapshot.requests[job.request].node_set];
  });
  same("victims", [](auto& in, const Component& job) { return in.victims(job); });
  same("patience", [](auto&, const Component& job) { return job.patience; });
  same("the rest", [](const Input& in, Component job) {
    job.not_before = std::max(job.not_before, in.snapshot.now);
    job.rank = {};
    job.time_limit = job.patience = job.victim_set = 0;
    job.request = job.tag = 0;
    return without_common(job);
  });
}

Facts load(const std::string& path) { return load_facts(from_disk(path).value(), path); }

void compare_files(const std::string& first_path, const std::string& second_path) {
  const Input first(load(first_path));
  Facts later = load(second_path);
  later.now = first.facts.now;
  const Input second(std::move(later));
  compare(first, second, &Input::nodes, [](auto same) { node_aspects(same); });
  compare(first, second, &Input::reservations, [](auto same) { reservation_aspects(same); });
  compare(first, second, &Input::running, [](auto same) { running_aspects(same); });
  compare(first, second, &Input::waiting, [](auto same) { waiting_aspects(same); });
}

}  // namespace
}  // namespace dovetail

int main(int count, char** arguments) try {
  if (count != 3) throw std::invalid_argument("usage: compare_input A.json B.json");
  dovetail::compare_files(arguments[1], arguments[2]);
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 2;
}

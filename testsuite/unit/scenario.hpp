// Random clusters with queues, for the planner's properties.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "classes/apply_classes.hpp"
#include "placement/shapes.hpp"
#include "unit/cluster_builder.hpp"
#include "unit/dice.hpp"

namespace dovetail::test {

/// Drops the jobs that the host would place, of which the checker knows nothing.
inline Snapshot native_jobs_of(Snapshot snapshot) {
  dequeue_if(snapshot, [&](const Component& job) {
    const Request& request = snapshot.requests[job.request];
    const Inventory all(snapshot.nodes, snapshot.node_sets[request.node_set],
                        Inventory::Counting::all_nodes);
    return request.left_to_ledger ||
           shapes_for(request, snapshot.partitions[request.partition].rules, all).empty();
  });
  return snapshot;
}

/// A steady scenario lacks what moves a start as time passes: booting, patience, --switches, mere
/// estimates, and the order of classes.
enum class Variety : std::uint8_t { steady, everything };
/// Small clusters meet the odd corners. Large ones reach the hole indexes, their pages, and the
/// limit on the nodes that are compared.
enum class Size : std::uint8_t { small, large };

/// A cluster and its queue, as text for Cluster.
class Scenario {
 public:
  Scenario(Dice& dice, Variety variety, Size size, int jobs)
      : dice_(dice), everything_(variety == Variety::everything) {
    const bool large = size == Size::large;
    boots_ = everything_ && dice.one_in(4);
    classes_ = dice.one_in(2) ? 2 : 0;
    strict_order_ = dice.one_in(4);
    reclaims_licences_ = everything_ && dice.one_in(6);
    for (int kinds = large ? 3 : dice.roll(1, 5); kinds > 0; --kinds) {
      add_nodes(large ? dice.roll(7, kinds == 1 ? 45 : 12) : 1);
    }
    reservations_ = dice.roll(0, 2);
    for (int reservation = 0; reservation < reservations_; ++reservation) {
      add_reservation(large ? dice.roll(1, 8) : 1);
    }
    for (int job = 1; job <= jobs; ++job) {
      add_job();
      maybe(script_, 5, " --preempts");
      if (everything_) add_unsteady_options();
      if (dice.one_in(8)) add_component();
    }
  }

  /// Before the classes have reordered the queue.
  [[nodiscard]] Snapshot submitted() const {
    Snapshot snapshot = Cluster(nodes_).load(script_).snapshot;
    snapshot.partitions[0].rules = {true, 4, 6, 1000, 4, 16, {3, 2}, 4};
    snapshot.partitions[1].rules.enabled = false;
    snapshot.strict_victim_order = strict_order_;
    snapshot.pools[0].reclaimable = reclaims_licences_;
    snapshot = native_jobs_of(std::move(snapshot));
    if (classes_ > 0) add_classes(snapshot);
    return snapshot;
  }

  [[nodiscard]] Snapshot snapshot() const {
    Snapshot snapshot = submitted();
    if (everything_) apply_classes(snapshot);
    return snapshot;
  }

  [[nodiscard]] std::string with(const std::string& fault) const {
    return fault.empty() ? ""
                         : fault + ", with " + std::to_string(classes_) + " classes\n" + nodes_ +
                               "\n" + script_;
  }

 private:
  // One choice to a statement, so that a seed means the same to every compiler.
  template <typename... Arguments>
  void maybe(std::string& text, Arguments... arguments) {
    text += dice_.maybe(arguments...);
  }

  /// Users 1 and 2 have a class each, which counts in nodes.
  void add_classes(Snapshot& snapshot) const {
    for (int number = 0; number < classes_; ++number) {
      ClassNodes& added = snapshot.classes.emplace_back();
      added.settings.own = nodes_count_ / 3;
      for (int node = 0; node < nodes_count_; ++node) added.nodes.push_back(node);
    }
    const auto enrol = [](auto& job) {
      job.owner.service_class = static_cast<std::int32_t>(job.owner.user) - 1;
      job.owner.excludes_other_classes = job.owner.user > 0;
      job.requeueable = job.id % 4 != 0;
    };
    for_each_component(snapshot, enrol);
    std::ranges::for_each(snapshot.running, enrol);
  }

  void add_nodes(int count) {
    nodes_ += " " + std::to_string(count);
    maybe(nodes_, 1, "x", 2, 4, 2);
    maybe(nodes_, 1, ",mem=", 6, 16, 100);
    maybe(nodes_, 2, ",gpus=", 1, 4);
    maybe(nodes_, 10, ",threads=2");
    maybe(nodes_, 3, ",sockets=2");
    maybe(nodes_, 4, ",weight=", 1, 3);
    maybe(nodes_, 3, ",leaf=", 0, 2);
    maybe(nodes_, 20, ",fabric=1");
    maybe(nodes_, 20, ",down");
    maybe(nodes_, 10, ",ready=", 1, 20);
    if (boots_) maybe(nodes_, 2, ",boot=", 1, 9);
    for (; count > 0; --count) add_running(nodes_count_++);
  }

  void add_running(int node) {
    for (int running = dice_.roll(0, 2); running > 0; --running) {
      script_ += "; run cores=2 on=" + std::to_string(node);
      maybe(script_, 1, " for=", 1, 9, 10);
      maybe(script_, 2, " mem=", 1, 3, 100);
      maybe(script_, 2, " user=1");
      maybe(script_, 6, " -La:1");
      maybe(script_, 6, " suspends");
      if (everything_) maybe(script_, 8, " leaving");
    }
  }

  void add_reservation(int nodes) {
    const int from = dice_.roll(0, 10) * 10;
    script_ += "; reserve from=" + std::to_string(from);
    maybe(script_, 1, " to=", from + 10, from + 90);
    std::string on = "on=";
    for (int node = dice_.roll(0, nodes_count_ - nodes); nodes > 0; --nodes) {
      on += std::to_string(node++) + ",";
    }
    script_ += " " + on;
    maybe(script_, 3, " every=200");
    maybe(script_, 5, " -Lb:1");
    const std::array kinds{"", " cores=2", " maint", " overlap", " flex", " max-start-delay=5"};
    const std::string kind = kinds.at(dice_.roll(0, 5));
    script_ += kind;
    in_reservation_.push_back(" --reservation=" + std::to_string(in_reservation_.size()) +
                              (kind == " flex" ? "" : " --" + on));
  }

  void add_job() {
    script_ += ";";
    ++last_id_;
    maybe(script_, 1, " -t", 1, 9, 10);
    const int nodes = dice_.roll(1, nodes_count_ > 5 && dice_.one_in(2) ? 2 : nodes_count_);
    maybe(script_, dice_.one_in(4) ? 2 : 1, " -n", 1, 4 * nodes);
    maybe(script_, 8, " -c", 2, 3);
    if (dice_.one_in(5)) {
      script_ += " -N" + std::to_string(nodes);
      maybe(script_, 3, "-", nodes, nodes + 2);
    }
    maybe(script_, 10, " --ntasks-per-node=", 1, 4);
    maybe(script_, 20, " --ntasks-per-socket=", 1, 3);
    maybe(script_, 20, " --mincpus=", 2, 4);
    maybe(script_, 3, " --mem-per-cpu=", 50, 250);
    maybe(script_, 8, " --mem=", 0, 6, 100);
    maybe(script_, 5,
          std::array{" --gpus=", " --gpus-per-node=", " --gpus-per-task="}.at(nodes % 3), 1, 2);
    maybe(script_, 10, dice_.one_in(2) ? " --ptile=" : " --block=", 1, 4);
    maybe(script_, 5, dice_.one_in(2) ? " -w" : " -x", 0, nodes_count_ - 1);
    maybe(script_, 8, " --begin=", 1, 100);
    maybe(script_, 15, " --deadline=", 50, 300);
    maybe(script_, 4, dice_.one_in(2) ? " -La:" : " -La:1,b:", 1, 3);
    maybe(script_, 2, " --user=", 0, 2);
    maybe(script_, 10, " --array=", 2, 4);
    if (reservations_ > 0 && dice_.one_in(6)) {
      script_ += in_reservation_.at(dice_.roll(0, reservations_ - 1));
    }
    for (const char* flag :
         {" --exclusive", " --exclusive-user", " --cr-socket", " --spread-job", " --fullnode",
          " --time-min=10", " --leaves-within=5", " -p1", " --cr-cpu", " --ntasks-per-core=1"}) {
      maybe(script_, 15, flag);
    }
  }

  void add_unsteady_options() {
    maybe(script_, 10, " --patience=", 1, 50);
    maybe(script_, 10, " --switches=1 --switches-until=", 1, 200);
    maybe(script_, 10, " --no-reserve");
    maybe(script_, 8, dice_.one_in(3) ? " -Lb:gpus" : " -Lc:cpus");
  }

  void add_component() {
    const std::string component = " --array=1 --het=" + std::to_string(last_id_);
    script_ += component;
    add_job();
    script_ += component;
  }

  Dice& dice_;
  bool everything_;
  bool boots_ = false;
  bool strict_order_ = false;
  bool reclaims_licences_ = false;
  int classes_ = 0;
  int last_id_ = 0;
  int nodes_count_ = 0;
  int reservations_ = 0;
  std::vector<std::string> in_reservation_;
  std::string nodes_;
  std::string script_ = "pool a 3; pool b 3; pool c 12";
};

}  // namespace dovetail::test

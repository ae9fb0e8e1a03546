#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "placement/block_counts.hpp"
#include "plan/availability.hpp"
#include "plan/node_query.hpp"

namespace dovetail {

/// Positions in Snapshot::running.
using RunningJobs = std::vector<std::uint32_t>;

/// One of Snapshot::victim_sets, prepared once for all who may preempt it.
struct Candidates {
  struct Part {
    NodeIndex node = 0;
    std::uint32_t job = 0;
    /// What preemption frees.
    Resources freed;
    bool exempt = false;
  };

  Candidates(const Snapshot& snapshot, const RunningJobs& victim_set);

  [[nodiscard]] std::span<const Part> on(NodeIndex node) const;

  /// Both without those that are exempt, and the lowest standing first unless the order is strict.
  RunningJobs as_listed;
  RunningJobs largest_first;
  /// By node, and then as listed.
  std::vector<Part> parts;
};

Resources freed_by(const RunningJob& victim, const Share& share);

/// The nodes that could hold some of a preemptor's tasks now, as candidates leave or stay. It looks
/// only at those that have room, or that a candidate leaves.
class Clearing {
 public:
  struct Views {
    Availability& as_it_is;
    /// The one on which the candidates are all gone.
    Availability& cleared;
  };

  /// `leaves`: by position in Snapshot::running, whether a job goes anyway. At first the others
  /// stay.
  Clearing(const Views& views, const NodeQuery& query, const Candidates& candidates,
           const std::vector<bool>& leaves);

  void remove(const RunningJob& job) { change(job, -1); }
  void put_back(const RunningJob& job) { change(job, 1); }
  void put_all_back();

  /// A cheap test without which has_room() is false.
  [[nodiscard]] bool has_the_blocks() const {
    return blocks_.held_by_largest(shape_.max_nodes) >= shape_.blocks;
  }
  [[nodiscard]] bool has_room();
  [[nodiscard]] std::optional<Layout> best_layout();
  /// Of a node of that layout.
  [[nodiscard]] const Resources& free_on(NodeIndex node) const {
    return spots_[spot_of_[node]].now.offer.free;
  }

 private:
  static constexpr std::uint32_t kUnseen = ~std::uint32_t{0};
  static constexpr std::uint32_t kUseless = kUnseen - 1;

  struct State {
    Offer offer;
    /// Of the candidates that stay: what they hold, and how many would not share the node.
    Resources held = {};
    std::int32_t unwilling = 0;
  };
  struct Spot {
    Resources all_gone;
    std::int32_t most_tasks = 0;
    State at_first;
    State now = {};
  };

  Spot* spot_on(NodeIndex node);
  [[nodiscard]] std::optional<Spot> look_at(NodeIndex node) const;
  void change(const RunningJob& job, std::int32_t sign);
  void refresh(const Spot& spot, State& state) const;
  bool collect_offers();

  const Availability& cleared_;
  const Snapshot& snapshot_;
  const NodeQuery& query_;
  const Shape& shape_;
  const Candidates& candidates_;
  const std::vector<bool>& leaves_;
  std::vector<Spot> spots_;
  /// By node.
  std::vector<std::uint32_t> spot_of_;
  BlockCounts blocks_;
  std::vector<Offer> offers_;
};

}  // namespace dovetail

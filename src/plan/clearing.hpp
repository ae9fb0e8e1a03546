#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "placement/room_tally.hpp"
#include "plan/availability.hpp"
#include "plan/candidates.hpp"
#include "plan/node_query.hpp"

namespace dovetail {

/// The nodes that could hold some of a preemptor's tasks now, as candidates leave or stay. It looks
/// only at those that have room, or on which candidates leave enough cores to be of use.
class Clearing {
 public:
  struct Views {
    Availability& as_it_is;
    /// The one on which the candidates are all gone.
    Availability& cleared;
  };

  struct Running {
    const Candidates& candidates;
    const HeldCores& cores;
    /// By position in Snapshot::running: whether a job goes anyway. At first the others stay.
    const std::vector<bool>& leaves;
    /// The nodes on which those that go anyway may leave room.
    const std::set<NodeIndex>& vacated;
  };

  class Tables;

  Clearing(const Views& views, const NodeQuery& query, const Running& running, Tables& tables);

  /// Positions in Snapshot::running.
  void remove(std::uint32_t job);
  void put_back(std::uint32_t job);
  void put_all_back();

  /// A cheap test without which has_room() is false.
  [[nodiscard]] bool may_have_room() { return room_.may_hold_job(); }
  [[nodiscard]] bool has_room();
  [[nodiscard]] std::optional<Layout> best_layout();
  /// Of a node of that layout.
  [[nodiscard]] const Resources& free_on(NodeIndex node) const {
    return spots_[seen_[node].spot].now.offer.free;
  }

 private:
  static constexpr std::uint32_t kUnseen = ~std::uint32_t{0};
  static constexpr std::uint32_t kUseless = kUnseen - 1;

  struct State {
    Offer offer;
    /// Of the candidates that stay: what they hold, and how many would not share the node.
    Resources held = {};
    std::int32_t unwilling = 0;

    void add(const Resources& more, std::int32_t more_unwilling) {
      held += more;
      unwilling += more_unwilling;
    }
  };
  struct Spot {
    Resources all_gone;
    std::int32_t most_tasks = 0;
    State at_first;
    State now;
  };

  struct Seen {
    /// In spots_.
    std::uint32_t spot = kUnseen;
    /// While it is unseen, it has no more room than these.
    std::int32_t cores_gone = 0;
    bool is_touched = false;
  };

  Seen& touch(NodeIndex node);
  void see(NodeIndex node);
  [[nodiscard]] std::optional<Spot> look_at(NodeIndex node) const;
  [[nodiscard]] std::int32_t least_cores_of_use() const;
  void change(std::uint32_t job, NodeIndex node, std::int32_t sign);
  void count(const Offer& offer, std::int32_t tasks_before);
  void refresh(const Spot& spot, State& state) const;
  bool collect_offers();

  const Availability& cleared_;
  const Snapshot& snapshot_;
  const NodeQuery& query_;
  const Shape& shape_;
  Running running_;
  /// Beside Running::leaves: those that have been removed.
  std::vector<bool> gone_;
  std::vector<Spot>& spots_;
  /// By node, and the nodes whose entries may have changed.
  std::vector<Seen>& seen_;
  std::vector<NodeIndex>& touched_;
  RoomTally& room_;
  /// How many spots have room for the remainder, and how many are enough to choose from.
  std::int32_t holders_ = 0;
  std::int32_t enough_holders_ = 0;
  std::vector<Offer> offers_;
};

/// One clearing after another uses these, so that none pays for the nodes that it leaves alone.
class Clearing::Tables {
  friend Clearing;

  std::vector<Spot> spots_;
  std::vector<Seen> seen_;
  std::vector<NodeIndex> touched_;
  RoomTally room_;
};

}  // namespace dovetail

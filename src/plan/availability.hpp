#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/snapshot.hpp"
#include "placement/shape.hpp"
#include "plan/booking_log.hpp"
#include "plan/hole_index.hpp"
#include "plan/lower_bounds.hpp"
#include "plan/node_groups.hpp"
#include "plan/pool_timeline.hpp"
#include "plan/timeline.hpp"

namespace dovetail {

/// What a job may disregard. Most jobs share the default view.
struct View {
  std::int32_t reservation = kNoReservation;
  Seconds leaves_within = kNever;
  std::int32_t victim_set = -1;

  auto operator<=>(const View&) const = default;
};

/// Bookings that one job need not respect, as ascending positions in the log.
struct Disregarded {
  std::vector<std::uint32_t> on_nodes;
  /// Those of them whose licences and room under limits it may have too.
  std::vector<std::uint32_t> in_pools;

  bool operator==(const Disregarded&) const = default;
};

/// What the claim takes from its pool, for a job that lies like this.
std::int64_t amount_of(const Claim& claim, std::span<const Share> layout,
                       std::span<const Node> nodes);

/// The future of all nodes and pools, as the jobs with one view see it. The default view holds
/// them all. Any other holds only those that it sees differently, and asks the default for the
/// rest.
class Availability {
 public:
  /// An index that has holes of some node set.
  struct Source {
    Availability* owner = nullptr;
    /// See NodeGroups::index_for.
    std::uint32_t index = 0;
    /// A node of the index's group.
    NodeIndex sample = 0;
    /// How many of the index's nodes the search may use, and whether that is all.
    std::size_t wanted = 0;
    bool whole = false;
  };

  /// The default view.
  Availability(const Snapshot& snapshot, const BookingLog& log);
  /// Another view, beside the default one, which must be up to date.
  Availability(Availability& base, const View& view, const Disregarded& disregarded = {});
  Availability(const Availability&) = delete;
  Availability& operator=(const Availability&) = delete;

  /// Takes in what was logged since the last time.
  void update();
  /// Takes from the pools only. With sign -1, gives back.
  void charge(const Occupation& occupation, int sign);

  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }
  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] bool disregards_bookings() const { return !disregarded_.empty(); }
  [[nodiscard]] const Timeline& timeline(NodeIndex node) const {
    if (base_ == nullptr) return timelines_[node];
    const std::uint32_t own = position_of(node);
    return own != kNotHeld ? timelines_[own] : base_->timelines_[node];
  }
  PoolTimeline& pool(std::uint32_t pool);
  /// See node_cost. A flex reservation's jobs also pay for each node outside it.
  [[nodiscard]] std::uint64_t cost(NodeIndex node) const {
    constexpr std::uint64_t kOutsideReservation = std::uint64_t{1} << 33U;
    const bool outside = flex_nodes_ != nullptr && !contains(*flex_nodes_, node);
    return (base_ != nullptr ? base_ : this)->costs_[node] + (outside ? kOutsideReservation : 0);
  }

  /// No job of this shape starts earlier for such a guest.
  [[nodiscard]] Seconds bound(const Shape& shape, const Tenancy& guest, Seconds duration) const {
    const auto known = bounds_.find(need_of(shape, guest));
    return known != bounds_.end() ? known->second.at_least(duration, snapshot_.now) : snapshot_.now;
  }
  void raise_bound(const Shape& shape, const Tenancy& guest, Seconds duration, Seconds start) {
    bounds_[need_of(shape, guest)].note(duration, start);
  }

  /// Where the holes of these nodes are listed. The set must outlive the availability.
  std::span<const Source> sources(const NodeSet& nodes);
  /// Whether the holes that the source lists for the node are those of this view.
  [[nodiscard]] bool relies_on(const Source& source, NodeIndex node) const {
    return source.owner == this || position_of(node) == kNotHeld;
  }
  /// For jobs of this duration. Up to date, and made on first use.
  HoleIndex& index(std::uint32_t number, Counters counters, Seconds duration);

 private:
  static constexpr std::uint32_t kNotHeld = ~std::uint32_t{0};

  using Need = std::pair<const Shape*, Tenancy>;
  struct NeedHash {
    std::size_t operator()(const Need& need) const noexcept {
      return std::hash<const Shape*>()(need.first) + need.second.service_class.id +
             101 * std::size_t{need.second.user.id};
    }
  };

  /// A node's place in an index.
  struct Listing {
    HoleIndex* index = nullptr;
    std::uint32_t member = 0;
    /// Its place in a further one, in further_listings_; or kNotHeld.
    std::uint32_t next = kNotHeld;
  };
  /// What all views share.
  struct Indexing {
    NodeGroups groups;
    QueueNeeds needs;
  };

  /// Nodes treat all users alike that have none to themselves, and want none.
  [[nodiscard]] Need need_of(const Shape& shape, Tenancy guest) const {
    if (guest.user.exclusive == 0 && !log_.keeps_nodes_for(guest.user)) guest.user = {};
    return {&shape, guest};
  }
  /// In nodes_.
  [[nodiscard]] std::uint32_t position_of(NodeIndex node) const {
    if (!positions_.empty()) return positions_[node];
    const auto own = std::ranges::lower_bound(nodes_, node);
    return own != nodes_.end() && *own == node ? static_cast<std::uint32_t>(own - nodes_.begin())
                                               : kNotHeld;
  }
  [[nodiscard]] NodeSet nodes_that_differ() const;
  [[nodiscard]] bool must_avoid(const Reservation& other) const;
  [[nodiscard]] bool counts_cores_of(std::int32_t reservation) const;
  PoolTimeline& own_pool(std::uint32_t pool);
  void add_timelines();
  void add_reservations(NodeIndex node, Timeline& timeline) const;
  void occupy(std::uint32_t position, const BookingLog::Stay& stay);
  void update_nodes();
  void update_pools();
  const Indexing& indexing();
  std::vector<Source> default_sources(const NodeSet& nodes);
  std::vector<Source> sources_beside_default(const NodeSet& nodes);
  std::unique_ptr<HoleIndex> make_index(std::uint32_t number, Counters counters, Seconds duration);

  const Snapshot& snapshot_;
  const BookingLog& log_;
  /// Null in the default view.
  Availability* base_ = nullptr;
  View view_;
  /// Ascending positions in Snapshot::running.
  std::vector<std::uint32_t> victims_;
  /// Ascending positions in the log.
  std::vector<std::uint32_t> disregarded_;
  std::size_t stays_seen_ = 0;
  std::size_t occupations_seen_ = 0;

  /// The nodes that it holds itself, and beside them their timelines and a place in an index.
  NodeSet nodes_;
  std::vector<Timeline> timelines_;
  std::vector<Listing> listings_;
  std::vector<Listing> further_listings_;
  /// By node, in a view that holds enough of them to be worth a table.
  std::vector<std::uint32_t> positions_;
  /// By node, in the default view.
  std::vector<std::uint64_t> costs_;
  /// Those of the view's reservation, if its jobs may leave it.
  const NodeSet* flex_nodes_ = nullptr;
  /// All pools in the default view, and in another those that it sees differently.
  std::vector<PoolTimeline> pools_;
  std::map<std::uint32_t, PoolTimeline> own_pools_;

  /// In the default view, once it is needed.
  std::optional<Indexing> indexing_;
  /// By number, one for each Counters that a search has asked for.
  std::vector<std::vector<std::unique_ptr<HoleIndex>>> indexes_;
  std::unordered_map<const NodeSet*, std::vector<Source>> sources_;
  std::unordered_map<Need, LowerBounds, NeedHash> bounds_;
};

}  // namespace dovetail

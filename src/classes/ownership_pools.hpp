#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "classes/grounds.hpp"
#include "classes/holdings.hpp"
#include "model/snapshot.hpp"

namespace dovetail {

/// Owned cores and GPUs have no names, so they are kept in pools: one for what each class owns, and
/// one for what nobody owns of each ground. Jobs that could not give back draw on the latter.
class OwnershipPools {
 public:
  /// What a waiting job is to run on.
  enum class Draw : std::uint8_t {
    /// It stands outside the classes.
    nothing,
    own_share,
    /// What nobody owns, and what it may borrow.
    beyond_share,
    /// Its class's share, and what lies beyond that for the rest.
    share_and_beyond,
    unowned
  };

  /// Adds the pools to the snapshot, and charges its running jobs.
  OwnershipPools(Snapshot& snapshot, const Holdings& holdings);

  [[nodiscard]] bool empty() const { return stocks_.empty(); }
  /// What a pooled class does not use of its share.
  [[nodiscard]] std::int64_t vacant(std::size_t service_class) const {
    return vacant_[service_class];
  }
  /// Returns whether any of the new claims holds for only some of the job's nodes.
  bool add_claims(Component& job, Draw draw);

  /// A claim is on a job's whole layout, so a job is also tried on the nodes of one region at a
  /// time. A region's nodes lie in the same grounds.
  [[nodiscard]] std::int32_t region_of(NodeIndex node) const { return region_of_[node]; }
  /// The most promising few of a node set.
  const std::vector<std::int32_t>& best_regions(std::uint32_t node_set) {
    return reach_of(node_set).best_regions;
  }

 private:
  /// A ground and its pools.
  struct Stock {
    Ground ground;
    std::int64_t capacity = 0;
    std::int64_t largest_node = 0;
    std::uint32_t unowned_pool = 0;
    /// What nobody owns, and what may be lent. Nothing if that is all.
    std::optional<std::uint32_t> lendable_pool = {};
    Seconds reclaim_within = kNever;
    /// What running jobs leave of the capacity, and of the first pool.
    std::int64_t free = 0;
    std::int64_t unowned_free = 0;
  };
  /// What a node set touches.
  struct Reach {
    std::vector<std::size_t> stocks;
    std::vector<std::int32_t> best_regions;
    bool has_several_regions = false;
  };

  void add_stock(Ground ground);
  void find_regions();
  void charge(std::size_t position, const Holdings& holdings, std::vector<bool>& charged_whole);
  const Reach& reach_of(std::uint32_t node_set);
  [[nodiscard]] bool gives_back(const Owner& owner, bool requeueable, Seconds time_left,
                                const Stock& stock) const;

  Snapshot& snapshot_;
  std::vector<Stock> stocks_;
  /// Beside the classes.
  std::vector<std::optional<std::uint32_t>> own_pools_;
  std::vector<std::int64_t> vacant_;
  std::vector<std::int32_t> region_of_;
  /// The stocks of each region.
  std::vector<std::vector<std::size_t>> regions_;
  std::map<std::uint32_t, Reach> reaches_;
};

}  // namespace dovetail

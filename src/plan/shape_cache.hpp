#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/snapshot.hpp"
#include "placement/gpu_mix.hpp"
#include "placement/inventory.hpp"
#include "plan/node_search.hpp"

namespace dovetail {

struct RequestShapes {
  /// None if the nodes that are up could not hold the request. Those that break the rule are last.
  std::vector<IndexedShape> shapes;
  std::size_t first_against_rule = 0;
  /// The host places the job, on the nodes of the layout.
  bool left_to_ledger = false;
  /// The model misjudges the job, so the shapes are whole nodes.
  bool whole_nodes = false;
  Preferences preferences;
  /// Null unless the request names nodes. Its searches then say nothing about those of others.
  const NodeSet* required = nullptr;

  [[nodiscard]] std::span<const IndexedShape> by_rule() const {
    return std::span(shapes).first(first_against_rule);
  }
  [[nodiscard]] std::span<const IndexedShape> against_rule() const {
    return std::span(shapes).subspan(first_against_rule);
  }
  bool operator==(const RequestShapes&) const = default;
};

/// Works out the shapes of each of a snapshot's requests once. Requests with the same shapes, as
/// most are that differ only in --exclude, share them and so what searches have learnt about them.
class ShapeCache {
 public:
  explicit ShapeCache(const Snapshot& snapshot) : snapshot_(snapshot) {}

  const RequestShapes& of(std::uint32_t request, std::int32_t reservation = kNoReservation);

 private:
  RequestShapes work_out(const Request& request, const PlacementRules& rules,
                         const std::vector<Node>& nodes);
  const RequestShapes& shared(std::uint64_t hash, RequestShapes shapes);
  const RequestShapes& within_cores(std::uint32_t request, std::size_t reservation);
  /// The sets of which the job's nodes all lie in one.
  std::vector<const NodeSet*> node_choices(const Request& request);
  const Inventory& inventory(const std::vector<Node>& nodes, const NodeSet& members,
                             Inventory::Counting counting);
  Preferences preferences_for(const Request& request, const PlacementRules& rules);

  const Snapshot& snapshot_;
  /// By hash_of_needs.
  std::unordered_multimap<std::uint64_t, RequestShapes> distinct_;
  std::vector<const RequestShapes*> by_request_;
  /// For reservations of cores: by request and reservation, and the nodes as each one has them.
  std::map<std::pair<std::uint32_t, std::size_t>, RequestShapes> within_cores_;
  std::map<std::size_t, std::vector<Node>> reserved_parts_;
  /// What a node set and one of Request::node_choices have in common.
  std::map<std::pair<std::uint32_t, NodeSet>, NodeSet> chosen_parts_;
  std::map<std::tuple<const std::vector<Node>*, const NodeSet*, Inventory::Counting>, Inventory>
      inventories_;
  std::optional<GpuMix> gpu_mix_;
};

}  // namespace dovetail

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/device_catalog.hpp"
#include "model/interner.hpp"
#include "model/snapshot.hpp"
#include "snapshot/site.hpp"

namespace dovetail {

/// Why a job may never use a node. The first that applies.
enum class Exclusion : std::uint8_t {
  partition,
  reservation,
  features,
  devices,
  by_name,
  ownership,
  none
};

/// A waiting job under one of its choices.
struct Application {
  const JobFacts& job;
  const Verdict& verdict;
  const Choice& choice;
  const Terms& terms;
  std::int32_t reservation = kNoReservation;
  /// The least time for which it needs its nodes.
  Seconds shortest_run = 0;
};

/// Works out where waiting jobs may lie, and fills the snapshot's node sets.
class RequestBuilder {
 public:
  RequestBuilder(const Site& site, const DeviceCatalog& catalog, Snapshot& snapshot);

  /// Nothing if it needs more nodes than its partition and its limits allow.
  std::optional<Request> of(const Application& application);
  /// How many of the cluster's nodes the job may not use, for each cause.
  std::map<Exclusion, std::uint32_t> exclusions(const Application& application);

 private:
  /// What narrows a job's nodes, but for its own list of names. Many jobs have the same.
  struct Filter {
    const PartitionFacts* partition = nullptr;
    std::int32_t reservation = kNoReservation;
    /// The floating reservations that it would run into; in Facts::reservations.
    std::vector<std::uint32_t> floating;
    std::string features;
    std::int64_t tmp_disk_mb = 0;
    std::int32_t threads_per_core = 0;
    std::int32_t sockets = 0;
    /// Only where the shapes do not see to it.
    std::int64_t cpus = 0;
    std::int64_t memory_mb = 0;
    std::vector<const DeviceCatalog::Kind*> kinds;
    NodeSet unfit_nodes;

    auto operator<=>(const Filter&) const = default;
  };

  [[nodiscard]] Submission submission_of(const Application& application) const;
  [[nodiscard]] Filter filter_of(const Application& application, const Submission& submission,
                                 const Translation& translation) const;
  /// `has_features`: the node is among nodes_meeting(filter.features).
  [[nodiscard]] Exclusion exclusion(const Filter& filter, NodeIndex node, bool has_features) const;
  /// Null unless a reservation confines the job to its own.
  [[nodiscard]] const NodeSet* reserved_nodes(const Filter& filter) const;
  const NodeSet& nodes_meeting(std::string_view constraint);

  const Site& site_;
  const DeviceCatalog& catalog_;
  Interner<NodeSet> node_sets_;
  std::map<Filter, std::uint32_t> by_filter_;
  std::map<std::string, NodeSet> by_constraint_;
  std::vector<std::uint32_t> floating_;
  /// Those that nodes have.
  struct {
    std::set<std::int64_t> cpus;
    std::set<std::int64_t> memory_mb;
    std::set<std::int64_t> tmp_disk_mb;
  } sizes_;
  /// Beside the partitions.
  std::vector<std::int32_t> most_threads_per_core_;
};

}  // namespace dovetail

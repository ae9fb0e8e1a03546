#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "model/snapshot.hpp"
#include "placement/inventory.hpp"

namespace dovetail {

/// Puts a job in one of the classes that admit it: the first whose share could hold it, or else the
/// first with nodes that could run it, or else the first. A first class that owns nothing keeps it.
class Enrolment {
 public:
  /// Its nodes, partitions and classes must be in place by the first call.
  explicit Enrolment(const Snapshot& snapshot) : snapshot_(snapshot) {}

  /// `admitting` is from Membership::admitting.
  void enrol(Component& job, const Request& request, std::span<const std::int32_t> admitting);
  /// A running job goes by the nodes that it is on.
  void enrol(RunningJob& job, std::span<const std::int32_t> admitting) const;

 private:
  enum class Fit : std::uint8_t { none, on_its_nodes, in_its_share };

  /// The nodes that a class and a node set have in common.
  struct Common {
    NodeSet nodes;
    Inventory inventory;
  };

  void choose(Owner& owner, std::span<const std::int32_t> admitting, const auto& fit_in) const;
  Fit fit_of(const Request& request, std::int32_t service_class);
  [[nodiscard]] Fit fit_of(const Layout& layout, std::int32_t service_class) const;
  bool overlap(std::int32_t one, std::int32_t other);
  [[nodiscard]] const ClassNodes& class_at(std::int32_t position) const {
    return snapshot_.classes[static_cast<std::size_t>(position)];
  }

  const Snapshot& snapshot_;
  std::map<std::pair<std::uint32_t, std::int32_t>, Common> common_;
  std::map<std::pair<std::int32_t, std::int32_t>, bool> overlaps_;
};

}  // namespace dovetail

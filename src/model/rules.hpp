#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "model/time.hpp"

namespace dovetail {

/// The rules that dovetail.conf sets.
struct GivenRules {
  /// Any of them, or Rules=.
  bool any = false;
  bool one_node = false;
  bool hybrid_blocks = false;
  bool full_nodes = false;
  bool blocks = false;

  bool operator==(const GivenRules&) const = default;
};

/// The numbers of the default placement rules, for a job of N cores. Zero switches a rule off.
struct PlacementRules {
  /// False: every job takes as few nodes as possible, in any shares.
  bool enabled = true;
  /// N up to this: one node.
  std::int32_t single_node_cores = 24;
  /// N up to this, with at most large_node_memory_mb in all: one node.
  std::int32_t large_node_cores = 36;
  std::int64_t large_node_memory_mb = 185000;
  /// Several tasks of several cores each: blocks of at most this.
  std::int32_t hybrid_block_cores = 24;
  /// N from this: full nodes of one size.
  std::int32_t full_nodes_from_cores = 192;
  /// The first of these that divides N is its block.
  std::vector<std::int32_t> block_cores = {12, 6, 5, 4};
  /// The block of any other N; the remainder goes on one node.
  std::int32_t other_block_cores = 24;
  /// The longest that a rule may delay a job. Zero makes the rules a preference.
  Seconds wait = kNever;
  /// A job with GPUs waits for these alone.
  GivenRules given = {};

  bool operator==(const PlacementRules&) const = default;
};

/// What a user asked of the layout, in cores. All zero leaves it to the default rules.
struct Span {
  std::int32_t ptile = 0;
  std::int32_t block = 0;
  bool one_host = false;
  bool full_nodes = false;

  [[nodiscard]] bool given() const { return *this != Span{}; }
  auto operator<=>(const Span&) const = default;
};

}  // namespace dovetail

#pragma once

#include <cstdint>
#include <vector>

#include "plan/availability.hpp"
#include "plan/hole_list.hpp"
#include "plan/node_query.hpp"

namespace dovetail {

/// Goes through the moments at which a query's nodes gain room that may be enough for it. Of equal
/// moments, that of the cheapest and then the lowest node comes first. It misses no hole that has
/// room, so what a search finds with it does not depend on the indexes behind it.
class HoleScan {
 public:
  /// Which holes, of those that last from `from` on.
  enum class Range : std::uint8_t {
    /// Those that begin then or later, the earliest first.
    ahead,
    /// Also those that have begun already.
    all,
    /// Each node's last one that has begun by then, the latest first.
    back,
  };

  /// The availability must not change during the scan.
  void begin(Availability& availability, const NodeQuery& query, const Level& level, Seconds from,
             Range range);
  /// The caller wants no more than the holes with this start.
  void stop_after(Seconds start);
  /// The caller will look at few of the nodes' timelines, so they are not loaded ahead.
  void skim() { loads_timelines_ = false; }
  void pop();

  [[nodiscard]] bool done() const { return start() == kNever; }
  /// Of the present hole, or kNever.
  [[nodiscard]] Seconds start() const {
    return order_.empty() ? kNever : streams_[order_.back()].start;
  }
  [[nodiscard]] NodeIndex node() const { return streams_[order_.back()].node; }
  /// Until the node next gains room, no start finds more of its cores free for long enough.
  [[nodiscard]] std::int32_t most_cores() const;

 private:
  /// The holes of one list, or with no list those of one node.
  struct Stream {
    Seconds start = kNever;
    NodeIndex node = 0;
    HoleList* list = nullptr;
    const Availability::Source* source = nullptr;
    /// Null unless the list has all that the query's job may use of its holes.
    const HoleScale* scale = nullptr;
    const Hole* hole = nullptr;
    HoleTest test = {};
    HoleList::Position position = {};
    /// Going back: before the holes with its present start.
    HoleList::Position passed = {};
    /// No hole that begins earlier is of use.
    Seconds since = 0;
  };

  void add_index(const Availability::Source& source);
  /// The stream stands before its first hole of use.
  void add_list(Stream stream);
  void add_nodes(const NodeSet& nodes);
  void add(const Stream& stream);
  void sort_last();
  void advance(Stream& stream);
  bool take_next(Stream& stream, Seconds until);
  void take_previous(Stream& stream);
  [[nodiscard]] Seconds last_on_timeline(NodeIndex node) const;
  [[nodiscard]] Seconds next_on_timeline(NodeIndex node, Seconds from) const;
  [[nodiscard]] bool was_met(NodeIndex node) const {
    return range_ == Range::back && met_in_[node] == scans_;
  }
  [[nodiscard]] bool comes_later(const Stream& a, const Stream& b) const;

  Availability* availability_ = nullptr;
  const NodeQuery* query_ = nullptr;
  const Level* level_ = nullptr;
  Range range_ = Range::ahead;
  bool loads_timelines_ = true;
  Seconds from_ = 0;
  /// The holes of interest begin within these two.
  Seconds since_ = 0;
  Seconds until_ = kNever;
  std::vector<Stream> streams_;
  /// The positions of those that have a hole left, the present one last.
  std::vector<std::uint32_t> order_;
  /// Going back, by node: the number of the scan that met it last.
  std::vector<std::uint64_t> met_in_;
  std::uint64_t scans_ = 0;
};

}  // namespace dovetail

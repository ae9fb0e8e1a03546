// Slurm counts a node once against a limit on nodes, however many of the group's jobs share it. A
// pool counts only parts of nodes, so it cannot tell that a job must keep to the nodes in use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/booking_log.hpp"
#include "plan/plan.hpp"
#include "plan/steps.hpp"

namespace dovetail {

/// What a job has to do to stay within a limit that its layout passes at some moment.
struct NodeLimitExcess {
  std::uint32_t pool = 0;
  /// The nodes that count then, and as many of the layout's others as there is room for.
  std::vector<NodeIndex> allowed;
  /// When one of those that count first ceases to, or kNever. No earlier start finds more room.
  Seconds eases_at = kNever;
};

/// Goes by the running jobs and all that is booked.
class NodeLimits {
 public:
  NodeLimits(const Snapshot& snapshot, const BookingLog& log) : snapshot_(snapshot), log_(log) {}

  /// Counts one that is not in the log. With sign -1, takes one out.
  void charge(const Occupation& job, std::int32_t sign);
  /// At the moment that rules out the most: every start up to it meets it too, so it is a late one.
  std::optional<NodeLimitExcess> excess(const Component& job, const Booking& slot);
  /// The first start, from the slot's on, at which the limit has room for as many more nodes as the
  /// slot has, or else at which none counts.
  Seconds room_from(std::uint32_t pool, const Booking& slot);
  /// The nodes of the layout, and those that would add to none of the job's limits now.
  NodeSet counted_beside(const Component& job, const Layout& layout);

 private:
  /// The jobs of one group on one node.
  class Use {
   public:
    /// A longest time throughout which the node counts, or does not.
    struct Run {
      Interval time;
      bool counts = false;
    };

    Use(NodeIndex own, Seconds now) : node(own), jobs_(now, 0) {}

    /// Changes the total wherever the node begins or ceases to count.
    void add(Interval time, std::int32_t sign, Steps<std::int64_t>& total);
    /// The last answer is kept, as a search asks this of all the group's nodes.
    const Run& run_at(Seconds time) {
      if (time < last_.time.start || time >= last_.time.end) find_run(time);
      return last_;
    }

    NodeIndex node;

   private:
    void find_run(Seconds time);

    /// Holds all its jobs.
    Interval span_{kNever, 0};
    Run last_;
    Steps<std::int32_t> jobs_;
  };
  struct Counted {
    std::vector<Use> uses;
    /// In uses.
    std::unordered_map<NodeIndex, std::size_t> positions;
    /// How many nodes count.
    Steps<std::int64_t> total;

    Use& use_of(NodeIndex node);
    Use::Run run_at(NodeIndex node, Seconds time);
    /// Of the moments at which the slot adds nodes past this number, the last with the least room.
    std::optional<Seconds> tightest_moment(std::int64_t most, const Booking& slot);
    NodeLimitExcess excess(std::uint32_t pool, std::int64_t most, const Booking& slot,
                           Seconds time);
  };

  void catch_up();
  void count(const Occupation& job, std::int32_t sign);
  /// Up to date with the log.
  Counted& counted_in(std::uint32_t pool);
  Counted& entry_of(std::uint32_t pool);

  const Snapshot& snapshot_;
  const BookingLog& log_;
  std::size_t occupations_seen_ = 0;
  std::map<std::uint32_t, Counted> by_pool_;
};

}  // namespace dovetail

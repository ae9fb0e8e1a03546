// Slurm counts a node once against a limit on nodes, however many of the group's jobs share it. A
// pool counts only parts of nodes, so it cannot tell that a job must keep to the nodes in use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "model/snapshot.hpp"
#include "plan/booking_log.hpp"
#include "plan/plan.hpp"
#include "plan/steps.hpp"

namespace dovetail {

/// What a job has to do to stay within a limit that its layout passes.
struct NodeLimitExcess {
  std::uint32_t pool = 0;
  /// The nodes that count already and for long enough, and as many of the layout's others as there
  /// is room for.
  NodeSet allowed;
  /// When the limit next has more room, or kNever.
  Seconds eases_at = kNever;
};

/// Goes by the running jobs and all that is booked.
class NodeLimits {
 public:
  NodeLimits(const Snapshot& snapshot, const BookingLog& log) : snapshot_(snapshot), log_(log) {}

  /// Counts one that is not in the log. With sign -1, takes one out.
  void charge(const Occupation& job, std::int32_t sign);
  /// At the first moment of the slot at which the job would pass one of its limits.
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
    [[nodiscard]] bool may_count_at(Seconds time) const {
      return time >= span_.start && time < span_.end;
    }
    [[nodiscard]] bool counts_at(Seconds time) const {
      return may_count_at(time) && jobs_[jobs_.at(time)].value > 0;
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
    /// Ascending by node.
    std::vector<Use> uses;
    /// How many nodes count.
    Steps<std::int64_t> total;

    Use& use_of(NodeIndex node);
    Use::Run run_at(NodeIndex node, Seconds time);
    /// The first moment of the slot at which it adds nodes past this number, or kNever.
    Seconds first_past(std::int64_t most, const Booking& slot);
    /// The last moment at which this many count, or else the first of the interval.
    [[nodiscard]] Seconds last_full(std::int64_t most, Interval time) const;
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

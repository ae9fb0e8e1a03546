// Puts a replay's state before the planner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "forecast/forecast.hpp"
#include "model/snapshot.hpp"
#include "plan/delays.hpp"
#include "plan/planner.hpp"
#include "plan/promises.hpp"
#include "replay/cluster.hpp"
#include "replay/policies.hpp"
#include "replay/pruning.hpp"
#include "replay/state.hpp"
#include "replay/workload.hpp"
#include "snapshot/site.hpp"

namespace dovetail::replay {

struct Start {
  /// In the queue.
  std::uint32_t position = 0;
  std::int32_t cpus = 0;
  /// The jobs that must leave for it.
  std::vector<std::uint32_t> victims;
  /// ReclaimGrace. If it has any, the job does not start yet, and the victims are warned.
  Seconds grace = 0;
};

class Passes {
 public:
  Passes(const Workload& workload, const Cluster& cluster, const Policy& policy, bool prunes);

  /// The jobs that start now. Their nodes are taken until release().
  const std::vector<Start>& find_starts(const State& state);
  /// The same under the model of stock Slurm, from its main scheduler or from its backfill.
  const std::vector<Start>& find_stock_starts(const State& state, bool backfill);
  void release(std::uint32_t job) { holders_.erase(job); }

  /// The start that a whole plan gives the job at this position of the queue.
  std::optional<Seconds> estimate(const State& state, std::uint32_t position);
  std::optional<Forecast> forecast(const State& state, std::uint32_t position,
                                   const Learning& learning);

  /// Makes a whole plan, and notes how far it has pushed each job back.
  void note_delays(const State& state, Seconds slack);
  [[nodiscard]] bool is_overdue(std::uint32_t job) const {
    return delays_.overdue.contains(job + 1);
  }

  /// When the next fallback begins, or kNever.
  [[nodiscard]] Seconds next_fallback(const State& state) const;
  /// For a job that starts: what it was first promised, or kNever.
  Seconds end_promise(std::uint32_t job);

 private:
  /// A booking of an earlier pass.
  struct Standing {
    std::uint32_t job = 0;
    Interval time;
    Share share;
  };

  /// A job that runs on real nodes.
  struct Holder {
    Layout layout;
    /// Only where Slurm preempts.
    JobFacts facts;
  };

  const std::vector<Start>& find_starts_within_promises(const State& state);
  [[nodiscard]] Previous previous() const {
    return previous_.bookings.empty() ? Previous{} : Previous{&previous_, &previous_snapshot_};
  }
  /// Takes snapshot_ with it, and leaves one to be filled anew.
  void keep(Plan plan);
  void fill_all(const State& state);
  void select_first(std::size_t count);
  [[nodiscard]] bool bookings_stand() const;
  void pass_over_standing(const State& state);
  void fill_queue(const State& state);
  void rebuild_classes();
  void fill_running(const State& state, bool may_merge = true);
  void add_victims(const State& state);
  void plan_candidates(Planner& planner) const;
  void note_start(const State& state, const Booking& booking);

  const Workload* workload_;
  const Cluster* cluster_;
  BackfillPolicy policy_;
  Stock stock_;
  bool has_classes_;
  bool preempts_;
  /// Service classes and soft limits reorder the queue and preempt, which no shortcut allows for.
  bool prunes_;
  Shortcuts shortcuts_;
  /// PromiseSlack, under that policy.
  std::optional<Seconds> slack_;
  Promises promises_;
  std::map<std::uint32_t, Seconds> first_promises_;
  Delays delays_;
  Site site_;
  std::unordered_map<std::uint32_t, Holder> holders_;
  Plan previous_;
  Snapshot previous_snapshot_;
  /// For the head of the queue.
  std::vector<Standing> standing_;

  // Kept from pass to pass for the sake of their memory.
  Snapshot snapshot_;
  Selection selection_;
  std::vector<Running> merged_;
  std::vector<Start> starts_;
  /// For each request of the workload, where it last stood in the snapshot, and the reverse.
  std::vector<std::uint32_t> request_positions_;
  std::vector<std::uint32_t> requests_listed_;
};

}  // namespace dovetail::replay

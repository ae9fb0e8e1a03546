#include "replay/queues.hpp"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "text/words.hpp"

namespace dovetail::replay {
namespace {

using enum Queues;

/// For each of the log's partitions, its place among them: by number, or else by name.
std::vector<std::size_t> partition_places(const Log& log) {
  std::map<std::tuple<std::int64_t, std::string>, std::size_t> in_order;
  const std::vector<std::string>& names = log.partitions.all();
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (!names[index].empty())
      in_order[{text::whole_number(names[index]).value_or(-1), names[index]}] = index;
  }
  std::vector<std::size_t> places(names.size());
  for (std::size_t place = 0; const auto& [key, index] : in_order) places[index] = place++;
  return places;
}

class QueueRun {
 public:
  QueueRun(const Log& log, const Cluster& cluster, Queues policy, std::uint32_t seed)
      : log_(log),
        cluster_(cluster),
        policy_(policy),
        random_(seed),
        places_(partition_places(log)) {
    for (const NodeFacts& node : cluster.facts.nodes) free_.push_back(node.cores);
    queues_.resize(free_.size() + 1);
    order_.resize(queues_.size());
    std::iota(order_.begin(), order_.end(), 0);
    schedule_.starts.resize(log.jobs.size());
  }

  Schedule run() && {
    for (std::size_t arrived = 0; arrived < log_.jobs.size() || !running_.empty();) {
      now_ = running_.empty() ? kNever : running_.begin()->first;
      if (arrived < log_.jobs.size()) now_ = std::min(now_, log_.jobs[arrived].submit);
      finish_jobs();
      for (; arrived < log_.jobs.size() && log_.jobs[arrived].submit == now_; ++arrived) {
        queues_[queue_of(log_.jobs[arrived])].push_back(arrived);
      }
      for (bool started = true; started;) {
        started = false;
        for (const std::size_t queue : order_) started |= take_turn(queue);
      }
    }
    return std::move(schedule_);
  }

 private:
  /// A cluster, and the processors on it.
  using Pieces = std::vector<std::pair<std::size_t, std::int32_t>>;

  /// The global queue comes after the local ones.
  [[nodiscard]] std::size_t global() const { return free_.size(); }

  [[nodiscard]] std::size_t queue_of(const LoggedJob& job) const {
    const bool whole = job.cpus <= cluster_.component;
    if (policy_ == gs || (policy_ >= gp && !whole)) return global();
    const auto user = text::whole_number(log_.users.all()[job.user]).value_or(job.user);
    const bool has_partition = !log_.partitions.all()[job.partition].empty();
    std::size_t home =
        (has_partition ? places_[job.partition] : static_cast<std::size_t>(user)) % free_.size();
    // A job that is too wide for its own cluster is at home on the next that can hold it.
    while (whole && cluster_.facts.nodes[home].cores < job.cpus) home = (home + 1) % free_.size();
    return home;
  }

  void finish_jobs() {
    std::vector<std::size_t> given_back;
    for (; !running_.empty() && running_.begin()->first == now_; running_.erase(running_.begin())) {
      for (const auto& [cluster, cpus] : running_.begin()->second) {
        free_[cluster] += cpus;
        given_back.push_back(cluster);
      }
    }
    if (!given_back.empty()) enable_queues(given_back);
  }

  void enable_queues(const std::vector<std::size_t>& given_back) {
    std::vector<std::size_t> first;
    if (policy_ == ls_ro) first = given_back;
    if (policy_ == ls_do) first = disabled_;
    if (policy_ == gp || policy_ == lp_gf || (policy_ == lp_rd && random_() % 2 == 0))
      first = {global()};
    if (policy_ == ls_rd) {
      for (std::size_t queue = random_() % global(); queue < global(); ++queue)
        first.push_back(queue);
    }
    std::ranges::sort(order_, {}, [&first](std::size_t queue) {
      return std::pair(std::ranges::find(first, queue), queue);
    });
    disabled_.clear();
  }

  [[nodiscard]] bool may_schedule(std::size_t queue) const {
    if (queues_[queue].empty() || std::ranges::count(disabled_, queue) != 0) return false;
    if (policy_ == gp) return queue == global() || queues_[global()].empty();
    if (policy_ < lp_lf || queue != global()) return true;
    return std::any_of(queues_.begin(), queues_.end() - 1,
                       std::mem_fn(&std::deque<std::size_t>::empty));
  }

  /// Starts the head of the queue, or disables the queue until the next job ends.
  bool take_turn(std::size_t queue) {
    if (!may_schedule(queue)) return false;
    const std::size_t index = queues_[queue].front();
    const LoggedJob& job = log_.jobs[index];
    const Pieces pieces = job.cpus <= cluster_.component && queue != global()
                              ? Pieces{{queue, job.cpus}}
                              : on_emptiest(job.cpus);
    if (std::ranges::any_of(pieces,
                            [this](auto piece) { return free_[piece.first] < piece.second; })) {
      disabled_.push_back(queue);
      return false;
    }
    for (const auto& [cluster, cpus] : pieces) free_[cluster] -= cpus;
    running_.emplace(now_ + job.run, pieces);
    schedule_.starts[index] = now_;
    queues_[queue].pop_front();
    return true;
  }

  [[nodiscard]] Pieces on_emptiest(std::int32_t cpus) const {
    std::vector<std::size_t> clusters(free_.size());
    std::iota(clusters.begin(), clusters.end(), 0);
    std::ranges::stable_sort(clusters, std::greater(),
                             [this](std::size_t each) { return free_[each]; });
    Pieces pieces;
    for (const std::int32_t piece : pieces_of(cpus, cluster_.component)) {
      pieces.emplace_back(clusters[pieces.size()], piece);
    }
    return pieces;
  }

  const Log& log_;
  const Cluster& cluster_;
  Queues policy_;
  std::mt19937 random_;
  std::vector<std::size_t> places_;

  Seconds now_ = 0;
  std::vector<std::int32_t> free_;
  std::vector<std::deque<std::size_t>> queues_;
  /// Of the queues' turns.
  std::vector<std::size_t> order_;
  std::vector<std::size_t> disabled_;
  /// By their ends.
  std::multimap<Seconds, Pieces> running_;
  Schedule schedule_;
};

}  // namespace

Schedule run_queues(const Log& log, const Cluster& cluster, Queues policy, std::uint32_t seed) {
  return QueueRun(log, cluster, policy, seed).run();
}

}  // namespace dovetail::replay

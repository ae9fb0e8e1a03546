#include "replay/gang.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <utility>
#include <vector>

namespace dovetail::replay {
namespace {

constexpr std::size_t kMostMillionSlices = 100;

class GangRun {
 public:
  GangRun(const Log& log, std::int32_t processors, const Gang& gang)
      : jobs_(log.jobs),
        slice_(gang.slice),
        idle_(processors),
        layers_(std::min<std::size_t>(gang.depth, jobs_.size()), processors),
        schedule_{.starts = std::vector(jobs_.size(), kNever),
                  .ends = std::vector(jobs_.size(), kNever)} {}

  Schedule run() && {
    while (let_in_ < jobs_.size() || !members_.empty()) {
      const bool shared = std::ranges::count(members_, Turn::waits, &Member::turn) != 0;
      advance_to(next_event(shared));
      let_in();
      const bool new_slice = shared && now_ % slice_ == 0;
      if (new_slice) rotate();
      fill(new_slice ? Turn::own : Turn::filler);
    }
    return std::move(schedule_);
  }

 private:
  /// A job that only fills a gap in a slice keeps its place for the next.
  enum class Turn : std::uint8_t { waits, filler, own };

  struct Member {
    std::size_t job = 0;
    std::size_t layer = 0;
    std::int32_t cpus = 0;
    Seconds left = 0;
    Turn turn = Turn::waits;
  };

  [[nodiscard]] Seconds next_event(bool shared) const {
    Seconds next = shared ? now_ - now_ % slice_ + slice_ : kNever;
    if (let_in_ < jobs_.size() && jobs_[let_in_].submit > now_)
      next = std::min(next, jobs_[let_in_].submit);
    for (const Member& member : members_) {
      if (member.turn != Turn::waits) next = std::min(next, now_ + member.left);
    }
    return next;
  }

  void advance_to(Seconds then) {
    for (Member& member : members_) {
      if (member.turn == Turn::waits || (member.left -= then - now_) > 0) continue;
      schedule_.ends[member.job] = then;
      layers_[member.layer] += member.cpus;
      idle_ += member.cpus;
    }
    std::erase_if(members_, [](const Member& member) { return member.left == 0; });
    now_ = then;
  }

  void let_in() {
    for (; let_in_ < jobs_.size() && jobs_[let_in_].submit <= now_; ++let_in_) {
      const LoggedJob& job = jobs_[let_in_];
      const auto layer =
          std::ranges::find_if(layers_, [&job](std::int32_t free) { return free >= job.cpus; });
      if (layer == layers_.end()) return;
      *layer -= job.cpus;
      members_.push_back(
          {let_in_, static_cast<std::size_t>(layer - layers_.begin()), job.cpus, job.run});
    }
  }

  void rotate() {
    if (++slices_ > kMostMillionSlices * 1'000'000) {
      throw std::runtime_error(fmt::format(
          "gang scheduling is past its limit of {} million slices. Give a longer --time-slice",
          kMostMillionSlices));
    }
    std::ranges::stable_partition(members_,
                                  [](const Member& member) { return member.turn != Turn::own; });
    for (Member& member : members_) {
      if (std::exchange(member.turn, Turn::waits) != Turn::waits) idle_ += member.cpus;
    }
  }

  void fill(Turn turn) {
    for (Member& member : members_) {
      if (member.turn != Turn::waits || member.cpus > idle_) continue;
      member.turn = turn;
      idle_ -= member.cpus;
      schedule_.starts[member.job] = std::min(schedule_.starts[member.job], now_);
    }
  }

  const std::vector<LoggedJob>& jobs_;
  Seconds slice_;
  std::int32_t idle_;
  /// The processors that each has left.
  std::vector<std::int32_t> layers_;
  Schedule schedule_;
  /// The jobs that have been let in, the next to get a turn first.
  std::vector<Member> members_;
  Seconds now_ = -1;
  std::size_t let_in_ = 0;
  std::size_t slices_ = 0;
};

}  // namespace

Schedule run_gang(const Log& log, std::int32_t processors, const Gang& gang) {
  return GangRun(log, processors, gang).run();
}

}  // namespace dovetail::replay

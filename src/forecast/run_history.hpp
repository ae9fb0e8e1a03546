// How long jobs will run, judged by their users' recent ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "model/time.hpp"

namespace dovetail {

/// What makes one job's run time like another's.
struct JobTraits {
  std::uint32_t user = 0;
  Seconds limit = 0;
  std::uint32_t cpus = 1;

  auto operator<=>(const JobTraits&) const = default;
};

struct PastRun {
  JobTraits job;
  Seconds ran = 0;

  bool operator==(const PastRun&) const = default;
};

/// The run times that a job may have, each with a weight.
class RunTimes {
 public:
  explicit RunTimes(Seconds limit) : limit_(limit) {}

  void add(double seconds, double weight) { samples_.push_back({seconds, weight}); }
  /// Call it after the last add.
  void finish();

  /// The time that this part of them stays below, among those longer than `elapsed`. It is never
  /// more than the limit, or than one more second if that has passed.
  [[nodiscard]] Seconds quantile(double part, Seconds elapsed = 0) const;

 private:
  struct Sample {
    double seconds = 0;
    /// After finish, with those of all shorter ones.
    double weight = 0;
  };

  Seconds limit_;
  std::vector<Sample> samples_;
};

class RunHistory {
 public:
  static constexpr std::size_t kRunsPerUser = 64;
  /// Beyond this, the user whose last job ended first is forgotten.
  static constexpr std::size_t kMostUsers = 10'000;

  void record(const PastRun& run);

  [[nodiscard]] bool empty() const { return users_.empty(); }
  [[nodiscard]] RunTimes run_times(const JobTraits& job) const;
  /// One guess, for ordering only. It is the limit for a user without history, and never more.
  [[nodiscard]] double expected_run(const JobTraits& job) const;
  /// In an order in which record() makes the same history again.
  [[nodiscard]] std::vector<PastRun> all() const;

 private:
  struct Run {
    PastRun past;
    /// Of the part of its limit that it used.
    double logarithm = 0;
  };
  struct User {
    /// The latest last.
    std::vector<Run> runs;
    std::uint64_t seen = 0;
  };

  std::map<std::uint32_t, User> users_;
  std::uint64_t recorded_ = 0;
};

}  // namespace dovetail

#include "forecast/run_history.hpp"

#include <algorithm>
#include <cmath>

namespace dovetail {
namespace {

/// For the order, shorter runs count as this, or one crash would outweigh many good runs.
constexpr double kShortestRun = 60;

/// A job may also run for any time up to its limit, whatever its user has done so far.
constexpr double kWeightOfTheUnseen = 1;

/// Calls visit(run, weight). A run counts less for each later one of its user, and more if it is
/// like the job.
void weigh(const auto& runs, const JobTraits& job, const auto& visit) {
  constexpr double kPerLaterRun = 0.88;
  constexpr double kSameLimit = 10;
  constexpr double kSameCpus = 3;
  double recency = 1;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const JobTraits& other = run->past.job;
    visit(*run, recency * (other.limit == job.limit ? kSameLimit : 1) *
                    (other.cpus == job.cpus ? kSameCpus : 1));
    recency *= kPerLaterRun;
  }
}

}  // namespace

void RunTimes::finish() {
  constexpr int kSteps = 8;
  for (int step = 1; step <= kSteps; ++step)
    add(static_cast<double>(limit_) * step / kSteps, kWeightOfTheUnseen / kSteps);
  std::ranges::sort(samples_, {}, &Sample::seconds);
  double sum = 0;
  for (Sample& sample : samples_) sample.weight = sum += sample.weight;
}

Seconds RunTimes::quantile(double part, Seconds elapsed) const {
  const auto first =
      std::ranges::upper_bound(samples_, static_cast<double>(elapsed), {}, &Sample::seconds);
  if (first == samples_.end()) return std::max(limit_, elapsed + 1);
  const double below = first == samples_.begin() ? 0 : std::prev(first)->weight;
  const double wanted = below + part * (samples_.back().weight - below);
  const auto found =
      std::ranges::lower_bound(first, std::prev(samples_.end()), wanted, {}, &Sample::weight);
  return std::max(elapsed + 1, std::min(limit_, static_cast<Seconds>(std::ceil(found->seconds))));
}

void RunHistory::record(const PastRun& run) {
  if (run.job.limit <= 0 || run.ran < 0) return;
  if (users_.size() == kMostUsers && !users_.contains(run.job.user)) {
    users_.erase(std::ranges::min_element(users_, {}, [](auto& each) { return each.second.seen; }));
  }
  User& user = users_[run.job.user];
  user.seen = ++recorded_;
  if (user.runs.size() == kRunsPerUser) user.runs.erase(user.runs.begin());
  const double used =
      std::max(kShortestRun, static_cast<double>(run.ran)) / static_cast<double>(run.job.limit);
  user.runs.push_back({run, std::log(std::min(1.0, used))});
}

RunTimes RunHistory::run_times(const JobTraits& job) const {
  RunTimes times(job.limit);
  if (const auto user = users_.find(job.user); user != users_.end()) {
    weigh(user->second.runs, job, [&](const Run& run, double weight) {
      const double used =
          static_cast<double>(run.past.ran) / static_cast<double>(run.past.job.limit);
      times.add(std::min(1.0, used) * static_cast<double>(job.limit), weight);
    });
  }
  times.finish();
  return times;
}

double RunHistory::expected_run(const JobTraits& job) const {
  const auto user = users_.find(job.user);
  if (user == users_.end()) return static_cast<double>(job.limit);
  double weights = 0;
  double sum = 0;
  weigh(user->second.runs, job, [&](const Run& run, double weight) {
    weights += weight;
    sum += weight * run.logarithm;
  });
  return static_cast<double>(job.limit) * std::exp(sum / weights);
}

std::vector<PastRun> RunHistory::all() const {
  std::vector<const User*> users;
  for (const auto& [id, user] : users_) users.push_back(&user);
  std::ranges::sort(users, {}, &User::seen);
  std::vector<PastRun> runs;
  for (const User* user : users) {
    for (const Run& run : user->runs) runs.push_back(run.past);
  }
  return runs;
}

}  // namespace dovetail

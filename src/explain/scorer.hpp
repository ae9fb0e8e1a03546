// Priorities as the controller would give them, for jobs and weights that it has not seen.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "facts/facts.hpp"
#include "priority/factors.hpp"

namespace dovetail::explain {

class Scorer {
 public:
  /// The facts must outlive it.
  explicit Scorer(const Facts& facts);

  /// From the job's TRES, association and limit. Nice and the site's points are left at zero.
  [[nodiscard]] priority::Points points(const JobFacts& job, const std::string& partition,
                                        const std::string& qos, Seconds age) const;
  /// What a job would get if it were submitted now. Zero, which is behind every job of its tier,
  /// where there are no weights to go by.
  [[nodiscard]] std::uint32_t first_priority(const JobFacts& job, const std::string& partition,
                                             std::int64_t nice) const;

 private:
  [[nodiscard]] std::vector<std::uint64_t> weighted_tres(const Counts& tres) const;

  const Facts& facts_;
  std::vector<double> tres_weights_;
  priority::ClusterSize size_;
  std::map<std::string, priority::Level> partitions_;
  std::map<std::string, std::vector<std::uint64_t>> partition_tres_;
  std::map<std::string, priority::Level> qos_;
  std::unordered_map<std::uint32_t, priority::Level> associations_;
  std::unordered_map<std::uint32_t, double> fairshare_;
};

/// The waiting job's factors in a partition, or else its first. Null if it has none.
const FactorFacts* factors_in(const JobFacts& job, const std::string& partition);

/// Moves the points of each waiting job in `after` by what its weights, shares and levels change
/// from those of `before`. Both have the same jobs. With nothing changed, no priority moves.
void score_again(const Facts& before, Facts& after);

}  // namespace dovetail::explain

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "facts/facts.hpp"
#include "model/reservation.hpp"

namespace dovetail {

/// What a partition, a QOS and an association together allow a job.
struct Terms {
  /// Either is null if there is none.
  const PartitionFacts* partition = nullptr;
  const QosFacts* qos = nullptr;
  /// From the job's own association up to the root.
  std::vector<const AssociationFacts*> associations;

  // Empty unless limits are enforced.
  /// The job's QOS and its partition's, in their order of precedence.
  std::vector<const QosFacts*> qos_in_order;
  /// Theirs, and then those of the job's association, which has its parents' for single jobs.
  std::vector<const JobLimits*> limits;
  /// By which the associations' limits on TRES are multiplied. Zero if it is not known.
  double limit_factor = 1;

  /// The longest time limit under the partition or the QOS that overrides it, and under all limits.
  Seconds longest_in_partition = kYear;
  Seconds longest = kYear;
  std::int64_t most_nodes = kUnlimited;
  std::uint32_t min_priority_to_book = 0;

  /// The first limit of this kind that is set for the TRES, or kUnlimited.
  [[nodiscard]] std::int64_t limit(Counts JobLimits::*kind, const std::string& tres) const;
};

/// Finds the facts that a job names.
class Site {
 public:
  explicit Site(const Facts& facts);

  const Facts& facts;

  /// Null, or kNoReservation, if there is none.
  [[nodiscard]] const PartitionFacts* partition(std::string_view name) const;
  [[nodiscard]] const QosFacts* qos(std::string_view name) const;
  [[nodiscard]] std::int32_t reservation(std::string_view name) const;
  [[nodiscard]] const std::vector<const ReservationFacts*>& magnetic_reservations() const {
    return magnetic_;
  }
  [[nodiscard]] std::uint32_t position_of(const PartitionFacts& partition) const {
    return static_cast<std::uint32_t>(&partition - facts.partitions.data());
  }

  /// The reference lasts as long as the site.
  const Terms& terms(const JobFacts& job, std::string_view partition, std::string_view qos);
  /// Those under which a job runs.
  const Terms& terms(const JobFacts& job) {
    return terms(job, job.partitions.empty() ? std::string_view() : job.partitions.front(),
                 job.qos);
  }

 private:
  [[nodiscard]] Terms work_out(std::uint32_t association, const PartitionFacts* partition,
                               const QosFacts* own) const;

  std::unordered_map<std::string_view, const PartitionFacts*> partitions_;
  std::unordered_map<std::string_view, const QosFacts*> qos_;
  std::unordered_map<std::string_view, std::int32_t> reservations_;
  std::vector<const ReservationFacts*> magnetic_;
  std::unordered_map<std::uint32_t, const AssociationFacts*> associations_;
  std::map<std::tuple<std::uint32_t, const PartitionFacts*, const QosFacts*>, Terms> terms_;
};

/// The accounts that Slurm has verified for the job: its own, and then those above it.
Names verified_accounts(const JobFacts& job, const Terms& terms);

/// A limit of an association under a LimitFactor.
std::int64_t scaled_limit(std::int64_t limit, double factor);

/// The value under a key, or `otherwise`.
template <typename Map>
typename Map::mapped_type value_or(const Map& map, const typename Map::key_type& key,
                                   typename Map::mapped_type otherwise) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : otherwise;
}

}  // namespace dovetail

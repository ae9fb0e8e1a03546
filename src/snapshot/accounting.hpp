// Which licences and limits a recorded job counts towards, and which bound it alone.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "facts/facts.hpp"
#include "model/limits.hpp"

namespace dovetail {

class Accounting {
 public:
  /// Both must outlive it.
  Accounting(const Facts& facts, std::vector<Pool>& pools);

  /// Null if there is none.
  [[nodiscard]] const QosFacts* qos(const std::string& name) const;
  /// The limits that bear on a job in this partition, in their order of precedence.
  [[nodiscard]] std::vector<const JobLimits*> limits(const JobFacts& job,
                                                     const PartitionFacts* partition) const;
  /// The most nodes that any limit lets the job have.
  [[nodiscard]] std::int64_t most_nodes(const JobFacts& job, const PartitionFacts* partition) const;

  /// The job's own, and those above it.
  [[nodiscard]] Names accounts(const JobFacts& job) const;

  std::vector<Claim> licences(const Counts& counts);
  /// The request is null for a running job.
  std::vector<Claim> claims(const JobFacts& job, const PartitionFacts* partition,
                            const Request* request, const DeviceCatalog& catalog);

 private:
  [[nodiscard]] std::vector<const QosFacts*> qos_in_order(const JobFacts& job,
                                                          const PartitionFacts* partition) const;
  /// From the job's own up to the root.
  [[nodiscard]] std::vector<const AssociationFacts*> lineage(const JobFacts& job) const;
  [[nodiscard]] Caps caps(const Counts& counts) const;
  [[nodiscard]] LimitHolders holders(const JobFacts& job, const PartitionFacts* partition) const;

  const Facts& facts_;
  Names tres_names_;
  PoolBook book_;
  std::map<std::uint32_t, const AssociationFacts*> associations_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::string, const PartitionFacts*>,
           std::vector<LimitUse>>
      uses_;
};

/// The first of the limits that is set for this TRES, or kUnlimited.
std::int64_t first_limit(const std::vector<const JobLimits*>& limits, Counts JobLimits::*kind,
                         const std::string& tres);

}  // namespace dovetail

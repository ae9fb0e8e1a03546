// Which licences and limits a recorded job counts towards, and which bound it alone.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "live/records.hpp"
#include "model/limits.hpp"

namespace dovetail::live {

class Accounting {
 public:
  /// Both must outlive it.
  Accounting(const Recording& recording, std::vector<Pool>& pools);

  /// Null if there is none.
  [[nodiscard]] const QosRecord* qos(const std::string& name) const;
  /// The limits that bear on a job in this partition, in their order of precedence.
  [[nodiscard]] std::vector<const JobLimits*> limits(const JobRecord& job,
                                                     const PartitionRecord* partition) const;
  /// The most nodes that any limit lets the job have.
  [[nodiscard]] std::int64_t most_nodes(const JobRecord& job,
                                        const PartitionRecord* partition) const;

  /// The job's own, and those above it.
  [[nodiscard]] Names accounts(const JobRecord& job) const;

  std::vector<Claim> licences(const Counts& counts);
  /// The request is null for a running job.
  std::vector<Claim> claims(const JobRecord& job, const PartitionRecord* partition,
                            const Request* request, const DeviceCatalog& catalog);

 private:
  [[nodiscard]] std::vector<const QosRecord*> qos_in_order(const JobRecord& job,
                                                           const PartitionRecord* partition) const;
  /// From the job's own up to the root.
  [[nodiscard]] std::vector<const AssociationRecord*> lineage(const JobRecord& job) const;
  [[nodiscard]] Caps caps(const Counts& counts) const;
  [[nodiscard]] LimitHolders holders(const JobRecord& job, const PartitionRecord* partition) const;

  const Recording& recording_;
  Names tres_names_;
  PoolBook book_;
  std::map<std::uint32_t, const AssociationRecord*> associations_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::string, const PartitionRecord*>,
           std::vector<LimitUse>>
      uses_;
};

/// The first of the limits that is set for this TRES, or kUnlimited.
std::int64_t first_limit(const std::vector<const JobLimits*>& limits, Counts JobLimits::*kind,
                         const std::string& tres);

}  // namespace dovetail::live

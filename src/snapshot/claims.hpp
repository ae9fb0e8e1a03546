#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/device_catalog.hpp"
#include "model/pool.hpp"
#include "model/request.hpp"
#include "snapshot/site.hpp"

namespace dovetail {

/// Turns licences, array throttles and the limits on what runs at one time into pools, and says
/// what each job takes of them.
class ClaimBuilder {
 public:
  ClaimBuilder(const Facts& facts, const DeviceCatalog& catalog, std::vector<Pool>& pools);

  std::vector<Claim> licences(const Counts& counts);
  /// The request is null for a running job.
  std::vector<Claim> of(const JobFacts& job, const Counts& licence_counts, const Terms& terms,
                        const Request* request);

 private:
  /// A limit that a job counts towards.
  struct Use {
    std::uint32_t pool = 0;
    /// A TRES, or kJobs.
    std::string tres;
    bool binding = true;
  };
  class UseList;

  std::uint32_t pool(Pool::Kind kind, const std::string& name, std::int64_t capacity);
  std::vector<Use> uses_of(const JobFacts& job, const Terms& terms);
  [[nodiscard]] Claim claim_for(const Use& use, const JobFacts& job, const Terms& terms,
                                const Request* request) const;

  const Facts& facts_;
  const DeviceCatalog& catalog_;
  std::vector<Pool>& pools_;
  /// 1, and each LimitFactor.
  std::set<double> factors_{1};
  std::map<std::pair<Pool::Kind, std::string>, std::uint32_t> positions_;
  /// By user too, who may have no association.
  std::map<std::pair<const Terms*, std::uint32_t>, std::vector<Use>> uses_;
};

}  // namespace dovetail

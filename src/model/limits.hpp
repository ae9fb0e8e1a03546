// Turns the association and QOS limits on what runs at one time into pools, with Slurm's order of
// precedence: the first QOS that sets a limit overrides the second, and both the associations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/device_catalog.hpp"
#include "model/pool.hpp"
#include "model/request.hpp"

namespace dovetail {

/// Stands for the number of jobs, beside the positions of Slurm's TRES table.
inline constexpr int kJobCount = -1;
/// The limits that are set, by TRES position or kJobCount.
using Caps = std::map<int, std::int64_t>;

struct AssociationLimits {
  /// "account physics", "user ann in physics".
  std::string name;
  /// GrpJobs and GrpTRES.
  Caps group;
  std::optional<std::int64_t> max_jobs;
};

struct QosLimits {
  std::string name;
  Caps group;
  Caps per_user;
  Caps per_account;
  /// It has a LimitFactor. The associations' TRES limits are then left to Slurm's check at the
  /// start.
  bool scales_limits = false;
};

/// Whose limits a job counts towards.
struct LimitHolders {
  /// The job's own first, and then up to the root.
  std::vector<AssociationLimits> associations;
  /// In their order of precedence.
  std::vector<QosLimits> qos;
  std::string user;
  std::string account;
};

struct LimitUse {
  std::uint32_t pool = 0;
  int tres = kJobCount;
  bool binding = true;
};

/// Fills a snapshot's pools.
class PoolBook {
 public:
  /// TRES names as Slurm prints them: "cpu", "mem", "node", "gres/gpu".
  PoolBook(std::vector<Pool>& pools, std::vector<std::string> tres_names)
      : pools_(&pools), tres_names_(std::move(tres_names)) {}

  [[nodiscard]] std::size_t tres_count() const { return tres_names_.size(); }
  /// The pool of this kind and name, which is added if it is new.
  std::uint32_t pool(Pool::Kind kind, const std::string& name, std::int64_t capacity);
  /// The same for all jobs with the same holders, so callers do well to keep it.
  std::vector<LimitUse> uses(const LimitHolders& holders);
  /// `counts` are by TRES position: what a running job has, or the least that a waiting one needs.
  /// The request is null for a running job.
  void add_claims(std::span<const LimitUse> uses, std::span<const std::uint64_t> counts,
                  const Request* request, const DeviceCatalog& catalog,
                  std::vector<Claim>& claims) const;

 private:
  void add_uses(const Caps& caps, const std::string& label, const std::string& holder,
                const Caps& overriding, std::vector<LimitUse>& uses);

  std::vector<Pool>* pools_;
  std::vector<std::string> tres_names_;
  std::map<std::pair<Pool::Kind, std::string>, std::uint32_t> positions_;
};

}  // namespace dovetail

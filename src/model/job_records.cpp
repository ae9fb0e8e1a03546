#include "model/job_records.hpp"

#include <algorithm>

#include "model/request.hpp"

namespace dovetail {

std::map<std::uint32_t, std::uint32_t> preemption_depths(
    const std::map<std::uint32_t, std::set<std::uint32_t>>& preempts) {
  std::map<std::uint32_t, std::uint32_t> above;
  for (std::size_t round = 1; round < preempts.size(); ++round) {
    const auto before = above;
    for (const auto& [qos, victims] : preempts) {
      for (const std::uint32_t victim : victims) {
        if (victim == qos || !preempts.contains(victim)) continue;
        const std::uint32_t depth = above[qos] + 1;
        above[victim] = std::max(above[victim], depth);
      }
    }
    if (above == before) break;
  }
  return above;
}

bool is_planned_limit(std::string_view reason) {
  // Slurm has some 200 reasons, and names them regularly: AssocGrpCpuLimit, QOSMaxJobsPerUserLimit.
  const auto says = [&](std::string_view word) {
    return reason.find(word) != std::string_view::npos;
  };
  return (says("Grp") || says("PerUser") || says("PerAccount") || says("PerNode") ||
          says("MaxJobs")) &&
         !says("Min") && !says("Wall");
}

void charge_devices(const DeviceCatalog& catalog, std::string_view kind, std::int64_t count,
                    Share& share) {
  const DeviceCatalog::Kind* known = catalog.find(kind);
  if (known == nullptr || !known->slot || count >= kUnlimited) return;
  if (!contains(known->nodes, share.node)) return;
  std::int32_t& taken = share.taken.devices[*known->slot];
  taken = static_cast<std::int32_t>(std::min<std::int64_t>(taken + count, kUnlimited));
}

}  // namespace dovetail

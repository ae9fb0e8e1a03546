#include "placement/cores.hpp"

#include <algorithm>
#include <deque>
#include <map>

namespace dovetail {
namespace {

using Domain = std::deque<std::int32_t>;

/// The tightest domain that has this many cores, or else the one that has the most.
Domain& best_domain(std::map<std::int32_t, Domain>& domains, std::size_t wanted) {
  const auto better = [&](const auto& a, const auto& b) {
    const std::size_t first = a.second.size();
    const std::size_t second = b.second.size();
    return first >= wanted && second >= wanted ? first < second : first > second;
  };
  return std::min_element(domains.begin(), domains.end(), better)->second;
}

}  // namespace

std::optional<std::vector<std::int32_t>> pick_cores(std::span<const FreeCore> free,
                                                    std::int32_t count, std::int32_t block_cores) {
  const auto total = static_cast<std::size_t>(count);
  if (free.size() < total) return std::nullopt;
  std::map<std::int32_t, Domain> domains;
  for (const FreeCore& core : free) domains[core.domain].push_back(core.index);

  std::vector<std::int32_t> picked;
  const auto take = [&](Domain& domain, std::size_t cores) {
    for (; cores > 0 && !domain.empty(); --cores, domain.pop_front()) {
      picked.push_back(domain.front());
    }
  };
  const auto block = static_cast<std::size_t>(std::max(1, block_cores));
  while (picked.size() < total) {
    const std::size_t missing = total - picked.size();
    Domain& domain = best_domain(domains, missing);
    const bool holds_a_block = domain.size() >= block && domain.size() < missing;
    take(domain, holds_a_block ? domain.size() / block * block : missing);
  }
  std::sort(picked.begin(), picked.end());
  return picked;
}

}  // namespace dovetail

#include "placement/cores.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <utility>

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

/// Two ranks, and the core's index.
using RankedCore = std::tuple<std::int32_t, std::int32_t, std::int32_t>;

std::vector<std::int32_t> first_cores(std::vector<RankedCore> order, std::int32_t count) {
  std::sort(order.begin(), order.end());
  std::vector<std::int32_t> picked;
  for (const RankedCore& core : std::span(order).first(static_cast<std::size_t>(count))) {
    picked.push_back(std::get<2>(core));
  }
  std::sort(picked.begin(), picked.end());
  return picked;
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

std::optional<std::vector<std::int32_t>> pick_cores_near_gpus(
    std::span<const FreeCore> free, std::int32_t count,
    const std::map<std::int32_t, std::int32_t>& free_gpus_by_domain, std::int32_t gpus) {
  if (free.size() < static_cast<std::size_t>(count)) return std::nullopt;
  std::map<std::int32_t, std::int32_t> cores_in;
  for (const FreeCore& core : free) ++cores_in[core.domain];
  std::vector<std::pair<std::int32_t, std::int32_t>> domains(free_gpus_by_domain.begin(),
                                                             free_gpus_by_domain.end());
  // What a domain gives of the GPUs, then of the cores; then the one with fewer GPUs to spare.
  const auto merit = [&](const auto& domain) {
    const std::int32_t cores = std::min(cores_in[domain.first], count);
    return std::tuple(cores > 0 ? std::min(domain.second, gpus) : 0, cores, -domain.second);
  };
  std::stable_sort(domains.begin(), domains.end(),
                   [&](const auto& a, const auto& b) { return merit(a) > merit(b); });
  std::set<std::int32_t> near;
  for (auto domain = domains.begin(); domain != domains.end() && gpus > 0; ++domain) {
    near.insert(domain->first);
    gpus -= domain->second;
  }

  // Dealing the near domains' cores in turns gives each its part.
  std::map<std::int32_t, std::int32_t> turns;
  std::vector<RankedCore> order;
  for (const FreeCore& core : free) {
    const bool far = !near.contains(core.domain);
    order.emplace_back(far ? 1 : 0, far ? 0 : turns[core.domain]++, core.index);
  }
  return first_cores(std::move(order), count);
}

std::optional<std::vector<std::int32_t>> pick_sockets_near_gpus(
    std::span<const FreeCore> free, std::int32_t count, std::int32_t cores_per_socket,
    const std::map<std::int32_t, std::int32_t>& free_gpus_by_socket) {
  std::map<std::int32_t, std::int32_t> cores_in;
  for (const FreeCore& core : free) ++cores_in[core.domain];
  std::vector<RankedCore> order;
  for (const FreeCore& core : free) {
    if (cores_in[core.domain] < cores_per_socket) continue;
    const auto gpus = free_gpus_by_socket.find(core.domain);
    order.emplace_back(gpus != free_gpus_by_socket.end() ? -gpus->second : 0, core.domain,
                       core.index);
  }
  if (std::ssize(order) < count) return std::nullopt;
  return first_cores(std::move(order), count);
}

std::optional<std::vector<std::int32_t>> deal_cores(std::span<const FreeCore> free,
                                                    std::int32_t count, std::int32_t turn_cores) {
  if (std::ssize(free) < count) return std::nullopt;
  std::map<std::int32_t, std::int32_t> cores_in;
  for (const FreeCore& core : free) ++cores_in[core.domain];
  std::map<std::int32_t, std::int32_t> dealt;
  std::vector<RankedCore> order;
  for (const FreeCore& core : free) {
    const std::int32_t turn = dealt[core.domain]++ / std::max(1, turn_cores);
    order.emplace_back(turn, -cores_in[core.domain], core.index);
  }
  return first_cores(std::move(order), count);
}

}  // namespace dovetail

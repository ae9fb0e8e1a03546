#include "placement/gpu_mix.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <map>
#include <utility>

namespace dovetail {
namespace {

/// A GPU is of no use to another job without a core and at least this much memory.
constexpr std::int32_t kMemoryToUseGpuMb = 1024;
/// Every node that a search compares is weighed for each kind.
constexpr std::size_t kMostKinds = 8;
/// The weight of all the kinds seen together, and of each that is assumed whatever runs.
constexpr std::int64_t kSeenWeight = 64;
constexpr std::int64_t kAssumedWeight = 8;
/// Fewer jobs than this say little, and weigh less.
constexpr std::int64_t kTellingJobs = 16;
/// Fragmentation counts in such parts of a card, for the sake of shards.
constexpr std::int64_t kPartsOfCard = 100;

struct Tally {
  std::int64_t jobs = 0;
  std::int64_t cores = 0;
  std::int64_t memory_mb = 0;
};

}  // namespace

GpuMix::GpuMix(std::span<const RunningJob> running) {
  // Jobs are of one kind if they have the same GPUs, and cores within a factor of two.
  std::map<std::pair<std::int32_t, std::uint32_t>, Tally> tallies;
  std::int64_t jobs = 0;
  for (const RunningJob& job : running) {
    if (job.layout.empty()) continue;
    const Resources& taken = job.layout.front().taken;
    if (taken.gpus() == 0 || taken.cores == 0) continue;
    Tally& tally = tallies[{taken.gpus(), std::bit_ceil(static_cast<std::uint32_t>(taken.cores))}];
    tally = {tally.jobs + 1, tally.cores + taken.cores, tally.memory_mb + taken.memory_mb};
    ++jobs;
  }
  for (const auto& [key, tally] : tallies) {
    kinds_.push_back({key.first, static_cast<std::int32_t>(tally.cores / tally.jobs),
                      static_cast<std::int32_t>(tally.memory_mb / tally.jobs),
                      1 + kSeenWeight * tally.jobs / std::max(jobs, kTellingJobs)});
  }
  std::ranges::stable_sort(kinds_, std::greater(), &Kind::weight);
  kinds_.resize(std::min(kinds_.size(), kMostKinds));
}

std::int64_t GpuMix::fragmentation(const Node& node, const Resources& free) const {
  const Resources& all = node.capacity;
  std::int64_t parts = kPartsOfCard * free.gpus();
  if (const Cards& cards = node.cards; cards.shares_each > 0) {
    parts = kPartsOfCard * free.devices[cards.share_slot] / cards.shares_each;
  }
  if (parts == 0) return 0;
  const auto cards = std::min(free.gpus(), static_cast<std::int32_t>(parts / kPartsOfCard));
  const auto lost_to = [&](const Kind& kind) {
    std::int32_t jobs = std::min(cards / kind.gpus, free.cores / kind.cores);
    if (kind.memory_mb > 0) jobs = std::min(jobs, free.memory_mb / kind.memory_mb);
    return kind.weight * (parts - kPartsOfCard * jobs * kind.gpus);
  };
  // The least that can use a GPU, one GPU with its part of the node, and all GPUs.
  std::int64_t lost = lost_to({1, 1, kMemoryToUseGpuMb, 4 * kAssumedWeight}) +
                      lost_to({1, std::max(1, all.cores / all.gpus()), all.memory_mb / all.gpus(),
                               kAssumedWeight}) +
                      lost_to({all.gpus(), 1, kMemoryToUseGpuMb, 2 * kAssumedWeight});
  for (const Kind& kind : kinds_) lost += lost_to(kind);
  return lost;
}

std::int32_t stranded_gpus(const Resources& free) {
  return std::max(0, free.gpus() - std::min(free.cores, free.memory_mb / kMemoryToUseGpuMb));
}

}  // namespace dovetail

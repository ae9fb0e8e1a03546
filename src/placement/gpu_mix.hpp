// Weighs the GPUs that a placement would put out of reach, after Weng et al., "Beware of
// Fragmentation" (USENIX ATC 2023): a free GPU is lost to each kind of job that cannot use it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/job.hpp"
#include "model/node.hpp"

namespace dovetail {

/// What GPU jobs usually take of a node on this cluster, by those that run.
class GpuMix {
 public:
  GpuMix() = default;
  explicit GpuMix(std::span<const RunningJob> running);

  /// The free GPUs of the node that the kinds of job could not use, each by its weight.
  [[nodiscard]] std::int64_t fragmentation(const Node& node, const Resources& free) const;

 private:
  struct Kind {
    std::int32_t gpus = 1;
    std::int32_t cores = 1;
    std::int32_t memory_mb = 0;
    std::int64_t weight = 1;
  };

  std::vector<Kind> kinds_;
};

/// The free GPUs that are left without a core or memory, so that no job at all can use them.
std::int32_t stranded_gpus(const Resources& free);

}  // namespace dovetail

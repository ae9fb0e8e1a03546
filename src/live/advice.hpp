#pragma once

#include <cstddef>
#include <optional>

#include "live/why.hpp"

namespace dovetail::live {

/// Tries changes to a waiting job. `entry` is its place in the queue, if it has one.
Advice advise(Scene& scene, const JobRecord& job, std::optional<std::size_t> entry);

}  // namespace dovetail::live

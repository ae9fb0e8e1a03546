#pragma once

#include <cstdint>
#include <vector>

#include "replay/state.hpp"

namespace dovetail::replay {

/// Puts the queue in the order of SMART (Turek et al.; Krallmann, Schwiegelshohn and Yahyapour),
/// and gives the jobs priorities to match.
void order_by_shelves(std::vector<Waiting>& queue, std::int32_t processors);

}  // namespace dovetail::replay

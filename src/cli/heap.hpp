#pragma once

#include <cstddef>

namespace dovetail::cli {

/// Has malloc keep its memory, and puts so much of what is free on huge pages where the
/// kernel allows it. The command lives for a moment, and with a large queue it would spend a
/// quarter of that on page faults.
void prepare_heap(std::size_t bytes);

}  // namespace dovetail::cli

#pragma once

namespace dovetail::cli {

/// Has malloc keep its memory, on huge pages where the kernel allows it. The command lives for a
/// moment, and with a large queue it would spend a quarter of that on page faults.
void prepare_heap();

}  // namespace dovetail::cli

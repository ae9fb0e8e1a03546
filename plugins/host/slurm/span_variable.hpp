#pragma once

#include <string_view>

namespace dovetail::host {

// The variable of a job's SPANK environment that carries --span from the command to the controller.
inline constexpr std::string_view kSpanVariable = "SPANK_DOVETAIL_SPAN";

}  // namespace dovetail::host

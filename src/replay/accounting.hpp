// The output of `sacct -P`, and CSV exports of the same data.
#pragma once

#include <cstddef>
#include <string_view>

#include "replay/log.hpp"

namespace dovetail::replay {

/// How many other lines may stand above a log.
inline constexpr std::size_t kMostTitleLines = 50;

/// Whether the line names all the columns that a replay needs.
bool is_accounting_heading(std::string_view line);

Log parse_accounting(std::string_view text, DateOrder date_order);

}  // namespace dovetail::replay

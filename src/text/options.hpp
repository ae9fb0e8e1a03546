#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "text/words.hpp"

namespace dovetail::text {

/// In a list such as SchedulerParameters: what follows "name=", in lower case, or "" for the bare
/// name.
inline std::optional<std::string> option_value(std::string_view options, std::string_view name) {
  for (const std::string_view option : split(options, ",")) {
    const std::size_t equals = option.find('=');
    if (!same_word(trim(option.substr(0, equals)), name)) continue;
    return equals == std::string_view::npos ? "" : lower(trim(option.substr(equals + 1)));
  }
  return std::nullopt;
}

}  // namespace dovetail::text

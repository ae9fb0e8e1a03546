#pragma once

#include <string>
#include <string_view>

namespace dovetail::cli {

/// Text of unknown origin, safe in an element or a quoted attribute.
std::string escape_html(std::string_view text);

/// JSON with the same value, which cannot end the <script> element that holds it.
std::string escape_script(std::string_view json);

}  // namespace dovetail::cli

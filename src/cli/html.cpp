#include "cli/html.hpp"

#include "cli/terminal.hpp"

namespace dovetail::cli {

std::string escape_html(std::string_view text) {
  std::string result;
  for (const char character : printable(text)) {
    if (std::string_view("&<>\"'").find(character) == std::string_view::npos) {
      result += character;
    } else {
      result.append("&#").append(std::to_string(character)).append(";");
    }
  }
  return result;
}

std::string escape_script(std::string_view json) {
  std::string result;
  for (const char character : json) {
    if (character == '<') {
      result += "\\u003c";
    } else {
      result += character;
    }
  }
  return result;
}

}  // namespace dovetail::cli

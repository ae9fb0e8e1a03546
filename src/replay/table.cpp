#include "replay/table.hpp"

#include <algorithm>

#include "text/words.hpp"

namespace dovetail::replay {

/// Where the quote that begins the rest is closed, if that is also the end of a cell.
std::size_t TableReader::closing_quote() const {
  // A job's name may begin with a quote, and sacct prints it as it is.
  const std::string_view range = delimiter_ == '|' ? rest_.substr(0, rest_.find('\n')) : rest_;
  std::size_t at = range.find('"', 1);
  while (at != std::string_view::npos && range.substr(at).starts_with("\"\"")) {
    at = range.find('"', at + 2);
  }
  if (at == std::string_view::npos) return at;
  const std::size_t next = range.find_first_not_of(' ', at + 1);
  const bool ends_cell =
      next == std::string_view::npos || range[next] == delimiter_ || range[next] == '\n';
  return ends_cell ? at : std::string_view::npos;
}

std::string TableReader::take_cell() {
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  if (rest_.starts_with("=\"")) rest_.remove_prefix(1);  // a spreadsheet's way to keep text
  std::string cell;
  const std::size_t closing = rest_.starts_with('"') ? closing_quote() : std::string_view::npos;
  if (closing != std::string_view::npos) {
    for (std::size_t at = 1; at < closing; at += rest_[at] == '"' ? 2 : 1) cell += rest_[at];
    next_line_ += static_cast<std::uint32_t>(std::ranges::count(cell, '\n'));
    rest_.remove_prefix(closing + 1);
  }
  const char* end =
      std::ranges::find_if(rest_, [this](char c) { return c == delimiter_ || c == '\n'; });
  cell.append(rest_.begin(), end);
  rest_ = {end, rest_.end()};
  return std::string(text::trim(cell));
}

bool TableReader::next(std::vector<std::string>& cells) {
  while (!rest_.empty()) {
    cells.clear();
    line_ = next_line_++;
    for (bool more = true; more;) {
      cells.push_back(take_cell());
      unfinished_ = rest_.empty();
      more = rest_.starts_with(delimiter_);
      if (!unfinished_) rest_.remove_prefix(1);
    }
    if (!std::ranges::all_of(cells, &std::string::empty)) return true;
  }
  return false;
}

std::string heading_key(std::string_view heading) {
  std::string key = text::lower(heading);
  std::erase_if(key, [](char c) { return !text::is_alphanumeric(c); });
  return key;
}

}  // namespace dovetail::replay

#include "replay/log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "replay/accounting.hpp"
#include "replay/swf.hpp"
#include "replay/text_file.hpp"
#include "text/words.hpp"

namespace dovetail::replay {

std::uint32_t Names::number(std::string_view name) {
  if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
  const auto next = static_cast<std::uint32_t>(names_.size());
  numbers_.emplace(names_.emplace_back(name), next);
  return next;
}

void remark(std::vector<Remark>& remarks, std::string_view cause, std::uint32_t line,
            std::string_view example) {
  const auto known = std::ranges::find(remarks, cause, &Remark::cause);
  if (known != remarks.end()) {
    ++known->count;
  } else {
    remarks.push_back({std::string(cause), 1, line, std::string(example)});
  }
}

std::string describe(const Remark& remark) {
  return fmt::format("{} (line {}{}{})", remark.cause, remark.first_line,
                     remark.example.empty() ? "" : ": " + text::quote(remark.example),
                     remark.count > 1 ? fmt::format(", and {} more", remark.count - 1) : "");
}

Log parse_log(std::string_view text, DateOrder date_order) {
  if (text::trim(text).empty()) throw std::runtime_error("the log is empty");
  return looks_like_swf(text) ? parse_swf(text) : parse_accounting(text, date_order);
}

Log read_log(const std::string& path, DateOrder date_order) {
  try {
    const TextFile file = read_text_file(path);
    Log log = parse_log(file.text, date_order);
    if (file.cut_off) {
      remark(log.notes, "the compressed file ends too early, so later jobs are missing",
             static_cast<std::uint32_t>(std::ranges::count(file.text, '\n') + 1));
    }
    return log;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace dovetail::replay

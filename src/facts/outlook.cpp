#include "facts/outlook.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "text/options.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

/// With the version of the format.
constexpr std::string_view kOutlookMark = "dovetail:1";

constexpr std::array<std::pair<std::string_view, Seconds Outlook::*>, 5> kOutlookTimes = {
    {{"planned", &Outlook::planned},
     {"promised", &Outlook::promised},
     {"likely", &Outlook::likely},
     {"earliest", &Outlook::earliest},
     {"latest", &Outlook::latest}}};

std::string_view outlook_line(std::string_view comment) {
  return comment.starts_with(kOutlookMark) ? comment.substr(0, comment.find('\n')) : "";
}

}  // namespace

Outlook outlook_in(std::string_view comment) {
  const std::string_view line = outlook_line(comment);
  Outlook outlook;
  if (line.empty()) return outlook;
  for (const auto& [name, time] : kOutlookTimes) {
    const std::string value = text::option_value(line, name).value_or("");
    outlook.*time = within_calendar(std::max<Seconds>(0, text::whole_number(value).value_or(0)));
  }
  outlook.overdue = text::option_value(line, "overdue").has_value();
  return outlook;
}

std::string with_outlook(std::string_view comment, const Outlook& outlook) {
  if (const std::string_view old = outlook_line(comment); !old.empty())
    comment.remove_prefix(std::min(old.size() + 1, comment.size()));
  std::string line;
  for (const auto& [name, time] : kOutlookTimes) {
    if (outlook.*time != 0)
      line.append(",").append(name).append("=" + std::to_string(outlook.*time));
  }
  if (outlook.overdue) line += ",overdue";
  if (line.empty()) return std::string(comment);
  return std::string(kOutlookMark).append(line).append(comment.empty() ? "" : "\n").append(comment);
}

}  // namespace dovetail

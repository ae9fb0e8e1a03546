#include "replay/dates.hpp"

#ifndef DOVETAIL_WITHOUT_CCTZ
#include <cctz/time_zone.h>
#endif

#include <cmath>
#include <stdexcept>

#include "text/words.hpp"

namespace dovetail::replay {

#ifdef DOVETAIL_WITHOUT_CCTZ
class DateReader::Zone {
 public:
  explicit Zone(const std::string& /*name*/) {}
  static std::optional<Seconds> parse(const std::string& /*format*/, const std::string& /*text*/) {
    throw std::runtime_error("this dovetail was built without cctz, which reads dates");
  }
};
#else
class DateReader::Zone {
 public:
  explicit Zone(const std::string& name) {
    if (!cctz::load_time_zone(name, &zone_))
      throw std::invalid_argument(text::quote(name) + " is no time zone, as Europe/Oslo is");
  }
  [[nodiscard]] std::optional<Seconds> parse(const std::string& format,
                                             const std::string& text) const {
    cctz::time_point<cctz::seconds> point;
    if (!cctz::parse(format, text, zone_, &point)) return std::nullopt;
    return point.time_since_epoch().count();
  }

 private:
  cctz::time_zone zone_;
};
#endif

DateReader::DateReader(DateOrder order, const std::string& zone)
    : zone_(std::make_shared<Zone>(zone)) {
  // A space stands for any number of them, or none. No country writes the month first with points.
  std::vector<std::string> dates = {"%Y-%m-%dT", "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"};
  std::vector<std::string> before_year = {"%d.%m.",  "%d %b ", "%d-%b-",
                                          "%b %d, ", "%b %d ", "%a, %d %b "};
  if (order == DateOrder::day_first) before_year.insert(before_year.end(), {"%d/%m/", "%d-%m-"});
  if (order == DateOrder::month_first) before_year.insert(before_year.end(), {"%m/%d/", "%m-%d-"});
  for (const std::string& start : before_year) {
    dates.insert(dates.end(), {start + "%Y", start + "%Y,", start + "%y"});
  }
  for (const std::string& date : dates) {
    for (const char* clock : {" %H:%M:%E*S", " %H:%M", " %I:%M:%S %p", " %I:%M %p"}) {
      for (const char* offset : {"", " %Ez"}) formats_.push_back(date + clock + offset);
    }
  }
  formats_.emplace_back("%a %b %d %H:%M:%S %Y");
}

std::optional<Instant> DateReader::read(std::string_view text) {
  constexpr Seconds kYear10000 = 253'402'300'800;
  std::string input(text);
  if (input.ends_with("UTC") || input.ends_with("GMT")) input.replace(input.size() - 3, 3, "Z");
  for (std::size_t tried = 0; tried < formats_.size(); ++tried) {
    const std::size_t index = (format_ + tried) % formats_.size();
    const std::optional<Seconds> time = zone_->parse(formats_[index], input);
    // %Y takes two digits too, for a year long ago.
    if (!time || *time < 0 || *time >= kYear10000) continue;
    format_ = index;
    return Instant{*time, formats_[index].find('S') != std::string::npos};
  }
  return std::nullopt;
}

std::optional<Instant> instant_from(double number) {
  constexpr double kMillisecondsFrom = 1e11;
  // A spreadsheet's count of days has a fraction, and is nothing like a time since the epoch.
  constexpr double kDayCountsUpTo = 1e5;
  if (number < 0 || (number < kDayCountsUpTo && number != std::floor(number))) return std::nullopt;
  return Instant{static_cast<Seconds>(number >= kMillisecondsFrom ? number / 1000 : number)};
}

}  // namespace dovetail::replay

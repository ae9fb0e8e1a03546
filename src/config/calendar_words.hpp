// Times of day and days of the week in dovetail.conf. Faults are thrown as ConfigError.
#pragma once

#include <string>

#include "config/lines.hpp"
#include "model/service_class.hpp"

namespace dovetail::config {

/// "06:00", in seconds after midnight.
Seconds time_of_day(const Field& field);
/// "Mon-Fri,08:00-18:00", "Sat,Sun" or "22:00-06:00".
WeeklyWindow weekly_window(const Field& field);

/// As the file would say it: "Velocity=2 Window=Mon-Fri,08:00-18:00".
std::string as_written(const Goal& goal);

}  // namespace dovetail::config

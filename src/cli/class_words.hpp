// What the commands say of service classes.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "explain/class_report.hpp"
#include "text/json_writer.hpp"

namespace dovetail::cli {

/// "node", "core", "gpu" or "gpu:a100".
std::string unit_of(const ServiceClass& settings);
std::string_view words_for(GoalOutlook::State state);

/// `days` is the period of the loans, if there are any.
std::string class_tables(std::span<const explain::ClassReport> classes, Seconds now, int days);
/// A line for each goal that is delayed.
std::string delayed_goals_text(std::span<const explain::ClassReport> classes, Seconds now);
/// The field "classes".
void write_classes(text::JsonWriter& json, std::span<const explain::ClassReport> classes);

/// Lines on what classes and soft limits mean for a waiting job. It may be null.
std::string class_lines(const Snapshot& snapshot, const Component* job);

}  // namespace dovetail::cli

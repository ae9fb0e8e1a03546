#include "cli/class_words.hpp"

#include <fmt/core.h>

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "cli/live_report.hpp"
#include "cli/terminal.hpp"
#include "config/calendar_words.hpp"

namespace dovetail::cli {
namespace {

using explain::ClassReport;
using Table = std::vector<std::vector<std::string>>;

std::string outlook_words(const GoalOutlook& outlook, Seconds now) {
  if (outlook.state == GoalOutlook::State::inactive) return "its window is closed";
  const std::string jobs = counted(static_cast<std::size_t>(outlook.jobs), "job") + " at a time";
  if (outlook.state == GoalOutlook::State::on_time)
    return outlook.jobs > 0 ? "it takes " + jobs : "no job waits";
  const bool is_known = outlook.late_by < kNever;
  if (outlook.goal.kind == Goal::Kind::deadline) {
    return is_known ? "the last job ends " + format_duration(outlook.late_by) + " late"
                    : "some jobs have no place in the plan";
  }
  return fmt::format("fewer than {} from {}{}", jobs,
                     outlook.due > now ? format_time(outlook.due, now) : "now",
                     is_known ? ", for " + format_duration(outlook.late_by) : " on");
}

void write_goal(text::JsonWriter& json, const GoalOutlook& outlook) {
  const bool is_active = outlook.state != GoalOutlook::State::inactive;
  json.field("goal", config::as_written(outlook.goal));
  json.field("goal_state", words_for(outlook.state));
  json.field("jobs_at_a_time", is_active ? std::optional(outlook.jobs) : std::nullopt);
  json.field("due", outlook.due > 0 ? std::optional(outlook.due) : std::nullopt);
  json.field("late_by_seconds",
             is_active && outlook.late_by < kNever ? std::optional(outlook.late_by) : std::nullopt);
}

}  // namespace

std::string unit_of(const ServiceClass& settings) {
  constexpr std::array kUnits{"node", "core", "gpu"};
  return kUnits.at(static_cast<std::size_t>(settings.unit)) +
         (settings.gpu_type.empty() ? "" : ":" + settings.gpu_type);
}

std::string_view words_for(GoalOutlook::State state) {
  constexpr std::array kStates{"inactive", "on time", "delayed"};
  return kStates.at(static_cast<std::size_t>(state));
}

std::string class_tables(std::span<const ClassReport> classes, Seconds now, int days) {
  if (classes.empty()) return "dovetail.conf defines no service class.\n";
  Table uses{{"CLASS", "UNIT", "SHARES", "OWNED", "USED", "LENT", "BORROWED", "JOBS WAITING"}};
  Table goals{{"CLASS", "GOAL", "STATE", "IN THE PLAN"}};
  Table loans{{"CLASS", "IN", "LENT", "BORROWED"}};
  for (const ClassReport& each : classes) {
    const std::string& name = each.settings.name;
    const ClassUse& use = each.use;
    uses.push_back({name, unit_of(each.settings), format_count(each.settings.shares),
                    format_count(use.owned), format_count(use.used), format_count(use.lent),
                    format_count(use.borrowed), format_count(use.waiting_jobs)});
    for (const GoalOutlook& outlook : each.goals) {
      goals.push_back({name, config::as_written(outlook.goal),
                       std::string(words_for(outlook.state)), outlook_words(outlook, now)});
    }
    if (!each.loans) continue;
    loans.push_back({name, unit_of(each.settings) + " hours",
                     fmt::format("{:.1f}", each.loans->lent),
                     fmt::format("{:.1f}", each.loans->borrowed)});
  }
  std::string text = format_table(uses, "llrrrrrr");
  if (goals.size() > 1) text += "\n" + format_table(goals, "llll");
  if (loans.size() > 1) {
    text += "\nOver the last " + counted(static_cast<std::size_t>(days), "day") + ":\n" +
            format_table(loans, "llrr");
  }
  return text;
}

std::string delayed_goals_text(std::span<const ClassReport> classes, Seconds now) {
  std::string text;
  for (const ClassReport& each : classes) {
    for (const GoalOutlook& outlook : each.goals) {
      if (outlook.state != GoalOutlook::State::delayed) continue;
      text +=
          printable(fmt::format("Class {} misses its goal {}: {}.", each.settings.name,
                                config::as_written(outlook.goal), outlook_words(outlook, now))) +
          "\n";
    }
  }
  return text;
}

void write_classes(text::JsonWriter& json, std::span<const ClassReport> classes) {
  json.list("classes", classes, [&](const ClassReport& each) {
    json.field("name", each.settings.name);
    json.field("unit", unit_of(each.settings));
    json.field("shares", each.settings.shares);
    json.field("owned", each.use.owned);
    json.field("used", each.use.used);
    json.field("lent", each.use.lent);
    json.field("borrowed", each.use.borrowed);
    json.field("waiting", each.use.waiting_jobs);
    const GoalOutlook* main = each.main_goal();
    json.field("goal",
               main != nullptr ? std::optional(config::as_written(main->goal)) : std::nullopt);
    json.field("goal_state",
               main != nullptr ? std::optional(words_for(main->state)) : std::nullopt);
    json.list("goals", each.goals, [&](const GoalOutlook& outlook) { write_goal(json, outlook); });
    if (!each.loans) return;
    json.field("lent_hours", each.loans->lent);
    json.field("borrowed_hours", each.loans->borrowed);
  });
}

std::string class_lines(const Snapshot& snapshot, const Component* job) {
  if (job == nullptr) return "";
  std::string text;
  if (job->owner.service_class != kNoClass) {
    const ServiceClass& settings =
        snapshot.classes[static_cast<std::size_t>(job->owner.service_class)].settings;
    text += "It is in class " + printable(settings.name) +
            (job->serves_goal ? ", and goes first in its tier for that class's goal.\n" : ".\n");
    if (job->reclaims && job->victim_set >= 0 && settings.reclaim_grace > 0) {
      text += "A borrower in its way has " + format_duration(settings.reclaim_grace) +
              " to save its state, which comes on top of this wait.\n";
    }
  }
  if (job->past_soft_limit)
    text += "It is past a soft limit, so it waits behind all jobs that are within theirs.\n";
  if (job->past_queued_limit)
    text += "It is past MaxQueued, so it holds no booking until jobs ahead of it have started.\n";
  return text;
}

}  // namespace dovetail::cli

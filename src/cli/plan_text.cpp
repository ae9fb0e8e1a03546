#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "cli/live_report.hpp"
#include "cli/terminal.hpp"

namespace dovetail::cli {
namespace {

using explain::Item;
using Rows = std::vector<std::vector<std::string>>;

constexpr std::size_t kLetters = 26;

std::string table_of(const explain::PlannedCluster& cluster, std::span<const Item> items) {
  constexpr std::size_t kNameColumns = 16;
  constexpr std::size_t kNodeColumns = 24;
  const Snapshot& snapshot = cluster.snapshot();
  Rows rows{
      {"", "JOB", "NAME", "USER", "PARTITION", "CORES", "LIMIT", "START", "NODES", "WAITS FOR"}};
  for (const Item& item : items) {
    const std::size_t position = rows.size() - 1;
    const std::string start =
        item.kind == Item::Kind::starts_now ? "now" : format_time(item.time.start, snapshot.now);
    rows.push_back({position < kLetters ? std::string(1, static_cast<char>('A' + position)) : "",
                    item.label(), cut_to(item.job->name, kNameColumns), item.job->user,
                    item.partition, format_count(item.cores()),
                    item.time.length() < kYear ? format_duration(item.time.length()) : "none",
                    (item.kind == Item::Kind::estimated ? "about " : "") + start,
                    cut_to(explain::node_list(snapshot, item.layout), kNodeColumns),
                    item.waits_for});
  }
  const auto likely = [&](const Item& item) {
    return explain::likely_start(*item.job, item.is_first_task(), item.time.start, snapshot.now);
  };
  if (std::ranges::none_of(items, &explain::LikelyStart::is_forecast, likely))
    return format_table(rows, "lllllrrlll");
  constexpr std::ptrdiff_t kAfterStart = 8;
  rows[0].insert(rows[0].begin() + kAfterStart, "LIKELY");
  for (std::size_t row = 1; row < rows.size(); ++row) {
    const explain::LikelyStart each = likely(items[row - 1]);
    rows[row].insert(rows[row].begin() + kAfterStart,
                     each.is_forecast ? format_time(each.start, snapshot.now) : "-");
  }
  return format_table(rows, "lllllrrllll");
}

std::string trial_text(const explain::Agenda& agenda, std::size_t most) {
  std::size_t count = 0;
  std::int64_t cores = 0;
  std::string ids;
  for (const Item& item : agenda.waiting) {
    if (item.kind != Item::Kind::starts_now) continue;
    if (count < most) ids += " " + item.label();
    if (count == most) ids += " ...";
    ++count;
    cores += item.cores();
  }
  if (count == 0) return "Dovetail would start none of the waiting jobs now.\n";
  return styled(Style::green,
                fmt::format("Dovetail would start {} now, on {}:", counted(count, "waiting job"),
                            counted(static_cast<std::size_t>(cores), "core"))) +
         ids + "\n";
}

std::string unplanned_text(const explain::Agenda& agenda, std::size_t most) {
  Rows rows{{"NOT PLANNED", "USER", "BECAUSE"}};
  for (const explain::Unplanned& each :
       std::span(agenda.unplanned).first(std::min(most, agenda.unplanned.size()))) {
    rows.push_back({explain::label_of(*each.job), each.job->user, each.cause});
  }
  return rows.size() == 1 ? "" : "\n" + format_table(rows, "lll");
}

std::string more_text(std::size_t count, std::size_t shown) {
  if (count <= shown) return "";
  return fmt::format("and {} more; --all lists them\n",
                     format_count(static_cast<std::int64_t>(count - shown)));
}

}  // namespace

std::string format_time(Seconds time, Seconds now) {
  const auto local = [](Seconds when, const char* format) {
    const auto instant = static_cast<std::time_t>(when);
    std::tm parts{};
    std::array<char, 64> buffer{};
    if (localtime_r(&instant, &parts) == nullptr) return std::string("never");
    return std::string(buffer.data(), std::strftime(buffer.data(), buffer.size(), format, &parts));
  };
  const std::string day = local(time, "%Y-%m-%d");
  return now > 0 && day == local(now, "%Y-%m-%d") ? local(time, "%H:%M")
                                                  : local(time, "%Y-%m-%d %H:%M");
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(static_cast<std::int64_t>(count)), noun,
                     count == 1 ? "" : "s");
}

std::string caveats_text(const Facts& facts) {
  std::string text;
  for (const std::string& caveat : explain::caveats_of(facts)) {
    text += (text.empty() ? "\n" : "") + styled(Style::faint, printable(caveat)) + "\n";
  }
  return text;
}

Seconds default_horizon(const explain::Agenda& agenda, Seconds now, std::size_t jobs) {
  Seconds last = now;
  for (const Item& item : std::span(agenda.waiting).first(std::min(jobs, agenda.waiting.size()))) {
    // A long job need only be seen to begin.
    last = std::max(
        last, std::min(item.time.end, item.time.start + std::max(kHour, item.time.start - now)));
  }
  for (const Item& item : agenda.running) {
    if (agenda.waiting.empty()) last = std::max(last, std::min(item.time.end, now + kDay));
  }
  return std::max<Seconds>(1, (last - now + kHour - 1) / kHour) * kHour;
}

std::string shifts_text(const std::vector<explain::Shift>& shifts, std::size_t rows) {
  if (shifts.empty()) return "Under these settings, every job would start as it does now.\n\n";
  Rows table{{"USER", "ACCOUNT", "JOBS", "SOONER", "LATER", "HOURS GAINED", "FOR EACH JOB"}};
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    // Those who gain most and those who lose most.
    if (i >= rows - rows / 2 && shifts.size() - i > rows / 2) continue;
    const explain::Shift& each = shifts[i];
    const double hours = static_cast<double>(each.gain) / kHour;
    table.push_back({each.user, each.account, std::to_string(each.jobs),
                     std::to_string(each.sooner), std::to_string(each.later),
                     fmt::format("{:+.1f}", hours),
                     fmt::format("{:+.1f}", hours / static_cast<double>(each.jobs))});
  }
  return "A trial: under these settings, today's waiting jobs would start sooner or later.\n\n" +
         format_table(table, "llrrrrr") + more_text(shifts.size(), rows) + "\n";
}

std::string plan_text(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                      std::size_t rows, Seconds horizon) {
  const Facts& facts = cluster.facts();
  const auto is_seen = [](const Item& item) { return item.job != nullptr; };
  std::string text =
      styled(Style::bold,
             printable(fmt::format("{} at {}: {} running, {} planned, {} not planned",
                                   facts.config.cluster, format_time(facts.now, 0),
                                   format_count(std::ranges::count_if(agenda.running, is_seen)),
                                   format_count(std::ssize(agenda.waiting)),
                                   format_count(std::ssize(agenda.unplanned))))) +
      "\n";
  if (!facts.config.runs_dovetail && !facts.hides_the_queue()) text += trial_text(agenda, rows);
  const std::size_t shown = std::min(rows, agenda.waiting.size());
  if (shown > 0) text += "\n" + table_of(cluster, std::span(agenda.waiting).first(shown));
  text += more_text(agenda.waiting.size(), shown);
  text += unplanned_text(agenda, rows) + more_text(agenda.unplanned.size(), rows);
  const std::size_t lettered = std::min(shown, kLetters);
  if (horizon == 0) horizon = default_horizon(agenda, facts.now, kLetters);
  return text + "\n" + plan_chart(cluster, agenda, lettered, horizon, terminal_columns()) +
         caveats_text(facts);
}

}  // namespace dovetail::cli

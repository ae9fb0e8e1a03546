#include "replay/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <stdexcept>
#include <utility>

#include "model/time.hpp"
#include "replay/table.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

using enum Meaning;

struct Spellings {
  Meaning meaning;
  /// For --column. Empty where an earlier line has it.
  std::string_view name;
  /// As heading_key gives them: sacct's, then those of its database and of published logs.
  std::string_view keys;
  double unit = 1;
};

constexpr std::array<Spellings, 25> kSpellings = {{
    {id, "id", "jobid jobidraw idjob job jobnumber id"},
    {user, "user", "user username uid userid iduser"},
    {account, "account", "account project group gid"},
    {partition, "partition", "partition queue"},
    {qos, "qos", "qos"},
    {reservation, "reservation", "reservation reservationname"},
    {features, "features", "constraints"},
    {state, "state", "state jobstate status"},
    {tres, "tres", "alloctres tresalloc tres"},
    {requested_tres, "requested_tres", "reqtres tresreq"},
    {gres, "gres", "allocgres reqgres"},
    {submit, "submit", "submit submittime timesubmit submitted submissiontime"},
    {eligible, "eligible", "eligible eligibletime timeeligible"},
    {start, "start", "start starttime timestart"},
    {end, "end", "end endtime timeend"},
    {wait, "wait", "waittime wait"},
    {run, "run", "elapsedraw elapsed runtime elapsedtime wallclockused duration"},
    {limit, "limit", "timelimitraw timelimit", kMinute},
    {limit, "", "wallclockreq requestedtime reqtime walltime"},
    {cpus, "cpus",
     "alloccpus ncpus reqcpus proccnt cpusreq processorsreq numcpus cpunum numcoresalloc cpus "
     "processors cores"},
    {nodes, "nodes", "allocnodes nnodes nodecnt nodesalloc numnodes nodenum numnodesalloc nodes"},
    {requested_nodes, "requested_nodes", "reqnodes nodesreq numnodesreq"},
    {gpus, "gpus", "gpusreq numgpus gpunum numgpusalloc ngpus gpus"},
    {memory, "memory", "reqmem memreq"},
    {free_text, "",
     "jobname name submitline comment admincomment systemcomment extra workdir wckey container "
     "licenses stdin stdout stderr"},
}};

struct Unit {
  std::string_view name;
  double size;
  bool of_memory = false;
};

constexpr std::array<Unit, 7> kUnits = {{{"s", 1},
                                         {"min", kMinute},
                                         {"h", kHour},
                                         {"b", 1.0 / 1024 / 1024, true},
                                         {"kb", 1.0 / 1024, true},
                                         {"mb", 1, true},
                                         {"gb", 1024, true}}};

}  // namespace

Column parse_column_choice(std::string_view choice) {
  std::vector<std::string_view> names;
  for (const Spellings& each : kSpellings) {
    if (!each.name.empty()) names.push_back(each.name);
  }
  const std::size_t equals = choice.find('=');
  const std::string name = text::lower(text::trim(choice.substr(0, equals)));
  const auto* known = std::ranges::find(kSpellings, name, &Spellings::name);
  if (equals == std::string_view::npos || name.empty() || known == kSpellings.end()) {
    throw std::invalid_argument(fmt::format("--column {}: write MEANING=HEADING, with {}",
                                            text::quote(choice), text::one_of(names)));
  }
  Column column{.meaning = known->meaning, .heading = std::string(choice.substr(equals + 1))};
  const std::size_t colon = column.heading.rfind(':');
  if (colon == std::string::npos || !is_number(column.meaning)) return column;
  const auto* unit =
      std::ranges::find(kUnits, text::lower(column.heading.substr(colon + 1)), &Unit::name);
  if (unit == kUnits.end() ||
      (unit->of_memory ? column.meaning != memory : column.meaning > limit)) {
    throw std::invalid_argument(
        fmt::format("--column {}: a time is in s, min or h, and memory in B, KB, MB or GB",
                    text::quote(choice)));
  }
  column.heading.resize(colon);
  column.unit = unit->size;
  return column;
}

std::vector<Column> known_columns(std::span<const std::string> headings,
                                  std::span<const Column> chosen) {
  std::vector<std::string> keys;
  for (const std::string& heading : headings) keys.push_back(heading_key(heading));
  std::vector<Column> columns;
  const auto add = [&](Meaning meaning, auto found, double unit) {
    const auto position = static_cast<std::size_t>(found - keys.begin());
    if (found != keys.end()) columns.push_back({meaning, position, headings[position], unit});
  };
  for (const Column& choice : chosen) {
    const std::string key = heading_key(choice.heading);
    // A heading in another script has no key.
    const auto exact =
        keys.begin() + (std::ranges::find(headings, choice.heading) - headings.begin());
    if (choice.heading.empty()) continue;
    add(choice.meaning, exact != keys.end() || key.empty() ? exact : std::ranges::find(keys, key),
        choice.unit);
  }
  for (const Spellings& each : kSpellings) {
    if (std::ranges::count(chosen, each.meaning, &Column::meaning) != 0) continue;
    for (const std::string_view key : text::split(each.keys, " ")) {
      add(each.meaning, std::ranges::find(keys, key), each.unit);
    }
  }
  return columns;
}

std::string missing_columns(std::span<const Column> columns) {
  const auto has = [columns](std::initializer_list<Meaning> any) {
    return std::ranges::find_first_of(columns, any, {}, &Column::meaning) != columns.end();
  };
  std::string missing;
  const auto need = [&missing](bool present, std::string_view what) {
    if (!present) missing.append(missing.empty() ? "" : ", ").append(what);
  };
  need(has({submit, eligible}), "Submit");
  need(has({run}) || (has({start}) && has({end})), "Elapsed (or Start and End)");
  need(has({limit}), "Timelimit");
  need(has({cpus, tres, requested_tres, nodes, requested_nodes}), "NCPUS (or AllocTRES or NNodes)");
  return missing;
}

}  // namespace dovetail::replay

#include "replay/columns.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "replay/table.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

struct Spellings {
  Meaning meaning;
  /// As heading_key gives them: sacct's, then those of its database and of common exports.
  std::string_view keys;
  Seconds unit = 1;
};

constexpr std::array<Spellings, 19> kSpellings = {{
    {Meaning::id, "jobid jobidraw idjob job jobnumber id"},
    {Meaning::user, "user username uid userid iduser"},
    {Meaning::account, "account project group gid"},
    {Meaning::partition, "partition queue"},
    {Meaning::state, "state jobstate status"},
    {Meaning::submit, "submit submittime timesubmit submitted submissiontime"},
    {Meaning::eligible, "eligible eligibletime timeeligible"},
    {Meaning::start, "start starttime timestart"},
    {Meaning::end, "end endtime timeend"},
    {Meaning::run, "elapsedraw elapsed runtime elapsedtime wallclockused"},
    {Meaning::limit, "timelimitraw timelimit", kMinute},
    {Meaning::limit, "wallclockreq requestedtime reqtime"},
    {Meaning::cpus, "alloccpus ncpus reqcpus cpusreq processorsreq numcpus cpus processors cores"},
    {Meaning::nodes, "allocnodes nnodes nodesalloc numnodes nodes"},
    {Meaning::requested_nodes, "reqnodes nodesreq"},
    {Meaning::gpus, "gpusreq gpus"},
    {Meaning::memory, "reqmem memreq"},
    {Meaning::tres, "alloctres reqtres"},
    {Meaning::free_text, "jobname name submitline comment constraints workdir"},
}};

}  // namespace

std::vector<Column> known_columns(std::span<const std::string> headings) {
  std::vector<std::string> keys;
  for (const std::string& heading : headings) keys.push_back(heading_key(heading));
  std::vector<Column> columns;
  for (const Spellings& spellings : kSpellings) {
    for (const std::string_view key : text::split(spellings.keys, " ")) {
      const auto position = static_cast<std::size_t>(std::ranges::find(keys, key) - keys.begin());
      if (position == keys.size()) continue;
      columns.push_back({spellings.meaning, position, headings[position], spellings.unit});
    }
  }
  return columns;
}

std::string missing_columns(std::span<const Column> columns) {
  const auto has = [columns](Meaning meaning) {
    return std::ranges::count(columns, meaning, &Column::meaning) != 0;
  };
  std::string missing;
  const auto need = [&missing](bool present, std::string_view what) {
    if (!present) missing.append(missing.empty() ? "" : ", ").append(what);
  };
  need(has(Meaning::submit) || has(Meaning::eligible), "Submit");
  need(has(Meaning::run) || (has(Meaning::start) && has(Meaning::end)),
       "Elapsed (or Start and End)");
  need(has(Meaning::limit), "Timelimit");
  need(has(Meaning::cpus) || has(Meaning::tres), "NCPUS (or AllocTRES)");
  return missing;
}

}  // namespace dovetail::replay

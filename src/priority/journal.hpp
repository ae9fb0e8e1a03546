// How far usage has been charged, as kept in the state file priority_last_decay_ran.
//
// Slurm saves the usage itself, every five minutes. Each entry of the journal notes which of those
// saves it came after, so that a crash loses nothing: what came after the last one is charged
// again.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "priority/settings.hpp"
#include "priority/usage.hpp"

namespace dovetail::priority {

// A job's id, and when this run of it started.
using RunId = std::pair<std::uint32_t, Seconds>;

// A pass, which has charged every job in Slurm's list.
struct Checkpoint {
  Seconds last_pass = 0;
  Seconds last_reset = 0;
  // Tells which save of the usage was the latest. Below 2^40.
  std::int64_t after_save = 0;
  // The seconds charged, for runs whose charges do not follow from last_pass alone.
  std::map<RunId, Seconds> receipts;
  bool operator==(const Checkpoint&) const = default;
};

// Who pays for a second of a job, and how much. The ids are Slurm's; 0 is none.
struct Tariff {
  std::uint32_t association = 0;
  std::uint32_t qos = 0;
  std::uint32_t partition_qos = 0;
  double billed = 0;
  double usage_factor = 1;
  // The count of each TRES, by its id.
  std::vector<std::pair<std::uint32_t, std::uint64_t>> resources;
  bool operator==(const Tariff&) const = default;
};

// The charge for a run that has ended or changed its size. It holds all that it takes to charge
// again, since Slurm forgets a run when the job is requeued, resized or purged.
struct Settlement {
  std::uint32_t job = 0;
  Run run;
  Seconds until = 0;
  bool ended = false;
  Tariff tariff;
  std::int64_t after_save = 0;
  bool operator==(const Settlement&) const = default;
};

using Entry = std::variant<Checkpoint, Settlement>;

// Oldest first. The first entry is a checkpoint.
using Journal = std::vector<Entry>;

// Appends, and forgets what no crash can make necessary.
void record(Journal& journal, Entry entry);

// Leaves the last checkpoint that this save of the usage reflects, and the settlements after it.
void rewind(Journal& journal, std::int64_t save);

// Begins with the two times that Slurm's own plugin reads; it ignores what follows.
std::string encode(const Journal& journal);

// What to append to an encoded journal.
std::string encode_entry(const Entry& entry);

struct Recovered {
  Journal journal;  // rewound
  bool damaged = false;
};

// Reads both versions of our file, and that of Slurm's own plugin. Where damage hides how far the
// saved usage reaches, the checkpoint has no pass.
Recovered recover(std::string_view bytes, std::int64_t save);

// When Slurm wrote the file assoc_usage, given its first bytes.
std::optional<Seconds> usage_saved_at(std::string_view bytes);

}  // namespace dovetail::priority

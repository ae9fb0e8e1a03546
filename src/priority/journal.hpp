// How far usage has been charged, as kept in the state file priority_last_decay_ran.
//
// Slurm saves the usage itself, on a schedule of its own. After a crash that file may be several
// passes behind, so the journal keeps the last few, and charging resumes from the one that matches.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "priority/settings.hpp"

namespace dovetail::priority {

// How much of one run of a job has been charged.
struct Receipt {
  Seconds start = 0;
  Seconds seconds_charged = 0;
  bool operator==(const Receipt&) const = default;
};

struct Checkpoint {
  Seconds last_pass = 0;
  Seconds last_reset = 0;
  // Tells which save of the usage was the latest when the pass took place. Below 2^40.
  std::int64_t after_save = 0;
  // By job id, for jobs whose charges do not follow from last_pass alone.
  std::unordered_map<std::uint32_t, Receipt> receipts;
  bool operator==(const Checkpoint&) const = default;
};

// Oldest first.
using Journal = std::vector<Checkpoint>;

// Appends, and forgets what is too old to be needed.
void record(Journal& journal, Checkpoint checkpoint);

// Drops the passes that came after this save of the usage. One checkpoint always stays.
void rewind(Journal& journal, std::int64_t save);

// Begins with the two times that Slurm's own plugin reads; it ignores what follows.
std::string encode(std::span<const Checkpoint> journal);

// Reads our files and those of Slurm's own plugin. Gives nothing if not even the times are there.
std::optional<Journal> decode(std::string_view bytes);

// When Slurm wrote the file assoc_usage, given its first bytes.
std::optional<Seconds> usage_saved_at(std::string_view bytes);

}  // namespace dovetail::priority

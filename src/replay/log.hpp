// A job log, whatever its format.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"
#include "replay/columns.hpp"
#include "replay/dates.hpp"
#include "replay/text_file.hpp"
#include "replay/values.hpp"

namespace dovetail::replay {

/// What else a job asks for, in Slurm's words. Many jobs share one of these.
struct Needs {
  std::string qos;
  std::string reservation;
  std::string features;
  /// Its totals of "gres/gpu", "gres/gpu:a100", "license/matlab" and the like.
  std::map<std::string, std::int64_t> tres;

  auto operator<=>(const Needs&) const = default;
};

struct LoggedJob {
  std::string id;
  std::uint32_t line = 0;
  Seconds submit = 0;
  /// When it really started, or kNever if the log does not say.
  Seconds start = kNever;
  /// Positive, and no more than the limit.
  Seconds run = 0;
  Seconds limit = 0;
  std::int32_t cpus = 0;
  /// Zero where the log does not say. Memory and GPUs are the total.
  std::int32_t requested_nodes = 0;
  std::int32_t given_nodes = 0;
  std::int32_t gpus = 0;
  std::int64_t memory_mb = 0;
  /// The log says that it asked for the same memory on each node.
  bool memory_is_per_node = false;
  /// The log counts only its nodes, and `cpus` is their number.
  bool whole_nodes = false;
  /// In the log's tables.
  std::uint32_t user = 0;
  std::uint32_t account = 0;
  std::uint32_t partition = 0;
  std::uint32_t needs = 0;
};

/// Numbers names in the order in which they first appear.
class NameTable {
 public:
  std::uint32_t number(std::string_view name);
  [[nodiscard]] const std::vector<std::string>& all() const { return names_; }

 private:
  std::vector<std::string> names_;
  std::map<std::string, std::uint32_t, std::less<>> numbers_;
};

/// Something that is true of some lines of the log.
struct Remark {
  std::string cause;
  std::size_t count = 0;
  std::uint32_t first_line = 0;
  /// What stood on that line, if it helps.
  std::string example;
};

void remark(std::vector<Remark>& remarks, std::string_view cause, std::uint32_t line,
            std::string_view example = {});

/// "the job never started (line 7, and 12 more)".
std::string describe(const Remark& remark);

struct Log {
  /// In the order of submission.
  std::vector<LoggedJob> jobs;
  NameTable users;
  NameTable accounts;
  NameTable partitions;
  std::vector<Needs> needs = {{}};
  /// As in SWF, so that they are none of slurm.conf's.
  bool partitions_are_numbers = false;
  /// The size of the machine, if a header gives it.
  std::int32_t processors = 0;
  std::vector<Remark> skipped;
  /// About lines that were used, but not quite as they stand.
  std::vector<Remark> notes;
};

/// What the user says of a log, where the log cannot say it.
struct LogHints {
  DateOrder date_order = DateOrder::unknown;
  std::string time_zone = "UTC";
  Decimal decimal = Decimal::unknown;
  std::vector<Column> columns = {};
};

/// Throws std::runtime_error if a log with this many jobs can take no more.
void check_job_count(std::size_t jobs);

/// Reads SWF, the output of `sacct -P` or `sacct --json`, a CSV export, or jobcomp/filetxt. Throws
/// std::runtime_error with the line and cause if the text as a whole cannot be read; a single bad
/// line is skipped.
Log parse_log(TextFile file, const LogHints& hints = {});

/// The same from a file, which may be compressed with gzip. "-" is standard input.
Log read_log(const std::string& path, const LogHints& hints = {});

}  // namespace dovetail::replay

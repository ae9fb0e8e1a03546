// A job log, whatever its format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"
#include "replay/dates.hpp"

namespace dovetail::replay {

struct LoggedJob {
  std::string id;
  std::uint32_t line = 0;
  Seconds submit = 0;
  /// Positive, and no more than the limit.
  Seconds run = 0;
  Seconds limit = 0;
  std::int32_t cpus = 0;
  /// Zero where the log does not say. Nodes are those asked for; memory and GPUs are the total.
  std::int32_t nodes = 0;
  std::int32_t gpus = 0;
  std::int64_t memory_mb = 0;
  /// In the log's tables of names.
  std::uint32_t user = 0;
  std::uint32_t account = 0;
  std::uint32_t partition = 0;
};

/// Numbers names in the order in which they first appear.
class Names {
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
  Names users;
  Names accounts;
  Names partitions;
  /// The size of the machine, if a header gives it.
  std::int32_t processors = 0;
  std::vector<Remark> skipped;
  /// About lines that were used, but not quite as they stand.
  std::vector<Remark> notes;
};

/// Reads SWF, `sacct -P` output or a CSV export. Throws std::runtime_error with the line and cause
/// if the text as a whole cannot be read; a single bad line is skipped.
Log parse_log(std::string_view text, DateOrder date_order = DateOrder::unknown);

/// The same from a file, which may be compressed with gzip. "-" is standard input.
Log read_log(const std::string& path, DateOrder date_order = DateOrder::unknown);

}  // namespace dovetail::replay

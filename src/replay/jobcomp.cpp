// A line of jobcomp/filetxt is "JobId=7 UserId=ann(1001) GroupId=staff(100) Name=a b JobState=...".
#include <cstddef>
#include <optional>

#include "replay/records.hpp"
#include "replay/table.hpp"
#include "text/words.hpp"

namespace dovetail::replay {

Records read_jobcomp(TextFile& file, Log& log) {
  // In the order in which Slurm writes them. Looking for each after the one before passes over most
  // of what a job's name or folder may hold.
  const Cells keys = {"JobId",     "UserId",  "JobState", "Partition",  "TimeLimit",
                      "StartTime", "EndTime", "NodeCnt",  "ProcCnt",    "ReservationName",
                      "Tres",      "Account", "QOS",      "SubmitTime", "EligibleTime"};
  Records records(known_columns(keys));
  Cells cells(keys.size());
  std::string row;
  std::uint32_t first = 0;
  const auto finish = [&] {
    if (row.empty()) return;
    std::size_t at = 0;
    for (std::size_t key = 0; key < keys.size(); ++key) {
      const std::size_t found = row.find(" " + keys[key] + "=", at);
      if (found != std::string::npos) at = found + keys[key].size() + 2;
      cells[key] = found != std::string::npos ? row.substr(at, row.find(' ', at) - at) : "";
    }
    cells[1] = cells[1].substr(0, cells[1].find('('));
    if (row.find(" ExitCode=", at) != std::string::npos) return records.add(cells, first);
    remark(log.skipped, "the line is cut off, or lacks some fields of jobcomp/filetxt", first);
  };
  while (const std::optional<std::string_view> line = file.take_line()) {
    // Any other line goes on with a name that has a line break.
    if (text::trim(*line).starts_with("JobId=") || row.size() > TextFile::kLongestLine) {
      finish();
      row.clear();
      first = file.line();
    }
    if (first != 0) row.append(" ").append(*line);
  }
  finish();
  return records;
}

}  // namespace dovetail::replay

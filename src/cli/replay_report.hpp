// The results of `dovetail replay`, in each of their forms.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "replay/log.hpp"
#include "replay/metrics.hpp"
#include "replay/simulate.hpp"

namespace dovetail::cli {

struct PolicyResult {
  std::string policy;
  replay::Schedule schedule;
  replay::Metrics metrics;
};

struct ReplayReport {
  std::string path;
  const replay::Log& log;
  std::int32_t cpus = 0;
  /// Zero for a flat pool.
  std::size_t nodes = 0;
  std::vector<PolicyResult> results;
};

using Rows = std::vector<std::vector<std::string>>;

/// "1,000 jobs on a pool of 64 processors".
std::string replay_headline(const ReplayReport& report);
/// One sentence for each kind of line that was skipped or noted.
std::vector<std::string> replay_remarks(const replay::Log& log);
/// A column for each policy, under a heading.
Rows replay_figures(const ReplayReport& report);
/// The mean waits of the largest accounts, under a heading.
Rows replay_accounts(const ReplayReport& report, std::size_t most);

std::string replay_text(const ReplayReport& report);
std::string replay_json(const ReplayReport& report);
std::string replay_html(const ReplayReport& report);
/// For each job its id, and its start under each policy.
std::string replay_starts(const ReplayReport& report);

}  // namespace dovetail::cli

// The results of `dovetail replay`, in each of their forms.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/cluster.hpp"
#include "replay/log.hpp"
#include "replay/metrics.hpp"
#include "replay/schedule.hpp"

namespace dovetail::cli {

struct PolicyResult {
  std::string policy;
  replay::Schedule schedule;
  replay::Metrics metrics;
};

/// The one comparison that a report leads with.
struct Answer {
  const PolicyResult* subject = nullptr;
  const PolicyResult* baseline = nullptr;
  replay::Comparison comparison;
};

/// Dovetail's own policy, or else the last, against stock, or else the first. Nothing unless two
/// policies other than logged and gang ran.
std::optional<Answer> answer_from(const std::vector<PolicyResult>& results);

struct ReplayReport {
  std::string path;
  const replay::Log& log;
  const replay::Cluster& cluster;

  /// What the settings hold that the replay takes no account of, in sentences.
  std::vector<std::string> left_out;
  std::vector<PolicyResult> results = {};
  std::optional<Answer> answer = {};
};

using Rows = std::vector<std::vector<std::string>>;

/// The result in a few sentences, with what a reader must know to judge it.
std::vector<std::string> replay_answer(const ReplayReport& report);
/// "1,000 jobs on a pool of 64 processors".
std::string replay_headline(const ReplayReport& report);
/// One sentence for each kind of line that was skipped or noted, and for each thing left out.
std::vector<std::string> replay_remarks(const replay::Log& log,
                                        const std::vector<std::string>& left_out = {});
/// A column for each policy, under a heading.
Rows replay_figures(const ReplayReport& report);
/// Who would lose, and the mean waits by size, GPUs, partition and account, each under a heading
/// and with up to `most` names. A table that would tell nothing is left out.
std::vector<Rows> replay_breakdowns(const ReplayReport& report, std::size_t most);

std::string replay_text(const ReplayReport& report);
std::string replay_json(const ReplayReport& report);
std::string replay_html(const ReplayReport& report);
/// For each job its id, and its start under each policy.
std::string replay_starts(const ReplayReport& report);
/// CSV, of the first policy.
std::string replay_forecasts(const ReplayReport& report);

}  // namespace dovetail::cli

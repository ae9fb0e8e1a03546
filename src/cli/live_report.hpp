// What the live commands print, as text, as JSON and as a page.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "explain/agenda.hpp"
#include "explain/comparison.hpp"
#include "explain/openings.hpp"
#include "explain/status.hpp"
#include "explain/trial.hpp"
#include "explain/when.hpp"
#include "explain/why.hpp"

namespace dovetail::cli {

std::string why_text(const explain::PlannedCluster& cluster, const explain::Why& why);
std::string why_json(const explain::PlannedCluster& cluster, const explain::Why& why);

/// A line for each of one user's waiting jobs.
struct JobLine {
  const JobFacts* job = nullptr;
  /// Zero if it has none.
  Seconds start = 0;
  std::string summary;
};
std::vector<JobLine> lines_for(explain::PlannedCluster& cluster, const std::string& user);
std::string lines_text(const Facts& facts, const std::string& user,
                       const std::vector<JobLine>& lines);
std::string lines_json(const Facts& facts, const std::vector<JobLine>& lines);

std::string comparison_text(const explain::PlannedCluster& cluster,
                            const explain::Comparison& comparison);
std::string comparison_json(const explain::PlannedCluster& cluster,
                            const explain::Comparison& comparison);

std::string when_text(const explain::PlannedCluster& cluster, const explain::Draft& draft,
                      const explain::When& when);
std::string when_json(const explain::PlannedCluster& cluster, const explain::When& when);

std::string openings_text(const Facts& facts, const std::vector<explain::Opening>& openings,
                          const std::vector<explain::Vacancy>& vacancies);
std::string openings_json(const Facts& facts, const std::vector<explain::Opening>& openings,
                          const std::vector<explain::Vacancy>& vacancies);

std::string status_text(const explain::PlannedCluster& cluster, const explain::Status& status);
std::string status_json(const explain::PlannedCluster& cluster, const explain::Status& status);
std::string metrics_text(const Facts& facts, const explain::Status& status);

std::string classes_json(const Facts& facts, const std::vector<explain::ClassReport>& classes);

/// A table of the first rows, and a chart that looks this far ahead; zero chooses how far.
std::string plan_text(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                      std::size_t rows, Seconds horizon);
std::string plan_chart(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                       std::size_t lettered, Seconds horizon, std::size_t columns);
std::string shifts_text(const std::vector<explain::Shift>& shifts, std::size_t rows);
/// There are shifts only in a trial of other priorities.
void print_plan_json(std::ostream& out, const explain::PlannedCluster& cluster,
                     const explain::Agenda& agenda,
                     const std::optional<std::vector<explain::Shift>>& shifts);
/// The page has all jobs, and opens with this filter.
std::string plan_html(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                      const explain::JobFilter& filter);
/// What the page draws, as compact JSON.
std::string plan_page_data(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                           const explain::JobFilter& filter);

// What text and JSON have in common.

/// One sentence on the job's state.
std::string verdict_of(const explain::PlannedCluster& cluster, const explain::Why& why);

std::string comparison_summary(const explain::PlannedCluster& cluster,
                               const explain::Comparison& comparison);
/// "licence matlab: running jobs have 2 of the 2 licences, and it needs 1".
std::string pool_words(const Snapshot& snapshot, const explain::PoolShortage& shortage);
/// The options of sbatch that make the change.
std::string options_of(const explain::Prospect& prospect);
/// Of an explain::IdleCause.
std::string_view idle_key(std::size_t cause);
/// Those who hold, or have booked, the most cores or GPUs.
std::vector<explain::Holder> top_holders(const explain::Status& status);

/// The name of the job's service class, or null.
const std::string* class_of(const explain::PlannedCluster& cluster, const explain::Why& why);

struct NodeCount {
  std::string_view key;
  std::string_view words;
  std::uint32_t count = 0;
};
/// Every node of the cluster, under the first reason that applies to it.
std::vector<NodeCount> node_counts(const explain::Why& why);

struct Factor {
  std::string_view key;
  std::string_view words;
  double points = 0;
};
std::vector<Factor> factors_of(const priority::Points& points);

struct Remedy {
  std::string words;
  std::string command;
};
std::vector<Remedy> remedies_of(const explain::Why& why);

/// In the local time zone, with the date unless it is today's.
std::string format_time(Seconds time, Seconds now);
/// "500 MB", "64 GB".
std::string format_memory(std::int64_t megabytes);
/// "1 job", "1,200 jobs".
std::string counted(std::size_t count, std::string_view noun);
std::string caveats_text(const Facts& facts);
/// How far ahead to look so that the first jobs that wait are in the picture.
Seconds default_horizon(const explain::Agenda& agenda, Seconds now, std::size_t jobs);

}  // namespace dovetail::cli

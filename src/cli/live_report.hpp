// What the live commands print, as text, as JSON and as a page.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "explain/agenda.hpp"
#include "explain/openings.hpp"
#include "explain/why.hpp"

namespace dovetail::cli {

std::string why_text(const explain::PlannedCluster& cluster, const explain::Why& why);
std::string why_json(const explain::PlannedCluster& cluster, const explain::Why& why);

std::string openings_text(const Facts& facts, const std::vector<explain::Opening>& openings);
std::string openings_json(const Facts& facts, const std::vector<explain::Opening>& openings);

std::string classes_text(const explain::PlannedCluster& cluster);
std::string classes_json(const explain::PlannedCluster& cluster);

/// A table of the first rows, and a chart that looks this far ahead; zero chooses how far.
std::string plan_text(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                      std::size_t rows, Seconds horizon);
std::string plan_chart(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                       std::size_t lettered, Seconds horizon, std::size_t columns);
std::string plan_json(const explain::PlannedCluster& cluster, const explain::Agenda& agenda);
/// The page opens with its filter set to the user.
std::string plan_html(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                      const std::string& user);
/// What the page draws, as compact JSON.
std::string plan_page_data(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                           const std::string& user);

// What text and JSON have in common.

/// One sentence on the job's state.
std::string verdict_of(const explain::PlannedCluster& cluster, const explain::Why& why);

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
/// "1 job", "1,200 jobs".
std::string counted(std::size_t count, std::string_view noun);
std::string caveats_text(const Facts& facts);
/// How far ahead to look so that the first jobs that wait are in the picture.
Seconds default_horizon(const explain::Agenda& agenda, Seconds now, std::size_t jobs);

}  // namespace dovetail::cli

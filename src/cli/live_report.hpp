// What the live commands print, as text, as JSON and as a page.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "live/agenda.hpp"
#include "live/openings.hpp"
#include "live/why.hpp"

namespace dovetail::cli {

std::string why_text(const live::Scene& scene, const live::Why& why);
std::string why_json(const live::Scene& scene, const live::Why& why);

std::string openings_text(const live::Recording& recording,
                          const std::vector<live::Opening>& openings);
std::string openings_json(const live::Recording& recording,
                          const std::vector<live::Opening>& openings);

std::string classes_text(const live::Scene& scene);
std::string classes_json(const live::Scene& scene);

/// A table of the first rows, and a chart that looks this far ahead; zero chooses how far.
std::string plan_text(const live::Scene& scene, const live::Agenda& agenda, std::size_t rows,
                      Seconds horizon);
std::string plan_chart(const live::Scene& scene, const live::Agenda& agenda, std::size_t lettered,
                       Seconds horizon, std::size_t columns);
std::string plan_json(const live::Scene& scene, const live::Agenda& agenda);
/// The page opens with its filter set to the user.
std::string plan_html(const live::Scene& scene, const live::Agenda& agenda,
                      const std::string& user);
/// What the page draws, as compact JSON.
std::string plan_page_data(const live::Scene& scene, const live::Agenda& agenda,
                           const std::string& user);

// What text and JSON have in common.

/// One sentence on the job's state.
std::string verdict_of(const live::Scene& scene, const live::Why& why);

/// The name of the job's service class, or null.
const std::string* class_of(const live::Scene& scene, const live::Why& why);

struct NodeCount {
  std::string_view key;
  std::string_view words;
  std::uint32_t count = 0;
};
/// Every node of the cluster, under the first reason that applies to it.
std::vector<NodeCount> node_counts(const live::Why& why);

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
std::vector<Remedy> remedies_of(const live::Why& why);

/// In the local time zone, with the date unless it is today's.
std::string format_time(Seconds time, Seconds now);
/// "1 job", "1,200 jobs".
std::string counted(std::size_t count, std::string_view noun);
std::string caveats_text(const live::Recording& recording);
/// How far ahead to look so that the first jobs that wait are in the picture.
Seconds default_horizon(const live::Agenda& agenda, Seconds now, std::size_t jobs);

}  // namespace dovetail::cli

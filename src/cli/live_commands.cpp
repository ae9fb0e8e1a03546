#include "cli/live_commands.hpp"

#include <iostream>
#include <limits>
#include <stdexcept>

#include "cli/live_report.hpp"
#include "cli/slurm/record.hpp"
#include "cli/terminal.hpp"
#include "live/saved.hpp"

namespace dovetail::cli {
namespace {

std::string contents_of(const std::string& path, std::size_t max_bytes) {
  std::optional<std::string> contents = read_file(path, max_bytes);
  if (!contents) throw std::runtime_error(path + ": there is no such file");
  return std::move(*contents);
}

live::Recording recording_for(const LiveOptions& options) {
  constexpr std::size_t kLargestSnapshot = 2048 * kMebibyte;
  std::optional<Settings> settings;
  if (!options.config.empty()) {
    settings = parse_settings(contents_of(options.config, kMaxFileBytes), options.config);
  }
  if (options.load.empty()) return slurm::record_cluster(settings);
  live::Recording recording =
      live::load_recording(contents_of(options.load, kLargestSnapshot), options.load);
  if (settings) recording.settings = *settings;
  return recording;
}

void require_nodes(const live::Recording& recording) {
  if (!recording.hides("nodes") && !recording.hides("partitions")) return;
  throw std::runtime_error("PrivateData hides this cluster's nodes or partitions from you");
}

}  // namespace

int run_why(const WhyOptions& options) {
  const live::Recording recording = recording_for(options);
  const live::JobRecord& job = live::find_job(recording, options.job);
  live::Scene scene(recording);
  const live::Why why = live::explain_job(scene, job);
  std::cout << (options.json ? why_json(scene, why) : why_text(scene, why));
  return 0;
}

int run_free(const FreeOptions& options) {
  const live::Recording recording = recording_for(options);
  require_nodes(recording);
  live::Scene scene(recording);
  const std::vector<live::Opening> openings = live::find_openings(
      scene, {options.partition, options.account, options.qos, options.constraint,
              options.memory_per_cpu_mb, options.minutes * kMinute});
  std::cout << (options.json ? openings_json(recording, openings)
                             : openings_text(recording, openings));
  return 0;
}

int run_classes(const LiveOptions& options) {
  const live::Recording recording = recording_for(options);
  if (recording.hides_the_queue()) {
    throw std::runtime_error("PrivateData hides the jobs or nodes that these figures come from");
  }
  const live::Scene scene(recording);
  std::cout << (options.json ? classes_json(scene) : classes_text(scene));
  return 0;
}

int run_plan(const PlanOptions& options) {
  live::Recording recording = recording_for(options);
  require_nodes(recording);
  if (options.anonymise) live::anonymise(recording);
  // First, so that a snapshot is kept even of a cluster that the planner fails on.
  if (!options.save.empty()) write_file(options.save, live::save_recording(recording));
  live::Scene scene(recording);
  if (!options.html.empty()) {
    write_file(options.html, plan_html(scene, live::agenda_of(scene), options.user));
  }
  const live::Agenda agenda = live::agenda_of(scene, options.user);
  const std::size_t rows = options.all ? std::numeric_limits<std::size_t>::max()
                                       : static_cast<std::size_t>(options.rows);
  std::cout << (options.json ? plan_json(scene, agenda)
                             : plan_text(scene, agenda, rows, options.hours * kHour));
  return 0;
}

}  // namespace dovetail::cli

#include "cli/live_commands.hpp"

#include <algorithm>
#include <iostream>
#include <limits>
#include <stdexcept>

#include "cli/live_report.hpp"
#include "cli/slurm/cluster.hpp"
#include "cli/terminal.hpp"
#include "facts/saved.hpp"

namespace dovetail::cli {
namespace {

std::string contents_of(const std::string& path, std::size_t max_bytes) {
  std::optional<std::string> contents = read_file(path, max_bytes);
  if (!contents) throw std::runtime_error(path + ": there is no such file");
  return std::move(*contents);
}

Facts facts_for(const LiveOptions& options) {
  constexpr std::size_t kLargestSnapshot = 2048 * kMebibyte;
  std::optional<Settings> settings;
  if (!options.config.empty()) {
    settings = parse_settings(contents_of(options.config, kMaxFileBytes), options.config);
  }
  if (options.load.empty()) return slurm::read_cluster(settings);
  Facts facts = load_facts(contents_of(options.load, kLargestSnapshot), options.load);
  if (settings) facts.settings = *settings;
  return facts;
}

void require_nodes(const Facts& facts) {
  if (!facts.hides("nodes") && !facts.hides("partitions")) return;
  throw std::runtime_error("PrivateData hides this cluster's nodes or partitions from you");
}

/// Returns what `user` is called afterwards, so that it still picks the same jobs.
std::string anonymise_with(Facts& facts, const std::string& user) {
  const auto position = std::ranges::find(facts.jobs, user, &JobFacts::user) - facts.jobs.begin();
  anonymise(facts);
  if (user.empty()) return user;
  // No user is given the number 0.
  return position < std::ssize(facts.jobs) ? facts.jobs.begin()[position].user : "user0";
}

}  // namespace

int run_why(const WhyOptions& options) {
  const Facts facts = facts_for(options);
  const JobFacts& job = explain::find_job(facts, options.job);
  explain::PlannedCluster cluster(facts);
  const explain::Why why = explain::explain_job(cluster, job);
  std::cout << (options.json ? why_json(cluster, why) : why_text(cluster, why));
  return 0;
}

int run_free(const FreeOptions& options) {
  const Facts facts = facts_for(options);
  require_nodes(facts);
  explain::PlannedCluster cluster(facts);
  const std::vector<explain::Opening> openings = explain::find_openings(
      cluster, {options.partition, options.account, options.qos, options.constraint,
                options.memory_per_cpu_mb, options.minutes * kMinute});
  std::cout << (options.json ? openings_json(facts, openings) : openings_text(facts, openings));
  return 0;
}

int run_classes(const LiveOptions& options) {
  const Facts facts = facts_for(options);
  if (facts.hides_the_queue()) {
    throw std::runtime_error("PrivateData hides the jobs or nodes that these figures come from");
  }
  const explain::PlannedCluster cluster(facts);
  std::cout << (options.json ? classes_json(cluster) : classes_text(cluster));
  return 0;
}

int run_plan(const PlanOptions& options) {
  Facts facts = facts_for(options);
  require_nodes(facts);
  const std::string user = options.anonymise ? anonymise_with(facts, options.user) : options.user;
  // First, so that a snapshot is kept even of a cluster that the planner fails on.
  if (!options.save.empty()) write_file(options.save, save_facts(facts));
  explain::PlannedCluster cluster(facts);
  if (!options.html.empty()) {
    write_file(options.html, plan_html(cluster, explain::agenda_of(cluster), user));
  }
  const explain::Agenda agenda = explain::agenda_of(cluster, user);
  const std::size_t rows = options.all ? std::numeric_limits<std::size_t>::max()
                                       : static_cast<std::size_t>(options.rows);
  std::cout << (options.json ? plan_json(cluster, agenda)
                             : plan_text(cluster, agenda, rows, options.hours * kHour));
  return 0;
}

}  // namespace dovetail::cli

#include "cli/live_commands.hpp"

#include <algorithm>
#include <iostream>
#include <limits>
#include <new>
#include <optional>
#include <stdexcept>
#include <utility>

#include "cli/class_words.hpp"
#include "cli/heap.hpp"
#include "cli/live_report.hpp"
#include "cli/sbatch_options.hpp"
#include "cli/slurm/cluster.hpp"
#include "cli/slurm/history.hpp"
#include "cli/trial_settings.hpp"
#include "config/file.hpp"
#include "facts/saved.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

std::string contents_of(const std::string& path, std::size_t max_bytes) {
  std::optional<std::string> contents = read_file(path, max_bytes);
  if (!contents) throw std::runtime_error(path + ": there is no such file");
  return std::move(*contents);
}

Facts facts_for(const LiveOptions& options) {
  constexpr std::size_t kLargestSnapshot = 2048 * kMebibyte;
  constexpr std::size_t kHeapForMostQueues = 112 * kMebibyte;
  constexpr std::size_t kHeapPerByte = 10;
  prepare_heap(kHeapForMostQueues);
  std::optional<Settings> settings;
  if (!options.config.empty()) {
    settings = parse_settings(contents_of(options.config, kMaxFileBytes), options.config);
  }
  if (options.load.empty()) return slurm::read_cluster(settings, options.cluster);
  Facts facts;
  try {
    const std::string text = contents_of(options.load, kLargestSnapshot);
    prepare_heap(kHeapPerByte * text.size());
    facts = load_facts(text, options.load);
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(options.load + ": there is not enough memory to load it");
  }
  if (settings) facts.settings = *settings;
  return facts;
}

void require_nodes(const Facts& facts) {
  if (!facts.hides("nodes") && !facts.hides("partitions")) return;
  throw std::runtime_error("PrivateData hides this cluster's nodes or partitions from you");
}

void require_queue(const Facts& facts) {
  if (facts.hides_the_queue())
    throw std::runtime_error("PrivateData hides the jobs or nodes that these figures come from");
}

/// Notes a job for each name in the list. Returns a function that reads the list off those jobs.
template <typename Get>
auto renaming(const Facts& facts, const std::string& list, Get names_of) {
  std::vector<std::pair<std::size_t, std::size_t>> places;
  for (const std::string& name : parse_names(list)) {
    for (std::size_t job = 0; job < facts.jobs.size(); ++job) {
      const Names own = names_of(facts.jobs[job]);
      const auto found =
          std::ranges::find_if(own, [&](const auto& each) { return text::same_word(each, name); });
      if (found == own.end()) continue;
      places.emplace_back(job, found - own.begin());
      break;
    }
  }
  return [&facts, names_of, places, is_given = !list.empty()] {
    std::string renamed;
    for (const auto& [job, position] : places)
      renamed += (renamed.empty() ? "" : ",") + names_of(facts.jobs[job])[position];
    // No anonymous name is without its number.
    return renamed.empty() && is_given ? "unknown" : renamed;
  };
}

/// Returns the filter that picks the same jobs afterwards.
explain::JobFilter anonymise_with(Facts& facts, const explain::JobFilter& filter) {
  const auto users =
      renaming(facts, filter.users, [](const JobFacts& job) { return Names{job.user}; });
  const auto partitions =
      renaming(facts, filter.partitions, [](const JobFacts& job) { return job.partitions; });
  const auto accounts =
      renaming(facts, filter.accounts, [](const JobFacts& job) { return Names{job.account}; });
  anonymise(facts);
  return {users(), partitions(), accounts()};
}

Facts facts_for(DraftOptions options, const SbatchRequest& request) {
  if (options.cluster.empty() && options.load.empty()) options.cluster = request.cluster;
  Facts facts = facts_for(options);
  require_nodes(facts);
  facts.gaps.insert(facts.gaps.end(), request.draft.caveats.begin(), request.draft.caveats.end());
  return facts;
}

/// Returns whether all is well.
bool print_status(const LiveOptions& options, bool for_prometheus) {
  const Facts facts = facts_for(options);
  require_queue(facts);
  const auto cycles = options.load.empty() ? std::optional(slurm::read_cycles()) : std::nullopt;
  explain::PlannedCluster cluster(facts);
  const explain::Status status = explain::status_of(cluster, cycles);
  std::cout << (options.json     ? status_json(cluster, status)
                : for_prometheus ? metrics_text(facts, status)
                                 : status_text(cluster, status));
  return status.problems.empty();
}

}  // namespace

int run_why(const WhyOptions& options) {
  const Facts facts = facts_for(options);
  std::vector<explain::NamedJob> jobs;
  for (const std::string& name : options.jobs) jobs.push_back(explain::find_job(facts, name));
  explain::PlannedCluster cluster(facts);
  if (jobs.empty()) {
    const std::string& user = options.user.empty() ? facts.viewer : options.user;
    const std::vector<JobLine> lines = lines_for(cluster, user);
    std::cout << (options.json ? lines_json(facts, lines) : lines_text(facts, user, lines));
  } else if (jobs.size() == 1) {
    explain::Why why = explain::explain_job(cluster, jobs[0]);
    why.cluster = options.cluster;
    std::cout << (options.json ? why_json(cluster, why) : why_text(cluster, why));
  } else {
    const explain::Comparison both = explain::compare_jobs(cluster, jobs[0], jobs[1]);
    std::cout << (options.json ? comparison_json(cluster, both) : comparison_text(cluster, both));
  }
  return 0;
}

int run_when(const DraftOptions& options) {
  const SbatchRequest request = read_sbatch_command(options.words);
  const Facts facts = facts_for(options, request);
  if (facts.hides("jobs")) {
    throw std::runtime_error(
        "PrivateData hides the jobs that would go first; `dovetail free` shows what may start now");
  }
  explain::PlannedCluster cluster(facts);
  const explain::When when = explain::foresee(cluster, request.draft);
  std::cout << (options.json ? when_json(cluster, when) : when_text(cluster, request.draft, when));
  return 0;
}

int run_free(const DraftOptions& options) {
  const SbatchRequest request = read_sbatch_options(options.words);
  const Facts facts = facts_for(options, request);
  explain::PlannedCluster cluster(facts);
  const auto openings = explain::find_openings(cluster, request.draft);
  const auto vacancies = explain::find_vacancies(cluster, request.draft);
  std::cout << (options.json ? openings_json(facts, openings, vacancies)
                             : openings_text(facts, openings, vacancies));
  return 0;
}

int run_status(const LiveOptions& options) { return print_status(options, false) ? 0 : 1; }

int run_metrics(const LiveOptions& options) {
  // A problem is a metric here, and the file must still be written.
  print_status(options, true);
  return 0;
}

int run_classes(const ClassesOptions& options) {
  const Facts facts = facts_for(options);
  require_queue(facts);
  explain::PlannedCluster cluster(facts);
  std::vector<explain::ClassReport> classes = explain::report_on_classes(cluster);
  if (options.days > 0 && !classes.empty()) {
    const Interval period{facts.now - options.days * kDay, facts.now};
    auto each = classes.begin();
    for (const Loans& loans :
         loans_over(period, slurm::read_past_runs(facts, period), cluster.without_classes())) {
      (each++)->loans = loans;
    }
  }
  std::cout << (options.json
                    ? classes_json(facts, classes)
                    : class_tables(classes, facts.now, options.days) + caveats_text(facts));
  return 0;
}

int run_plan(const PlanOptions& options) {
  Facts facts = facts_for(options);
  require_nodes(facts);
  std::optional<Facts> today;
  if (!options.slurm_conf.empty() || !options.accounts.empty()) {
    today = std::move(facts);
    facts = scored_under(*today, options.slurm_conf, options.accounts);
  }
  const explain::JobFilter filter =
      options.anonymise ? anonymise_with(facts, options.filter) : options.filter;
  // First, so that a snapshot is kept even of a cluster that the planner fails on.
  if (!options.save.empty()) save_file(options.save, save_facts(facts));
  explain::PlannedCluster cluster(facts);
  if (!options.html.empty())
    save_file(options.html, plan_html(cluster, explain::agenda_of(cluster), filter));
  const explain::Agenda agenda = explain::agenda_of(cluster, filter);
  const std::size_t rows = options.all ? std::numeric_limits<std::size_t>::max()
                                       : static_cast<std::size_t>(options.rows);
  std::optional<std::vector<explain::Shift>> shifts;
  if (today) {
    explain::PlannedCluster unchanged(*today);
    shifts = explain::shifts_between(explain::agenda_of(unchanged), agenda);
  }
  if (options.json) {
    print_plan_json(std::cout, cluster, agenda, shifts);
  } else {
    std::cout << (shifts ? shifts_text(*shifts, rows) : "") +
                     plan_text(cluster, agenda, rows, options.hours * kHour);
  }
  return 0;
}

}  // namespace dovetail::cli

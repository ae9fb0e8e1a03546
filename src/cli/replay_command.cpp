#include "cli/replay_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <system_error>

#include "cli/replay_fetch.hpp"
#include "cli/replay_report.hpp"
#include "cli/terminal.hpp"
#include "config/file.hpp"
#include "replay/simulate.hpp"
#include "replay/slurm_facts.hpp"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

/// Drawn on standard error if that is a terminal, and wiped at the end.
class ProgressBar {
 public:
  ProgressBar(std::string label, std::size_t total) : label_(std::move(label)), total_(total) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (drawn_) std::cerr << "\r\x1b[K";
  }

  void show(std::size_t done) {
    constexpr std::size_t kWidth = 30;
    const auto now = std::chrono::steady_clock::now();
    if (!wanted_ || now < next_) return;
    next_ = now + std::chrono::milliseconds(100);
    drawn_ = true;
    std::cerr << fmt::format("\r{} [{:<{}}] {}%", label_, std::string(done * kWidth / total_, '#'),
                             kWidth, done * 100 / total_);
  }

 private:
  std::string label_;
  std::size_t total_;
  bool wanted_ = is_terminal(stderr);
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_;
};

std::vector<std::string> policy_names(const ReplayOptions& options) {
  std::vector<std::string> names;
  for (const std::string& list : options.policies) {
    for (const std::string_view word : text::split(list, ", ")) {
      const std::string name = text::lower(word);
      if (name == "all") {
        names.insert(names.end(), replay::kPlannerPolicies.begin(), replay::kPlannerPolicies.end());
      } else if (name == "queues") {
        names.insert(names.end(), replay::kQueuePolicies.begin(), replay::kQueuePolicies.end());
      } else {
        names.push_back(name);
      }
    }
  }
  if (names.empty()) names.emplace_back("default");
  return names;
}

replay::Policy with_options(replay::Policy policy, const ReplayOptions& options) {
  if (options.seed > 0) policy.seed = static_cast<std::uint32_t>(options.seed);
  if (options.time_slice > 0) policy.gang.slice = options.time_slice;
  if (options.gang_depth > 0) policy.gang.depth = options.gang_depth;
  return policy;
}

/// Finds out before a long replay, and not after it, whether its results can be kept.
void check_output(const std::string& path, const ReplayOptions& options) {
  if (path.empty()) return;
  std::error_code ignored;
  for (const std::string& input : {options.log, options.slurm_conf, options.accounts, options.qos,
                                   options.reservations, options.config}) {
    if (std::filesystem::is_regular_file(path, ignored) &&
        std::filesystem::equivalent(path, input, ignored)) {
      throw std::runtime_error(fmt::format("cannot write {}: it is an input of this replay", path));
    }
  }
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  if (!std::filesystem::is_directory(folder, ignored)) {
    throw std::runtime_error(
        fmt::format("cannot write {}: there is no folder {}", path, folder.string()));
  }
}

Settings settings_from(const std::string& path) {
  if (path.empty()) return {};
  const std::optional<std::string> contents = from_disk(path);
  if (!contents) throw ConfigError(path, 0, "", "no such file");
  return parse_settings(*contents, path);
}

replay::LogHints hints_from(const ReplayOptions& options) {
  replay::LogHints hints;
  if (options.date_order == "dmy") hints.date_order = replay::DateOrder::day_first;
  if (options.date_order == "mdy") hints.date_order = replay::DateOrder::month_first;
  if (options.decimal == "point") hints.decimal = replay::Decimal::point;
  if (options.decimal == "comma") hints.decimal = replay::Decimal::comma;
  if (!options.time_zone.empty()) hints.time_zone = options.time_zone;
  for (const std::string& choice : options.columns) {
    hints.columns.push_back(replay::parse_column_choice(choice));
  }
  return hints;
}

void require_jobs(const std::string& path, const replay::Log& log) {
  if (!log.jobs.empty()) return;
  std::string message = path + ": there is no job to replay";
  for (const std::string& remark : replay_remarks(log)) message += "\n  " + remark;
  throw std::runtime_error(message);
}

replay::Cluster real_nodes(const ReplayOptions& options, const SlurmConf& conf,
                           const Settings& settings) {
  replay::Cluster cluster = replay::cluster_from(conf, settings, options.slurm_conf);
  if (options.reservations.empty()) return cluster;
  try {
    cluster.facts.reservations =
        replay::read_reservations(replay::TextFile::open(options.reservations),
                                  hints_from(options).time_zone, cluster.facts.nodes);
  } catch (const std::exception& error) {
    throw std::runtime_error(options.reservations + ": " + error.what());
  }
  return cluster;
}

replay::Cluster choose_cluster(const ReplayOptions& options, const SlurmConf& conf,
                               const Settings& settings, const replay::Log& log) {
  if (!options.clusters.empty())
    return replay::several_clusters(replay::parse_cluster_sizes(options.clusters),
                                    options.component, settings);
  if (options.procs > 0) return replay::flat_pool(options.procs, settings);
  if (!options.slurm_conf.empty()) return real_nodes(options, conf, settings);
  if (log.processors > 0) return replay::flat_pool(log.processors, settings);
  throw std::runtime_error(options.log +
                           ": the log does not give the size of the cluster. Add --procs N, or "
                           "--slurm-conf FILE");
}

/// So that all policies are measured on the same jobs.
void keep_jobs_with_starts(replay::Log& log) {
  std::erase_if(log.jobs, [&log](const replay::LoggedJob& job) {
    if (job.start == kNever)
      remark(log.skipped, "the policy logged needs the job's start or wait", job.line);
    return job.start == kNever;
  });
}

/// What is wrong with the command line, or nothing.
std::string_view mistake_in(const ReplayOptions& options) {
  if (options.log.empty() == options.from_sacct.empty()) return "give either LOG or --from-sacct";
  if (!options.from_sacct.empty() && !options.time_zone.empty())
    return "--from-sacct excludes --time-zone";
  if (options.procs > 0 && !options.clusters.empty()) return "--procs excludes --clusters";
  if (options.component > 0 && options.clusters.empty()) return "--component needs --clusters";
  if (!options.forecasts.empty() && policy_names(options).size() > 1)
    return "--forecasts takes one policy";
  return {};
}

void publish(const ReplayReport& report, const ReplayOptions& options) {
  std::cout << (options.json ? replay_json(report) : replay_text(report)) << std::flush;
  if (!options.starts.empty()) save_file(options.starts, replay_starts(report));
  if (!options.forecasts.empty()) save_file(options.forecasts, replay_forecasts(report));
  if (!options.html.empty()) save_file(options.html, replay_html(report));
}

std::vector<std::string> left_out_of(const ReplayOptions& options, const replay::Cluster& cluster,
                                     const replay::Accounts& accounts,
                                     const replay::Priorities& priorities) {
  std::vector<std::string> left_out = cluster.facts.gaps;
  for (const ServiceClass& each : cluster.facts.settings.classes) {
    if (!each.groups.empty()) left_out.push_back("Groups of ServiceClass=" + each.name);
    if (!each.partitions.empty() && cluster.component > 0)
      left_out.push_back("Partitions of ServiceClass=" + each.name);
  }
  for (const std::string& limit : accounts.left_out) left_out.push_back(limit + " of sacctmgr");
  const bool has_sacctmgr = !options.accounts.empty() || !options.qos.empty();
  if (cluster.component > 0 && (has_sacctmgr || !options.reservations.empty())) {
    left_out.emplace_back(
        "limits, preemption and reservations, which need the nodes of --slurm-conf");
  } else if (has_sacctmgr && !cluster.facts.config.enforces_limits) {
    left_out.emplace_back(
        "the limits of sacctmgr, as AccountingStorageEnforce does not enforce them");
  } else if (!has_sacctmgr && cluster.facts.config.enforces_limits) {
    left_out.emplace_back(
        "the limits that AccountingStorageEnforce enforces: give --accounts and --qos");
  }
  if (!options.accounts.empty() && priorities.settings.weights.fairshare == 0) {
    left_out.emplace_back(
        "the shares of the accounts, as no slurm.conf sets PriorityWeightFairshare");
  }
  if (priorities.settings.weights.qos != 0 && accounts.qos.empty())
    left_out.emplace_back("PriorityWeightQOS: give --qos");
  if (priorities.settings.weights.association != 0) left_out.emplace_back("PriorityWeightAssoc");
  if (!cluster.flat && std::ranges::count(policy_names(options), "gang") != 0) {
    left_out.emplace_back("under gang, all but the number of CPUs");
  }
  return left_out;
}

int replay_files(const ReplayOptions& options) {
  Settings settings = settings_from(options.config);
  const SlurmConf conf =
      options.slurm_conf.empty() ? SlurmConf() : load_slurm_conf(options.slurm_conf);
  const replay::Priorities priorities = replay::priorities_from(conf);
  replay::Accounts accounts;
  for (const std::string& path : {options.accounts, options.qos}) {
    if (!path.empty()) accounts.read(path);
  }
  const std::vector<std::string> names = policy_names(options);
  std::vector<replay::Policy> policies;
  for (const std::string& name : names) {
    policies.push_back(
        with_options(replay::policy_named(name, settings, priorities, conf), options));
  }
  if (std::ranges::none_of(policies, &replay::Policy::has_classes)) settings.classes.clear();

  replay::Log log = replay::read_log(options.log, hints_from(options));
  if (std::ranges::count(names, "logged") != 0) keep_jobs_with_starts(log);
  require_jobs(options.log, log);
  const replay::Cluster cluster = choose_cluster(options, conf, settings, log);
  if (cluster.component == 0 && std::ranges::count(policies, replay::Policy::Scheduler::queues,
                                                   &replay::Policy::scheduler) != 0) {
    throw std::runtime_error("the queue policies need --clusters, as in --clusters 4x32");
  }
  const std::size_t most_jobs = options.jobs > 0 ? options.jobs : log.jobs.size();
  const replay::Workload workload = replay::fit_to(cluster, std::move(log), accounts, most_jobs);
  require_jobs(options.log, workload.log);

  ReplayReport report{options.from_sacct.empty() ? options.log : "the last " + options.from_sacct,
                      workload.log, cluster, left_out_of(options, cluster, accounts, priorities)};
  for (std::size_t index = 0; index < names.size(); ++index) {
    ProgressBar bar(names[index], workload.log.jobs.size());
    replay::Schedule schedule =
        replay::simulate(workload, cluster, priorities, policies[index],
                         {.forecasts = !options.forecasts.empty(),
                          .progress = [&bar](std::size_t done) { bar.show(done); }});
    replay::Metrics metrics = replay::measure(workload.log, schedule, cluster.cpus, cluster.gpus);
    report.results.push_back({names[index], std::move(schedule), std::move(metrics)});
  }
  report.answer = answer_from(report.results);
  publish(report, options);
  return 0;
}

}  // namespace

int run_replay(const ReplayOptions& options) {
  if (const std::string_view mistake = mistake_in(options); !mistake.empty()) {
    complain(fmt::format("{}. Run with --help for more information.", mistake));
    return 2;
  }
  check_output(options.starts, options);
  check_output(options.forecasts, options);
  check_output(options.html, options);
  return options.from_sacct.empty() ? replay_files(options)
                                    : with_fetched_inputs(options, replay_files);
}

}  // namespace dovetail::cli

#include "cli/replay_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <system_error>

#include "cli/replay_report.hpp"
#include "cli/terminal.hpp"
#include "replay/simulate.hpp"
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
  for (const std::string& input :
       {options.log, options.slurm_conf, options.accounts, options.config}) {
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

replay::Cluster choose_cluster(const ReplayOptions& options, const std::optional<SlurmConf>& conf,
                               const Settings& settings, const replay::Log& log) {
  if (!options.clusters.empty())
    return replay::several_clusters(replay::parse_cluster_sizes(options.clusters),
                                    options.component);
  if (options.procs > 0) return replay::flat_pool(options.procs);
  if (conf) return replay::cluster_from(*conf, settings);
  if (log.processors > 0) return replay::flat_pool(log.processors);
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
  if (options.log.empty()) return "LOG is required";
  if (options.procs > 0 && !options.clusters.empty()) return "--procs excludes --clusters";
  if (options.component > 0 && options.clusters.empty()) return "--component needs --clusters";
  return {};
}

void publish(const ReplayReport& report, const ReplayOptions& options) {
  std::cout << (options.json ? replay_json(report) : replay_text(report)) << std::flush;
  if (!options.starts.empty()) write_file(options.starts, replay_starts(report));
  if (!options.html.empty()) write_file(options.html, replay_html(report));
}

}  // namespace

int run_replay(const ReplayOptions& options) {
  if (const std::string_view mistake = mistake_in(options); !mistake.empty()) {
    complain(fmt::format("{}. Run with --help for more information.", mistake));
    return 2;
  }
  check_output(options.starts, options);
  check_output(options.html, options);
  const Settings settings = settings_from(options.config);
  std::optional<SlurmConf> conf;
  if (!options.slurm_conf.empty()) conf = load_slurm_conf(options.slurm_conf);
  replay::Priorities priorities = conf ? replay::priorities_from(*conf) : replay::Priorities{};
  if (!options.accounts.empty()) priorities.accounts = replay::read_accounts(options.accounts);
  std::vector<std::string> left_out = priorities.ignored;
  for (const ServiceClass& each : settings.classes) {
    if (!each.groups.empty()) left_out.push_back("Groups of ServiceClass=" + each.name);
  }
  if (!options.accounts.empty() && priorities.settings.weights.fairshare == 0) {
    left_out.emplace_back(
        "the shares of --accounts, as no slurm.conf sets PriorityWeightFairshare");
  }
  const std::vector<std::string> names = policy_names(options);
  std::vector<replay::Policy> policies;
  for (const std::string& name : names) {
    policies.push_back(with_options(
        replay::policy_named(name, settings, priorities, conf.value_or(SlurmConf())), options));
  }

  replay::Log log = replay::read_log(options.log, hints_from(options));
  if (std::ranges::count(names, "logged") != 0) keep_jobs_with_starts(log);
  require_jobs(options.log, log);
  const replay::Cluster cluster = choose_cluster(options, conf, settings, log);
  if (cluster.component == 0 && std::ranges::count(policies, replay::Policy::Scheduler::queues,
                                                   &replay::Policy::scheduler) != 0) {
    throw std::runtime_error("the queue policies need --clusters, as in --clusters 4x32");
  }
  if (!cluster.flat && std::ranges::count(names, "gang") != 0) {
    left_out.emplace_back("under gang, all but the number of CPUs");
  }
  const std::size_t most_jobs = options.jobs > 0 ? options.jobs : log.jobs.size();
  const replay::Workload workload = replay::fit_to(cluster, std::move(log), most_jobs);
  require_jobs(options.log, workload.log);

  ReplayReport report{options.log, workload.log, cluster, left_out};
  for (std::size_t index = 0; index < names.size(); ++index) {
    ProgressBar bar(names[index], workload.log.jobs.size());
    replay::Schedule schedule =
        replay::simulate(workload, cluster, priorities, policies[index],
                         {.progress = [&bar](std::size_t done) { bar.show(done); }});
    replay::Metrics metrics = replay::measure(workload.log, schedule, cluster.cpus, cluster.gpus);
    report.results.push_back({names[index], std::move(schedule), std::move(metrics)});
  }
  report.answer = answer_from(report.results);
  publish(report, options);
  return 0;
}

}  // namespace dovetail::cli

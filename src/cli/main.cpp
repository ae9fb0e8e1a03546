// The dovetail command. This is the only file that sees CLI11, which is slow to compile: a command
// is a plain function of an options struct, which returns the exit status or throws.
#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <memory>
#include <string>
#include <variant>

#include "cli/check.hpp"
#include "cli/live_commands.hpp"
#include "cli/replay_command.hpp"
#include "cli/sbatch_options.hpp"
#include "cli/terminal.hpp"
#include "dovetail_config.h"

namespace dovetail::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

template <typename Options>
struct Command {
  CLI::App& app;
  Options& options;
};

/// Adds a command that takes --json. The caller declares its other options.
template <typename Options>
Command<Options> add_command(CLI::App& parent, const std::string& name, const std::string& summary,
                             const std::string& examples, int (*run)(const Options&)) {
  auto options = std::make_shared<Options>();
  CLI::App& app = *parent.add_subcommand(name, summary);
  app.footer("Examples:\n" + examples);
  app.add_flag("--json", options->json, "Print JSON instead of text");
  app.callback([options, run] {
    if (const int status = run(*options); status != 0) throw CLI::RuntimeError(status);
  });
  return {app, *options};
}

CLI::Validator up_to(int most) { return CLI::Range(1, most).description(""); }

void add_sources(CLI::App& app, LiveOptions& options) {
  CLI::Option* load =
      app.add_option("--load", options.load, "Read a snapshot from plan --save, not the cluster")
          ->option_text("FILE");
  app.add_option("--config", options.config, "A dovetail.conf to try")->option_text("FILE");
  app.add_option("-M,--clusters", options.cluster, "Ask this cluster, not the local one")
      ->option_text("NAME")
      ->excludes(load);
}

void add_why(CLI::App& parent) {
  const auto [app, options] =
      add_command(parent, "why", "Explain why a job waits, and what would start it now",
                  "  dovetail why                 a line for each of my waiting jobs\n"
                  "  dovetail why 1234\n"
                  "  dovetail why 1234_7 --json\n"
                  "  dovetail why 1234 1240       why one goes before the other",
                  run_why);
  CLI::Option* jobs =
      app.add_option("JOB", options.jobs, "A job's id, such as 1234, 1234_7 or 1234+1; or two")
          ->expected(1, 2);
  app.add_option("-u,--user", options.user, "Without a job: this user's jobs, not mine")
      ->option_text("NAME")
      ->excludes(jobs);
  add_sources(app, options);
}

/// Adds a command that leaves all other words to the reader of sbatch's options.
void add_draft_command(CLI::App& parent, const std::string& name, const std::string& summary,
                       const std::string& examples, int (*run)(const DraftOptions&)) {
  const auto command = add_command(parent, name, summary, examples, run);
  command.app.footer(sbatch_options_help() + "Examples:\n" + examples);
  command.app.allow_extras();
  command.app.parse_complete_callback(
      [command] { command.options.words = command.app.remaining(); });
  add_sources(command.app, command.options);
}

void add_when_and_free(CLI::App& parent) {
  add_draft_command(parent, "when", "Say when and where a job would start, before it is submitted",
                    "  dovetail when job.sh\n"
                    "  dovetail when --gres=gpu:a100:4 -c 16 --mem=200G -t 1-00",
                    run_when);
  add_draft_command(parent, "free", "List the largest jobs that you could start now",
                    "  dovetail free\n"
                    "  dovetail free -p batch -t 120 --mem-per-cpu 4000\n"
                    "  dovetail free --gres=gpu:1 -c 4 --mem=16G -t 2:00:00",
                    run_free);
}

void add_status_and_metrics(CLI::App& parent) {
  const auto status =
      add_command(parent, "status", "Say whether all is well, and why cores are idle",
                  "  dovetail status\n"
                  "  dovetail status >/dev/null || echo 'look at the scheduler'",
                  run_status);
  add_sources(status.app, status.options);
  const auto metrics =
      add_command(parent, "metrics", "Print the status in Prometheus's text format",
                  "  dovetail metrics >new && mv new dovetail.prom", run_metrics);
  add_sources(metrics.app, metrics.options);
}

void add_plan(CLI::App& parent) {
  const auto [app, options] =
      add_command(parent, "plan", "Show when and where the waiting jobs will run",
                  "  dovetail plan -u ann\n"
                  "  dovetail plan --html plan.html\n"
                  "  dovetail plan --slurm-conf new-weights.conf\n"
                  "  dovetail plan --save report.json --anonymise\n"
                  "  dovetail plan --load report.json --config other.conf",
                  run_plan);
  app.add_option("-u,--user", options.filter.users, "Only these users' jobs")->option_text("NAMES");
  app.add_option("-p,--partition", options.filter.partitions, "Only the jobs in these partitions")
      ->option_text("NAMES");
  app.add_option("-A,--account", options.filter.accounts, "Only the jobs of these accounts")
      ->option_text("NAMES");
  app.add_option("--slurm-conf", options.slurm_conf, "Try the priority weights of this slurm.conf")
      ->option_text("FILE");
  app.add_option("--accounts", options.accounts,
                 "Try the shares or QOS priorities in this file from sacctmgr")
      ->allow_extra_args(false)
      ->option_text("FILE");
  app.add_option("--rows", options.rows, "List the first N jobs (26)")
      ->check(up_to(1'000'000'000))
      ->option_text("N");
  app.add_flag("--all", options.all, "List every job");
  app.add_option("--hours", options.hours, "How far ahead the chart looks")
      ->check(up_to(kYear / kHour))
      ->option_text("N");
  app.add_option("--html", options.html, "Write a page with nodes against time")
      ->option_text("FILE");
  app.add_option("--save", options.save, "Write a snapshot of the cluster")->option_text("FILE");
  app.add_flag("--anonymise,--anonymize", options.anonymise, "Replace every name with a number");
  add_sources(app, options);
}

void add_classes(CLI::App& parent) {
  const auto [app, options] =
      add_command(parent, "classes", "Show what each service class owns, uses, lends and borrows",
                  "  dovetail classes\n"
                  "  dovetail classes --days 30\n"
                  "  dovetail classes --config proposed.conf",
                  run_classes);
  add_sources(app, options);
  app.add_option("--days", options.days, "Also show what was lent and borrowed in the last N days")
      ->option_text("N")
      ->check(up_to(366))
      ->excludes("--load");
}

void add_check(CLI::App& parent) {
  const auto [app, options] =
      add_command(parent, "check", "Check the settings and the plugins, before a switch",
                  "  dovetail check\n"
                  "  dovetail check --slurm-conf new/slurm.conf --json",
                  run_check);
  app.add_option("--slurm-conf", options.slurm_conf, "The slurm.conf to check")
      ->option_text("FILE");
  app.add_option("--config", options.config, "The dovetail.conf, if not the one beside it")
      ->option_text("FILE");
  app.add_option("--plugin-dir", options.plugin_dir,
                 "Dovetail's plugins, if not those of this command")
      ->option_text("DIR");
  app.add_flag("--plugins-only", options.plugins_only,
               "Check only that the plugins fit this Slurm, and none of the settings");
  app.add_flag("--live", options.live, "Also run jobs on a private, throw-away slurmctld");
}

void add_replay(CLI::App& parent) {
  const auto command = add_command(
      parent, "replay", "Run a job log through the scheduler, under one policy or several",
      kReplayExamples, run_replay);
  for (const ReplayOption& each : options_of(command.options)) {
    const auto add = [&](auto* target) {
      return command.app.add_option(each.name, *target, each.help);
    };
    CLI::Option& option = *std::visit(add, each.target);
    if (std::holds_alternative<std::int32_t*>(each.target)) option.check(up_to(1'000'000'000));
    if (!each.choices.empty()) option.check(CLI::IsMember(each.choices));
    option.allow_extra_args(false)->option_text(each.value);
  }
}

int run(int argc, char** argv) {
  CLI::App app("Explains what the scheduler does, and tries out what it could do.", "dovetail");
  app.set_version_flag("--version",
                       "dovetail " DOVETAIL_VERSION " for Slurm " DOVETAIL_SLURM_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  dovetail why 1234\n"
      "  dovetail plan --html plan.html\n"
      "  dovetail replay jobs.swf --policy easy,responsive\n"
      "\n"
      "Each command has its own --help.");
  add_why(app);
  add_when_and_free(app);
  add_plan(app);
  add_status_and_metrics(app);
  add_classes(app);
  add_check(app);
  add_replay(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& failure) {
    return failure.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (!app.get_subcommands().empty()) return 0;
  std::cerr << app.help();
  return kUsageError;
}

}  // namespace
}  // namespace dovetail::cli

int main(int argc, char** argv) {
  try {
    const int status = dovetail::cli::run(argc, argv);
    dovetail::cli::flush_output();
    return status;
  } catch (const dovetail::cli::UsageError& error) {
    dovetail::cli::complain(error.what());
    return dovetail::cli::kUsageError;
  } catch (const std::exception& error) {
    dovetail::cli::complain(error.what());
    return dovetail::cli::kFailure;
  }
}

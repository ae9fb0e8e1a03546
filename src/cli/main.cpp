// The dovetail command. This is the only file that sees CLI11, which is slow to compile: a command
// is a plain function of an options struct, which returns the exit status or throws.
#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <memory>
#include <string>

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

int run(int argc, char** argv) {
  CLI::App app("Explains what the scheduler does, and tries out what it could do.", "dovetail");
  app.set_version_flag("--version",
                       "dovetail " DOVETAIL_VERSION " for Slurm " DOVETAIL_SLURM_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  dovetail replay jobs.swf --policy easy,responsive\n"
      "\n"
      "Each command has its own --help.");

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
  } catch (const std::exception& error) {
    dovetail::cli::complain(error.what());
    return dovetail::cli::kFailure;
  }
}

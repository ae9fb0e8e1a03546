#include "cli/check.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "cli/check_live.hpp"
#include "cli/terminal.hpp"

namespace dovetail::cli {
namespace {

namespace fs = std::filesystem;
using Level = Finding::Level;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// An installed tree works wherever it lies.
std::string installed_plugin_dir() {
  std::error_code error;
  const fs::path command = fs::read_symlink("/proc/self/exe", error);
  const fs::path moved =
      command.parent_path() / fs::path(DOVETAIL_PLUGIN_DIR).lexically_relative(DOVETAIL_BIN_DIR);
  return !error && is_there(moved) ? moved.lexically_normal().string() : DOVETAIL_PLUGIN_DIR;
}

Settings read_settings(const CheckOptions& options, CheckReport& report) {
  const std::string path =
      options.config.empty() ? beside(report.slurm_conf, "dovetail.conf") : options.config;
  try {
    Settings settings = load_settings(path);
    if (is_there(path)) {
      report.add(Level::ok, "dovetail.conf", path + " is valid");
    } else if (options.config.empty()) {
      report.add(Level::ok, "dovetail.conf", "there is none, so the defaults apply");
    } else {
      report.add(Level::error, "dovetail.conf", path + ": there is no such file");
    }
    return settings;
  } catch (const ConfigError& error) {
    report.add(Level::error, "dovetail.conf", error.what());
    return {};
  }
}

std::optional<Accounting> accounting_for(const SlurmConf& conf, const CheckOptions& options,
                                         CheckReport& report) {
  if (!has_accounting(conf.options)) return std::nullopt;
  // Another slurm.conf may be that of another cluster.
  std::error_code ignored;
  const bool is_live =
      options.slurm_conf.empty() || fs::equivalent(options.slurm_conf, usual_slurm_conf(), ignored);
  std::optional<Accounting> accounting = is_live ? ask_for_accounting() : std::nullopt;
  if (!accounting) {
    report.add(Level::note, "accounts",
               "they and the QOS are looked up only for root or an operator, on a running cluster "
               "with this slurm.conf");
  }
  return accounting;
}

CheckReport check(const CheckOptions& options) {
  CheckReport report;
  report.slurm_conf = options.slurm_conf.empty() ? usual_slurm_conf() : options.slurm_conf;
  try {
    const SlurmConf conf = load_slurm_conf(report.slurm_conf);
    report.add(Level::ok, "slurm.conf",
               fmt::format("{}; nodes: {}, partitions: {}", report.slurm_conf, conf.nodes.size(),
                           conf.partitions.size()));
    const Settings settings = options.plugins_only ? Settings{} : read_settings(options, report);
    review_plugins(conf,
                   options.plugin_dir.empty() ? installed_plugin_dir()
                                              : fs::absolute(options.plugin_dir).string(),
                   options.plugins_only && options.plugin_dir.empty(), report);
    if (options.live) review_live(conf, report);
    if (options.plugins_only) return report;
    review_settings(conf, settings, report);
    review_existence(conf, settings, accounting_for(conf, options, report), report);
    suggest_rules(conf, settings, report);
  } catch (const ConfigError& error) {
    report.add(Level::error, "slurm.conf", error.what());
  }
  return report;
}

std::string listing(std::string_view title, const std::vector<std::string>& lines) {
  std::string text = lines.empty() ? "" : "\n" + styled(Style::bold, title) + "\n";
  for (const std::string& line : lines) text += "  " + printable(line) + "\n";
  return text;
}

}  // namespace

std::string usual_slurm_conf() {
  if (const char* chosen = std::getenv("SLURM_CONF"))
    return chosen;  // NOLINT(concurrency-mt-unsafe)
  for (const char* path : {DOVETAIL_SLURM_PREFIX "/etc/slurm.conf", "/run/slurm/conf/slurm.conf"}) {
    if (!is_there("/etc/slurm/slurm.conf") && is_there(path)) return path;
  }
  return "/etc/slurm/slurm.conf";
}

std::string check_text(const CheckReport& report) {
  constexpr auto kMarks = std::to_array<std::pair<Style, const char*>>({{Style::green, "ok     "},
                                                                        {Style::cyan, "note   "},
                                                                        {Style::yellow, "warning"},
                                                                        {Style::red, "error  "}});
  std::string text;
  for (const Finding& finding : report.findings) {
    const auto& [style, word] = kMarks.at(static_cast<std::size_t>(finding.level));
    text += styled(style, word) + "  " + printable(finding.topic + ": " + finding.text) + "\n";
  }
  text += listing("Sizes that suit these nodes, for dovetail.conf, if jobs should wait for them",
                  report.suggested_rules);
  if (!report.passes()) return text + "\nPut the errors right before you switch or reconfigure.\n";
  text +=
      listing("To switch with the overlay (recommended), set in slurm.conf and restart slurmctld",
              report.overlay_lines);
  text += listing(
      "To switch by the plugins' own names, install them on every host, set this and restart all "
      "daemons",
      report.named_lines);
  return text + listing("These work only with the overlay", report.needs_overlay);
}

int run_check(const CheckOptions& options) {
  const CheckReport report = check(options);
  std::cout << (options.json ? check_json(report) : check_text(report));
  return report.passes() ? 0 : 1;
}

}  // namespace dovetail::cli

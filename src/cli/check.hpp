// dovetail check: what an administrator should know before the switch. It needs no controller.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "config/slurm_conf.hpp"

namespace dovetail::cli {

/// Empty means that the option is not given.
struct CheckOptions {
  std::string slurm_conf;
  std::string config;
  std::string plugin_dir;
  bool plugins_only = false;
  bool live = false;
  bool json = false;
};

struct Finding {
  enum class Level : std::uint8_t { ok, note, warning, error };

  Level level = Level::ok;
  std::string topic;
  std::string text;
};

struct CheckReport {
  std::string slurm_conf;
  std::vector<Finding> findings;
  std::vector<std::string> ignored_options;
  std::vector<std::string> needs_overlay;
  /// What to set in slurm.conf, for each of the two routes.
  std::vector<std::string> overlay_lines;
  std::vector<std::string> named_lines;
  /// Lines for dovetail.conf.
  std::vector<std::string> suggested_rules;

  void add(Finding::Level level, std::string topic, std::string text) {
    findings.push_back({level, std::move(topic), std::move(text)});
  }
  [[nodiscard]] bool passes() const {
    return std::ranges::count(findings, Finding::Level::error, &Finding::level) == 0;
  }
};

/// Where Slurm's commands look for slurm.conf.
std::string usual_slurm_conf();

bool has_accounting(const SlurmOptions& options);

struct Accounting {
  /// By account. The root's is empty.
  std::map<std::string, std::string> parents;
  std::set<std::string> qos;
};

/// Asks the running controller. Gives nothing if it does not answer, or the viewer is no operator.
std::optional<Accounting> ask_for_accounting();

/// Warns of names that stand for nothing, and of a class that no job can reach.
void review_existence(const SlurmConf& conf, const Settings& settings,
                      const std::optional<Accounting>& accounting, CheckReport& report);

/// All that follows from the two files alone.
void review_settings(const SlurmConf& conf, const Settings& settings, CheckReport& report);
void suggest_rules(const SlurmConf& conf, const Settings& settings, CheckReport& report);
/// Loads each plugin in a child process: those that PluginDir names, and those in `folder` unless
/// `as_configured` and there are others. Works out the lines that switch those in `folder` on.
void review_plugins(const SlurmConf& conf, const std::string& folder, bool as_configured,
                    CheckReport& report);

std::string check_text(const CheckReport& report);
std::string check_json(const CheckReport& report);

int run_check(const CheckOptions& options);

}  // namespace dovetail::cli

// The options of `dovetail replay`, as a table: only main.cpp includes the library that parses
// them.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace dovetail::cli {

/// Zero and empty mean that the option is not given.
struct ReplayOptions {
  std::string log;
  std::string from_sacct;
  std::vector<std::string> policies;
  std::int32_t procs = 0;
  std::string clusters;
  std::int32_t component = 0;
  std::int32_t seed = 0;
  std::int32_t time_slice = 0;
  std::int32_t gang_depth = 0;
  std::int32_t jobs = 0;
  std::string slurm_conf;
  std::string accounts;
  std::string qos;
  std::string reservations;
  std::string config;
  std::vector<std::string> columns;
  std::string date_order;
  std::string time_zone;
  std::string decimal;
  std::string starts;
  std::string forecasts;
  std::string html;
  bool json = false;
};

struct ReplayOption {
  std::string name;
  /// What the help calls its value.
  std::string value;
  std::string help;
  /// A list takes the option several times. A number is positive.
  std::variant<std::string*, std::vector<std::string>*, std::int32_t*> target;
  /// Empty if any value will do.
  std::vector<std::string> choices = {};
};

std::vector<ReplayOption> options_of(ReplayOptions& options);

extern const char* const kReplayExamples;

}  // namespace dovetail::cli

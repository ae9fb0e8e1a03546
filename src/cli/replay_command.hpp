#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace dovetail::cli {

/// Zero and empty mean that the option is not given.
struct ReplayOptions {
  std::string log;
  std::vector<std::string> policies;
  std::int32_t procs = 0;
  std::int32_t jobs = 0;
  std::string slurm_conf;
  std::string accounts;
  std::string config;
  /// "dmy" or "mdy".
  std::string date_order;
  std::string starts;
  std::string html;
  bool json = false;
};

int run_replay(const ReplayOptions& options);

}  // namespace dovetail::cli

// The commands that look at a running cluster, or at a snapshot of one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "explain/agenda.hpp"

namespace dovetail::cli {

/// Zero and empty mean that the option is not given.
struct LiveOptions {
  std::string load;
  std::string config;
  std::string cluster;
  bool json = false;
};

struct WhyOptions : LiveOptions {
  /// None for all of a user's, one to explain, or two to compare.
  std::vector<std::string> jobs;
  std::string user;
};

struct DraftOptions : LiveOptions {
  /// As they would follow `sbatch`.
  std::vector<std::string> words;
};

struct ClassesOptions : LiveOptions {
  std::int32_t days = 0;
};

struct PlanOptions : LiveOptions {
  explain::JobFilter filter;
  std::string slurm_conf;
  std::vector<std::string> accounts;
  std::int32_t rows = 26;
  bool all = false;
  std::int32_t hours = 0;
  std::string html;
  std::string save;
  bool anonymise = false;
};

int run_why(const WhyOptions& options);
int run_when(const DraftOptions& options);
int run_free(const DraftOptions& options);
int run_plan(const PlanOptions& options);
int run_status(const LiveOptions& options);
int run_metrics(const LiveOptions& options);
int run_classes(const ClassesOptions& options);

}  // namespace dovetail::cli

// The commands that look at a running cluster, or at a snapshot of one.
#pragma once

#include <cstdint>
#include <string>

namespace dovetail::cli {

/// Zero and empty mean that the option is not given.
struct LiveOptions {
  std::string load;
  std::string config;
  bool json = false;
};

struct WhyOptions : LiveOptions {
  std::string job;
};

struct FreeOptions : LiveOptions {
  std::string partition;
  std::string account;
  std::string qos;
  std::string constraint;
  std::int32_t memory_per_cpu_mb = 0;
  std::int32_t minutes = 0;
};

struct PlanOptions : LiveOptions {
  std::string user;
  std::int32_t rows = 26;
  bool all = false;
  std::int32_t hours = 0;
  std::string html;
  std::string save;
  bool anonymise = false;
};

int run_why(const WhyOptions& options);
int run_free(const FreeOptions& options);
int run_plan(const PlanOptions& options);
int run_classes(const LiveOptions& options);

}  // namespace dovetail::cli

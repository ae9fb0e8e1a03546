#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "facts/facts.hpp"
#include "model/job.hpp"

namespace dovetail {

/// Whether Slurm still counts one of the job's dependencies as open.
bool has_open_dependency(const JobFacts& job);

/// Turns Slurm's text, such as "afterok:7_*(unfulfilled),after:9+5(unfulfilled)", into sets of
/// jobs.
class DependencyReader {
 public:
  /// The sets are added to `sets`.
  DependencyReader(const Facts& facts, std::vector<std::vector<JobId>>& sets);

  /// Without the job itself. Nothing if it waits for what the facts do not show.
  std::optional<DependentJob> of(const JobFacts& job);

 private:
  std::optional<Dependency> read(std::string_view text, const JobFacts& job);
  /// "7", "7_3" or "7_*".
  std::optional<std::uint32_t> set_named(std::string_view name);
  std::uint32_t namesakes_before(const JobFacts& job);

  std::vector<std::vector<JobId>>& sets_;
  std::map<std::string, std::optional<std::uint32_t>, std::less<>> named_;
  std::map<JobId, const JobFacts*> by_id_;
  /// By array and task. A record that stands for several waiting tasks comes last in its array.
  std::map<std::pair<JobId, std::uint32_t>, JobId> tasks_;
  /// By user and name, in the order of the ids.
  std::map<std::pair<std::uint32_t, std::string_view>, std::vector<const JobFacts*>> by_name_;
};

}  // namespace dovetail

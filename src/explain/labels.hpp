// Jobs by the names that squeue gives them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "facts/facts.hpp"

namespace dovetail::explain {

struct NamedJob {
  const JobFacts* job = nullptr;
  /// If the name is that of one among an array's waiting tasks: how many of them come before it.
  std::optional<std::size_t> position = {};
};

/// "123", "123_4" or "123+1". Throws if there is no such job.
NamedJob find_job(const Facts& facts, std::string_view name);

/// The numbers of the first of an array's waiting tasks. Snapshots of Dovetail 0.1 have only one.
std::vector<std::uint32_t> waiting_tasks(const JobFacts& job, std::size_t most);

/// "123", "123_4", "123_[4-13%2]" or "123+1".
std::string label_of(const JobFacts& job);
std::string label_of(const JobFacts& job, std::optional<std::uint32_t> task);

}  // namespace dovetail::explain

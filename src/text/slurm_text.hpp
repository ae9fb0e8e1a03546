// The little languages in which Slurm's API gives lists and amounts. What cannot be read is
// skipped.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dovetail {

using Names = std::vector<std::string>;
/// Amounts by name: TRES ("cpu", "gres/gpu"), kinds of device ("gpu", "gpu:a100") or licences.
using Counts = std::map<std::string, std::int64_t>;

Names parse_names(std::string_view text);

/// "cpu=4,mem=1.50G,gres/gpu=2". Memory comes out in megabytes.
Counts parse_tres(std::string_view text);

/// "matlab:2,abaqus". Of alternatives, "a|b", the first counts.
Counts parse_licences(std::string_view text);

struct DeviceCount {
  std::string name;
  std::string type;
  std::int64_t count = 1;
  bool consumable = true;
};

/// A node's "gpu:a100:2(S:0-1),nic:1", a job's "gres/gpu:2" or "gres:gpu:a100=2", or what is in
/// use, "gpu:2(IDX:0-1),mps(CNT:50)".
std::vector<DeviceCount> parse_devices(std::string_view text);

/// By the catalog's kinds: a typed device counts under its name too.
Counts by_kind(const std::vector<DeviceCount>& devices);

/// How many numbers there are in "1-9:2,12%4".
std::uint32_t count_in_ranges(std::string_view text);

/// The numbers in "1-3,8", up to 65,535.
std::vector<std::int32_t> numbers_in_ranges(std::string_view text);

/// Whether a node with these features may be part of a job with this --constraint.
bool meets_constraint(std::string_view constraint, std::span<const std::string> features);

}  // namespace dovetail

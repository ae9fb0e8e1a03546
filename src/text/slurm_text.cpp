#include "text/slurm_text.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "model/submission.hpp"
#include "text/amounts.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

constexpr std::size_t kEnd = std::string_view::npos;

/// Splits at the commas that are not in parentheses.
std::vector<std::string_view> items_of(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size()) depth += (text[at] == '(' ? 1 : 0) - (text[at] == ')' ? 1 : 0);
    if (at < text.size() && (text[at] != ',' || depth > 0)) continue;
    if (at > start) items.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  return items;
}

std::optional<DeviceCount> parse_device(std::string_view item) {
  constexpr std::string_view kCount = "(CNT:";
  constexpr std::string_view kNoType = ":(null)";
  std::string whole(item);
  if (const std::size_t at = whole.find(kNoType); at != kEnd) whole.erase(at, kNoType.size());
  if (const std::size_t at = whole.find(kCount); at != kEnd) {
    whole.replace(at, kCount.size(), ":");
  }
  std::string_view rest = std::string_view(whole).substr(0, whole.find_first_of("()"));
  if (rest.starts_with("gres:") || rest.starts_with("gres/")) rest.remove_prefix(5);
  std::vector<std::string_view> parts = text::split(rest, ":=");
  // Newer releases list a task's CPUs among its devices.
  if (parts.empty() || parts.front() == "cpu") return std::nullopt;
  DeviceCount device;
  device.name = parts.front();
  device.consumable = std::erase(parts, "no_consume") == 0;
  if (const auto count = parts.size() > 1 ? parse_count(parts.back()) : std::nullopt) {
    device.count = *count;
    parts.pop_back();
  }
  if (parts.size() > 1) device.type = parts[1];
  return device;
}

/// Slurm reads & and | from left to right, with equal strength.
class ConstraintReader {
 public:
  ConstraintReader(std::string_view text, std::span<const std::string> features)
      : rest_(text), features_(features) {}

  bool sequence(bool in_brackets = false, int depth = 0) {
    bool value = term(depth);
    while (!rest_.empty() && std::string_view("&,|").find(rest_.front()) != kEnd) {
      const bool either = rest_.front() == '|' || in_brackets;
      rest_.remove_prefix(1);
      const bool next = term(depth);
      value = either ? value || next : value && next;
    }
    return value;
  }

 private:
  bool term(int depth) {
    constexpr int kDeepest = 16;
    bool value = false;
    if (depth < kDeepest && (rest_.starts_with('(') || rest_.starts_with('['))) {
      const bool bracket = rest_.starts_with('[');
      rest_.remove_prefix(1);
      value = sequence(bracket, depth + 1);
      if (!rest_.empty()) rest_.remove_prefix(1);
    } else {
      const std::string_view name = rest_.substr(0, rest_.find_first_of("&,|()[]*"));
      rest_.remove_prefix(name.size());
      value = std::ranges::find(features_, name) != features_.end();
    }
    if (!rest_.starts_with('*')) return value;
    // Only some of the job's nodes need a feature that has a count.
    rest_.remove_prefix(std::min(rest_.find_first_not_of("*0123456789"), rest_.size()));
    return value || depth == 0;
  }

  std::string_view rest_;
  std::span<const std::string> features_;
};

}  // namespace

Names parse_names(std::string_view text) {
  const std::vector<std::string_view> names = text::split(text, ",");
  return {names.begin(), names.end()};
}

Counts parse_tres(std::string_view text) {
  Counts counts;
  for (const std::string_view item : text::split(text, ",")) {
    const std::size_t equals = item.rfind('=');
    if (equals == kEnd) continue;
    const std::string name(item.substr(0, equals));
    const bool in_megabytes = name == "mem" || name.starts_with("bb/");
    const std::string_view value = item.substr(equals + 1);
    if (!in_megabytes) {
      if (const auto count = parse_count(value)) counts[name] = *count;
    } else if (const auto megabytes = parse_megabytes(value)) {
      counts[name] = std::llround(*megabytes);
    }
  }
  return counts;
}

Counts parse_licences(std::string_view text) {
  Counts counts;
  for (const std::string_view item : text::split(text.substr(0, text.find('|')), ",;")) {
    const std::size_t mark = item.find_first_of(":*=");
    counts[std::string(item.substr(0, mark))] +=
        mark == kEnd ? 1 : parse_count(item.substr(mark + 1)).value_or(1);
  }
  return counts;
}

std::vector<DeviceCount> parse_devices(std::string_view text) {
  std::vector<DeviceCount> devices;
  for (const std::string_view item : items_of(text)) {
    if (std::optional<DeviceCount> device = parse_device(item)) devices.push_back(*device);
  }
  return devices;
}

Counts by_kind(const std::vector<DeviceCount>& devices) {
  Counts counts;
  for (const DeviceCount& device : devices) {
    if (device.count == 0) continue;
    const std::int64_t count = device.consumable ? device.count : kUnlimited;
    counts[device.name] += count;
    if (!device.type.empty()) counts[typed_kind(device.name, device.type)] += count;
  }
  return counts;
}

std::uint32_t count_in_ranges(std::string_view text) {
  std::int64_t count = 0;
  for (const std::string_view range : text::split(text.substr(0, text.find('%')), ",")) {
    const std::vector<std::string_view> parts = text::split(range, "-:");
    const auto part = [&](std::size_t position, std::int64_t otherwise) {
      return position < parts.size() ? parse_count(parts[position]).value_or(otherwise) : otherwise;
    };
    const std::int64_t first = part(0, 0);
    count +=
        std::max<std::int64_t>(0, part(1, first) - first) / std::max<std::int64_t>(1, part(2, 1));
    count = std::min<std::int64_t>(count + 1, kUnlimited);
  }
  return static_cast<std::uint32_t>(count);
}

std::vector<std::int32_t> numbers_in_ranges(std::string_view text) {
  constexpr std::int64_t kLargest = 65535;
  std::vector<std::int32_t> numbers;
  for (const std::string_view range : text::split(text, ",")) {
    const std::vector<std::string_view> ends = text::split(range, "-");
    if (ends.empty()) continue;
    const std::int64_t last = std::min(kLargest, parse_count(ends.back()).value_or(-1));
    for (std::int64_t number = parse_count(ends.front()).value_or(last + 1); number <= last;
         ++number) {
      numbers.push_back(static_cast<std::int32_t>(number));
    }
  }
  return numbers;
}

bool meets_constraint(std::string_view constraint, std::span<const std::string> features) {
  return constraint.empty() || ConstraintReader(constraint, features).sequence();
}

}  // namespace dovetail

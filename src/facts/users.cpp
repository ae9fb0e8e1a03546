#include "facts/users.hpp"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "classes/membership.hpp"

namespace dovetail {
namespace {

/// The name and the primary group.
std::optional<std::pair<std::string, gid_t>> find_user(std::uint32_t uid) {
  std::vector<char> room(std::size_t{1} << 16U);
  passwd record{};
  passwd* found = nullptr;
  getpwuid_r(uid, &record, room.data(), room.size(), &found);
  if (found == nullptr) return std::nullopt;
  return std::pair(record.pw_name, record.pw_gid);
}

}  // namespace

std::string user_name(std::uint32_t uid) {
  const auto user = find_user(uid);
  return user ? user->first : std::to_string(uid);
}

Names groups_among(std::uint32_t uid, const Names& groups) {
  const auto user = groups.empty() ? std::nullopt : find_user(uid);
  if (!user) return {};
  int count = 0;
  getgrouplist(user->first.c_str(), user->second, nullptr, &count);
  std::vector<gid_t> ids(static_cast<std::size_t>(count));
  if (getgrouplist(user->first.c_str(), user->second, ids.data(), &count) < 0) return {};
  Names found;
  for (const std::string& name : groups) {
    const auto group = system_directory().group(name);
    if (group && std::ranges::count(ids, group->id) > 0) found.push_back(name);
  }
  return found;
}

void name_users(Facts& facts) {
  Names named;
  for (const ServiceClass& each : facts.settings.classes)
    named.insert(named.end(), each.groups.begin(), each.groups.end());
  std::unordered_map<std::uint32_t, std::pair<std::string, Names>> known;
  const auto look_up = [&](std::uint32_t uid) -> const auto& {
    const auto [entry, added] = known.try_emplace(uid);
    if (added) entry->second = {user_name(uid), groups_among(uid, named)};
    return entry->second;
  };
  std::tie(facts.viewer, facts.viewer_groups) = look_up(facts.viewer_uid);
  for (JobFacts& job : facts.jobs) std::tie(job.user, job.user_groups) = look_up(job.uid);
}

}  // namespace dovetail

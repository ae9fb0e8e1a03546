#include "classes/membership.hpp"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

std::optional<std::uint32_t> as_number(const std::string& name) {
  const std::optional<std::int64_t> number = text::whole_number(name);
  if (!number || !std::in_range<std::uint32_t>(*number)) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

/// Calls getpwnam_r or getgrnam_r, with more room for as long as it asks for more.
template <typename Record, typename Lookup>
bool look_up(Lookup lookup, const std::string& name, Record& record, std::vector<char>& room) {
  constexpr std::size_t kMostRoom = std::size_t{64} << 20U;
  Record* found = nullptr;
  for (room.resize(4096); room.size() <= kMostRoom; room.resize(room.size() * 4)) {
    if (lookup(name.c_str(), &record, room.data(), room.size(), &found) != ERANGE) break;
  }
  return found != nullptr;
}

std::optional<std::uint32_t> system_user(const std::string& name) {
  passwd record{};
  std::vector<char> room;
  return look_up(getpwnam_r, name, record, room) ? record.pw_uid : as_number(name);
}

std::optional<Directory::Group> system_group(const std::string& name) {
  group record{};
  std::vector<char> room;
  if (!look_up(getgrnam_r, name, record, room)) {
    const std::optional<std::uint32_t> id = as_number(name);
    return id ? std::optional(Directory::Group{*id, {}}) : std::nullopt;
  }
  Directory::Group result{record.gr_gid, {}};
  for (char** member = record.gr_mem; *member != nullptr; ++member)
    result.members.emplace_back(*member);
  return result;
}

}  // namespace

Directory system_directory() { return {system_user, system_group}; }

Membership::Membership(std::vector<ServiceClass> classes, std::vector<SoftLimit> limits,
                       const Directory& directory)
    : classes_(std::move(classes)) {
  for (const ServiceClass& each : classes_) {
    Members& members = members_.emplace_back();
    for (const std::string& name : each.users) {
      if (const auto user = user_named(name, directory)) members.users.insert(*user);
    }
    for (const std::string& name : each.groups) {
      const std::optional<Directory::Group> group = directory.group(name);
      if (!group) {
        unknown_.push_back("group " + name);
        continue;
      }
      members.groups.insert(group->id);
      for (const std::string& member : group->members) {
        if (const auto user = directory.user(member)) members.users.insert(*user);
      }
    }
  }
  for (SoftLimit& limit : limits) {
    if (limit.scope == SoftLimit::Scope::user && !limit.name.empty()) {
      const std::optional<std::uint32_t> user = user_named(limit.name, directory);
      if (!user) continue;
      limit.name = std::to_string(*user);
    }
    limits_.push_back(std::move(limit));
  }
}

std::optional<std::uint32_t> Membership::user_named(const std::string& name,
                                                    const Directory& directory) {
  const std::optional<std::uint32_t> user = directory.user(name);
  if (!user) unknown_.push_back("user " + name);
  return user;
}

void Membership::admit(Owner& owner, std::uint32_t group,
                       std::span<const std::string> accounts) const {
  for (std::size_t position = 0; position < classes_.size(); ++position) {
    const ServiceClass& each = classes_[position];
    const bool admitted =
        members_[position].users.contains(owner.user) ||
        members_[position].groups.contains(group) ||
        std::find_first_of(accounts.begin(), accounts.end(), each.accounts.begin(),
                           each.accounts.end()) != accounts.end();
    if (!admitted) continue;
    owner.service_class = static_cast<std::int32_t>(position);
    owner.excludes_other_classes = each.unit == ServiceClass::Unit::node;
    return;
  }
}

void Membership::describe(Snapshot& snapshot, std::span<const std::string> features) const {
  snapshot.soft_limits = limits_;
  snapshot.classes.clear();
  std::map<std::string, NodeSet> by_constraint;
  for (const ServiceClass& each : classes_) {
    const auto [nodes, added] = by_constraint.try_emplace(each.constraint);
    for (NodeIndex node = 0; added && node < snapshot.nodes.size(); ++node) {
      const bool exists = snapshot.nodes[node].capacity.cores > 0;
      if (exists && meets_constraint(each.constraint,
                                     parse_names(node < features.size() ? features[node] : ""))) {
        nodes->second.push_back(node);
      }
    }
    snapshot.classes.push_back({each, nodes->second});
  }
}

}  // namespace dovetail

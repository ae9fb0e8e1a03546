#include "classes/membership.hpp"

#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <unordered_map>
#include <utility>

#include "classes/sizes.hpp"
#include "model/submission.hpp"
#include "placement/footprint.hpp"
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

/// Finds the nodes that a class names and that meet its constraint.
class ClassNodeFinder {
 public:
  ClassNodeFinder(std::span<const Node> nodes, std::span<const std::string> features)
      : nodes_(nodes), features_(features) {}

  NodeSet nodes_for(const ServiceClass& settings) {
    const NodeSet& fitting = meeting(settings.constraint);
    if (settings.nodes.empty()) return fitting;
    if (by_name_.empty()) {
      for (NodeIndex node = 0; node < nodes_.size(); ++node) by_name_[nodes_[node].name] = node;
    }
    std::set<NodeIndex> named;
    for (const std::string& name : settings.nodes) {
      const auto found = by_name_.find(name);
      if (found != by_name_.end() && contains(fitting, found->second)) named.insert(found->second);
    }
    return {named.begin(), named.end()};
  }

 private:
  const NodeSet& meeting(const std::string& constraint) {
    const auto [known, added] = by_constraint_.try_emplace(constraint);
    for (NodeIndex node = 0; added && node < nodes_.size(); ++node) {
      const Names features = parse_names(node < features_.size() ? features_[node] : "");
      if (nodes_[node].capacity.cores > 0 && meets_constraint(constraint, features))
        known->second.push_back(node);
    }
    return known->second;
  }

  std::span<const Node> nodes_;
  std::span<const std::string> features_;
  std::map<std::string, NodeSet> by_constraint_;
  std::unordered_map<std::string_view, NodeIndex> by_name_;
};

void keep_to_its_gpus(ClassNodes& each, const DeviceCatalog& catalog) {
  const std::string& type = each.settings.gpu_type;
  const DeviceCatalog::Kind* kind = catalog.find(type.empty() ? "gpu" : typed_kind("gpu", type));
  each.nodes = kind != nullptr ? with_kinds(std::move(each.nodes), {kind}) : NodeSet();
  if (kind != nullptr) each.gpu_slot = kind->slot.value_or(kGpuSlot);
}

/// To own as much as the named nodes have is to own them whole.
void count_what_is_named(ClassNodes& each, std::span<const Node> nodes) {
  ServiceClass& settings = each.settings;
  if (settings.nodes.empty()) return;
  std::int64_t all = 0;
  bool leaves_other_gpus = false;
  for (const NodeIndex node : each.nodes) {
    const Resources& capacity = nodes[node].capacity;
    const std::int32_t gpus = capacity.devices[each.gpu_slot];
    leaves_other_gpus |= gpus < capacity.gpus();
    all += counts_gpus(settings)                       ? gpus
           : settings.unit == ServiceClass::Unit::core ? capacity.cores
                                                       : 1;
  }
  if (settings.owns_all) settings.own = saturated(all);
  settings.owns_all = settings.own == all && all > 0 && !leaves_other_gpus;
  // Snapshots are copied often, and `each.nodes` says the same.
  settings.nodes.clear();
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

std::vector<std::int32_t> Membership::admitting(const Applicant& job) const {
  std::vector<std::int32_t> found;
  for (std::size_t position = 0; position < classes_.size(); ++position) {
    const ServiceClass& each = classes_[position];
    if (members_[position].users.contains(job.user) ||
        members_[position].groups.contains(job.group) ||
        std::ranges::find_first_of(job.accounts, each.accounts) != job.accounts.end() ||
        std::ranges::count(each.qos, job.qos) > 0 ||
        std::ranges::count(each.partitions, job.partition) > 0) {
      found.push_back(static_cast<std::int32_t>(position));
    }
  }
  return found;
}

void Membership::describe(Snapshot& snapshot, std::span<const std::string> features,
                          const DeviceCatalog& catalog) const {
  snapshot.soft_limits = limits_;
  snapshot.classes.clear();
  ClassNodeFinder filter(snapshot.nodes, features);
  std::vector<bool> owned_whole(snapshot.nodes.size());
  for (const ServiceClass& each : classes_) {
    ClassNodes& added = snapshot.classes.emplace_back(ClassNodes{each, filter.nodes_for(each)});
    if (counts_gpus(each)) keep_to_its_gpus(added, catalog);
    count_what_is_named(added, snapshot.nodes);
    if (!added.settings.owns_all) continue;
    for (const NodeIndex node : added.nodes) owned_whole[node] = true;
  }
  for (ClassNodes& each : snapshot.classes) {
    if (!each.settings.owns_all)
      std::erase_if(each.nodes, [&](NodeIndex node) -> bool { return owned_whole[node]; });
  }
}

}  // namespace dovetail

#include "config/settings.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "config/keys.hpp"
#include "config/lines.hpp"
#include "config/topology.hpp"
#include "priority/responsive.hpp"
#include "text/hostlist.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

using config::Field;
using Fields = std::span<const Field>;

/// The most lines of one kind, and the most partitions.
constexpr std::size_t kMaxEntries = 10'000;

class SettingsReader {
 public:
  explicit SettingsReader(const FileSource& files) : files_(&files) {}

  void read_line(Fields fields) {
    const Field& head = fields.front();
    if (head.is("PartitionName")) {
      read_partitions(head, fields.subspan(1));
    } else if (head.is("NodeName")) {
      read_nodes(head, fields.subspan(1));
    } else if (head.is("ServiceClass")) {
      read_class(head, fields.subspan(1));
    } else if (head.is("SoftLimit")) {
      read_soft_limit(head, fields.subspan(1));
    } else {
      for (const Field& field : fields) {
        config::apply(field, settings_);
        set_once("cluster", field);
      }
    }
  }

  /// Settles what may refer to a later line.
  Settings finish() && {
    settings_.depth_is_given = first_lines_.contains({"cluster", "reservationdepth"});
    if (!settings_.depth_is_given && settings_.orders_responsively()) {
      settings_.reservation_depth = priority::kResponsiveDepth;
    }
    for (const auto& [partition, fields] : partition_fields_) {
      config::PartitionLine line{settings_.rules};
      for (const Field& field : fields) config::apply(field, line);
      settings_.partition_rules[partition] = std::move(line.rules);
      if (line.coschedules) settings_.coscheduled.insert(partition);
    }
    for (const Field& field : class_references_) {
      if (!first_lines_.contains({"class", field.value})) {
        field.refuse("no ServiceClass= line defines " + text::quote(field.value));
      }
    }
    return std::move(settings_);
  }

 private:
  /// Saying a thing twice is refused: the reader of either line would be misled.
  void claim(std::string scope, std::string name, const Field& field, const std::string& what) {
    const auto [first, added] =
        first_lines_.try_emplace({std::move(scope), std::move(name)}, field.line);
    if (!added) field.refuse(what + " already given on line " + std::to_string(first->second));
  }

  void set_once(std::string scope, const Field& field) {
    claim(std::move(scope), text::lower(field.key), field, "is");
  }

  template <typename Target>
  void apply_all(const Field& head, Fields fields, Target& target) {
    for (const Field& field : fields) {
      config::apply(field, target);
      set_once("line " + std::to_string(head.line), field);
    }
  }

  static void require_room(const Field& head, std::size_t count) {
    if (count > kMaxEntries)
      head.refuse("the limit is " + std::to_string(kMaxEntries) + " of these");
  }

  void read_partitions(const Field& head, Fields fields) {
    // Trying the fields at once reports the file's faults in order.
    config::PartitionLine trial;
    apply_all(head, fields, trial);
    for (const std::string& name : head.names()) {
      if (text::same_word(name, "DEFAULT")) {
        if (!fields.empty()) read_line(fields);
        continue;
      }
      std::vector<Field>& kept = partition_fields_[name];
      require_room(head, partition_fields_.size());
      for (const Field& field : fields) {
        set_once("partition " + name, field);
        kept.push_back(field);
      }
    }
  }

  void read_nodes(const Field& head, Fields fields) {
    std::vector<std::string> names = head.hosts();
    if (names.empty()) head.refuse("needs a name");
    config::NodeLine line;
    apply_all(head, fields, line);
    if (line.topology == nullptr) head.refuse("needs Topology=FILE");
    const std::size_t topology = topology_from(*line.topology);
    if (settings_.node_topologies.size() + names.size() > kMaxHosts) {
      head.refuse("the limit is " + std::to_string(kMaxHosts) + " nodes");
    }
    for (const std::string& name : names) {
      if (text::same_word(name, "DEFAULT")) head.refuse("DEFAULT is not read here; name the nodes");
      if (!settings_.node_topologies.try_emplace(name, topology).second) {
        head.refuse("node " + text::quote(name) + " has a topology already");
      }
    }
  }

  std::size_t topology_from(const Field& field) {
    const std::string path = beside(field.file, field.value);
    const auto [known, added] = topology_paths_.try_emplace(path, settings_.topologies.size());
    if (!added) return known->second;
    require_room(field, topology_paths_.size());
    try {
      const std::optional<std::string> xml = (*files_)(path);
      if (!xml) throw std::runtime_error("no such file");
      settings_.topologies.push_back(read_core_domains(*xml));
    } catch (const ConfigError& fault) {
      field.refuse(fault.what());
    } catch (const std::runtime_error& fault) {
      field.refuse(path + ": " + fault.what());
    }
    return known->second;
  }

  void read_class(const Field& head, Fields fields) {
    ServiceClass added;
    added.name = head.name();
    claim("class", added.name, head, text::quote(added.name) + " is");
    const auto is_of_goal = [](const Field& field) {
      return field.is("Velocity") || field.is("Throughput") || field.is("Deadline") ||
             field.is("Window");
    };
    // A window follows its goal, but one that comes before all goals is the first's.
    std::vector<Field> goals;
    for (const Field& field : fields) {
      if (is_of_goal(field)) goals.push_back(field);
      if (!is_of_goal(field)) apply_all(head, {&field, 1}, added);
    }
    if (goals.size() > 1 && goals[0].is("Window")) std::swap(goals[0], goals[1]);
    for (const Field& field : goals) config::apply(field, added);
    for (const Goal& goal : added.goals) {
      if (std::ranges::count(added.goals, goal) > 1) head.refuse("has the same goal twice");
    }
    if (added.accounts.empty() && added.users.empty() && added.groups.empty() &&
        added.qos.empty() && added.partitions.empty()) {
      head.refuse("admits no job; give Accounts=, Users=, Groups=, QOS= or Partitions=");
    }
    added.owns_all = !added.nodes.empty() && std::ranges::none_of(fields, [](const Field& field) {
      return field.is("Own");
    });
    named_nodes_ += added.nodes.size();
    if (named_nodes_ > kMaxHosts)
      head.refuse("the limit is " + std::to_string(kMaxHosts) + " nodes");
    settings_.classes.push_back(std::move(added));
    require_room(head, settings_.classes.size());
  }

  void read_soft_limit(const Field& head, Fields fields) {
    SoftLimit limit;
    limit.scope = static_cast<SoftLimit::Scope>(head.choice({"user", "account", "class"}));
    apply_all(head, fields, limit);
    if (std::ranges::all_of(fields, [](const Field& field) { return field.is("Name"); })) {
      head.refuse("needs MaxJobs=, MaxCores=, MaxGPUs=, MaxMemory= or MaxQueued=");
    }
    if (limit.scope == SoftLimit::Scope::account) limit.name = text::lower(limit.name);
    if (limit.scope == SoftLimit::Scope::service_class && !limit.name.empty()) {
      class_references_.push_back(
          {.file = head.file, .line = head.line, .key = "Name", .value = limit.name});
    }
    claim("limit " + text::lower(head.value), limit.name, head, "this limit is");
    settings_.soft_limits.push_back(std::move(limit));
    require_room(head, settings_.soft_limits.size());
  }

  const FileSource* files_;
  Settings settings_;
  std::map<std::pair<std::string, std::string>, int> first_lines_;
  std::map<std::string, std::vector<Field>> partition_fields_;
  std::map<std::string, std::size_t> topology_paths_;
  std::vector<Field> class_references_;
  std::size_t named_nodes_ = 0;
};

}  // namespace

const PlacementRules& Settings::rules_for(std::string_view partition) const {
  const auto found = partition_rules.find(partition);
  return found != partition_rules.end() ? found->second : rules;
}

const std::vector<int>* Settings::core_domains(std::string_view node_name) const {
  const auto found = node_topologies.find(node_name);
  return found != node_topologies.end() ? &topologies[found->second] : nullptr;
}

Settings parse_settings(std::string_view contents, const std::string& file,
                        const FileSource& files) {
  SettingsReader reader(files);
  for (const config::Line& line : config::split_lines(contents, file)) {
    reader.read_line(config::split_fields(line, file));
  }
  return std::move(reader).finish();
}

Settings load_settings(const std::string& path, const FileSource& files) {
  return parse_settings(files(path).value_or(""), path, files);
}

}  // namespace dovetail

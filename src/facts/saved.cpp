#include "facts/saved.hpp"

#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <type_traits>

#include "facts/fields.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

using Json = nlohmann::json;

constexpr const char* kFormat = "dovetail snapshot";

// The words for each enumeration, in the order of its values.
Names words(Grain /*type*/) { return {"cpu", "core", "socket", "node"}; }
Names words(Recurrence /*type*/) {
  return {"none", "hourly", "daily", "weekdays", "weekends", "weekly"};
}
Names words(PreemptMode /*type*/) { return {"off", "suspend", "remove"}; }
Names words(priority::Algorithm /*type*/) { return {"fair_tree", "classic", "depth_oblivious"}; }
Names words(JobFacts::State /*type*/) {
  return {"pending", "running", "suspended", "completing", "over"};
}
Names words(Settings::Ordering /*type*/) { return {"default", "responsive"}; }
Names words(ServiceClass::Unit /*type*/) { return {"node", "core"}; }
Names words(SoftLimit::Scope /*type*/) { return {"user", "account", "class"}; }

template <typename Value>
concept Scalar = std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>;
template <typename Value>
concept ByName = requires {
  typename Value::mapped_type;
};
template <typename Value>
concept Sequence = !Scalar<Value> && !ByName<Value> && requires {
  typename Value::value_type;
};

template <typename Value>
Json written(Value& value);

/// Leaves out what equals the defaults.
struct Writer {
  const Json& defaults;
  Json object = Json::object();

  void operator()(const char* key, auto& field, auto... /*tag*/) {
    Json value = written(field);
    if (!defaults.contains(key) || defaults[key] != value) object[key] = std::move(value);
  }
};

template <typename Record>
Json written_record(Record& record, const Json& defaults) {
  Writer writer{defaults};
  fields(writer, record);
  return std::move(writer.object);
}

template <typename Value>
Json written(Value& value) {
  if constexpr (Scalar<Value>) {
    return value;
  } else if constexpr (std::is_enum_v<Value>) {
    return words(value).at(static_cast<std::size_t>(value));
  } else if constexpr (ByName<Value>) {
    Json object = Json::object();
    for (auto& [name, each] : value) object[name] = written(each);
    return object;
  } else if constexpr (Sequence<Value>) {
    Json array = Json::array();
    for (auto& each : value) array.push_back(written(each));
    return array;
  } else {
    Value blank;
    static const Json defaults = written_record(blank, Json());
    return written_record(value, defaults);
  }
}

/// A fault, which learns its place on its way out.
struct Fault {
  std::string cause;
  std::string place = {};
};

void require(bool holds, const char* cause) {
  if (!holds) throw Fault{cause};
}

template <typename Step>
void within(std::string_view place, Step step) {
  try {
    step();
  } catch (Fault& fault) {
    fault.place.insert(0, "/" + std::string(place));
    throw;
  }
}

template <typename Integer>
void read_integer(const Json& json, Integer& value, bool is_signed) {
  // Times and amounts beyond this would overflow in the planner's sums and products.
  constexpr std::int64_t kLargest = std::int64_t{1} << 50U;
  constexpr std::int64_t kMost = std::is_same_v<Integer, std::int32_t> ? kUnlimited
                                 : sizeof(Integer) == 4 ? std::numeric_limits<Integer>::max()
                                                        : kLargest;
  require(json.is_number_integer(), "is not a whole number");
  const auto number = json.get<std::int64_t>();
  const bool never = sizeof(Integer) == sizeof(Seconds) && number == kNever;
  require(never || (number <= kMost && number >= (is_signed ? -kMost : 0)), "is out of range");
  value = static_cast<Integer>(number);
}

template <typename Value>
void read(const Json& json, Value& value, bool is_signed = false);

struct Reader {
  const Json& object;

  template <typename... Tag>
  void operator()(const char* key, auto& field, Tag... /*tag*/) {
    const auto found = object.find(key);
    if (found == object.end()) return;
    within(key, [&] { read(*found, field, (std::is_same_v<Tag, Signed> || ...)); });
  }
};

template <typename Value>
void read(const Json& json, Value& value, bool is_signed) {
  if constexpr (std::is_same_v<Value, bool>) {
    require(json.is_boolean(), "is not true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_integral_v<Value>) {
    read_integer(json, value, is_signed);
  } else if constexpr (std::is_floating_point_v<Value>) {
    require(json.is_number(), "is not a number");
    value = json.get<double>();
  } else if constexpr (Scalar<Value>) {
    require(json.is_string(), "is not a string");
    value = json.get_ref<const std::string&>();
  } else if constexpr (std::is_enum_v<Value>) {
    std::string word;
    read(json, word);
    const Names known = words(value);
    require(std::ranges::count(known, word) > 0, "is not a known word");
    value = static_cast<Value>(std::ranges::find(known, word) - known.begin());
  } else if constexpr (Sequence<Value>) {
    require(json.is_array(), "is not a list");
    value.assign(json.size(), {});
    for (std::size_t i = 0; i < value.size(); ++i)
      within(std::to_string(i), [&] { read(json[i], value[i]); });
  } else if constexpr (ByName<Value>) {
    require(json.is_object(), "is not an object");
    for (auto each = json.begin(); each != json.end(); ++each) {
      within(each.key(), [&] { read(each.value(), value[each.key()]); });
    }
  } else {
    require(json.is_object(), "is not an object");
    Reader reader{json};
    fields(reader, value);
  }
}

template <typename Record, typename Check>
void check_each(const char* key, const std::vector<Record>& records, Check check) {
  for (std::size_t i = 0; i < records.size(); ++i) {
    within(key, [&] { within(std::to_string(i), [&] { check(records[i]); }); });
  }
}

void check_rules(const PlacementRules& rules) {
  require(std::ranges::count(rules.block_cores, 0) == 0, "has a block of no cores");
}

/// What the planner takes for granted, and Slurm never violates.
void check(const Facts& facts) {
  constexpr std::int32_t kMostCpus = 65535;
  const auto check_nodes = [&](const NodeSet& nodes) {
    require(nodes.empty() || nodes.back() < facts.nodes.size(), "names a node that is not there");
    require(std::ranges::adjacent_find(nodes, std::greater_equal()) == nodes.end(),
            "has nodes out of order");
  };
  require(facts.now > 0 && facts.now < kNever, "has no time");
  within("settings", [&] {
    check_rules(facts.settings.rules);
    for (const auto& [name, rules] : facts.settings.partition_rules) check_rules(rules);
    check_each("classes", facts.settings.classes,
               [](const ServiceClass& each) { require(each.shares > 0, "has no shares"); });
  });
  check_each("nodes", facts.nodes, [](const NodeFacts& node) {
    require(node.threads_per_core > 0 && node.cores_per_socket > 0 &&
                std::int64_t{node.cores} * node.threads_per_core <= kMostCpus,
            "has an impossible number of cores or threads");
  });
  check_each("partitions", facts.partitions,
             [&](const PartitionFacts& each) { check_nodes(each.nodes); });
  check_each("reservations", facts.reservations, [&](const ReservationFacts& each) {
    check_nodes(each.nodes);
    require(each.cores.empty() || each.cores.size() == each.nodes.size(),
            "has cores for other nodes");
  });
  std::set<std::uint32_t> ids;
  check_each("jobs", facts.jobs, [&](const JobFacts& job) {
    require(job.id > 0 && ids.insert(job.id).second, "has no id of its own");
    require(job.copies > 0 && job.geometry.cpus_per_task > 0, "has no tasks");
    NodeSet held;
    for (const Holding& holding : job.holdings) held.push_back(holding.node);
    for (const NodeSet& nodes : {held, job.planned_nodes, job.required_nodes, job.excluded_nodes})
      check_nodes(nodes);
  });
}

}  // namespace

std::string save_facts(Facts facts) {
  Json json = written(facts);
  json["format"] = kFormat;
  json["version"] = kSnapshotVersion;
  return json.dump(1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Facts load_facts(std::string_view contents, const std::string& file) {
  try {
    const Json json = Json::parse(contents);
    require(json.is_object() && json.contains("format") && json["format"] == kFormat &&
                json.contains("version"),
            "is not a snapshot from `dovetail plan --save`");
    std::int32_t version = 0;
    within("version", [&] { read(json["version"], version); });
    if (version != kSnapshotVersion) {
      throw Fault{"has format version " + std::to_string(version) +
                  ", and this dovetail reads version " + std::to_string(kSnapshotVersion)};
    }
    Facts facts;
    read(json, facts);
    check(facts);
    return facts;
  } catch (const Json::parse_error& error) {
    throw std::runtime_error(file + " is not JSON, or is cut off, at byte " +
                             std::to_string(error.byte));
  } catch (const Json::out_of_range&) {
    throw std::runtime_error(file + " has a number that is out of range");
  } catch (const Fault& fault) {
    throw std::runtime_error(file + (fault.place.empty() ? " " : ": " + fault.place + " ") +
                             fault.cause);
  }
}

}  // namespace dovetail

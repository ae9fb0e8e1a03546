#include "facts/saved.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <unordered_set>
#include <variant>
#include <vector>

#include "facts/fields.hpp"
#include "facts/json_tree.hpp"
#include "text/json_writer.hpp"

namespace dovetail {
namespace {

constexpr std::string_view kFormat = "dovetail snapshot";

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
Names words(Settings::Ordering /*type*/) { return {"default", "responsive", "promise"}; }
Names words(ServiceClass::Unit /*type*/) { return {"node", "core", "gpu"}; }
Names words(Goal::Kind /*type*/) { return {"velocity", "throughput", "deadline"}; }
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

/// Calls visit(key, field of a, field of b) for each field.
template <typename Record>
void side_by_side(Record& a, Record& b, const auto& visit) {
  std::vector<void*> others;
  auto collect = [&](const char* /*key*/, auto& field, auto... /*tag*/) {
    others.push_back(&field);
  };
  fields(collect, b);
  auto next = others.begin();
  auto pair_up = [&]<typename Field>(const char* key, Field& field, auto... /*tag*/) {
    visit(key, field, *static_cast<Field*>(*next++));
  };
  fields(pair_up, a);
}

template <typename Value>
bool same(Value& a, Value& b) {
  if constexpr (Scalar<Value> || std::is_enum_v<Value>) {
    return a == b;
  } else if constexpr (ByName<Value>) {
    return std::ranges::equal(
        a, b, [](auto& x, auto& y) { return x.first == y.first && same(x.second, y.second); });
  } else if constexpr (Sequence<Value>) {
    return std::ranges::equal(a, b, [](auto& x, auto& y) { return same(x, y); });
  } else {
    bool all = true;
    side_by_side(a, b, [&](const char* /*key*/, auto& x, auto& y) { all = all && same(x, y); });
    return all;
  }
}

template <typename Value>
void write(text::JsonWriter& json, Value& value);

/// Leaves out what equals the defaults.
template <typename Record>
void write_fields(text::JsonWriter& json, Record& record) {
  Record blank;
  side_by_side(record, blank, [&](const char* key, auto& field, auto& by_default) {
    if (same(field, by_default)) return;
    json.key(key);
    write(json, field);
  });
}

template <typename Value>
void write(text::JsonWriter& json, Value& value) {
  if constexpr (Scalar<Value>) {
    json.value(value);
  } else if constexpr (std::is_enum_v<Value>) {
    json.value(words(value).at(static_cast<std::size_t>(value)));
  } else if constexpr (ByName<Value>) {
    json.object([&] {
      for (auto& [name, each] : value) {
        json.key(name);
        write(json, each);
      }
    });
  } else if constexpr (Sequence<Value>) {
    json.array([&] {
      for (auto& each : value) write(json, each);
    });
  } else {
    json.object([&] { write_fields(json, value); });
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

/// The place is a key or a position.
template <typename Place, typename Step>
void within(const Place& place, Step step) {
  try {
    step();
  } catch (Fault& fault) {
    if constexpr (std::is_integral_v<Place>) {
      fault.place.insert(0, "/" + std::to_string(place));
    } else {
      fault.place.insert(0, "/" + std::string(place));
    }
    throw;
  }
}

std::string_view text_of(const Json& json) { return std::get<std::string_view>(json.value); }

template <typename Integer>
void read_integer(const Json& json, Integer& value, bool is_signed) {
  // Times and amounts beyond this would overflow in the planner's sums and products.
  constexpr std::int64_t kLargest = std::int64_t{1} << 50U;
  constexpr std::int64_t kMost = std::is_same_v<Integer, std::int32_t> ? kUnlimited
                                 : sizeof(Integer) == 4 ? std::numeric_limits<Integer>::max()
                                                        : kLargest;
  require(json.as<std::int64_t>() != nullptr, "is not a whole number");
  const std::int64_t number = std::get<std::int64_t>(json.value);
  const bool never = sizeof(Integer) == sizeof(Seconds) && number == kNever;
  require(never || (number <= kMost && number >= (is_signed ? -kMost : 0)), "is out of range");
  value = static_cast<Integer>(number);
}

template <typename Value>
void read(const Json& json, Value& value, bool is_signed = false);

class FieldReader {
 public:
  explicit FieldReader(const Json& object) : object_(object) {
    for (const Json* key = &object + 1; key != object.end(); key = key[1].end()) {
      present_ |= bit_of(text_of(*key));
    }
  }

  /// Null if it is missing. Most fields are, and their bit tells without a search.
  [[nodiscard]] const Json* find(std::string_view key) const {
    if ((present_ & bit_of(key)) == 0) return nullptr;
    for (const Json* each = &object_ + 1; each != object_.end(); each = each[1].end()) {
      if (text_of(*each) == key) return each + 1;
    }
    return nullptr;
  }

  template <typename... Tag>
  void operator()(std::string_view key, auto& field, Tag... /*tag*/) {
    if (const Json* found = find(key)) {
      within(key, [&] { read(*found, field, (std::is_same_v<Tag, Signed> || ...)); });
    }
  }

 private:
  static std::uint64_t bit_of(std::string_view key) {
    const std::size_t first = key.empty() ? 0 : static_cast<unsigned char>(key.front());
    return std::uint64_t{1} << (key.size() * 11 + first) % 64;
  }

  const Json& object_;
  std::uint64_t present_ = 0;
};

template <typename Value>
void read(const Json& json, Value& value, bool is_signed) {
  if constexpr (std::is_same_v<Value, bool>) {
    require(json.as<bool>() != nullptr, "is not true or false");
    value = std::get<bool>(json.value);
  } else if constexpr (std::is_integral_v<Value>) {
    read_integer(json, value, is_signed);
  } else if constexpr (std::is_floating_point_v<Value>) {
    const auto* whole = json.as<std::int64_t>();
    require(whole != nullptr || json.as<double>() != nullptr, "is not a number");
    value = whole != nullptr ? static_cast<double>(*whole) : std::get<double>(json.value);
  } else if constexpr (Scalar<Value>) {
    require(json.as<std::string_view>() != nullptr, "is not a string");
    value = text_of(json);
  } else if constexpr (std::is_enum_v<Value>) {
    std::string word;
    read(json, word);
    static const Names known = words(value);
    require(std::ranges::count(known, word) > 0, "is not a known word");
    value = static_cast<Value>(std::ranges::find(known, word) - known.begin());
  } else if constexpr (Sequence<Value>) {
    require(json.is_list(), "is not a list");
    value.clear();
    value.reserve(std::get<Json::Container>(json.value).size);
    for (const Json* each = &json + 1; each != json.end(); each = each->end()) {
      within(value.size(), [&] { read(*each, value.emplace_back()); });
    }
  } else if constexpr (ByName<Value>) {
    require(json.is_object(), "is not an object");
    for (const Json* key = &json + 1; key != json.end(); key = key[1].end()) {
      const std::string name(text_of(*key));
      within(name, [&] { read(key[1], value[name]); });
    }
  } else {
    require(json.is_object(), "is not an object");
    FieldReader reader(json);
    fields(reader, value);
  }
}

/// The jobs are most of a file, so they are read as it is parsed.
class JobReader {
 public:
  explicit JobReader(std::size_t file_bytes) : file_bytes_(file_bytes) {}

  void add(const Json& json, std::size_t bytes_read) {
    if (fault_) return;
    if (jobs_.size() == jobs_.capacity()) jobs_.reserve(expected_jobs(bytes_read));
    try {
      within("jobs", [&] { within(jobs_.size(), [&] { read(json, jobs_.emplace_back()); }); });
    } catch (Fault& fault) {
      // It may be a file of another kind or version, which is the better thing to tell.
      fault_ = std::move(fault);
    }
  }

  std::vector<JobFacts> jobs() && {
    if (fault_) throw Fault(*fault_);
    return std::move(jobs_);
  }

 private:
  /// To move them takes as long as to read them, and twice the memory.
  [[nodiscard]] std::size_t expected_jobs(std::size_t bytes_read) const {
    constexpr std::size_t kMostGrowth = 16;
    const std::size_t so_far = jobs_.size() + 1;
    return std::min(so_far * kMostGrowth, so_far * file_bytes_ / bytes_read * 5 / 4);
  }

  std::size_t file_bytes_;
  std::vector<JobFacts> jobs_;
  std::optional<Fault> fault_;
};

template <typename Record, typename Check>
void check_each(const char* key, const std::vector<Record>& records, Check check) {
  for (std::size_t i = 0; i < records.size(); ++i) {
    within(key, [&] { within(i, [&] { check(records[i]); }); });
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
  std::unordered_set<std::uint32_t> ids(facts.jobs.size());
  check_each("jobs", facts.jobs, [&](const JobFacts& job) {
    require(job.id > 0 && ids.insert(job.id).second, "has no id of its own");
    require(job.copies > 0 && job.geometry.cpus_per_task > 0, "has no tasks");
    NodeSet held;
    for (const Holding& holding : job.holdings) held.push_back(holding.node);
    check_nodes(held);
    for (const NodeSet* nodes :
         {&job.planned_nodes, &job.required_nodes, &job.excluded_nodes, &job.closed_nodes}) {
      check_nodes(*nodes);
    }
  });
  within("verdicts", [&] {
    require(facts.verdicts.empty() || facts.verdicts.size() == facts.jobs.size(),
            "is not as long as the list of jobs");
  });
  check_each("verdicts", facts.verdicts, [&](const Verdict& verdict) {
    check_nodes(verdict.unfit_nodes);
    check_nodes(verdict.required_nodes);
  });
}

}  // namespace

std::string save_facts(Facts facts) {
  const auto write_all = [&](text::JsonWriter& json) {
    json.field("format", kFormat);
    json.field("version", kSnapshotVersion);
    write_fields(json, facts);
  };
  return text::json_object(write_all, 1);
}

Facts load_facts(std::string_view contents, const std::string& file) {
  try {
    JobReader jobs(contents.size());
    const JsonTree tree(contents, "jobs", std::bind_front(&JobReader::add, &jobs));
    const Json& json = tree.root();
    const Json* format = json.is_object() ? FieldReader(json).find("format") : nullptr;
    require(format != nullptr && format->as<std::string_view>() != nullptr &&
                text_of(*format) == kFormat && FieldReader(json).find("version") != nullptr,
            "is not a snapshot from `dovetail plan --save`");
    std::int32_t version = 0;
    FieldReader{json}("version", version);
    if (version != kSnapshotVersion) {
      throw Fault{"has format version " + std::to_string(version) +
                  ", and this dovetail reads version " + std::to_string(kSnapshotVersion)};
    }
    Facts facts;
    read(json, facts);
    facts.jobs = std::move(jobs).jobs();
    check(facts);
    return facts;
  } catch (const JsonTree::Error& error) {
    throw std::runtime_error(file + " " + error.what());
  } catch (const Fault& fault) {
    throw std::runtime_error(file + (fault.place.empty() ? " " : ": " + fault.place + " ") +
                             fault.cause);
  }
}

}  // namespace dovetail

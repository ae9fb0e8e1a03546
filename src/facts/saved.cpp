#include "facts/saved.hpp"

#include <rapidjson/document.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <unordered_set>
#include <vector>

#include "facts/fields.hpp"
#include "text/json_writer.hpp"

namespace dovetail {
namespace {

using Json = rapidjson::Value;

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

/// Converts numbers itself, as RapidJSON's own conversion is either inexact or unsafe on odd ones.
struct Tree : rapidjson::Document {
  // NOLINTNEXTLINE(readability-identifier-naming): RapidJSON names it.
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    const char* end = text + length;
    std::int64_t whole = 0;
    const auto [rest, error] = std::from_chars(text, end, whole);
    if (rest == end && error == std::errc()) return Int64(whole);
    double real = 0;
    return std::from_chars(text, end, real).ec == std::errc() && Double(real);
  }
};

void parse(std::string_view contents, Tree& tree) {
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag |
                              rapidjson::kParseValidateEncodingFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::MemoryStream bytes(contents.data(), contents.size());
  rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> text(bytes);
  rapidjson::ParseResult result;
  auto fill = [&](rapidjson::Document& /*tree*/) {
    result = rapidjson::Reader().Parse<kFlags>(text, tree);
    return !result.IsError();
  };
  tree.Populate(fill);
  require(result.Code() != rapidjson::kParseErrorNumberTooBig &&
              result.Code() != rapidjson::kParseErrorTermination,
          "has a number that is out of range");
  if (!result.IsError()) return;
  throw Fault{"is not JSON, or is cut off, at byte " + std::to_string(result.Offset() + 1)};
}

std::string_view text_of(const Json& json) { return {json.GetString(), json.GetStringLength()}; }

template <typename Integer>
void read_integer(const Json& json, Integer& value, bool is_signed) {
  // Times and amounts beyond this would overflow in the planner's sums and products.
  constexpr std::int64_t kLargest = std::int64_t{1} << 50U;
  constexpr std::int64_t kMost = std::is_same_v<Integer, std::int32_t> ? kUnlimited
                                 : sizeof(Integer) == 4 ? std::numeric_limits<Integer>::max()
                                                        : kLargest;
  require(json.IsInt64(), "is not a whole number");
  const std::int64_t number = json.GetInt64();
  const bool never = sizeof(Integer) == sizeof(Seconds) && number == kNever;
  require(never || (number <= kMost && number >= (is_signed ? -kMost : 0)), "is out of range");
  value = static_cast<Integer>(number);
}

template <typename Value>
void read(const Json& json, Value& value, bool is_signed = false);

class FieldReader {
 public:
  explicit FieldReader(const Json& object) : object_(object) {
    for (const auto& member : object.GetObject()) present_ |= bit_of(text_of(member.name));
  }

  /// Null if it is missing. Most fields are, and their bit tells without a search.
  [[nodiscard]] const Json* find(std::string_view key) const {
    if ((present_ & bit_of(key)) == 0) return nullptr;
    for (const auto& member : object_.GetObject()) {
      if (text_of(member.name) == key) return &member.value;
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
    require(json.IsBool(), "is not true or false");
    value = json.GetBool();
  } else if constexpr (std::is_integral_v<Value>) {
    read_integer(json, value, is_signed);
  } else if constexpr (std::is_floating_point_v<Value>) {
    require(json.IsNumber(), "is not a number");
    value = json.GetDouble();
  } else if constexpr (Scalar<Value>) {
    require(json.IsString(), "is not a string");
    value = text_of(json);
  } else if constexpr (std::is_enum_v<Value>) {
    std::string word;
    read(json, word);
    static const Names known = words(value);
    require(std::ranges::count(known, word) > 0, "is not a known word");
    value = static_cast<Value>(std::ranges::find(known, word) - known.begin());
  } else if constexpr (Sequence<Value>) {
    require(json.IsArray(), "is not a list");
    value.clear();
    value.reserve(json.Size());
    for (const Json& each : json.GetArray()) {
      within(value.size(), [&] { read(each, value.emplace_back()); });
    }
  } else if constexpr (ByName<Value>) {
    require(json.IsObject(), "is not an object");
    for (const auto& member : json.GetObject()) {
      const std::string name(text_of(member.name));
      within(name, [&] { read(member.value, value[name]); });
    }
  } else {
    require(json.IsObject(), "is not an object");
    FieldReader reader(json);
    fields(reader, value);
  }
}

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
    Tree json;
    parse(contents, json);
    const Json* format = json.IsObject() ? FieldReader(json).find("format") : nullptr;
    require(format != nullptr && format->IsString() && text_of(*format) == kFormat &&
                json.HasMember("version"),
            "is not a snapshot from `dovetail plan --save`");
    std::int32_t version = 0;
    FieldReader{json}("version", version);
    if (version != kSnapshotVersion) {
      throw Fault{"has format version " + std::to_string(version) +
                  ", and this dovetail reads version " + std::to_string(kSnapshotVersion)};
    }
    Facts facts;
    read<Facts>(json, facts);
    check(facts);
    return facts;
  } catch (const Fault& fault) {
    throw std::runtime_error(file + (fault.place.empty() ? " " : ": " + fault.place + " ") +
                             fault.cause);
  }
}

}  // namespace dovetail

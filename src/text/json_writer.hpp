// Writes JSON as it goes, without a tree:
//
//   text::json_object([&](JsonWriter& json) {
//     json.field("nodes", names);
//     json.list("jobs", jobs, [&](const Job& job) { json.field("id", job.id); });
//   });
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <ostream>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

namespace dovetail::text {

/// The text is all ASCII, so that no name can steer a terminal. A byte that is not UTF-8 becomes
/// U+FFFD.
class JsonWriter {
 public:
  /// With no indent, it is all one line. A long text goes to `out` in parts, if that is given.
  explicit JsonWriter(unsigned indent, std::ostream* out = nullptr);
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;
  ~JsonWriter();

  /// A number, a truth, a string or nullptr; or an optional or a range of such.
  template <typename Value>
  void value(const Value& item) {
    if constexpr (std::is_null_pointer_v<Value>) {
      null();
    } else if constexpr (std::same_as<Value, bool>) {
      truth(item);
    } else if constexpr (std::integral<Value>) {
      integer(static_cast<std::int64_t>(item));
    } else if constexpr (std::floating_point<Value>) {
      real(static_cast<double>(item));
    } else if constexpr (std::convertible_to<Value, std::string_view>) {
      string(item);
    } else if constexpr (std::ranges::range<Value>) {
      array([&] {
        for (const auto& each : item) value(each);
      });
    } else {
      item ? value(*item) : null();
    }
  }
  /// Each writes what the function writes, between brackets or braces.
  void array(const auto& write_values) {
    begin_array();
    write_values();
    end_array();
  }
  void object(const auto& write_fields) {
    begin_object();
    write_fields();
    end_object();
  }

  // Within an object.
  void key(std::string_view name);
  void field(std::string_view name, const auto& item) {
    key(name);
    value(item);
  }
  void array(std::string_view name, const auto& write_values) {
    key(name);
    array(write_values);
  }
  void object(std::string_view name, const auto& write_fields) {
    key(name);
    object(write_fields);
  }
  /// An array with an object for each item.
  void list(std::string_view name, auto&& items, const auto& write_fields) {
    array(name, [&] {
      for (const auto& item : items) object([&] { write_fields(item); });
    });
  }

  /// All that was written and has not gone to `out`, and a line end.
  std::string finish();

 private:
  struct Output;

  void null();
  void truth(bool item);
  void integer(std::int64_t item);
  void real(double item);
  void string(std::string_view item);
  void begin_array();
  void end_array();
  void begin_object();
  void end_object();

  std::unique_ptr<Output> output_;
};

/// One object, with the fields that write_fields(json) writes.
std::string json_object(const auto& write_fields, unsigned indent = 2) {
  JsonWriter json(indent);
  json.object([&] { write_fields(json); });
  return json.finish();
}

/// The same for an object that may be too large to hold.
void print_json_object(std::ostream& out, const auto& write_fields) {
  JsonWriter json(2, &out);
  json.object([&] { write_fields(json); });
  out << json.finish();
}

}  // namespace dovetail::text

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace dovetail {

/// One value of a parsed file. What a list or an object holds follows it in memory, each field as a
/// key and a value. RapidJSON's own tree does not compile with newer compilers.
struct Json {
  struct Container {
    bool is_object = false;
    std::uint32_t size = 0;
    /// The values that it holds, at any depth.
    std::size_t inside = 0;
  };

  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&value);
  }
  [[nodiscard]] bool is_list() const { return as<Container>() != nullptr && !is_object(); }
  [[nodiscard]] bool is_object() const {
    const auto* container = as<Container>();
    return container != nullptr && container->is_object;
  }
  /// The value that follows this one and all that it holds.
  [[nodiscard]] const Json* end() const {
    const auto* container = as<Container>();
    return this + 1 + (container != nullptr ? container->inside : 0);
  }

  std::variant<std::monostate, bool, std::int64_t, double, std::string_view, Container> value;
};

class JsonTree {
 public:
  /// What is wrong with the text, to follow the name of its file.
  struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
  };
  /// Gets an item, which lives only for the call, and how many bytes have been read.
  using TakeItem = std::function<void(const Json&, std::size_t)>;

  /// The items of the root's list of this name are handed out as they are read, and the tree has it
  /// as an empty list. So it needs memory only for the rest of the file.
  JsonTree(std::string_view text, std::string_view long_list, const TakeItem& take);
  JsonTree(const JsonTree&) = delete;
  JsonTree& operator=(const JsonTree&) = delete;

  [[nodiscard]] const Json& root() const { return values_.front(); }

 private:
  class Handler;

  std::vector<Json> values_;
  /// They are no longer than the text, so they never move.
  std::string strings_;
};

}  // namespace dovetail

#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace dovetail {

/// Fills one of a snapshot's tables, with each distinct value once.
template <typename Value>
class Interner {
 public:
  explicit Interner(std::vector<Value>& table) : table_(&table) {}

  /// The value's position in the table.
  std::uint32_t operator()(const Value& value) {
    const auto [found, added] =
        positions_.try_emplace(value, static_cast<std::uint32_t>(table_->size()));
    if (added) table_->push_back(value);
    return found->second;
  }

 private:
  std::vector<Value>* table_;
  std::map<Value, std::uint32_t> positions_;
};

}  // namespace dovetail

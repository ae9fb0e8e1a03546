#pragma once

#include <cstdint>
#include <set>
#include <tuple>
#include <vector>

namespace dovetail {

/// Fills one of a snapshot's tables, with each distinct value once. What it has put there must
/// stay.
template <typename Value>
class Interner {
 public:
  explicit Interner(std::vector<Value>& table) : table_(&table), entries_(Order{&table}) {}

  /// The value's position in the table. A hash, even of a part of it, spares most comparisons.
  std::uint32_t operator()(const Value& value, std::uint64_t hash = 0) {
    const Key key(hash, value);
    const auto next = entries_.lower_bound(key);
    if (next != entries_.end() && !entries_.key_comp()(key, *next)) return next->position;
    const auto position = static_cast<std::uint32_t>(table_->size());
    table_->push_back(value);
    entries_.insert(next, {hash, position});
    return position;
  }

 private:
  using Key = std::tuple<std::uint64_t, const Value&>;
  struct Entry {
    std::uint64_t hash = 0;
    std::uint32_t position = 0;
  };
  struct Order {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): std::set names it.

    [[nodiscard]] Key key(const Key& given) const { return given; }
    [[nodiscard]] Key key(Entry entry) const { return {entry.hash, (*table)[entry.position]}; }
    bool operator()(const auto& a, const auto& b) const { return key(a) < key(b); }

    const std::vector<Value>* table;
  };

  std::vector<Value>* table_;
  std::set<Entry, Order> entries_;
};

}  // namespace dovetail

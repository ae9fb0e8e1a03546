#pragma once

#include <cstdint>

namespace dovetail {

/// A running hash.
constexpr std::uint64_t combine(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
  return (hash ^ (hash >> 32U)) + 1;
}

}  // namespace dovetail

// A fuzz target defines fuzz(). Its first inputs are in seeds/, in a folder of its name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

void fuzz(std::string_view input);

/// A promise that must hold for every input.
inline void require(bool promise) {
  if (!promise) std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is a program of its own
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}

// Check without the bookkeeping. A test registers itself, and runs in a process of its own:
//
//   TEST(an_empty_timeline_is_free_for_ever) { ck_assert_int_eq(..., ...); }
#pragma once

#include <check.h>

// Check's old name for ck_abort_msg would break std::ios::fail.
#undef fail

namespace dovetail::test {

// Adds a test to those that main() runs. The result only gives TEST a variable to initialise.
bool add(const char* name, void (*body)(), const char* file, int line) noexcept;

}  // namespace dovetail::test

#define TEST(name)                                            \
  static void name();                                         \
  [[maybe_unused]] static const bool name##_is_added =        \
      ::dovetail::test::add(#name, name, __FILE__, __LINE__); \
  static void name()

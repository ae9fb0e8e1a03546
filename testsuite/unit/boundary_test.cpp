#include "host/slurm/boundary.hpp"

#include <new>
#include <stdexcept>
#include <string>

#include "unit/test.hpp"

using dovetail::host::guarded;

namespace {
std::string logged;
}

void dovetail::host::log_failure(std::string_view where, std::string_view cause) noexcept {
  logged.append(where).append(": ").append(cause);
}

TEST(a_result_passes_through_unlogged) {
  ck_assert_int_eq(guarded("hook", -1, [] { return 7; }), 7);
  ck_assert(guarded("hook", [] {}));
  ck_assert_str_eq(logged.c_str(), "");
}

TEST(an_exception_gives_the_fallback_and_logs_its_cause) {
  ck_assert_int_eq(guarded("hook", -1, []() -> int { throw std::runtime_error("no nodes"); }), -1);
  ck_assert_str_eq(logged.c_str(), "hook: no nodes");
}

TEST(a_failed_allocation_gives_a_null_fallback) {
  ck_assert_ptr_null(guarded("hook", nullptr, []() -> char* { throw std::bad_alloc(); }));
}

TEST(anything_else_that_is_thrown_is_stopped_too) {
  ck_assert(!guarded("hook", [] { throw 1; }));
  ck_assert_str_eq(logged.c_str(), "hook: unknown exception");
}

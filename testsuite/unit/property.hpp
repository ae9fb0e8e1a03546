// RapidCheck properties inside a TEST. This header is slow to compile: keep properties in few
// files.
//
//   TEST(sorting_keeps_the_size) {
//     check_property([](const std::vector<int>& values) { RC_ASSERT(...); });
//   }
#pragma once

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <cstdlib>
#include <sstream>
#include <utility>

#include "unit/test.hpp"

namespace dovetail::test {

// Fails the test with the smallest counterexample found. Every run tries the same cases, unless
// DOVETAIL_SEED in the environment picks others.
template <typename Property>
void check_property(Property&& property, int cases = 200) {
  const char* seed = std::getenv("DOVETAIL_SEED");
  rc::detail::TestParams parameters;
  parameters.seed = seed != nullptr ? std::strtoull(seed, nullptr, 10) : 1;
  parameters.maxSuccess = cases;

  rc::detail::TestListenerAdapter silent;
  const rc::detail::TestResult result = rc::detail::checkTestable(
      std::forward<Property>(property), rc::detail::TestMetadata{}, parameters, silent);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  ck_assert_msg(result.is<rc::detail::SuccessResult>(), "seed %llu: %s",
                static_cast<unsigned long long>(parameters.seed), report.str().c_str());
}

}  // namespace dovetail::test

using dovetail::test::check_property;

// Tables of named cases, which report every case that fails and not only the first.
#pragma once

#include <initializer_list>
#include <string>

#include "unit/cluster_builder.hpp"
#include "unit/test.hpp"

namespace dovetail::test {

struct Case {
  const char* name;
  /// See Cluster, and Cluster::load.
  const char* nodes;
  const char* script;
  const char* expected;
};

/// Compares what outcome(snapshot) returns with what each case expects.
template <typename Outcome>
void check_cases(std::initializer_list<Case> cases, Outcome outcome) {
  std::string failures;
  for (const Case& each : cases) {
    const std::string got = outcome(Cluster(each.nodes).load(each.script).snapshot);
    if (got == each.expected) continue;
    failures += std::string("\n") + each.name + ": '" + got + "', not '" + each.expected + "'";
  }
  ck_assert_msg(failures.empty(), "%s", failures.c_str());
}

inline void check_text(const std::string& got, const std::string& expected) {
  ck_assert_str_eq(got.c_str(), expected.c_str());
}

}  // namespace dovetail::test

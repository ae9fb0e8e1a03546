// The main() of every unit-test program. Arguments choose tests by a part of their names.
#include <algorithm>
#include <cstdlib>
#include <exception>
#include <span>
#include <string_view>
#include <vector>

#include "unit/test.hpp"

namespace {

constexpr double kTimeoutSeconds = 600;  // for a hang; a sanitizer on a busy machine is slow
constexpr size_t kLongestMessage = size_t{1} << 20;

struct Test {
  TTest check;
  void (*body)();
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

void run(int index) {
  try {
    tests()[index].body();
  } catch (const std::exception& failure) {
    ck_abort_msg("uncaught exception: %s", failure.what());
  }
}

bool is_chosen(std::string_view name, std::span<char*> words) {
  return words.empty() || std::any_of(words.begin(), words.end(), [&](const char* word) {
           return name.find(word) != std::string_view::npos;
         });
}

}  // namespace

bool dovetail::test::add(const char* name, void (*body)(), const char* file, int line) noexcept {
  tests().push_back({{name, run, file, line}, body});
  return true;
}

int main(int argc, char** argv) {
  Suite* suite = suite_create(argv[0]);
  TCase* group = tcase_create("unit");
  tcase_set_timeout(group, kTimeoutSeconds);
  for (int index = 0; index < std::ssize(tests()); ++index) {
    const TTest& test = tests()[index].check;
    if (is_chosen(test.name, std::span(argv + 1, argc - 1))) {
      // A loop of one turn is how Check passes a number to a test.
      tcase_add_loop_test(group, &test, index, index + 1);
    }
  }
  suite_add_tcase(suite, group);

  check_set_max_msg_size(kLongestMessage);
  SRunner* runner = srunner_create(suite);
  srunner_run_all(runner, CK_ENV);
  const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
  srunner_free(runner);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

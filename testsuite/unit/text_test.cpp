// Host lists, sizes, durations and widths.
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "cli/terminal.hpp"
#include "config/error.hpp"
#include "config/settings.hpp"
#include "text/amounts.hpp"
#include "text/hostlist.hpp"
#include "unit/test.hpp"

using namespace dovetail;

// libslurm loses a few bytes for each range that it refuses.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() {
  return "leak:libslurm";
}

namespace {

using Names = std::vector<std::string>;

std::string fault_in(const std::string& expression) {
  try {
    return std::to_string(expand_hostlist(expression).size()) + " names";
  } catch (const std::invalid_argument& fault) {
    return fault.what();
  }
}

}  // namespace

TEST(hostlists_expand_in_slurms_order_and_compress_in_the_order_given) {
  const Names names{"login", "n08", "n09", "n10", "n7", "r1n9", "r1n10", "r2n9", "r2n10"};
  ck_assert(expand_hostlist("login,n[08-10,7] r[1-2]n[9-10]") == names);
  ck_assert(compress_names(names) == "login,n[08-10,7],r1n[9-10],r2n[9-10]");
  ck_assert(expand_hostlist(" ").empty() && compress_names({}).empty());
}

TEST(a_hostlist_that_is_malformed_or_past_a_limit_is_refused_by_name) {
  const std::pair<std::string, std::string> cases[] = {
      {"r[1-100]n[1-10000]", "1000000 names"},
      {"login,r[1-100]n[1-10000]", "names more than 1000000 nodes"},
      {"a[1-65536]b[1-65536]c[1-65536]d[1-65536]e[1-2]", "names more than 1000000 nodes"},
      {"n[" + std::string(600'000, ',') + "]", "is longer than 500000 characters"},
      {std::string(65, 'n'), "a node's name is too long"},
      {"n[" + std::string(100, '0') + "1]", "a node's name is too long"},
      {"n[1-4", "a [ is never closed"},
      {"n1-4]", "\"]\" is not part of a node's name"},
      {"n[4-1]", "\"[4-1]\" is not a list of nodes such as n[01-16,20]"},
  };
  for (const auto& [expression, expected] : cases) {
    const std::string fault = fault_in(expression);
    ck_assert_msg(fault == expected, "%.40s: %s", expression.c_str(), fault.c_str());
  }
}

TEST(sizes_and_counts_take_a_unit_in_any_spelling) {
  for (const char* size : {"1536", "1536m", "1.5G", " 1.5 GB", "1.5GiB", "1572864K"})
    ck_assert_msg(parse_megabytes(size) == 1536, "%s", size);
  ck_assert(parse_count("12") == 12 && parse_count("2k") == 2048 && parse_count("1.21K") == 1239);
  ck_assert(!parse_count("1.5"));
  for (const char* bad :
       {"", "G", "-1", "1,5G", "1.2.3", "1e3", "nan", "4GG", "4Gibs", "99999999999P"})
    ck_assert_msg(!parse_megabytes(bad) && !parse_count(bad), "%s", bad);
}

TEST(durations_read_as_slurm_writes_them) {
  const std::pair<const char*, Seconds> cases[] = {
      {"90", 90 * kMinute},     {"90:30", 90 * kMinute + 30},   {"05:30.600", 331},
      {"2:00:00", 2 * kHour},   {"1-2", kDay + 2 * kHour},      {"1-2:03", kDay + 123 * kMinute},
      {"1-00:00:05", kDay + 5}, {"2 days, 3:00:00", 51 * kHour}};
  for (const auto& [text, seconds] : cases)
    ck_assert_msg(parse_duration(text) == seconds, "%s", text);
  ck_assert(parse_duration("90", 1) == 90);
  for (const char* bad :
       {"", "-5", "1-", "1:60", "1:2:3:4", "1::2", "soon", "99999999999999999999-0"})
    ck_assert_msg(!parse_duration(bad), "%s", bad);
}

TEST(an_endless_file_or_a_huge_line_is_refused_with_a_short_message) {
  const auto fault = [](auto load) {
    try {
      load();
    } catch (const ConfigError& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  ck_assert(fault([] { load_settings("/dev/zero"); }) == "/dev/zero: is not a regular file");
  for (const char filler : {'x', '[', '1', ','}) {
    const std::string line = "NodeName=" + std::string(kMebibyte, filler);
    ck_assert(fault([&] { parse_settings(line); }) ==
              "dovetail.conf:1: NodeName: is longer than 500000 characters");
  }
  ck_assert(parse_settings(std::string(kMebibyte, '\r')) == Settings{});
}

TEST(text_is_measured_and_cut_in_a_terminals_columns) {
  ck_assert(cli::columns_of("\u8A08\u7B97") == 4 && cli::columns_of("e\u0301") == 1);
  ck_assert(cli::cut_to("\u8A08\u7B97\u6A5F\u80FD", 6) == "\u8A08...");
  ck_assert(cli::cut_to("abcdefg", 6) == "abc..." && cli::cut_to("abcdef", 6) == "abcdef");
  ck_assert(cli::printable("a\x1b[\xC3\u00E9\xE2\x80") == "a?[?\u00E9??");
}

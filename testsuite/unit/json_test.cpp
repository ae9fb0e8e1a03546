// Writing JSON, and reading snapshots that are odd as text.
#include <cmath>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "facts/saved.hpp"
#include "text/json_writer.hpp"
#include "unit/test.hpp"

namespace {

using dovetail::text::JsonWriter;

void expect_json(const auto& value, const std::string& expected) {
  JsonWriter json(0);
  json.value(value);
  const std::string text = json.finish();
  ck_assert_msg(text == expected + "\n", "%s", text.c_str());
}

/// The viewer's name in a snapshot with these further fields, or the error.
std::string viewer_in(const std::string& fields, const std::string& before = "") {
  const std::string head = R"({"format": "dovetail snapshot", "version": 1, "now": 5, )";
  try {
    return dovetail::load_facts(before + head + fields + "}", "f").viewer;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

}  // namespace

TEST(json_is_ascii_whatever_the_bytes) {
  expect_json("\xC3\xA9\x1B\"", R"("\u00E9\u001B\"")");
  expect_json("\xFFx\xF0\x9F", R"("\uFFFDx\uFFFD\uFFFD")");
}

TEST(json_that_is_printed_in_parts_is_the_same_text) {
  const std::vector<int> rows(20000, 7);
  std::ostringstream out;
  std::size_t printed_early = 0;
  const auto write = [&](JsonWriter& json) {
    json.list("rows", rows, [&](int row) { json.field("row", row); });
    printed_early = out.str().size();
  };
  dovetail::text::print_json_object(out, write);
  ck_assert(printed_early > out.str().size() / 2);
  ck_assert(out.str() == dovetail::text::json_object(write));
}

TEST(json_has_null_for_what_is_missing_or_no_number) {
  expect_json(std::vector<std::optional<double>>{0.5, std::nullopt, NAN}, "[0.5,null,null]");
}

TEST(a_snapshot_may_have_a_byte_order_mark_and_windows_line_ends) {
  ck_assert(viewer_in("\r\n\"viewer\": \"ann\"\r\n", "\xEF\xBB\xBF") == "ann");
}

TEST(only_the_list_of_jobs_is_read_as_jobs) {
  const std::string before = R"("other": {"jobs": [5]}, "gaps": ["jobs"], "viewer": "ann", )";
  const auto facts = dovetail::load_facts(
      "{" + before + R"("jobs": [{"id": 3, "name": "a", "partitions": ["p"]}, {"id": 4}], )" +
          R"("viewer_groups": ["staff"], "format": "dovetail snapshot", "version": 1, "now": 5})",
      "f");
  ck_assert(facts.viewer == "ann" && facts.viewer_groups == dovetail::Names{"staff"});
  ck_assert(facts.jobs.size() == 2 && facts.jobs[0].name == "a" && facts.jobs[1].id == 4);
  ck_assert(viewer_in(R"("jobs": [{"id": 1}, 7])") == "f: /jobs/1 is not an object");
  ck_assert(viewer_in(R"("jobs": [[{"id": 1}]])") == "f: /jobs/0 is not an object");
  ck_assert(viewer_in(R"("jobs": {"id": 1})") == "f: /jobs is not a list");
}

TEST(a_later_version_is_named_before_the_jobs_that_it_has_changed) {
  std::string cause;
  try {
    dovetail::load_facts(R"({"jobs": [7], "format": "dovetail snapshot", "version": 9})", "f");
  } catch (const std::runtime_error& error) {
    cause = error.what();
  }
  ck_assert(cause.starts_with("f has format version 9"));
}

TEST(a_snapshot_with_odd_numbers_or_deep_lists_is_refused) {
  ck_assert(viewer_in(R"("viewer_uid": 1e999)") == "f has a number that is out of range");
  ck_assert(viewer_in(R"("viewer_uid": 1.5)") == "f: /viewer_uid is not a whole number");
  ck_assert(viewer_in(R"("jobs": )" + std::string(200'000, '[')).starts_with("f is not JSON"));
  ck_assert(viewer_in(R"("verdicts": [{}])").starts_with("f: /verdicts is not as long"));
}

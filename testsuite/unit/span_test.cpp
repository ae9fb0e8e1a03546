#include "placement/span.hpp"

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "unit/test.hpp"

using namespace dovetail;

namespace {

const NodeSizes kMixed = {{24, 3}, {36, 3}};

std::string outcome(const ParsedSpan& parsed) {
  return parsed.span ? to_string(*parsed.span) : parsed.error;
}

/// Whether the span's definition allows these cores on these nodes.
bool obeys(const Span& span, const std::vector<int>& sizes, const std::vector<int>& shares) {
  int used = 0;
  int short_of_ptile = 0;
  std::set<int> used_sizes;
  for (std::size_t node = 0; node < sizes.size(); ++node) {
    const int share = shares[node];
    if (share == 0) continue;
    ++used;
    used_sizes.insert(sizes[node]);
    if (share < span.ptile) ++short_of_ptile;
    if ((span.ptile > 0 && share > span.ptile) || (span.block > 0 && share % span.block != 0) ||
        (span.full_nodes && (share != sizes[node] || short_of_ptile > 0))) {
      return false;
    }
  }
  return used > 0 && short_of_ptile <= 1 && (!span.one_host || used == 1) &&
         (!span.full_nodes || used_sizes.size() == 1);
}

/// Tries every layout.
std::set<int> possible_totals(const Span& span, int cores_per_task, const std::vector<int>& sizes) {
  std::set<int> totals;
  std::vector<int> shares(sizes.size());
  const std::function<void(std::size_t, int)> fill = [&](std::size_t node, int total) {
    if (node == sizes.size()) {
      if (obeys(span, sizes, shares)) totals.insert(total);
      return;
    }
    for (shares[node] = 0; shares[node] <= sizes[node]; shares[node] += cores_per_task) {
      fill(node + 1, total + shares[node]);
    }
  };
  fill(0, 0);
  return totals;
}

void compare_with_every_layout(const Span& span, int cores_per_task) {
  const std::set<int> totals = possible_totals(span, cores_per_task, {4, 4, 6, 9});
  for (int total = cores_per_task; total < 30; total += cores_per_task) {
    std::string nearest;
    const auto above = totals.upper_bound(total);
    if (above != totals.begin()) nearest = std::to_string(*std::prev(above));
    if (above != totals.end()) nearest += (nearest.empty() ? "" : " and ") + std::to_string(*above);

    const auto refusal = span_refusal(span, total, cores_per_task, {{4, 2}, {6, 1}, {9, 1}});
    const std::string said = refusal.value_or("");
    const std::size_t advice = said.find("nearest");
    const bool advice_is_right =
        nearest.empty() ? advice == std::string::npos
                        : said.find(" " + nearest + " cores", advice) != std::string::npos;
    ck_assert_msg(totals.contains(total) ? !refusal : refusal && advice_is_right,
                  "%s, %d cores in tasks of %d: \"%s\", nearest %s", to_string(span).c_str(), total,
                  cores_per_task, said.c_str(), nearest.c_str());
  }
}

}  // namespace

TEST(a_span_is_found_anywhere_in_a_comment_as_people_type_it) {
  const std::pair<const char*, Span> cases[] = {
      {"span[ptile=24]", {.ptile = 24}},
      {"run 7, Span [ Block = 4 ], by hand", {.block = 4}},
      {"lsf=span[hosts=1]", {.one_host = true}},
      {"FullNode", {.full_nodes = true}},
      {"(fullnode).", {.full_nodes = true}},
      {"run 7 span[fullnode]", {.full_nodes = true}},
      {"not a fullnode run, span[block=4]", {.block = 4}},
      {"time span[year=2024] and span[ptile=8, site=2]", {.ptile = 8}},
      {"life span[years=3 span[block=4]", {.block = 4}},
      {"span[ptile=24, block=4];fullnode", {.ptile = 24, .block = 4, .full_nodes = true}},
      {"span[block=4] span[block=4]", {.block = 4}},
  };
  for (const auto& [comment, span] : cases) {
    ck_assert_msg(parse_span(comment).span == span, "%s", comment);
    ck_assert(parse_span(to_string(span)).span == span);
  }
}

TEST(an_unrelated_comment_is_just_a_comment) {
  for (const char* comment : {"",
                              "span",
                              "fullnodes",
                              "no-fullnode",
                              "my_fullnode",
                              "runs/fullnode/7",
                              "fullnode.log",
                              "fullnode=no",
                              "lifespan[block=4]",
                              "span[0]",
                              "wing span[m]=3",
                              "time span [t=5]",
                              "span [2020-2021]",
                              "span [blocks of text]",
                              "ptile=24",
                              "\u00E9fullnode",
                              "not a fullnode run",
                              "time span[year=2024]",
                              "span[year=2024] of the survey",
                              "my span[ptlie=4]",
                              "a span[block of flats]",
                              "life span[years=3",
                              "the span[pre fullnode era]",
                              "span[0] fullnode"}) {
    ck_assert_msg(parse_span(comment).span == Span{}, "%s", comment);
  }
}

TEST(a_malformed_span_is_refused_with_its_cause) {
  const std::pair<const char*, std::string> cases[] = {
      {"span[ptile=0]", "ptile needs a number of cores from 1 to 65535, not \"0\""},
      {"span[block=-4]", "block needs a number of cores from 1 to 65535, not \"-4\""},
      {"span[block=4294967300]",
       "block needs a number of cores from 1 to 65535, not \"4294967300\""},
      {"span[ptile]", "ptile needs a number of cores from 1 to 65535, not \"\""},
      {"span[hosts=2]", "hosts can only be 1, not \"2\"; for more nodes use --nodes"},
      {"span[ptlie=4]", "\"ptlie\" is unknown; did you mean ptile?"},
      {"span[stripe=4]",
       "\"stripe\" is unknown; use ptile=CORES, block=CORES, hosts=1 or fullnode"},
      {"span[block=4", "the ] is missing"},
      {"span[stripe=4", "the ] is missing"},
      {"run 7 span[block=4", "the ] is missing"},
      {"run 7 span[hosts=2]", "hosts can only be 1, not \"2\"; for more nodes use --nodes"},
      {"span[block=4] span[block=6]", "block is given twice, as 4 and as 6"},
  };
  for (const auto& [comment, cause] : cases) {
    const std::string found = outcome(parse_span(comment));
    ck_assert_msg(found == "invalid span: " + cause, "%s: %s", comment, found.c_str());
  }
}

TEST(the_span_option_must_be_a_request_throughout) {
  ck_assert(parse_span_option("block=4").span == Span{.block = 4});
  ck_assert(parse_span_option(" FULLNODE ").span == Span{.full_nodes = true});
  ck_assert(parse_span_option("span[ptile=24]").span == Span{.ptile = 24});
  for (const char* value : {"", "4", "block", "block=4 please", "fullnode=no", "span[]"}) {
    ck_assert_msg(!parse_span_option(value).span, "%s", value);
  }
}

TEST(the_span_option_joins_the_comment_once) {
  ck_assert(comment_with_span("", "block=4") == "span[block=4]");
  ck_assert(comment_with_span("run 7", "fullnode") == "run 7 span[fullnode]");
  ck_assert(comment_with_span("span[block=4]", "fullnode") == "span[block=4] fullnode");
  for (const char* prose : {"not a fullnode run", "time span[year=2024]", "life span[years"}) {
    ck_assert(parse_span(comment_with_span(prose, "fullnode")).span == Span{.full_nodes = true});
    ck_assert(parse_span(comment_with_span(prose, "block=4")).span == Span{.block = 4});
  }
  ck_assert(comment_with_span("Span[block=4] run 7", "block=4") == "Span[block=4] run 7");
  ck_assert(!parse_span(comment_with_span("run 7", "nonsense")).span);
}

TEST(a_refusal_names_the_cause_and_the_nearest_counts) {
  const struct {
    Span span;
    int total;
    int cores_per_task;
    const char* expected;
  } cases[] = {
      {{.block = 4},
       70,
       1,
       "span[block=4]: 70 cores are no multiple of 4; the nearest valid counts are 68 and 72 "
       "cores"},
      {{.block = 4},
       18,
       3,
       "span[block=4]: 18 cores are no multiple of 4; the nearest valid counts are 12 and 24 cores "
       "(4 and 8 tasks)"},
      {{.block = 40},
       80,
       1,
       "span[block=40]: a node would hold 40 cores, but the partition's largest has 36"},
      {{.full_nodes = true},
       60,
       1,
       "fullnode: 60 cores are no multiple of the partition's node size (24 or 36); the nearest "
       "valid counts are 48 and 72 cores"},
      {{.full_nodes = true},
       96,
       1,
       "fullnode: 96 cores need 4 nodes of 24, but the partition has 3; the nearest valid counts "
       "are 72 and 108 cores"},
      {{.one_host = true},
       40,
       1,
       "span[hosts=1]: a node would hold 40 cores, but the partition's largest has 36; the nearest "
       "valid count is 36 cores"},
      {{.ptile = 24},
       50,
       5,
       "span[ptile=24]: 24 cores cannot be divided into tasks of 5 cores; the nearest valid count "
       "is 20 cores (4 tasks)"},
      {{.ptile = 30},
       120,
       1,
       "span[ptile=30]: the partition has too few nodes to hold 120 cores in this way; the nearest "
       "valid count is 114 cores"},
  };
  for (const auto& [span, total, cores_per_task, expected] : cases) {
    const std::string said = span_refusal(span, total, cores_per_task, kMixed).value_or("");
    ck_assert_str_eq(said.c_str(), expected);
  }
  ck_assert(!span_refusal({}, 1000, 1, kMixed));
}

TEST(a_span_is_refused_exactly_when_no_layout_obeys_it) {
  for (int number = 1; number < 11 * 5 * 4; ++number) {
    const Span span{.ptile = number % 11,
                    .block = number / 11 % 5,
                    .one_host = number / 55 % 2 == 1,
                    .full_nodes = number / 110 == 1};
    for (const int cores_per_task : {1, 2, 3}) compare_with_every_layout(span, cores_per_task);
  }
}

TEST(a_span_that_contradicts_the_node_count_is_named) {
  ck_assert(span_conflict({.ptile = 24}, 72, 1, 2) ==
            "span[ptile=24]: 72 cores take 3 nodes, but the job asks for at most 2 nodes");
  ck_assert(span_conflict({.one_host = true}, 8, 2, 2) ==
            "span[hosts=1]: 8 cores take 1 node, but the job asks for at least 2 nodes");
  ck_assert(span_conflict({.block = 4}, 8, 3, 3) ==
            "span[block=4]: 8 cores take at most 2 nodes, but the job asks for 3 nodes");
  ck_assert(!span_conflict({.ptile = 24}, 49, 3, 3));
}

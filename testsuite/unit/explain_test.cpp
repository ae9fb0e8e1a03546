#include <stdexcept>

#include "explain/agenda.hpp"
#include "explain/openings.hpp"
#include "explain/share_levels.hpp"
#include "explain/what_if.hpp"
#include "explain/why.hpp"
#include "facts/saved.hpp"
#include "text/hostlist.hpp"
#include "text/slurm_text.hpp"
#include "unit/explain_cluster.hpp"
#include "unit/test.hpp"

namespace dovetail::explain {
namespace {

std::string load_error(const std::string& contents) {
  try {
    load_facts(contents, "f.json");
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST(tres_and_licences_are_read_with_their_units) {
  ck_assert(parse_tres("cpu=2K,mem=1.50G,node=1,gres/gpu:a100=2,odd") ==
            (Counts{{"cpu", 2048}, {"mem", 1536}, {"node", 1}, {"gres/gpu:a100", 2}}));
  ck_assert(parse_tres("mem=500M") == (Counts{{"mem", 500}}));
  ck_assert(parse_licences("matlab:2,abaqus@db,matlab") ==
            (Counts{{"matlab", 3}, {"abaqus@db", 1}}));
}

TEST(devices_are_read_in_every_spelling) {
  const std::vector<std::pair<const char*, Counts>> cases{
      {"gpu:a100:2(S:0,1),gpu:v100:1,nic",
       {{"gpu", 3}, {"gpu:a100", 2}, {"gpu:v100", 1}, {"nic", 1}}},
      {"gres:gpu:2", {{"gpu", 2}}},
      {"cpu=4,gres/gpu:2080=3", {{"gpu", 3}, {"gpu:2080", 3}}},
      {"gpu:(null):1(IDX:0),nic:fast(CNT:2),mps:0", {{"gpu", 1}, {"nic", 2}, {"nic:fast", 2}}},
      {"disk:no_consume:4K", {{"disk", kUnlimited}}},
      {"(null)", {}}};
  for (const auto& [text, counts] : cases)
    ck_assert_msg(by_kind(parse_devices(text)) == counts, "%s", text);
}

TEST(constraints_are_read_from_left_to_right) {
  const Names features{"a", "c"};
  for (const char* met : {"", "a&c", "b|c", "(b|a)&c", "b&a|c", "[b|c]", "b*2", "[a*1&b*2]"}) {
    ck_assert_msg(meets_constraint(met, features), "%s", met);
  }
  for (const char* unmet : {"b", "a&b", "a,b", "a|c&b", "[b|d]", "((("}) {
    ck_assert_msg(!meets_constraint(unmet, features), "%s", unmet);
  }
}

TEST(ranges_are_counted_and_names_compressed) {
  ck_assert_uint_eq(count_in_ranges("1-9:2,12,20-21%4"), 8);
  ck_assert(compress_names(Names{"a08", "a09", "a10", "a12", "b1", "b2", "c", "d7"}) ==
            "a[08-10,12],b[1-2],c,d7");
}

TEST(the_costliest_level_is_the_one_with_the_most_users_ahead) {
  // Account 1 has used more than account 2, which has three users; user 3 more than user 4.
  const priority::AccountTree tree{{.usage = 100},           {0, 1, false, false, 90},
                                   {0, 1, false, false, 10}, {1, 1, false, true, 80},
                                   {1, 1, false, true, 10},  {2, 1, false, true, 10},
                                   {2, 1, false, true, 0},   {2, 1, false, true, 0}};
  const auto levels = explain::share_levels(tree, 3);
  ck_assert_uint_eq(levels.size(), 2);
  ck_assert(levels[0].association == 1 && levels[0].users_ahead == 3 && levels[0].costliest);
  ck_assert(levels[1].association == 3 && levels[1].users_ahead == 1 && !levels[1].costliest);
  ck_assert_double_eq_tol(levels[0].usage, 0.9, 1e-9);
  ck_assert(std::ranges::none_of(explain::share_levels(tree, 7), &explain::ShareLevel::costliest));
}

TEST(the_largest_size_is_found_across_gaps_within_its_budget) {
  for (const std::int32_t largest : {0, 1, 180, 257, 4008, 999'996}) {
    std::size_t tried = 0;
    const auto fits = [&](std::int32_t size) {
      return ++tried, size <= largest && (size % 12 == 0 || size == largest);
    };
    ck_assert_int_eq(explain::largest_size(kUnlimited, fits), largest);
    ck_assert_uint_le(tried, explain::kMostSizesTried);
  }
}

TEST(only_jobs_ahead_and_on_its_nodes_block_a_job) {
  ExampleFacts facts = cluster({24, 24, 24});
  facts.partitions[0].nodes = {0, 1};
  facts.run(0, 24, 60);
  facts.run(2, 24, 60);
  facts.submit(48, 60);
  facts.submit(24, 600);
  facts.submit(48, 60);
  PlannedCluster cluster(facts);
  const Why why = explain_job(cluster, find_job(facts, "4"));
  std::vector<JobId> blockers;
  for (const explain::Blocker& each : why.obstacles.blockers) blockers.push_back(each.job);
  ck_assert(blockers == (std::vector<JobId>{1, 3}));
  ck_assert_int_eq(why.slot->time.start, kNow + 2 * kHour);
  ck_assert_int_eq(*why.advice.time_limit, 59 * kMinute);
  ck_assert(why.rank == 2 && why.waiting == 3);
}

TEST(advice_holds_a_minute_later_and_no_longer_limit_would_do) {
  int limits = 0;
  int spans = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const ExampleFacts facts = busy_cluster(seed);
    PlannedCluster cluster(facts);
    for (const JobFacts& job : facts.jobs) {
      const Advice advice = explain_job(cluster, {&job}).advice;
      ExampleFacts changed = facts;
      JobFacts& own = changed.jobs[job.id - 1];
      if (advice.span) {
        own.geometry.span = *advice.span;
        ck_assert_msg(starts_now(changed, job.id), "seed %u, job %u", seed, job.id);
        own = job;
        ++spans;
      }
      if (!advice.time_limit) continue;
      own.time_limit = *advice.time_limit + 2 * kMinute;
      ck_assert_msg(!starts_now(changed, job.id), "seed %u, job %u", seed, job.id);
      own.time_limit = *advice.time_limit + explain::kAdviceMargin;
      ck_assert_msg(starts_now(changed, job.id), "seed %u, job %u", seed, job.id);
      ++limits;
    }
  }
  ck_assert(limits > 20 && spans > 5);
}

TEST(an_opening_starts_now_and_no_larger_job_does) {
  int checked = 0;
  for (unsigned seed = 0; seed < 8; ++seed) {
    const ExampleFacts facts = busy_cluster(seed);
    PlannedCluster cluster(facts);
    for (const Opening& opening : find_openings(cluster, {})) {
      for (std::int32_t tasks = opening.tasks; tasks < opening.tasks + 25; ++tasks) {
        ExampleFacts changed = facts;
        const JobId id = changed.submit(tasks, opening.time_limit / kMinute + 1).id;
        changed.jobs.back().time_limit = std::min(kYear, changed.jobs.back().time_limit);
        ck_assert_msg(starts_now(changed, id) == (tasks == opening.tasks), "seed %u, %d tasks",
                      seed, tasks);
      }
      ++checked;
    }
  }
  ck_assert_int_gt(checked, 4);
}

TEST(an_opening_is_never_larger_than_memory_allows) {
  ExampleFacts facts = cluster({36});
  facts.config.books_memory = true;
  PlannedCluster cluster(facts);
  Draft query;
  query.job.geometry.memory_mb = 19000;
  query.job.geometry.memory_is_per_cpu = query.job.geometry.memory_given = true;
  ck_assert_int_eq(find_openings(cluster, query).at(0).tasks, 10);
}

TEST(a_published_plan_breaks_ties_between_nodes) {
  ExampleFacts facts = cluster({24, 24});
  facts.run(0, 24, 60);
  facts.run(1, 24, 60);
  facts.submit(24, 60).start_time = kNow + kHour;
  for (const NodeIndex node : {0U, 1U}) {
    facts.jobs.back().planned_nodes = {node};
    PlannedCluster cluster(facts);
    const std::span<const Share> layout = agenda_of(cluster).waiting.at(0).layout;
    ck_assert(layout.size() == 1 && layout.front().node == node);
  }
}

TEST(a_saved_facts_loads_as_it_was_and_plans_alike_without_names) {
  ExampleFacts facts = busy_cluster(1);
  facts.settings.partition_rules["batch"].enabled = false;
  facts.nodes[5].features = {"hugemem"};
  facts.licences = {{"matlab", 1, 0}};
  facts.submit(1, 50).features = "(hugemem|tiny)*1";
  for (int i = 0; i < 2; ++i) facts.submit(1, 50).licences = {{"matlab", 1}};
  const std::string saved = save_facts(facts);
  Facts loaded = load_facts(saved, "f.json");
  ck_assert(save_facts(loaded) == saved);

  anonymise(loaded);
  for (const char* name : {"\"ann\"", "batch", "\"n1\"", "hugemem", "tiny", "matlab"}) {
    ck_assert_msg(save_facts(loaded).find(name) == std::string::npos, "%s", name);
  }
  PlannedCluster before(facts);
  PlannedCluster after(loaded);
  ck_assert(std::ranges::equal(before.plan().bookings, after.plan().bookings,
                               [](const Booking& a, const Booking& b) {
                                 return a.job == b.job && a.time == b.time && a.layout == b.layout;
                               }));
}

TEST(a_faulty_snapshot_is_refused_with_the_place) {
  const std::string head = R"({"format": "dovetail snapshot", "version": 1, "now": 5, )";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[]", "f.json is not a snapshot"},
      {head, "f.json is not JSON, or is cut off"},
      {R"({"format": "dovetail snapshot", "version": 2})", "has format version 2"},
      {head + R"("nodes": [{"cores": -1}]})", "/nodes/0/cores is out of range"},
      {head + R"("nodes": [{"threads_per_core": 0}]})", "/nodes/0 has an impossible"},
      {head + R"("jobs": [{"id": 1, "state": "odd"}]})", "/jobs/0/state is not a known word"},
      {head + R"("jobs": [{"id": 1}, {"id": 1}]})", "/jobs/1 has no id of its own"},
      {head + R"("jobs": [{"id": 1, "holdings": [{"node": 0}]}]})",
       "names a node that is not there"}};
  for (const auto& [contents, message] : cases) {
    ck_assert_msg(load_error(contents).find(message) != std::string::npos, "%s",
                  load_error(contents).c_str());
  }
  ck_assert(load_error(head + R"("added_later": 1})").empty());
}

}  // namespace dovetail::explain

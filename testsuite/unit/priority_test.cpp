// Fair share, the factors of a job, and the check of the weights.
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "priority/factors.hpp"
#include "priority/fair_share.hpp"
#include "priority/weight_check.hpp"
#include "unit/test.hpp"

using namespace dovetail::priority;

namespace {

constexpr std::size_t kRoot = 0;
constexpr std::uint32_t kParent = std::numeric_limits<std::uint32_t>::max();

struct Site {
  AccountTree tree{Association{}};

  std::size_t account(std::size_t parent, std::uint32_t shares = 1) {
    tree.push_back({.parent = parent, .shares = shares, .uses_parent = shares == kParent});
    return tree.size() - 1;
  }

  std::size_t user(std::size_t parent, long double usage, std::uint32_t shares = 1) {
    const std::size_t index = account(parent, shares);
    tree[index].is_user = true;
    charge(tree, index, usage);
    return index;
  }

  double factor(std::size_t index, const Settings& settings = {}) const {
    return standings_of(tree, settings)[index].factor;
  }
};

std::uint32_t priority(const JobFacts& job, const Settings& settings) {
  return priority_of(points_of(job, {.nodes = 10, .cpus = 200}, settings));
}

}  // namespace

TEST(every_user_of_a_less_served_account_comes_first) {
  Site site;
  const auto a = site.account(kRoot);
  const auto b = site.account(kRoot);
  const std::array users{site.user(a, 0), site.user(a, 900), site.user(b, 50), site.user(b, 50)};
  const std::array wanted{0.5, 0.25, 1.0, 1.0};
  for (std::size_t i = 0; i < users.size(); ++i) ck_assert(site.factor(users[i]) == wanted[i]);
  ck_assert_ldouble_eq_tol(standings_of(site.tree, {})[b].level_fairshare, 5, 1e-9);
}

TEST(accounts_without_shares_still_rank_their_users) {
  Site site;
  const auto a = site.account(kRoot, 0);
  const auto b = site.account(kRoot, 0);
  const std::array users{site.user(a, 10), site.user(a, 40), site.user(b, 20), site.user(b, 30)};
  // The accounts tie. They are not merged: B's best user ties with A's worst.
  const std::array wanted{1.0, 0.75, 0.75, 0.25};
  for (std::size_t i = 0; i < users.size(); ++i) ck_assert(site.factor(users[i]) == wanted[i]);
}

TEST(users_below_parent_accounts_compete_in_the_account_above) {
  for (const int between : {1, 2}) {
    Site site;
    const auto p = site.account(kRoot);
    auto q = p;
    for (int i = 0; i < between; ++i) q = site.account(q, kParent);
    const auto p1 = site.user(p, 20);
    const auto q1 = site.user(q, 10);
    const auto q2 = site.user(q, 30);
    ck_assert(site.factor(q1) > site.factor(p1) && site.factor(p1) > site.factor(q2));
    ck_assert_uint_eq(standings_of(site.tree, {})[q2].competes_in, p);
  }
}

TEST(a_user_with_parent_shares_ranks_first_in_the_account) {
  Site site;
  const auto a = site.account(kRoot);
  const auto light = site.user(a, 1);
  const auto heavy = site.user(a, 1000, kParent);
  ck_assert(site.factor(heavy) > site.factor(light));
}

TEST(a_user_who_ties_with_an_account_ties_with_its_best_user) {
  Site site;
  const auto a = site.account(kRoot);
  const auto best = site.user(a, 10);
  const auto worst = site.user(a, 20);
  const auto alone = site.user(kRoot, 30);
  ck_assert(site.factor(alone) == site.factor(best) && site.factor(best) > site.factor(worst));
}

// The example of Slurm's page "Classic Fairshare Algorithm".
TEST(the_classic_formula_gives_the_documented_factors) {
  Site site;
  const auto a = site.account(kRoot, 40);
  const auto d = site.account(kRoot, 60);
  const auto b = site.account(a, 30);
  const auto c = site.account(a, 10);
  const auto e = site.account(d, 25);
  const auto f = site.account(d, 35);
  const std::array users{site.user(b, 0.2), site.user(c, 0.25), site.user(c, 0), site.user(e, 0.25),
                         site.user(f, 0)};
  site.tree[kRoot].usage = 1;
  const std::array wanted{0.408479, 0.022097, 0.125, 0.5, 0.749154};
  for (std::size_t i = 0; i < users.size(); ++i) {
    ck_assert_double_eq_tol(site.factor(users[i], {.algorithm = Algorithm::classic}), wanted[i],
                            1e-6);
  }
  ck_assert_double_eq_tol(site.factor(users[3], {.algorithm = Algorithm::classic, .dampening = 2}),
                          std::sqrt(0.5), 1e-9);
}

TEST(depth_oblivious_does_not_mind_a_chain_of_only_children) {
  Site site;
  const auto shallow = site.user(site.account(kRoot), 300);
  const auto deep = site.user(site.account(site.account(site.account(kRoot))), 300);
  site.user(kRoot, 100, 2);
  const Settings settings{.algorithm = Algorithm::depth_oblivious};
  ck_assert_double_eq_tol(site.factor(shallow, settings), std::exp2(-(3.0 / 7) / 0.25), 1e-9);
  ck_assert_double_eq_tol(site.factor(deep, settings), site.factor(shallow, settings), 1e-9);
}

TEST(a_tree_may_be_very_deep) {
  Site site;
  std::size_t bottom = kRoot;
  for (int i = 0; i < 300'000; ++i) bottom = site.account(bottom, i % 3 == 0 ? kParent : 1);
  const auto light = site.user(bottom, 1);
  const auto heavy = site.user(bottom, 2);
  for (const auto algorithm : {Algorithm::fair_tree, Algorithm::classic}) {
    const auto standings = standings_of(site.tree, {.algorithm = algorithm});
    ck_assert(standings[light].factor > standings[heavy].factor);
  }
}

TEST(a_tree_out_of_order_is_refused) {
  try {
    standings_of({Association{}, {.parent = 1}}, {});
    ck_abort_msg("no error");
  } catch (const std::invalid_argument& error) {
    ck_assert_str_eq(error.what(),
                     "association 1 does not come after an account that is its parent");
  }
}

TEST(nice_is_taken_off_down_to_one) {
  const Settings settings{.weights{.partition = 1000}};
  ck_assert_uint_eq(priority({.partition = level_of(1, 2), .nice = 100}, settings), 400);
  ck_assert_uint_eq(priority({.partition = level_of(2, 2), .nice = 100000}, settings), 1);
  ck_assert_uint_eq(priority({.partition = level_of(0, 0), .site = 7, .nice = -3}, settings), 10);
}

TEST(priority_never_overflows_nor_holds_the_job) {
  ck_assert_uint_eq(priority_of({.age = 4e9, .qos = 1e30}), 4294967295U);
  ck_assert_uint_eq(priority_of({.tres = std::nan("")}), 1);
  ck_assert_uint_eq(priority_of({}), 1);
}

TEST(age_stops_at_the_maximum) {
  const Settings settings{.weights{.age = 1000}, .max_age = 100};
  ck_assert_uint_eq(priority({.age = -5}, settings), 1);
  ck_assert_uint_eq(priority({.age = 25}, settings), 250);
  ck_assert_uint_eq(priority({.age = 500}, settings), 1000);
  ck_assert_uint_eq(priority({.age = 1}, {.weights{.age = 1000}, .max_age = 0}), 1000);
}

TEST(size_is_the_mean_of_nodes_and_cpus) {
  const JobFacts job{.nodes = 5, .cpus = 50, .time_limit_minutes = 4};
  Settings settings{.weights{.job_size = 1000}};
  ck_assert_uint_eq(priority(job, settings), 375);
  settings.favor_small = true;
  ck_assert_uint_eq(priority(job, settings), 625);
  ck_assert_uint_eq(priority({.nodes = 11, .cpus = 201}, settings), 1);
  settings.size_relative_to_time = true;
  ck_assert_uint_eq(priority(job, settings), 875);
  ck_assert(points_of(job, {}, settings).job_size == 0);
}

TEST(levels_and_resources_count_raw_when_not_normalized) {
  const std::array weights{1000.0, 10.0};
  const std::array<std::uint64_t, 2> asked{50, 2};
  const std::array<std::uint64_t, 2> there{200, 0};
  const JobFacts job{.qos = level_of(10, 100), .tres = asked, .partition_tres = there};
  Settings settings{.weights{.qos = 1000, .tres = weights}};
  ck_assert_uint_eq(priority(job, settings), 100 + 250);
  settings.normalize_qos = settings.normalize_tres = false;
  ck_assert_uint_eq(priority(job, settings), 10000 + 50000 + 20);
}

TEST(sound_weights_get_no_warning) {
  const LevelsInUse levels{.qos{level_of(0, 100), level_of(1, 100), level_of(1, 100)},
                           .users = 900};
  ck_assert(check_weights({.weights{.age = 10, .fairshare = 900, .qos = 100}}, levels).empty());
}

TEST(collapsing_levels_get_a_warning_with_the_weight_to_use) {
  const LevelsInUse levels{.qos{level_of(10, 10000), level_of(20, 10000)}, .users = 901};
  const auto warnings = check_weights({.weights{.fairshare = 900, .qos = 100}}, levels);
  ck_assert_uint_eq(warnings.size(), 2);
  ck_assert(warnings[0].subject == "PriorityWeightQOS=100");
  ck_assert(warnings[0].problem.ends_with("Use 1000 or more"));
  ck_assert(warnings[1].problem.ends_with("Use 901 or more"));
}

TEST(the_sum_of_weights_counts_raw_levels) {
  const LevelsInUse levels{.qos{level_of(5000, 5000)}};
  Settings settings{.weights{.qos = 1'000'000}};
  ck_assert(check_weights(settings, levels).empty());
  settings.normalize_qos = false;
  ck_assert(check_weights(settings, levels).at(0).subject.ends_with(" 5000000000"));
}

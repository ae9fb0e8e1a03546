#include "priority/responsive.hpp"

#include <initializer_list>
#include <limits>

#include "config/settings.hpp"
#include "unit/test.hpp"

using namespace dovetail;
using namespace dovetail::priority;

namespace {

double factor(std::uint32_t cpus, double run, Seconds age = 0) {
  return responsive_factor({.cpus = cpus, .cluster_cpus = 1000, .expected_run = run, .age = age});
}

}  // namespace

TEST(the_smaller_area_goes_first) {
  ck_assert(factor(1, kHour) > factor(2, kHour));
  ck_assert(factor(100, kMinute) > factor(2, kHour));
  ck_assert_double_eq_tol(factor(10, 100), factor(100, 10), 1e-12);
}

TEST(an_hour_of_waiting_does_not_outweigh_size) {
  ck_assert(factor(10, kHour) > factor(11, kHour, kHour));
}

TEST(any_job_overtakes_any_newcomer_within_six_days) {
  for (const std::uint32_t cpus : {1, 500, 1000})
    ck_assert(factor(cpus, kYear, 6 * kDay) > factor(1, 1));
}

TEST(a_wide_job_runs_out_of_patience_sooner) {
  ck_assert(factor(1000, kHour, kDay) > factor(1, 1));
  ck_assert(factor(10, 100 * kHour, kDay) < factor(1, 1));
}

TEST(the_factor_stays_between_zero_and_one) {
  for (const std::uint32_t cpus : {0U, 1U, std::numeric_limits<std::uint32_t>::max()}) {
    for (const std::uint32_t cluster : {0U, 1U, 10'000'000U}) {
      for (const double run : {0.0, 1.0, 1e13}) {
        for (const Seconds age : {-kDay, Seconds{0}, kNever}) {
          const double value = responsive_factor({cpus, cluster, run, age});
          ck_assert(value >= 0 && value <= 1);
        }
      }
    }
  }
}

TEST(the_default_weight_yields_to_the_sites_own) {
  ck_assert_uint_eq(default_responsive_weight({}), 1'000'000);
  ck_assert_uint_eq(default_responsive_weight({.age = 1000, .job_size = 1000}), 1'000'000);
  ck_assert_uint_eq(default_responsive_weight({.fairshare = 50'000, .qos = 1'000'000}), 5000);
  ck_assert_uint_eq(default_responsive_weight({.partition = 2000, .qos = 9000}), 200);
  ck_assert_uint_eq(default_responsive_weight({.fairshare = 3}), 1);
}

TEST(the_policy_sets_the_depth_unless_the_site_does) {
  ck_assert_uint_eq(parse_settings("").reservation_depth, 0);
  ck_assert_uint_eq(parse_settings("Policy=responsive").reservation_depth, 1);
  ck_assert_uint_eq(parse_settings("ReservationDepth=all\nPolicy=responsive").reservation_depth, 0);
  ck_assert_uint_eq(parse_settings("ResponsiveWeight=500").responsive_weight.value_or(0), 500);
}

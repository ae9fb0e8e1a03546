// Decay, resets, the journal, and the meter.
#include <cstdlib>
#include <ctime>
#include <string>

#include "priority/journal.hpp"
#include "priority/meter.hpp"
#include "priority/usage.hpp"
#include "unit/test.hpp"

using namespace dovetail::priority;
using namespace std::string_literals;

namespace {

Seconds local(int year, int month, int day, int hour = 0) {
  std::tm date{
      .tm_hour = hour, .tm_mday = day, .tm_mon = month - 1, .tm_year = year - 1900, .tm_isdst = -1};
  return std::mktime(&date);
}

Seconds pass(Meter& meter, const MeteredJob& job, Seconds now) {
  return meter.read_all({&job, 1}, now).at(0).to_charge;
}

}  // namespace

TEST(usage_halves_in_a_half_life) {
  ck_assert_double_eq_tol(decay_over(kWeek, kWeek), 0.5, 1e-4);
  ck_assert(decay_over(kWeek, 0) == 1 && decay_over(-5, kWeek) == 1);
  ck_assert(decay_over(1000 * kWeek, 60) > 0);
}

TEST(periods_begin_at_local_midnight_also_when_daylight_saving_ends) {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  const Seconds long_sunday = local(2025, 10, 26, 23);
  ck_assert_int_eq(start_of_period(long_sunday, ResetPeriod::daily), local(2025, 10, 26));
  const Seconds saturday = local(2025, 11, 1, 9);
  ck_assert_int_eq(start_of_period(saturday, ResetPeriod::weekly), local(2025, 10, 26));
  ck_assert_int_eq(start_of_period(saturday, ResetPeriod::monthly), local(2025, 11, 1));
  ck_assert_int_eq(start_of_period(saturday, ResetPeriod::quarterly), local(2025, 10, 1));
  ck_assert_int_eq(start_of_period(saturday, ResetPeriod::yearly), local(2025, 1, 1));
  ck_assert_int_eq(start_of_period(saturday, ResetPeriod::never), 0);
}

TEST(the_journal_begins_as_the_stock_file_does) {
  const std::string stock = "\0\0\0\0\x01\x02\x03\xff\0\0\0\0\0\0\0\x09"s;
  const Journal journal{{.last_pass = 0x010203ff, .last_reset = 9}};
  ck_assert(decode(stock) == journal);
  ck_assert(encode(journal).starts_with(stock));
  ck_assert(!decode(stock.substr(0, 15)));
}

TEST(a_journal_that_is_cut_short_keeps_the_last_pass) {
  const Journal journal{{.last_pass = 60}, {.last_pass = 120, .receipts{{7, {50, 30}}}}};
  const std::string bytes = encode(journal);
  ck_assert(decode(bytes) == journal);
  for (std::size_t size = 16; size < bytes.size(); ++size) {
    ck_assert(decode(bytes.substr(0, size)) == Journal{{.last_pass = 120}});
  }
}

TEST(the_journal_rewinds_to_the_pass_before_usage_was_saved) {
  Journal journal;
  for (Seconds now = 60; now <= 6000; now += 60)
    record(journal, {.last_pass = now, .after_save = now / 300});
  ck_assert_uint_lt(journal.size(), 10);
  rewind(journal, 21);
  ck_assert_int_eq(journal.back().last_pass, 6000);
  rewind(journal, 20);
  rewind(journal, 19);
  ck_assert_int_eq(journal.back().last_pass, 5640);
}

TEST(an_end_that_was_saved_is_not_charged_again_but_a_lost_one_is) {
  const MeteredJob job{.id = 1, .run{.start = 50}, .end = 130, .end_reported = true};
  Meter saved({.last_pass = 100}, 130, 200);
  ck_assert_int_eq(pass(saved, job, 200), 0);
  Meter lost({.last_pass = 100}, 129, 200);
  ck_assert_int_eq(pass(lost, job, 200), 30);
  ck_assert_int_eq(pass(lost, job, 260), 0);
}

TEST(a_resize_that_was_saved_is_not_charged_again) {
  Meter meter({.last_pass = 100}, 150, 200);
  ck_assert_int_eq(pass(meter, {.id = 1, .run{.start = 50}, .resize_reported_at = 140}, 200), 60);
}

TEST(a_finished_job_is_not_charged_again_when_the_clock_steps_back) {
  const MeteredJob job{.id = 1, .run{.start = 100}, .end = 190};
  Meter meter({}, 0, 100);
  ck_assert_int_eq(pass(meter, job, 200), 90);
  for (const Seconds now : {120, 180, 240, 300}) ck_assert_int_eq(pass(meter, job, now), 0);
}

TEST(only_a_pass_counts_time_off_the_limit) {
  const MeteredJob job{.id = 1, .run{.start = 100}};
  Meter meter({}, 0, 100);
  pass(meter, job, 160);
  ck_assert_int_eq(meter.settle(job, 170).counted_off, 60);
  ck_assert_int_eq(meter.settle(job, 180).counted_off, 0);
}

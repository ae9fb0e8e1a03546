// Decay, resets, the journal, and the meter.
#include <cstdlib>
#include <ctime>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>

#include "priority/journal.hpp"
#include "priority/meter.hpp"
#include "priority/usage.hpp"
#include "unit/test.hpp"

using namespace dovetail::priority;

namespace {

Seconds local(int year, int month, int day, int hour = 0) {
  std::tm date{
      .tm_hour = hour, .tm_mday = day, .tm_mon = month - 1, .tm_year = year - 1900, .tm_isdst = -1};
  return std::mktime(&date);
}

Seconds pass(Meter& meter, const MeteredJob& job, Seconds now) {
  return meter.read_all({&job, 1}, now).at(0).to_charge;
}

std::string numbers(std::initializer_list<Seconds> values) {
  std::string bytes;
  for (const Seconds value : values) {
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
  }
  return bytes;
}

Settlement ended_at(Seconds until, std::int64_t after_save) {
  return {.job = 7,
          .run{.start = 50},
          .until = until,
          .ended = true,
          .tariff{3, 1, 0, 24.5, 0.5, {{1, 24}, {1001, 2}}},
          .after_save = after_save};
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
  const std::string stock = numbers({0x010203ff, 9});
  const Journal journal{Checkpoint{.last_pass = 0x010203ff, .last_reset = 9}};
  ck_assert(recover(stock, 1).journal == journal && !recover(stock, 1).damaged);
  ck_assert(encode(journal).starts_with(stock));
}

TEST(a_journal_of_version_1_still_opens) {
  const std::string bytes = numbers({120, 9}) + "dovetail journal 1\n" +
                            numbers({2, /**/ 60, 9, 4, 0, /**/ 120, 9, 5, 1, /**/ 7, 50, 30});
  ck_assert(recover(bytes, 6).journal == (Journal{Checkpoint{120, 9, 5, {{{7, 50}, 30}}}}));
  ck_assert(recover(bytes, 5).journal == (Journal{Checkpoint{60, 9, 4}}));
  ck_assert(!recover(bytes, 5).damaged && recover(bytes.substr(0, bytes.size() - 1), 5).damaged);
}

TEST(any_damage_is_noticed_and_never_charges_twice) {
  const Journal journal{Checkpoint{60, 9, 4}, ended_at(100, 5),
                        Checkpoint{120, 9, 5, {{{7, 50}, 30}}}};
  const std::string bytes = encode(journal);
  ck_assert(recover(bytes, 6).journal == Journal{journal.back()} && !recover(bytes, 6).damaged);
  const auto expect_damage = [](const std::string& harmed) {
    const Recovered found = recover(harmed, 6);
    ck_assert(found.damaged && found.journal == Journal{Checkpoint{}});
  };
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    expect_damage(std::string(at, '\0'));
    // Cut at Slurm's own two times, it cannot be told from Slurm's file.
    if (at != 16) expect_damage(bytes.substr(0, at));
    std::string flipped = bytes;
    flipped[at] ^= 1;
    expect_damage(flipped);
  }
  Meter meter({}, 150, 200);
  ck_assert_int_eq(pass(meter, {.id = 1, .run{.start = 50}}, 200), 50);
}

TEST(a_torn_last_entry_spares_what_came_before) {
  const Journal journal{Checkpoint{60, 9, 4}, ended_at(100, 5)};
  const Recovered found =
      recover(encode(journal) + encode_entry(ended_at(110, 5)).substr(0, 20), 5);
  ck_assert(found.damaged && found.journal == journal);
}

TEST(the_journal_keeps_the_pass_before_usage_was_saved_and_the_latest) {
  Journal journal;
  for (Seconds now = 60; now <= 6000; now += 60)
    record(journal, Checkpoint{.last_pass = now, .after_save = now / 3500});
  ck_assert(journal == (Journal{Checkpoint{3480, 0, 0}, Checkpoint{6000, 0, 1}}));
  rewind(journal, 1);
  ck_assert(journal == (Journal{Checkpoint{3480, 0, 0}}));
}

TEST(a_run_that_slurm_has_forgotten_is_charged_again_only_if_its_charge_was_lost) {
  const Journal journal{Checkpoint{60, 0, 4}, Checkpoint{90, 0, 5}, ended_at(100, 5)};
  for (const auto& [save, seconds] : {std::pair(5, 40), std::pair(6, 0)}) {
    const Journal rewound = recover(encode(journal), save).journal;
    Meter meter(std::get<Checkpoint>(rewound.front()), 70, 200);
    Seconds lost = 0;
    for (const Charge& charge : meter.replay(rewound, save)) {
      ck_assert(charge.tariff == ended_at(100, 5).tariff);
      lost += charge.seconds;
    }
    ck_assert_int_eq(lost, seconds);
    // Slurm's saved jobs may show the run as over, or as still going on.
    ck_assert_int_eq(Meter(meter).settle({.id = 7, .run{.start = 50}}, 200).to_charge, 100);
    ck_assert_int_eq(
        pass(meter, {.id = 7, .run{.start = 50}, .end = 100, .end_reported = true}, 200), 0);
  }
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

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "priority/fair_share.hpp"
#include "priority/journal.hpp"
#include "priority/meter.hpp"
#include "unit/property.hpp"

using namespace dovetail::priority;

namespace {

using Draws = std::vector<std::uint16_t>;

AccountTree tree_from(const Draws& draws) {
  AccountTree tree{Association{}};
  std::vector<std::size_t> accounts{0};
  for (const unsigned draw : draws) {
    const bool is_user = draw % 3 != 0;
    tree.push_back({.parent = accounts[draw / 3 % accounts.size()],
                    .shares = draw % 4,
                    .uses_parent = draw % 7 == 0,
                    .is_user = is_user});
    if (is_user) charge(tree, tree.size() - 1, draw % 5 * (draw % 11));
    if (!is_user) accounts.push_back(tree.size() - 1);
  }
  return tree;
}

// The association itself, or the account above it, that competes at the top level.
std::size_t at_the_top(const std::vector<Standing>& standings, std::size_t index) {
  while (standings[index].competes_in != 0) index = standings[index].competes_in;
  return index;
}

// One job as slurmctld treats it, beside a count of the seconds that it really ran.
struct Life {
  Seconds now = 1000;
  MeteredJob job{.id = 1, .run{.start = now}};
  Meter meter{{}, 0, now};
  Seconds ran = 0;
  Seconds charged = 0;
  Journal journal{Checkpoint{}};
  // Slurm's last save of the usage.
  std::int64_t save = 0;
  Seconds saved_at = 0;
  Seconds saved_usage = 0;

  void wait(Seconds seconds) {
    now += seconds;
    if (!job.run.suspended) ran += seconds;
  }

  void pass() {
    charged += meter.read_all({&job, 1}, now).at(0).to_charge;
    Checkpoint reached = meter.checkpoint();
    reached.after_save = save;
    record(journal, reached);
  }

  void settle() {
    const Settlement part{.job = job.id,
                          .run = job.run,
                          .until = job.end != 0 ? job.end : now,
                          .ended = job.end != 0,
                          .after_save = save};
    charged += meter.settle(job, now).to_charge;
    record(journal, part);
  }

  void suspend_or_resume() {
    if (!job.run.suspended) job.run.ran_before_suspension = seconds_run(job.run, now);
    job.run.suspended = !job.run.suspended;
    job.run.last_switch = now;
  }

  void resize() {
    if (!job.run.suspended) settle();
  }

  void requeue() {
    job.end = job.run.suspended ? job.run.last_switch : now;
    job.run.suspended = false;
    settle();
    job = {.id = 1, .run{.start = ++now}};
  }

  void save_usage() {
    ++save;
    saved_at = now;
    saved_usage = charged;
  }

  // The plugin makes a pass as soon as it is back.
  void crash() {
    journal = recover(encode(journal), save).journal;
    meter = Meter(std::get<Checkpoint>(journal.front()), saved_at, now);
    charged = saved_usage;
    for (const Charge& lost : meter.replay(journal, save)) charged += lost.seconds;
    pass();
  }
};

}  // namespace

TEST(fair_share_factors_lie_between_0_and_1) {
  check_property([](const Draws& draws) {
    const AccountTree tree = tree_from(draws);
    for (const auto algorithm :
         {Algorithm::fair_tree, Algorithm::classic, Algorithm::depth_oblivious}) {
      for (const Standing& standing : standings_of(tree, {.algorithm = algorithm})) {
        RC_ASSERT(standing.factor >= 0 && standing.factor <= 1);
        RC_ASSERT(!std::isnan(standing.level_fairshare));
      }
    }
  });
}

TEST(no_user_of_a_better_served_account_outranks_one_of_a_less_served) {
  check_property([](const Draws& draws) {
    const AccountTree tree = tree_from(draws);
    const std::vector<Standing> standings = standings_of(tree, {});
    const auto top = [&](std::size_t i) {
      return standings[at_the_top(standings, i)].level_fairshare;
    };
    for (std::size_t a = 1; a < tree.size(); ++a) {
      for (std::size_t b = 1; b < tree.size(); ++b) {
        if (!tree[a].is_user || !tree[b].is_user || top(a) <= top(b)) continue;
        RC_ASSERT(standings[a].factor >= standings[b].factor);
      }
    }
  });
}

TEST(each_second_is_charged_exactly_once) {
  check_property(
      [](const Draws& draws) {
        constexpr std::array kEvents{&Life::pass,    &Life::suspend_or_resume, &Life::resize,
                                     &Life::requeue, &Life::save_usage,        &Life::crash};
        Life life;
        life.pass();
        life.save_usage();
        for (const unsigned draw : draws) {
          life.wait(draw / kEvents.size() % 4);
          (life.*kEvents[draw % kEvents.size()])();
        }
        life.requeue();
        RC_ASSERT(life.charged == life.ran);
      },
      2000);
}

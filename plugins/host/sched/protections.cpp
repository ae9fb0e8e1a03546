#include "host/sched/protections.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "forecast/saved.hpp"
#include "host/slurm/log.hpp"

namespace dovetail::host {
namespace {

bool makes_promises(const Settings& settings) {
  return settings.policy == Settings::Ordering::promise;
}

/// All of it or nothing.
template <typename State>
void load_state(StateFile& file, State& state) {
  file.load_if_changed([&](const std::string& text) {
    State loaded;
    load_text(text, loaded);
    state = std::move(loaded);
  });
}

std::string cause_of(const BrokenPromise& broken) {
  switch (broken.cause) {
    case BrokenPromise::Cause::node_is_down:
      return "one of its nodes is down or drained";
    case BrokenPromise::Cause::job_has_changed:
      return "its time limit was raised";
    default:
      return "its slot is no longer free, or no longer fits it";
  }
}

void log_broken(const BrokenPromise& broken, std::uint64_t number) {
  const std::string instead =
      broken.instead < kNever ? "it is promised a start " +
                                    std::to_string(broken.instead - broken.promised) + " s later"
                              : "it has no promise now";
  log_info("the promise to JobId=" + std::to_string(broken.job) + " is broken, as " +
           cause_of(broken) + "; " + instead + " (" + std::to_string(number) + " broken in all)");
}

}  // namespace

Protections::Protections(const std::string& state_folder)
    : promises_file_(state_folder, "dovetail_promises", "waiting jobs get new promises"),
      delays_file_(state_folder, "dovetail_delays", "the delays of waiting jobs count anew") {}

void Protections::mark_overdue(Facts& facts, const Settings& settings) {
  load_state(delays_file_, delays_);
  if (makes_promises(settings) || delays_.overdue.empty()) return;
  for (JobFacts& job : facts.jobs) job.outlook.overdue = delays_.overdue.contains(job.id);
}

void Protections::add_fallbacks(Snapshot& snapshot, const Facts& facts, const Settings& settings,
                                const NodeSet& silent) {
  load_state(promises_file_, promises_);
  const Promises before = promises_;
  if (makes_promises(settings)) {
    std::uint64_t number = promises_.broken;
    std::set<JobId> broken;
    for (const BrokenPromise& each :
         keep_promises(snapshot, settings.promise_slack, promises_, silent)) {
      log_broken(each, ++number);
      broken.insert(each.job);
    }
    // A job may be out of the queue for a while, as when its partition is down. It then comes back
    // to its old fallback, or else its promise counts as broken.
    const bool has_same_nodes = before.nodes == promises_.nodes;
    for (const JobFacts& job : facts.jobs) {
      const bool waits = job.state == JobFacts::State::pending && job.priority != 0 &&
                         job.eligible_time <= facts.now;
      if (const auto old = before.by_job.find(job.id);
          waits && has_same_nodes && old != before.by_job.end() && !broken.contains(job.id))
        promises_.by_job.insert(*old);
    }
  } else {
    promises_.by_job.clear();
  }
  promises_are_saved_ &= promises_.by_job == before.by_job;
}

void Protections::note_starts(const Plan& plan) {
  if (promises_.by_job.empty()) return;
  promises_.note_starts(plan);
  promises_are_saved_ &= std::ranges::none_of(plan.bookings, &Booking::started);
}

bool Protections::note(const Snapshot& snapshot, const Plan& plan, const Settings& settings) {
  const std::set<JobId> before = delays_.overdue;
  const bool was_empty = delays_.by_job.empty();
  delays_.note(snapshot, makes_promises(settings) ? Plan{.now = plan.now} : plan,
               settings.promise_slack);
  delays_are_saved_ &= was_empty && delays_.by_job.empty();
  for (const JobId job : delays_.overdue) {
    if (before.contains(job)) continue;
    log_info("JobId=" + std::to_string(job) +
             " has been pushed back by PromiseSlack, and now goes first in its tier");
  }
  save_promises();
  return delays_.overdue != before;
}

void Protections::save_promises() {
  if (!std::exchange(promises_are_saved_, true)) promises_file_.save(saved_text(promises_));
}

void Protections::save(bool at_once) {
  save_promises();
  if (!at_once && !delays_file_.is_due()) return;
  if (!std::exchange(delays_are_saved_, true)) delays_file_.save(saved_text(delays_));
}

}  // namespace dovetail::host

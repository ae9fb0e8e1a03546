#include "host/sched/protections.hpp"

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
      return "a reservation, a higher tier, a changed job or an overrun has taken its slot";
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

void Protections::add_fallbacks(Snapshot& snapshot, const Settings& settings,
                                const NodeSet& silent) {
  load_state(promises_file_, promises_);
  const auto before = std::exchange(promises_.by_job, {});
  if (makes_promises(settings)) {
    promises_.by_job = before;
    std::uint64_t number = promises_.broken;
    for (const BrokenPromise& broken :
         keep_promises(snapshot, settings.promise_slack, promises_, silent))
      log_broken(broken, ++number);
  }
  promises_are_saved_ &= promises_.by_job == before;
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
  const bool has_changed = delays_.overdue != before;
  if (!promises_are_saved_ || has_changed || delays_file_.is_due()) save();
  return has_changed;
}

void Protections::save() {
  if (!std::exchange(promises_are_saved_, true)) promises_file_.save(saved_text(promises_));
  if (!std::exchange(delays_are_saved_, true)) delays_file_.save(saved_text(delays_));
}

}  // namespace dovetail::host

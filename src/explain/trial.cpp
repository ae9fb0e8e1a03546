#include "explain/trial.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>
#include <utility>

namespace dovetail::explain {

std::vector<Shift> shifts_between(const Agenda& today, const Agenda& trial) {
  // An array has a start for each of its tasks, in their order.
  std::unordered_map<JobId, std::deque<Seconds>> starts;
  for (const Item& item : today.waiting) starts[item.job->id].push_back(item.time.start);
  std::map<std::pair<std::string, std::string>, Shift> by_owner;
  for (const Item& item : trial.waiting) {
    std::deque<Seconds>& before = starts[item.job->id];
    if (before.empty()) continue;
    const Seconds gain = before.front() - item.time.start;
    before.pop_front();
    Shift& shift = by_owner[{item.job->user, item.job->account}];
    shift.user = item.job->user;
    shift.account = item.job->account;
    ++shift.jobs;
    shift.gain += gain;
    if (gain != 0) ++(gain > 0 ? shift.sooner : shift.later);
  }
  std::vector<Shift> shifts;
  for (const auto& [owner, shift] : by_owner) {
    if (shift.sooner + shift.later > 0) shifts.push_back(shift);
  }
  std::ranges::stable_sort(shifts, std::greater(), &Shift::gain);
  return shifts;
}

}  // namespace dovetail::explain

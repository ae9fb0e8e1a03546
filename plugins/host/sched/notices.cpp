#include "host/sched/notices.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "host/shared/learning.hpp"
#include "snapshot/site.hpp"
// Last: Slurm's macros have everyday names.
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

/// As in Slurm's own loop, the first job that waits for nodes in a partition or reservation waits
/// for Resources, and those behind it for Priority.
class Reasons {
 public:
  explicit Reasons(const Snapshot& snapshot) : snapshot_(snapshot) {}

  std::uint32_t of(const Booking& booking) {
    if (booking.wait == Wait::pool && snapshot_.pools[booking.pool].kind == Pool::Kind::licence) {
      return WAIT_LICENSES;
    }
    const bool waits_for_nodes = booking.wait == Wait::nodes && !waits_for_time(booking.entry);
    return waits_for_nodes ? first_or_behind(booking.entry) : std::uint32_t{WAIT_PRIORITY};
  }

  std::uint32_t of(const Omission& omission) const {
    return omission.cause == Omission::Cause::policy ? WAIT_PRIORITY : WAIT_RESOURCES;
  }

 private:
  [[nodiscard]] bool waits_for_time(std::uint32_t entry) const {
    return snapshot_.component_at(entry).not_before > snapshot_.now;
  }

  std::uint32_t first_or_behind(std::uint32_t entry) {
    const Component& job = snapshot_.component_at(entry);
    const bool first =
        blocked_.emplace(snapshot_.requests[job.request].partition, job.reservation).second;
    return first || snapshot_.alternative_at(entry).components.size() > 1 ? WAIT_RESOURCES
                                                                          : WAIT_PRIORITY;
  }

  const Snapshot& snapshot_;
  std::set<std::pair<std::uint32_t, std::int32_t>> blocked_;
};

/// A job with several shows the earliest.
void add_slot(const Booking& booking, const Snapshot& snapshot, Notice& notice) {
  if (notice.planned != 0 && booking.time.start >= notice.planned) return;
  notice.planned = booking.time.start;
  notice.nodes = node_names(booking.layout, snapshot);
}

}  // namespace

std::string node_names(const Layout& layout, const Snapshot& snapshot) {
  if (layout.size() == 1) return snapshot.nodes[layout.front().node].name;
  std::vector<const std::string*> names;
  for (const Share& share : layout) names.push_back(&snapshot.nodes[share.node].name);
  return ranged_names(names);
}

Notices notices_of(const WholePlan& whole) {
  const auto& [snapshot, plan] = whole;
  Reasons reasons(snapshot);
  Notices notices;
  notices.reserve(snapshot.queue.size());
  std::unordered_map<JobId, std::size_t> started;
  for (const Booking& booking : plan.bookings) {
    if (booking.started) {
      ++started[booking.job];
      continue;
    }
    const std::uint32_t reason = reasons.of(booking);
    Notice& notice = notices.try_emplace(booking.job, Notice{.reason = reason}).first->second;
    add_slot(booking, snapshot, notice);
    const WaitingJob& job = snapshot.waiting[snapshot.queue[booking.entry].job];
    notice.overdue = job.overdue;
    notice.submitted = snapshot.component_of(booking).rank.submit_time;
    if (const std::size_t task = value_or(started, booking.job, 0); task < job.fallbacks.size())
      notice.promised = job.fallbacks[task].promised;
  }
  for (const Omission& omission : plan.omissions)
    notices.try_emplace(omission.job, Notice{.reason = reasons.of(omission)});
  for (const Booking& booking : plan.after_dependencies)
    add_slot(booking, snapshot, notices[booking.job]);
  return notices;
}

Seconds add_times(Notices& notices, const Forecasts& forecasts, Settings::StartTimes shown) {
  constexpr Seconds kPatience = 5;
  Seconds again = kNever;
  const Seconds now = time(nullptr);
  const bool shows_likely = shown == Settings::StartTimes::likely && has_run_times();
  for (auto& [job, notice] : notices) {
    if (notice.planned == 0) continue;
    Outlook& outlook = notice.outlook = {.promised = notice.promised, .overdue = notice.overdue};
    notice.start = notice.promised != 0 ? notice.promised : notice.planned;
    if (const auto found = forecasts.find(job); found != forecasts.end()) {
      Forecast forecast = found->second;
      if (notice.promised != 0) forecast.limit_to(notice.promised);
      outlook.likely = forecast.likely;
      outlook.earliest = forecast.earliest;
      outlook.latest = forecast.latest;
      if (shows_likely) notice.start = std::max(now, forecast.likely);
    } else if (shows_likely && now < notice.submitted + kPatience) {
      again = std::min(again, notice.submitted + kPatience);
      notice.start = 0;
    }
    if (notice.start != notice.planned) outlook.planned = notice.planned;
  }
  return again;
}

}  // namespace dovetail::host

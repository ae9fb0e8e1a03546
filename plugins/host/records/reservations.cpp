#include "host/records/reservations.hpp"

#include <algorithm>

#include "host/release/release.hpp"
#include "host/slurm/records.hpp"
#include "model/recurrence.hpp"

namespace dovetail::host {
namespace {

bool has_flag(const slurmctld_resv_t& record, std::uint64_t flag) {
  return (record.flags & flag) != 0;
}

/// A floating reservation keeps its distance from now.
Interval floating_window(const slurmctld_resv_t& record, Seconds now) {
  const Seconds start = now + record.start_time;
  if (record.duration == INFINITE) return {start, start + kYear};
  if (record.duration != 0 && record.duration != NO_VAL)
    return {start, start + record.duration * kMinute};
  return {std::min<Seconds>(start, record.end_time), record.end_time};
}

Reservation read_reservation(const slurmctld_resv_t& record, Seconds now) {
  Reservation reservation;
  reservation.name = view(record.name);
  reservation.windows =
      has_flag(record, RESERVE_FLAG_TIME_FLOAT)
          ? std::vector{floating_window(record, now)}
          : recurring_windows(
                {std::min(record.start_time_first, record.start_time), record.end_time},
                recurrence_of(record));
  reservation.nodes = node_set(record.node_bitmap);
  if ((record.ctld_flags & RESV_CTLD_FULL_NODE) == 0) {
    for (const NodeIndex node : reservation.nodes)
      reservation.cores.push_back(reserved_cores(record, node));
  }
  reservation.maintenance = has_flag(record, RESERVE_FLAG_MAINT);
  reservation.may_overlap = has_flag(record, RESERVE_FLAG_OVERLAP);
  reservation.flex = has_flag(record, RESERVE_FLAG_FLEX);
  reservation.any_nodes = has_flag(record, RESERVE_FLAG_ANY_NODES);
  reservation.overrun =
      slurm_conf.resv_over_run == INFINITE16 ? kYear : slurm_conf.resv_over_run * kMinute;
  reservation.max_start_delay = record.max_start_delay;
  return reservation;
}

}  // namespace

void read_reservations(LiveSnapshot& live, ClaimReader& claims) {
  Snapshot& snapshot = live.snapshot;
  for (const slurmctld_resv_t* record : each<slurmctld_resv_t>(resv_list)) {
    snapshot.reservations.push_back(read_reservation(*record, snapshot.now));
    snapshot.reservations.back().licences = claims.licences(record->license_list);
    live.ages |= has_flag(*record, RESERVE_FLAG_TIME_FLOAT);
  }
}

std::int32_t position_of(const slurmctld_resv_t* reservation, const Snapshot& snapshot) {
  if (reservation == nullptr) return kNoReservation;
  const auto found =
      std::find_if(snapshot.reservations.begin(), snapshot.reservations.end(),
                   [&](const Reservation& each) { return each.name == view(reservation->name); });
  return found == snapshot.reservations.end()
             ? kNoReservation
             : static_cast<std::int32_t>(found - snapshot.reservations.begin());
}

}  // namespace dovetail::host

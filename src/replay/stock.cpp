#include "replay/stock.hpp"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "plan/slot_finder.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

class Cycle {
 public:
  explicit Cycle(const Snapshot& snapshot) : finder(snapshot, policy_) {}

  void book(const Component& job, Booking booking) {
    finder.victims().note(booking.victims);
    finder.calendar().book(occupation_of(job, bookings_.emplace_back(std::move(booking))));
  }

  [[nodiscard]] std::vector<Booking> starts() const {
    std::vector<Booking> starts;
    std::ranges::copy_if(bookings_, std::back_inserter(starts), &Booking::started);
    return starts;
  }

 private:
  const BackfillPolicy policy_;
  /// The calendar points into them.
  std::deque<Booking> bookings_;

 public:
  SlotFinder finder;
};

Booking started(Slot slot, const Component& job, std::uint32_t entry) {
  slot.booking.job = job.id;
  slot.booking.entry = entry;
  slot.booking.started = true;
  return std::move(slot.booking);
}

}  // namespace

Stock stock_from(const SlurmOptions& options) {
  const std::string parameters = text::lower(options.text("SchedulerParameters"));
  // Slurm too takes the default for a value that it cannot use.
  const auto read = [&]<typename Number>(std::string_view name, Number& value,
                                         std::int64_t unit = 1) {
    for (const std::string_view item : text::split(parameters, ",")) {
      if (!item.starts_with(name)) continue;
      const std::int64_t number = text::whole_number(item.substr(name.size())).value_or(0);
      if (number > 0 && number <= kUnlimited) value = static_cast<Number>(number * unit);
    }
  };
  Stock stock;
  read("bf_interval=", stock.interval);
  read("bf_window=", stock.window, kMinute);
  read("bf_resolution=", stock.resolution);
  read("bf_max_job_test=", stock.max_job_test);
  read("bf_max_job_user=", stock.max_job_user);
  read("bf_max_job_part=", stock.max_job_part);
  read("default_queue_depth=", stock.queue_depth);
  if (parameters.find("bf_interval=-1") != std::string::npos ||
      options.text("SchedulerType") == "sched/builtin") {
    stock.interval = 0;
  }
  return stock;
}

std::vector<Booking> starts_in_order(const Snapshot& snapshot,
                                     const std::vector<PartitionFacts>& partitions) {
  Cycle cycle(snapshot);
  std::vector<bool> blocked(partitions.size());
  NodeSet closed;
  for (std::uint32_t entry = 0; entry < snapshot.queue.size(); ++entry) {
    const Component& job = snapshot.component_at(entry);
    const std::uint32_t partition = snapshot.requests[job.request].partition;
    if (blocked[partition] || !cycle.finder.may_start_now(job)) continue;
    if (auto slot = cycle.finder.find(job, {.until = snapshot.now, .excluded = &closed})) {
      cycle.book(job, started(std::move(*slot), job, entry));
      continue;
    }
    blocked[partition] = true;
    NodeSet both;
    std::ranges::set_union(closed, partitions[partition].nodes, std::back_inserter(both));
    closed = std::move(both);
  }
  return cycle.starts();
}

std::vector<Booking> starts_by_backfill(const Snapshot& snapshot, const Stock& stock,
                                        bool whole_nodes) {
  Cycle cycle(snapshot);
  std::map<std::uint32_t, std::size_t> by_user;
  std::map<std::uint32_t, std::size_t> by_partition;
  std::size_t tested = 0;
  for (std::uint32_t entry = 0; entry < snapshot.queue.size() && tested < stock.max_job_test;
       ++entry) {
    const Component& job = snapshot.component_at(entry);
    std::size_t& of_user = by_user[job.owner.user];
    std::size_t& of_partition = by_partition[snapshot.requests[job.request].partition];
    const auto is_full = [](std::size_t count, std::size_t most) {
      return most > 0 && count >= most;
    };
    // A job that a limit holds back is passed over, and books nothing.
    if (is_full(of_user, stock.max_job_user) || is_full(of_partition, stock.max_job_part) ||
        !cycle.finder.may_start_now(job)) {
      continue;
    }
    ++tested;
    ++of_user;
    ++of_partition;
    std::optional<Slot> slot = cycle.finder.find(job, {.until = snapshot.now + stock.window});
    if (!slot) continue;
    Booking& booking = slot->booking;
    if (booking.time.start == snapshot.now) {
      cycle.book(job, started(std::move(*slot), job, entry));
      continue;
    }
    if (whole_nodes) {
      for (Share& share : booking.layout) share.taken = snapshot.nodes[share.node].capacity;
      const Seconds start =
          std::max(snapshot.now, booking.time.start - booking.time.start % stock.resolution);
      booking.time = {start, std::max(start + stock.resolution,
                                      booking.time.end - booking.time.end % stock.resolution)};
    }
    booking.victims.clear();
    cycle.book({.owner = job.owner, .reservation = job.reservation}, std::move(booking));
  }
  return cycle.starts();
}

}  // namespace dovetail::replay

#pragma once

#include <cstdint>
#include <limits>

#include "model/job.hpp"
#include "model/resources.hpp"
#include "model/time.hpp"
#include "plan/steps.hpp"

namespace dovetail {

/// Who is on a node, in one respect: which user, or which service class.
struct Tenant {
  static constexpr std::uint32_t kNobody = (1U << 31U) - 1;
  static constexpr std::uint32_t kSeveral = kNobody - 1;

  std::uint32_t id : 31 = kNobody;
  std::uint32_t exclusive : 1 = 0;

  static Tenant of(std::uint32_t id, bool exclusive) {
    return {(id % kSeveral) & kNobody, exclusive ? 1U : 0U};
  }
  [[nodiscard]] bool admits(Tenant guest) const {
    return id == kNobody || id == guest.id || (exclusive == 0 && guest.exclusive == 0);
  }
  void add(Tenant guest) {
    if (guest.id == kNobody) return;
    id = id == kNobody || id == guest.id ? guest.id : kSeveral;
    exclusive |= guest.exclusive;
  }
  bool operator==(const Tenant&) const = default;
};

struct Tenancy {
  Tenant user;
  Tenant service_class;

  static Tenancy of(const Owner& owner) {
    return {Tenant::of(owner.user, owner.excludes_other_users),
            Tenant::of(static_cast<std::uint32_t>(owner.service_class + 1),
                       owner.excludes_other_classes)};
  }
  [[nodiscard]] bool admits(const Tenancy& guest) const {
    return user.admits(guest.user) && service_class.admits(guest.service_class);
  }
  void add(const Tenancy& guest) {
    user.add(guest.user);
    service_class.add(guest.service_class);
  }
  bool operator==(const Tenancy&) const = default;
};

/// What a node has left, at one time or throughout an interval.
struct Room {
  Resources free;
  Tenancy tenancy;

  [[nodiscard]] bool holds(const Resources& need, const Tenancy& guest) const {
    return free.covers(need) && tenancy.admits(guest);
  }
  bool operator==(const Room&) const = default;
};

/// One node's future. Room is only ever taken, never given back, which the hole index relies on.
class Timeline {
 public:
  Timeline(Seconds now, const Resources& capacity) : steps_(now, {capacity, {}}) {}

  void take(Interval time, const Resources& taken, const Tenancy& guest = {}) {
    steps_.update(time, [&](Room& room) {
      room.free.take(taken);
      room.tenancy.add(guest);
      // Who fills a node is of no interest, and forgetting it lets full steps merge.
      if (room.free.cores == 0) room = {};
    });
  }

  void close(Interval time) {
    steps_.update(time, [](Room& room) { room = {}; });
  }

  /// What is free for all of the interval.
  [[nodiscard]] Room room(Interval time) const {
    std::size_t position = steps_.at(time.start);
    // Two locals stay in registers, where the result would not.
    Resources free = steps_[position].value.free;
    Tenancy tenancy = steps_[position].value.tenancy;
    for (++position; position < steps_.size() && steps_[position].start < time.end; ++position) {
      free.limit_to(steps_[position].value.free);
      tenancy.add(steps_[position].value.tenancy);
    }
    return {free, tenancy};
  }

  /// How long the node goes on holding this need, but no later than time.end.
  [[nodiscard]] Seconds holds_until(Interval time, const Resources& need,
                                    const Tenancy& guest) const {
    return steps_.holds_until(time.start, time.end,
                              [&](const Room& room) { return room.holds(need, guest); });
  }

  /// Since when this many cores have been free, looking back a few steps from the given time.
  [[nodiscard]] Seconds free_since(Seconds time, std::int32_t cores) const {
    constexpr std::size_t kStepsBack = 8;
    std::size_t position = steps_.at(time);
    const std::size_t furthest = position - std::min(position, kStepsBack);
    while (position > furthest && steps_[position - 1].value.free.cores >= cores) --position;
    return steps_[position].start;
  }

  /// Whether the node may hold something in this step that it could not hold in the one before.
  [[nodiscard]] bool gains_at(std::size_t step) const {
    if (step == 0) return true;
    const Room& before = steps_[step - 1].value;
    return !before.free.covers(steps_[step].value.free) ||
           before.tenancy != steps_[step].value.tenancy;
  }

  /// When the node last gained room, at or before this time.
  [[nodiscard]] Seconds last_gain(Seconds time) const {
    std::size_t step = steps_.at(time);
    while (!gains_at(step)) --step;
    return steps_[step].start;
  }

  [[nodiscard]] const Steps<Room>& steps() const { return steps_; }

 private:
  Steps<Room> steps_;
};

}  // namespace dovetail

#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "plan/hole_list.hpp"
#include "plan/hole_scale.hpp"
#include "plan/timeline.hpp"

namespace dovetail {

/// The holes of a group of like nodes. One index serves jobs of all sizes.
class HoleIndex {
 public:
  struct Member {
    NodeIndex node = 0;
    const Timeline* timeline = nullptr;
  };

  /// The members come cheapest first, and their timelines must outlive the index. On a large
  /// cluster, many holes are shorter than any job: those below `shortest` are left out.
  HoleIndex(const std::vector<Member>& members, HoleScale scale, Seconds shortest);

  /// Notes that a member's timeline has lost room during this time.
  void note_change(std::uint32_t member, Interval time);
  /// Lists the holes anew where the timelines have changed.
  void update();

  [[nodiscard]] const HoleScale& scale() const { return scale_; }
  [[nodiscard]] bool serves(Counters counters, Seconds duration) const {
    return counters == scale_.counters() && ticks_in(duration) >= shortest_;
  }
  /// The holes that are open to all.
  HoleList& open_holes() { return open_; }
  /// Those beside a class or a user that keeps its nodes to itself. Null if the guest has none.
  HoleList* holes_kept_for(const Tenancy& guest);

 private:
  /// Room that is open to all, and room that is open to one keeper, from some step on.
  struct Outlook {
    Lengths open{};
    Lengths kept{};
    std::uint32_t keeper = Tenant::kNobody;

    [[nodiscard]] Ticks longest() const { return (keeper == Tenant::kNobody ? open : kept)[0]; }
  };
  struct Listed {
    Seconds start = 0;
    std::uint32_t keeper = Tenant::kNobody;
    Lengths* lengths = nullptr;
  };
  /// One that is still to be listed.
  struct Found {
    Lengths lengths;
    Seconds start = 0;
    std::uint32_t keeper = Tenant::kNobody;
  };
  struct Entry {
    Member member;
    /// Empty while its holes are up to date.
    Interval changed;
    /// By start, and the open one first.
    std::vector<Listed> listed;
  };

  void step_back(Outlook& outlook, const Room& room, Interval time) const;
  void relist(std::uint32_t member);
  void replace(std::uint32_t member, std::span<const Listed> old);
  HoleList& list_of(std::uint32_t keeper);

  HoleScale scale_;
  Ticks shortest_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> changed_;
  HoleList open_;
  std::unordered_map<std::uint32_t, HoleList> kept_;
  /// Scratch space, kept to save allocations.
  std::vector<Found> found_;
  std::vector<Listed> fresh_;
};

}  // namespace dovetail

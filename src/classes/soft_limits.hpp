#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "classes/sizes.hpp"
#include "model/snapshot.hpp"

namespace dovetail {

/// Counts jobs against the soft limits of their user, account and class.
class SoftLimits {
 public:
  /// It begins with the running jobs.
  explicit SoftLimits(const Snapshot& snapshot);

  /// How many jobs of this size are still within all of the owner's limits.
  std::int64_t room(const Owner& owner, const JobSize& size);
  void count(const Owner& owner, std::int64_t jobs, const JobSize& size);

  /// How many more of the owner's waiting jobs may hold bookings.
  std::int64_t room_to_book(const Owner& owner);
  void count_booked(const Owner& owner, std::int64_t jobs);

 private:
  using Scope = SoftLimit::Scope;

  struct Tally {
    const SoftLimit* limit = nullptr;
    std::int64_t jobs = 0;
    std::int64_t booked = 0;
    JobSize size;
  };

  std::array<Tally*, 3> tallies(const Owner& owner);
  Tally* tally(Scope scope, std::uint32_t subject);

  const Snapshot& snapshot_;
  std::map<std::pair<Scope, std::string>, const SoftLimit*> limits_;
  std::map<std::pair<Scope, std::uint32_t>, Tally> tallies_;
};

}  // namespace dovetail

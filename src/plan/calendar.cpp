#include "plan/calendar.hpp"

#include <algorithm>

namespace dovetail {

void Calendar::promise(const Occupation& occupation) {
  for (const Share& share : occupation.layout) {
    first_promised_[share.node] = std::min(first_promised_[share.node], occupation.time.start);
  }
}

Board& Calendar::board(const View& view) {
  auto found = boards_.find(view);
  if (found == boards_.end()) found = boards_.emplace(view, Follower{{snapshot_, view}}).first;
  Follower& follower = found->second;
  for (; follower.entries_seen < entries_.size(); ++follower.entries_seen) {
    follower.board.occupy(entries_[follower.entries_seen]);
  }
  return follower.board;
}

}  // namespace dovetail

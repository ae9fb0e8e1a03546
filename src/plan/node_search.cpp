#include "plan/node_search.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <tuple>

#include "placement/chooser.hpp"

namespace dovetail {
namespace {

/// For one node's share in the future, only this many nodes are compared.
constexpr std::size_t kTiesCompared = 32;

/// With service classes, indexes are kept for 1, 4, 16 ... cores.
constexpr std::int32_t kClassLevelRatio = 4;

/// Keeps the nodes that gained room last, and of those the cheapest and then the lowest.
void keep_first_ties(const Availability& availability, Seconds start, bool fresh_alone,
                     std::vector<Offer>& offers) {
  if (start == availability.snapshot().now) return;
  const auto rank = [&](const Offer& offer) {
    return std::tuple(!offer.required, start - availability.timeline(offer.node).last_gain(start),
                      offer.cost, offer.node);
  };
  const auto is_fresh = [&](const Offer& offer) { return std::get<1>(rank(offer)) == 0; };
  if (fresh_alone && std::ranges::any_of(offers, is_fresh)) {
    std::erase_if(offers, std::not_fn(is_fresh));
  }
  const std::size_t most =
      kTiesCompared + static_cast<std::size_t>(std::ranges::count(offers, true, &Offer::required));
  if (offers.size() <= most) return;
  std::ranges::nth_element(offers, offers.begin() + static_cast<std::ptrdiff_t>(most), {}, rank);
  offers.resize(most);
}

/// Keeps the two leading bits, so that jobs of similar size share an index.
std::int32_t rounded_down(std::int32_t amount) {
  const auto bits = static_cast<std::uint32_t>(amount);
  const std::uint32_t top = std::bit_floor(bits);
  return static_cast<std::int32_t>(bits & (top | top >> 1U));
}

Sweep::Subject subject_of(const Availability& availability, const NodeQuery& query, Level level) {
  level.need.memory_mb = 0;
  level.need.cores = rounded_down(level.need.cores);
  // Most holes beside a job are closed to other classes, so each class has indexes of its own, and
  // coarser ones to keep their number down. An idle node is open to all.
  if (!availability.snapshot().classes.empty() && !level.whole_node) {
    level.service_class = query.tenancy.service_class;
    std::int32_t cores = 1;
    while (cores <= level.need.cores / kClassLevelRatio) cores *= kClassLevelRatio;
    level.need.cores = std::min(cores, level.need.cores);
  }
  return {&query.shape->shape, level, query.tenancy, query.duration, query.excluded};
}

/// Whether any job with this shape would get the same answer.
bool is_general(const Availability& availability, const NodeQuery& query) {
  return query.excluded == nullptr && query.preferences.max_switches == 0 &&
         availability.treats_alike(query.tenancy);
}

}  // namespace

Offer offer_of(const Availability& availability, const NodeQuery& query, NodeIndex node,
               Seconds start) {
  const Timeline& timeline = availability.timeline(node);
  const Interval time{start, start + query.duration};
  const Room room = timeline.room(time);
  // Tenants who follow each other may each admit a guest that they would not admit together.
  const bool welcome = room.tenancy.admits(query.tenancy) ||
                       timeline.holds_until(time, {}, query.tenancy) == time.end;
  const bool admitted = welcome && (query.excluded == nullptr || !contains(*query.excluded, node));
  return {node,
          admitted
              ? capacity_for(query.shape->shape, availability.snapshot().nodes[node], room.free)
              : 0,
          room.free,
          availability.cost(node),
          timeline.free_since(start, room.free.cores),
          contains(*query.required, node)};
}

std::optional<Placement> NodeSearch::earliest(Availability& availability, const NodeQuery& query) {
  availability.trim();
  LowerBounds& bounds = availability.bounds(query.shape->shape, query.tenancy);
  const Seconds bound = bounds.at_least(query.duration, availability.snapshot().now);
  if (bound > query.until || bound >= kNever) return std::nullopt;
  std::optional<Placement> found = scan(availability, query, std::max(bound, query.from));
  if (query.from <= bound && is_general(availability, query)) {
    bounds.note(query.duration, found ? found->start : std::min(query.until + 1, kNever));
  }
  return found;
}

std::optional<Placement> NodeSearch::scan(Availability& availability, const NodeQuery& query,
                                          Seconds from) {
  const Shape& shape = query.shape->shape;
  const bool has_remainder = shape.remainder_tasks > 0;
  blocks_.begin(availability, subject_of(availability, query, query.shape->block_level), from);
  for (Seconds start = blocks_.next_time(); start <= query.until && start < kNever;) {
    blocks_.advance_to(start);
    Seconds next = kNever;
    if (has_the_blocks(query)) {
      std::optional<Layout> layout = choose(availability, query, start);
      if (layout) return Placement{start, std::move(*layout)};
      if (has_remainder) next = remainder_.next_time();
    }
    start = std::min(next, blocks_.next_time());
  }
  return std::nullopt;
}

/// A cheap test that rules out nearly every time at which there is no layout.
bool NodeSearch::has_the_blocks(const NodeQuery& query) const {
  const Shape& shape = query.shape->shape;
  const BlockCounts& counts = blocks_.blocks();
  const std::int32_t holder = shape.remainder_tasks > 0 ? 1 : 0;
  if (counts.nodes() + holder < shape.min_nodes) return false;
  if (counts.held_by_largest(shape.max_nodes) < shape.blocks) return false;
  return std::count_if(query.required->begin(), query.required->end(),
                       [&](NodeIndex node) { return !blocks_.has_room(node); }) <= holder;
}

std::optional<Layout> NodeSearch::choose(Availability& availability, const NodeQuery& query,
                                         Seconds start) {
  const Shape& shape = query.shape->shape;
  const auto choose_among = [&](const std::vector<Offer>& holders) -> std::optional<Layout> {
    std::vector<Offer> offers = offers_;
    offers.insert(offers.end(), holders.begin(), holders.end());
    if (std::ranges::count(offers, true, &Offer::required) < std::ssize(*query.required)) {
      return std::nullopt;
    }
    return choose_layout(shape, availability.snapshot().nodes, offers, query.preferences);
  };
  offers_.clear();
  for (const NodeIndex node : blocks_.seen()) {
    if (blocks_.has_room(node)) offers_.push_back(offer_of(availability, query, node, start));
  }
  if (shape.remainder_tasks == 0) {
    if (shape.max_nodes == 1 && query.required->empty()) {
      std::erase_if(offers_, [&](const Offer& offer) { return offer.tasks < shape.tasks(); });
      keep_first_ties(availability, start, true, offers_);
    }
    return choose_among({});
  }
  Sweep::Subject subject = subject_of(availability, query, query.shape->remainder_level);
  subject.for_remainder = true;
  remainder_.begin(availability, subject, start);
  remainder_.advance_to(start);
  std::vector<Offer> holders;
  for (const NodeIndex node : remainder_.seen()) {
    if (!remainder_.has_room(node) || blocks_.has_room(node)) continue;
    holders.push_back(offer_of(availability, query, node, start));
  }
  std::vector<Offer> first = holders;
  keep_first_ties(availability, start, false, first);
  std::optional<Layout> layout = choose_among(first);
  return layout || first.size() == holders.size() ? layout : choose_among(holders);
}

}  // namespace dovetail

// The chooser against brute force.
#include <optional>
#include <string>
#include <vector>

#include "placement/chooser.hpp"
#include "placement/packing.hpp"
#include "placement/room_tally.hpp"
#include "unit/dice.hpp"
#include "unit/plan_checker.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

Shape random_shape(Dice& dice) {
  Shape shape;
  shape.block_tasks = dice.roll(1, 4);
  shape.blocks = dice.roll(1, 6);
  if (dice.one_in(2)) shape.remainder_tasks = dice.roll(0, shape.block_tasks - 1);
  shape.remainder_alone = dice.one_in(4);
  if (shape.remainder_alone || dice.one_in(4)) {
    shape.max_blocks_per_node = shape.remainder_alone ? 1 : dice.roll(1, 3);
  }
  if (dice.one_in(3)) shape.min_nodes = dice.roll(1, 4);
  if (dice.one_in(3)) shape.max_nodes = shape.min_nodes + dice.roll(0, 2);
  shape.most_nodes = dice.one_in(8);
  return shape;
}

std::string broken_rule(const Shape& shape, const std::vector<Offer>& offers,
                        const Layout& layout) {
  unsigned subset = 0;
  int tasks = 0;
  int remainders = 0;
  for (const Share& share : layout) {
    const int spare = share.tasks % shape.block_tasks;
    if (share.tasks < 1 || share.tasks > offers.at(share.node).tasks) return "a share does not fit";
    if (spare != 0 && spare != shape.remainder_tasks) return "a block is broken";
    if (share.tasks / shape.block_tasks > shape.max_blocks_per_node) return "too many blocks";
    if (spare != 0 && shape.remainder_alone && share.tasks != spare) return "remainder not alone";
    remainders += spare != 0 ? 1 : 0;
    tasks += share.tasks;
    subset |= 1U << share.node;
  }
  if (tasks != shape.tasks() || remainders > 1) return "the shares do not add up";
  return subset_holds(shape, offers, subset) ? "" : "the nodes will not do";
}

std::string chooser_trial(Dice& dice) {
  const Shape shape = random_shape(dice);
  const int leaves = dice.one_in(2) ? 1 : 4;
  const int weights = dice.one_in(2) ? 1 : 3;
  std::vector<Node> nodes(dice.roll(1, 7));
  std::vector<Offer> offers;
  for (Node& node : nodes) {
    node.capacity.cores = 12;
    node.leaf_switch = dice.roll(1, leaves);
    node.weight = dice.roll(1, weights);
    const Resources free{dice.roll(0, 12)};
    offers.push_back({static_cast<NodeIndex>(offers.size()), capacity_for(shape, node, free), free,
                      node_cost(node), dice.roll(0, 2), dice.one_in(12)});
  }
  std::optional<LayoutCost> best;
  for (unsigned subset = 1; subset < 1U << nodes.size(); ++subset) {
    if (!subset_holds(shape, offers, subset)) continue;
    Layout layout;
    for (NodeIndex node = 0; node < nodes.size(); ++node) {
      if ((subset >> node & 1U) != 0) layout.push_back({node});
    }
    const LayoutCost cost = cost_of(layout, shape, nodes);
    if (!best || cost < *best) best = cost;
  }

  const auto layout = choose_layout(shape, nodes, offers, {.least_loaded = dice.one_in(4)});
  if (layout.has_value() != best.has_value()) return best ? "missed a layout" : "made one up";
  if (!layout) return "";
  const LayoutCost cost = cost_of(*layout, shape, nodes);
  // Leaves are taken by their room, which a node count or a remainder can make the wrong order.
  const bool room_decides =
      shape.min_nodes == 1 && shape.max_nodes == kUnlimited && shape.remainder_tasks == 0;
  if (room_decides && cost.switches != best->switches) return "more switches than needed";
  if (leaves == 1 && cost.highest_node_cost != best->highest_node_cost) return "too high a weight";
  if (leaves == 1 && weights == 1 && cost.nodes != best->nodes) return "not the best node count";
  return broken_rule(shape, offers, *layout);
}

/// Room comes and goes, as in a search. Counts the cases that only a bond between nodes rules out.
std::string tally_trial(Dice& dice, int& ruled_out) {
  Shape shape = random_shape(dice);
  shape.contiguous = dice.one_in(4);
  if (dice.one_in(2)) shape.locality = {dice.roll(0, 2) * 2, dice.roll(1, 2), dice.roll(1, 2)};
  if (shape.locality && dice.one_in(3)) {
    shape.locality->segment_nodes = dice.roll(1, 2);
    shape.max_nodes = shape.min_nodes = 2 * dice.roll(1, 2);
  }
  const Preferences preferences{.max_switches = dice.roll(0, 2)};
  std::vector<Node> nodes(12);
  std::vector<Offer> offers;
  for (Node& node : nodes) {
    node.capacity.cores = 12;
    node.leaf_switch = dice.roll(1, 4);
    node.topology_block = static_cast<std::int32_t>(offers.size() / 2);
    offers.push_back({static_cast<NodeIndex>(offers.size())});
  }
  RoomTally tally;
  tally.begin(shape, nodes, preferences);
  for (int change = 0; change < 25; ++change) {
    const auto in_blocks = [&](const Offer& each) {
      return each.tasks < shape.block_tasks ? 0 : each.tasks;
    };
    Offer& offer = offers[dice.roll(0, 11)];
    const std::int32_t before = in_blocks(offer);
    offer.free.cores = dice.one_in(3) ? 0 : dice.roll(1, 8);
    offer.tasks = capacity_for(shape, nodes[offer.node], offer.free);
    tally.add(offer.node, in_blocks(offer) - before);
    const std::optional<Layout> layout = choose_layout(shape, nodes, offers, preferences);
    if (!tally.may_hold_job()) {
      if (layout) return "a layout is ruled out";
      ruled_out += can_pack(shape, offers) ? 1 : 0;
    }
    for (const Share& share : layout.value_or(Layout{})) {
      if (!tally.may_lie_on(share.node)) return "a node of the layout is ruled out";
    }
  }
  return "";
}

}  // namespace

TEST(the_tally_of_room_rules_out_no_layout) {
  int ruled_out = 0;
  check_trials(2000, [&](Dice& dice) { return tally_trial(dice, ruled_out); });
  ck_assert_int_gt(ruled_out, 2000);
}

TEST(the_chooser_agrees_with_brute_force) { check_trials(5000, chooser_trial); }

// Which hole indexes a view keeps, and which of them a search reads.
#include <algorithm>

#include "plan/availability.hpp"

namespace dovetail {

const Availability::Indexing& Availability::indexing() {
  std::optional<Indexing>& shared = base_ != nullptr ? base_->indexing_ : indexing_;
  if (!shared) shared = Indexing{NodeGroups(snapshot_), QueueNeeds(snapshot_)};
  return *shared;
}

std::span<const Availability::Source> Availability::sources(const NodeSet& nodes) {
  const auto [known, is_new] = sources_.try_emplace(&nodes);
  if (!is_new) return known->second;
  const NodeGroups& groups = indexing().groups;
  // For each group, the part that only this view holds and the part that the default view holds.
  struct Part {
    std::size_t listed = 0;
    std::size_t wanted = 0;
    NodeIndex sample = 0;
  };
  std::vector<Part> own(groups.size());
  std::vector<Part> others(groups.size());
  for (const NodeIndex node : nodes) {
    const bool is_own = base_ != nullptr && position_of(node) != kNotHeld;
    Part& part = (is_own ? own : others)[groups.group_of(node)];
    ++part.wanted;
    part.sample = node;
  }
  if (base_ != nullptr) {
    for (const NodeIndex node : nodes_) ++own[groups.group_of(node)].listed;
  }
  const auto add = [&](Availability* owner, std::uint32_t index, const Part& part) {
    if (part.wanted == 0) return;
    known->second.push_back({owner, index, part.sample, part.wanted == part.listed});
  };
  for (std::uint32_t group = 0; group < groups.size(); ++group) {
    const std::uint32_t index = groups.index_for(nodes, group);
    others[group].listed = groups.members(index).size();
    add(this, group, own[group]);
    add(base_ != nullptr ? base_ : this, index, others[group]);
  }
  return known->second;
}

HoleIndex& Availability::index(std::uint32_t number) {
  if (indexes_.size() <= number) indexes_.resize(number + 1);
  std::unique_ptr<HoleIndex>& index = indexes_[number];
  if (!index) index = make_index(number);
  index->update();
  return *index;
}

std::unique_ptr<HoleIndex> Availability::make_index(std::uint32_t number) {
  const auto& [groups, needs] = indexing();
  std::vector<std::pair<std::uint64_t, std::uint32_t>> by_cost;
  if (base_ == nullptr) {
    for (const NodeIndex node : groups.members(number)) by_cost.emplace_back(cost(node), node);
  } else {
    for (std::uint32_t own = 0; own < nodes_.size(); ++own) {
      if (groups.group_of(nodes_[own]) == number) by_cost.emplace_back(cost(nodes_[own]), own);
    }
  }
  std::ranges::sort(by_cost);
  std::vector<HoleIndex::Member> members;
  members.reserve(by_cost.size());
  for (const auto& [price, own] : by_cost) members.push_back({nodes_[own], &timelines_[own]});
  auto index = std::make_unique<HoleIndex>(snapshot_, members, needs);
  for (std::uint32_t member = 0; member < by_cost.size(); ++member) {
    Listing& listing = listings_[by_cost[member].second];
    if (listing.index != nullptr) {
      further_listings_.push_back(listing);
      listing.next = static_cast<std::uint32_t>(further_listings_.size() - 1);
    }
    listing.index = index.get();
    listing.member = member;
  }
  return index;
}

}  // namespace dovetail

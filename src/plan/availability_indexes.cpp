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
  auto known = sources_.find(&nodes);
  if (known != sources_.end()) return known->second;
  return sources_[&nodes] =
             base_ == nullptr ? default_sources(nodes) : sources_beside_default(nodes);
}

std::vector<Availability::Source> Availability::default_sources(const NodeSet& nodes) {
  const NodeGroups& groups = indexing().groups;
  std::vector<Source> sources(groups.size(), {this});
  for (const NodeIndex node : nodes) {
    Source& source = sources[groups.group_of(node)];
    source.sample = node;
    ++source.wanted;
  }
  std::erase_if(sources, [](const Source& source) { return source.wanted == 0; });
  for (Source& source : sources) {
    source.index = groups.index_for(nodes, groups.group_of(source.sample));
    source.whole = source.wanted == groups.members(source.index).size();
  }
  return sources;
}

/// Some views serve a single job, so this looks only at the nodes that the view holds.
std::vector<Availability::Source> Availability::sources_beside_default(const NodeSet& nodes) {
  const NodeGroups& groups = indexing().groups;
  std::vector<std::size_t> held(groups.size());
  std::vector<std::size_t> wanted(groups.size());
  for (const NodeIndex node : nodes_) {
    ++held[groups.group_of(node)];
    if (contains(nodes, node)) ++wanted[groups.group_of(node)];
  }
  std::vector<Source> sources;
  for (Source rest : base_->sources(nodes)) {
    const std::uint32_t group = groups.group_of(rest.sample);
    if (wanted[group] > 0) {
      sources.push_back({this, group, rest.sample, wanted[group], wanted[group] == held[group]});
      rest.wanted -= wanted[group];
      rest.whole = false;
    }
    if (rest.wanted > 0) sources.push_back(rest);
  }
  return sources;
}

HoleIndex& Availability::index(std::uint32_t number, Counters counters, Seconds duration) {
  if (indexes_.size() <= number) indexes_.resize(number + 1);
  auto& made = indexes_[number];
  auto index =
      std::ranges::find_if(made, [&](auto& each) { return each->serves(counters, duration); });
  if (index == made.end()) index = made.insert(index, make_index(number, counters, duration));
  (*index)->update();
  return **index;
}

std::unique_ptr<HoleIndex> Availability::make_index(std::uint32_t number, Counters counters,
                                                    Seconds duration) {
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
  std::vector<NodeIndex> nodes;
  for (const auto& [price, own] : by_cost) {
    members.push_back({nodes_[own], &timelines_[own]});
    nodes.push_back(nodes_[own]);
  }
  // A search may be for a job that is not in the queue.
  const Seconds shortest = duration >= needs.shortest() ? needs.shortest() : 0;
  auto index = std::make_unique<HoleIndex>(
      members, HoleScale(snapshot_.nodes, nodes, counters, needs), shortest);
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

#include "host/records/live_snapshot.hpp"

namespace dovetail::host {
namespace {

std::shared_ptr<const Facts> with_settings(Facts facts, const Settings& settings) {
  facts.settings = settings;
  return std::make_shared<const Facts>(std::move(facts));
}

}  // namespace

LiveSnapshot::LiveSnapshot(Facts read, std::shared_ptr<const Settings> in_force,
                           std::shared_ptr<const Membership> members)
    : settings(std::move(in_force)),
      membership(std::move(members)),
      facts(with_settings(std::move(read), *settings)),
      builder(*facts, *membership, snapshot) {}

Layout layout_of(const job_record_t& job, const LiveSnapshot& live) {
  JobFacts placed;
  if (job.part_ptr != nullptr) placed.partitions = {job.part_ptr->name};
  read_holdings(job, placed);
  return live.builder.layout_of(placed);
}

}  // namespace dovetail::host

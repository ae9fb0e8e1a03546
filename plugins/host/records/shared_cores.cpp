#include "host/records/shared_cores.hpp"

#include <algorithm>
#include <utility>

#include "host/slurm/records.hpp"

namespace dovetail::host {

SharedCores::SharedCores(const Facts& facts)
    : are_possible_(std::ranges::any_of(facts.partitions, &PartitionFacts::may_oversubscribe) ||
                    (slurm_conf.preempt_mode & PREEMPT_MODE_GANG) != 0) {}

void SharedCores::note(const job_record_t& record, const Facts& facts) {
  if (!are_possible_ || !holds_resources(record) || is_completing(record) || !holds_cores(record))
    return;
  Holder holder{is_suspended(record), record.end_time, facts.jobs.size() - 1};
  for (std::uint32_t position = 0; position < facts.jobs.back().holdings.size(); ++position)
    holder.cores.push_back(cores_held(*record.job_resrcs, position));
  holders_.push_back(std::move(holder));
}

void SharedCores::count_once(Facts& facts) {
  std::ranges::stable_sort(
      holders_, {}, [](const Holder& each) { return std::pair(each.is_suspended, -each.end); });
  std::vector<std::vector<bool>> counted(holders_.empty() ? 0 : facts.nodes.size());
  for (const Holder& holder : holders_) {
    for (std::size_t position = 0; position < holder.cores.size(); ++position) {
      Holding& holding = facts.jobs[holder.job].holdings[position];
      const std::int32_t threads = facts.nodes[holding.node].threads_per_core;
      std::vector<bool>& of_node = counted[holding.node];
      for (const std::int32_t core : holder.cores[position]) {
        const auto bit = static_cast<std::size_t>(core);
        of_node.resize(std::max(of_node.size(), bit + 1));
        if (of_node[bit]) holding.cpus -= threads;
        if (of_node[bit] && holder.is_suspended) holding.lent_cpus += threads;
        of_node[bit] = true;
      }
    }
  }
}

}  // namespace dovetail::host

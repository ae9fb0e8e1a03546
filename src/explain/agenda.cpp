#include "explain/agenda.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "text/hostlist.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail::explain {
namespace {

Item item_of(const PlannedCluster& cluster, const JobFacts& job, const Booking& booking) {
  const Snapshot& snapshot = cluster.snapshot();
  Item item{&job, Item::Kind::planned, "", booking.time, booking.layout, job.reason};
  if (cluster.facts().hides_the_queue()) {
    if (!job.partitions.empty()) item.partition = job.partitions.front();
    return item;
  }
  const Request& request = snapshot.requests[snapshot.component_of(booking).request];
  item.partition = snapshot.partitions[request.partition].name;
  item.waits_for = waits_for(snapshot, booking);
  if (!booking.guaranteed) item.kind = Item::Kind::estimated;
  if (booking.started) item.kind = Item::Kind::starts_now;
  return item;
}

/// By their start. An array's tasks start in the order of their numbers.
std::vector<Item> waiting_items(PlannedCluster& cluster) {
  struct Listed {
    Seconds start = 0;
    const Booking* booking = nullptr;
    const JobFacts* job = nullptr;
    bool is_dependent = false;
  };
  std::vector<Listed> listed;
  std::unordered_map<JobId, std::size_t> positions(cluster.snapshot().waiting.size());
  for (const Booking& booking : cluster.plan().bookings) {
    const JobFacts* job = cluster.job(booking.job);
    // Of a job's bookings in several partitions, the last is the earliest.
    const auto [position, added] = positions.try_emplace(job->id, listed.size());
    (added || job->copies > 1 ? listed.emplace_back() : listed[position->second]) = {
        booking.time.start, &booking, job};
  }
  for (const Booking& booking : cluster.plan().after_dependencies)
    listed.push_back({booking.time.start, &booking, cluster.job(booking.job), true});
  std::ranges::stable_sort(listed, {}, &Listed::start);

  std::vector<Item> items;
  items.reserve(listed.size());
  for (const auto& [start, booking, job, is_dependent] : listed) {
    items.push_back(is_dependent
                        ? Item{job, Item::Kind::estimated, job->partitions.front(), booking->time,
                               booking->layout, "the jobs that it depends on"}
                        : item_of(cluster, *job, *booking));
  }
  std::unordered_map<const JobFacts*, std::vector<Item*>> arrays;
  for (Item& item : items) {
    if (item.job->copies > 1) arrays[item.job].push_back(&item);
  }
  for (const auto& [job, own] : arrays) {
    const std::vector<std::uint32_t> tasks = waiting_tasks(*job, own.size());
    for (std::size_t i = 0; i < tasks.size(); ++i) own[i]->task = tasks[i];
  }
  return items;
}

class Selection {
 public:
  explicit Selection(const JobFilter& filter)
      : users_(parse_names(filter.users)),
        partitions_(parse_names(filter.partitions)),
        accounts_(parse_names(text::lower(filter.accounts))) {}

  [[nodiscard]] bool takes(const JobFacts* job, std::span<const std::string> partitions) const {
    if (job == nullptr) return users_.empty() && partitions_.empty() && accounts_.empty();
    const auto meets = [](const Names& wanted, std::span<const std::string> own) {
      return wanted.empty() || std::ranges::find_first_of(wanted, own) != wanted.end();
    };
    return meets(partitions_, partitions) && meets(users_, {&job->user, 1}) &&
           (accounts_.empty() || meets(accounts_, Names{text::lower(job->account)}));
  }

 private:
  Names users_;
  Names partitions_;
  Names accounts_;
};

}  // namespace

std::int64_t Item::cores() const {
  std::int64_t total = 0;
  for (const Share& share : layout) total += share.taken.cores;
  return total;
}

LikelyStart likely_start(const JobFacts& job, bool is_first_task, Seconds planned, Seconds now) {
  const Outlook& outlook = job.outlook;
  if (outlook.likely == 0 || !is_first_task || planned <= now) return {planned, planned, planned};
  return {std::max(now, outlook.likely), std::max(now, outlook.earliest),
          std::max(now, outlook.latest), true};
}

Agenda agenda_of(PlannedCluster& cluster, const JobFilter& filter) {
  Agenda agenda;
  const Selection selection(filter);
  agenda.running.reserve(cluster.snapshot().running.size());
  for (const RunningJob& running : cluster.snapshot().running) {
    const JobFacts* job = cluster.job(running.id);
    agenda.running.push_back({job,
                              Item::Kind::running,
                              job != nullptr && !job->partitions.empty() ? job->partitions[0] : "",
                              {running.start, running.end},
                              running.layout,
                              ""});
  }
  agenda.waiting = waiting_items(cluster);
  std::unordered_set<JobId> planned(cluster.snapshot().waiting.size());
  for (const Item& item : agenda.waiting) planned.insert(item.job->id);
  const auto is_wanted = [&](const Item& item) {
    return selection.takes(item.job, {&item.partition, 1});
  };
  for (std::vector<Item>* items : {&agenda.running, &agenda.waiting}) {
    const auto left_out = std::ranges::stable_partition(*items, is_wanted);
    std::ranges::move(left_out, std::back_inserter(agenda.others));
    items->erase(left_out.begin(), left_out.end());
  }

  std::unordered_map<JobId, Omission::Cause> causes;
  for (const Omission& omission : cluster.plan().omissions) causes[omission.job] = omission.cause;
  for (const JobFacts& job : cluster.facts().jobs) {
    if (job.state != JobFacts::State::pending || planned.contains(job.id) ||
        !selection.takes(&job, job.partitions)) {
      continue;
    }
    const auto cause = causes.find(job.id);
    agenda.unplanned.push_back(
        {&job, cause != causes.end() ? describe(cause->second) : describe_hold(cluster, job)});
  }
  return agenda;
}

std::string describe(const Pool& pool) {
  if (pool.kind == Pool::Kind::licence) return "licence " + pool.name;
  if (pool.is_of_classes()) return pool.name;
  return (pool.kind == Pool::Kind::throttle ? "the " : "the limit ") + pool.name;
}

std::string waits_for(const Snapshot& snapshot, const Booking& booking) {
  if (booking.wait == Wait::nodes && snapshot.component_of(booking).not_before > snapshot.now)
    return "its begin time, then nodes";
  switch (booking.wait) {
    case Wait::nothing:
      return "nothing";
    case Wait::begin_time:
      return "its begin time";
    case Wait::reservation:
      return "its reservation";
    case Wait::pool:
      return describe(snapshot.pools[booking.pool]);
    default:
      return "nodes";
  }
}

std::string describe(Omission::Cause cause) {
  switch (cause) {
    case Omission::Cause::nodes_unusable:
      return "the nodes that are up could not hold it, even if they were empty";
    case Omission::Cause::no_slot:
      return "it fits nowhere before its deadline or its reservation's end, or a limit is too "
             "small";
    case Omission::Cause::policy:
      return "a limit on how many jobs are planned, such as bf_max_job_user, leaves it out";
    default:
      return "the controller would not start it";
  }
}

std::string describe_hold(const PlannedCluster& cluster, const JobFacts& job) {
  if (job.reason == "JobHeldUser") return "it is held by its owner";
  if (job.reason == "JobHeldAdmin") return "it is held by an administrator";
  if (job.reason == "Dependency") return "it depends on " + job.dependency;
  if (job.reason == "DependencyNeverSatisfied") {
    return "it depends on " + job.dependency + ", which can no longer come true";
  }
  if (job.bad_span) return "the span in its comment cannot be read";
  std::string refusal;
  for (const std::string& name : job.partitions) {
    const PartitionFacts* partition = cluster.partition(name);
    refusal = partition != nullptr ? cluster.refusal(job, *partition) : "";
    if (refusal.empty()) break;
  }
  if (!refusal.empty()) return refusal;
  if (job.reason.find("Grp") != std::string::npos && !is_planned_limit(job.reason)) {
    return std::string("it would exceed the budget of minutes of its ") +
           (job.reason.starts_with("QOS") ? "QOS" : "account") + " (" + job.reason + ")";
  }
  return "Slurm gives the reason " + job.reason;
}

std::string node_list(const Snapshot& snapshot, std::span<const Share> layout) {
  Names names;
  for (const Share& share : layout) names.push_back(snapshot.nodes[share.node].name);
  return compress_names(names);
}

Names caveats_of(const Facts& facts) {
  Names caveats = facts.gaps;
  if (!facts.config.runs_dovetail) {
    caveats.emplace_back(
        "This cluster runs Slurm's own scheduler. This is what Dovetail would do.");
  }
  if (facts.hides("jobs")) {
    caveats.emplace_back(
        "PrivateData hides other users' jobs. Start times are those that the controller has "
        "published, and nodes that look free may be promised to jobs that you cannot see.");
  }
  if (facts.hides("nodes") || facts.hides("partitions")) {
    caveats.emplace_back("PrivateData hides the nodes or the partitions, so no plan can be made.");
  }
  if (facts.hides("reservations")) {
    caveats.emplace_back(
        "PrivateData hides the reservations that you cannot use. One may stand in the way.");
  }
  if (facts.hides("usage")) {
    caveats.emplace_back(
        "PrivateData hides the account tree: its shares, and the limits of accounts and of other "
        "users.");
  }
  return caveats;
}

}  // namespace dovetail::explain

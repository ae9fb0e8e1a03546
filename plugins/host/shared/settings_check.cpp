#include "host/shared/settings_check.hpp"

#include <chrono>
#include <mutex>
#include <set>
#include <utility>

#include "classes/holdings.hpp"
#include "snapshot/builder.hpp"
// Last: Slurm's macros have everyday names.
#include "host/records/reader.hpp"
#include "host/shared/settings_store.hpp"
#include "host/slurm/log.hpp"

namespace dovetail::host {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::minutes kNamesStayFresh{10};

struct LookedUp {
  std::mutex mutex;
  std::shared_ptr<const Settings> source;
  std::shared_ptr<const Membership> membership;
  Clock::time_point when;
  std::shared_ptr<const Settings> warned_of;
};

LookedUp& looked_up() {
  static auto* instance = new LookedUp;
  return *instance;
}

std::shared_ptr<const Membership> membership_no_older_than(Clock::duration age) {
  const std::shared_ptr<const Settings> current = settings();
  LookedUp& known = looked_up();
  std::unique_lock lock(known.mutex);
  const bool changed = known.source != current;
  if (!changed && Clock::now() - known.when < age) return known.membership;
  lock.unlock();
  auto fresh = std::make_shared<const Membership>(current->classes, current->soft_limits,
                                                  system_directory());
  if (changed) {
    for (const std::string& name : fresh->unknown_names())
      log_error("dovetail.conf names the unknown " + name);
  }
  lock.lock();
  known.source = current;
  known.when = Clock::now();
  return known.membership = std::move(fresh);
}

std::optional<std::string> objection_to(const Settings& candidate) {
  if (candidate.classes.empty()) return std::nullopt;
  const Directory nobody{[](const std::string&) { return std::optional<std::uint32_t>(); },
                         [](const std::string&) { return std::optional<Directory::Group>(); }};
  const Facts facts = Reader().read_cluster();
  const Membership members(candidate.classes, {}, nobody);
  Snapshot snapshot;
  const SnapshotBuilder builder(facts, members, snapshot);
  return ownership_refusal(snapshot);
}

/// These are no reason to refuse the file: the partition or the node may be added later.
void warn_of_strangers(const Settings& site) {
  for (const auto& entry : site.partition_rules) {
    std::string name = entry.first;
    if (find_part_record(name.data()) == nullptr)
      log_error("dovetail.conf names the unknown partition " + name);
  }
  std::set<std::size_t> reported;
  for (const auto& [known_name, topology] : site.node_topologies) {
    std::string name = known_name;
    const node_record_t* node = find_node_record2(name.data());
    const std::size_t cores = site.topologies[topology].size();
    if ((node != nullptr && node->tot_cores == cores) || !reported.insert(topology).second)
      continue;
    log_error(node == nullptr ? "dovetail.conf names the unknown node " + name
                              : "the topology of " + name + " in dovetail.conf has " +
                                    std::to_string(cores) + " cores, but the node has " +
                                    std::to_string(node->tot_cores) + "; it is not used");
  }
}

}  // namespace

void reload_checked_settings() {
  reload_settings(objection_to);
  const std::shared_ptr<const Settings> current = settings();
  const std::scoped_lock lock(looked_up().mutex);
  if (std::exchange(looked_up().warned_of, current) != current) warn_of_strangers(*current);
}

std::shared_ptr<const Membership> membership() {
  return membership_no_older_than(Clock::duration::max());
}

void refresh_membership() { membership_no_older_than(kNamesStayFresh); }

}  // namespace dovetail::host

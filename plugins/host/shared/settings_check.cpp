#include "host/shared/settings_check.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "config/refusal.hpp"
#include "host/release/release.hpp"
#include "host/shared/settings_names.hpp"
#include "host/shared/settings_store.hpp"
#include "host/shared/wake.hpp"
#include "host/slurm/boundary.hpp"
#include "host/slurm/log.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::minutes kNamesStayFresh{10};
constexpr std::chrono::seconds kBetweenTries{2};

struct Reloads {
  std::atomic<std::uint64_t> asked = 0;
  std::atomic<std::uint64_t> done = 0;

  std::mutex working;  // comes before Slurm's locks, and guards the next two
  steady_clock::time_point names_due;
  std::weak_ptr<const Settings> warned_of;

  std::mutex sleeping;  // guards the next two
  std::condition_variable alarm;
  bool has_thread = false;
};

// Never destroyed: the thread still runs while slurmctld exits.
Reloads& reloads() {
  static auto* const instance = new Reloads;
  return *instance;
}

std::optional<std::string> objection_to(const Settings& candidate) {
  ClusterOutline cluster{.has_accounting = slurm_with_slurmdbd()};
  for (NodeIndex index = 0; std::cmp_less(index, node_record_count); ++index) {
    const node_record_t* node = node_record(index);
    if (node == nullptr) continue;
    cluster.usable_cores.push_back(node->node_spec_bitmap != nullptr
                                       ? bit_set_count(node->node_spec_bitmap)
                                       : node->tot_cores);
    cluster.features.emplace_back(view(node->features));
    cluster.names.emplace_back(view(node->name));
    cluster.gres.emplace_back(view(node->config_ptr->gres));
  }
  return refusal_of(candidate, cluster);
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

void look_up(const std::shared_ptr<const Settings>& candidate) {
  const std::shared_ptr<const Settings> in_force = settings();
  look_up_names(*in_force, candidate ? *candidate : *in_force);
  reloads().names_due = steady_clock::now() + kNamesStayFresh;
}

/// Needs the read locks on nodes and partitions.
void judge() {
  settings_keeper().judge(objection_to);
  const std::shared_ptr<const Settings> current = settings();
  if (std::exchange(reloads().warned_of, current).lock() != current) warn_of_strangers(*current);
}

/// Does all that is due.
void catch_up() {
  Reloads& state = reloads();
  const std::scoped_lock lock(state.working);
  const std::uint64_t asked = state.asked;
  const std::shared_ptr<const Settings> candidate =
      asked != state.done ? settings_keeper().read() : nullptr;
  if ((candidate && candidate != settings()) || steady_clock::now() >= state.names_due)
    look_up(candidate);
  if (asked != state.done) {
    const ControllerLock nodes({.conf = READ_LOCK, .node = READ_LOCK, .part = READ_LOCK});
    if (slurmctld_config.shutdown_time != 0) return;
    judge();
    wake_planner();
    state.done = asked;
  }
  membership();  // or the next caller would build it under Slurm's locks
  settings_keeper().save();
}

[[noreturn]] void keep_up() {
  pthread_setname_np(pthread_self(), "dovetail-conf");
  Reloads& state = reloads();
  while (true) {
    const std::uint64_t asked = state.asked;
    if (controller_is_up()) guarded("reading dovetail.conf", catch_up);
    std::unique_lock lock(state.sleeping);
    state.alarm.wait_for(lock, kBetweenTries, [&] { return state.asked != asked; });
  }
}

void ask_for_reload() {
  Reloads& state = reloads();
  const std::scoped_lock lock(state.sleeping);
  ++state.asked;
  state.alarm.notify_all();
  if (!state.has_thread) std::thread(keep_up).detach();
  state.has_thread = true;
}

}  // namespace

void request_settings_reload() {
  // Slurm's own loop may start jobs before any thread has had its turn, and nobody waits for the
  // locks yet.
  const std::unique_lock lock(reloads().working, std::try_to_lock);
  if (lock && reloads().asked == 0 && !controller_is_up()) {
    look_up(settings_keeper().read());
    judge();
  }
  ask_for_reload();
}

void await_settings() {
  if (reloads().asked != reloads().done) catch_up();
}

void reload_settings() {
  ask_for_reload();
  catch_up();
}

std::shared_ptr<const Membership> membership() { return membership_under(settings()); }

}  // namespace dovetail::host

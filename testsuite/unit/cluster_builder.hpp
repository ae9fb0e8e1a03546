// Small snapshots, written the way that people describe them:
//
//   Cluster cluster("2x24,gpus=4 1x36,busy=12,for=30");
//   cluster.submit("-n48 -t60 --gpus-per-node=1");
//   describe_starts(make_plan(cluster.snapshot, {}))   // "1@0"
//
// Times are in minutes after kNow. Jobs are numbered from 1, and queue in the order of submission.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/snapshot.hpp"
#include "model/submission.hpp"
#include "plan/plan.hpp"

namespace dovetail::test {

inline constexpr Seconds kNow = 1'700'000'000;

constexpr Seconds minute(Seconds minutes) { return kNow + minutes * kMinute; }

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

/// Words such as "-n4", "--mem=100" and "down". One that nobody asks for is a slip in the test.
class Options {
 public:
  explicit Options(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const bool is_short = word[0] == '-' && word[1] != '-';
      const std::size_t end = is_short ? 2 : std::min(word.find('='), word.size());
      values_[word.substr(0, end)] = word.substr(is_short || end == word.size() ? end : end + 1);
    }
  }

  bool flag(const std::string& name) { return values_.erase(name) > 0; }
  std::string text(const std::string& name) {
    auto entry = values_.extract(name);
    return entry ? entry.mapped() : "";
  }
  std::int32_t number(const std::string& name, std::int32_t otherwise = 0) {
    const std::string value = text(name);
    return value.empty() ? otherwise : std::stoi(value);
  }
  Seconds length(const std::string& name, Seconds otherwise = 0) {
    return values_.contains(name) ? number(name) * kMinute : otherwise;
  }
  Seconds instant(const std::string& name, Seconds otherwise) {
    return values_.contains(name) ? minute(number(name)) : otherwise;
  }
  NodeSet nodes(const std::string& name) {
    NodeSet set;
    for (const std::string& node : split(text(name), ',')) set.push_back(std::stoi(node));
    return set;
  }
  void expect_no_more() const {
    if (!values_.empty()) throw std::invalid_argument("unknown option " + values_.begin()->first);
  }

 private:
  std::map<std::string, std::string> values_;
};

/// At the tail of the queue: as a further component of the job `group`, as a further alternative of
/// the job with its id, or as a new job.
inline Component& enqueue(Snapshot& snapshot, Component component, std::uint32_t copies = 1,
                          JobId group = 0) {
  const JobId id = group != 0 ? group : component.id;
  auto job = std::ranges::find(snapshot.waiting, id, &WaitingJob::id);
  if (job == snapshot.waiting.end()) job = snapshot.waiting.insert(job, {id, copies});
  if (component.id == id || job->alternatives.empty()) {
    snapshot.queue.push_back({static_cast<std::uint32_t>(job - snapshot.waiting.begin()),
                              static_cast<std::uint32_t>(job->alternatives.size()), copies});
    job->alternatives.emplace_back();
  }
  std::vector<Component>& components = job->alternatives.back().components;
  if (!components.empty()) component.protection = components.front().protection;
  return components.emplace_back(std::move(component));
}

/// Takes out the jobs of which unwanted(component) is true for any component. The queue keeps its
/// order.
void dequeue_if(Snapshot& snapshot, auto unwanted) {
  std::vector<std::int64_t> positions;
  std::vector<WaitingJob> kept;
  for (WaitingJob& job : snapshot.waiting) {
    const bool goes = std::ranges::any_of(job.alternatives, [&](const Alternative& each) {
      return std::ranges::any_of(each.components, unwanted);
    });
    positions.push_back(goes ? -1 : std::ssize(kept));
    if (!goes) kept.push_back(std::move(job));
  }
  snapshot.waiting = std::move(kept);
  std::erase_if(snapshot.queue, [&](const QueueEntry& entry) { return positions[entry.job] < 0; });
  for (QueueEntry& entry : snapshot.queue) entry.job = positions[entry.job];
}

class Cluster {
 public:
  Snapshot snapshot;
  DeviceCatalog catalog;

  /// Groups of COUNTxCORES, each with any of the options that add_node reads.
  explicit Cluster(const std::string& nodes) {
    snapshot.now = kNow;
    snapshot.partitions.resize(2);
    for (const std::string& group : split(nodes, ' ')) {
      const std::vector<std::string> words = split(group, ',');
      for (int count = std::stoi(group); count > 0; --count) {
        add_node(std::stoi(group.substr(group.find('x') + 1)),
                 Options({words.begin() + 1, words.end()}));
      }
    }
    catalog.assign_slots(snapshot.nodes);
  }

  /// Takes sbatch's options, with node numbers for names, and a few that stand for slurm.conf.
  /// The reference holds until the next submission.
  Component& submit(const std::string& line) {
    Options options(split(line, ' '));
    Component job;
    job.id = job.rank.id = options.number("--id", static_cast<std::int32_t>(last_id_ + 1));
    last_id_ = std::max(last_id_, job.id);
    job.request = add_request(options);
    job.owner = owner(options, "--");
    job.association = options.number("--association");
    job.rank.priority = options.number("--priority", 1);
    const std::uint32_t copies = options.number("--array", 1);
    const JobId group = options.number("--het");
    job.time_limit = options.length("-t", kHour);
    job.min_time = options.length("--time-min");
    job.not_before = options.instant("--begin", 0);
    job.deadline = options.instant("--deadline", kNever);
    job.eligible_since = kNow - options.length("--age");
    job.max_switches = options.number("--switches");
    job.switches_until = options.instant("--switches-until", 0);
    job.reservation = options.number("--reservation", kNoReservation);
    job.leaves_within = options.length("--leaves-within", kNever);
    job.patience = options.length("--patience");
    job.may_oversubscribe = options.flag("--oversubscribe");
    if (options.flag("--preempts")) job.victim_set = everyone_running();
    if (options.flag("--now-only")) job.protection = Protection::now_only;
    if (options.flag("--no-reserve")) job.protection = Protection::estimated;
    job.claims = claims(options.text("-L"));
    options.expect_no_more();
    return enqueue(snapshot, std::move(job), copies, group);
  }

  /// A job, numbered from 1001, with so many cores on each of the nodes: "on=0,1 cores=4 for=30".
  RunningJob& run(const std::string& line) {
    Options options(split(line, ' '));
    Resources taken{options.number("cores", 1), options.number("mem"), {options.number("gpus")}};
    RunningJob& job = add_running(options.nodes("on"), taken, options.length("for", kHour));
    job.owner = owner(options, "");
    job.claims = claims(options.text("-L"));
    job.reservation = options.number("reservation", kNoReservation);
    job.standing = options.number("standing");
    job.suspends = options.flag("suspends");
    job.leaving = options.flag("leaving");
    options.expect_no_more();
    return job;
  }

  /// "on=0,1 from=60 to=120", with "every=1440" for three windows. They are numbered from 0.
  Reservation& reserve(const std::string& line) {
    Options options(split(line, ' '));
    Reservation& reservation = snapshot.reservations.emplace_back();
    reservation.nodes = options.nodes("on");
    const Interval first{options.instant("from", kNow), options.instant("to", kNow + kYear)};
    const Seconds period = options.length("every");
    for (int turn = 0; turn < (period > 0 ? 3 : 1); ++turn) {
      reservation.windows.push_back({first.start + turn * period, first.end + turn * period});
    }
    if (const std::int32_t cores = options.number("cores"); cores > 0) {
      reservation.cores.assign(reservation.nodes.size(), cores);
    }
    reservation.licences = claims(options.text("-L"));
    reservation.maintenance = options.flag("maint");
    reservation.may_overlap = options.flag("overlap");
    reservation.flex = options.flag("flex");
    reservation.any_nodes = options.flag("any-nodes");
    reservation.overrun = options.length("overrun");
    reservation.max_start_delay = options.length("max-start-delay");
    options.expect_no_more();
    return reservation;
  }

  /// Jobs then claim it as -LNAME:COUNT, or as -LNAME:cpus or -LNAME:gpus for what they get.
  void pool(const std::string& name, std::int64_t capacity) {
    snapshot.pools.push_back({Pool::Kind::licence, name, capacity});
  }

  /// Lines between semicolons: "pool NAME COUNT", "run ...", "reserve ..." or a job's options.
  Cluster& load(const std::string& script) {
    for (const std::string& line : split(script, ';')) {
      const std::vector<std::string> words = split(line, ' ');
      const std::string rest = line.substr(line.find(words.at(0)) + words[0].size());
      if (words[0] == "pool") {
        pool(words.at(1), std::stoll(words.at(2)));
      } else if (words[0] == "run") {
        run(rest);
      } else if (words[0] == "reserve") {
        reserve(rest);
      } else {
        submit(line);
      }
    }
    return *this;
  }

 private:
  void add_node(std::int32_t cores, Options options) {
    const auto index = static_cast<NodeIndex>(snapshot.nodes.size());
    Node& node = snapshot.nodes.emplace_back();
    node.name = std::to_string(index);
    node.capacity = {cores, options.number("mem", 190'000)};
    node.threads_per_core = options.number("threads", 1);
    node.cores_per_socket = cores / options.number("sockets", 1);
    node.weight = options.number("weight", 1);
    node.leaf_switch = options.number("leaf");
    node.fabric = options.number("fabric");
    node.usable = !options.flag("down");
    node.ready_at = options.instant("ready", 0);
    node.boot_time = options.length("boot");
    const std::int32_t gpus = options.number("gpus");
    catalog.add("gpu", index, gpus);
    // "type=a+b" makes half of the GPUs of each.
    const std::vector<std::string> types = split(options.text("type"), '+');
    for (const std::string& type : types) {
      catalog.add(typed_kind("gpu", type), index, gpus / static_cast<std::int32_t>(types.size()));
    }
    catalog.add("shard", index, options.number("shards"));
    catalog.add(cpu_quota_kind(""), index, options.number("max-cpus"));
    if (const std::int32_t busy = options.number("busy"); busy > 0) {
      add_running({index}, {.cores = busy}, options.length("for", kHour));
    }
    options.expect_no_more();
  }

  RunningJob& add_running(const NodeSet& nodes, const Resources& taken, Seconds left) {
    RunningJob& job = snapshot.running.emplace_back();
    job.id = static_cast<JobId>(1000 + snapshot.running.size());
    job.start = kNow - kHour;
    job.end = kNow + left;
    for (const NodeIndex node : nodes) job.layout.push_back({node, taken.cores, taken});
    return job;
  }

  static Owner owner(Options& options, const std::string& prefix) {
    return {static_cast<std::uint32_t>(options.number(prefix + "user")), 0,
            options.flag(prefix + "exclusive-user")};
  }

  static Submission geometry(Options& options) {
    Submission job;
    if (const auto range = split(options.text("-N"), '-'); !range.empty()) {
      job.min_nodes = std::stoi(range.front());
      job.max_nodes = std::stoi(range.back());
      job.node_range = range.size() > 1;
    }
    job.tasks = options.number("-n");
    job.cpus_per_task = options.number("-c", 1);
    job.tasks_per_node = options.number("--ntasks-per-node");
    job.tasks_per_core = options.number("--ntasks-per-core");
    job.threads_per_core = options.number("--threads-per-core");
    job.min_cpus_per_node = options.number("--mincpus", 1);
    job.spread = options.flag("--spread-job");
    job.exclusive = options.flag("--exclusive");
    job.overcommit = options.flag("--overcommit");
    job.beyond_model = options.flag("--beyond-model");
    job.contiguous = options.flag("--contiguous");
    job.tasks_per_socket = options.number("--ntasks-per-socket");
    job.tasks_per_gpu = options.number("--ntasks-per-gpu");
    job.sockets_per_node = options.number("--sockets-per-node");
    job.span = {options.number("--ptile"), options.number("--block"), options.flag("--one-host"),
                options.flag("--fullnode")};
    const std::int32_t per_node = options.number("--mem", -1);
    const std::int32_t per_cpu = options.number("--mem-per-cpu", -1);
    job.memory_given = per_node >= 0 || per_cpu >= 0;
    job.memory_is_per_cpu = per_node < 0;
    job.memory_mb = job.memory_given ? std::max(per_node, per_cpu) : 1;
    const DeviceRequest gpus{"gpu",
                             options.text("--gpu-type"),
                             options.number("--gpus"),
                             options.number("--gpus-per-node"),
                             options.number("--gpus-per-task"),
                             options.number("--cpus-per-gpu"),
                             options.number("--mem-per-gpu"),
                             options.number("--gpus-per-socket")};
    if (gpus.per_job + gpus.per_node + gpus.per_task + gpus.per_socket > 0) {
      job.devices.push_back(gpus);
    }
    if (const std::int32_t shards = options.number("--shards"); shards > 0) {
      job.devices.push_back({"shard", "", 0, shards});
    }
    if (options.flag("--cr-socket")) job.grain = Grain::socket;
    if (options.flag("--cr-cpu")) job.grain = Grain::cpu;
    job.books_memory = !options.flag("--cr-no-memory");
    job.max_cpus_per_node = options.number("--qos-cpus-per-node", kUnlimited);
    job.cpu_quota = cpu_quota_kind("");
    return job;
  }

  std::uint32_t add_request(Options& options) {
    Submission submission = geometry(options);
    NodeSet nodes = options.nodes("--on");
    const bool anywhere = nodes.empty();
    for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
      if (anywhere) nodes.push_back(node);
      submission.most_threads_per_core =
          std::max(submission.most_threads_per_core, snapshot.nodes[node].threads_per_core);
    }
    Translation translation = translate(submission, catalog);
    translation.request.left_to_ledger = options.flag("--ledger");
    translation.request.excluded_nodes = options.nodes("-x");
    translation.request.required_nodes = options.nodes("-w");
    translation.request.partition = options.number("-p");
    translation.request.node_set =
        position_in(snapshot.node_sets, with_kinds(nodes, translation.kinds));
    return position_in(snapshot.requests, translation.request);
  }

  std::int32_t everyone_running() {
    std::vector<std::uint32_t> all;
    while (all.size() < snapshot.running.size()) all.push_back(all.size());
    return static_cast<std::int32_t>(position_in(snapshot.victim_sets, all));
  }

  [[nodiscard]] std::vector<Claim> claims(const std::string& text) const {
    std::vector<Claim> result;
    for (const std::string& item : split(text, ',')) {
      const std::vector<std::string> parts = split(item, ':');
      Claim& claim = result.emplace_back();
      while (snapshot.pools.at(claim.pool).name != parts[0]) ++claim.pool;
      if (parts.at(1) == "cpus") claim.measure = Claim::Measure::cpus;
      if (parts[1] == "gpus") claim.measure = Claim::Measure::devices;
      claim.value = claim.measure == Claim::Measure::fixed ? std::stoll(parts[1]) : 0;
      claim.binding = parts.size() == 2;
    }
    return result;
  }

  template <typename Value>
  static std::uint32_t position_in(std::vector<Value>& table, const Value& value) {
    const auto position = std::find(table.begin(), table.end(), value) - table.begin();
    if (position == std::ssize(table)) table.push_back(value);
    return static_cast<std::uint32_t>(position);
  }

  JobId last_id_ = 0;
};

/// "0:24 1-3:12" for 24 cores on node 0, and 12 on each of the next three.
inline std::string describe(const Layout& layout) {
  std::ostringstream text;
  for (std::size_t first = 0, last = 0; first < layout.size(); first = ++last) {
    while (last + 1 < layout.size() && layout[last + 1].node == layout[last].node + 1 &&
           layout[last + 1].taken.cores == layout[first].taken.cores) {
      ++last;
    }
    text << (first > 0 ? " " : "") << layout[first].node;
    if (last > first) text << '-' << layout[last].node;
    text << ':' << layout[first].taken.cores;
  }
  return text.str();
}

/// "1@0 2@60 3~90 4:no_slot": job 1 starts now, 2 is booked, 3 is estimated and 4 is left out.
inline std::string describe_starts(const Plan& plan) {
  constexpr std::array kCauses{"nodes_unusable", "no_slot", "policy", "refused"};
  std::ostringstream text;
  for (const Booking& booking : plan.bookings) {
    text << ' ' << booking.job << (booking.guaranteed ? '@' : '~')
         << (booking.time.start - kNow) / kMinute;
  }
  for (const Omission& omission : plan.omissions) {
    text << ' ' << omission.job << ':' << kCauses.at(static_cast<std::size_t>(omission.cause));
  }
  return text.str().erase(0, 1);
}

}  // namespace dovetail::test

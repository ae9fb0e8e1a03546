// The JSON of the commands that look at a cluster.
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/check.hpp"
#include "cli/class_words.hpp"
#include "cli/live_report.hpp"
#include "cli/terminal.hpp"
#include "placement/span.hpp"
#include "text/json_writer.hpp"

namespace dovetail::cli {
namespace {

using explain::Item;
using text::JsonWriter;

template <typename Value>
std::optional<Value> only_if(bool holds, Value value) {
  return holds ? std::optional(value) : std::nullopt;
}

std::optional<Seconds> time_or_null(Seconds time) {
  return only_if(time > 0 && time < kNever, time);
}

void write_cluster(JsonWriter& json, const Facts& facts) {
  json.field("cluster", facts.config.cluster);
  json.field("now", facts.now);
  json.field("runs_dovetail", facts.config.runs_dovetail);
  json.field("private_data", facts.config.hidden);
  json.field("caveats", explain::caveats_of(facts));
}

void write_identity(JsonWriter& json, const JobFacts& job, std::optional<std::uint32_t> task = {}) {
  json.field("job", job.id);
  json.field("label", explain::label_of(job, task));
  json.field("name", job.name);
  json.field("user", job.user);
  json.field("account", job.account);
}

void write_priority(JsonWriter& json, const explain::Why& why) {
  json.field("total", why.priority);
  json.field("set_by_hand", why.job->priority_by_hand);
  if (why.factors == nullptr) {
    json.field("factors", nullptr);
  } else {
    json.object("factors", [&] {
      for (const Factor& factor : factors_of(why.factors->points)) {
        json.field(factor.key, factor.points);
      }
    });
  }
  json.list("fairshare_levels", why.levels, [&](const explain::NamedLevel& each) {
    json.field("name", each.name);
    json.field("shares", each.level.shares);
    json.field("usage", each.level.usage);
    json.field("users_ahead", each.level.users_ahead);
    json.field("costliest", each.level.costliest);
  });
}

void write_obstacles(JsonWriter& json, const Snapshot& snapshot, const explain::Why& why) {
  for (const bool only_direct : {false, true}) {
    json.array(only_direct ? "goes_first" : "blocked_by", [&] {
      for (const explain::Blocker& blocker : why.obstacles.blockers) {
        if (blocker.direct || !only_direct) json.value(blocker.job);
      }
    });
  }
  json.array("decided_by", [&] {
    for (const explain::Blocker& blocker : why.obstacles.blockers) {
      if (blocker.decides) json.value(blocker.job);
    }
  });
  json.array("reservations", [&] {
    for (const std::uint32_t position : why.obstacles.reservations) {
      json.value(snapshot.reservations[position].name);
    }
  });
  for (const bool licences : {true, false}) {
    json.array(licences ? "licences" : "limits", [&] {
      for (const explain::PoolShortage& shortage : why.obstacles.pools) {
        const Pool& pool = snapshot.pools[shortage.pool];
        if ((pool.kind == Pool::Kind::licence) != licences) continue;
        json.object([&] {
          json.field("name", pool.name);
          json.field("enough_at", time_or_null(shortage.enough_at));
        });
      }
    });
  }
  json.object("nodes", [&] {
    for (const NodeCount& each : node_counts(why)) json.field(each.key, each.count);
  });
}

void write_advice(JsonWriter& json, const explain::Advice& advice) {
  json.field("time_limit_minutes",
             only_if(advice.time_limit.has_value(), advice.time_limit.value_or(0) / kMinute));
  json.field("span", advice.span ? std::optional(to_string(*advice.span)) : std::nullopt);
  json.field("partition", advice.partition);
  json.field("begin_now", advice.begin_now);
  json.field("release", advice.release);
  json.field("memory_mb", advice.memory_mb);
  json.field("gpu_type", advice.gpu_type);
  json.field("qos", advice.qos);
  json.field("top", advice.top);
}

/// `planned` is zero for a job without a slot.
void write_outlook(JsonWriter& json, const JobFacts& job, bool is_first_task, Seconds planned,
                   Seconds now) {
  const explain::LikelyStart likely = explain::likely_start(job, is_first_task, planned, now);
  json.field("likely_start", time_or_null(likely.start));
  json.field("likely_range", only_if(planned > 0, std::vector{likely.earliest, likely.latest}));
  json.field("is_forecast", likely.is_forecast);
  json.field("promised_start", time_or_null(is_first_task ? job.outlook.promised : 0));
  json.field("overdue", is_first_task && job.outlook.overdue);
}

void write_items(JsonWriter& json, const Snapshot& snapshot, const std::vector<Item>& items) {
  for (const Item& item : items) {
    if (item.job == nullptr) continue;
    json.object([&] {
      write_identity(json, *item.job, item.task);
      json.field("partition", item.partition);
      json.field("start", item.time.start);
      json.field("end", item.time.end);
      json.field("cores", item.cores());
      json.field("nodes", explain::node_list(snapshot, item.layout));
      if (item.kind == Item::Kind::running) return;
      json.field("guaranteed", item.kind != Item::Kind::estimated);
      json.field("waits_for", item.waits_for);
      write_outlook(json, *item.job, item.is_first_task(), item.time.start, snapshot.now);
    });
  }
}

void write_prospect(JsonWriter& json, const Snapshot& snapshot, const explain::Prospect& prospect) {
  const std::optional<Booking>& slot = prospect.slot;
  json.field("partition", prospect.job.partitions.front());
  json.field("starts_now", slot && slot->started);
  json.field("planned_start", time_or_null(prospect.start()));
  json.field("planned_nodes",
             slot ? std::optional(explain::node_list(snapshot, slot->layout)) : std::nullopt);
  json.field("guaranteed", slot && slot->guaranteed);
}

void write_contender(JsonWriter& json, const explain::Contender& job) {
  write_identity(json, *job.why.job, job.why.task);
  json.field("partition", job.partition);
  json.field("priority", job.why.priority);
  json.field("start", time_or_null(job.time.start));
  json.field("parts_at", job.level ? std::optional(job.level->name) : std::nullopt);
}

void write_cycles(JsonWriter& json, const explain::Cycles& cycles) {
  json.field("last_at", time_or_null(cycles.last_at));
  json.field("last_seconds", cycles.last_seconds);
  json.field("count", cycles.count);
  json.field("total_seconds", cycles.total_seconds);
  json.field("longest_seconds", cycles.longest_seconds);
  json.field("jobs_started", cycles.jobs_started);
  json.field("jobs_backfilled", cycles.jobs_backfilled);
}

void write_idleness(JsonWriter& json, const explain::PlannedCluster& cluster,
                    const explain::Idleness& idle) {
  for (const bool cores : {true, false}) {
    json.object(cores ? "idle_cores" : "idle_gpus", [&] {
      for (std::size_t cause = 0; cause < explain::kIdleCauses; ++cause)
        json.field(idle_key(cause),
                   cores ? idle.by_cause.at(cause).cores : idle.by_cause.at(cause).gpus);
    });
  }
  json.list("kept_for", idle.kept_for, [&](const auto& each) {
    write_identity(json, *cluster.job(each.first));
    json.field("cores", each.second.cores);
    json.field("gpus", each.second.gpus);
  });
}

/// An array of these values. The page's script names the positions.
void write_row(JsonWriter& json, const auto&... values) {
  json.array([&] { (json.value(values), ...); });
}

void write_page_item(JsonWriter& json, const Snapshot& snapshot, const Item& item) {
  std::vector<std::int64_t> shares;
  for (const Share& share : item.layout) {
    shares.insert(shares.end(),
                  {share.node, share.taken.cores, share.taken.gpus(), share.taken.memory_mb});
  }
  const JobFacts hidden;
  const JobFacts& job = item.job != nullptr ? *item.job : hidden;
  write_row(json, item.job != nullptr ? item.label() : "", printable(job.name), printable(job.user),
            printable(job.account), printable(item.partition), static_cast<int>(item.kind),
            item.time.start - snapshot.now, item.time.end - snapshot.now, printable(item.waits_for),
            printable(explain::node_list(snapshot, item.layout)), shares);
}

}  // namespace

std::string why_json(const explain::PlannedCluster& cluster, const explain::Why& why) {
  constexpr std::array kStates{"pending", "running", "suspended", "completing", "ended"};
  const auto or_null = [](std::size_t count) { return only_if(count > 0, count); };
  const JobFacts& job = *why.job;
  return text::json_object([&](JsonWriter& json) {
    write_identity(json, job, why.task);
    json.field("state", kStates.at(static_cast<std::size_t>(job.state)));
    json.field("summary", verdict_of(cluster, why));
    json.field("slurm_reason", job.reason);
    json.field("rank", or_null(why.rank));
    json.field("queue_length", or_null(why.waiting));
    json.field("rank_in_partition", or_null(why.rank_in_partition));
    json.field("class", class_of(cluster, why));
    json.field("past_soft_limit", why.entry != nullptr && why.entry->past_soft_limit);
    json.field("past_queued_limit", why.entry != nullptr && why.entry->past_queued_limit);
    json.field("serves_goal", why.entry != nullptr && why.entry->serves_goal);
    json.object("priority", [&] { write_priority(json, why); });
    json.field("starts_now", why.slot && why.slot->started);
    json.field("planned_start", why.slot ? std::optional(why.slot->time.start) : std::nullopt);
    json.field("planned_nodes",
               why.slot ? std::optional(explain::node_list(cluster.snapshot(), why.slot->layout))
                        : std::nullopt);
    json.field("guaranteed", why.slot && why.slot->guaranteed);
    write_outlook(json, job, why.tasks_before == 0, why.slot ? why.slot->time.start : 0,
                  cluster.facts().now);
    json.field("published_start", time_or_null(job.start_time));
    write_obstacles(json, cluster.snapshot(), why);
    json.object("starts_now_with", [&] { write_advice(json, why.advice); });
    json.array("commands", [&] {
      for (const Remedy& remedy : remedies_of(why)) {
        if (!remedy.command.empty()) json.value(remedy.command);
      }
    });
    write_cluster(json, cluster.facts());
  });
}

std::string lines_json(const Facts& facts, const std::vector<JobLine>& lines) {
  return text::json_object([&](JsonWriter& json) {
    write_cluster(json, facts);
    json.list("jobs", lines, [&](const JobLine& line) {
      write_identity(json, *line.job);
      json.field("planned_start", time_or_null(line.start));
      write_outlook(json, *line.job, true, line.start, facts.now);
      json.field("summary", line.summary);
    });
  });
}

std::string comparison_json(const explain::PlannedCluster& cluster,
                            const explain::Comparison& comparison) {
  return text::json_object([&](JsonWriter& json) {
    json.field("summary", comparison_summary(cluster, comparison));
    json.object("ahead", [&] { write_contender(json, comparison.ahead); });
    json.object("behind", [&] { write_contender(json, comparison.behind); });
    json.object("differences", [&] {
      if (!comparison.ahead.points || !comparison.behind.points) return;
      const std::vector<Factor> ahead = factors_of(*comparison.ahead.points);
      const std::vector<Factor> behind = factors_of(*comparison.behind.points);
      for (std::size_t i = 0; i < ahead.size(); ++i)
        json.field(ahead[i].key, ahead[i].points - behind[i].points);
    });
    write_cluster(json, cluster.facts());
  });
}

std::string when_json(const explain::PlannedCluster& cluster, const explain::When& when) {
  constexpr std::array kChanges{"none", "partition", "time_limit", "memory", "gpu_type", "nodes"};
  const Snapshot& snapshot = cluster.snapshot();
  return text::json_object([&](JsonWriter& json) {
    write_prospect(json, snapshot, when.best);
    json.field("summary", when.submitted ? verdict_of(when.submitted->cluster, when.why)
                                         : "It can start now.");
    json.field("priority", only_if(when.best.job.priority > 0, when.best.job.priority));
    json.list("partitions", when.partitions, [&](const explain::Prospect& each) {
      write_prospect(json, snapshot, each);
      json.field("refusal", only_if(!each.slot, each.refusal));
    });
    json.list("components", when.components,
              [&](const explain::Prospect& each) { write_prospect(json, snapshot, each); });
    json.list("alternatives", when.alternatives, [&](const explain::Prospect& each) {
      json.field("change", kChanges.at(static_cast<std::size_t>(each.change)));
      json.field("options", options_of(each));
      write_prospect(json, snapshot, each);
    });
    write_cluster(json, cluster.facts());
  });
}

std::string status_json(const explain::PlannedCluster& cluster, const explain::Status& status) {
  return text::json_object([&](JsonWriter& json) {
    json.field("ok", status.problems.empty());
    json.field("problems", status.problems);
    json.field("gate_closed", status.gate_closed);
    if (status.cycles && cluster.facts().config.runs_dovetail) {
      json.object("cycles", [&] { write_cycles(json, *status.cycles); });
    } else {
      json.field("cycles", nullptr);
    }
    json.field("running", status.running);
    json.field("planned", status.planned);
    json.field("not_planned", status.not_planned);
    json.field("left_to_ledger", status.left_to_ledger);
    json.field("longest_wait_seconds", status.longest_wait);
    json.field("cores", status.total.cores);
    json.field("gpus", status.total.gpus);
    write_idleness(json, cluster, status.idle);
    json.list("users", status.holders, [&](const explain::Holder& each) {
      json.field("user", each.user);
      json.field("cores", each.held.cores);
      json.field("gpus", each.held.gpus);
      json.field("booked_core_seconds", each.booked.cores);
      json.field("booked_gpu_seconds", each.booked.gpus);
    });
    write_classes(json, status.classes);
    write_cluster(json, cluster.facts());
  });
}

std::string openings_json(const Facts& facts, const std::vector<explain::Opening>& openings,
                          const std::vector<explain::Vacancy>& vacancies) {
  return text::json_object([&](JsonWriter& json) {
    write_cluster(json, facts);
    json.list("openings", openings, [&](const explain::Opening& opening) {
      json.field("partition", opening.partition);
      json.field("time_limit_minutes",
                 only_if(opening.time_limit < kYear, opening.time_limit / kMinute));
      json.field("tasks", opening.tasks);
      json.field("nodes", opening.nodes);
    });
    json.list("idle", vacancies, [&](const explain::Vacancy& each) {
      json.field("partition", each.partition);
      json.field("cores", each.cores);
      json.object("gpus", [&] {
        for (const auto& [kind, count] : each.gpus) json.field(kind, count);
      });
      json.field("gpus_on_a_node", each.gpus_on_a_node);
      json.field("memory_on_a_node_mb", each.memory_on_a_node_mb);
    });
  });
}

std::string classes_json(const Facts& facts, const std::vector<explain::ClassReport>& classes) {
  return text::json_object([&](JsonWriter& json) {
    write_cluster(json, facts);
    write_classes(json, classes);
  });
}

void print_plan_json(std::ostream& out, const explain::PlannedCluster& cluster,
                     const explain::Agenda& agenda,
                     const std::optional<std::vector<explain::Shift>>& shifts) {
  text::print_json_object(out, [&](JsonWriter& json) {
    write_cluster(json, cluster.facts());
    if (shifts) {
      json.list("shifts", *shifts, [&](const explain::Shift& each) {
        json.field("user", each.user);
        json.field("account", each.account);
        json.field("jobs", each.jobs);
        json.field("sooner", each.sooner);
        json.field("later", each.later);
        json.field("seconds_gained", each.gain);
      });
    }
    json.array("starts_now", [&] {
      for (const Item& item : agenda.waiting) {
        if (item.kind == Item::Kind::starts_now) json.value(item.job->id);
      }
    });
    json.array("running", [&] { write_items(json, cluster.snapshot(), agenda.running); });
    json.array("planned", [&] { write_items(json, cluster.snapshot(), agenda.waiting); });
    json.list("not_planned", agenda.unplanned, [&](const explain::Unplanned& each) {
      write_identity(json, *each.job);
      json.field("cause", each.cause);
    });
  });
}

std::string plan_page_data(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                           const explain::JobFilter& filter) {
  constexpr std::size_t kJobsInFirstView = 500;
  const Snapshot& snapshot = cluster.snapshot();
  const auto write_page = [&](JsonWriter& json) {
    json.field("now", snapshot.now);
    json.object("filter", [&] {
      json.field("user", printable(filter.users));
      json.field("account", printable(filter.accounts));
      json.field("partition", printable(filter.partitions));
    });
    json.array("partitions", [&] {
      for (const PartitionFacts& each : cluster.facts().partitions)
        write_row(json, printable(each.name), each.nodes);
    });
    json.array("unplanned", [&] {
      for (const explain::Unplanned& each : agenda.unplanned) {
        write_row(json, explain::label_of(*each.job), printable(each.job->name),
                  printable(each.job->user), printable(each.cause));
      }
    });
    json.field("horizon", default_horizon(agenda, snapshot.now, kJobsInFirstView));
    json.array("nodes", [&] {
      for (const Node& node : snapshot.nodes) {
        write_row(json, printable(node.name), node.usable, node.capacity.cores,
                  node.capacity.gpus(), node.capacity.memory_mb);
      }
    });
    json.array("jobs", [&] {
      for (const Item& item : agenda.running) write_page_item(json, snapshot, item);
      for (const Item& item : agenda.waiting) write_page_item(json, snapshot, item);
    });
    json.array("reservations", [&] {
      for (const Reservation& reservation : snapshot.reservations) {
        std::vector<std::array<Seconds, 2>> windows;
        for (const Interval& window : reservation.windows) {
          windows.push_back({window.start - snapshot.now, window.end - snapshot.now});
        }
        write_row(json, printable(reservation.name), windows, reservation.nodes);
      }
    });
  };
  return text::json_object(write_page, 0);
}

std::string check_json(const CheckReport& report) {
  constexpr std::array kLevels{"ok", "note", "warning", "error"};
  return text::json_object([&](JsonWriter& json) {
    json.field("ok", report.passes());
    json.field("slurm_conf", report.slurm_conf);
    json.list("findings", report.findings, [&](const Finding& finding) {
      json.field("level", kLevels.at(static_cast<std::size_t>(finding.level)));
      json.field("topic", finding.topic);
      json.field("text", finding.text);
    });
    json.field("ignored_options", report.ignored_options);
    json.field("needs_overlay", report.needs_overlay);
    json.field("overlay_lines", report.overlay_lines);
    json.field("named_lines", report.named_lines);
    json.field("suggested_rules", report.suggested_rules);
  });
}

}  // namespace dovetail::cli

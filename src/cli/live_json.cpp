// The JSON of the commands that look at a cluster.
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "classes/holdings.hpp"
#include "cli/check.hpp"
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

void write_identity(JsonWriter& json, const JobFacts& job) {
  json.field("job", job.id);
  json.field("label", explain::label_of(job));
  json.field("name", job.name);
  json.field("user", job.user);
  json.field("account", job.account);
}

void write_priority(JsonWriter& json, const explain::Why& why) {
  json.field("total", why.entry != nullptr ? why.entry->rank.priority : why.job->priority);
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
}

void write_items(JsonWriter& json, const Snapshot& snapshot, const std::vector<Item>& items) {
  for (const Item& item : items) {
    if (item.job == nullptr) continue;
    json.object([&] {
      write_identity(json, *item.job);
      json.field("partition", item.partition);
      json.field("start", item.time.start);
      json.field("end", item.time.end);
      json.field("cores", item.cores());
      json.field("nodes", explain::node_list(snapshot, item.layout));
      if (item.kind == Item::Kind::running) return;
      json.field("guaranteed", item.kind != Item::Kind::estimated);
      json.field("waits_for", item.waits_for);
    });
  }
}

/// An array of these values. The page's script names the positions.
void write_row(JsonWriter& json, const auto&... values) {
  json.array([&] { (json.value(values), ...); });
}

void write_page_item(JsonWriter& json, const Snapshot& snapshot, const Item& item) {
  std::vector<std::int64_t> shares;
  for (const Share& share : item.layout)
    shares.insert(shares.end(), {share.node, share.taken.cores});
  const bool seen = item.job != nullptr;
  write_row(json, seen ? explain::label_of(*item.job) : "", seen ? printable(item.job->name) : "",
            seen ? printable(item.job->user) : "", printable(item.partition),
            static_cast<int>(item.kind), item.time.start - snapshot.now,
            item.time.end - snapshot.now, printable(item.waits_for),
            printable(explain::node_list(snapshot, item.layout)), shares);
}

}  // namespace

std::string why_json(const explain::PlannedCluster& cluster, const explain::Why& why) {
  constexpr std::array kStates{"pending", "running", "suspended", "completing", "ended"};
  const auto or_null = [](std::size_t count) { return only_if(count > 0, count); };
  const JobFacts& job = *why.job;
  return text::json_object([&](JsonWriter& json) {
    write_identity(json, job);
    json.field("state", kStates.at(static_cast<std::size_t>(job.state)));
    json.field("summary", verdict_of(cluster, why));
    json.field("slurm_reason", job.reason);
    json.field("rank", or_null(why.rank));
    json.field("queue_length", or_null(why.waiting));
    json.field("rank_in_partition", or_null(why.rank_in_partition));
    json.field("class", class_of(cluster, why));
    json.field("past_soft_limit", why.entry != nullptr && why.entry->past_soft_limit);
    json.object("priority", [&] { write_priority(json, why); });
    json.field("starts_now", why.slot && why.slot->started);
    json.field("planned_start", why.slot ? std::optional(why.slot->time.start) : std::nullopt);
    json.field("planned_nodes",
               why.slot ? std::optional(explain::node_list(cluster.snapshot(), why.slot->layout))
                        : std::nullopt);
    json.field("guaranteed", why.slot && why.slot->guaranteed);
    json.field("published_start", time_or_null(job.start_time));
    write_obstacles(json, cluster.snapshot(), why);
    json.object("starts_now_with", [&] { write_advice(json, why.advice); });
    json.array("commands", [&] {
      for (const Remedy& remedy : remedies_of(why)) json.value(remedy.command);
    });
    write_cluster(json, cluster.facts());
  });
}

std::string openings_json(const Facts& facts, const std::vector<explain::Opening>& openings) {
  return text::json_object([&](JsonWriter& json) {
    write_cluster(json, facts);
    json.list("openings", openings, [&](const explain::Opening& opening) {
      json.field("partition", opening.partition);
      json.field("time_limit_minutes",
                 only_if(opening.time_limit < kYear, opening.time_limit / kMinute));
      json.field("tasks", opening.tasks);
      json.field("nodes", opening.nodes);
    });
  });
}

std::string classes_json(const explain::PlannedCluster& cluster) {
  const std::vector<ClassUse> uses = class_use(cluster.without_classes());
  return text::json_object([&](JsonWriter& json) {
    write_cluster(json, cluster.facts());
    auto use = uses.begin();
    json.list("classes", cluster.without_classes().classes, [&](const ClassNodes& each) {
      json.field("name", each.settings.name);
      json.field("unit", each.settings.unit == ServiceClass::Unit::node ? "node" : "core");
      json.field("shares", each.settings.shares);
      json.field("owned", use->owned);
      json.field("used", use->used);
      json.field("lent", use->lent);
      json.field("borrowed", use->borrowed);
      json.field("waiting", use->waiting_jobs);
      ++use;
    });
  });
}

std::string plan_json(const explain::PlannedCluster& cluster, const explain::Agenda& agenda) {
  return text::json_object([&](JsonWriter& json) {
    write_cluster(json, cluster.facts());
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
                           const std::string& user) {
  constexpr std::size_t kJobsInFirstView = 500;
  const Snapshot& snapshot = cluster.snapshot();
  const auto write_page = [&](JsonWriter& json) {
    json.field("now", snapshot.now);
    json.field("user", printable(user));
    json.field("horizon", default_horizon(agenda, snapshot.now, kJobsInFirstView));
    json.array("nodes", [&] {
      for (const Node& node : snapshot.nodes) {
        write_row(json, printable(node.name), node.capacity.cores, node.usable);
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

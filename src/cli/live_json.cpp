// The JSON of every command but replay, in one file because the library is slow to compile.
#include <array>
#include <nlohmann/json.hpp>

#include "classes/holdings.hpp"
#include "cli/check.hpp"
#include "cli/live_report.hpp"
#include "cli/terminal.hpp"
#include "placement/span.hpp"

namespace dovetail::cli {
namespace {

using Json = nlohmann::ordered_json;
using explain::Item;

/// All ASCII, so that no name can steer a terminal.
std::string dumped(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json time_or_null(Seconds time) { return time > 0 && time < kNever ? Json(time) : Json(); }

Json answer_about(const Facts& facts) {
  return {{"cluster", facts.config.cluster},
          {"now", facts.now},
          {"runs_dovetail", facts.config.runs_dovetail},
          {"private_data", facts.config.hidden},
          {"caveats", explain::caveats_of(facts)}};
}

Json identity_of(const JobFacts& job) {
  return {{"job", job.id},
          {"label", explain::label_of(job)},
          {"name", job.name},
          {"user", job.user},
          {"account", job.account}};
}

Json priority_of(const explain::Why& why) {
  Json factors;
  if (why.factors != nullptr) {
    for (const Factor& factor : factors_of(why.factors->points))
      factors[std::string(factor.key)] = factor.points;
  }
  Json levels = Json::array();
  for (const auto& [name, level] : why.levels) {
    levels.push_back({{"name", name},
                      {"shares", level.shares},
                      {"usage", level.usage},
                      {"users_ahead", level.users_ahead},
                      {"costliest", level.costliest}});
  }
  return {{"total", why.entry != nullptr ? why.entry->rank.priority : why.job->priority},
          {"factors", factors},
          {"fairshare_levels", levels}};
}

void add_obstacles(const Snapshot& snapshot, const explain::Why& why, Json& json) {
  for (const char* key : {"blocked_by", "goes_first", "reservations", "licences", "limits"})
    json[key] = Json::array();
  for (const explain::Blocker& blocker : why.obstacles.blockers) {
    json["blocked_by"].push_back(blocker.job);
    if (blocker.direct) json["goes_first"].push_back(blocker.job);
  }
  for (const std::uint32_t position : why.obstacles.reservations) {
    json["reservations"].push_back(snapshot.reservations[position].name);
  }
  for (const explain::PoolShortage& shortage : why.obstacles.pools) {
    const Pool& pool = snapshot.pools[shortage.pool];
    json[pool.kind == Pool::Kind::licence ? "licences" : "limits"].push_back(
        {{"name", pool.name}, {"enough_at", time_or_null(shortage.enough_at)}});
  }
  json["nodes"] = Json::object();
  for (const NodeCount& each : node_counts(why)) json["nodes"][std::string(each.key)] = each.count;
}

Json advice_of(const explain::Advice& advice) {
  return {{"time_limit_minutes", advice.time_limit ? Json(*advice.time_limit / kMinute) : Json()},
          {"span", advice.span ? Json(to_string(*advice.span)) : Json()},
          {"partition", advice.partition ? Json(*advice.partition) : Json()},
          {"begin_now", advice.begin_now},
          {"release", advice.release}};
}

Json items_of(const Snapshot& snapshot, const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) {
    if (item.job == nullptr) continue;
    Json json = identity_of(*item.job);
    json["partition"] = item.partition;
    json["start"] = item.time.start;
    json["end"] = item.time.end;
    json["cores"] = item.cores();
    json["nodes"] = explain::node_list(snapshot, item.layout);
    if (item.kind != Item::Kind::running) {
      json["guaranteed"] = item.kind != Item::Kind::estimated;
      json["waits_for"] = item.waits_for;
    }
    list.push_back(std::move(json));
  }
  return list;
}

/// The page's script names the positions.
Json row_of(const Snapshot& snapshot, const Item& item) {
  Json shares = Json::array();
  for (const Share& share : item.layout) {
    shares.push_back(share.node);
    shares.push_back(share.taken.cores);
  }
  const bool seen = item.job != nullptr;
  return Json::array({seen ? explain::label_of(*item.job) : "",
                      seen ? printable(item.job->name) : "", seen ? printable(item.job->user) : "",
                      printable(item.partition), static_cast<int>(item.kind),
                      item.time.start - snapshot.now, item.time.end - snapshot.now,
                      printable(item.waits_for),
                      printable(explain::node_list(snapshot, item.layout)), std::move(shares)});
}

}  // namespace

std::string why_json(const explain::PlannedCluster& cluster, const explain::Why& why) {
  constexpr std::array kStates{"pending", "running", "suspended", "completing", "ended"};
  const auto or_null = [](std::size_t count) { return count > 0 ? Json(count) : Json(); };
  const JobFacts& job = *why.job;
  Json json = identity_of(job);
  json["state"] = kStates.at(static_cast<std::size_t>(job.state));
  json["summary"] = verdict_of(cluster, why);
  json["slurm_reason"] = job.reason;
  json["rank"] = or_null(why.rank);
  json["queue_length"] = or_null(why.waiting);
  json["rank_in_partition"] = or_null(why.rank_in_partition);
  json["class"] = class_of(cluster, why) != nullptr ? Json(*class_of(cluster, why)) : Json();
  json["past_soft_limit"] = why.entry != nullptr && why.entry->past_soft_limit;
  json["priority"] = priority_of(why);
  json["starts_now"] = why.slot && why.slot->started;
  json["planned_start"] = why.slot ? Json(why.slot->time.start) : Json();
  json["planned_nodes"] =
      why.slot ? Json(explain::node_list(cluster.snapshot(), why.slot->layout)) : Json();
  json["guaranteed"] = why.slot && why.slot->guaranteed;
  json["published_start"] = time_or_null(job.start_time);
  add_obstacles(cluster.snapshot(), why, json);
  json["starts_now_with"] = advice_of(why.advice);
  json["commands"] = Json::array();
  for (const Remedy& remedy : remedies_of(why)) json["commands"].push_back(remedy.command);
  json.update(answer_about(cluster.facts()));
  return dumped(json);
}

std::string openings_json(const Facts& facts, const std::vector<explain::Opening>& openings) {
  Json json = answer_about(facts);
  json["openings"] = Json::array();
  for (const explain::Opening& opening : openings) {
    json["openings"].push_back(
        {{"partition", opening.partition},
         {"time_limit_minutes",
          opening.time_limit < kYear ? Json(opening.time_limit / kMinute) : Json()},
         {"tasks", opening.tasks},
         {"nodes", opening.nodes}});
  }
  return dumped(json);
}

std::string classes_json(const explain::PlannedCluster& cluster) {
  Json json = answer_about(cluster.facts());
  json["classes"] = Json::array();
  const std::vector<ClassUse> uses = class_use(cluster.without_classes());
  for (std::size_t i = 0; i < uses.size(); ++i) {
    const ServiceClass& settings = cluster.without_classes().classes[i].settings;
    json["classes"].push_back(
        {{"name", settings.name},
         {"unit", settings.unit == ServiceClass::Unit::node ? "node" : "core"},
         {"shares", settings.shares},
         {"owned", uses[i].owned},
         {"used", uses[i].used},
         {"lent", uses[i].lent},
         {"borrowed", uses[i].borrowed},
         {"waiting", uses[i].waiting_jobs}});
  }
  return dumped(json);
}

std::string plan_json(const explain::PlannedCluster& cluster, const explain::Agenda& agenda) {
  Json json = answer_about(cluster.facts());
  json["starts_now"] = Json::array();
  for (const Item& item : agenda.waiting) {
    if (item.kind == Item::Kind::starts_now) json["starts_now"].push_back(item.job->id);
  }
  json["running"] = items_of(cluster.snapshot(), agenda.running);
  json["planned"] = items_of(cluster.snapshot(), agenda.waiting);
  json["not_planned"] = Json::array();
  for (const explain::Unplanned& each : agenda.unplanned) {
    json["not_planned"].push_back(identity_of(*each.job));
    json["not_planned"].back()["cause"] = each.cause;
  }
  return dumped(json);
}

std::string plan_page_data(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                           const std::string& user) {
  constexpr std::size_t kJobsInFirstView = 500;
  const Snapshot& snapshot = cluster.snapshot();
  Json json{{"now", snapshot.now},
            {"user", printable(user)},
            {"horizon", default_horizon(agenda, snapshot.now, kJobsInFirstView)}};
  for (const char* key : {"nodes", "jobs", "reservations"}) json[key] = Json::array();
  for (const Node& node : snapshot.nodes) {
    json["nodes"].push_back(Json::array({printable(node.name), node.capacity.cores, node.usable}));
  }
  Json& jobs = json["jobs"];
  for (const Item& item : agenda.running) jobs.push_back(row_of(snapshot, item));
  for (const Item& item : agenda.waiting) jobs.push_back(row_of(snapshot, item));
  for (const Reservation& reservation : snapshot.reservations) {
    Json windows = Json::array();
    for (const Interval& window : reservation.windows) {
      windows.push_back(Json::array({window.start - snapshot.now, window.end - snapshot.now}));
    }
    json["reservations"].push_back(
        Json::array({printable(reservation.name), windows, reservation.nodes}));
  }
  return dumped(json, -1);
}

std::string check_json(const CheckReport& report) {
  constexpr std::array kLevels{"ok", "note", "warning", "error"};
  Json json{
      {"ok", report.passes()}, {"slurm_conf", report.slurm_conf}, {"findings", Json::array()}};
  for (const Finding& finding : report.findings) {
    json["findings"].push_back({{"level", kLevels.at(static_cast<std::size_t>(finding.level))},
                                {"topic", finding.topic},
                                {"text", finding.text}});
  }
  json["ignored_options"] = report.ignored_options;
  json["needs_overlay"] = report.needs_overlay;
  json["overlay_lines"] = report.overlay_lines;
  json["named_lines"] = report.named_lines;
  json["suggested_rules"] = report.suggested_rules;
  return dumped(json);
}

}  // namespace dovetail::cli

// `status` for people, and `metrics` for Prometheus.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/class_words.hpp"
#include "cli/live_report.hpp"
#include "cli/terminal.hpp"
#include "config/calendar_words.hpp"

namespace dovetail::cli {
namespace {

using explain::CoresAndGpus;
using explain::Status;

constexpr std::size_t kNamesShown = 5;

/// In the order of explain::IdleCause: the key, and the words.
constexpr auto kIdleNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"down", "down or drained"},
    {"not_ready", "cleaning up, rebooting or powering down"},
    {"reserved", "reserved, now or before a waiting job would end"},
    {"starting", "about to start a job"},
    {"stranded_by_memory", "stranded, as their nodes' memory is in use"},
    {"stranded_by_cores", "stranded, as their nodes' cores are in use"},
    {"stranded_by_gpus", "stranded, as their nodes' GPUs are in use"},
    {"kept", "kept for a waiting job"},
    {"limit", "wanted by jobs that a limit or a licence holds back"},
    {"rule", "unfit for the waiting jobs' sizes, layouts or classes"},
    {"no_demand", "wanted by no job"},
});
static_assert(kIdleNames.size() == explain::kIdleCauses);

CoresAndGpus all_idle(const Status& status) {
  CoresAndGpus sum;
  for (const CoresAndGpus& each : status.idle.by_cause)
    sum = {sum.cores + each.cores, sum.gpus + each.gpus};
  return sum;
}

std::string cycles_text(const Facts& facts, const Status& status) {
  if (!status.cycles || !facts.config.runs_dovetail) return "";
  const explain::Cycles& cycles = *status.cycles;
  if (cycles.last_at == 0) return "The planner has had no waiting job to plan yet.\n";
  std::string text = fmt::format("The last plan was made {} ago, in {:.1f} ms.\n",
                                 format_duration(std::max<Seconds>(0, facts.now - cycles.last_at)),
                                 1000 * cycles.last_seconds);
  if (cycles.count == 0) return text;
  return text + fmt::format(
                    "Since sdiag's reset: {}, of {:.1f} ms on average and {:.1f} ms at most; {}.\n",
                    counted(static_cast<std::size_t>(cycles.count), "cycle"),
                    1000 * cycles.total_seconds / static_cast<double>(cycles.count),
                    1000 * cycles.longest_seconds,
                    counted(static_cast<std::size_t>(cycles.jobs_started), "start"));
}

std::string idle_text(const explain::PlannedCluster& cluster, const Status& status) {
  std::vector<std::vector<std::string>> rows{{"IDLE", "CORES", "GPUS"}};
  const auto add = [&](const std::string& words, const CoresAndGpus& amount) {
    if (amount.cores + amount.gpus > 0)
      rows.push_back({words, format_count(amount.cores), format_count(amount.gpus)});
  };
  std::vector<std::pair<JobId, CoresAndGpus>> kept(status.idle.kept_for.begin(),
                                                   status.idle.kept_for.end());
  std::ranges::stable_sort(kept, std::greater(),
                           [](const auto& each) { return each.second.cores; });
  kept.resize(std::min(kept.size(), kNamesShown));
  for (std::size_t cause = 0; cause < kIdleNames.size(); ++cause) {
    add(std::string(kIdleNames.at(cause).second), status.idle.by_cause.at(cause));
    if (cause != static_cast<std::size_t>(explain::IdleCause::kept)) continue;
    for (const auto& [id, amount] : kept)
      add("  job " + explain::label_of(*cluster.job(id)) + " of " + cluster.job(id)->user, amount);
  }
  add("in all", all_idle(status));
  add("of the cluster's", status.total);
  if (status.total.gpus > 0) return format_table(rows, "lrr");
  for (auto& row : rows) row.pop_back();
  return format_table(rows, "lr");
}

std::string holders_text(const Status& status) {
  std::vector<std::vector<std::string>> rows{{"USER", "CORES HELD", "CORE-HOURS BOOKED"}};
  const bool has_gpus = status.total.gpus > 0;
  if (has_gpus) rows[0].insert(rows[0].end(), {"GPUS HELD", "GPU-HOURS BOOKED"});
  for (const explain::Holder& each : top_holders(status)) {
    rows.push_back(
        {each.user, format_count(each.held.cores), format_count(each.booked.cores / kHour)});
    if (has_gpus)
      rows.back().insert(rows.back().end(),
                         {format_count(each.held.gpus), format_count(each.booked.gpus / kHour)});
  }
  return rows.size() == 1 ? "" : "\n" + format_table(rows, has_gpus ? "lrrrr" : "lrr");
}

/// Prometheus's text format. Every sample carries the cluster's name.
class Exposition {
 public:
  explicit Exposition(const std::string& cluster) : cluster_(label("cluster", cluster)) {}

  static std::string label(std::string_view name, std::string_view value) {
    std::string text = std::string(name) + "=\"";
    for (const char c : printable(value))
      text += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return text + "\"";
  }

  void begin(std::string_view name, std::string_view help) {
    name_ = "dovetail_" + std::string(name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }
  void sample(const std::string& more_labels, auto value) {
    text_ += fmt::format("{}{{{}{}{}}} {}\n", name_, cluster_, more_labels.empty() ? "" : ",",
                         more_labels, value);
  }
  void single(std::string_view name, std::string_view help, auto value) {
    begin(name, help);
    sample("", value);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string cluster_;
  std::string name_;
  std::string text_;
};

void expose_cycles(const explain::Cycles& cycles, Exposition& out) {
  out.single("last_cycle_timestamp_seconds", "When the last plan was made.", cycles.last_at);
  out.single("last_cycle_duration_seconds", "How long it took.", cycles.last_seconds);
  out.single("longest_cycle_duration_seconds", "The longest cycle since sdiag's reset.",
             cycles.longest_seconds);
  out.single("cycles_total", "Cycles in which a job waited.", cycles.count);
  out.single("cycle_seconds_total", "The time that they took.", cycles.total_seconds);
  out.single("jobs_started_total", "Jobs started.", cycles.jobs_started);
  out.single("jobs_backfilled_total", "Jobs started ahead of a waiting one.",
             cycles.jobs_backfilled);
}

void expose_resource(const Status& status, const std::string& name,
                     std::int64_t CoresAndGpus::*amount, Exposition& out) {
  out.single(name + "s", "All that the nodes have.", status.total.*amount);
  out.begin("idle_" + name + "s", "Those that no job holds, each under one cause.");
  for (std::size_t cause = 0; cause < kIdleNames.size(); ++cause)
    out.sample(Exposition::label("cause", idle_key(cause)), status.idle.by_cause.at(cause).*amount);
  const std::vector<explain::Holder> holders = top_holders(status);
  out.begin("held_" + name + "s", "What the largest users' running jobs hold.");
  for (const explain::Holder& each : holders)
    out.sample(Exposition::label("user", each.user), each.held.*amount);
  out.begin("booked_" + name + "_seconds",
            "What the largest users' waiting jobs have in the plan.");
  for (const explain::Holder& each : holders)
    out.sample(Exposition::label("user", each.user), each.booked.*amount);
}

void expose_classes(const std::vector<explain::ClassReport>& classes, Exposition& out) {
  const auto name_of = [](const auto& each) {
    return Exposition::label("class", each.settings.name);
  };
  const auto expose = [&](const char* name, const char* help, std::int64_t ClassUse::*amount) {
    out.begin(name, help);
    for (const explain::ClassReport& each : classes)
      out.sample(name_of(each) + "," + Exposition::label("unit", unit_of(each.settings)),
                 each.use.*amount);
  };
  expose("class_owned", "What a service class owns, in its unit.", &ClassUse::owned);
  expose("class_used", "What its running jobs hold.", &ClassUse::used);
  expose("class_lent", "What others use of its own.", &ClassUse::lent);
  expose("class_borrowed", "What it uses beyond its own.", &ClassUse::borrowed);
  out.begin("class_goal_late_seconds", "By how much the plan misses an active goal; 0 if on time.");
  for (const explain::ClassReport& each : classes) {
    for (const GoalOutlook& outlook : each.goals) {
      if (outlook.state == GoalOutlook::State::inactive) continue;
      out.sample(name_of(each) + "," + Exposition::label("goal", config::as_written(outlook.goal)),
                 outlook.late_by < kNever ? std::to_string(outlook.late_by) : "+Inf");
    }
  }
}

}  // namespace

std::string_view idle_key(std::size_t cause) { return kIdleNames.at(cause).first; }

std::vector<explain::Holder> top_holders(const Status& status) {
  std::vector<bool> chosen(status.holders.size());
  for (const auto part : {&explain::Holder::held, &explain::Holder::booked}) {
    for (const auto amount : {&CoresAndGpus::cores, &CoresAndGpus::gpus}) {
      std::vector<std::pair<std::int64_t, std::size_t>> order;
      for (std::size_t i = 0; i < chosen.size(); ++i)
        order.emplace_back(-(status.holders[i].*part.*amount), i);
      std::ranges::sort(order);
      for (const auto& [negated, i] : std::span(order).first(std::min(order.size(), kNamesShown))) {
        if (negated < 0) chosen[i] = true;
      }
    }
  }
  std::vector<explain::Holder> holders;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i]) holders.push_back(status.holders[i]);
  }
  return holders;
}

std::string status_text(const explain::PlannedCluster& cluster, const Status& status) {
  const Facts& facts = cluster.facts();
  std::string text =
      styled(Style::bold,
             printable(fmt::format("{} at {}: {}", facts.config.cluster, format_time(facts.now, 0),
                                   status.problems.empty() ? "Dovetail runs, and all is well"
                                                           : "something is wrong"))) +
      "\n";
  for (const std::string& problem : status.problems)
    text += styled(Style::red, printable(problem)) + "\n";
  text += cycles_text(facts, status);
  text += status.gate_closed ? "The gate is closed: jobs start as planned.\n"
                             : "The gate is open: Slurm's own loop may start any job.\n";
  text += fmt::format(
      "Jobs: {} running, {} planned, {} not planned, {} left to Slurm's own placement.\n",
      status.running, status.planned, status.not_planned, status.left_to_ledger);
  if (status.longest_wait > 0)
    text += "The longest wait in the queue is " + format_duration(status.longest_wait) + ".\n";
  text += delayed_goals_text(status.classes, facts.now);
  return text + "\n" + idle_text(cluster, status) + holders_text(status) + caveats_text(facts);
}

std::string metrics_text(const Facts& facts, const Status& status) {
  Exposition out(facts.config.cluster);
  out.single("status_timestamp_seconds", "When these figures were taken.", facts.now);
  out.single("in_charge", "1 if the controller runs Dovetail's scheduler.",
             facts.config.runs_dovetail ? 1 : 0);
  out.single("problems", "How many problems dovetail status names.", status.problems.size());
  out.single("gate_closed", "1 if jobs start only as planned.", status.gate_closed ? 1 : 0);
  if (status.cycles && facts.config.runs_dovetail) expose_cycles(*status.cycles, out);
  out.begin("jobs", "Jobs by their state. Each planned task of an array counts.");
  out.sample(Exposition::label("state", "running"), status.running);
  out.sample(Exposition::label("state", "planned"), status.planned);
  out.sample(Exposition::label("state", "not_planned"), status.not_planned);
  out.single("jobs_left_to_ledger", "Waiting jobs that Slurm's own code will place.",
             status.left_to_ledger);
  out.single("longest_wait_seconds", "The longest wait among the jobs in the queue.",
             status.longest_wait);
  expose_resource(status, "core", &CoresAndGpus::cores, out);
  expose_resource(status, "gpu", &CoresAndGpus::gpus, out);
  if (!status.classes.empty()) expose_classes(status.classes, out);
  return out.text();
}

}  // namespace dovetail::cli

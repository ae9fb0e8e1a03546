// Whether the users, groups, accounts, QOS and features that the settings name exist.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "classes/membership.hpp"
#include "cli/check.hpp"
#include "cli/slurm/reading.hpp"
#include "config/isolated.hpp"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

/// Lines of "qos:NAME" and "account:NAME:PARENT". Empty if the viewer may not see them all.
std::string list_accounting() {
  close(STDERR_FILENO);
  slurm_init(nullptr);
  Facts facts;
  facts.viewer_uid = geteuid();
  if (!slurm::read_accounting(facts) && facts.viewer_uid != 0) return "";
  std::map<std::uint32_t, std::string> accounts;
  for (const AssociationFacts& each : facts.associations) accounts[each.id] = each.account;
  std::string lines;
  for (const QosFacts& qos : facts.qos) lines += "qos:" + qos.name + "\n";
  for (const AssociationFacts& each : facts.associations) {
    if (each.user.empty()) lines += "account:" + each.account + ":" + accounts[each.parent] + "\n";
  }
  return lines;
}

/// The account and those above it, as a job's are when it is put in a class.
std::vector<std::string> with_ancestors(std::string account, const Accounting& known) {
  std::vector<std::string> chain;
  while (!account.empty() && chain.size() <= known.parents.size()) {
    chain.push_back(account);
    const auto found = known.parents.find(account);
    account = found != known.parents.end() ? found->second : "";
  }
  return chain;
}

/// Whether some job that the earlier class admits may pass on to the later one.
bool passes_jobs_on(const ServiceClass& earlier, const ServiceClass& later) {
  const auto owns = [](const ServiceClass& each) { return each.own > 0 || each.owns_all; };
  return owns(earlier) && owns(later);
}

/// Tries a job of each user, group and account that the class names.
bool can_be_reached(const ServiceClass& tried, const Settings& settings,
                    const Membership& membership, const std::optional<Accounting>& accounting) {
  constexpr std::uint32_t kNobody = std::numeric_limits<std::uint32_t>::max();
  const Directory directory = system_directory();
  const std::ptrdiff_t position = &tried - settings.classes.data();
  const auto reaches = [&](const Applicant& job) {
    const std::vector<std::int32_t> found = membership.admitting(job);
    return std::ranges::count(found, position) > 0 &&
           (found.front() == position ||
            passes_jobs_on(settings.classes[static_cast<std::size_t>(found.front())], tried));
  };
  const auto lands = [&](std::uint32_t user, std::uint32_t group,
                         const std::vector<std::string>& accounts) {
    return reaches({user, group, accounts});
  };
  const auto as_qos = [&](const std::string& name) {
    return reaches({kNobody, kNobody, {}, name});
  };
  const auto as_partition = [&](const std::string& name) {
    return reaches({kNobody, kNobody, {}, {}, name});
  };
  const auto as_user = [&](const std::string& name) {
    return lands(directory.user(name).value_or(kNobody), kNobody, {});
  };
  const auto as_group = [&](const std::string& name) {
    const std::optional<Directory::Group> group = directory.group(name);
    return group && (lands(kNobody, group->id, {}) || std::ranges::any_of(group->members, as_user));
  };
  const auto as_account = [&](const std::string& name) {
    if (!accounting) return lands(kNobody, kNobody, {name});
    return accounting->parents.contains(name) &&
           lands(kNobody, kNobody, with_ancestors(name, *accounting));
  };
  return std::ranges::any_of(tried.users, as_user) || std::ranges::any_of(tried.groups, as_group) ||
         std::ranges::any_of(tried.accounts, as_account) ||
         std::ranges::any_of(tried.qos, as_qos) ||
         std::ranges::any_of(tried.partitions, as_partition);
}

void review_features(const SlurmConf& conf, const Settings& settings, CheckReport& report) {
  std::set<std::string_view> features;
  for (const SlurmNode& node : conf.nodes)
    features.insert(node.kind->features.begin(), node.kind->features.end());
  for (const ServiceClass& each : settings.classes) {
    for (const std::string_view feature : text::split(each.constraint, "&|")) {
      if (!features.insert(feature).second) continue;
      report.add(Finding::Level::warning, "classes",
                 "no node in slurm.conf has the feature " + text::quote(feature));
    }
  }
}

void review_ways_in(const SlurmConf& conf, const ServiceClass& each, CheckReport& report) {
  for (const std::string& name : each.partitions) {
    if (std::ranges::count(conf.partitions, name, &SlurmPartition::name) > 0) continue;
    report.add(Finding::Level::warning, "classes",
               "slurm.conf has no partition " + text::quote(name));
  }
  const std::string enforced = text::lower(conf.options.text("AccountingStorageEnforce"));
  const auto has = [&](const char* word) { return enforced.find(word) != std::string::npos; };
  if (each.qos.empty() || has("qos") || has("all")) return;
  report.add(
      Finding::Level::warning, "classes",
      text::quote(each.name) +
          " admits by QOS, and without AccountingStorageEnforce=qos anyone may name any QOS");
}

void review_accounts(const SlurmConf& conf, const Settings& settings, const Accounting& known,
                     CheckReport& report) {
  const auto require = [&](const auto& existing, const char* kind, std::string_view names,
                           const std::string& topic) {
    for (const std::string_view name : text::split(names, ",")) {
      if (existing.contains(text::lower(name)) || text::same_word(name, "ALL")) continue;
      report.add(Finding::Level::warning, topic,
                 std::string("there is no ") + kind + " " + text::quote(name));
    }
  };
  for (const ServiceClass& each : settings.classes) {
    for (const std::string& account : each.accounts)
      require(known.parents, "account", account, "classes");
    for (const std::string& qos : each.qos) require(known.qos, "QOS", qos, "classes");
  }
  for (const SoftLimit& limit : settings.soft_limits) {
    if (limit.scope == SoftLimit::Scope::account)
      require(known.parents, "account", limit.name, "soft limits");
  }
  for (const SlurmPartition& partition : conf.partitions) {
    const std::string topic = "partition " + partition.name;
    for (const char* key : {"AllowAccounts", "DenyAccounts"})
      require(known.parents, "account", partition.options.text(key), topic);
    for (const char* key : {"QOS", "AllowQos", "DenyQos"})
      require(known.qos, "QOS", partition.options.text(key), topic);
  }
}

}  // namespace

// In a child, since libslurm ends the process over a bad slurm.conf and waits long for an answer.
std::optional<Accounting> ask_for_accounting() {
  constexpr std::chrono::seconds kPatience{10};
  const std::string lines = run_isolated(list_accounting, kPatience).value_or("");
  if (lines.empty()) return std::nullopt;
  Accounting known;
  for (const std::string_view line : text::split(lines, "\n")) {
    std::vector<std::string_view> fields = text::split(line, ":");
    fields.resize(3);
    if (fields[0] == "qos") known.qos.emplace(fields[1]);
    if (fields[0] == "account") known.parents.emplace(fields[1], fields[2]);
  }
  return known;
}

void review_existence(const SlurmConf& conf, const Settings& settings,
                      const std::optional<Accounting>& accounting, CheckReport& report) {
  const Membership membership(settings.classes, settings.soft_limits, system_directory());
  for (const std::string& name : membership.unknown_names())
    report.add(Finding::Level::warning, "classes", "this machine knows no " + name);
  review_features(conf, settings, report);
  if (accounting) review_accounts(conf, settings, *accounting, report);
  for (const ServiceClass& each : settings.classes) {
    review_ways_in(conf, each, report);
    if (can_be_reached(each, settings, membership, accounting)) continue;
    report.add(Finding::Level::warning, "classes",
               "no job can reach " + text::quote(each.name) +
                   ": all whom it names are unknown, or belong to an earlier class");
  }
}

}  // namespace dovetail::cli

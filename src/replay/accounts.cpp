#include "replay/accounts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "replay/slurm_facts.hpp"
#include "replay/table.hpp"
#include "replay/values.hpp"
#include "text/amounts.hpp"
#include "text/options.hpp"
#include "text/slurm_text.hpp"
#include "text/words.hpp"

namespace dovetail::replay {
namespace {

using Entry = Accounts::Entry;

[[noreturn]] void refuse(std::uint32_t line, std::string_view cause) {
  throw std::runtime_error(fmt::format("line {}: {}", line, cause));
}

/// The value under the first of the keys that has one: a dump and a table spell some differently.
std::string value_of(const Entry& entry, std::string_view keys) {
  for (const std::string_view key : text::split(keys, " ")) {
    if (const auto found = entry.values.find(key); found != entry.values.end())
      return found->second;
  }
  return "";
}

double number_of(const Entry& entry, std::string_view keys, double otherwise) {
  const std::string value = value_of(entry, keys);
  if (value.empty()) return otherwise;
  const std::optional<double> number = parse_number(value);
  if (!number || *number > std::numeric_limits<std::uint32_t>::max())
    refuse(entry.line, text::quote(value) + " is not a number");
  return *number >= 0 ? *number : otherwise;
}

/// Adds a limit on TRES, and one on the number of jobs.
void add_counts(const Entry& entry, std::string_view of_tres, std::string_view of_jobs,
                Counts& counts) {
  for (const auto& [tres, most] : parse_tres(text::lower(value_of(entry, of_tres))))
    counts[tres] = most;
  if (const double jobs = number_of(entry, of_jobs, -1); jobs >= 0)
    counts[kJobs] = static_cast<std::int64_t>(jobs);
}

void read_limits(const Entry& entry, JobLimits& limits, std::set<std::string>& left_out) {
  add_counts(entry, "grptres", "grpjobs", limits.group);
  add_counts(entry, "maxtres maxtresperjob", "", limits.per_job);
  add_counts(entry, "maxtrespernode", "", limits.per_node);
  add_counts(entry, "grptresrunmins", "", limits.minutes_to_run);
  limits.max_time = parse_duration(value_of(entry, "maxwall maxwalldurationperjob"), kMinute)
                        .value_or(limits.max_time);
  limits.min_priority_to_book = static_cast<std::uint32_t>(
      number_of(entry, "minpriothres minpriothresh", limits.min_priority_to_book));
  for (const char* name :
       {"GrpTRESMins", "GrpWall", "GrpSubmit", "GrpJobsAccrue", "MaxTRESMins", "MaxTRESRunMins",
        "MaxSubmit", "MaxJobsAccrue", "MinTRES", "GraceTime", "PreemptExemptTime", "UsageThres"}) {
    const auto found = entry.values.lower_bound(text::lower(name));
    if (found != entry.values.end() && found->first.starts_with(text::lower(name)) &&
        found->second.find_first_not_of("0:") != std::string::npos) {
      left_out.insert(name);
    }
  }
}

QosFacts qos_of(const Entry& entry, std::set<std::string>& left_out) {
  const std::string flags = value_of(entry, "flags");
  const std::string mode = value_of(entry, "preemptmode");
  const auto has = [](std::string_view list, const char* word) {
    return text::option_value(list, word).has_value();
  };
  QosFacts qos;
  qos.name = text::lower(value_of(entry, "name"));
  qos.priority = static_cast<std::uint32_t>(number_of(entry, "priority", 0));
  read_limits(entry, qos.limits, left_out);
  add_counts(entry, "maxtrespu maxtresperuser", "maxjobspu maxjobsperuser", qos.per_user);
  add_counts(entry, "maxtrespa maxtresperaccount", "maxjobspa maxjobsperaccount", qos.per_account);
  qos.limit_factor = number_of(entry, "limitfactor", 0);
  qos.scales_limits = qos.limit_factor > 0;
  qos.usage_factor = number_of(entry, "usagefactor", 1);
  qos.overrides_partition_qos = has(flags, "OverPartQOS");
  qos.overrides_min_nodes = has(flags, "PartitionMinNodes");
  qos.overrides_max_nodes = has(flags, "PartitionMaxNodes");
  qos.overrides_max_time = has(flags, "PartitionTimeLimit");
  qos.books_nothing = has(flags, "NoReserve");
  qos.preempts = parse_names(text::lower(value_of(entry, "preempt")));
  qos.preemption = preempt_mode_in(mode);
  qos.preempt_flags = {has(mode, "within"), has(mode, "priority")};
  return qos;
}

/// Lines such as "Account - 'physics':Description='x':GrpTRES=gres/gpu:a100=4".
std::vector<Entry> entries_of_dump(TextFile& file) {
  std::vector<Entry> entries;
  std::string parent = "root";
  while (const std::optional<std::string_view> next = file.take_line()) {
    const std::string_view line = text::trim(*next);
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t dash = line.find(" - ");
    if (dash == std::string_view::npos) {
      refuse(
          file.line(),
          "this is neither from `sacctmgr dump` nor from `sacctmgr -P show assoc` or `show qos`");
    }
    // A colon separates two fields, except in quotes and before the type of a device.
    std::vector<std::string> fields(1);
    bool quoted = false;
    for (const char c : line.substr(dash + 3)) {
      std::string& field = fields.back();
      if (c == '\'' || (c == '"' && !quoted)) {
        quoted = c == '\'' && !quoted;
      } else if (c != ':' || quoted ||
                 (field.find('/') != std::string::npos &&
                  field.rfind('/') + 1 > field.rfind('=') + 1)) {
        field += c;
      } else {
        fields.emplace_back();
      }
    }
    const std::string kind = text::lower(text::trim(line.substr(0, dash)));
    const std::string name(text::trim(fields.front()));
    Entry entry{file.line(), {}};
    for (const std::string_view field : std::span(fields).subspan(1)) {
      entry.values.emplace(heading_key(field.substr(0, field.find('='))),
                           text::trim(field.substr(field.find('=') + 1)));
    }
    if (kind == "parent") parent = name;
    if (kind == "qos") entry.values["name"] = name;
    if (kind == "cluster") entry.values["account"] = "root";
    if (kind == "account") entry.values.insert({{"account", name}, {"parent", parent}});
    if (kind == "user") entry.values.insert({{"account", parent}, {"user", name}});
    if (kind != "parent") entries.push_back(std::move(entry));
  }
  return entries;
}

/// Nothing if the first line is no heading.
std::optional<std::vector<Entry>> entries_of_table(TextFile& file) {
  std::string_view head = file.peek();
  const std::string heading(take_line(head));
  for (const char delimiter : {'|', ';', '\t', ','}) {
    Cells keys = split_line(heading, {{delimiter}, true});
    std::ranges::transform(keys, keys.begin(), heading_key);
    if (std::ranges::count(keys, "account") + std::ranges::count(keys, "name") == 0) continue;
    file.take_line();
    std::vector<Entry> entries;
    read_csv(file, delimiter, [&](const Cells& cells, std::uint32_t line) {
      if (cells.size() < keys.size()) refuse(line, "the row has too few fields");
      Entry& entry = entries.emplace_back(Entry{line, {}});
      for (std::size_t column = 0; column < keys.size(); ++column) {
        if (!cells[column].empty()) entry.values[keys[column]] = cells[column];
      }
    });
    return entries;
  }
  return std::nullopt;
}

void read_shares(const Entry& entry, AssociationFacts& association) {
  constexpr std::int64_t kSlurmsParent = 0x7fffffff;
  const std::string given = value_of(entry, "share shares fairshare");
  const std::int64_t shares = text::same_word(given, "parent") ? kSlurmsParent
                              : given.empty()                  ? 1
                                              : text::whole_number(given).value_or(-1);
  if (shares < 0 || shares > kSlurmsParent) {
    refuse(entry.line, text::quote(given) + " is neither a number of shares nor \"parent\"");
  }
  association.uses_parent = shares == kSlurmsParent;
  association.shares = static_cast<std::uint32_t>(shares);
}

}  // namespace

Accounts::Accounts() { find_or_add({"root", "", ""}, 0); }

void Accounts::read(TextFile file) {
  std::optional<std::vector<Entry>> entries = entries_of_table(file);
  if (!entries) entries = entries_of_dump(file);
  std::vector<Entry> tree;
  for (Entry& entry : *entries) {
    if (entry.values.contains("account")) {
      tree.push_back(std::move(entry));
    } else if (entry.values.contains("name")) {
      QosFacts added = qos_of(entry, left_out);
      std::erase_if(qos, [&added](const QosFacts& each) { return each.name == added.name; });
      qos.push_back(std::move(added));
    }
  }
  add_tree(std::move(tree));
}

void Accounts::read(const std::string& path) {
  try {
    read(TextFile::open(path));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path, error.what()));
  }
}

/// A table may list a child before its parent, so each round adds what now has a place.
void Accounts::add_tree(std::vector<Entry> entries) {
  const auto parent_of = [](const Entry& entry) {
    const std::string parent =
        value_of(entry, entry.values.contains("user") ? "account" : "parentname parname parent");
    return parent.empty() ? "root" : text::lower(parent);
  };
  while (!entries.empty()) {
    std::vector<Entry> later;
    for (Entry& entry : entries) {
      const auto parent = ids_.find({parent_of(entry), "", ""});
      if (parent == ids_.end()) {
        later.push_back(std::move(entry));
        continue;
      }
      AssociationFacts& added = find_or_add({text::lower(value_of(entry, "account")),
                                             value_of(entry, "user"), value_of(entry, "partition")},
                                            parent->second);
      read_shares(entry, added);
      read_limits(entry, added.limits, left_out);
      added.max_jobs = static_cast<std::int64_t>(
          number_of(entry, "maxjobs", static_cast<double>(added.max_jobs)));
      if (const std::string own = value_of(entry, "defaultqos defqos"); !own.empty())
        added.default_qos = text::lower(own);
    }
    if (later.size() == entries.size()) {
      refuse(later[0].line,
             fmt::format("account {} is not in the tree", text::quote(parent_of(later[0]))));
    }
    entries = std::move(later);
  }
}

/// As in slurmdbd, a new one has its parent's limits for single users and jobs.
AssociationFacts& Accounts::find_or_add(const Name& name, std::uint32_t parent) {
  const auto [found, added] = ids_.try_emplace(name, associations.size() + 1);
  if (!added) return associations[found->second - 1];
  AssociationFacts association = parent != 0 ? associations[parent - 1] : AssociationFacts();
  association.id = found->second;
  association.parent = parent;
  std::tie(association.account, association.user, association.partition) = name;
  association.shares = 1;
  association.uses_parent = false;
  association.limits.group.clear();
  association.limits.minutes_to_run.clear();
  return associations.emplace_back(std::move(association));
}

const AssociationFacts& Accounts::association_of(const std::string& account,
                                                 const std::string& user,
                                                 const std::string& partition) {
  const std::string name = account.empty() ? "root" : account;
  if (const auto own = ids_.find({name, user, partition}); own != ids_.end() && !user.empty())
    return associations[own->second - 1];
  // No real user has this name; it keeps the jobs of a log without users apart from their account.
  return find_or_add({name, user.empty() ? ":" : user, ""}, find_or_add({name, "", ""}, 1).id);
}

}  // namespace dovetail::replay

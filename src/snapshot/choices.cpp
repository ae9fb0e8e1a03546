#include "snapshot/choices.hpp"

#include <algorithm>

#include "snapshot/dependencies.hpp"
#include "text/slurm_text.hpp"

namespace dovetail {
namespace {

/// Of all that could keep a job out of the queue, Slurm's reason is often the only sign.
bool is_eligible(const JobFacts& job, const ConfigFacts& config) {
  // Without accounting, the main loop of Slurm 23.11 says that of every job.
  const bool is_empty_word = job.reason == "InvalidAccount" && !config.enforces_associations;
  const std::string_view reason = is_empty_word ? std::string_view() : job.reason;
  const bool limited =
      reason.starts_with("Assoc") || reason.starts_with("QOS") || reason.starts_with("Max");
  return job.priority != 0 && reason != "DependencyNeverSatisfied" &&
         !reason.starts_with("Invalid") && reason != "AccountNotAllowed" &&
         (!limited || is_planned_limit(reason));
}

bool lets_in(const Names& allowed, const Names& denied, const Names& own) {
  const auto names_one = [&](const Names& list) {
    return std::ranges::find_first_of(list, own) != list.end();
  };
  return allowed.empty() ? !names_one(denied) : names_one(allowed);
}

bool draws_in(const ReservationFacts& reservation, const JobFacts& job, const Terms& terms,
              const ConfigFacts& config) {
  const bool names_nobody = reservation.allowed_users.empty() && reservation.denied_users.empty() &&
                            reservation.allowed_accounts.empty() &&
                            reservation.denied_accounts.empty();
  return !reservation.floats && job.group == 0 && !names_nobody &&
         lets_in(reservation.allowed_users, reservation.denied_users, {job.user}) &&
         lets_in(reservation.allowed_accounts, reservation.denied_accounts,
                 config.enforces_associations ? verified_accounts(job, terms) : Names{job.account});
}

/// In one partition and QOS. Slurm offers magnetic reservations and --prefer only to a job that it
/// would try now.
void add_choices(const JobFacts& job, const Terms& terms, Choice choice, const Site& site,
                 std::vector<Choice>& choices) {
  const Facts& facts = site.facts;
  const bool is_queued = job.eligible_time <= facts.now && job.reason != "JobArrayTaskLimit" &&
                         !has_open_dependency(job);
  const auto add = [&](const std::string& reservation, bool magnetic) {
    choice.reservation = reservation;
    choice.magnetic = magnetic;
    if (is_queued && !job.preferred_features.empty()) choices.emplace_back(choice).preferred = true;
    choices.push_back(choice);
  };
  for (const std::string& reservation : job.reservations) add(reservation, false);
  if (!job.reservations.empty()) return;
  add("", false);
  for (const ReservationFacts* reservation : site.magnetic_reservations()) {
    if (is_queued && draws_in(*reservation, job, terms, facts.config)) add(reservation->name, true);
  }
}

/// sprio has a row for each partition, and with several QOS for each pair.
std::uint32_t priority_in(const JobFacts& job, const Choice& choice) {
  const auto found = std::ranges::find_if(job.factors, [&](const FactorFacts& row) {
    return row.partition == choice.partition && (row.qos.empty() || row.qos == choice.qos);
  });
  return job.factors.size() < 2 || found == job.factors.end()
             ? job.priority
             : priority::priority_of(found->points);
}

}  // namespace

bool may_wait_under(const Terms& terms, const JobFacts& job, const ConfigFacts& config) {
  const PartitionFacts& partition = *terms.partition;
  const QosFacts* qos = terms.qos;
  // A partition's year stands for no limit, which a longer job is within too.
  const bool in_time = std::min(kYear, job.min_time > 0 ? job.min_time : job.time_limit) <=
                       terms.longest_in_partition;
  const Submission& size = job.geometry;
  const bool in_size =
      ((size.max_nodes < kUnlimited ? size.max_nodes : size.min_nodes) <= partition.max_nodes ||
       (qos != nullptr && qos->overrides_max_nodes)) &&
      (size.max_nodes >= partition.min_nodes || (qos != nullptr && qos->overrides_min_nodes));
  // The releases that look at the accounts above a job's do so only if associations are enforced.
  const bool checks_accounts = !config.accounts_cover_subaccounts || config.enforces_associations;
  const Names accounts =
      config.accounts_cover_subaccounts ? verified_accounts(job, terms) : Names{job.account};
  return partition.up && in_time && in_size &&
         (!checks_accounts ||
          lets_in(partition.allowed_accounts, partition.denied_accounts, accounts)) &&
         lets_in(partition.allowed_qos, partition.denied_qos,
                 {qos != nullptr ? qos->name : job.qos});
}

std::vector<Choice> choices_of(const JobFacts& job, Site& site) {
  std::vector<Choice> choices;
  if (!is_eligible(job, site.facts.config)) return choices;
  const Names all_qos = job.qos.empty() ? Names{""} : parse_names(job.qos);
  for (const std::string& partition : job.partitions) {
    for (const std::string& qos : all_qos) {
      const Terms& terms = site.terms(job, partition, qos);
      if (terms.partition == nullptr || !may_wait_under(terms, job, site.facts.config)) continue;
      Choice choice{partition, qos};
      choice.priority = priority_in(job, choice);
      add_choices(job, terms, std::move(choice), site, choices);
    }
  }
  return choices;
}

}  // namespace dovetail

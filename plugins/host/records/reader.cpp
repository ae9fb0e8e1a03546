#include "host/records/reader.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace dovetail::host {
namespace {

constexpr assoc_mgr_lock_t kReadLimits{.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK};

records::TresNames all_tres() {
  return {assoc_mgr_tres_name_array, assoc_mgr_tres_name_array != nullptr ? g_tres_count : 0};
}

bool is_relevant(const job_record_t& job) {
  return job.details != nullptr && records::state_of(job.job_state) != JobFacts::State::over;
}

std::vector<LicenceFacts> licences_in(const Facts& facts) {
  std::set<std::string> names;
  const auto add = [&](const auto& holders) {
    for (const auto& holder : holders) {
      for (const auto& licence : holder.licences) names.insert(licence.first);
    }
  };
  add(facts.jobs);
  add(facts.reservations);
  std::vector<LicenceFacts> licences;
  for (std::string name : names) licences.push_back({name, get_total_license_cnt(name.data())});
  return licences;
}

}  // namespace

const std::string& Reader::qos_name(std::uint32_t id) { return qos_names_[id]; }

void Reader::read_accounting(Facts& facts) {
  const AssocLock lock(kReadLimits);
  qos_names_.clear();
  for (const auto* qos : each<slurmdb_qos_rec_t>(assoc_mgr_qos_list))
    qos_names_[qos->id] = view(qos->name);
  for (const auto* qos : each<slurmdb_qos_rec_t>(assoc_mgr_qos_list)) {
    facts.qos.push_back(records::qos_of(*qos, all_tres(), qos_names_, facts.config));
  }
  tres_names_.clear();
  if (!facts.config.enforces_limits) return;
  for (const char* name : all_tres()) tres_names_.emplace_back(view(name));
}

/// Only those of the jobs, and those above them.
void Reader::read_associations(Facts& facts) const {
  const AssocLock lock(kReadLimits);
  std::unordered_set<const slurmdb_assoc_rec_t*> seen;
  for (const job_record_t* job : records_) {
    for (const auto* each = job->assoc_ptr; each != nullptr && seen.insert(each).second;
         each = each->usage->parent_assoc_ptr) {
      facts.associations.push_back(records::association_of(*each, all_tres()));
    }
  }
}

void Reader::read_jobs(const job_record_t* only, Facts& facts) {
  records_.clear();
  for (job_record_t* job : each<job_record_t>(job_list)) {
    const bool waits = is_pending(*job) && !is_completing(*job);
    if (is_relevant(*job) && job != only && (only == nullptr || !waits)) records_.push_back(job);
  }
  if (only != nullptr) records_.push_back(const_cast<job_record_t*>(only));
  facts.jobs.reserve(records_.size());
  for (const job_record_t* job : records_) facts.jobs.push_back(read_job(*job));
  count_shared_cores_once(records_, facts);
}

Facts Reader::read_all(const job_record_t* only) {
  Facts facts = read_cluster();
  facts.reservations = read_reservations();
  read_accounting(facts);
  if (known_lists_.size() > 2 * records_.size()) known_lists_.clear();
  read_jobs(only, facts);
  read_associations(facts);
  facts.licences = licences_in(facts);
  return facts;
}

bool Reader::jobs_or_nodes_differ(const Facts& before) {
  // Most changes are a job that has come, started or gone, which is quick to see.
  auto known = before.jobs.begin();
  for (const job_record_t* job : each<job_record_t>(job_list)) {
    if (!is_relevant(*job)) continue;
    if (known == before.jobs.end() || known->id != job->job_id ||
        known->state != records::state_of(job->job_state))
      return true;
    ++known;
  }
  if (known != before.jobs.end()) return true;
  Facts now = read_cluster();
  if (now.nodes != before.nodes || now.partitions != before.partitions ||
      read_reservations() != before.reservations)
    return true;
  read_jobs(nullptr, now);
  return now.jobs != before.jobs;
}

bool Reader::limits_differ(const Facts& before) {
  Facts now{.config = before.config};
  records_.clear();
  for (job_record_t* job : each<job_record_t>(job_list)) {
    if (is_relevant(*job)) records_.push_back(job);
  }
  read_accounting(now);
  read_associations(now);
  return now.qos != before.qos || now.associations != before.associations ||
         std::ranges::any_of(before.licences, [](LicenceFacts licence) {
           return get_total_license_cnt(licence.name.data()) != licence.total;
         });
}

bool Reader::is_unchanged(const job_record_t& record, const JobFacts& before) {
  if (!is_relevant(record)) return false;
  JobFacts now = read_job(record);
  now.priority = before.priority;
  now.copies = before.copies;
  now.array_task = before.array_task;
  return now == before;
}

}  // namespace dovetail::host

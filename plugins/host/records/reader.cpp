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

}  // namespace

void read_licences(Facts& facts) {
  std::set<std::string> names;
  const auto add = [&](const auto& holders) {
    for (const auto& holder : holders) {
      for (const auto& licence : holder.licences) names.insert(licence.first);
    }
  };
  add(facts.jobs);
  add(facts.reservations);
  for (std::string name : names)
    facts.licences.push_back({name, get_total_license_cnt(name.data())});
}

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

void Reader::list_jobs() {
  records_.clear();
  for (job_record_t* job : each<job_record_t>(job_list)) {
    if (is_relevant(*job)) records_.push_back(job);
  }
}

Facts Reader::read_with_listed_jobs() {
  Facts facts = read_cluster();
  facts.reservations = read_reservations();
  read_accounting(facts);
  if (known_lists_.size() > 2 * records_.size()) known_lists_.clear();
  read_associations(facts);
  std::erase_if(records_, [&](const job_record_t* job) {
    return job != being_tried_ && records::state_of(job->job_state) == JobFacts::State::pending;
  });
  facts.jobs.reserve(records_.size());
  for (const job_record_t* job : records_) facts.jobs.push_back(read_job(*job));
  count_shared_cores_once(records_, facts);
  return facts;
}

Outline Reader::read_outline() {
  list_jobs();
  Outline outline;
  outline.jobs.reserve(records_.size());
  for (const job_record_t* job : records_) outline.jobs.push_back(job->job_id);
  outline.facts = read_with_listed_jobs();
  return outline;
}

Facts Reader::read_all_beside(const job_record_t& job) {
  being_tried_ = &job;
  list_jobs();
  std::erase_if(records_, [&](const job_record_t* each) {
    return each == &job || (is_pending(*each) && !is_completing(*each));
  });
  records_.push_back(const_cast<job_record_t*>(&job));
  Facts facts = read_with_listed_jobs();
  read_licences(facts);
  return facts;
}

bool Reader::outline_differs(const Facts& before) {
  // Most changes are a job that has come, started or gone, which is quick to see.
  list_jobs();
  const auto is_same = [](const job_record_t* job, const JobFacts& known) {
    return known.id == job->job_id && known.state == records::state_of(job->job_state);
  };
  if (!std::ranges::equal(records_, before.jobs, is_same)) return true;
  const Facts now = read_cluster();
  return now.nodes != before.nodes || now.partitions != before.partitions ||
         read_reservations() != before.reservations;
}

bool Reader::jobs_differ(std::span<const JobFacts> before) {
  return std::ranges::any_of(before, [&](const JobFacts& known) {
    const job_record_t* record = find_job_record(known.id);
    if (record == nullptr || !is_relevant(*record)) return true;
    JobFacts job = read_job(*record);
    // How shared cores are counted follows from the other jobs.
    for (std::size_t i = 0; i < std::min(job.holdings.size(), known.holdings.size()); ++i) {
      job.holdings[i].cpus = known.holdings[i].cpus;
      job.holdings[i].lent_cpus = known.holdings[i].lent_cpus;
    }
    return job != known;
  });
}

bool Reader::limits_differ(const Facts& before) {
  Facts now{.config = before.config};
  list_jobs();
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

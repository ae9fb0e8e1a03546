#include "host/records/reader.hpp"

#include <algorithm>

namespace dovetail::host {
namespace {

constexpr assoc_mgr_lock_t kReadLimits{.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK};

records::TresNames all_tres() {
  return {assoc_mgr_tres_name_array, assoc_mgr_tres_name_array != nullptr ? g_tres_count : 0};
}

/// `known` holds the ids of those that the facts have.
void add_associations(const job_record_t& job, std::unordered_set<std::uint32_t>& known,
                      Facts& facts) {
  if (job.assoc_ptr == nullptr || known.contains(job.assoc_id)) return;
  const AssocLock lock(kReadLimits);
  for (const auto* each = job.assoc_ptr; each != nullptr && known.insert(each->id).second;
       each = each->usage->parent_assoc_ptr) {
    facts.associations.push_back(records::association_of(*each, all_tres()));
  }
}

}  // namespace

bool is_relevant(const job_record_t& job) {
  return job.details != nullptr && records::state_of(job.job_state) != JobFacts::State::over;
}

std::vector<JobId> list_jobs() {
  std::vector<JobId> jobs;
  for (const job_record_t* job : each<job_record_t>(job_list)) {
    if (is_relevant(*job)) jobs.push_back(job->job_id);
  }
  return jobs;
}

void JobCollector::add(const job_record_t& record) {
  for (const auto& licence : facts_.jobs.emplace_back(reader_.read_job(record)).licences)
    licences_.insert(licence.first);
  shared_.note(record, facts_);
  add_associations(record, associations_, facts_);
}

void JobCollector::finish() {
  shared_.count_once(facts_);
  for (const ReservationFacts& reservation : facts_.reservations) {
    for (const auto& licence : reservation.licences) licences_.insert(licence.first);
  }
  for (std::string name : licences_)
    facts_.licences.push_back({name, get_total_license_cnt(name.data())});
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

Facts Reader::read_site() {
  Facts facts = read_cluster();
  facts.reservations = read_reservations();
  read_accounting(facts);
  if (std::cmp_greater(known_lists_.size() / 2, list_count(job_list))) known_lists_.clear();
  return facts;
}

Facts Reader::read_all_beside(const job_record_t& job) {
  being_tried_ = &job;
  Facts facts = read_site();
  JobCollector jobs(*this, facts);
  for (const job_record_t* other : each<job_record_t>(job_list)) {
    if (other != &job && is_relevant(*other) && (!is_pending(*other) || is_completing(*other)))
      jobs.add(*other);
  }
  jobs.add(job);
  jobs.finish();
  return facts;
}

bool Reader::states_differ(const Facts& before) {
  auto known = before.jobs.begin();
  for (const job_record_t* job : each<job_record_t>(job_list)) {
    if (!is_relevant(*job)) continue;
    if (known == before.jobs.end() || known->id != job->job_id ||
        known->state != records::state_of(job->job_state)) {
      return true;
    }
    ++known;
  }
  return known != before.jobs.end();
}

bool Reader::site_differs(const Facts& before) {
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
  read_accounting(now);
  std::unordered_set<std::uint32_t> met;
  std::unordered_set<std::uint32_t> known;
  for (const JobFacts& job : before.jobs) {
    if (job.account_unverified || !met.insert(job.association).second) continue;
    if (const job_record_t* record = find_job_record(job.id)) add_associations(*record, known, now);
  }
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

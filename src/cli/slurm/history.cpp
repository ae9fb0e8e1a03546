#include "cli/slurm/history.hpp"

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "cli/slurm/reading.hpp"
#include "facts/users.hpp"
#include "placement/footprint.hpp"
#include "snapshot/builder.hpp"

namespace dovetail::cli::slurm {
namespace {

/// Facts are large, so the records go through the builder this many at a time.
constexpr std::size_t kRunsAtOnce = 20'000;

using OwnedList = std::unique_ptr<std::remove_pointer_t<List>, void (*)(List)>;

OwnedList answered(List list) {
  if (list == nullptr) {
    throw std::runtime_error(std::string("cannot read past jobs from slurmdbd: ") +
                             slurm_strerror(errno));
  }
  return {list, slurm_list_destroy};
}

struct Database {
  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() { slurmdb_connection_close(&connection); }

  void* connection = slurmdb_connection_get(nullptr);
};

/// Records name TRES and QOS by number.
struct RecordNames {
  std::map<std::string, std::string> tres;
  QosNames qos;
};

RecordNames names_in(const Database& database) {
  RecordNames names;
  slurmdb_tres_cond_t all_tres{};
  const OwnedList tres = answered(slurmdb_tres_get(database.connection, &all_tres));
  for (const auto* each : items_of<slurmdb_tres_rec_t>(tres.get())) {
    names.tres[std::to_string(each->id)] =
        std::string(view(view(each->type) == "gres" ? each->name : each->type));
  }
  slurmdb_qos_cond_t all_qos{};
  const OwnedList qos = answered(slurmdb_qos_get(database.connection, &all_qos));
  for (const auto* each : items_of<slurmdb_qos_rec_t>(qos.get()))
    names.qos[each->id] = view(each->name);
  return names;
}

JobFacts as_running(const slurmdb_job_rec_t& record, const NodeSet& nodes, const RecordNames& names,
                    const Facts& facts) {
  JobFacts job{.id = record.jobid,
               .uid = record.uid,
               .account = std::string(view(record.account)),
               .association = record.associd,
               .qos = value_or(names.qos, record.qosid, std::string()),
               .partitions = {std::string(view(record.partition))},
               .state = JobFacts::State::running,
               .start_time = record.start,
               .end_time = record.end != 0 ? record.end : facts.now,
               .requeueable = true,
               .gid = record.gid};
  for (const NodeIndex node : nodes) job.holdings.push_back({.node = node});
  for (const auto& [number, count] : parse_tres(view(record.tres_alloc_str))) {
    const std::string name = value_or(names.tres, number, std::string());
    std::int64_t left = count;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const std::int64_t part = divide_up(left, static_cast<std::int64_t>(nodes.size() - i));
      left -= part;
      if (name == "cpu") job.holdings[i].cpus = saturated(part);
      if (name == "mem" && facts.config.books_memory) job.holdings[i].memory_mb = part;
      if (name.starts_with("gpu")) job.holdings[i].devices[name] = part;
    }
  }
  return job;
}

/// Moves the jobs of the facts to the runs.
void add_runs(Facts& facts, std::vector<RunningJob>& runs) {
  name_users(facts);
  const Membership membership = membership_of(facts);
  Snapshot snapshot;
  SnapshotBuilder(facts, membership, snapshot).add_jobs();
  for (std::size_t position = 0; position < facts.jobs.size(); ++position) {
    RunningJob& run = runs.emplace_back(std::move(snapshot.running.at(position)));
    run.end = facts.jobs[position].end_time;
    run.claims.clear();
  }
  facts.jobs.clear();
}

}  // namespace

std::vector<RunningJob> read_past_runs(const Facts& facts, Interval period) {
  const Database database;
  const RecordNames names = names_in(database);
  std::string cluster = facts.config.cluster;
  const OwnedList clusters = answered(slurm_list_create(nullptr));
  slurm_list_append(clusters.get(), cluster.data());
  slurmdb_job_cond_t wanted{};
  wanted.cluster_list = clusters.get();
  wanted.db_flags = SLURMDB_JOB_FLAG_NOTSET;
  wanted.flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC;
  wanted.usage_start = period.start;
  wanted.usage_end = period.end;
  const OwnedList records = answered(slurmdb_jobs_get(database.connection, &wanted));

  const NodeFinder find_nodes(facts.nodes);
  Facts past = facts;
  past.jobs.clear();
  past.verdicts.clear();
  std::vector<RunningJob> runs;
  for (const auto* record : items_of<slurmdb_job_rec_t>(records.get())) {
    if (record->start == 0 || view(record->tres_alloc_str).empty()) continue;
    past.jobs.push_back(as_running(*record, find_nodes(record->nodes), names, facts));
    if (past.jobs.size() == kRunsAtOnce) add_runs(past, runs);
  }
  add_runs(past, runs);
  return runs;
}

}  // namespace dovetail::cli::slurm

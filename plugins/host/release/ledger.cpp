// How the ledger is asked, and how it is told of reserved cores.
#include "host/release/release.hpp"
#include "host/slurm/records.hpp"

namespace dovetail::host {

#if DOVETAIL_SLURM_HAS(SELECT_REQUESTS)

namespace {

/// Where the nodes of a successful test go, while select_job_nodes wants them.
thread_local Bitmap* tested_nodes = nullptr;

}  // namespace

int call_job_test(void* entry_point, const JobTest& test) {
  using Function = int (*)(job_record_t*, bitstr_t*, std::uint32_t, std::uint32_t, std::uint32_t,
                           std::uint16_t, list_t*, list_t**, resv_exc_t*, will_run_data_t*);
  const int result = reinterpret_cast<Function>(entry_point)(
      test.job, test.nodes, test.min_nodes, test.max_nodes, test.wanted_nodes, test.mode,
      test.preemptable, test.preempted, test.reserved, static_cast<will_run_data_t*>(test.window));
  if (tested_nodes != nullptr && result == SLURM_SUCCESS) tested_nodes->reset(bit_copy(test.nodes));
  return result;
}

// select_nodes does not say which nodes passed a test, so that is overheard. Beside the stock
// select plugin it stays unknown.
int select_job_nodes(job_record_t& job, bool backfilled, Bitmap* could_use) {
  const Override overhear(tested_nodes, could_use);
  job_node_select_t request{};
  request.job_ptr = &job;
  const int result = select_nodes(&request, could_use != nullptr, false,
                                  backfilled ? SLURMDB_JOB_FLAG_BACKFILL : SLURMDB_JOB_FLAG_SCHED);
  if (could_use != nullptr && result != SLURM_SUCCESS) could_use->reset();
  return result;
}

#else

int call_job_test(void* entry_point, const JobTest& test) {
  using Function = int (*)(job_record_t*, bitstr_t*, std::uint32_t, std::uint32_t, std::uint32_t,
                           std::uint16_t, list_t*, list_t**, ReservedCores*);
  return reinterpret_cast<Function>(entry_point)(test.job, test.nodes, test.min_nodes,
                                                 test.max_nodes, test.wanted_nodes, test.mode,
                                                 test.preemptable, test.preempted, test.reserved);
}

int select_job_nodes(job_record_t& job, bool backfilled, Bitmap* could_use) {
  bitstr_t* chosen = nullptr;
  const int result =
      select_nodes(&job, could_use != nullptr, could_use != nullptr ? &chosen : nullptr, nullptr,
                   false, backfilled ? SLURMDB_JOB_FLAG_BACKFILL : SLURMDB_JOB_FLAG_SCHED);
  Bitmap nodes(chosen);
  // After a failure they are nodes on which the job might run one day, drained ones too.
  if (could_use != nullptr && result == SLURM_SUCCESS) *could_use = std::move(nodes);
  return result;
}

#endif

int refusal_for([[maybe_unused]] job_record_t& job) {
#if DOVETAIL_SLURM_HAS(LICENCES_IN_SELECT)
  if (license_job_test(&job, time(nullptr), true) != SLURM_SUCCESS)
    return ESLURM_LICENSES_UNAVAILABLE;
#endif
  return SLURM_ERROR;
}

void move_shares(gres_job_state_t& request, NodeIndex node, std::size_t from, std::size_t to) {
#if DOVETAIL_SLURM_HAS(SHARES_BY_CARD)
#if DOVETAIL_SLURM_HAS(SELECT_FLAG_NAMES)
  constexpr unsigned kLeastLoadedCard = SELECT_LL_SHARED_GRES;
#else
  constexpr unsigned kLeastLoadedCard = LL_SHARED_GRES;
#endif
  if ((slurm_conf.select_type_param & kLeastLoadedCard) != 0) return;
  if (request.gres_per_bit_select == nullptr || request.gres_per_bit_select[node] == nullptr)
    return;
  std::swap(request.gres_per_bit_select[node][from], request.gres_per_bit_select[node][to]);
#endif
  bit_clear(request.gres_bit_select[node], static_cast<bitoff_t>(from));
  bit_set(request.gres_bit_select[node], static_cast<bitoff_t>(to));
}

#if DOVETAIL_SLURM_HAS(RESERVED_DEVICES)

bool is_reserved(const ReservedCores* reserved, NodeIndex node, std::int32_t core) {
  return reserved != nullptr && reserved->exc_cores != nullptr &&
         has_bit(reserved->exc_cores[node], core);
}

// The reserved devices stay as they are.
CoreFence::CoreFence(const ReservedCores* beside) {
  if (beside != nullptr) reserved_ = *beside;
  reserved_.exc_cores = build_core_array();
}

CoreFence::~CoreFence() { free_core_array(&reserved_.exc_cores); }

void CoreFence::allow_only(NodeIndex node, std::span<const std::int32_t> cores) {
  Bitmap others(bit_alloc(node_record(node)->tot_cores));
  for (const std::int32_t core : cores) bit_set(others.get(), core);
  bit_not(others.get());
  Bitmap(std::exchange(reserved_.exc_cores[node], others.release())).reset();
}

ReservedCores* CoreFence::get() { return &reserved_; }

#else

bool is_reserved(const ReservedCores* reserved, NodeIndex node, std::int32_t core) {
  return has_bit(reserved, std::int64_t{cr_get_coremap_offset(node)} + core);
}

CoreFence::CoreFence(const ReservedCores* /*beside*/)
    : reserved_(bit_alloc(cr_get_coremap_offset(static_cast<std::uint32_t>(node_record_count)))) {}

CoreFence::~CoreFence() = default;

void CoreFence::allow_only(NodeIndex node, std::span<const std::int32_t> cores) {
  const bitoff_t first = cr_get_coremap_offset(node);
  bit_nset(reserved_.get(), first, first + node_record(node)->tot_cores - 1);
  for (const std::int32_t core : cores) bit_clear(reserved_.get(), first + core);
}

ReservedCores* CoreFence::get() { return reserved_.get(); }

#endif

}  // namespace dovetail::host

#include <atomic>
#include <cstdint>

#include "host/shared/recalls.hpp"
#include "host/slurm/records.hpp"

#include "host/shared/run_events.hpp"

namespace dovetail::host {
namespace {

std::atomic<bool> promised = false;
std::atomic<RunListener> end_listener = nullptr;

}  // namespace

void promise_run_events() noexcept { promised = true; }

bool run_events_are_promised() { return promised; }

void run_ends(job_record_t& job) noexcept {
  if (const RunListener listener = end_listener) listener(job);
  note_end_of_run(job);
}

// The part that ends is shown at its old size. Slurm counts the new one when the resize is done.
void run_shrinks(job_record_t& job, const node_record_t& node) noexcept {
  const bool reported = job.end_time_exp == NO_VAL;
  if (reported || end_listener == nullptr || job.job_resrcs == nullptr || job.details == nullptr)
    return;
  const int position = job_resources_node_inx_to_cpu_inx(job.job_resrcs, node.index);
  if (position < 0) return;
  const bool whole = (job.details->whole_node & WHOLE_NODE_REQUIRED) != 0;
  const std::uint32_t lost = whole ? node.config_ptr->cpus : job.job_resrcs->cpus[position];
  const Override cpus(job.total_cpus, job.total_cpus + lost);
  const Override nodes(job.node_cnt, job.node_cnt + 1);
  job_set_alloc_tres(&job, false);
  run_ends(job);
}

void listen_for_run_ends(RunListener listener) { end_listener = listener; }

}  // namespace dovetail::host

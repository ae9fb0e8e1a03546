#include <array>
#include <string>
#include <vector>

#include "model/interner.hpp"
#include "model/submission.hpp"
#include "plan/policy.hpp"
#include "unit/table.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

Request request_of(const std::string& line) {
  Cluster cluster("1x24,threads=2,gpus=4,type=a100");
  cluster.submit(line);
  return cluster.snapshot.requests.front();
}

}  // namespace

TEST(a_set_contains_its_nodes_and_no_others) {
  constexpr NodeIndex kNodes = 8;
  for (unsigned bits = 0; bits < 1U << kNodes; ++bits) {
    const auto has = [&](NodeIndex node) { return ((bits >> node) & 1U) != 0; };
    NodeSet set;
    for (NodeIndex node = 0; node < kNodes; ++node) {
      if (has(node)) set.push_back(node);
    }
    for (NodeIndex node = 0; node <= kNodes; ++node) ck_assert(contains(set, node) == has(node));
  }
}

TEST(an_interner_lists_each_value_once_even_if_hashes_collide) {
  std::vector<std::string> table{"there before"};
  Interner<std::string> intern(table);
  std::string positions;
  for (const std::string word : {"b", "a", "cc", "b", "cc", "a"})
    positions += std::to_string(intern(word, word.size()));
  ck_assert_str_eq(positions.c_str(), "123132");
  ck_assert((table == std::vector<std::string>{"there before", "b", "a", "cc"}));
}

TEST(translate_derives_the_counts) {
  ck_assert_int_eq(request_of("-N3").tasks, 0);
  ck_assert_int_eq(request_of("-N3 -n2").tasks, 0);
  ck_assert_int_eq(request_of("-n9 --overcommit").tasks, 0);
  ck_assert(request_of("-N2-4").most_nodes);
  ck_assert(!request_of("-N2-2").most_nodes);
  ck_assert_int_eq(request_of("-c4 --mincpus=4").footprint.min_cpus, 0);
  ck_assert_int_eq(request_of("-c4 --mincpus=5").footprint.min_cpus, 5);
  ck_assert_int_eq(translate({.cpus_per_task = 2, .min_cpus = 9}, {}).request.tasks, 5);
  const DeviceRequest gpu_each{.name = "gpu", .per_task = 1, .cpus_each = 3};
  ck_assert_int_eq(translate({.tasks = 3, .min_cpus = 9, .devices = {gpu_each}}, {}).request.tasks,
                   3);
}

TEST(translate_reads_zero_as_not_given) {
  const Submission zeros{.cpus_per_task = 0, .min_cpus = 0, .min_nodes = 0, .max_nodes = 0};
  ck_assert(translate(zeros, {}).request == translate({}, {}).request);
  const Request request = translate({.tasks_per_core = 1, .most_threads_per_core = 0}, {}).request;
  ck_assert_int_eq(request.footprint.threads_used, 1);
}

TEST(translate_bounds_huge_amounts) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 62;
  Cluster cluster("1x24,gpus=4");
  const Submission job{.tasks = kHuge,
                       .cpus_per_task = 65535,
                       .min_nodes = kHuge,
                       .memory_mb = kHuge,
                       .devices = {{"gpu", "", kHuge, kHuge, kHuge}}};
  const Request request = translate(job, cluster.catalog).request;
  ck_assert_int_eq(request.tasks, kUnlimited);
  ck_assert_int_eq(request.footprint.memory_per_node_mb, kUnlimited);
  ck_assert_int_eq(request.footprint.devices_per_task[kGpuSlot], kUnlimited);
}

TEST(translate_reads_memory_and_devices) {
  ck_assert(request_of("--mem=0").footprint.all_memory);
  ck_assert_int_eq(request_of("--gpus=1 --mem-per-gpu=9").memory_per_gpu_mb, 9);
  ck_assert_int_eq(request_of("--gpus=1 --mem-per-gpu=9 --mem=5").memory_per_gpu_mb, 0);
  ck_assert(request_of("--gpus=2 --gpu-type=a100").devices_per_job == (Devices{2, 2}));
  ck_assert(request_of("-N2 --gpus=4 --gpus-per-node=2").devices_per_job == Devices{});
  ck_assert(!request_of("-N2 --gpus=4 --gpus-per-node=2").beyond_model);
  ck_assert(request_of("--gpus=4 --gpus-per-node=2").beyond_model);
  ck_assert(request_of("--gpus=1 --gpu-type=unknown").beyond_model);
}

TEST(kinds_of_device_share_a_slot_unless_they_meet) {
  std::vector<Node> nodes(2);
  DeviceCatalog catalog;
  for (const char* kind : {"a", "b", "c", "d", "e", "f"}) catalog.add(kind, 0, 2);
  catalog.add("g", 1, 3);
  catalog.assign_slots(nodes);
  ck_assert(catalog.find("g")->slot == catalog.find("a")->slot);
  ck_assert(!catalog.find("f")->slot);
  ck_assert(nodes[1].capacity.devices == (Devices{0, 3}));
  ck_assert(with_kinds({0, 1}, {catalog.find("g")}) == NodeSet{1});
  ck_assert(translate({.devices = {{"f", "", 0, 1}}}, catalog).request.beyond_model);
}

TEST(the_queue_is_sorted_as_slurm_sorts_it) {
  Cluster cluster("1x1");
  cluster.load("-n1; --priority=9; --priority=5; -n1; -n1; -n1; --priority=99");
  Snapshot& snapshot = cluster.snapshot;
  for_each_component(snapshot, [](Component& job) {
    job.rank.tier = job.id == 5 ? 1 : 0;
    job.rank.in_reservation = job.id == 6;
    job.rank.preempted_by = job.id == 7 ? 1 : 0;
  });
  order_queue(snapshot);
  std::string order;
  for (const QueueEntry& entry : snapshot.queue)
    order += std::to_string(snapshot.waiting[entry.job].id);
  check_text(order, "6523147");
}

TEST(scheduler_parameters_state_a_policy) {
  const BackfillPolicy policy =
      parse_scheduler_parameters(
          "bf_max_job_user=1, BF_Max_Job_Part=2,bf_max_job_assoc=3,,bf_max_job_user_part=4,"
          "bf_job_part_count_reserve=5,bf_min_prio_reserve=6,bf_min_age_reserve=7,"
          "bf_max_job_start=8,max_rpc_cnt=9,bf_busy_nodes,")
          .policy;
  ck_assert((std::array<std::int64_t, 9>{
                policy.max_jobs_per_user, policy.max_jobs_per_partition,
                policy.max_jobs_per_association, policy.max_jobs_per_user_and_partition,
                policy.max_booked_per_partition, policy.min_priority_to_book,
                policy.min_age_to_book, policy.max_starts, policy.max_pending_rpcs}) ==
            (std::array<std::int64_t, 9>{1, 2, 3, 4, 5, 6, 7, 8, 9}));
  ck_assert(policy.prefer_busy_nodes && policy.enabled);
  ck_assert(!parse_scheduler_parameters("bf_interval=-1").policy.enabled);
}

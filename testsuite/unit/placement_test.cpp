// Where jobs come to lie. "0:24 1-3:12" is 24 cores on node 0, and 12 on each of the next three.
#include <numeric>
#include <string>
#include <vector>

#include "config/rules_in_force.hpp"
#include "placement/chooser.hpp"
#include "placement/cores.hpp"
#include "placement/shapes.hpp"
#include "plan/planner.hpp"
#include "text/constraint_parts.hpp"
#include "unit/plan_checker.hpp"
#include "unit/table.hpp"

using namespace dovetail;
using namespace dovetail::test;

namespace {

/// Of the last job, with its start if that is not now.
std::string last_layout(const Snapshot& snapshot) {
  const Plan plan = make_plan(snapshot, {});
  if (!plan.omissions.empty()) return "none";
  if (std::string fault = find_overbooking(snapshot, plan); !fault.empty()) return fault;
  const Booking& last = plan.bookings.back();
  const Seconds wait = (last.time.start - kNow) / kMinute;
  return describe(last.layout) + (wait > 0 ? " at " + std::to_string(wait) : "");
}

void check_layouts(std::initializer_list<Case> cases) { check_cases(cases, last_layout); }

/// The same under the rules that this dovetail.conf and the nodes give.
void check_layouts(const char* settings, std::initializer_list<Case> cases) {
  check_cases(cases, [&](Snapshot snapshot) {
    NodeSet all(snapshot.nodes.size());
    std::iota(all.begin(), all.end(), 0);
    snapshot.partitions[0].rules =
        rules_in_force(parse_settings(settings), "p", snapshot.nodes, all);
    return last_layout(snapshot);
  });
}

/// "0:3/6 1:1/2" for 3 GPUs and 6 cores on node 0, and so on.
void check_gpus(std::initializer_list<Case> cases) {
  check_cases(cases, [](const Snapshot& snapshot) {
    const Plan plan = make_plan(snapshot, {});
    if (!plan.omissions.empty()) return std::string("none");
    std::string text = find_overbooking(snapshot, plan);
    const Booking& last = plan.bookings.back();
    for (const Share& share : last.layout) {
      text += " " + std::to_string(share.node) + ":" + std::to_string(share.taken.gpus()) + "/" +
              std::to_string(share.taken.cores);
    }
    const Seconds wait = (last.time.start - kNow) / kMinute;
    return text.substr(1) + (wait > 0 ? " at " + std::to_string(wait) : "");
  });
}

/// `domains` has a digit for each free core, and a dot for each busy one. An x is a picked core.
std::string picked(std::string domains, std::int32_t count, std::int32_t block,
                   decltype(pick_cores) pick = pick_cores) {
  std::vector<FreeCore> free;
  for (std::int32_t core = 0; core < std::ssize(domains); ++core) {
    if (domains[core] != '.') free.push_back({core, domains[core]});
  }
  const auto cores = pick(free, count, block);
  if (!cores) return "none";
  for (const std::int32_t core : *cores) domains[core] = 'x';
  return domains;
}

}  // namespace

TEST(placement_follows_the_first_default_that_applies) {
  check_layouts({
      {"up to 24 waits for one node", "2x24,busy=12", "-n24", "0:24 at 60"},
      {"up to 36 waits for one node", "2x24 1x36,busy=1", "-n36", "2:36 at 60"},
      {"36 at the memory bound", "2x24 1x36,busy=1", "-n36 --mem=185000", "2:36 at 60"},
      {"36 with more memory takes blocks", "2x24 1x36,busy=36", "-n36 --mem-per-cpu=5200",
       "0:24 1:12"},
      {"hybrid blocks of 24", "3x36", "-n12 -c6", "0-2:24"},
      {"hybrid blocks below 24", "3x24", "-n8 -c5", "0-1:20"},
      {"hybrid remainder", "3x24", "-n7 -c7", "0:7 1-2:21"},
      {"hybrid with tasks above 24", "2x24 2x36", "-n2 -c30", "2-3:30"},
      {"hybrid comes before full nodes", "9x36", "-n48 -c4", "0-7:24"},
      {"192 takes full nodes", "8x24,busy=12 8x24", "-n192", "8-15:24"},
      {"192 waits for one size", "4x24 3x36 4x24,busy=1", "-n192", "0-3:24 7-10:24 at 60"},
      {"several sizes if no one will do", "4x24 4x36", "-n192", "0-1:24 4-7:36"},
      {"blocks of 12", "4x24,busy=1", "-n48", "0-3:12"},
      {"blocks of 6", "3x24,busy=1", "-n42", "0-1:18 2:6"},
      {"blocks of 5", "3x24", "-n50", "0-1:20 2:10"},
      {"blocks of 4", "3x24,busy=1", "-n44", "0-1:20 2:4"},
      {"41 is 24 and 17", "2x24", "-n41", "0:17 1:24"},
      {"the remainder beside a block", "1x24 1x36", "-n53", "0:24 1:29"},
      {"41 waits for its block", "3x24,busy=1", "-n41", "0:17 1:24 at 60"},
  });
}

TEST(placement_gives_the_documented_examples) {
  check_layouts({
      {"48 as 36 and 12", "1x36 1x24", "-n48", "0:36 1:12"},
      {"48 as 2 x 24", "4x24", "-n48", "0-1:24"},
      {"48 as 24 and 2 x 12", "1x24 3x24,busy=12", "-n48", "0:24 1-2:12"},
      {"144 as 4 x 36", "6x24 4x36", "-n144", "6-9:36"},
      {"144 as 6 x 24", "6x24 1x36", "-n144", "0-5:24"},
      {"144 as 12 x 12", "12x24,busy=12", "-n144", "0-11:12"},
      {"576 as 16 x 36", "24x24 16x36", "-n576", "24-39:36"},
      {"576 as 24 x 24", "24x24 15x36", "-n576", "0-23:24"},
      {"1024 as 28 x 36 and 16", "43x24 29x36", "-n1024", "43-70:36 71:16"},
      {"1024 as 42 x 24 and 16", "43x24 28x36", "-n1024", "0-41:24 42:16"},
      {"72 fullnode as 2 x 36", "3x24 2x36", "-n72 --fullnode", "3-4:36"},
      {"72 fullnode as 3 x 24", "3x24 1x36 1x36,busy=1", "-n72 --fullnode", "0-2:24"},
      {"72 with ptile 24", "2x24 1x36", "-n72 --ptile=24", "0-2:24"},
      {"72 in blocks of 4", "4x24,busy=3", "-n72 --block=4", "0-2:20 3:12"},
  });
}

TEST(placement_keeps_the_order_of_choice) {
  check_layouts({
      {"1: no wait for fewer nodes", "2x24,busy=24,for=1 4x24,busy=12", "-n48", "2-5:12"},
      {"1: no wait for a low weight", "1x24,busy=24,for=1 1x24,weight=9", "-n1", "1:1"},
      {"2: switches before weight", "1x24,leaf=1 1x24,leaf=2 2x24,leaf=3,weight=9", "-n48",
       "2-3:24"},
      {"2: switches before nodes", "1x24,leaf=1 1x24,leaf=2 4x12,leaf=3", "-n48", "2-5:12"},
      {"3: weight before nodes", "2x24,weight=9 4x12", "-n48", "2-5:12"},
      {"3: few dear nodes", "2x24,weight=9 1x24", "-n48", "0:24 2:24"},
      {"3: power before weight", "1x24,boot=5 1x24,weight=9", "-n1", "1:1"},
      {"4: nodes before fit", "4x24,busy=12 2x36", "-n48", "0:12 4:36"},
      {"5: GPUs before fit", "1x24,gpus=4 1x36,gpus=4", "-n24 --gpus-per-node=1", "1:24"},
      {"5: memory for GPUs", "1x24,gpus=4,mem=9000 1x36,gpus=4", "--mem=9000 --gpus=1", "1:1"},
      {"5: no GPU node for CPUs", "1x24,gpus=4,busy=12 1x24", "-n4", "1:4"},
      {"6: the last to come free", "1x24 2x24,busy=24", "-n48", "1-2:24 at 60"},
      {"6: also for a begin time", "1x24 1x24,busy=24", "-n24 --begin=90", "1:24 at 90"},
      {"7: an exact fit", "1x24 1x24,busy=8 1x24,busy=20", "-n4", "2:4"},
      {"7: idle nodes stay idle", "1x24 1x36,busy=1", "-n4", "1:4"},
      {"7: blocks stay whole", "1x24,busy=12 1x24,busy=6", "-n4", "1:4"},
  });
}

TEST(a_layout_does_not_depend_on_the_order_of_the_offers) {
  const std::vector<Node> nodes(4, Node{.capacity = {.cores = 24}});
  const Shape shape{.block_tasks = 4, .blocks = 7, .remainder_tasks = 2};
  std::vector<Offer> offers;
  for (NodeIndex node = 0; node < nodes.size(); ++node)
    offers.push_back({.node = node, .tasks = 24, .free = {.cores = 24}, .required = node < 3});
  do {
    const Layout layout = choose_layout(shape, nodes, offers, {}).value_or(Layout{});
    std::string tasks;
    for (const Share& share : layout) tasks += std::to_string(share.tasks) + " ";
    check_text(tasks, "22 4 4 ");
  } while (std::ranges::next_permutation(offers, {}, &Offer::node).found);
}

TEST(placement_is_loosest_under_cr_lln) {
  Cluster cluster("1x24,busy=20 1x24,busy=2 1x24,busy=8");
  cluster.submit("-n4");
  cluster.snapshot.partitions[0].least_loaded = true;
  check_text(last_layout(cluster.snapshot), "1:4");
}

TEST(placement_rules_belong_to_the_partition) {
  check_cases({{"the default", "2x24,busy=10", "-n20", "0:20 at 60"},
               {"switched off", "2x24,busy=10", "-n20 -p1", "0:14 1:6"},
               {"one node past 32 that fall short", "40x24,mem=2999 1x24,busy=1",
                "-N1 -n3 -p1 --mem-per-cpu=1000 --begin=5", "40:3 at 5"}},
              [](Snapshot snapshot) {
                snapshot.partitions[1].rules.enabled = false;
                return last_layout(snapshot);
              });
  Cluster cluster("3x16,busy=1");
  cluster.snapshot.partitions[0].rules = {true, 8, 0, 0, 0, 0, {8}, 0};
  check_text(last_layout(cluster.load("-n24").snapshot), "0-2:8");
}

TEST(placement_defaults_never_strand_a_job) {
  check_layouts({
      {"small nodes", "2x16", "-n24", "0-1:12"},
      {"the large node is down", "2x24 1x36,down", "-n36", "0:24 1:12"},
      {"the large node is excluded", "2x24 1x36", "-n36 --on=0,1", "0:24 1:12"},
      {"the large node is on its own list", "2x24 1x36", "-n36 -x2", "0:24 1:12"},
      {"one large node is left", "2x24 2x36,busy=1", "-n36 -x2", "3:36 at 60"},
      {"too few nodes are left", "3x24", "-n48 -x0,2", "none"},
      {"memory", "2x24,mem=12000", "-n24 --mem-per-cpu=1000", "0-1:12"},
      {"GPUs", "2x24,gpus=4", "-n8 --gpus-per-task=1", "0-1:4"},
      {"MaxCPUsPerNode", "2x24,max-cpus=20", "-n24", "0-1:12"},
      {"a QOS limit for each node", "2x24", "-n24 --qos-cpus-per-node=20", "0-1:12"},
      {"it holds for the mean of the nodes", "1x64 2x16", "-n70 --qos-cpus-per-node=32",
       "0:38 1-2:16"},
      {"but not above the mean", "1x64 1x16", "-n70 --qos-cpus-per-node=32", "0:64 1:16"},
      {"no full node for memory", "16x24,mem=20000", "-n192 --mem-per-cpu=1000", "0-15:12"},
      {"no room for a block", "3x10", "-n24", "0-1:10 2:4"},
      {"too few blocks", "2x20", "-n36", "0:20 1:16"},
      {"a reservation of cores", "2x24", "reserve on=0,1 cores=12; -n24 --reservation=0", "0-1:12"},
      {"full nodes in a reservation of cores", "16x24",
       "reserve on=0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15 cores=12; -n192 --reservation=0",
       "0-15:12"},
  });
}

TEST(placement_honours_a_span) {
  check_layouts({
      {"ptile leaves the rest to the last", "3x24", "-n25 --ptile=10", "0-1:10 2:5"},
      {"ptile above any node", "3x24", "-n50 --ptile=25", "none"},
      {"block splits a small job", "2x24,busy=20", "-n8 --block=4", "0-1:4"},
      {"block must divide", "3x24", "-n10 --block=4", "none"},
      {"one host", "2x36 1x64,busy=30", "-n48 --one-host", "2:48 at 60"},
      {"one host too small", "2x36", "-n48 --one-host", "none"},
      {"fullnode waits for idle nodes", "2x24,busy=1", "-n24 --fullnode", "0:24 at 60"},
      {"fullnode must divide", "3x24 3x36", "-n60 --fullnode", "none"},
      {"fullnode by node count", "1x24 2x36", "-N2 --fullnode", "1-2:36"},
      {"ptile by node count", "3x36", "-N2 --ptile=24", "0-1:24"},
      {"block by node count", "3x36", "-N2 --block=4", "0-1:4"},
      {"with an option beyond the model", "3x24", "-n20 --ptile=10 --beyond-model", "0-1:10"},
      {"a span counts cores", "2x24,threads=2", "-n16 --ptile=4", "0-1:4"},
  });
}

TEST(placement_gives_way_to_slurms_geometry) {
  check_layouts({
      {"a node count", "3x24", "-N3", "0-2:1"},
      {"a node count with tasks", "3x24", "-N2 -n24", "0-1:12"},
      {"a node count against the blocks", "3x24", "-N3 -n24", "0-2:8"},
      {"one node for a large job", "2x24 1x64,busy=64", "-N1 -n48", "2:48 at 60"},
      {"a range takes what is free", "3x24 1x24,busy=24", "-N2-4", "0-2:1"},
      {"tasks per node", "3x24", "-N3 --ntasks-per-node=5", "0-2:5"},
      {"tasks per node with a total", "3x24", "-n12 --ntasks-per-node=5", "0-1:5 2:2"},
      {"tasks per node as a bound", "4x24", "-N4 -n8 --ntasks-per-node=5", "0-3:2"},
      {"exclusive", "1x24,busy=1 1x36 1x24", "-n2 --exclusive", "2:24"},
      {"exclusive on few nodes", "2x24 2x36", "-n60 --exclusive", "0:24 2:36"},
      {"a named node", "3x24,busy=12", "-n24 -w2", "2:24 at 60"},
      {"named nodes", "3x24", "-N2 -n24 -w0,2", "0:12 2:12"},
      {"a named node and more", "3x24", "-n48 -w2", "0:24 2:24"},
      {"spread", "4x24", "-n8 --spread-job", "0-3:2"},
      {"overcommit", "2x24", "-N2 -n100 --overcommit", "0-1:1"},
      {"mincpus", "2x24", "-N2 --mincpus=6", "0-1:6"},
  });
}

TEST(placement_counts_threads_sockets_and_memory) {
  check_layouts({
      {"two tasks a core", "2x24,threads=2", "-n48", "0:24"},
      {"an odd task takes a core", "1x24,threads=2", "-n3", "0:2"},
      {"one thread a core", "2x24,threads=2", "-n48 --threads-per-core=1", "0-1:24"},
      {"one task a core", "1x24,threads=2", "-n4 -c3 --ntasks-per-core=1", "0:8"},
      {"CR_CPU", "1x24,threads=2", "-n8 --cr-cpu", "0:4"},
      {"CR_Socket", "1x24,sockets=2", "-n13 --cr-socket", "0:24"},
      {"CR_Socket waits", "1x24,sockets=2", "--cr-socket; --cr-socket; --cr-socket", "0:12 at 60"},
      {"memory per node", "1x24,mem=1000", "--mem=600; --mem=600", "0:1 at 60"},
      {"memory per CPU", "1x24,mem=1000 1x36", "-n4 --mem-per-cpu=300", "1:4"},
      {"memory of both threads", "1x24,threads=2,mem=1000 1x36", "--mem-per-cpu=600", "1:1"},
      {"all memory", "1x24", "--mem=1; --mem=0", "0:1 at 60"},
      {"memory unbooked", "1x24,mem=9", "--mem=9 --cr-no-memory; --mem=9 --cr-no-memory", "0:1"},
      {"MaxCPUsPerNode counts all jobs", "1x24,max-cpus=20", "-n12; -n12", "0:12 at 60"},
  });
}

TEST(placement_counts_gpus) {
  check_layouts({
      {"per node", "1x24 1x24,gpus=2 2x24,gpus=4", "-N2 --gpus-per-node=3", "2-3:1"},
      {"per node waits", "1x24,gpus=4", "--gpus-per-node=3; --gpus-per-node=2", "0:1 at 60"},
      {"per job on one node", "2x24,gpus=4", "--gpus=4", "0:1"},
      {"per job on two nodes", "3x24,gpus=4", "--gpus=8", "0-1:1"},
      {"per job with tasks", "3x24,gpus=4", "-n8 --gpus=8", "0-1:4"},
      {"per task", "1x24,gpus=2 1x24,gpus=4", "-n3 --gpus-per-task=2", "0:1 1:2"},
      {"a type", "1x24,gpus=4,type=a 1x24,gpus=4,type=b", "--gpus=1 --gpu-type=b", "1:1"},
      {"CPUs for each", "1x24,gpus=4", "--gpus=2 --cpus-per-gpu=5", "0:10"},
      {"memory for each", "1x24,gpus=4,mem=900 1x36,gpus=4", "--gpus=2 --mem-per-gpu=500", "1:1"},
  });
}

TEST(placement_leaves_all_eight_gpus_usable) {
  Cluster cluster("1x24,gpus=4 1x36,gpus=4");
  cluster.load("-n24 --gpus=1; --gpus=1 --array=7");
  check_text(describe_starts(make_plan(cluster.snapshot, {})), "1@0 2@0 2@0 2@0 2@0 2@0 2@0 2@0");
}

TEST(placement_minds_switches_and_fabrics) {
  const char* split_in_two = "1x24,leaf=1 1x24,leaf=2 1x24,leaf=2,busy=24";
  check_layouts({
      {"the smallest leaf that will do", "3x24,leaf=1 2x24,leaf=2", "-n48", "3-4:24"},
      {"two leaves, not three", "1x24,leaf=1 1x24,leaf=2 2x24,leaf=3", "-n72", "1-3:24"},
      {"the leaf of a named node", "2x24,leaf=1 2x24,leaf=2", "-n48 -w0", "0-1:24"},
      {"no wait by default", split_in_two, "-n48", "0-1:24"},
      {"--switches waits", split_in_two, "-n48 --switches=1 --switches-until=99", "1-2:24 at 60"},
      {"--switches gives up", split_in_two, "-n48 --switches=1 --switches-until=5", "0-1:24 at 5"},
      {"one fabric", "1x24 1x24,fabric=1 1x24,fabric=1,busy=24", "-n48", "1-2:24 at 60"},
      {"one node on any fabric", "1x24,busy=24 1x24,fabric=1", "-n24", "1:24"},
      {"larger than any fabric", "1x24 1x24,fabric=1", "-n48", "none"},
  });
}

TEST(placement_keeps_a_block_within_a_domain) {
  check_text(picked("00001111", 4, 4), "xxxx1111");
  check_text(picked("00.01111", 4, 4), "00.0xxxx");
  check_text(picked("0000.111", 2, 2), "0000.xx1");
  check_text(picked("000000111111", 8, 4), "xxxx00xxxx11");
  check_text(picked("00..111.", 4, 4), "x0..xxx.");
  check_text(picked("000111", 6, 0), "xxxxxx");
  check_text(picked("0.1.", 3, 1), "none");
  check_text(picked("", 0, 1), "");
}

TEST(placement_deals_cores_over_the_sockets) {
  check_text(picked("00001111", 4, 1, deal_cores), "xx00xx11");
  check_text(picked("000.1111", 3, 3, deal_cores), "000.xxx1");
  check_text(picked("0...1111", 4, 1, deal_cores), "x...xxx1");
  check_text(picked("0.1.", 3, 1, deal_cores), "none");
}

TEST(rules_are_a_preference_on_other_nodes) {
  check_layouts(
      "",
      {
          {"no wait for one node", "2x64,busy=44", "-n24", "0:16 1:8"},
          {"one node up to the largest", "2x64,busy=30 1x128,weight=9", "-n68", "2:68"},
          {"no extra node for blocks", "4x64,sockets=2", "-n190", "0:62 1-2:64"},
          {"no extra node for a hybrid job", "3x64,sockets=2", "-n16 -c8", "0-1:64"},
          {"blocks where they are free", "2x64,sockets=2,busy=20", "-n64", "0-1:32"},
          {"no boot for one node", "2x64,busy=44 1x64,boot=5", "-n24", "0:16 1:8"},
          {"the earliest of all layouts", "1x64,busy=64 2x32,busy=32,for=9", "-n64", "1-2:32 at 9"},
          {"a span still binds", "2x64,busy=44", "-n24 --one-host", "0:24 at 60"},
          {"24 and 36 cores bind", "1x24,busy=4 1x36,busy=16", "-n24", "0:24 at 60"},
      });
  check_layouts("RuleWait=90", {{"nothing binds", "2x64,busy=44", "-n24", "0:16 1:8"}});
}

TEST(rules_bind_where_dovetail_conf_sets_one) {
  const Case waits{"waits", "2x64,busy=44", "-n24", "0:24 at 60"};
  for (const char* settings : {"SingleNodeCores=24", "PartitionName=p BlockCores=8", "Rules=yes"}) {
    check_layouts(settings, {waits});
  }
  check_layouts("PartitionName=q BlockCores=8", {{"not here", "2x64,busy=44", "-n24", "0:16 1:8"}});

  Settings version_one;
  version_one.rules.single_node_cores = 32;
  const Snapshot snapshot = Cluster("1x64").snapshot;
  ck_assert_int_eq(rules_in_force(version_one, "p", snapshot.nodes, {0}).wait, kNever);
}

TEST(rules_follow_from_the_nodes) {
  const Snapshot snapshot = Cluster("1x96,sockets=2 1x128,sockets=8").snapshot;
  const PlacementRules rules = rules_in_force({}, "p", snapshot.nodes, {0, 1});
  ck_assert_int_eq(rules.single_node_cores, 128);
  ck_assert(rules.block_cores == (std::vector{16, 8, 4}));

  Settings with_domains;
  std::vector<int>& domains = with_domains.topologies.emplace_back();
  for (int core = 0; core < 96; ++core) domains.push_back(core / 6);
  with_domains.node_topologies["0"] = with_domains.node_topologies["1"] = 0;
  // It has too few cores to be the topology of the larger node.
  ck_assert(rules_in_force(with_domains, "p", snapshot.nodes, {1}).block_cores ==
            rules.block_cores);
  ck_assert(rules_in_force(with_domains, "p", snapshot.nodes, {0}).block_cores ==
            (std::vector{6, 4}));
}

TEST(rule_wait_bounds_the_wait_for_a_rule) {
  check_layouts("RuleWait=60",
                {
                    {"the layout comes in time", "2x24,busy=10", "-n20", "0:20 at 60"},
                    {"it comes too late", "2x24,busy=10,for=61", "-n20", "0:14 1:6"},
                    {"counted from the earliest start", "2x24,busy=10,for=90", "-n20 --begin=30",
                     "0:20 at 90"},
                    {"not past a deadline", "2x24,busy=10", "-n20 --deadline=100", "0:14 1:6"},
                });
  check_layouts("RuleWait=0", {{"a preference", "2x24,busy=10,for=1", "-n20", "0-1:10"}});
}

TEST(rule_wait_counts_from_the_first_start_that_was_let_pass) {
  Snapshot snapshot = Cluster("2x24,busy=10,for=50").load("-n20").snapshot;
  snapshot.partitions[0].rules.wait = kHour;
  const Plan first = make_plan(snapshot, {});
  check_text(describe_starts(first), "1@50");
  snapshot.now = minute(40);
  for (RunningJob& job : snapshot.running) job.end = minute(70);
  check_text(describe_starts(make_plan(snapshot, {})), "1@70");
  check_text(describe_starts(make_plan(snapshot, {}, {&first})), "1@40");
}

TEST(serial_jobs_can_be_packed_at_the_end) {
  const BackfillPolicy policy = parse_scheduler_parameters("pack_serial_at_end").policy;
  const Plan plan = make_plan(Cluster("1x24,busy=4 2x24").load("-n1; -n2").snapshot, policy);
  check_text(describe(plan.bookings.at(0).layout), "2:1");
  check_text(describe(plan.bookings.at(1).layout), "0:2");
}

TEST(a_constraint_is_split_into_choices_and_counts) {
  const auto parts = [](const char* constraint) -> std::string {
    const auto found = constraint_parts(constraint);
    if (!found) return "none";
    std::string text;
    for (const std::string_view choice : found->choices) text += std::string(choice) + ";";
    for (const auto& [each, nodes] : found->counts)
      text += std::to_string(nodes) + " " + std::string(each) + ";";
    return text;
  };
  check_text(parts("a&(b|c)"), "");
  check_text(parts("ib&[r1|(r2&x)]"), "r1;(r2&x);");
  check_text(parts("[big*2&(a|b)*1]"), "2 big;1 (a|b);");
  check_text(parts("ib,big*2"), "2 big;");
  for (const char* other : {"[a*2|b*4]", "[a|b]|c", "[a|b]&[c|d]", "a*", "a*0", "[", "[a"})
    check_text(parts(other), "none");
}

TEST(a_job_with_gpus_waits_only_for_a_rule_that_is_set) {
  const char* half_used = "run on=0,1 gpus=2; -n4 --gpus-per-task=1";
  check_layouts("", {{"the defaults", "2x24,gpus=4", half_used, "0-1:2"}});
  check_layouts("BlockCores=8", {{"another rule", "2x24,gpus=4", half_used, "0-1:2"}});
  check_layouts("SingleNodeCores=24",
                {
                    {"its own rule", "2x24,gpus=4", half_used, "0:4 at 60"},
                    {"without tasks", "2x24,gpus=4", "run on=0,1 gpus=2; --gpus=4", "0:1 at 60"},
                });
}

TEST(gpus_of_a_job_are_split_in_any_parts) {
  const char* two = "2x24,gpus=4";
  check_gpus({
      {"3 + 1", two, "run on=0 gpus=1; run on=1 gpus=3; --gpus=4", "0:3/1 1:1/1"},
      {"4 + 2", two, "--gpus=6", "0:4/1 1:2/1"},
      {"4 + 3 later", two, "run on=0,1 gpus=3 for=30; run on=1 gpus=1; --gpus=7",
       "0:4/1 1:3/1 at 30"},
      {"evenly over a count of nodes", two, "-N2 --gpus=6", "0:3/1 1:3/1"},
      {"tasks follow the GPUs", two, "-n12 --gpus=6", "0:4/8 1:2/4"},
      {"tasks go where there is room", two, "run on=0 cores=22; -n12 --gpus=6", "0:4/2 1:2/10"},
      {"tasks per node", two, "--ntasks-per-node=3 --gpus=6", "0:4/3 1:2/3"},
      {"CPUs for each", two, "--gpus=6 --cpus-per-gpu=5", "0:4/20 1:2/10"},
      {"CPUs bound a part", two, "--gpus=6 --cpus-per-gpu=8", "0:3/24 1:3/24"},
      {"memory bounds a part", "1x24,gpus=4,mem=2000 1x24,gpus=4", "--gpus=6 --mem-per-gpu=1000",
       "0:2/1 1:4/1"},
      {"a node for its cores", "2x24,gpus=4,busy=22 1x24,gpus=1", "-n20 --gpus=5", "0:4/2 2:1/18"},
      {"a wait for cores alone", "2x24,gpus=4,busy=20", "-n12 --gpus=6", "0:4/8 1:2/4 at 60"},
      {"tasks per GPU", two, "--gpus=6 --ntasks-per-gpu=2", "0:4/8 1:2/4"},
      {"GPUs per socket", "1x24,gpus=4,sockets=2", "--sockets-per-node=2 --gpus-per-socket=2",
       "0:4/2"},
  });
}

TEST(an_untyped_request_leaves_a_booked_type_alone) {
  const char* mixed = "1x24,gpus=4,type=a+b";
  check_gpus({
      {"it takes the other", mixed, "--gpus=1 --gpu-type=a; --gpus=2 --gpu-type=a; --gpus=2 -t600",
       "0:2/1"},
      {"and that is booked", mixed,
       "--gpus=1 --gpu-type=a; --gpus=2 --gpu-type=a; --gpus=1 -t600; --gpus=2 --gpu-type=b",
       "0:2/1 at 600"},
      {"it cannot change cards", mixed,
       "--gpus=2 --gpu-type=a; --gpus=2 --gpu-type=b --begin=60; --gpus=1 -t90", "0:1/1 at 60"},
  });
}

TEST(small_gpu_jobs_leave_the_most_usable) {
  check_gpus({
      {"a part-used node first", "2x24,gpus=4", "run on=0 cores=8; run on=1 gpus=1; --gpus=1",
       "1:1/1"},
      {"cores for the jobs that come", "1x32,gpus=4 1x48,gpus=4",
       "run on=0,1 cores=8 gpus=1; -c20 --gpus=1", "1:1/20"},
      {"shards on a part-used card", "2x24,gpus=1,shards=4", "-n8 -w0; --shards=1 -w1; --shards=1",
       "1:0/1"},
  });
}

TEST(shards_are_planned_to_the_share) {
  const char* card = "1x24,gpus=1,shards=4";
  check_layouts({
      {"beside others", card, "--shards=3; --shards=1", "0:1"},
      {"until they come free", card, "-t600; --shards=3; --shards=2", "0:1 at 60"},
      {"not on a card that is held", card, "--gpus=1; --shards=1", "0:1 at 60"},
      {"no card that is shared", card, "--shards=1; --gpus=1", "0:1 at 60"},
  });
}

TEST(placement_counts_tasks_per_socket) {
  check_layouts(
      {{"a bound on each node", "2x24,sockets=2", "-n12 --ntasks-per-socket=4", "0:8 1:4"},
       {"whole sockets", "1x24,sockets=2", "-n6 --ntasks-per-socket=4 --cr-socket", "0:24"}});
}

TEST(placement_keeps_contiguous_nodes_together) {
  check_layouts({
      {"past a gap", "1x24 1x24,busy=24 2x24", "-n48 --contiguous", "2-3:24"},
      {"it waits for a run", "1x24 1x24,busy=24 1x24", "-n48 --contiguous", "0-1:24 at 60"},
      {"the shortest run", "3x24,busy=8 2x24", "-n48 --contiguous", "3-4:24"},
      {"around a named node", "5x24", "-N2 --contiguous -w3", "2-3:1"},
  });
}

TEST(placement_follows_features_in_brackets) {
  const auto with = [](std::vector<NodeSet> choices, std::vector<NodeCount> counts) {
    return [=](Snapshot snapshot) {
      snapshot.requests[0].node_choices = choices;
      snapshot.requests[0].node_counts = counts;
      return last_layout(snapshot);
    };
  };
  check_cases({{"one rack", "1x24,busy=24 2x24 1x24,busy=24,for=9", "-N2", "2-3:1 at 9"}},
              with({{0, 1}, {2, 3}}, {}));
  check_cases({{"counts", "2x24 1x36,busy=36 1x36", "-N3", "0:1 2-3:1 at 60"},
               {"counts and more", "4x24", "-n96", "0-3:24"}},
              with({}, {{{2, 3}, 2}, {{0, 1}, 1}}));
}

TEST(what_the_ledger_places_books_what_is_known_of_it) {
  check_layouts(
      {{"beside another job", "1x24,busy=1", "-n4 --beyond-model", "0:4"},
       {"with victims", "1x24", "run on=0 cores=24; -n4 --beyond-model --preempts", "0:4"}});
}

TEST(a_layout_of_the_ledger_is_held_to_the_span) {
  const Snapshot snapshot = Cluster("3x24").snapshot;
  const auto keeps = [&](Span span, std::int32_t first, std::int32_t second) {
    return keeps_span(span, {{0, 1, {first}}, {1, 1, {second}}}, snapshot.nodes, Grain::core);
  };
  ck_assert(keeps({.ptile = 8}, 8, 3) && !keeps({.ptile = 8}, 7, 4) && !keeps({.ptile = 8}, 9, 2));
  ck_assert(keeps({.block = 4}, 8, 4) && !keeps({.block = 4}, 7, 5));
  ck_assert(keeps({.full_nodes = true}, 24, 24) && !keeps({.full_nodes = true}, 1, 1));
  ck_assert(!keeps({.one_host = true}, 1, 1));
}

TEST(a_limit_on_nodes_counts_a_shared_node_once) {
  // The first running job and the waiting one are under a limit of one node.
  const auto limited = [](Snapshot snapshot) {
    snapshot.pools.push_back({Pool::Kind::limit, "nodes", kNodeParts});
    snapshot.running[0].claims = snapshot.waiting[0].alternatives[0].components[0].claims = {
        {0, Claim::Measure::node_parts}};
    if (snapshot.waiting[0].alternatives[0].components[0].victim_set >= 0)
      std::erase(snapshot.victim_sets[0], 0);
    return last_layout(snapshot);
  };
  check_cases(
      {{"it stays beside its own", "2x24", "run on=1 cores=8; run on=0 cores=20; -n4", "1:4"},
       {"it waits for room there", "2x24", "run on=1; run on=1 cores=23 for=9; -n4", "1:4 at 9"},
       {"or for the limit", "2x24", "run on=1 for=5; run on=1 cores=23; -n4", "0:4 at 5"},
       {"its victims are there", "2x24",
        "run on=1 cores=4; run on=0 cores=24; run on=1 cores=10; run on=1 cores=10; "
        "-n16 --preempts",
        "1:16"}},
      limited);
}

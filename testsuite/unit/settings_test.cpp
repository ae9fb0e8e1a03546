#include "config/settings.hpp"

#include <hwloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "config/calendar_words.hpp"
#include "config/isolated.hpp"
#include "unit/test.hpp"

using namespace dovetail;
using namespace std::string_literals;

namespace {

/// What lstopo writes for such a machine.
std::string lstopo(const char* machine) {
  hwloc_topology_t topology = nullptr;
  char* buffer = nullptr;
  int size = 0;
  ck_assert(hwloc_topology_init(&topology) == 0 &&
            hwloc_topology_set_synthetic(topology, machine) == 0 &&
            hwloc_topology_load(topology) == 0 &&
            hwloc_topology_export_xmlbuffer(topology, &buffer, &size, 0) == 0);
  std::string xml = buffer;
  hwloc_free_xmlbuffer(topology, buffer);
  hwloc_topology_destroy(topology);
  return xml;
}

Settings with_topology(const std::string& contents, const std::string& xml) {
  return parse_settings(contents, "etc/d.conf", [&](const std::string& path) {
    return path == "etc/node.xml" ? std::optional(xml) : std::nullopt;
  });
}

std::string fault_of(const std::string& contents, const std::string& xml = "") {
  try {
    with_topology(contents, xml);
  } catch (const ConfigError& error) {
    return error.what();
  }
  return "no fault";
}

}  // namespace

TEST(an_empty_file_a_missing_one_and_the_example_give_the_defaults) {
  ck_assert(parse_settings("") == Settings{});
  ck_assert(load_settings("/no/such/dovetail.conf") == Settings{});
  ck_assert(parse_settings(from_disk(EXAMPLE_SETTINGS).value()) == Settings{});
}

TEST(the_examples_commented_lines_are_valid) {
  std::string example = from_disk(EXAMPLE_SETTINGS).value();
  for (std::size_t at = 0; (at = example.find("\n#", at)) != std::string::npos; ++at) {
    if (example[at + 2] != ' ') example[at + 1] = ' ';
  }
  const Settings settings =
      parse_settings(example, "example", [](const std::string&) { return lstopo("core:2 pu:1"); });
  ck_assert_uint_eq(settings.partition_rules.size(), 3);
  ck_assert_uint_eq(settings.classes.size(), 5);
}

TEST(every_number_of_the_rules_can_be_set) {
  const Settings settings = parse_settings(
      "SingleNodeCores=1 LargeNodeCores=2 LargeNodeMemory=3G HybridBlockCores=4\n"
      "FullNodesFromCores=5 BlockCores=7,6 OtherBlockCores=8 Rules=off RuleWait=2\n"
      "ReservationDepth=9 Policy=Responsive");
  ck_assert(
      settings.rules ==
      (PlacementRules{false, 1, 2, 3072, 4, 5, {7, 6}, 8, 120, {true, true, true, true, true}}));
  ck_assert_uint_eq(settings.reservation_depth, 9);
  ck_assert(settings.policy == Settings::Ordering::responsive);
}

TEST(a_partition_takes_the_rest_from_the_cluster_in_any_order) {
  const Settings settings = parse_settings(
      "PartitionName=a,b BlockCores=none\nSingleNodeCores=8\nPartitionName=b Rules=no\n"
      "PartitionName=DEFAULT OtherBlockCores=16");
  PlacementRules expected{.single_node_cores = 8,
                          .other_block_cores = 16,
                          .given = {.any = true, .one_node = true, .blocks = true}};
  ck_assert(settings.rules_for("other") == expected);
  expected.block_cores.clear();
  ck_assert(settings.rules_for("a") == expected);
  expected.enabled = false;
  ck_assert(settings.rules_for("b") == expected);
}

TEST(settings_read_as_people_type_them) {
  const Settings plain = parse_settings("BlockCores=8,4\nPartitionName=p Rules=no\n");
  for (const char* typed : {
           "blockcores=8,4\nPARTITIONNAME=p rules=NO",
           "\uFEFFBlockCores=8,4\r\n\r\nPartitionName=p Rules=no\r\n",
           "BlockCores=8,4\rPartitionName=p Rules=no\r",
           "# caf\xE9\n  BlockCores = 8 , 4 # it's ours\n\tPartitionName =p\tRules= no  \n",
           "BlockCores=8,\\\n 4\nPartitionName=p \\ \r\n# BlockCores=2 \\\n Rules=no \\",
           "BlockCores=\"8 4\"\nPartitionName='p' Rules=\"no\"",
           "BlockCores=8,4,\nPartitionName=p, Rules=no",
       }) {
    ck_assert_msg(parse_settings(typed) == plain, "%s", typed);
  }
}

TEST(a_class_owns_gpus_or_named_nodes) {
  const Settings settings = parse_settings(
      "ServiceClass=a QOS=Gold Partitions=P Own=2 Unit=GPUs:a100 Nodes=g[1-2] ReclaimGrace=90\n"
      "ServiceClass=b Users=u Nodes=n1\nSoftLimit=user MaxGPUs=4 MaxMemory=1G MaxQueued=3");
  const std::vector<ServiceClass> classes = {
      {.name = "a",
       .qos = {"gold"},
       .partitions = {"P"},
       .own = 2,
       .unit = ServiceClass::Unit::gpu,
       .gpu_type = "a100",
       .nodes = {"g1", "g2"},
       .reclaim_grace = 90},
      {.name = "b", .users = {"u"}, .nodes = {"n1"}, .owns_all = true}};
  const SoftLimit limit{.max_gpus = 4, .max_memory_mb = 1024, .max_queued = 3};
  ck_assert(settings.classes == classes && settings.soft_limits.at(0) == limit);
}

TEST(each_goal_has_its_own_window_however_it_is_spelt) {
  const Settings settings = parse_settings(
      "ServiceClass=a Users=u Window=monday-FRI, 8:00-18:00 Velocity=2 Throughput=5 "
      "Velocity=9 Window=22:00-06:00,Sat-Mon Deadline=6:00 Window=Wed");
  std::string goals;
  for (const Goal& goal : settings.classes.at(0).goals) goals += config::as_written(goal) + ";";
  ck_assert_str_eq(goals.c_str(),
                   "Velocity=2 Window=Mon-Fri,08:00-18:00;Throughput=5;"
                   "Velocity=9 Window=Mon,Sat-Sun,22:00-06:00;Deadline=06:00 Window=Wed;");
}

TEST(classes_and_soft_limits_keep_their_order_and_defaults) {
  const Settings settings = parse_settings(
      "SoftLimit=class Name=bio MaxCores=64\n"
      "ServiceClass=physics Accounts=Phys,astro Own=16 Shares=3 Constraint=bigmem "
      "ReclaimWithin=30\n"
      "ServiceClass=bio Users=Ann Groups=\"lab staff\" Unit=core Lend=no Borrow=no Constraint=a & "
      "b|c\n"
      "SoftLimit=USER MaxJobs=5\nSoftLimit=account Name=Phys MaxJobs=1 MaxCores=2\n");
  using Unit = ServiceClass::Unit;
  using Scope = SoftLimit::Scope;
  const std::vector<ServiceClass> classes = {{.name = "physics",
                                              .accounts = {"phys", "astro"},
                                              .own = 16,
                                              .constraint = "bigmem",
                                              .shares = 3,
                                              .reclaim_within = 1800},
                                             {.name = "bio",
                                              .users = {"Ann"},
                                              .groups = {"lab staff"},
                                              .unit = Unit::core,
                                              .constraint = "a&b|c",
                                              .lends = false,
                                              .borrows = false}};
  const std::vector<SoftLimit> limits = {{Scope::service_class, "bio", 0, 64},
                                         {Scope::user, "", 5, 0},
                                         {Scope::account, "phys", 1, 2}};
  ck_assert(settings.classes == classes);
  ck_assert(settings.soft_limits == limits);
}

TEST(a_cores_domain_is_the_finest_of_socket_numa_and_l3) {
  const std::pair<const char*, std::vector<int>> cases[] = {
      {"pack:2 core:2 pu:2", {0, 0, 1, 1}},
      {"pack:1 l3:1 numa:2 core:2 pu:2", {0, 0, 1, 1}},
      {"pack:2 numa:1 l3:2 core:2 pu:1", {0, 0, 1, 1, 2, 2, 3, 3}},
      {"pack:1 [numa] [numa] core:3 pu:1", {0, 0, 0}},
  };
  for (const auto& [machine, domains] : cases) {
    const Settings settings = with_topology("NodeName=n[08-10] Topology=node.xml", lstopo(machine));
    ck_assert_msg(*settings.core_domains("n09") == domains, "%s", machine);
    ck_assert_ptr_null(settings.core_domains("n9"));
  }
}

TEST(a_topology_that_is_cut_short_or_given_twice_is_refused) {
  const std::string xml = lstopo("pack:2 core:2 pu:1");
  ck_assert(fault_of("NodeName=n Topology=node.xml", xml.substr(0, xml.size() / 2)) ==
            "etc/d.conf:1: Topology: etc/node.xml: hwloc cannot read it; write it with "
            "`lstopo --whole-system --of xml`");
  ck_assert(fault_of("NodeName=n[1-2] Topology=node.xml\nNodeName=n2 Topology=node.xml", xml) ==
            "etc/d.conf:2: NodeName: node \"n2\" has a topology already");
}

TEST(a_topology_that_crashes_hwloc_does_not_crash_us) {
  std::string xml = lstopo("pack:2 core:2 pu:2");
  const std::size_t attribute = xml.rfind(" complete_cpuset=");
  xml.erase(attribute, xml.find(' ', attribute + 1) - attribute);
  ck_assert(fault_of("NodeName=n Topology=node.xml", xml).find("hwloc cannot read it") !=
            std::string::npos);
}

TEST(isolated_work_that_crashes_or_hangs_gives_nothing) {
  using std::chrono::seconds;
  ck_assert(run_isolated([] { return std::string(100'000, 'x'); }, seconds(60)) ==
            std::string(100'000, 'x'));
  ck_assert(!run_isolated([]() -> std::string { std::abort(); }, seconds(60)));
  ck_assert(!run_isolated([] { return std::to_string(sleep(60)); }, seconds(0)));
  ck_assert_int_eq(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST(a_fault_names_file_line_key_and_cause) {
  const std::pair<std::string, std::string> cases[] = {
      {"\r\n\r\nBlokCores=4", ":3: BlokCores: unknown key; did you mean BlockCores?"},
      {"Colour=red", ":1: Colour: unknown key; see dovetail.conf(5)"},
      {"PartitionName=p \\\n Policy=default",
       ":2: Policy: belongs on a line for the whole cluster"},
      {"ServiceClass=c Users=u\nOwn=4", ":2: Own: belongs on a ServiceClass= line"},
      {"Rules=no PartitionName=p", ":1: PartitionName: belongs at the start of a line"},
      {"BlockCores=12,0", ":1: BlockCores: \"0\" is not a whole number from 1 to 100000000"},
      {"SingleNodeCores=4294967320",
       ":1: SingleNodeCores: \"4294967320\" is not a whole number from 0 to 100000000"},
      {"LargeNodeMemory=185,000",
       ":1: LargeNodeMemory: \"185,000\" is not an amount of memory, such as 185000 (megabytes) or "
       "180G"},
      {"Rules=", ":1: Rules: needs a value"},
      {"Rules=maybe", ":1: Rules: \"maybe\" is neither yes nor no"},
      {"Policy=fast", ":1: Policy: \"fast\" is not default, responsive or promise"},
      {"Policy: default", ":1: Policy: expected Key=Value, but found \"Policy: default\""},
      {"BlockCores=12 6", ":1: BlockCores: expected Key=Value, but found \"6\""},
      {"Policy=\"default", ":1: Policy: the quote is never closed"},
      {"Rules=no\nrules=yes", ":2: rules: is already given on line 1"},
      {"PartitionName=a,b Rules=no\nPartitionName=b Rules=no",
       ":2: Rules: is already given on line 1"},
      {"PartitionName= Rules=no", ":1: PartitionName: \"Rules=no\" is not a name"},
      {"NodeName=n", ":1: NodeName: needs Topology=FILE"},
      {"NodeName=n Topology=/gone.xml", ":1: Topology: /gone.xml: no such file"},
      {"ServiceClass=c Own=4",
       ":1: ServiceClass: admits no job; give Accounts=, Users=, Groups=, QOS= or Partitions="},
      {"ServiceClass=c Users=u Unit=node:big", ":1: Unit: takes a type only as in gpu:a100"},
      {"ServiceClass=c Users=u ReclaimGrace=5m",
       ":1: ReclaimGrace: \"5m\" is not a whole number of seconds"},
      {"ServiceClass=c Users=u Deadline=6",
       ":1: Deadline: \"6\" is not a time of day, such as 06:00 or 18:30"},
      {"ServiceClass=c Users=u Window=Mon",
       ":1: Window: needs a Velocity=, Throughput= or Deadline= of its own before it"},
      {"ServiceClass=c Users=u Velocity=1 Window=Mon,8:00-25:00",
       ":1: Window: \"8:00-25:00\" is neither days nor hours; write Mon-Fri,08:00-18:00"},
      {"ServiceClass=c Users=u Velocity=1 Velocity=1", ":1: ServiceClass: has the same goal twice"},
      {"ServiceClass=c Users=u\nServiceClass=c Users=v",
       ":2: ServiceClass: \"c\" is already given on line 1"},
      {"ServiceClass=c Users=u Constraint=a&&b",
       ":1: Constraint: \"a&&b\" is not node features joined by & and |"},
      {"ServiceClass=c Users=u ReclaimWithin=1:00",
       ":1: ReclaimWithin: \"1:00\" is not a whole number of minutes"},
      {"SoftLimit=group MaxJobs=1", ":1: SoftLimit: \"group\" is not user, account or class"},
      {"SoftLimit=user Name=u",
       ":1: SoftLimit: needs MaxJobs=, MaxCores=, MaxGPUs=, MaxMemory= or MaxQueued="},
      {"SoftLimit=class Name=c MaxJobs=1", ":1: Name: no ServiceClass= line defines \"c\""},
      {"\xFF\xFER\0u\0"s, ":1: holds a zero byte, as UTF-16 does; save it as UTF-8"},
      {"Rules=no\n\0"s, ":2: holds a zero byte, as UTF-16 does; save it as UTF-8"},
      {"ServiceClass=c Users=\u201Cu\u201D",
       R"(:1: Users: "\xe2\x80\x9cu\xe2\x80\x9d" is not a name; use plain quotes and spaces)"},
      {"Rules=no\u00A0",
       R"(:1: Rules: "no\xc2\xa0" is neither yes nor no; use plain quotes and spaces)"},
      {"LargeNodeMemory=185.000",
       ":1: LargeNodeMemory: \"185.000\" is not an amount of memory, such as 185000 (megabytes) or "
       "180G"},
  };
  for (const auto& [contents, expected] : cases) {
    const std::string fault = fault_of(contents);
    ck_assert_msg(fault == "etc/d.conf" + expected, "%s", fault.c_str());
  }
}

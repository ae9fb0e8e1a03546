#include "config/slurm_conf.hpp"

#include <map>
#include <string>
#include <vector>

#include "text/hostlist.hpp"
#include "unit/test.hpp"

using namespace dovetail;

namespace {

using Names = std::vector<std::string>;
using Positions = std::vector<std::uint32_t>;

SlurmConf parsed(const std::string& contents,
                 const std::map<std::string, std::string>& others = {}) {
  return parse_slurm_conf(contents, "etc/slurm.conf", [&](const std::string& path) {
    return others.contains(path) ? std::optional(others.at(path)) : std::nullopt;
  });
}

}  // namespace

TEST(slurm_keys_are_found_in_any_case_and_the_later_counts) {
  const SlurmConf conf = parsed(
      "clustername=Alpha # ours\r\n"
      "SchedulerParameters=bf_window=60,\\\r\n"
      "  bf_continue\r\n"
      "PriorityWeightAge=1 MaxJobCount=UNLIMITED\r\n"
      "PriorityWeightAge = 2k\r\n"
      "DownNodes=n1 State=DRAIN Reason=\"bad fan\"\r\n");
  ck_assert(conf.options.text("ClusterName") == "Alpha");
  ck_assert(conf.options.text("schedulerparameters") == "bf_window=60,bf_continue");
  ck_assert_int_eq(conf.options.number("PriorityWeightAge", 0), 2048);
  ck_assert_int_eq(conf.options.find("PriorityWeightAge")->line, 5);
  ck_assert_int_eq(conf.options.number("MaxJobCount", 0), SlurmOptions::kUnlimitedNumber);
  ck_assert_int_eq(conf.options.number("KillWait", 30), 30);
  ck_assert_ptr_null(conf.options.find("State"));
  ck_assert(conf.other_lines.at(0).text("Reason") == "bad fan");
}

TEST(default_lines_add_up_and_hold_for_the_nodes_after_them) {
  const SlurmConf conf = parsed(
      "NodeName=early\n"
      "NodeName=DEFAULT Sockets=2 CoresPerSocket=12 Features=old\n"
      "NodeName=default RealMemory=190000\n"
      "NodeName=a[1-2]\n"
      "NodeName=b1 CoresPerSocket=18 ThreadsPerCore=2 Weight=5 Feature=ib,big Gres=gpu:4\n");
  ck_assert_uint_eq(conf.nodes.size(), 4);
  ck_assert_int_eq(conf.nodes[0].kind->cpus, 1);
  ck_assert_str_eq(conf.nodes[2].name.c_str(), "a2");
  ck_assert_int_eq(conf.nodes[2].kind->cores(), 24);
  ck_assert_int_eq(conf.nodes[2].kind->memory_mb, 190000);
  const SlurmNodeKind& large = *conf.nodes[3].kind;
  ck_assert_int_eq(large.cores(), 36);
  ck_assert_int_eq(large.cpus, 72);
  ck_assert_uint_eq(large.weight, 5);
  ck_assert(large.features == (Names{"ib", "big"}));
  ck_assert(large.options.text("gres") == "gpu:4");
}

TEST(a_nodes_missing_counts_follow_from_the_others) {
  const struct {
    const char* line;
    int cpus;
    int sockets;
  } cases[] = {
      {"CPUs=16", 16, 16},
      {"Procs=32 CoresPerSocket=8 ThreadsPerCore=2", 32, 2},
      {"CPUs=16 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2", 16, 2},
      {"CPUs=17 Sockets=2 CoresPerSocket=8", 16, 2},
      {"Boards=2 SocketsPerBoard=2 CoresPerSocket=4", 16, 4},
  };
  for (const auto& [line, cpus, sockets] : cases) {
    const auto kind = parsed(std::string("NodeName=n ") + line).nodes.at(0).kind;
    ck_assert_msg(kind->cpus == cpus && kind->sockets == sockets, "%s", line);
  }
}

TEST(partitions_resolve_all_node_sets_and_later_nodes) {
  const SlurmConf conf = parsed(
      "PartitionName=DEFAULT MaxTime=60 Nodes=ALL\n"
      "PartitionName=all Default=YES\n"
      "PartitionName=some Nodes=n3,fast MaxTime=10\n"
      "PartitionName=none Nodes=\"\"\n"
      "NodeSet=fast Feature=ib Nodes=n1\n"
      "NodeName=n[1-3]\nNodeName=m Features=ib\n");
  ck_assert(conf.partitions.at(0).nodes == (Positions{0, 1, 2, 3}));
  ck_assert(conf.partitions.at(0).options.text("MaxTime") == "60");
  ck_assert(conf.partitions.at(1).nodes == (Positions{0, 2, 3}));
  ck_assert(conf.partitions.at(1).options.text("MaxTime") == "10");
  ck_assert(conf.partitions.at(2).nodes.empty());
}

TEST(an_include_is_read_in_place_from_beside_the_file) {
  const SlurmConf conf = parsed("ClusterName=Alpha\nNodeName=DEFAULT CPUs=4\ninclude %c.conf\n",
                                {{"etc/alpha.conf", "\nNodeName=n\nKillWait=5\n"}});
  ck_assert_int_eq(conf.nodes.at(0).kind->cpus, 4);
  ck_assert_str_eq(conf.options.find("KillWait")->file.c_str(), "etc/alpha.conf");
}

TEST(a_fault_in_slurm_conf_is_named_with_its_place) {
  const std::pair<const char*, const char*> cases[] = {
      {"\nInclude gone.conf", "etc/slurm.conf:2: Include: etc/gone.conf: no such file"},
      {"Include loop.conf",
       "etc/loop.conf:1: Include: too many files include each other; does one include itself?"},
      {"NodeName=n[1-2]\nNodeName=n2", "etc/slurm.conf:2: NodeName: node \"n2\" is defined twice"},
      {"NodeName=n[2-1]",
       "etc/slurm.conf:1: NodeName: \"[2-1]\" is not a list of nodes such as n[01-16,20]"},
      {"NodeName=n[1-2", "etc/slurm.conf:1: NodeName: a [ is never closed"},
      {"NodeName=n[0-9999]x[0-9999]", "etc/slurm.conf:1: NodeName: names more than 1000000 nodes"},
      {"NodeName=n RealMemory=64G", "etc/slurm.conf:1: RealMemory: \"64G\" is not a whole number"},
      {"NodeName=n Sockets=999 CoresPerSocket=999",
       "etc/slurm.conf:1: NodeName: a node can have at most 65533 CPUs"},
      {"PartitionName=p Nodes=n",
       "etc/slurm.conf:1: Nodes: no NodeName= or NodeSet= line defines \"n\""},
  };
  for (const auto& [contents, expected] : cases) {
    std::string fault;
    try {
      parsed(contents, {{"etc/loop.conf", "Include loop.conf"}});
    } catch (const ConfigError& error) {
      fault = error.what();
    }
    ck_assert_str_eq(fault.c_str(), expected);
  }
}

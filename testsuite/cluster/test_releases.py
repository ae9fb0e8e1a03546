"""What Slurm's releases do differently inside, and the options that only the later ones have."""
import re
import time

import pytest

from rig import OVERLAY, PLUGINS, USER, Cluster, the_build, until

NODES = [("a", 2, 24), ("b", 2, 36)]
BY_LEDGER = "JobId={} was placed by the ledger"
TREES = """SwitchName=left Nodes=a[1-2]
SwitchName=right Nodes=b[1-2]
"""
BLOCKS = """BlockName=one Nodes=n[1-4]
BlockName=two Nodes=n[5-8]
BlockSizes=4
"""
TOPOLOGIES = """
- topology: flat
  cluster_default: true
  flat: true
- topology: trees
  tree:
    switches:
      - {switch: left, nodes: "n[1-2]"}
      - {switch: right, nodes: "n[3-4]"}
- topology: blocks
  block:
    block_sizes: [2]
    blocks:
      - {block: one, nodes: "n[5-6]"}
      - {block: two, nodes: "n[7-8]"}
"""
RESOURCES = """
- resource: power
  mode: MODE_1
  layers:
    - {nodes: ["a[1-2]"], count: 1}
    - {nodes: ["b[1-2]"], count: 1}
"""


def since(release):
    if the_build().slurm_release < release:
        pytest.skip("this release of Slurm has no such option")


def assert_all_went_as_planned(cluster):
    assert re.findall(r".*error: dovetail.*|.*would not start where.*", cluster.log()) == []


@pytest.fixture(scope="module")
def shared():
    partitions = ("PartitionName=p Nodes=ALL Default=YES\n"
                  "PartitionName=high Nodes=b2 PriorityJobFactor=9\n")
    conf = "Licenses=red:1,blue:1 PriorityWeightPartition=1000"
    options, files = "", {}
    if the_build().slurm_release >= 2411:
        partitions += "PartitionName=thin Nodes=a1 MaxCPUsPerSocket=2\n"
        options = "extra_constraints"
    if the_build().slurm_release >= 2511:
        files["resources.yaml"] = RESOURCES
    with Cluster(NODES, conf, partitions, options=options, files=files) as started:
        yield started


@pytest.fixture
def cluster(shared):
    yield shared
    shared.clear()
    for name in re.findall(r"ReservationName=(\S+)", shared.run("scontrol show reservations")):
        shared.run(f"scontrol delete ReservationName={name}")
    assert_all_went_as_planned(shared)


@pytest.mark.quick
@pytest.mark.parametrize("plugins", [PLUGINS, OVERLAY])
def test_jobs_are_placed_planned_and_kept_through_a_reconfigure_and_a_switch(plugins):
    with Cluster(NODES, plugins=plugins) as c:
        wide = c.running("-n 72 -t 60 --comment='span[block=36]'")
        assert c.cores(wide) == {"b1": 36, "b2": 36}
        top = c.submit("-n 120 -t 60")
        c.expect_start(top, c.end(wide))
        too_long = c.submit("-n 1 -t 120")
        short = c.running("-n 24 -t 10")
        assert list(c.cores(short).values()) == [24]
        assert "Unable to allocate" in c.attempt("salloc -I -t 120 true").stderr

        c.run("scontrol reconfigure")
        c.running("-n 12 -t 10")
        c.expect_start(too_long, c.end(wide) + 3600)
        assert c.job(too_long)["JobState"] == "PENDING"
        assert_all_went_as_planned(c)
        assert "was placed by the ledger" not in c.log()
        assert len(set(re.findall(r"(?:is Dovetail|dovetail: version) ([\d.]+)", c.log()))) == 1

        c.start("stock")
        assert (c.count("RUNNING"), c.count("PENDING")) == (3, 2)
        c.start(plugins)
        c.run("scancel --state=RUNNING")
        c.expect_running(top)


@pytest.mark.quick
def test_reserved_cores_are_for_the_jobs_of_the_reservation():
    with Cluster([("a", 2, 24)], plugins=OVERLAY) as c:
        c.run(f"scontrol create reservation ReservationName=r StartTime=now Duration=60 "
              f"Users={USER} Nodes=a2 CoreCnt=8")
        assert c.cores(c.running("-n 16 -w a2 -t 10")) == {"a2": 16}
        outside = c.submit("-n 1 -w a2 -t 10")
        assert c.cores(c.running("-n 8 --reservation=r -t 10")) == {"a2": 8}
        assert c.job(outside)["JobState"] == "PENDING"
        assert_all_went_as_planned(c)


def test_a_reservation_may_pick_its_own_nodes(cluster):
    cluster.run("scontrol create reservation ReservationName=r StartTime=now Duration=60 "
                f"Users={USER} NodeCnt=3")
    assert len(cluster.cores(cluster.running("-N 3 --reservation=r -t 10"))) == 3


def test_a_job_that_waits_for_a_licence_keeps_saying_so(cluster):
    holder = cluster.running("-L red -t 10")
    waiter = cluster.submit("-L red -t 10")
    cluster.expect_start(waiter, cluster.end(holder))
    cluster.expect_field(waiter, "Reason", "Licenses")
    for _ in range(8):  # each submission brings on Slurm's own loop
        cluster.running("-t 1")
        assert cluster.job(waiter)["Reason"] == "Licenses"


def test_a_job_takes_the_partition_that_has_room(cluster):
    cluster.running("-p high --exclusive -t 10")
    assert cluster.job(cluster.running("-p high,p -n 36 -t 10"))["Partition"] == "p"


def test_a_range_of_nodes_is_used_in_full(cluster):
    job = cluster.running("-N 2-4 --ntasks-per-node=8 -t 10")
    assert list(cluster.cores(job).values()) == [8, 8, 8, 8]
    as_from_srun = cluster.running("-N 2-4 --ntasks-per-node=8 -n 16 -t 10")
    assert list(cluster.cores(as_from_srun).values()) == [8, 8, 8, 8]


def test_a_job_lies_under_one_switch():
    with Cluster(NODES, "TopologyPlugin=topology/tree", files={"topology.conf": TREES}) as c:
        first = c.running("-w a1 --exclusive -t 10")
        c.running("-w b1 --exclusive -t 20")
        pair = c.submit("-N 2 -t 10")
        c.expect_start(pair, c.end(first))
        assert c.job(pair)["SchedNodeList"] == "a[1-2]"
        assert_all_went_as_planned(c)


def test_a_list_of_sizes_gets_the_largest_that_is_free(cluster):
    since(2411)
    cluster.running("-w a1 --exclusive -t 10")
    job = cluster.running("-N 1,2,4 -t 10")
    assert len(cluster.cores(job)) == 2
    assert BY_LEDGER.format(job) not in cluster.log()


def test_a_job_keeps_to_the_cpus_per_socket(cluster):
    since(2411)
    job = cluster.running("-p thin -n 4 -t 10")
    assert re.search(r"CPU_IDs=0-1,12-13\b", cluster.run(f"scontrol -d show job {job}"))
    assert BY_LEDGER.format(job) not in cluster.log()
    cluster.expect_start(cluster.submit("-p thin -n 1 -t 10"), cluster.end(job))


def test_a_job_takes_any_of_the_nodes_that_it_names(cluster):
    since(2411)
    cluster.running("-w b1 --exclusive -t 10")
    assert list(cluster.cores(cluster.running("-N 1 -w b[1-2] -t 10"))) == ["b2"]


def test_extra_constraints_choose_the_nodes(cluster):
    since(2411)
    job = cluster.submit("--extra='speed>2' -t 10")
    cluster.run("""scontrol update NodeName=b1 Extra='{"speed": 3}'""")
    cluster.expect_running(job)
    assert list(cluster.cores(job)) == ["b1"]
    behind = cluster.submit("--extra='speed>2' -n 36 -t 10")
    cluster.expect_start(behind, cluster.end(job))


def test_reserved_devices_are_for_the_jobs_of_the_reservation():
    since(2411)
    with Cluster([("b", 2, 36, "Gres=nic:2")], "GresTypes=nic AccountingStorageTRES=gres/nic",
                 db=True) as c:
        c.run("scontrol create reservation ReservationName=r StartTime=now Duration=60 "
              f"Users={USER} Nodes=b1 TRES=cpu=4,gres/nic=2")
        assert list(c.cores(c.running("--gres=nic:2 -t 10"))) == ["b2"]
        outside = c.submit("--gres=nic:1 -t 10")
        assert list(c.cores(c.running("--gres=nic:2 --reservation=r -t 10"))) == ["b1"]
        assert c.job(outside)["JobState"] == "PENDING"
        assert_all_went_as_planned(c)


def test_a_job_lies_in_one_block():
    since(2411)
    with Cluster([("n", 8, 8)], "TopologyPlugin=topology/block",
                 files={"topology.conf": BLOCKS}) as c:
        alone = c.running("-w n1 --exclusive=topo -t 10")
        three = c.running("-N 3 -t 20")
        assert set(c.cores(three)) <= {"n5", "n6", "n7", "n8"}
        assert BY_LEDGER.format(three) not in c.log()
        assert BY_LEDGER.format(c.running("-n 1 -t 20")) not in c.log()
        segments = c.running("-N 4 --segment=2 -t 20")
        assert BY_LEDGER.format(segments) not in c.log()
        waiter = c.submit("-w n2 -t 10")
        c.expect_start(waiter, c.end(alone))
        c.run(f"scancel {alone}")
        c.expect_running(waiter)
        assert_all_went_as_planned(c)


def test_a_job_runs_under_the_qos_that_has_room():
    since(2411)
    with Cluster(NODES, "PriorityWeightQOS=1000", db=True) as c:
        c.run("sacctmgr -i add qos fast Priority=9 MaxJobsPerUser=1 && "
              "sacctmgr -i add qos slow Priority=1 MaxJobsPerUser=1 && "
              f"sacctmgr -i modify user {USER} set qos+=fast,slow")
        c.expect_accepted("-q slow")
        first, second = (c.running(f"-q slow,fast -t {minutes}") for minutes in (20, 10))
        assert (c.job(first)["QOS"], c.job(second)["QOS"]) == ("fast", "slow")
        third = c.submit("-q slow,fast -t 10")
        c.expect_start(third, c.end(second))
        c.run(f"scancel {second}")
        c.expect_running(third)
        assert c.job(third)["QOS"] == "slow"
        c.clear()
        # At submission, Slurm calls the select plugin while it holds the list of QOS.
        c.allocate_at_once("-q slow,fast -t 5")
        c.running("-q slow,fast -n24 --comment='span[block=12]' -t 5")
        assert_all_went_as_planned(c)


def test_a_held_array_is_moved_to_one_partition_and_split():
    partitions = "PartitionName=p Nodes=ALL Default=YES\nPartitionName=q Nodes=ALL"
    with Cluster(NODES, "PriorityWeightPartition=1000", partitions, db=True) as c:
        job = c.submit("-p p,q --array=1-9 --begin=now+1hour -t 5")
        c.run(f"scontrol hold {job}; scontrol update job={job} partition=q")
        time.sleep(1)
        c.run(f"scontrol update job={job}_3 comment=apart && scontrol release {job} && "
              f"scontrol update job={job} StartTime=now")
        until(lambda: c.count("R") == 9, 10, "all tasks run")


def test_an_unknown_node_under_a_switch_does_not_fill_the_log():
    with Cluster(NODES, "TopologyPlugin=topology/tree",
                 files={"topology.conf": "SwitchName=all Nodes=a[1-2],b[1-2],gone1\n"}) as c:
        c.running("-n24 -t 5")
        mentions = c.log().count("gone1")
        c.running("-n24 -t 5")
        assert c.log().count("gone1") == mentions


@pytest.mark.quick
def test_a_job_preempts_for_its_licence():
    since(2302)
    partitions = "PartitionName=low Nodes=a1\nPartitionName=p Nodes=b1 PriorityTier=2 Default=YES"
    with Cluster(NODES, "PreemptType=preempt/partition_prio PreemptMode=CANCEL Licenses=red:1 "
                        "PreemptParameters=reclaim_licenses", partitions) as c:
        holder = c.running("-p low -L red -t 60")
        c.running("-L red -t 10", seconds=20)
        assert c.job(holder)["JobState"] == "PREEMPTED"
        assert_all_went_as_planned(c)


def test_a_job_takes_whichever_of_its_licences_is_free(cluster):
    since(2511)
    cluster.running("-L red -t 20")
    second = cluster.running("-L 'red|blue' -t 10")
    assert cluster.job(second)["LicensesAlloc"] == "blue:1"
    third = cluster.submit("-L 'red|blue' -t 10")
    cluster.run(f"scancel {second}")
    cluster.expect_running(third)


def test_a_hierarchical_resource_counts_in_each_layer(cluster):
    since(2511)
    first, second = (cluster.running("--resources=power:1 -t 10") for _ in range(2))
    assert {cluster.job(job)["NodeList"][0] for job in (first, second)} == {"a", "b"}
    third = cluster.submit("--resources=power:1 -t 10")
    cluster.expect_pending(third, seconds=2)
    cluster.run(f"scancel {first}")
    cluster.expect_running(third)


def test_each_partition_has_its_own_topology():
    since(2511)
    partitions = ("PartitionName=trees Nodes=n[1-4] Topology=trees\n"
                  "PartitionName=blocks Nodes=n[5-8] Topology=blocks\n"
                  "PartitionName=flat Nodes=n[9-10] Default=YES")
    with Cluster([("n", 10, 8)], partitions=partitions, files={"topology.yaml": TOPOLOGIES}) as c:
        c.running("-p trees -w n1 --exclusive -t 10")
        c.running("-p blocks -w n5 --exclusive -t 10")
        jobs = [c.running(f"-p {name} -N 2 -t 10") for name in ("trees", "blocks", "flat")]
        assert [c.job(job)["NodeList"] for job in jobs] == ["n[3-4]", "n[7-8]", "n[9-10]"]
        assert [BY_LEDGER.format(job) in c.log() for job in jobs] == [False, False, False]
        assert_all_went_as_planned(c)


def test_an_expedited_job_goes_ahead_of_the_queue():
    since(2511)
    with Cluster([("a", 1, 8)], "SlurmctldParameters=enable_expedited_requeue") as c:
        expedited = c.running("-n 8 -t 10 --requeue=expedite")
        other = c.submit("-n 8 -t 10")
        c.run(f"scontrol update JobId={other} Priority=99999")
        c.run("scontrol update NodeName=a1 State=DOWN Reason=test")
        c.attempt("scontrol update NodeName=a1 State=RESUME")  # it may be back by itself
        c.expect_running(expedited, 20)
        assert (c.job(expedited)["Restarts"], c.job(other)["JobState"]) == ("1", "PENDING")

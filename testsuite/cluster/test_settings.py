"""dovetail.conf in a running controller."""
import re

import pytest

from rig import Cluster, not_under_tsan, until

PARTITIONS = """PartitionName=p Nodes=ALL Default=YES
PartitionName=fives Nodes=ALL
PartitionName=free Nodes=ALL"""


def shares(cluster, options):
    job = cluster.running(options)
    held = sorted(cluster.cores(job).values())
    cluster.clear()
    return held


def reconfigure(cluster, text, logged):
    seen = cluster.log().count(logged)
    cluster.write("dovetail.conf", text)
    cluster.run("scontrol reconfigure")
    until(lambda: cluster.log().count(logged) > seen, 20, f"the log says {logged}")


def test_each_partition_has_its_own_rules():
    settings = ("\ufeffsinglenodecores = 8 LargeNodeCores=0\r\n"
                "PartitionName=fives \\\r\n  BlockCores=20,5\r\n"
                "PartitionName=free Rules=no # any shares\r\n")
    with Cluster([("n", 5, 30)], partitions=PARTITIONS,
                 files={"dovetail.conf": settings}) as cluster:
        assert shares(cluster, "-n60") == [12, 24, 24]
        assert shares(cluster, "-n60 -p fives") == [20, 20, 20]
        assert shares(cluster, "-n60 -p free") == [30, 30]
        assert shares(cluster, "-n60 -p free --comment=span[block=20]") == [20, 20, 20]


@pytest.mark.quick
def test_the_last_good_settings_stay_in_force():
    with Cluster([("n", 5, 30)], files={"dovetail.conf": "BlockCores=many"}) as cluster:
        assert shares(cluster, "-n60") == [12, 24, 24]
        assert re.search(r"dovetail.conf:1: BlockCores: .*the defaults are in force", cluster.log())

        reconfigure(cluster, "BlockCores=20", "dovetail: read ")
        assert shares(cluster, "-n60") == [20, 20, 20]

        reconfigure(cluster, "Rules=no\nBlokCores=10",
                    "dovetail.conf:2: BlokCores: unknown key; did you mean BlockCores? "
                    "(the previous settings stay in force)")
        assert shares(cluster, "-n60") == [20, 20, 20]
        cluster.start()
        assert shares(cluster, "-n60") == [20, 20, 20]

        (cluster.dir / "dovetail.conf").unlink()
        cluster.run("scontrol reconfigure")
        until(lambda: "dovetail.conf is gone" in cluster.log(), 20, "the file is missed")
        assert shares(cluster, "-n60") == [12, 24, 24]


@not_under_tsan("the forked reader of topologies runs out of time")
def test_a_topology_keeps_blocks_within_its_domains_and_a_damaged_one_does_no_harm():
    with Cluster([("n", 1, 24)]) as cluster:
        cluster.run("lstopo-no-graphics -i 'pack:2 l3:2 core:6 pu:1' --of xml node.xml")
        reconfigure(cluster, "NodeName=n1 Topology=node.xml", "dovetail: read ")

        xml = (cluster.dir / "node.xml").read_text()
        cluster.write("node.xml", re.sub(r' complete_cpuset="0x00800000"', "", xml))
        reconfigure(cluster, "NodeName=n1 Topology=node.xml", "node.xml: hwloc cannot read it")
        cluster.start()

        # Within one socket alone, the second job would take cores 4 to 7.
        for _ in range(4):
            details = cluster.run(f"scontrol -d show job {cluster.running('-n4')}")
            first, last = map(int, re.search(r"CPU_IDs=(\d+)-(\d+) ", details).groups())
            assert last - first == 3 and first // 6 == last // 6

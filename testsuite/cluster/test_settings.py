"""dovetail.conf in a running controller."""
import re
import shutil
import struct

import pytest

from rig import USER, Cluster, installed, not_under_tsan, sh, the_build, until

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
        assert shares(cluster, "-n60") == [30, 30]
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
        assert shares(cluster, "-n60") == [30, 30]


@pytest.mark.parametrize("plugins", ["overlay", "priority=overlay"])
def test_a_refused_file_is_neither_used_nor_saved_and_a_failed_save_is_tried_again(plugins):
    good = f"ServiceClass=x Users={USER} Own=1"
    with Cluster([("n", 2, 24)], plugins=plugins) as cluster:
        saved = cluster.dir / "state/dovetail_settings"
        saved.mkdir()
        reconfigure(cluster, good, "cannot keep a copy of the settings")
        saved.rmdir()
        until(lambda: saved.is_file() and good in saved.read_text(), 20, "the copy is saved")
        for refused, cause in ((good.replace("Own=1", "Own=9"), "9 nodes"),
                               ("ServiceClass=x Accounts=phys Own=1", "without accounting")):
            reconfigure(cluster, refused, cause)
        cluster.start()
        until(lambda: "without accounting" in cluster.log().rpartition("slurmctld version")[2],
              20, "the file is refused at the start")
        cluster.stop()
        assert cluster.log().count("dovetail: read ") <= 2 and good in saved.read_text()


def overlay_for_another_slurm(folder):
    shutil.copytree(installed("libdovetail.so").parent, folder)
    for plugin in (folder / "overlay").glob("*.so"):
        address, = re.findall(r"(\w+) R plugin_version", sh(f"nm -D {plugin}").stdout)
        with open(plugin, "r+b") as file:  # read-only data lies at its address in the file
            file.seek(int(address, 16))
            file.write(struct.pack("=I", 0x630b02))
    return folder / "overlay"


def test_an_overlay_for_another_slurm_stops_the_controller_if_there_are_settings():
    with Cluster([("n", 1, 24)], plugins="stock") as cluster:
        overlay = overlay_for_another_slurm(cluster.dir / "other")
        cluster.conf = f"PluginDir={overlay}:{the_build().stock_plugin_dir}"
        cluster.start()
        assert re.search(r"error: dovetail: the overlay was built for Slurm 99.11.2, but this is "
                         r"[\d.]+, so Slurm's own plugins are in charge", cluster.log())
        checked = cluster.attempt("dovetail check --plugins-only")
        assert checked.returncode == 1 and "built for Slurm 99.11.2" in checked.stdout

        cluster.stop()
        cluster.write("dovetail.conf", "BlockCores=20")
        cluster.spawn("refusing", "slurmctld", "-D")
        assert cluster.daemons["refusing"].wait(60) == 1
        assert "dovetail.conf would not be obeyed. Rebuild Dovetail for" in cluster.log("refusing")


@not_under_tsan("the forked reader of topologies runs out of time")
def test_a_topology_keeps_blocks_within_its_domains_and_a_damaged_one_does_no_harm():
    with Cluster([("n", 1, 24)]) as cluster:
        cluster.run("lstopo-no-graphics -i 'pack:2 l3:2 core:6 pu:1' --of xml node.xml")
        reconfigure(cluster, "NodeName=n1 Topology=node.xml", "dovetail: read ")
        until(lambda: not cluster.attempt("grep -qs node.xml state/dovetail_settings").returncode,
              20, "the good copy is saved")

        xml = (cluster.dir / "node.xml").read_text()
        cluster.write("node.xml", re.sub(r' complete_cpuset="0x00800000"', "", xml))
        reconfigure(cluster, "NodeName=n1 Topology=node.xml", "node.xml: hwloc cannot read it")
        cluster.start()

        # Within one socket alone, the second job would take cores 4 to 7.
        for _ in range(4):
            details = cluster.run(f"scontrol -d show job {cluster.running('-n4')}")
            first, last = map(int, re.search(r"CPU_IDs=(\d+)-(\d+) ", details).groups())
            assert last - first == 3 and first // 6 == last // 6

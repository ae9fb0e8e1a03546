"""Preemption and gang scheduling, on nodes that Dovetail chooses."""
import pytest

from placement_site import Site
from rig import USER, until

NODES = [("a", 3, 24)]
MODES = ("cancel", "requeue", "suspend")
# A victim that is requeued waits again, after a moment of completing.
FATES = {"cancel": "PREEMPTED", "requeue": "PENDING", "suspend": "SUSPENDED"}


@pytest.fixture(scope="module")
def by_partition():
    partitions = [f"PartitionName={mode} Nodes=ALL PreemptMode={mode}" for mode in MODES]
    partitions += ["PartitionName=urgent Nodes=ALL PriorityTier=9 PreemptMode=off",
                   "PartitionName=gang Nodes=a1 OverSubscribe=FORCE:2"]
    conf = "PreemptType=preempt/partition_prio PreemptMode=suspend,gang SchedulerTimeSlice=5"
    with Site(NODES, conf, "\n".join(partitions)) as site:
        yield site


@pytest.fixture(scope="module")
def by_qos():
    """Within one partition, Slurm has a preemptor take turns with the jobs that it suspends."""
    with Site(NODES, "PreemptType=preempt/qos PreemptMode=suspend,gang SchedulerTimeSlice=5",
              "PartitionName=p Nodes=ALL Default=YES OverSubscribe=FORCE:1", db=True) as site:
        for mode in MODES:
            site.run(f"sacctmgr -i add qos {mode} PreemptMode={mode}")
        site.run(f"sacctmgr -i add qos urgent Priority=9 Preempt={','.join(MODES)}; "
                 f"sacctmgr -i modify user {USER} set qos+=urgent,{','.join(MODES)}")
        until(lambda: site.attempt("sbatch -H -q urgent --wrap true").returncode == 0, 20,
              "the controller knows the QOS")
        yield site


def check_preemption(site, option, mode):
    """Two large jobs make room for 48 cores in blocks, and the four small ones run on."""
    site.clear()
    small = [site.submit(f"{option} {mode} -n6 -w a1 -t 60") for _ in range(4)]
    large = [site.submit(f"{option} {mode} -n20 -w {node} -t 60") for node in ("a2", "a3")]
    until(lambda: site.count("R") == 6, 20, "the victims start")
    urgent = site.running(f"{option} urgent -n48 -t 60", 30)
    assert site.cores(urgent) == {"a2": 24, "a3": 24}
    until(lambda: [site.job(job)["JobState"] for job in small + large]
          == ["RUNNING"] * 4 + [FATES[mode]] * 2, 20, "only the large jobs give way")
    assert urgent not in site.left_to_ledger()
    if mode == "suspend":
        site.run(f"scancel {urgent}")
        until(lambda: site.count("R") == 6, 20, "the victims resume")


@pytest.mark.parametrize("mode", MODES)
def test_a_partition_preempts_few_jobs_and_keeps_its_shape(by_partition, mode):
    check_preemption(by_partition, "-p", mode)


@pytest.mark.parametrize("mode", MODES)
def test_a_qos_preempts_few_jobs_and_keeps_its_shape(by_qos, mode):
    check_preemption(by_qos, "-q", mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("request_, cores", [("-N2 --exclusive", {"a2": 24, "a3": 24}),
                                             ("-n60", {"a1": 12, "a2": 24, "a3": 24})])
def test_a_job_preempts_more_jobs_than_the_ledger_is_asked_to_try(by_partition, mode, request_,
                                                                  cores):
    site = by_partition
    site.clear()
    stays = site.running("-p urgent -n6 -w a1 -t 60")
    site.submit(f"-p {mode} --array=1-33 -n2 -t 60")
    until(lambda: site.count("R") == 34, 20, "the victims start")
    urgent = site.running(f"-p urgent {request_} -t 60", 30)
    assert site.cores(urgent) == cores and urgent not in site.left_to_ledger()
    spared = (66 - sum(cores.values())) // 2
    until(lambda: site.count("R") == 2 + spared, 20, "only those in its way have gone")
    assert site.job(stays)["JobState"] == "RUNNING"


def test_nobody_is_preempted_while_there_is_room(by_partition):
    by_partition.clear()
    victim = by_partition.running("-p cancel -n12 -w a1 -t 60")
    assert sorted(by_partition.place("-p urgent -n60").values()) == [12, 24, 24]
    assert by_partition.job(victim)["JobState"] == "RUNNING"


def test_gang_jobs_take_turns_on_the_same_cores(by_partition):
    site = by_partition
    site.clear()
    jobs = [site.submit("-p gang -n24 -t 60") for _ in range(2)]
    for turn in ("R S", "S R", "R S"):
        until(lambda: site.run("squeue -h -S i -o %t").split() == turn.split(), 30, turn)
    assert [site.cores(job) for job in jobs] == [{"a1": 24}] * 2


def test_a_job_fills_the_nodes_that_drain_for_its_preemptor(by_partition):
    c = by_partition
    c.clear()
    busy = c.running("-p urgent -N1 --exclusive -t 60")
    wide = c.submit("-p urgent -N3 --exclusive -t 60")
    c.expect_start(wide, c.end(busy))
    standby = c.running("-p cancel -N1 --exclusive -t 600")
    c.run(f"scancel {busy}")
    c.expect_running(wide, 20)
    assert c.job(standby)["JobState"] == "PREEMPTED"
    c.clear()


def test_a_job_preempts_for_a_card_whose_shards_are_in_use():
    partitions = "PartitionName=low Nodes=ALL\nPartitionName=high Nodes=ALL PriorityTier=2"
    gres = "Name=gpu Type=a100 File={0}/gpu[0-1]\nName=shard Count=8\n"
    with Site([("g", 1, 24, "Gres=gpu:a100:2,shard:8")],
              "GresTypes=gpu,shard PreemptType=preempt/partition_prio PreemptMode=CANCEL",
              partitions, gres=gres) as site:
        site.register(["g1"])
        low = site.running("-p low --gres=shard:1 -t 60")
        site.running("-p high --gres=gpu:2 -t 60", 20)
        assert site.job(low)["JobState"] == "PREEMPTED"
        assert not site.left_to_ledger()

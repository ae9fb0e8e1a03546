"""While the gate is closed only the planner starts batch jobs, so it must overlook none."""
import re
import time

import pytest
from rig import USER, Cluster, FaultCluster, until


def close_the_gate(c, where):
    """Behind a job that waits for nodes, Slurm's own loop cannot cover for the planner."""
    c.running(f"{where} -n1 -t 60")
    c.submit(f"{where} -n24 -t 60")


def test_a_job_whose_cpus_depend_on_its_partition_starts():
    partitions = ("PartitionName=lean Nodes=a1 MaxMemPerCPU=1000 PriorityTier=2\n"
                  "PartitionName=fat Nodes=a2 MaxMemPerCPU=2000 Default=YES")
    with Cluster([("a", 2, 24)], "DefMemPerCPU=500", partitions) as c:
        assert c.cores(c.running("-p lean,fat -c1 --mem-per-cpu=4000 -t 5")) == {"a1": 4}


def test_a_job_starts_once_the_limit_on_its_size_is_lifted():
    with Cluster([("a", 2, 24)], db=True) as c:
        c.run("sacctmgr -i modify qos normal set MaxTRESPerJob=node=1")
        until(lambda: "MaxTRESPJ=node=1" in c.run("scontrol show assoc_mgr flags=qos"), 10,
              "slurmctld knows the limit")
        job = c.submit("-N2 -t 5")
        c.expect_pending(job, seconds=4)
        c.run("sacctmgr -i modify qos normal set MaxTRESPerJob=node=-1")
        c.expect_running(job)


def test_a_job_with_several_reservations_starts_at_its_begin_time():
    with Cluster([("a", 2, 24)]) as c:
        for node in ("a1", "a2"):
            c.run(f"scontrol create Reservation=on_{node} StartTime=now Duration=60 Nodes={node} "
                  f"Users={USER}")
        c.running("--reservation=on_a1 -n24 -t 30")
        job = c.submit("--reservation=on_a1,on_a2 --begin=now+6 -t 5")
        until(lambda: "a2" in map(c.job(job).get, ("SchedNodeList", "NodeList")), 8,
              "the job is planned")
        c.expect_running(job, 15)


def test_a_stream_of_interactive_jobs_does_not_keep_every_cycle_from_its_starts():
    partitions = "PartitionName=p Nodes=a1 Default=YES\nPartitionName=debug Nodes=a2"
    with FaultCluster([("a", 2, 48)], "", partitions) as c:
        job = c.submit("-t 60 --hold")
        time.sleep(1)
        with c.setting("hang", 3):
            c.run(f"scontrol release {job}")
            for _ in range(20):
                until(lambda: c.get("hanging"), 30, "the planner stops after its snapshot")
                if c.job(job)["JobState"] == "RUNNING":
                    break
                c.attempt("salloc -p debug --no-shell --immediate -t 5")
                c.set("hanging", 0)
            assert c.job(job)["JobState"] == "RUNNING"
        c.allocate_at_once("-p debug -t 5")


def test_a_job_that_slurm_cannot_place_keeps_no_nodes_from_others():
    with Cluster([("a", 3, 24)]) as c:
        c.run("scontrol update NodeName=a2 State=DRAIN Reason=test")
        apart = c.submit("-N2 --contiguous -t 60")
        c.expect_running(c.submit("-N2 -n48 -t 5"), 10)
        c.expect_pending(apart, seconds=1)


def test_jobs_that_wait_for_a_throttle_do_not_use_up_an_idle_cluster():
    with Cluster([("a", 2, 24)], "SchedulerParameters=bf_max_job_user=2") as c:
        c.submit("--array=1-100%1 -t 5")
        c.expect_running(c.submit("-t 5"), 10)


def test_a_job_that_one_partition_refuses_starts_in_another():
    with Cluster([("a", 2, 24)], db=True) as c:
        c.run("sacctmgr -i add qos small MaxTRESPerJob=cpu=4")
        until(lambda: "QOS=small" in c.run("scontrol show assoc_mgr flags=qos"), 10,
              "slurmctld knows the QOS")
        c.run("scontrol create PartitionName=first Nodes=a1 QOS=small PriorityTier=2")
        c.run("scontrol create PartitionName=second Nodes=a2")
        close_the_gate(c, "-w a1")
        job = c.submit("-p first,second -n8 -t 5")
        c.expect_running(job, 10)
        assert c.cores(job) == {"a2": 8}


@pytest.mark.parametrize("order", ["later,open", "open,later"])
def test_a_job_starts_in_the_reservation_that_has_begun(order):
    with Cluster([("a", 2, 24)]) as c:
        for name, start, node in (("later", "now+1day", "a1"), ("open", "now", "a2")):
            c.run(f"scontrol create Reservation={name} StartTime={start} Duration=180 Nodes={node} "
                  f"Users={USER}")
        close_the_gate(c, "--reservation=open")
        c.expect_running(c.submit(f"--reservation={order} -t 5"), 10)


def test_a_job_that_may_oversubscribe_starts_at_its_begin_time():
    partitions = "PartitionName=p Nodes=ALL Default=YES OverSubscribe=FORCE:2"
    with Cluster([("a", 1, 24)], "", partitions) as c:
        c.running("-n24 -t 60")
        c.expect_running(c.submit("-n24 --begin=now+4 -t 5"), 12)


@pytest.mark.parametrize("rival", ["--begin=now+1day", "--array=1-3%1"])
def test_an_immediate_job_starts_beside_the_slot_of_one_that_waits_for_its_time(rival):
    with Cluster([("a", 2, 24)]) as c:
        waiting = c.submit(f"-w a1 -n24 -t 60 {rival}")
        until(lambda: c.job(waiting).get("SchedNodeList") == "a1", 10, "the job is planned")
        if "--begin" not in rival:  # A job books nothing before its begin time.
            assert c.attempt("salloc --no-shell --immediate -t 2-0 -w a1").returncode
        c.allocate_at_once("-t 2-0")


def test_an_immediate_job_starts_behind_one_that_is_over_a_limit():
    with Cluster([("a", 2, 24)], db=True) as c:
        c.run("sacctmgr -i modify qos normal set MaxTRESPerJob=node=1")
        until(lambda: "MaxTRESPJ=node=1" in c.run("scontrol show assoc_mgr flags=qos"), 10,
              "slurmctld knows the limit")
        c.expect_pending(c.submit("-N2 -t 5"), seconds=3)
        c.allocate_at_once("-t 5")


def test_the_last_jobs_of_a_deep_queue_start_where_they_delay_nobody():
    """So deep that a cycle makes its starts before it has planned the queue."""
    partitions = "PartitionName=p Nodes=a1 Default=YES\nPartitionName=spare Nodes=a2"
    with Cluster([("a", 2, 24)], "", partitions) as c:
        c.running("-n20 -t 60")
        wide = c.submit_many([(24, 60)] * 600)
        too_long, short = c.submit("-n4 -t 90"), c.submit("-n4 -t 30")
        apart = c.running("-p spare -t 600")
        c.expect_running(short)
        assert re.search(rf"backfilled JobId={apart} .*rank 60[23] of 60[23], passed 601", c.log())
        until(lambda: c.job(too_long)["StartTime"].isdigit(), 20, "the far end is planned")
        starts = [int(c.job(job)["StartTime"]) for job in (wide[0], wide[-1], too_long)]
        assert [start - starts[0] for start in starts] == [0, 599 * 3600, 600 * 3600]

"""While the gate is closed only the planner starts batch jobs, so it must overlook none."""
import time

from rig import USER, Cluster, FaultCluster, until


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
        until(lambda: c.job(job).get("SchedNodeList") == "a2", 4, "the job is planned")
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
        until(lambda: not c.attempt("salloc -p debug --no-shell --immediate -t 5").returncode, 10,
              "interactive jobs pass the gate again")

"""The planner asks Slurm about one job at a time. Slurm's own loop is off here, or it would bring
the jobs up to date instead."""
import time

import pytest
from rig import USER, Cluster, until

NO_LOOP = "sched_interval=-1"


@pytest.fixture(scope="module")
def shared():
    partitions = ("PartitionName=p Nodes=ALL Default=YES\n"
                  "PartitionName=q Nodes=a2 MaxTime=60")
    with Cluster([("a", 2, 24), ("b", 1, 24, "Features=new Weight=9")], "", partitions,
                 options=NO_LOOP) as cluster:
        yield cluster


@pytest.fixture
def c(shared):
    yield shared
    shared.clear()
    shared.run("scontrol update PartitionName=q State=UP MaxTime=60")


@pytest.mark.parametrize("obstacle, reason, remedy", [
    ("State=DOWN", "PartitionDown", "State=UP"),
    ("MaxTime=10", "PartitionTimeLimit", "MaxTime=60")])
def test_the_reason_follows_the_partition(c, obstacle, reason, remedy):
    busy = c.running("-p q -n24 -t 5")
    job = c.submit("-p q -n24 -t 30")
    c.expect_field(job, "Reason", "Resources")
    c.run(f"scontrol update PartitionName=q {obstacle}")
    c.expect_field(job, "Reason", reason)
    c.run(f"scontrol update PartitionName=q {remedy}")
    c.expect_field(job, "Reason", "Resources")
    c.expect_start(job, c.end(busy))


def test_a_partition_that_is_down_is_no_reason_while_another_takes_the_job(c):
    c.running("-N3 --exclusive -t 5")
    c.run("scontrol update PartitionName=q State=DOWN")
    c.expect_field(c.submit("-p p,q -t 5"), "Reason", "Resources")


def test_a_job_ages_and_starts_once_its_dependency_is_met(c):
    first, busy = c.running("-n1 -t 5"), c.running("-p q -n24 -t 5")
    job = c.submit(f"-p q -n1 -t 5 -d afterany:{first}")
    c.expect_field(job, "Reason", "Dependency")
    c.run(f"scancel {first}")
    until(lambda: c.job(job)["AccrueTime"].isdigit(), 8, "the job ages")
    c.run(f"scancel {busy}")
    c.expect_running(job)


def test_a_dependency_that_fails_ends_the_job_if_it_asks_for_that(c):
    first = c.running("-n1 -t 5")
    job = c.submit(f"-t 5 -d afterok:{first} --kill-on-invalid-dep=yes")
    c.run(f"scancel {first}")
    c.expect_field(job, "JobState", "CANCELLED")


def test_preferred_features_count_inside_a_magnetic_reservation(c):
    c.run(f"scontrol create Reservation=r StartTime=now Duration=60 Nodes=a1,b1 Users={USER} "
          "Flags=MAGNETIC")
    try:
        job = c.job(c.running("-n24 --prefer=new -t 5"))
        assert (job["Reservation"], job["NodeList"]) == ("r", "b1")
    finally:
        c.clear()
        c.run("scontrol delete Reservation=r")


def test_a_job_goes_into_the_partition_of_the_reservation_that_has_room(c):
    for name, where in (("one", "PartitionName=p Nodes=a1"), ("two", "PartitionName=q Nodes=a2")):
        c.run(f"scontrol create Reservation={name} StartTime=now Duration=60 {where} Users={USER}")
    try:
        jobs = [c.job(c.running("--reservation=one,two -n24 -t 5")) for _ in range(2)]
        assert {(job["Partition"], job["NodeList"]) for job in jobs} == {("p", "a1"), ("q", "a2")}
    finally:
        c.clear()
        c.run("scontrol delete Reservation=one; scontrol delete Reservation=two")


def test_tasks_are_split_off_to_follow_their_counterparts():
    """Slurm keeps only ten of them ready."""
    with Cluster([("a", 2, 24)], real=True, options=NO_LOOP) as c:
        first = c.submit("--array=1-16 -t 5", "[ $SLURM_ARRAY_TASK_ID != 16 ] || sleep 600")
        second = c.submit(f"--array=1-16 -t 5 -d aftercorr:{first}")
        until(lambda: c.run(f"squeue -h -r -j {second} -t R -o %K").count("\n") == 15, 20,
              "all tasks run whose counterparts have ended")
        assert c.job(f"{second}_16")["Reason"] == "Dependency"


def test_a_requeued_job_waits_for_the_end_of_its_prolog():
    prolog = '#!/bin/sh\nwhile [ ! -e "$(dirname "$0")/go" ]; do sleep 0.1; done\n'
    with Cluster([("a", 2, 24)], files={"prolog": prolog}, options=NO_LOOP) as c:
        (c.dir / "prolog").chmod(0o755)
        c.conf = f"PrologSlurmctld={c.dir}/prolog"
        c.start()
        job = c.submit("-t 5")
        c.expect_field(job, "JobState", "CONFIGURING")
        c.run(f"scontrol requeue {job}")
        c.expect_field(job, "JobState", "PENDING")
        c.run(f"scontrol update JobId={job} StartTime=now")
        time.sleep(2)
        assert c.job(job)["JobState"] == "PENDING"
        c.write("go", "")
        until(lambda: c.running("-t 5") and c.job(job)["JobState"] == "RUNNING", 8,
              "it starts in one of the next cycles")

"""Service classes and soft limits, on a real slurmctld."""
import json
import time
from collections import Counter

import pytest
from rig import Cluster, needs_root, until

pytestmark = needs_root

OWNERS = ("ServiceClass=physics Users=daemon Own=4 ReclaimWithin=30\n"
          "ServiceClass=biology Users=bin Own=4\n")
NODES = [("n", 8, 24)]


def cluster(settings, **more):
    return Cluster(NODES, files={"dovetail.conf": settings}, **more)


def submit(c, user, options, count=1):
    return [c.submit(f"--uid={user} -D / {options}") for _ in range(count)]


def jobs_in(c, state, user):
    return sorted(map(int, c.run(f"squeue -h -t {state} -u {user} -o %i").split()))


def running_by_user(c):
    return Counter(c.run("squeue -h -t R -o %u").split())


@pytest.mark.sanitized
def test_an_owner_gets_its_nodes_back_from_exactly_the_borrowers():
    # A requeued job waits until its credential has expired.
    with cluster(OWNERS) as c:
        c.conf = f"AuthInfo=socket={c.dir}/munge,cred_expire=5"
        c.start()
        jobs = submit(c, "bin", "-n24 -t 600", 8)
        until(lambda: c.count("R") == 8, 8, "one class uses all nodes")
        c.start()
        (owner,) = submit(c, "daemon", "-N4 --exclusive -t 60")
        c.expect_running(owner, 5)
        assert (jobs_in(c, "R", "bin"), jobs_in(c, "PD", "bin")) == (jobs[:4], jobs[4:])
        c.run(f"scancel {owner}")
        until(lambda: jobs_in(c, "R", "bin") == jobs, 20, "the borrowers run again")
        assert [c.job(job)["Restarts"] for job in jobs] == ["0"] * 4 + ["1"] * 4


def test_only_jobs_that_can_give_it_back_borrow():
    with cluster(OWNERS) as c:
        firm = submit(c, "bin", "-n24 -t 600 --no-requeue", 5)
        (brief,) = submit(c, "bin", "-n24 -t 30 --no-requeue")
        c.expect_running(brief)
        c.expect_pending(firm[4], *submit(c, "sys", "-n1 -t 600 --no-requeue"), seconds=4)
        assert c.attempt("salloc --no-shell --immediate -n1 -t 600").returncode
        c.expect_start(firm[4], c.end(firm[0]))

        (owner,) = submit(c, "daemon", "-N4 --exclusive -t 60")
        c.expect_start(owner, c.end(brief))
        assert c.job(brief)["JobState"] == "RUNNING"


def test_ownership_survives_a_failed_node():
    with cluster("ServiceClass=physics Users=daemon Own=2 Lend=no\n") as c:
        submit(c, "bin", "-n24 -t 600", 5)
        until(lambda: c.count("R") == 5, 8, "five jobs start")
        idle = c.run("sinfo -h -N -t idle -o %N").split()
        c.run(f"scontrol update NodeName={idle[0]} State=DOWN Reason=test")
        (sixth,) = submit(c, "bin", "-n24 -t 600")
        c.expect_pending(sixth, seconds=1)
        c.expect_running(*submit(c, "daemon", "-N2 --exclusive -t 60"))


def test_shares_divide_what_nobody_owns():
    with cluster("ServiceClass=big Users=daemon Shares=3\nServiceClass=small Users=bin\n") as c:
        submit(c, "bin", "-n24 -t 600 --array=1-40")
        until(lambda: c.count("R") == 8, 8, "the first class fills the cluster")
        submit(c, "daemon", "-n24 -t 600", 20)
        for turn in range(12):
            c.run("scancel " + c.run("squeue -h -t R -S S,i -o %i").split()[0])
            until(lambda: c.count("R") == 8, 8, "the node is taken again")
            if turn >= 7:
                assert running_by_user(c) == {"daemon": 6, "bin": 2}


def test_a_user_past_a_soft_limit_yields_each_freed_node():
    with cluster("SoftLimit=user MaxJobs=2\n") as c:
        greedy = submit(c, "bin", "-n24 -t 600", 12)
        until(lambda: c.count("R") == 8, 8, "one user fills the empty cluster")
        for freed, newcomer in zip(greedy, submit(c, "daemon", "-n24 -t 600", 2)):
            c.run(f"scancel {freed}")
            c.expect_running(newcomer)
        time.sleep(0.5)
        assert running_by_user(c) == {"bin": 6, "daemon": 2}


def test_owned_cores_share_nodes_and_come_back():
    settings = "ServiceClass=physics Users=daemon Own=12 Unit=core\n"
    with Cluster([("n", 1, 24)], files={"dovetail.conf": settings}) as c:
        firm = submit(c, "bin", "-n8 -t 600 --no-requeue", 2)
        borrowers = submit(c, "bin", "-n4 -t 600", 4)
        until(lambda: jobs_in(c, "R", "bin") == firm[:1] + borrowers, 8,
              "only requeueable jobs borrow")
        c.expect_running(*submit(c, "daemon", "-n8 -t 60"))
        assert jobs_in(c, "R", "bin") == firm[:1] + borrowers[:2]


def test_ownership_beyond_the_cluster_is_refused_with_the_numbers():
    with cluster(OWNERS.replace("Own=4", "Own=5")) as c:
        c.running("-N8 --exclusive -t 600 --no-requeue")
        assert "physics, biology comes to 10 nodes, but only 8" in c.log()


def test_a_borrower_of_a_gpu_is_warned_and_requeued_whether_or_not_it_stops():
    files = {"dovetail.conf": "ServiceClass=lab Users=daemon Own=2 Unit=gpu ReclaimGrace=5\n",
             "gres.conf": "NodeName=g1 Name=gpu File=/dev/tty[0-2]\n"}
    with Cluster([("g", 1, 12, "Gres=gpu:3")], "GresTypes=gpu", real=True, files=files) as c:
        options = "-n1 --mem=1G --gres=gpu:1 -t 600"

        def borrower(name, signal, command):
            c.write(name, f"#!/bin/sh\n{command}\n")
            job = int(c.run(f"sbatch --parsable --requeue {options} {signal} {name}"))
            until((c.dir / f"{name}.ready").exists, 20, f"{name} runs")
            return job

        oldest = borrower("oldest", "", "touch oldest.ready; sleep 600")
        stops = borrower("stops", "", "srun sh -c 'touch stops.ready; exec sleep 600'")
        stays = borrower("stays", "--signal=B:USR1",
                         "trap 'touch saved' USR1; touch stays.ready; sleep 600 & wait; wait")
        began = time.monotonic()
        c.expect_running(*submit(c, "daemon", options.replace("gpu:1", "gpu:2")), 40)
        assert (c.dir / "saved").exists() and time.monotonic() - began >= 4
        assert [(c.job(job)["JobState"], c.job(job)["Restarts"]) for job in (oldest, stops, stays)
                ] == [("RUNNING", "0"), ("PENDING", "1"), ("PENDING", "1")]


def test_a_class_by_qos_gets_its_named_node_and_its_loans_and_goal_are_shown():
    with Cluster([("n", 2, 24)], db=True) as c:
        c.run("sacctmgr -i add qos gold; sacctmgr -i add account lab;"
              "sacctmgr -i add user daemon,bin account=lab qos=normal,gold")
        c.write("dovetail.conf", "ServiceClass=lab QOS=gold Nodes=n2 Velocity=2\n")
        c.start()
        submit(c, "bin", "-n24 -t 600", 2)
        until(lambda: c.count("R") == 2, 8, "both nodes are in use")

        def lab():
            return json.loads(c.run("dovetail classes --json --days 1"))["classes"][0]
        until(lambda: lab()["lent_hours"] > 0, 30, "the loan is on record")
        first, _ = submit(c, "daemon", "-q gold -n24 -t 900", 2)
        c.expect_running(first, 30)
        assert c.job(first)["NodeList"] == "n2" and len(jobs_in(c, "R", "bin")) == 1
        shown = lab()
        assert (shown["goal"], shown["goal_state"], shown["borrowed_hours"]) == (
            "Velocity=2", "delayed", 0)
        assert "Class lab misses its goal Velocity=2" in c.run("dovetail status")
        assert 'dovetail_class_used{cluster="rig",class="lab",unit="node"} 1\n' in c.run(
            "dovetail metrics")

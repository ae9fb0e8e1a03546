"""Service classes and soft limits, on a real slurmctld."""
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

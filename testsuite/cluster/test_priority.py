"""Priorities and fair share, as sprio, sshare and squeue show them."""
import pwd
import time

import pytest

from priority_site import NO_DECAY, Site
from rig import OVERLAY, PLUGINS, USER, needs_root, steps_stock_priority, until

NODES = [("a", 2, 24)]
CLOSED = ("PartitionName=p1 Nodes=ALL State=DOWN PriorityJobFactor=2 Default=YES\n"
          "PartitionName=p2 Nodes=ALL State=DOWN PriorityJobFactor=1")
AGE = "PriorityWeightAge=1000 PriorityMaxAge=100 "  # a point for every 6 s


@pytest.fixture(scope="module")
def site():
    with Site(NODES, NO_DECAY, CLOSED, db=True) as made:
        yield made


def in_partitions(site, job):
    return dict(line.split() for line in site.run(f"sprio -h -j {job} -o '%r %Y'").splitlines())


def accruing_since(site, job):
    until(lambda: site.job(job)["AccrueTime"].isdigit(), 10, f"job {job} accrues age")
    return int(site.job(job)["AccrueTime"])


@pytest.mark.quick
def test_each_partition_has_its_own_priority_and_nice_stops_at_one(site):
    site.restart("PriorityWeightPartition=1000")
    for nice, wanted in {0: ("1000", "500"), 100: ("900", "400"), 100000: ("1", "1")}.items():
        job = site.submit(f"-p p1,p2 --nice={nice}")
        assert in_partitions(site, job) == dict(zip(("p1", "p2"), wanted))
        assert site.priority(job) == int(wanted[0])


def test_qos_is_measured_against_the_highest_even_if_unused(site):
    site.restart("PriorityWeightQOS=1000")
    site.manage("add qos ten priority=10", "add qos hundred priority=100",
                f"modify user {USER} set qos+=ten,hundred")
    jobs = [site.submit("-q ten"), site.submit("-q hundred")]
    assert [site.priority(job) for job in jobs] == [100, 1000]
    site.manage("add qos unused priority=10000")
    site.make_pass()
    assert [site.priority(job) for job in jobs] == [1, 10]


@pytest.mark.parametrize("flags, accrues", [("", False), ("ACCRUE_ALWAYS", True)])
def test_a_job_that_waits_on_a_dependency_gains_age_only_with_accrue_always(site, flags, accrues):
    site.restart(f"{AGE} PriorityFlags={flags}")
    first = site.submit("")
    second = site.submit(f"-d afterok:{first}")
    site.make_pass(at=accruing_since(site, first) + 3000)
    assert site.priority(first) == 500
    assert site.priority(second) == (pytest.approx(500, abs=2) if accrues else 1)
    site.make_pass(at=int(time.time()) + 10**6)
    assert site.priority(first) == 1000


def test_only_as_many_jobs_accrue_as_the_limit_allows(site):
    site.restart(AGE)
    site.add_accounts("slow")
    site.manage(f"modify user {USER} where account=slow set MaxJobsAccrue=1")
    jobs = [site.submit("-A slow") for _ in range(2)]
    site.make_pass(at=accruing_since(site, jobs[0]) + 600)
    assert [site.priority(job) for job in jobs] == [100, 1]


def test_held_jobs_and_an_administrators_priority_stay_as_they_are(site):
    site.restart("PriorityWeightPartition=1000")
    held, fixed, favoured = site.submit("--hold"), site.submit("-p p1,p2"), site.submit("")
    site.run(f"scontrol update JobId={fixed} Priority=77; "
             f"scontrol update JobId={favoured} SiteFactor=5")
    site.make_pass()
    assert [site.priority(job) for job in (held, fixed, favoured)] == [0, 77, 1005]
    assert in_partitions(site, fixed) == {"p1": "77", "p2": "77"}
    site.run(f"scontrol release {held}")
    assert site.priority(held) == 1000


@pytest.mark.parametrize("flags, after", [("", 100), ("INCR_ONLY", 500)])
def test_priority_falls_with_the_clock_unless_it_may_only_increase(site, flags, after):
    site.restart(f"{AGE} PriorityFlags={flags}")
    job = site.submit("")
    since = accruing_since(site, job)
    site.make_pass(at=since + 3000)
    site.make_pass(at=since + 600)
    assert site.priority(job) == after


def test_weights_that_cannot_work_are_reported_once_and_do_not_overflow(site):
    seen = len(site.log())
    site.restart("PriorityWeightPartition=4000000000 PriorityWeightJobSize=4000000000 "
                 "PriorityWeightAge=1")
    job = site.submit("-N2 -n48")
    site.make_pass()
    site.make_pass()
    assert site.priority(job) == 2**32 - 1
    log = site.log()[seen:]
    assert log.count("weights add up to 8000000001, which is past 32 bits") == 1
    assert log.count("PriorityWeightAge=1, which is too small") == 1
    assert log.count("has taken over priorities and fair share") == 1


def test_fair_tree_ranks_the_reported_cases(site):
    accounts = {"equal": ("root", 1), "ea": ("equal", 1), "eb": ("equal", 1),
                "zero": ("root", 1), "za": ("zero", 0), "zb": ("zero", 0),
                "p": ("root", 1), "between": ("p", "parent"), "q": ("between", "parent")}
    usage = {("ea", "u1"): 0, ("ea", "u2"): 900, ("eb", "u1"): 50, ("eb", "u2"): 50,
             ("za", "u1"): 10, ("zb", "u1"): 20, ("zb", "u2"): 30, ("za", "u2"): 40,
             ("q", "u1"): 10, ("p", "u1"): 20, ("q", "u2"): 30}
    site.restart("PriorityWeightFairshare=1000")
    site.manage(*(f"add account {name} parent={parent} fairshare={shares}"
                  for name, (parent, shares) in accounts.items()),
                "add user u1 account=ea,eb,za,zb,p,q", "add user u2 account=ea,eb,za,zb,q")
    ids = {key: int(row["ID"]) for row in site.table("sshare -aP -o account,user,id")
           if (key := (row["Account"], row["User"])) in usage}
    site.stop()
    site.write_usage({ids[key]: amount for key, amount in usage.items()})
    site.start()
    fs = {key: float(row["FairShare"]) for key, row in site.shares().items() if key in usage}
    assert fs["eb", "u1"] == fs["eb", "u2"] > fs["ea", "u1"] > fs["ea", "u2"]
    assert fs["za", "u1"] > fs["za", "u2"] > 0 and fs["zb", "u1"] > fs["zb", "u2"] > 0
    assert fs["q", "u1"] > fs["p", "u1"] > fs["q", "u2"]


@needs_root
@steps_stock_priority
def test_sprio_filters_and_hides_as_it_did(site):
    site.restart("PriorityWeightPartition=1000 PriorityWeightJobSize=999 PrivateData=jobs "
                 "PriorityWeightTRES=CPU=480")
    site.manage("add account private", "add user daemon,bin,sys account=private",
                "add coordinator account=private names=sys")
    jobs = [site.submit(f"--uid={user} -D / -p {partitions} -n{tasks}") for user, partitions, tasks
            in [("daemon", "p1", 3), ("bin", "p1,p2", 30), ("root", "p2", 9)]]
    commands = [f"sprio {options}" for options in (
        "", "-w", "-n", "-l", "-S -y", "-S r,-i", f"-j {jobs[0]},{jobs[2]}", "-u bin,daemon",
        "-p p2", "-p p2 -u bin", "-u sys")]
    commands += [f"setpriv --reuid={user.pw_uid} --regid={user.pw_gid} --clear-groups sprio -ho %i"
                 for user in map(pwd.getpwnam, ("daemon", "sys", "games"))]
    shown = {}
    for plugins in ("stock", OVERLAY, PLUGINS):
        site.start(plugins)
        shown[plugins] = [site.run(command, check=False) for command in commands]
    assert shown[PLUGINS] == shown[OVERLAY] == shown["stock"]
    seen = [set(map(int, text.split())) for text in shown[PLUGINS][-3:]]
    assert seen == [{jobs[0]}, {jobs[0], jobs[1]}, set()]


def test_passes_go_on_while_accounts_are_deleted_and_slurmdbd_is_away(site):
    site.restart("PriorityWeightFairshare=1000 PriorityWeightPartition=10000")
    site.add_accounts("doomed", "spared")
    site.run(f"scancel {site.submit('-A doomed')}")
    job = site.submit("-A spared")
    until(lambda: not site.attempt("sacctmgr -i delete account doomed").returncode, 20, "deletion")
    site.make_pass()
    assert ("doomed", USER) not in site.shares()
    ranked = site.priority(job)
    assert ranked > 10000
    site.stop("slurmdbd")
    try:
        site.start()
        site.make_pass()
        assert site.priority(job) == ranked
    finally:
        site.start_slurmdbd()
        site.start()


def test_without_slurmdbd_all_but_fair_share_counts():
    conf = f"{AGE} PriorityWeightPartition=10000 PriorityWeightFairshare=500"
    with Site(NODES, conf, CLOSED) as site:
        job = site.submit("-p p2")
        site.make_pass(at=accruing_since(site, job) + 600)
        assert site.priority(job) == 5100
        assert "PriorityWeightFairshare is set, which does nothing without slurmdbd" in site.log()

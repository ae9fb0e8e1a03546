"""What the plan promises, on a real slurmctld. Jobs rank in the order of their submission."""
import random
import re
import time

import pytest
from rig import OVERLAY, Cluster, until

WHOLE = "-N1 --exclusive"


def stamp(when):
    return time.strftime("%FT%T", time.localtime(when))


def still_waits(c, job):
    """The plan has seen the job and put it in the future."""
    until(lambda: c.job(job)["StartTime"].isdigit(), 8, f"job {job} is planned")
    fields = c.job(job)
    assert fields["JobState"] == "PENDING" and int(fields["StartTime"]) > time.time()


@pytest.fixture(scope="module")
def shared():
    partitions = ("PartitionName=p Nodes=ALL Default=YES\n"
                  "PartitionName=hi Nodes=ALL PriorityTier=10")
    conf = "Licenses=lic:4 DebugFlags=Backfill"
    with Cluster([("a", 2, 24)], conf, partitions, plugins=OVERLAY) as cluster:
        yield cluster


@pytest.fixture
def c(shared):
    yield shared
    shared.clear()
    for name in re.findall(r"ReservationName=(\S+)", shared.run("scontrol show reservation")):
        shared.run(f"scontrol delete Reservation={name}")


def reserve(c, start, minutes, more):
    c.run(f"scontrol create reservation Reservation=r StartTime={stamp(start)} "
          f"Duration={minutes} {more}")


def test_short_jobs_fill_the_shadow_of_a_wide_one():
    with Cluster([("n", 100, 20)]) as c:
        busy = c.running("-n1000 -t 8:00:00")
        wide = c.submit("-n2000 -t 1:00:00")
        too_long = c.submit("-n10 -t 9:00:00")
        c.submit_many([(10, 360)] * 100)
        until(lambda: c.count("R") == 101, 15, "all 100 short jobs start")
        c.expect_start(wide, c.end(busy))
        c.expect_start(too_long, c.end(busy) + 3600)
        c.expect_field(wide, "Reason", "Resources")
        c.expect_field(too_long, "Reason", "Priority")
        until(lambda: "jobs (since last slurm start): 100\n" in c.run("sdiag"), 5,
              "sdiag counts the backfilled jobs")
        until(lambda: "Last queue length: 2\n" in c.run("sdiag").split("Backfilling")[1], 5,
              "sdiag counts the two that wait")


def test_every_job_of_a_deep_queue_has_its_start(c):
    free_at = c.end(c.running("-N2 --exclusive -t 10"))
    last = c.submit_many([(12, 2)] * 601)[-1]
    c.expect_start(last, free_at + 150 * 120)


def test_planned_nodes_show_and_the_log_explains(c):
    busy = c.running(f"{WHOLE} -w a1 -t 60")
    wide = c.submit("-N2 --exclusive -t 60")
    c.expect_start(wide, c.end(busy))
    assert c.job(wide)["SchedNodeList"] == "a[1-2]"
    until(lambda: c.run("sinfo -h -p p -n a2 -o %T").strip() == "planned", 5, "the node is planned")
    until(lambda: re.search(rf"JobId={wide} is booked in \d+ s, after waiting for nodes", c.log()),
          5, "the log explains")
    c.run(f"scontrol hold {wide}")
    until(lambda: c.job(wide)["StartTime"] == "Unknown", 5, "a held job loses its start")
    until(lambda: c.run("sinfo -h -p p -n a2 -o %T").strip() == "idle", 5, "the node is idle again")


def test_the_log_gives_the_rank_of_each_start(c):
    c.running(f"{WHOLE} -t 60")
    for _ in range(2):
        still_waits(c, c.submit("-N2 --exclusive -t 60"))
    job = c.running(f"{WHOLE} -t 5")
    assert re.search(rf"backfilled JobId={job} in p on a\d \(rank 3 of 3, passed 2\)", c.log())


def test_the_gate_holds_against_the_main_loop_and_salloc(c):
    # Slurm's own loop passes over a job that waits for licences, and would start those behind it.
    busy = c.running("-n1 -L lic:2 -t 10")
    head = c.submit("-N2 --exclusive -L lic:4 -t 10")
    c.expect_start(head, c.end(busy))
    lesser = c.submit("-n1 -t 60")
    assert c.attempt("salloc --no-shell --immediate=2 -n1 -t 60").returncode
    c.expect_pending(lesser, seconds=2)
    assert not c.attempt("salloc --no-shell --immediate=30 -n1 -t 5").returncode
    c.expect_start(head, c.end(busy))


def test_salloc_starts_within_its_submission_when_nobody_waits(c):
    c.allocate_at_once("-n36 -t 5")


def test_a_freed_node_goes_to_the_best_job_that_fits(c):
    first, _ = c.running(f"{WHOLE} -t 60"), c.running(f"{WHOLE} -t 60")
    lesser = c.submit(f"{WHOLE} -t 5")
    best = c.submit(f"{WHOLE} -p hi -t 5")
    c.run(f"scancel {first}")
    c.expect_running(best)
    still_waits(c, lesser)


def test_licences_are_booked(c):
    busy = c.running("-n1 -L lic:2 -t 10")
    head = c.submit("-n1 -L lic:4 -t 10")
    still_waits(c, c.submit("-n1 -L lic:2 -t 60"))
    c.running("-n1 -L lic:2 -t 5")
    c.expect_start(head, c.end(busy))
    c.expect_field(head, "Reason", "Licenses")


def test_a_throttled_array_books_only_what_it_may_run(c):
    c.submit(f"--array=1-8%1 {WHOLE} -t 60")
    until(lambda: c.count("R") == 1, 8, "one task starts")
    c.running(f"{WHOLE} -t 600")
    start = int(c.run("squeue -h -t R -o %e -S e").split()[0])
    until(lambda: c.run("squeue -h -t PD -o %S").strip() == str(start), 8,
          "the next task follows the first")


def test_a_job_in_two_partitions_takes_the_earlier(c):
    busy = c.running(f"-p hi {WHOLE} -t 10")
    head = c.submit("-p hi -N2 --exclusive -t 30")
    still_waits(c, c.submit(f"-p hi,p {WHOLE} -t 60"))
    assert c.job(c.running(f"-p hi,p {WHOLE} -t 5"))["Partition"] == "hi"
    c.expect_start(head, c.end(busy))


def test_begin_is_estimated_and_met_but_books_nothing(c):
    later = c.submit("-N2 --exclusive -t 60 --begin=now+3600")
    c.expect_start(later, int(c.job(later)["EligibleTime"]))
    c.expect_start(later, c.end(c.running("-n1 -t 120")))
    soon = c.submit("-n1 -t 5 --begin=now+2")
    c.expect_running(soon)
    assert int(c.job(soon)["StartTime"]) >= int(c.job(soon)["EligibleTime"])


def test_a_dependency_books_nothing_until_it_is_met(c):
    first = c.running("-n1 -t 60")
    second = c.submit(f"-N2 --exclusive -t 60 -d afterany:{first}")
    long = c.running("-n1 -t 600")
    c.expect_start(second, c.end(long))
    assert c.job(second)["Reason"] == "Dependency"
    c.run(f"scancel {first}")
    c.expect_field(second, "Reason", "Resources")


def test_a_job_that_cannot_meet_its_deadline_books_nothing(c):
    c.running(f"{WHOLE} -t 120")
    late = c.submit(f"-N2 --exclusive -t 30 --deadline={stamp(time.time() + 3600)}")
    c.running(f"{WHOLE} -t 600")
    assert c.job(late)["StartTime"] == "Unknown"


def test_maintenance_is_planned_around_and_time_min_grows_up_to_it(c):
    outage = int(time.time()) + 3600
    reserve(c, outage, 120, "Users=daemon Nodes=ALL Flags=MAINT")
    long = c.submit(f"{WHOLE} -t 120")
    elastic = c.running(f"{WHOLE} -t 120 --time-min=20")
    assert 0 <= outage - c.end(elastic) < 60
    c.expect_start(long, outage + 7200)


def test_a_daily_reservation_recurs_in_the_plan(c):
    first = int(time.time()) + 3600
    reserve(c, first, 60, "Users=daemon Nodes=a[1-2] Flags=DAILY")
    one, two = (c.submit("-N2 --exclusive -t 20:00:00") for _ in range(2))
    c.expect_start(one, first + 3600)
    c.expect_start(two, first + 3600 + 86400, slack=3602)  # Summer time may begin or end.


def test_jobs_of_a_reservation_wait_for_it(c):
    begins = int(time.time()) + 600
    reserve(c, begins, 60, f"Users={c.run('id -un').strip()} Nodes=a1")
    job = c.submit("-n24 -t 10 --reservation=r")
    c.expect_start(job, begins)
    assert c.job(job)["SchedNodeList"] == "a1"


def test_a_core_reservation_is_a_stock_of_its_own(c):
    reserve(c, time.time(), 60, f"Users={c.run('id -un').strip()} Nodes=a1 CoreCnt=4")
    assert c.cores(c.running("-n4 -t 10 --reservation=r")) == {"a1": 4}
    assert c.cores(c.running("-n20 -w a1 -t 10")) == {"a1": 20}
    still_waits(c, c.submit("-n1 -t 10 --reservation=r"))


def test_a_magnetic_reservation_draws_jobs_in(c):
    reserve(c, time.time(), 60, f"Users={c.run('id -un').strip()} Nodes=a2 Flags=MAGNETIC")
    inside, outside = (c.running(f"{WHOLE} -t 10") for _ in range(2))
    assert (c.job(inside)["Reservation"], c.job(inside)["NodeList"]) == ("r", "a2")
    assert "Reservation" not in c.job(outside)


def test_components_of_a_heterogeneous_job_start_together(c):
    busy = c.running(f"{WHOLE} -t 60")
    leader = c.submit("-n12 -t 10 : -n24 -t 10")
    for component in (leader, leader + 1):
        c.expect_start(component, c.end(busy))
    assert c.count("R") == 1
    c.run(f"scancel {busy}")
    until(lambda: c.count("R") == 2, 8, "both components start")


def test_no_component_of_a_rejected_heterogeneous_job_starts(c):
    for _ in range(40):
        assert c.attempt("sbatch -t 5 : --sockets-per-node=9 -t 5 --wrap true").returncode
        time.sleep(0.02)
    aborted = re.findall(r"aborted hetjob submit: (JobId=\d+)", c.log())
    assert aborted and not set(aborted) & set(re.findall(r"dovetail: \w+ (JobId=\d+) in", c.log()))
    c.running("-N2 --exclusive -t 5")


def test_a_drained_node_leaves_the_plan_and_returns(c):
    c.run("scontrol update NodeName=a2 State=DRAIN Reason=test")
    wide = c.submit("-N2 --exclusive -t 60")
    long = c.running("-n1 -t 600")
    c.run("scontrol update NodeName=a2 State=RESUME")
    c.expect_start(wide, c.end(long))


def test_no_start_slips_because_of_a_lesser_job():
    draw = random.Random(1)
    published = {}

    def whole_plan():
        rows = [row.split(maxsplit=2) for row in c.run("squeue -h -o '%i %T %S'").splitlines()]
        settled = all(start.isdigit() and (state == "RUNNING" or int(start) > time.time() + 60)
                      for _, state, start in rows)
        return settled and {int(job): (state, int(start)) for job, state, start in rows}

    def look():
        now = until(whole_plan, 15, "every job runs or has its start")
        slipped = [job for job in now if job in published and now[job][1] > published[job][1] + 5]
        moved_up = [job for job in now if job in published and now[job][1] < published[job][1]]
        # The one excuse is that a job ahead has moved up, and may have taken its slot.
        assert not slipped or (moved_up and min(moved_up) < min(slipped)), (published, now)
        published.clear()
        published.update(now)

    with Cluster([("a", 4, 24), ("b", 4, 36)]) as c:
        for _ in range(30):
            c.submit_many([(draw.choice([1, 4, 7, 12, 30, 48, 72, 144]), draw.randint(10, 600))
                           for _ in range(3)])
            look()
            c.run(f"scancel {draw.choice(sorted(published))}")
            until(lambda: not c.count("CG"), 15, "the job leaves its nodes")
        assert sum(state == "PENDING" for state, _ in published.values()) > 10


def test_limits_are_planned():
    with Cluster([("a", 2, 24, "Gres=gpu:4")], "GresTypes=gpu AccountingStorageTRES=gres/gpu",
                 db=True, files={"gres.conf": "Name=gpu Count=4\n"}) as c:
        user = c.run("id -un").strip()
        c.run("sacctmgr -i add qos one MaxJobsPerUser=1;"
              "sacctmgr -i add qos gpus GrpTRES=gres/gpu=4;"
              "sacctmgr -i add qos idle Flags=NoReserve; sacctmgr -i add qos brief MaxWall=5;"
              f"sacctmgr -i modify user {user} set qos=normal,one,gpus,idle,brief")
        c.expect_accepted("-q brief -t 5")
        first = c.running(f"{WHOLE} -q one -t 60")
        second, third = (c.submit(f"{WHOLE} -q one -t 60") for _ in range(2))
        c.expect_start(third, c.end(first) + 3600)
        c.expect_field(second, "Reason", "QOSMaxJobsPerUserLimit")
        c.running(f"{WHOLE} -t 600")
        c.clear()

        busy = c.running("-q gpus --gres=gpu:2 -t 10")
        head = c.submit("-q gpus --gres=gpu:4 -t 10")
        still_waits(c, c.submit("-q gpus --gres=gpu:2 -t 60"))
        c.running("-q gpus --gres=gpu:2 -t 5")
        c.expect_start(head, c.end(busy))
        c.clear()

        c.running(f"{WHOLE} -t 60")
        estimated = c.submit("-N2 --exclusive -q idle -t 60")
        never = c.submit("-N2 --exclusive -q brief -t 60")
        c.expect_start(estimated, c.end(c.running(f"{WHOLE} -t 600")))
        c.expect_field(never, "Reason", "QOSMaxWallDurationPerJobLimit")


def test_reservation_depth_protects_only_the_first():
    with Cluster([("a", 3, 24)], files={"dovetail.conf": "ReservationDepth=1\n"}) as c:
        busy = c.running("-N2 --exclusive -w a[1-2] -t 60")
        head = c.submit("-N2 --exclusive -w a[1-2] -t 60")
        second = c.submit("-N3 --exclusive -t 60")
        c.expect_start(second, c.end(c.running(f"{WHOLE} -t 600")))
        c.expect_start(head, c.end(busy))


def test_scheduler_parameters_are_honoured_or_named():
    options = "bf_max_job_user=2,bf_window=60,bf_topopt_enable,unheard_of"
    with Cluster([("a", 1, 24)], options=options) as c:
        busy = c.running(f"{WHOLE} -t 600")
        jobs = c.submit_many([(24, 60)] * 3)
        c.expect_start(jobs[1], c.end(busy) + 3600)
        assert c.job(jobs[2])["StartTime"] == "Unknown"
        assert re.search(r"ignored.*: bf_window=60\n", c.log())
        assert re.search(r"error: .*ignored.*: bf_topopt_enable\n", c.log())

        c.options = "bf_interval=-1"
        c.write_conf()
        c.run("scontrol reconfigure")
        until(lambda: c.job(jobs[1])["StartTime"] == "Unknown", 15, "the plan is withdrawn")
        c.run(f"scancel {busy}")
        c.expect_running(jobs[0], 15)

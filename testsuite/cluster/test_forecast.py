"""Start times on a real controller: likely starts, promises, overdue jobs and --test-only."""
import json
import random
import re
import time

from rig import Cluster, two_clusters, until


def why(c, job):
    return json.loads(c.run(f"dovetail why {job} --json"))


def published(c, job):
    return int(until(lambda: re.match(r"\d+", c.job(job)["StartTime"]), 20,
                     f"job {job} has a start time")[0])


def answer(c, options):
    said = c.attempt(f"sbatch --test-only {options} --wrap true").stderr
    return int(re.search(r"to start at (\d+)", said)[1])


def test_the_likely_start_is_learnt_and_outlasts_a_restart_but_not_a_damaged_file():
    with Cluster([("a", 1, 24)], "MinJobAge=2") as c:
        busy, job = c.running("-n12 -t 600"), c.submit("-n24 -t 600")
        c.expect_start(job, c.end(busy))
        assert why(c, job)["likely_start"] == why(c, job)["planned_start"]
        assert "there is no forecast" in c.run(f"dovetail why {job}")

        brief = [c.submit("-n1 -t 300") for _ in range(12)]
        until(lambda: c.count("R") == 13, 20, "they start")
        c.run("scancel " + " ".join(map(str, brief)))
        until(lambda: why(c, job)["is_forecast"], 20, "a forecast is made")
        told = why(c, job)
        assert told["likely_range"][0] <= told["likely_start"] <= told["likely_range"][1]
        assert told["likely_start"] < told["planned_start"] == published(c, job) == c.end(busy)
        assert "LIKELY" in c.run("dovetail plan")

        c.run(f"scancel {job}")
        c.write("dovetail.conf", "StartTimes=likely\n")
        c.start()
        job = c.submit("-n24 -t 600")
        until(lambda: published(c, job) < c.end(busy), 20, "squeue shows the likely start")
        assert why(c, job)["planned_start"] == c.end(busy)

        c.stop()
        learnt = next(c.dir.rglob("dovetail_run_times"))
        learnt.write_text(learnt.read_text()[:-9])
        c.start()
        until(lambda: "so run times are learnt anew" in c.log(), 20, "the damage is logged")
        c.run(f"scancel {busy}")
        c.expect_running(job)
        until(lambda: "SystemComment" not in c.job(job), 10, "a running job has no outlook")


def test_no_promise_moves_later_under_arrivals_early_ends_and_a_restart():
    dice = random.Random(1)
    settings = {"dovetail.conf": "Policy=promise PromiseSlack=20\n"}
    with Cluster([("a", 3, 8)], files=settings) as c:
        promises = {}

        def look():
            for line in c.run("squeue -h -tPD -o '%i %S'").splitlines():
                job, start = line.split()
                if start.isdigit():
                    assert int(start) <= promises.get(job, int(start)), f"job {job} slips"
                    promises[job] = int(start)

        for step in range(30):
            last = c.submit(f"-n {dice.choice([2, 4, 8, 12, 24])} -t {dice.choice([5, 30, 600])}")
            if step == 15:
                c.start()
            if dice.random() < 0.3 and (running := c.run("squeue -h -tR -o %i").split()):
                c.run(f"scancel {dice.choice(running)}")
            until(lambda: c.job(last)["StartTime"].isdigit(), 20, "it starts or has a promise")
            look()
        assert len(promises) > 10 and "is broken" not in c.log()

        wide = c.submit("-n24 -t 600")
        promise = published(c, wide)
        assert promise >= why(c, wide)["promised_start"] > time.time() + 1000
        c.run("scontrol update NodeName=a1 State=DRAIN Reason=test")
        until(lambda: f"promise to JobId={wide} is broken, as one of its nodes" in c.log(), 20,
              "the broken promise is logged")


def test_a_job_that_arrivals_push_back_goes_first_even_after_a_restart():
    with Cluster([("a", 1, 24)], files={"dovetail.conf": "PromiseSlack=90\n"}) as c:
        busy, wide = c.running("-n24 -t 60"), c.submit("-n24 -t 60 --nice=500")
        c.expect_start(wide, c.end(busy))
        priority = c.job(wide)["Priority"]
        first = c.submit("-n1 -t 60 --priority=100000")
        c.expect_start(wide, c.end(busy) + 3600)
        c.submit("-n24 -t 60 --priority=100000")
        c.expect_start(wide, c.end(busy))
        assert "goes first in its tier" in c.run(f"dovetail why {wide}")
        assert c.job(wide)["Priority"] == priority
        c.start()
        c.run(f"scancel {busy}")
        c.expect_running(wide, 20)
        assert c.job(first)["JobState"] == "PENDING"


def test_a_workflow_has_times_and_keeps_nobody_out():
    with Cluster([("a", 2, 24)]) as c:
        first = c.running("-n24 -t 60")
        array = c.submit(f"-n48 -t 30 --array=1-2 -d afterok:{first}")
        last = c.submit(f"-n24 -t 30 -d afterany:{array}")
        c.expect_start(last, c.end(first) + 3600)
        told = why(c, last)
        assert (told["planned_start"], told["guaranteed"]) == (c.end(first) + 3600, False)
        assert c.job(last)["Reason"] == "Dependency"
        other = c.running("-n24 -t 600")
        c.expect_start(last, c.end(other) + 3600)


def test_test_only_answers_from_behind_the_queue():
    with Cluster([("a", 2, 24)], "Licenses=lic:1") as c:
        free_at = c.end(c.running("-n24 -t 60"))
        c.expect_start(c.submit("-n48 -t 120"), free_at)
        c.expect_start(c.submit("-n1 -t 100 -L lic"), free_at + 7200)
        assert answer(c, "-n24 -t 600") == free_at + 7200
        assert answer(c, "-n1 -t 600 -L lic") == free_at + 7200 + 6000
        assert answer(c, "-n24 -t 10") <= time.time() + 1
        assert answer(c, "-n24 -t 600 --priority=100000") <= time.time() + 1


def test_a_job_for_two_clusters_goes_where_it_starts_first():
    with two_clusters() as (home, far):
        home.running("-n24 -t 90")
        # A node is idle there, but kept for a wide job. Slurm's own guess would be 10 minutes.
        busy = far.running("-n24 -t 120")
        far.expect_start(far.submit("-n48 -t 10"), far.end(busy))
        submit = "sbatch -M rig,far --parsable -o /dev/null -n24 --wrap true"
        assert home.run(f"{submit} -t 600").strip().endswith(";rig")
        assert home.run(f"{submit} -t 100").strip().endswith(";far")

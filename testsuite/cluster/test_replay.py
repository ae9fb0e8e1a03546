"""`dovetail replay` as a user runs it, and beside a real slurmctld."""
import gzip
import json
import re
import time

import pytest

from rig import PLUGINS, USER, Cluster, installed, sh, until

ours_only = pytest.mark.skipif("dovetail" not in PLUGINS and "overlay" not in PLUGINS,
                               reason="needs Dovetail's plugins")

# (submit, processors, run time) on ten processors.
JOBS = [(0, 6, 100), (1, 8, 100), (2, 10, 100), (3, 2, 250), (4, 2, 50)]
SWF = "; MaxProcs: 10\n" + "".join(
    f"{number} {submit} -1 {run} {width} -1 -1 {width} {run} -1 1 1 1 -1 -1 -1 -1 -1\n"
    for number, (submit, width, run) in enumerate(JOBS, 1))
EASY_STARTS = "1 0\n2 100\n3 253\n4 3\n5 4\n"


@pytest.fixture
def replay(tmp_path):
    """Runs the command on a log with these contents."""
    def run(contents, options="", check=True):
        (tmp_path / "log").write_bytes(contents if isinstance(contents, bytes)
                                       else contents.encode())
        return sh(f"{installed('bin/dovetail')} replay {options}", check, cwd=tmp_path)
    return run


def test_one_policy_gives_an_object_and_the_starts(replay, tmp_path):
    result = json.loads(replay(SWF, "--policy easy log --json --starts starts").stdout)
    assert (result["jobs"], result["mean_wait"], result["max_wait"]) == (5, 70, 251)
    assert result["bounded_slowdown"] == pytest.approx((1 + 1.99 + 3.51 + 1 + 1) / 5)
    assert (tmp_path / "starts").read_text() == EASY_STARTS


def test_an_owner_reclaims_its_cores_in_a_replay(replay, tmp_path):
    log = "; MaxProcs: 10\n" + "".join(
        f"{number} {submit} -1 1000 5 -1 -1 5 1000 -1 1 {user} 1 -1 -1 -1 -1 -1\n"
        for number, submit, user in [(1, 0, 7), (2, 1, 7), (3, 50, 8)])
    (tmp_path / "conf").write_text("ServiceClass=owner Users=8 Own=5 Unit=core\n")
    replay(log, "--policy default --config conf log --starts starts")
    assert (tmp_path / "starts").read_text() == "1 0\n2 1000\n3 50\n"

    (tmp_path / "conf").write_text("ServiceClass=owner Users=8 Own=11 Unit=core\n")
    assert "leave only 10 cores" in replay(log, "--config conf log", check=False).stderr


def test_several_policies_are_compared(replay):
    results = json.loads(replay(SWF, "log --policy fcfs,easy --jobs 4 --json").stdout)
    assert [(r["policy"], r["jobs"], r["max_wait"]) for r in results] == [
        ("fcfs", 4, 297), ("easy", 4, 251)]
    text = replay(SWF, "- --policy fcfs --policy easy --procs 8 <log").stdout
    assert "Skipped 1 line: the job is wider than the cluster (line 4)" in text
    assert re.search(r"Policy +fcfs +easy\n", text)


@pytest.mark.parametrize("contents", [
    gzip.compress(SWF.encode(), mtime=0), SWF.encode("utf-8-sig"),
    SWF.replace("\n", "\r\n"), SWF.replace("\n", "\r"), SWF + "6 9 -1",
], ids="gzip bom crlf cr cut-off".split())
def test_the_way_a_log_was_saved_changes_nothing(replay, tmp_path, contents):
    replay(contents, "log --policy easy --starts starts")
    assert (tmp_path / "starts").read_text() == EASY_STARTS


def test_a_compressed_log_that_is_cut_off_says_so(replay):
    assert "the compressed file ends too early" in replay(
        gzip.compress(SWF.encode())[:-12], "log").stdout


@pytest.mark.parametrize("contents, options, message", [
    (SWF, "missing", "missing: No such file"),
    (SWF, ".", "Is a directory"),
    (SWF, "log --policy best", "is no policy: use fcfs, easy"),
    (SWF, "log --procs 1", "no job to replay\n  Skipped 5 lines: the job is wider"),
    (SWF, "log --config missing", "missing: no such file"),
    (SWF, "log --starts log", "it is an input of this replay"),
    (SWF, "log --html missing/page", "there is no folder"),
    (SWF.partition("\n")[2], "log", "Add --procs N"),
    (SWF.encode("utf-16"), "log", "not text in UTF-8"),
    (SWF, "log --clusters 4y32", "write 4x32 or 32,32,64"),
    (SWF, "/dev/zero", "NUL byte"),
    (SWF, "log --column size=n", "write MEANING=HEADING"),
], ids=lambda value: str(value)[:20])
def test_a_mistake_is_named(replay, contents, options, message):
    result = replay(contents, options, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_the_report_leads_with_the_answer_and_claims_nothing_from_logged_waits(replay):
    log = SWF.replace(" -1 100 ", " 900 100 ")
    text = replay(log, "log --procs 8 --policy logged,fcfs,responsive").stdout
    assert text.splitlines()[1] == "The mean wait is 50 s under responsive, and 50 s under fcfs."
    assert "Skipped 2 lines: the policy logged needs the job's start" in text
    results = json.loads(replay(log, "log --policy logged,easy --json").stdout)
    assert results[0]["mean_wait"] == 900 and not any("comparison" in each for each in results)


def test_an_id_is_no_formula(replay, tmp_path):
    replay("JobID|Submit|Elapsed|Timelimit|NCPUS\n=2+2|1|9|1|1\n7+1|1|9|1|1\n8;=1|1|9|1|1\n",
           "log --procs 3 --starts starts")
    assert (tmp_path / "starts").read_text() == "7+1 1\n'=2+2 1\n8_=1 1\n"


def test_names_stay_text(replay, tmp_path):
    log = "Account|Submit|Elapsed|Timelimit|NCPUS\n<b>\x1b[1m|1|9|1|1\nother|1|9|1|1\n"
    assert "<b>?[1m" in replay(log, "log --procs 1 --policy all --html page").stdout
    page = (tmp_path / "page").read_text()
    assert "&#60;b&#62;?[1m" in page and "<b>" not in page
    assert page.count("<polyline") == 3 * 5


# (cores, limit in minutes, hours run), all submitted at once. Each limit has other odd minutes, so
# that no two ends are close, and the seconds that the real cluster takes change nothing.
WORKLOAD = [(36, 601, 7), (48, 1203, 11), (24, 1807, 17), (84, 315, 3), (12, 271, 2),
            (20, 3011, 23), (36, 563, 5), (6, 467, 4), (60, 199, 1), (10, 1597, 13)]


@ours_only
@pytest.mark.parametrize("policy", ["default", "responsive"])
def test_replay_and_slurmctld_start_jobs_in_the_same_order(policy):
    with Cluster([("a", 2, 24), ("b", 1, 36)],
                 files={"dovetail.conf": f"Policy={policy}\n"}) as c:
        c.write("log", "JobID|Submit|ElapsedRaw|TimelimitRaw|NCPUS\n" + "".join(
            f"{job}|0|{run * 3600}|{limit}|{cores}\n"
            for job, (cores, limit, run) in enumerate(WORKLOAD)))
        c.run(f"{installed('bin/dovetail')} replay log --slurm-conf slurm.conf "
              "--config dovetail.conf --starts starts")
        starts = [int(line.split()[1]) // 3600 for line in c.run("cat starts").splitlines()]
        assert starts != sorted(starts), "the workload should need backfill"

        c.run("scontrol update PartitionName=p State=DOWN")
        ids = [c.submit(f"-n{cores} -t {limit}") for cores, limit, _ in WORKLOAD]
        c.run("scontrol update PartitionName=p State=UP")
        ends = [start + run for start, (_, _, run) in zip(starts, WORKLOAD)]
        for hour in sorted({0, *ends}):
            # Hours pass by shortening the limits of the jobs that go on, and ending the others.
            if hour > 0:
                c.run("scontrol update PartitionName=p State=DOWN")
                for job, start, end, (_, limit, _) in zip(ids, starts, ends, WORKLOAD):
                    if end == hour:
                        c.run(f"scancel {job}")
                    elif start < hour < end:
                        left = limit - (hour - start) * 60
                        c.run(f"scontrol update JobId={job} TimeLimit={left}")
                until(lambda: c.count("COMPLETING") == 0, 10, "the jobs leave")
                c.run("scontrol update PartitionName=p State=UP")
            due = {job for job, start, end in zip(ids, starts, ends) if start <= hour < end}
            until(lambda: set(map(int, c.run("squeue -h -t R -o %i").split())) == due, 10,
                  f"just {due} run at hour {hour}")


@pytest.mark.parametrize("options, waiting", [("", {2, 4}), (",bf_window=60", {2})])
def test_the_model_of_stock_starts_what_stock_slurmctld_starts(options, waiting):
    # Job 2 books all of node b from the end of job 0, though job 4 would fit beside it.
    jobs = [(30, 600), (20, 900), (32, 60), (4, 1200), (4, 1200), (2, 30)]
    with Cluster([("a", 1, 24), ("b", 1, 36)], plugins="stock",
                 options="bf_interval=1" + options) as c:
        c.write("log", "JobID|Submit|Elapsed|Timelimit|NCPUS\n" + "".join(
            f"{job}|0|{limit}:00|{limit}|{cores}\n" for job, (cores, limit) in enumerate(jobs)))
        c.run(f"{installed('bin/dovetail')} replay log --slurm-conf slurm.conf --policy stock "
              "--starts starts")
        starts = [int(line.split()[1]) for line in c.run("cat starts").splitlines()]
        assert {job for job, start in enumerate(starts) if start > 60} == waiting

        c.run("scontrol update PartitionName=p State=DOWN")
        ids = [c.submit(f"-N1 -n{cores} -t {limit}") for cores, limit in jobs]
        c.run("scontrol update PartitionName=p State=UP")
        until(lambda: c.job(ids[-1])["JobState"] == "RUNNING", 30, "backfill reaches the last job")
        assert {job for job in range(len(jobs))
                if c.job(ids[job])["JobState"] == "PENDING"} == waiting


def test_from_sacct_fetches_the_log_and_the_limits():
    with Cluster([("a", 2, 24)], db=True) as c:
        c.run("sacctmgr -i", input="add account lab MaxJobs=1 GrpTRESMins=cpu=99999\n"
                                   f"add user {USER} account=lab\n")
        c.expect_accepted("-A lab -t 5")
        began = time.time()
        first, second = c.running("-A lab -n2 -t 5"), c.submit("-A lab -n2 -t 5")
        c.expect_field(second, "Reason", "AssocMaxJobsLimit")

        def end_after(job, seconds):
            until(lambda: int(c.run(f"sacct -nXP -o ElapsedRaw -j {job}") or 0) > seconds,
                  seconds + 30, "the job has run long enough")
            # Slurm sends this some seconds late, and sacct lists no job that has ended without it.
            until(lambda: c.run(f"sacct -nXP -o Eligible -j {job}").strip().isdigit(), 30,
                  "the database knows when the job became eligible")
            c.run(f"scancel {job}")
            until(lambda: "CANCELLED" in c.run(f"sacct -nXP -o State -j {job}"), 30, "it has ended")
            return int(c.run(f"sacct -nXP -o ElapsedRaw -j {job}"))

        # In a replay too, the second job must arrive while the first runs.
        run = end_after(first, time.time() - began + 1)
        c.expect_running(second, 30)
        end_after(second, 0)
        results = json.loads(
            c.run(f"{installed('bin/dovetail')} replay --from-sacct 1day --json --starts starts"))
        assert [each["policy"] for each in results] == ["logged", "stock", "default"]
        assert "GrpTRESMins of sacctmgr" in results[0]["left_out"]
        starts = [int(line.split()[-1]) for line in c.run("cat starts").splitlines()]
        assert starts == [starts[0], starts[0] + run]


@ours_only
def test_responsive_shows_in_sprio_and_learns_from_run_times():
    with Cluster([("a", 1, 24)], files={"dovetail.conf": "Policy=responsive\n"}) as c:
        def site_and_priority(job):
            return tuple(map(int, c.run(f"sprio -h -j {job} -o '%S %Y'").split()))

        busy, brief = c.running("-n23 -t 600"), c.running("-n1 -t 60")
        large, small = c.submit("-n24 -t 600"), c.submit("-n2 -t 60")
        site, priority = site_and_priority(small)
        assert site == priority > site_and_priority(large)[0] > 0

        c.run(f"scancel {brief}")
        until(lambda: c.run("scontrol reconfigure") == "" and site_and_priority(small)[0] > site,
              20, "a short run raises the user's other jobs")

        c.run(f"scontrol update JobId={small} SiteFactor=5000")
        c.write("dovetail.conf", "Policy=responsive ResponsiveWeight=100\n")
        c.run("scontrol reconfigure")
        until(lambda: 5000 < site_and_priority(small)[0] < 5100, 20, "the weight is in force")

        c.write("dovetail.conf", "")
        c.run("scontrol reconfigure")
        until(lambda: site_and_priority(small)[0] == 5000, 20, "the policy is off")
        assert c.job(busy)["JobState"] == "RUNNING"

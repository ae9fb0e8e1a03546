"""Each second that a job runs is charged exactly once. Slurm's accounting records say how many."""
import contextlib
import os
import random
import re
import secrets
import time

import pytest

from priority_site import NO_DECAY, Site
from rig import PLUGINS, USER, steps_stock_priority, until
from testbed.plugins import parse

PARTITIONS = ("PartitionName=p Nodes=ALL Default=YES\n"
              "PartitionName=billed Nodes=ALL TRESBillingWeights=CPU=2,Mem=1G")
DAY = 24 * 3600


@pytest.fixture(scope="module")
def site():
    with Site([("a", 8, 24)], NO_DECAY, PARTITIONS, db=True, options="batch_sched_delay=0") as made:
        yield made


def ran(site, job):
    return site.end(job) - int(site.job(job)["StartTime"])


def assert_charged_as_recorded(site, *accounts):
    def recorded(account):
        total, last_end = 0, 0
        for row in site.table(f"sacct -PXD -Snow-1hour -A{account} -o Start,End,NCPUS,ElapsedRaw"):
            # After a resize, 26.05 lets each record begin where the job did.
            start, end = (int(row[key]) if row[key].isdigit() else 0 for key in ("Start", "End"))
            total += int(row["NCPUS"]) * (int(row["ElapsedRaw"]) - max(last_end - start, 0))
            last_end = end
        return total

    charged = {account: site.usage(account) for account in accounts}
    assert all(charged.values())
    with contextlib.suppress(AssertionError):  # the records take a moment to arrive
        until(lambda: charged == {account: recorded(account) for account in accounts}, 15, "")
    assert charged == {account: recorded(account) for account in accounts}, site.run(
        "sacct -XD -S now-1hour -o JobID,Account,State,Start,End,Suspended,AllocCPUs,CPUTimeRaw")


def crash(site):
    """After Slurm has saved its jobs, but not the usage."""
    name = secrets.token_hex(8)
    site.submit(f"--hold -J {name}")
    until(lambda: not site.attempt(f"grep -q {name} state/job_state").returncode, 30, "a save")
    site.stop(kill=True)
    site.start()


def counters(site, kind, name):
    """(wall minutes, CPU minutes) as the limits GrpWall and GrpTRESMins see them."""
    shown = site.run(f"scontrol show assoc_mgr flags={kind} {name}")
    record = shown[shown.index(name.split("=")[1]):]
    return tuple(float(re.search(rf"{key}[^(]*\(([\d.]+)\)", record)[1])
                 for key in ("GrpWall=", "GrpTRESMins=cpu="))


@pytest.mark.quick
def test_finished_requeued_suspended_and_resized_jobs(site):
    accounts = ("finished", "requeued", "suspended", "frozen", "resized")
    site.restart("")
    site.add_accounts(*accounts)
    requeued = site.running("-A requeued -n5 -t 60")
    site.allocate("-A finished -n3")
    suspended, frozen = site.allocate("-A suspended -n7"), site.allocate("-A frozen -n2")
    resized = site.allocate("-A resized -w a[6-8] --exclusive")
    shrink = f"scontrol update JobId={resized} NodeList="
    for step in (site.make_pass, f"scontrol suspend {suspended},{frozen}; {shrink}a[6-7]",
                 f"{shrink}a6", site.make_pass,
                 f"scontrol resume {suspended}; scontrol requeuehold {requeued}",
                 f"scontrol suspend {suspended}", f"scontrol resume {suspended}", site.make_pass):
        time.sleep(1.1)
        site.run(step) if isinstance(step, str) else step()
    assert site.cpu_minutes_to_run("resized") in range(24 * 59, 24 * 60)
    site.change(f"release {requeued}")
    site.change(f"update JobId={requeued} StartTime=now")
    site.expect_running(requeued)
    time.sleep(1.1)
    site.clear()
    assert [site.cpu_minutes_to_run(account) for account in accounts] == [0] * len(accounts)
    site.make_pass()
    assert_charged_as_recorded(site, *accounts)


def test_billing_weights_and_usage_factor(site):
    site.restart("")
    site.add_accounts("billed")
    site.manage("add qos half usagefactor=0.5", f"modify user {USER} set qos+=half")
    job = site.allocate("-A billed -p billed -q half -n4 --mem=6G")
    assert site.cpu_minutes_to_run("billed") == 4 * 30
    site.make_pass(at=int(site.job(job)["StartTime"]) + 1200)
    assert site.usage("billed") == (4 * 2 + 6) * 600
    assert site.cpu_minutes_to_run("billed") == 4 * 20
    assert counters(site, "qos", "qos=half") == (10, 40)
    assert counters(site, "assoc", "account=billed") == (10, 40)


def test_time_that_has_run_makes_room_under_the_limit(site):
    # Slurm's own scheduler goes by the counter. Ours goes by the clock, which stays as it is.
    site.restart("", plugins=f"priority={parse(PLUGINS)['priority']}")
    site.add_accounts("capped")
    site.manage("modify account capped set GrpTRESRunMins=cpu=100")
    first, second = site.allocate("-A capped -n1"), site.submit("-A capped -n1 -t 60")
    until(lambda: site.job(second)["Reason"] == "AssocGrpCPURunMinutesLimit", 10, "the limit binds")
    site.make_pass(at=int(site.job(first)["StartTime"]) + 21 * 60)
    site.run(f"scontrol update JobId={second} Comment=again")  # wakes Slurm's own loop
    site.expect_running(second, 70)


@steps_stock_priority
def test_restarts_and_switches_of_plugin(site):
    site.restart("")
    site.add_accounts("switched")
    site.allocate("-A switched -n11")
    for plugins in (PLUGINS, "stock", PLUGINS):
        time.sleep(1)
        site.start(plugins)
        assert site.cpu_minutes_to_run("switched") in range(11 * 59, 11 * 60)
    site.clear()
    assert site.cpu_minutes_to_run("switched") == 0
    assert_charged_as_recorded(site, "switched")


def test_kill_9_loses_nothing_that_was_charged_after_usage_was_saved(site):
    site.restart("")
    site.add_accounts("survivor", "casualty")
    jobs = {"survivor": site.allocate("-A survivor -n5"), "casualty": site.allocate("-A casualty")}
    site.start()
    for _ in range(2):
        time.sleep(1.1)
        site.make_pass()
    site.run(f"scancel {jobs['casualty']}")
    crash(site)
    site.stop(kill=True)
    site.start()
    site.clear()
    assert site.usage("survivor") == 5 * ran(site, jobs["survivor"])
    assert site.usage("casualty") == ran(site, jobs["casualty"]) > 0


def test_an_exit_that_saves_no_usage_loses_none(site):
    """Slurm skips its last save if any lock is held at that moment. Here the save fails instead."""
    site.restart("")
    site.add_accounts("unsaved")
    job = site.allocate("-A unsaved -n5")
    site.start()
    for _ in range(2):
        time.sleep(1.1)
        site.make_pass()
    (site.dir / "state/assoc_usage.new").mkdir()
    site.stop()
    (site.dir / "state/assoc_usage.new").rmdir()
    site.start()
    site.clear()
    assert site.usage("unsaved") == 5 * ran(site, job)


class Tally:
    """What one job has run, from the times that Slurm gives after each change."""

    def __init__(self, site, account):
        self.site, self.account, self.total, self.doubt = site, account, 0, 0
        self.job = site.running(f"-A {account} -N2 -n48 -t 60 --requeue", 30)
        self.begin("StartTime")

    def field(self, name):
        return int(self.site.job(self.job)[name])

    def begin(self, field):
        self.since, self.cpus = self.field(field), self.field("NumCPUs")

    def end(self, when):
        self.total += self.cpus * (when - self.since)

    def suspend(self, meanwhile):
        self.site.run(f"scontrol suspend {self.job}")
        self.end(self.field("SuspendTime"))
        meanwhile()
        self.site.run(f"scontrol resume {self.job}")
        self.begin("SuspendTime")

    def shrink(self, meanwhile):
        if self.cpus > 24:
            self.site.change(f"update JobId={self.job} NumNodes=1")
            self.end(self.field("ResizeTime"))
            self.begin("ResizeTime")
        meanwhile()

    def requeue(self, meanwhile):
        """Slurm forgets when this happened, so it is known only if no second begins meanwhile."""
        time.sleep(1.05 - time.time() % 1)
        before = int(time.time() - 0.02)  # Slurm's clock lags by a tick
        self.site.run(f"scontrol requeuehold {self.job}")
        until(lambda: self.site.job(self.job)["JobState"] == "PENDING", 30, "the job waits")
        self.end(before)
        self.doubt += self.cpus * (self.field("SubmitTime") - before)
        # If 22.05 stops while it awaits the job's key from slurmdbd, the job can never be changed.
        # It asks for the key within five seconds, or not at all if the job was resized.
        with contextlib.suppress(AssertionError):
            until(lambda: "PENDING" in self.site.run(f"sacct -nXD -j {self.job} -o State"), 7, "")
        self.site.change(f"update JobId={self.job} Comment=held")
        meanwhile()
        self.site.change(f"release {self.job}")
        self.site.change(f"update JobId={self.job} StartTime=now")
        self.site.expect_running(self.job, 70)
        self.begin("StartTime")

    def cancel(self):
        self.site.run(f"scancel {self.job}")
        self.end(self.field("EndTime"))

    def assert_charged(self):
        assert self.total <= self.site.usage(self.account) <= self.total + self.doubt


@pytest.mark.parametrize("seed", os.environ.get("USAGE_SEEDS", "1").split(","))
@pytest.mark.parametrize("enforced", ["associations", "associations,limits"])
def test_a_random_mix_of_changes_restarts_and_crashes(site, enforced, seed):
    dice = random.Random(enforced + seed)
    site.restart(f"AccountingStorageEnforce={enforced}")
    accounts = [f"mix{seed}{len(enforced)}{letter}" for letter in "ab"]
    site.add_accounts(*accounts)
    jobs = [Tally(site, account) for account in accounts]
    changes = [Tally.suspend, Tally.shrink, Tally.requeue] * 2
    events = [site.make_pass, site.make_pass, site.make_pass, site.start, lambda: crash(site)]
    # The last crash finds everything since the last restart unsaved.
    for change, event in zip(dice.sample(changes, 6), [*dice.sample(events, 5), events[-1]]):
        time.sleep(1.1)
        change(dice.choice(jobs), event)
    for job in jobs:
        job.cancel()
    site.clear()
    for job in jobs:
        job.assert_charged()


def test_beside_the_stock_select_plugin_a_look_each_second_finds_the_ends(site):
    site.restart("AccountingStorageEnforce=associations", plugins="priority=overlay")
    site.add_accounts("watched")
    job = Tally(site, "watched")
    for change in (job.shrink, job.requeue):
        site.make_pass()
        time.sleep(1.1)
        change(site.make_pass)
    time.sleep(1.1)
    job.cancel()
    until(lambda: site.usage("watched") >= job.total, 30, "the last run is charged without a pass")
    job.assert_charged()


def test_a_clock_that_steps_back_charges_the_time_that_passes(site):
    site.restart("")
    site.add_accounts("stepped")
    start = int(site.job(site.allocate("-A stepped -n2"))["StartTime"])
    for seconds in (600, 100, 130):
        site.make_pass(at=start + seconds)
    assert site.usage("stepped") == 2 * (600 + 30)


def test_a_damaged_journal_is_reported_and_charges_nothing_twice(site):
    site.restart("")
    site.add_accounts("damaged")
    job = site.allocate("-A damaged")
    time.sleep(1.1)
    site.make_pass()
    site.stop()
    journal = site.dir / "state/priority_last_decay_ran"
    journal.write_bytes(bytes(journal.stat().st_size))
    site.start()
    site.clear()
    assert "priority_last_decay_ran is damaged" in site.log()
    assert 0 < site.usage("damaged") <= ran(site, job)


def test_usage_halves_and_is_reset(site):
    site.restart("PriorityDecayHalfLife=60 PriorityUsageResetPeriod=YEARLY")
    site.add_accounts("fading")
    row, = site.table(f"sshare -UP -A fading -u {USER} -o id")
    site.stop()
    site.write_usage({int(row["ID"]): 1e6})
    (site.dir / "state/priority_last_decay_ran").unlink()
    midsummer = int(time.mktime((time.localtime().tm_year + 1, 6, 21, 12, 0, 0, 0, 0, -1)))
    site.freeze(midsummer)
    site.start()
    site.make_pass(at=midsummer + 3600)
    assert site.usage("fading") == pytest.approx(5e5, rel=1e-3)
    assert "has been reset" not in site.log()
    site.make_pass(at=midsummer + 200 * DAY)
    site.make_pass(at=midsummer + 201 * DAY)
    assert site.log().count("all usage has been reset") == 1

"""Faults under load. Afterwards no job is lost, no core is booked twice, and scheduling goes on."""
import re
import time

import pytest
from rig import OVERLAY, USER, FaultCluster, installed, the_build, until
from testbed import Failure, disruptions
from testbed.load import Load, running_jobs

NODES = [("a", 2, 24), ("b", 2, 36)]


class Cluster(FaultCluster):
    def await_log(self, text, after=0, name="slurmctld"):
        until(lambda: text in self.log(name)[after:], 30, f"the log of {name} says: {text}")

    def expect_planner_at_work(self, name="slurmctld"):
        """It is the planner that starts a job, and not Slurm's own loop through an open gate."""
        job = self.running("-n1 -t 1", 30)
        assert re.search(rf"dovetail: (started|backfilled) JobId={job} ", self.log(name))
        self.run(f"scancel {job}")

    def cycles(self):
        return int(re.search(r"Total cycles: +(\d+)", self.run("sdiag").split("Backfilling")[1])[1])


def busy(c):
    """About half of the jobs wait."""
    load = Load(c)
    load.submit(50)
    until(load.audit, 30, "jobs start")
    return load


def settle(c, load, name="slurmctld"):
    load.turn()
    load.finish()
    c.expect_planner_at_work(name)
    c.clear()


@pytest.fixture(scope="module")
def shared():
    with Cluster(NODES, disruptions.CONF, plugins=OVERLAY) as cluster:
        yield cluster


@pytest.fixture
def c(shared):
    yield shared
    shared.clear()


def test_the_audit_notices_a_core_that_is_booked_twice():
    def listing(cpus):
        return ("JobId=1 JobState=RUNNING NodeList=a[1-2]  Nodes=a[1-2] CPU_IDs=0-3,8 Mem=1\n"
                f"JobId=2 JobState=RUNNING NodeList=a2,b1  Nodes=a2,b1 CPU_IDs={cpus} Mem=1\n")
    assert running_jobs(listing("4-7")) == [1, 2]
    with pytest.raises(Failure, match="jobs 1 and 2 both hold CPU 8 of a2"):
        running_jobs(listing("4-8"))


@pytest.mark.parametrize("disruption", [
    disruptions.drained_nodes, disruptions.dynamic_node, disruptions.partition,
    disruptions.reservation, disruptions.broken_settings],
    ids=lambda disruption: disruption.__name__)
def test_what_comes_and_goes(c, disruption):
    load, mark = busy(c), len(c.log())
    with disruption(c, load):
        load.turn()
    settle(c, load)
    assert not re.search("dovetail: .*(failed|gate is open)", c.log()[mark:])


def test_a_dynamic_node_takes_a_job_that_waited(c):
    first = c.running("-N4 --exclusive -t 60")
    waiting = c.submit("-n24 -t 60")
    c.expect_start(waiting, c.end(first))
    with disruptions.dynamic_node(c, Load(c)):
        c.expect_running(waiting, 30)
        assert c.cores(waiting) == {"d1": 24}


def test_an_idle_controller_runs_no_cycles(c):
    first = c.running("-N4 --exclusive -t 60")
    c.expect_start(c.submit("-n24 -t 60"), c.end(first))

    def rests():
        cycles = c.cycles()
        time.sleep(3)
        return c.cycles() == cycles > 0
    until(rests, 10, "three seconds pass without a cycle")


@pytest.mark.quick
def test_a_killed_controller_carries_on_and_so_does_one_with_other_nodes():
    with Cluster(NODES, disruptions.CONF) as c:
        load = busy(c)
        with disruptions.kill(c, load):
            load.turn()
        # A node that sorts first gives all others a new index.
        c.nodes["a0"] = c.nodes["a1"]
        with disruptions.restart(c, load):
            load.submit(50)
            until(lambda: load.audit() and c.run("squeue -h -w a0"), 30, "a0 takes jobs")
        c.run("scontrol update NodeName=a1 State=DRAIN Reason=gone")
        load.end_some(1)
        until(lambda: not c.run("squeue -h -w a1"), 30, "the last job leaves a1")
        del c.nodes["a1"]
        with disruptions.restart(c, load):
            settle(c, load)


def test_a_backup_takes_over_and_stands_by_again():
    if the_build().slurm_release == 2405:
        pytest.skip("a backup of 24.05.8 signals the wrong thread, and never gives control back")
    # A backup of stock 24.11 leaves some requests unanswered for five seconds.
    patience = 4 if the_build().slurm_release < 2411 else 10
    with Cluster(NODES, f"{disruptions.CONF} SlurmctldTimeout=9 MessageTimeout={patience}") as c:
        c.start_backup()
        load = busy(c)
        # After a second term, 22.05 joins its own scheduling thread again, and may crash.
        for _ in range(2 if the_build().slurm_release >= 2411 else 1):
            assert "dovetail-plan" not in c.threads("backup")
            mark = len(c.log("backup"))
            c.hand_to_backup()
            c.await_log("and plans the queue", mark, "backup")
            settle(c, load, "backup")
            load.submit(50)
            c.start()
            until(lambda: "dovetail-plan" not in c.threads("backup"), 30, "the backup rests")
            c.end_completing_jobs()
            load.turn()
        settle(c, load)
        assert c.daemons.stop("backup") == 0


def test_a_hundred_reconfigures():
    # 22.05 goes back to the last saved job id at a reconfigure, so records must outlive the test.
    with Cluster(NODES, f"{disruptions.CONF} MinJobAge=3600") as c:
        load = busy(c)
        for count in range(100):
            if count % 10 == 0:
                c.write("dovetail.conf", f"BlockCores={12 if count % 20 else 6}")
                load.turn()
            c.run("scontrol reconfigure")

        def dry():
            """Slurm may fail a launch in a reconfigure, and requeue the job for two minutes."""
            if not load.end_some(1):
                c.step_clock(130)
                time.sleep(1)
            return not c.run("squeue -h")
        until(dry, 60, "the queue runs dry")
        settle(c, load)
        assert c.threads().count("dovetail-plan") == 1


def test_slurmdbd_is_away_and_an_account_is_deleted():
    conf = f"{disruptions.CONF} AccountingStorageEnforce=associations,limits,qos,nojobs,nosteps"
    with Cluster(NODES, conf, db=True) as c:
        load = busy(c)
        with disruptions.deleted_account(c, load):
            c.await_log("Removed association")
            load.turn()
        with disruptions.slurmdbd_away(c, load):
            load.turn()
            with disruptions.restart(c, load):
                settle(c, load)
        settle(c, load)


def test_the_plan_follows_a_clock_that_steps():
    with Cluster(NODES, disruptions.CONF) as c:
        later = c.submit("-n1 -t 600 --begin=now+30minutes")
        load = busy(c)
        c.step_clock(3600)
        until(lambda: load.end_some(0.2) and c.job(later)["JobState"] != "PENDING", 30,
              "the job that was due in half an hour starts")
        settle(c, load)
        first = c.running("-N4 --exclusive -t 60")
        c.step_clock(-7200)
        c.expect_start(c.submit("-n24 -t 60"), c.end(first))
        load.submit(50)
        settle(c, load)


@pytest.mark.parametrize("where", ["anywhere", "in the select plugin"])
def test_the_gate_opens_while_allocations_fail(c, where):
    load, mark = Load(c), len(c.log())
    with c.setting("only_in_select", where != "anywhere"), c.setting("fail_one_in", 1):
        load.submit(50)
        c.await_log("the planner is failing; the gate is open", mark)
        c.await_log("sched: Allocate JobId=", mark)
        load.turn()
    c.await_log("the gate is closed again", mark)
    settle(c, load)
    assert "a planning cycle failed: std::bad_alloc" in c.log()[mark:]
    if where == "anywhere":
        assert c.log()[mark:].count("a planning cycle failed") == 1
    assert "would not start where it was planned" not in c.log()[mark:]


@pytest.mark.sanitized
def test_allocations_fail_at_random_points_of_a_cycle():
    with Cluster(NODES, disruptions.CONF) as c:
        load = busy(c)

        def go_on():
            load.turn(5 if load.waiting() < 30 else 0)
            return c.get("failures") >= 5
        with c.setting("fail_one_in", 1500):
            until(go_on, 60, "five allocations fail")
        load.finish()
        until(lambda: c.log().rfind("gate is closed") > c.log().rfind("gate is open"), 30,
              "the gate closes")
        settle(c, load)
        assert "would not start where it was planned" not in c.log()


def test_the_gate_opens_while_the_planner_stalls(c):
    load, mark = busy(c), len(c.log())
    with disruptions.stalled_planner(c, load):
        load.end_some(1)
        c.await_log("the plan is stale; the gate is open", mark)
        c.await_log("sched: Allocate JobId=", mark)
        load.finish()
    c.await_log("the gate is closed again", mark)
    settle(c, load)


def test_the_jobs_of_a_partition_that_comes_up_wait_for_the_planner(c):
    def passes():
        return int(re.search(r"Total cycles: +(\d+)", c.run("sdiag"))[1])
    c.run("scontrol update PartitionName=p State=DOWN")
    job = c.submit("-n4 -t 60")
    time.sleep(2)
    with c.setting("hang", 2):
        before = passes()
        c.run("scontrol update PartitionName=p State=UP")
        until(lambda: c.get("hanging") and passes() > before, 20, "only Slurm's own loop runs")
        assert c.job(job)["JobState"] == "PENDING"
        assert c.attempt("salloc --no-shell --immediate --nice=1000 -t 5").returncode
    c.expect_running(job, 30)


def test_a_planner_that_hangs_holds_up_neither_a_reconfigure_nor_an_exit():
    with Cluster(NODES, f"{disruptions.CONF} MessageTimeout=30") as c:
        load = busy(c)
        with disruptions.stalled_planner(c, load):
            c.run("scontrol reconfigure")
            c.stop()
        assert "the planner does not stop, and is left behind" in c.log()
        c.start()
        settle(c, load)


@pytest.mark.parametrize("change, undo, field, value", [
    ("hold {job}", "release {job}", "Reason", "JobHeld(Admin|User)"),
    ("update JobId={job} StartTime=now+1hour", "update JobId={job} StartTime=now", "Reason",
     "BeginTime"),
    ("update JobId={job} TimeLimit=7", "", "TimeLimit", "00:07:00"),
    ("update NodeName=a1 State=DRAIN Reason=x", "update NodeName=a1 State=RESUME", "JobState",
     "PENDING"),
    ("update PartitionName=p State=DOWN", "update PartitionName=p State=UP", "JobState", "PENDING"),
    (f"create Reservation=r StartTime=now Duration=60 Nodes=a1 Users={USER}",
     "delete Reservation=r", "JobState", "PENDING"),
], ids=["hold", "begin", "limit", "drain", "partition", "reservation"])
def test_a_change_during_a_cycle_is_not_undone(c, change, undo, field, value):
    job, mark = c.submit("-n4 -w a1 -t 60 --hold"), len(c.log())
    time.sleep(0.6)
    with c.setting("hang", 2):
        c.run(f"scontrol release {job}")
        until(lambda: c.get("hanging"), 30, "the planner stops after its snapshot")
        c.run("scontrol " + change.format(job=job))
    time.sleep(0.6)
    until(lambda: re.fullmatch(value, c.job(job)[field]), 10, f"{field} is {value}")
    if undo:
        c.run("scontrol " + undo.format(job=job))
    c.expect_running(job, 30)
    assert "would not start where it was planned" not in c.log()[mark:]


@pytest.mark.sanitized
@pytest.mark.parametrize("options", ["--span=ptile=5", "-q slow,fast", "-p p,q"])
def test_the_tasks_of_an_array_share_no_memory(options):
    """Slurm copies a record for each task, and frees what each points to when it is purged."""
    if "-q" in options and the_build().slurm_release < 2411:
        pytest.skip("this release of Slurm has no such option")
    with Cluster(NODES, "MinJobAge=2", "PartitionName=p Nodes=ALL Default=YES\n"
                 "PartitionName=q Nodes=ALL", db="-q" in options,
                 files={"plugstack.conf": f"required {installed('spank_dovetail.so')}\n"}) as c:
        if c.db:
            c.run("sacctmgr -i add qos slow,fast && "
                  f"sacctmgr -i modify user {USER} set qos+=slow,fast")
            c.expect_accepted("-q slow")
        c.submit(f"-a 1-6 -n10 -t 60 {options}")
        until(lambda: c.count("R") == 6, 8, "the tasks start")
        c.clear()

        def purged():
            c.step_clock(61)
            time.sleep(1)
            return c.alive() and not c.count("all")
        until(purged, 30, "the records are purged")
        c.expect_planner_at_work()

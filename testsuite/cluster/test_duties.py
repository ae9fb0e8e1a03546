"""What the stock backfill scheduler sees to besides planning."""
import contextlib
import re
import time

import pytest
from rig import OVERLAY, USER, Cluster, the_build, until

WHOLE = "-N1 --exclusive"

BURST_BUFFER = """
function slurm_bb_data_in()
    while not os.rename("%(dir)s/staged", "%(dir)s/staged") do
        os.execute("touch %(dir)s/staging; sleep 0.2")
    end
    return slurm.SUCCESS, ""
end
for _, step in ipairs({"job_process", "pools", "job_teardown", "setup", "real_size", "paths",
                       "pre_run", "post_run", "data_out", "test_data_in", "test_data_out",
                       "get_status"}) do
    _G["slurm_bb_" .. step] = function() return slurm.SUCCESS end
end
"""


def script(path, command):
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)
    return path


def started_by_planner(c, job, name="slurmctld"):
    return bool(re.search(rf"dovetail: (started|backfilled) JobId={job} ", c.log(name)))


@pytest.mark.parametrize("options", ["", "reduce_completing_frag"])
def test_complete_wait_holds_jobs_back_while_another_completes(options, tmp_path):
    partitions = "PartitionName=p Nodes=a[1-2] Default=YES\nPartitionName=other Nodes=a3"
    epilog = script(tmp_path / "epilog", f"until [ -e {tmp_path}/go ]; do sleep 0.2; done")
    with Cluster([("a", 3, 24)], f"CompleteWait=600 EpilogSlurmctld={epilog}", partitions,
                 options=options) as c:
        try:
            c.run(f"scancel {c.running(f'{WHOLE} -t 60')}")
            until(lambda: c.count("CG"), 10, "the job completes")
            near, far = c.submit("-n1 -t 60"), c.submit("-n1 -t 60 -p other")
            if options:
                c.expect_running(far)
            c.expect_pending(near, *([] if options else [far]), seconds=2)
        finally:
            (tmp_path / "go").touch()
        c.expect_running(near)
        c.expect_running(far)


def test_a_job_may_delay_a_reservation_by_max_start_delay():
    with Cluster([("a", 1, 24)], "PreemptType=preempt/partition_prio PreemptMode=CANCEL") as c:
        c.run("scontrol create Reservation=r StartTime=now+10minutes Duration=60 Nodes=a1 "
              f"Users={USER} MaxStartDelay=5")
        ordinary, slow = c.submit("-n1 -t 30"), c.submit("-n1 -t 30 --signal=R:USR1@600")
        c.running("-n1 -t 30 --signal=R:USR1@120")
        c.expect_pending(ordinary, slow, seconds=1)


def test_sleeping_and_rebooting_nodes(tmp_path):
    wake = script(tmp_path / "wake", f"touch {tmp_path}/woken")
    conf = (f"SuspendTime=600 SuspendProgram=/bin/true ResumeProgram={wake} SuspendTimeout=1 "
            "ResumeTimeout=600 RebootProgram=/bin/true")
    with Cluster([("a", 2, 24)], conf) as c:
        c.run("scontrol update NodeName=a1 State=POWER_DOWN")
        until(lambda: "idle~" in c.run("sinfo -h -n a1 -o %t"), 30, "a1 sleeps")
        first = c.running(f"{WHOLE} -t 60")
        assert c.job(first)["NodeList"] == "a2"
        second = c.submit(f"{WHOLE} -t 600")
        until(lambda: c.job(second)["JobState"] == "CONFIGURING", 10, "the job waits for a1")
        until((tmp_path / "woken").exists, 30, "a1 is woken")
        assert started_by_planner(c, second)

        c.run(f"scontrol reboot ASAP NextState=RESUME a2 && scancel {first}")
        until(lambda: "REBOOT_ISSUED" in c.run("scontrol show node a2"), 30, "a2 reboots")
        third = c.submit(f"{WHOLE} -t 60")
        c.expect_start(third, int(time.time()) + 600, slack=30)
        assert c.job(third)["JobState"] == "PENDING"


def test_a_job_starts_once_its_data_is_staged_in(tmp_path):
    if not (the_build().stock_plugin_dir / "burst_buffer_lua.so").exists():
        pytest.skip("this Slurm was built without Lua")
    files = {"burst_buffer.conf": "Directive=BB_LUA\n",
             "burst_buffer.lua": BURST_BUFFER % {"dir": tmp_path}}
    not_root = "--uid=daemon" if USER == "root" else ""  # who may have no burst buffer
    with Cluster([("a", 1, 24)], "BurstBufferType=burst_buffer/lua", files=files) as c:
        c.write("job", "#!/bin/sh\n#BB_LUA\nsleep 600\n")
        try:
            job = int(c.run(f"sbatch {not_root} --parsable -o /dev/null -n1 -t 60 job"))
            until((tmp_path / "staging").exists, 30, "the stage-in begins")
            c.expect_pending(job, seconds=1)
        finally:
            (tmp_path / "staged").touch()
        c.expect_running(job, 30)
        assert started_by_planner(c, job)


def test_a_federation_starts_each_job_once():
    with Cluster([("a", 1, 24)], db=True) as c:
        conf = (c.dir / "slurm.conf").read_text()
        for old, new in (("ClusterName=rig", "ClusterName=twin"), ("/state", "/twin"),
                         (f"SlurmctldPort={c.port}", f"SlurmctldPort={c.ports.take()}"),
                         ("slurmctld.pid", "twin.pid")):
            conf = conf.replace(old, new)
        c.write("twin.conf", conf)
        (c.dir / "twin").mkdir()
        c.spawn("twin", "env", f"SLURM_CONF={c.dir}/twin.conf", "slurmctld", "-D")
        until(lambda: re.search(r"twin\|[1-9]", c.run(
            "sacctmgr -nP show cluster format=cluster,controlport")), 60, "twin registers")
        # It registers before it listens, and would miss the news of the federation meanwhile.
        until(lambda: "is UP" in c.attempt("SLURM_CONF=twin.conf scontrol ping").stdout, 60,
              "twin answers")
        c.run("sacctmgr -i add federation both clusters=rig,twin")
        for prefix in ("", "SLURM_CONF=twin.conf"):
            until(lambda: "Sibling:" in c.run(f"{prefix} scontrol show federation"), 60,
                  "the clusters know each other")

        def starts():
            return sorted(int(job) for name in ("slurmctld", "twin") for job in re.findall(
                r"(?:dovetail: started|dovetail: backfilled|Allocate) JobId=(\d+) ", c.log(name)))
        jobs = [c.submit("-n4 -t 60") for _ in range(12)]
        until(lambda: len(starts()) >= len(jobs), 90, "both clusters fill up")
        time.sleep(2)
        assert starts() == sorted(jobs)
        assert any(started_by_planner(c, job, "twin") for job in jobs)
        assert c.daemons.stop("twin") == 0


def test_a_start_is_saved_so_that_a_crash_does_not_repeat_it():
    with Cluster([("a", 1, 24)]) as c:
        job = c.submit("--begin=now+8 -t 60")
        c.expect_running(job, 20)
        started = c.job(job)["StartTime"]

        def saved():
            with contextlib.suppress(FileNotFoundError):  # while Slurm replaces the file
                return b"\0\0\0\3a1\0" in (c.dir / "state/job_state").read_bytes()
        until(saved, 15, "slurmctld saves the job's node")
        c.stop(kill=True)
        c.start()
        assert (c.job(job)["JobState"], c.job(job)["StartTime"]) == ("RUNNING", started)


def test_a_reservation_replaces_a_lost_node_before_a_job_takes_the_spare():
    with Cluster([("a", 2, 24)]) as c:
        c.run("scontrol create Reservation=r StartTime=now Duration=60 NodeCnt=1 Users=daemon")
        assert "Nodes=a1" in c.run("scontrol show reservation r")
        job = c.submit("--hold -t 5")
        c.run(f"scontrol update NodeName=a1 State=DRAIN Reason=test && scontrol release {job}")
        until(lambda: "Nodes=a2" in c.run("scontrol show reservation r"), 10, "r moves to a2")
        c.expect_pending(job, seconds=1)


def test_no_component_starts_while_another_waits_for_its_victim():
    partitions = ("PartitionName=p Nodes=ALL Default=YES GraceTime=300\n"
                  "PartitionName=hi Nodes=ALL PriorityTier=2")
    with Cluster([("a", 2, 24)], "PreemptType=preempt/partition_prio PreemptMode=CANCEL",
                 partitions, plugins=OVERLAY) as c:
        victim = c.running("-w a2 -n24 -t 60")
        leader = c.submit("-p hi -w a1 -t 5 : -p hi -w a2 -t 5")
        until(lambda: c.job(victim)["PreemptTime"].isdigit(), 10, "the victim's grace begins")
        assert not started_by_planner(c, leader)
        c.run(f"scancel {victim}")
        until(lambda: c.count("R") == 2, 15, "both components start")


def test_components_that_break_a_limit_only_together_hold_no_cores():
    with Cluster([("a", 2, 24)], db=True, plugins=OVERLAY) as c:
        c.run("scontrol update PartitionName=p State=DOWN")
        # Later releases would reject the job if the limit were there already.
        leader = c.submit("--no-requeue -t 50 : -t 50")
        c.run("sacctmgr -i modify qos normal set GrpTRESRunMins=cpu=80")
        until(lambda: "GrpTRESRunMins=cpu=80" in c.run("scontrol show assoc_mgr flags=qos"), 10,
              "slurmctld knows the limit")
        c.run("scontrol update PartitionName=p State=UP")
        c.running("-n48 -t 1")  # 48 of the 80 minutes
        assert c.count("PD") == 2 and not started_by_planner(c, leader)

"""The private cluster itself, on Slurm's own plugins: if these fail, no other result counts."""
import contextlib
import os
import signal
from pathlib import Path

import pytest

from rig import USER, Cluster, until
from testbed import Failure, plugins

pytestmark = pytest.mark.quick


def listening_addresses(pid):
    sockets = set()
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            sockets.add(os.readlink(fd))
    rows = [line.split() for table in Path("/proc/net").glob("tcp*")
            for line in table.read_text().splitlines()[1:]]
    return {row[1].split(":")[0] for row in rows
            if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def test_ghost_nodes_hold_jobs_and_free_them_across_a_restart():
    with Cluster([("a", 100, 24), ("b", 1, 36)], plugins="stock") as c:
        wide = c.running("-N101 --exclusive -t 10")
        waiting = c.submit_many([(36, 10)] * 2)
        c.start()
        assert c.cores(wide) == {name: node.cores for name, node in c.nodes.items()}
        c.run(f"scancel {wide}")
        for job in waiting:
            c.expect_running(job, 20)


def test_real_nodes_run_accounted_jobs_on_loopback_and_leave_nothing_behind():
    with Cluster([("a", 2, 24)], real=True, db=True, plugins="stock") as c:
        assert sorted(c.run("srun -N2 printenv SLURMD_NODENAME").split()) == ["a1", "a2"]
        until(lambda: c.run("sacct -nXP -o user,state").strip() == f"{USER}|COMPLETED", 20,
              "the job is in the database")
        pids = [daemon.pid for daemon in c.daemons.values()]
        assert set().union(*map(listening_addresses, pids)) == {"0100007F"}

        c.submit("-n1", "echo $$ >job.new; mv job.new job.pid; exec sleep 600")
        until((c.dir / "job.pid").exists, 20, "the job runs")
        pids.append(int((c.dir / "job.pid").read_text()))
        c.stop(kill=True)
    assert not c.dir.exists() or os.environ.get("KEEP")
    until(lambda: not any(Path(f"/proc/{pid}/cwd").exists() for pid in pids), 5, "all have ended")


def test_a_crash_of_the_controller_fails_the_test():
    with pytest.raises(Failure, match="slurmctld"):
        with Cluster([("a", 1, 24)], plugins="stock") as c:
            c.daemons["slurmctld"].send_signal(signal.SIGKILL)


def test_plugins_left_out_of_a_mix_are_stock():
    assert plugins.parse("sched=overlay,select=dovetail") == dict(
        sched="overlay", priority="stock", select="dovetail")
    with pytest.raises(ValueError, match="a mix such as"):
        plugins.parse("schedule=overlay")

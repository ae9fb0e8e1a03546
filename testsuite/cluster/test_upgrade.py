"""Going from Dovetail 0.1.0 to this one, by the steps of doc/administration.md.

`contrib/test --upgrade` builds 0.1.0 for the first test. The others read files that it wrote once.
"""
import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from priority_site import NO_DECAY, Site
from rig import installed, sh, the_build, until
from testbed.build import TOP

RELEASED = os.environ.get("DOVETAIL_RELEASED")
STORED = Path(__file__).parent / "released"
NODES = [("n", 5, 30)]
# Under the defaults, 60 cores are two whole nodes.
SETTINGS, LAYOUT = "BlockCores=20", [20, 20, 20]


def exec_start_pre():
    manual = (TOP / "doc/administration.md").read_text()
    return re.search(r"^    ExecStartPre=/usr/bin/(.*)", manual, re.M)[1]


def starts_in(plan):
    return {job["job"]: job["start"] for job in json.loads(plan)["planned"]}


def planned_starts(cluster, snapshot):
    return starts_in(cluster.run(f"dovetail plan --load {snapshot} --json"))


@pytest.mark.skipif(not RELEASED, reason="needs a build of 0.1.0: run contrib/test --upgrade")
def test_jobs_usage_and_settings_carry_over_even_from_a_crash():
    old, = Path(RELEASED).glob("**/lib/dovetail")
    folders = f"PluginDir={old}/overlay:{the_build().stock_plugin_dir}"
    with Site(NODES, NO_DECAY + folders, db=True, plugins="overlay",
              files={"dovetail.conf": SETTINGS}) as c:
        assert "is Dovetail 0.1.0" in c.log()
        c.add_accounts("early", "late")
        c.expect_accepted("-A late")
        finished = c.running("-A early -n 30 -t 10")
        time.sleep(2)
        c.run(f"scancel {finished}")
        c.make_pass()
        c.start()  # saves the usage
        early = c.usage("early")
        running = c.running("-A late -n 60 -t 60")
        waiting = c.submit("-A late -N 5 --exclusive -t 10 -J last-before-the-crash")
        c.expect_start(waiting, c.end(running))
        c.make_pass()  # only the journal knows that this has not been saved
        c.run(f"{old}/../../bin/dovetail plan --save snapshot.json")
        until(lambda: not c.attempt("grep -q last-before state/job_state").returncode, 30, "a save")
        c.stop(kill=True)

        c.conf = NO_DECAY
        c.write_conf()
        assert c.attempt("dovetail check").returncode == 0
        c.write("dovetail.conf", "Broken")  # so that the saved copy counts
        c.run(exec_start_pre())
        mark = len(c.log())
        c.start()
        assert "is Dovetail" in c.log()[mark:] and "Dovetail 0.1.0" not in c.log()[mark:]
        assert "damaged" not in c.log()
        assert sorted(c.cores(running).values()) == LAYOUT
        c.expect_start(waiting, c.end(running))
        assert planned_starts(c, "snapshot.json")[waiting] == c.end(running)

        c.run(f"scancel {waiting} {running}")
        c.make_pass()
        seconds = c.end(running) - int(c.job(running)["StartTime"])
        assert (c.usage("early"), c.usage("late")) == (early, 60 * seconds) and early >= 60
        last = c.running("-n 60 -t 10", 70)
        assert sorted(c.cores(last).values()) == LAYOUT

        c.start("stock")
        assert (c.job(last)["JobState"], c.usage("late")) == ("RUNNING", 60 * seconds)


def test_the_files_that_it_stored_still_open():
    def last_reset(folder):
        return (folder / "priority_last_decay_ran").read_bytes()[8:16]

    with Site(NODES, NO_DECAY, db=True, files={"dovetail.conf": "Broken"}) as c:
        c.stop()
        shutil.copy(STORED / "priority_last_decay_ran", c.dir / "state")
        # The copy names the file that it stands in for.
        c.write("state/dovetail_settings",
                (STORED / "dovetail_settings").read_text().replace("/etc/slurm", str(c.dir)))
        c.start()
        assert sorted(c.cores(c.running("-n 60 -t 10")).values()) == LAYOUT
        assert "damaged" not in c.log() and last_reset(c.dir / "state") == last_reset(STORED)
        assert b"journal 1" not in (c.dir / "state/priority_last_decay_ran").read_bytes()
        assert planned_starts(c, STORED / "snapshot.json") == starts_in(
            (STORED / "plan.json").read_text()) != {}


def test_the_line_for_systemd_stops_a_controller_whose_overlay_is_gone(tmp_path):
    def status(overlay):
        (tmp_path / "slurm.conf").write_text(
            f"PluginDir={overlay}:{the_build().stock_plugin_dir}\nSelectType=select/cons_tres\n"
            "PriorityType=priority/multifactor\nNodeName=n1\n")
        return sh(f"SLURM_CONF={tmp_path}/slurm.conf {installed('bin/dovetail').parent}/"
                  f"{exec_start_pre()}", False).returncode
    assert status(installed("overlay/sched_backfill.so").parent) == 0
    assert status(tmp_path / "overlay") == 1

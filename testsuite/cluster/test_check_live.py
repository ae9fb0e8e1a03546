"""dovetail check --live."""
import json
import os

import pytest

from rig import installed, needs_root, sh, the_build

SITE = """ClusterName=site
SlurmctldHost=head.invalid
SlurmUser=no-such-user
StateSaveLocation={folder}/state
SlurmctldLogFile={folder}/log
PrologSlurmctld={folder}/prolog
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=db.invalid
AccountingStorageTRES=gres/gpu
PreemptType=preempt/qos
PreemptMode=REQUEUE
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
TopologyPlugin=topology/tree
GresTypes=gpu
NodeName=DEFAULT Sockets=2 RealMemory=190000
NodeName=a[1-4] CoresPerSocket=12 NodeAddr=a[1-4].invalid
NodeName=c1 CoresPerSocket=12 State=CLOUD
NodeName=g[1-2] CoresPerSocket=18 ThreadsPerCore=2 Gres=gpu:a100:4
PartitionName=cpu Nodes=a[1-4],c1 MaxTime=5 QOS=short
PartitionName=gpu Nodes=g[1-2] State=DOWN TRESBillingWeights="GRES/gpu=9"
"""
BY_NAME = """PluginDir={ours}:{stock}
SchedulerType=sched/dovetail
PriorityType=priority/dovetail
SelectType=select/cons_tres_dovetail
"""

pytestmark = pytest.mark.skipif(
    bool(the_build().sanitizer_runtimes or sh("unshare -Un true", False).returncode),
    reason="needs private networks, and plugins that load without a sanitizer's runtime")


@pytest.fixture
def site():
    """Not tmp_path, which other users cannot enter."""
    folder = the_build().tools / f"site-{os.urandom(4).hex()}"
    (folder / "tmp").mkdir(parents=True)
    (folder / "tmp").chmod(0o1777)
    (folder / "topology.conf").write_text("SwitchName=all Nodes=a[1-4],c1,g[1-2]\n")
    (folder / "prolog").write_text(f"#!/bin/sh\ntouch {folder}/ran\n")
    (folder / "prolog").chmod(0o755)
    return folder


def trial(folder, more="", prefix=""):
    (folder / "slurm.conf").write_text((SITE + more).format(
        folder=folder, ours=installed("libdovetail.so").parent, stock=the_build().stock_plugin_dir))
    before = sorted(folder.rglob("*"))
    done = sh(f"TMPDIR={folder}/tmp SBATCH_QOS=none {prefix} {installed('bin/dovetail')} check "
              "--live --plugins-only --slurm-conf slurm.conf --json", False, 400, cwd=folder)
    assert sorted(folder.rglob("*")) == before
    finding, = (each for each in json.loads(done.stdout)["findings"] if each["topic"] == "trial")
    assert done.returncode == (finding["level"] != "ok")
    return finding["level"], finding["text"]


def test_each_shape_runs_a_job_and_nothing_of_the_site_is_touched(site):
    level, text = trial(site)
    assert level == "ok" and text.endswith("each shape: a1, g1"), text


@needs_root
def test_any_user_can_try_the_plugins_by_name(site):
    level, text = trial(site, BY_NAME, "setpriv --reuid=daemon --regid=daemon --clear-groups")
    assert level == "ok", text


def test_what_stops_the_controller_is_named(site):
    (site / "topology.conf").write_text("SwitchName=top Switches=missing\n")
    level, text = trial(site)
    assert level == "error" and "slurmctld stopped" in text and "missing" in text


def test_no_trial_runs_with_plugins_that_cannot_load(site):
    assert trial(site, "PluginDir=/nonexistent\n")[0] == "note"

"""Coschedule=yes, as the programs of a job find it in their environment."""
import re

import pytest

from rig import Cluster, installed, until

SWITCHES = {"OMPI_MCA_mpi_yield_when_idle": "1", "MPIR_CVAR_POLLS_BEFORE_YIELD": "10",
            "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1", "I_MPI_WAIT_MODE": "1",
            "OMP_WAIT_POLICY": "PASSIVE"}
PARTITIONS = """PartitionName=forced Nodes=ALL OverSubscribe=FORCE:2 Default=YES
PartitionName=optional Nodes=ALL OverSubscribe=YES:2
PartitionName=plain Nodes=ALL OverSubscribe=FORCE:2"""
SETTINGS = "PartitionName=forced Coschedule=yes\nPartitionName=optional Coschedule=yes\n"


@pytest.fixture(scope="module")
def c():
    with Cluster([("a", 1, 8)], "", PARTITIONS, real=True,
                 files={"dovetail.conf": SETTINGS}) as cluster:
        for name in SWITCHES:
            cluster.env.pop(name, None)
        yield cluster


def switches_in(text):
    return {name: value for name, value in re.findall(r"^(\w+)=(.*)", text, re.MULTILINE)
            if name in SWITCHES}


def batch(c, name, options, prefix=""):
    """Returns the job's id. It writes its environment to a file of that name."""
    return int(c.run(f"{prefix} sbatch --parsable -o /dev/null {options} "
                     f"--wrap 'env >{name}.new; mv {name}.new {name}'"))


def seen(c, name):
    until((c.dir / name).exists, 60, f"the job writes {name}")
    return switches_in((c.dir / name).read_text())


def test_a_batch_job_gets_the_switches_only_if_it_may_share_cores(c):
    batch(c, "forced", "")
    batch(c, "own", "", "OMP_WAIT_POLICY=active")
    batch(c, "willing", "-p optional --oversubscribe")
    batch(c, "unwilling", "-p optional")
    batch(c, "plain", "-p plain")
    batch(c, "task$SLURM_ARRAY_TASK_ID.$SLURM_ARRAY_TASK_COUNT", "--array=1-2")
    assert [seen(c, name) for name in ("forced", "willing", "task1.2", "task2.2")] == [SWITCHES] * 4
    assert seen(c, "own") == {**SWITCHES, "OMP_WAIT_POLICY": "active"}
    assert seen(c, "unwilling") == seen(c, "plain") == {}


def test_a_requeued_job_loses_them_in_another_partition(c):
    job = batch(c, "moved", "--requeue")
    assert seen(c, "moved") == SWITCHES
    until(lambda: c.job(job)["JobState"] == "COMPLETED", 30, "the job ends")
    (c.dir / "moved").unlink()
    c.run(f"scontrol requeuehold {job}")
    until(lambda: not c.attempt(f"scontrol update JobId={job} Partition=plain").returncode, 10,
          "Slurm accepts the partition")
    c.run(f"scontrol update JobId={job} StartTime=now+2 && scontrol release {job}")
    assert seen(c, "moved") == {}


def test_srun_and_salloc_keep_the_users_own(c):
    own = "I_MPI_WAIT_MODE=0"
    expected = {**SWITCHES, "I_MPI_WAIT_MODE": "0"}
    assert switches_in(c.run(f"{own} srun env")) == expected
    assert switches_in(c.run(f"{own} salloc env")) == {"I_MPI_WAIT_MODE": "0"}
    c.write("plugstack.conf", f"required {installed('spank_dovetail.so')}\n")
    assert switches_in(c.run(f"{own} salloc env")) == expected
    assert switches_in(c.run("salloc env")) == SWITCHES

"""A user's span, from the command to the cores, with no help from job_submit/dovetail."""
import re
import subprocess
from collections import Counter

import pytest

from rig import Cluster, installed, until

MPI_PROGRAM = """
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  char own[16] = "", all[72][16];
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  snprintf(own, sizeof own, "%s", getenv("SLURMD_NODENAME"));
  MPI_Gather(own, sizeof own, MPI_CHAR, all, sizeof own, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (int i = 0; rank == 0 && i < size; ++i) printf("rank on %s\\n", all[i]);
  return MPI_Finalize();
}
"""

# The nodes are one small machine, so the ranks stay on loopback, bind to no core and do not spin.
MPI_SETTINGS = dict(pml="ob1", btl="self,tcp", btl_tcp_if_include="lo", oob_tcp_if_include="lo",
                    hwloc_base_binding_policy="none", mpi_yield_when_idle="1")


@pytest.fixture(scope="module")
def shared():
    nodes = [("a", 3, 24), ("b", 3, 36), ("t", 2, 8, "ThreadsPerCore=2")]
    partitions = "PartitionName=p Nodes=a[1-3],b[1-3] Default=YES\nPartitionName=t Nodes=t[1-2]"
    files = {"plugstack.conf": f"required {installed('spank_dovetail.so')}\n"}
    with Cluster(nodes, partitions=partitions, files=files) as started:
        yield started


@pytest.fixture
def cluster(shared):
    shared.clear()
    return shared


def shares(cluster, job):
    cluster.expect_running(job)
    return sorted(cluster.cores(job).values())


@pytest.mark.quick
@pytest.mark.parametrize("options, expected, comment", [
    ("-n72 --span=ptile=24", [24, 24, 24], "span[ptile=24]"),
    ("-n50 --span=ptile=20", [10, 20, 20], "span[ptile=20]"),
    ("-n36 --mem=190000 --span=hosts=1", [36], "span[hosts=1]"),
    ("-n48 --span=fullnode", [24, 24], "fullnode"),
    ("-n48 --span=fullnode --comment=survey", [24, 24], "survey"),
    ("-n1 --comment='not a fullnode run, time span[year=2024]'", [1], "not"),
    ("-n60 --span=block=20", [20, 20, 20], "span[block=20]"),
    ("-n12 -c4 --comment=Span[ptile=16]", [16, 16, 16], "Span[ptile=16]"),
    ("-n16 -p t --span=ptile=4", [8, 8], "span[ptile=4]"),
])
def test_a_span_shapes_the_job_and_shows_in_it(cluster, options, expected, comment):
    job = cluster.submit(options)
    assert shares(cluster, job) == expected
    assert cluster.job(job)["Comment"] == comment  # up to its first blank


@pytest.mark.parametrize("options, multiple", [("-n6 -c8", 8), ("-n16 -c3", 12)])
def test_blocks_need_not_be_made_of_whole_tasks(cluster, options, multiple):
    held = shares(cluster, cluster.submit(f"{options} --span=block=4"))
    assert sum(held) == 48 and all(cores % multiple == 0 for cores in held)


def test_salloc_takes_a_span(cluster):
    said = cluster.run("salloc -Q -n50 --span=ptile=20 printenv SLURM_JOB_CPUS_PER_NODE")
    assert said.strip() in ("20(x2),10", "10,20(x2)", "20,10,20")


@pytest.mark.parametrize("options", ["-n70 --span=block=4", "-n60 --comment=fullnode",
                                     "-n40 --span=hosts=1", "-n8 --comment=span[block=x]"])
def test_an_impossible_span_is_refused(cluster, options):
    assert cluster.attempt(f"sbatch {options} --wrap true").returncode != 0
    assert cluster.run("squeue -h") == ""


def test_a_job_submitted_held_shows_its_span(cluster):
    job = cluster.submit("-H -n72 --span=block=4")
    until(lambda: cluster.job(job).get("Comment") == "span[block=4]", 8, "the span shows")


def test_an_impossible_span_is_held_on_release_and_can_be_mended(cluster):
    job = cluster.submit("-H -n70 --span=block=4")
    cluster.run(f"scontrol release {job}")
    until(lambda: cluster.job(job)["Reason"] == "BadConstraints", 8, "the job is held")
    cluster.run(f"scontrol update job {job} Comment='span[block=35]'; scontrol release {job}")
    assert shares(cluster, job) == [35, 35]


def test_every_task_of_an_array_keeps_the_span(cluster):
    job = cluster.submit("-a 1-3 -n10 --span=ptile=5")
    until(lambda: cluster.count("R") == 3, 8, "the tasks start")
    assert [shares(cluster, f"{job}_{task}") for task in (1, 2, 3)] == [[5, 5]] * 3


def test_mpi_ranks_follow_an_uneven_allocation():
    if re.search(r"\(Open MPI\) [5-9]", subprocess.getoutput("mpirun --version")):
        pytest.skip("from version 5, Open MPI's launcher will not keep to loopback")
    with Cluster([("a", 1, 12), ("b", 1, 24), ("c", 1, 36)], real=True) as cluster:
        cluster.env.update({f"OMPI_MCA_{key}": value for key, value in MPI_SETTINGS.items()},
                           OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
                           TMPDIR=str(cluster.dir))
        cluster.write("ranks.c", MPI_PROGRAM)
        cluster.run("mpicc ranks.c")
        said = cluster.run('bsub -n 72 -R "span[block=4]" mpirun ./a.out')
        job = int(re.search(r"\d+", said)[0])
        until(lambda: cluster.count("PD,R") == 0, 300, "the job ends")
        until(lambda: cluster.count("CG") == 0, 30, "the job leaves its nodes")
        output = (cluster.dir / f"slurm-{job}.out").read_text()
        assert cluster.job(job)["JobState"] == "COMPLETED", output
        ranks = Counter(re.findall(r"rank on (\w+)", output))
        assert ranks == cluster.cores(job) == {"a1": 12, "b1": 24, "c1": 36}

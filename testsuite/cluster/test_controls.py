"""--span and job_submit/dovetail, as far as they work beside Slurm's own select plugin."""
import shlex
import subprocess

import pytest

from rig import Cluster, installed, the_build, until

NODES = [("a", 3, 24), ("b", 3, 36), ("t", 2, 8, "ThreadsPerCore=2")]
PARTITIONS = """PartitionName=p Nodes=a[1-3],b[1-3] Default=YES
PartitionName=small Nodes=a[1-3]
PartitionName=threads Nodes=t[1-2]"""


@pytest.fixture(scope="module")
def cluster():
    # Only the overlay's copy of job_submit/dovetail is within reach.
    overlay = installed("overlay/job_submit_dovetail.so").parent
    conf = f"JobSubmitPlugins=dovetail PluginDir={the_build().stock_plugin_dir}:{overlay}"
    files = {"plugstack.conf": f"required {installed('spank_dovetail.so')}\n"}
    with Cluster(NODES, conf, PARTITIONS, files=files, plugins="stock") as started:
        yield started


def comment(cluster, job):
    return cluster.run(f"squeue -h -j {job} -o %k").strip()


def refusal(cluster, command):
    result = cluster.attempt(command)
    assert result.returncode != 0, f"{command} is accepted"
    return result.stderr


@pytest.mark.quick
def test_the_span_option_shows_in_the_job(cluster):
    job = cluster.submit("-H -n72 --span=block=4")
    assert cluster.job(job)["Comment"] == "span[block=4]"
    job = cluster.submit("-H -n72 --comment='run 7' --span FullNode")
    assert comment(cluster, job) == "run 7 span[fullnode]"
    cluster.write("job.sh", "#!/bin/sh\n#SBATCH -H -n72 --span=ptile=12\n")
    job = cluster.run("sbatch --parsable --span=ptile=24 job.sh").strip()
    assert comment(cluster, job) == "span[ptile=24]"


@pytest.mark.parametrize("command", ["sbatch {} --wrap true", "salloc {} true", "srun {} true"])
def test_each_component_of_a_heterogeneous_job_has_its_own_span(cluster, command):
    cluster.clear()
    options = "-H -n8 --span=block=4 : -H -n3 : -H -n6 --span=hosts=1"
    words = shlex.split(command.format(options))
    client = subprocess.Popen(words, env=cluster.env, cwd=cluster.dir)
    try:
        until(lambda: cluster.count("PD") == 3, 10, "the components arrive")
        comments = cluster.run("squeue -h -S i -o %k").split()
        assert comments == ["span[block=4]", "(null)", "span[hosts=1]"]
    finally:
        client.kill()
        client.wait()


def test_a_job_submitted_from_an_allocation_does_not_inherit_its_span(cluster):
    output = cluster.run("salloc -Q -n4 --span=block=4 sh -c "
                         "'squeue -h -j $SLURM_JOB_ID -o %k; sbatch --parsable -H -n3 --wrap true'")
    outer, inner = output.split()
    assert outer == "span[block=4]"
    assert "Comment" not in cluster.job(inner)


@pytest.mark.quick
@pytest.mark.parametrize("command", ["sbatch {} --wrap true", "salloc {} true", "srun {} true"])
def test_every_command_refuses_a_bad_span_with_its_cause(cluster, command):
    assert "dovetail: invalid span: \"blok\" is unknown; did you mean block?" in refusal(
        cluster, command.format("--span=blok=4"))
    assert "70 cores are no multiple of 4; the nearest valid counts are 68 and 72" in refusal(
        cluster, command.format("-n70 --span=block=4"))


@pytest.mark.parametrize("options, cause", [
    ("-n60 --comment=fullnode", "(24 or 36); the nearest valid counts are 48 and 72 cores"),
    ("--span=fullnode", "the nearest valid count is 24 cores"),
    ("-n36 -p small --span=fullnode", "(24); the nearest valid counts are 24 and 48 cores"),
    ("-n40 -p small,p --span=hosts=1", "partition p: span[hosts=1]: a node would hold 40 cores"),
    ("-n6 -c3 --span=block=4", "12 and 24 cores (4 and 8 tasks)"),
    ("-n72 -N2 --span=ptile=24", "take 3 nodes, but the job asks for at most 2"),
    ("-n12 -p threads --span=block=4", "6 cores are no multiple of 4"),
    ("-n8 --comment='span[ptile=0]'", "ptile needs a number of cores"),
    ("-n8 --span=block=4 --comment='span[block=2]'", "block is given twice, as 2 and as 4"),
    ("-n8 -p gone --span=block=4", "invalid partition"),
])
def test_an_impossible_span_is_refused_even_if_held(cluster, options, cause):
    assert cause in refusal(cluster, f"sbatch -H {options} --wrap true")


@pytest.mark.parametrize("options", [
    "-n7 --comment='see runs/fullnode.log, time span [t=5]'",
    "-n36 -p small,p --span=fullnode",
    "-n16 -p threads --span=fullnode",
    "-n8 -p threads --threads-per-core=1 --span=fullnode",
    "-N2 --span=fullnode",
])
def test_a_possible_span_is_let_in(cluster, options):
    assert cluster.job(cluster.submit(f"-H {options}"))["JobState"] == "PENDING"


@pytest.mark.quick
def test_a_change_is_checked_like_a_submission(cluster):
    job = cluster.submit("-H -n72 --span=block=4")
    for change, cause in [("NumTasks=70", "68 and 72"), ("Comment='span[block=5]'", "70 and 75"),
                          ("Comment='span[block]'", "block needs a number")]:
        said = refusal(cluster, f"scontrol update job {job} {change}")
        assert cause in (said if the_build().slurm_release >= 2302 else cluster.log())
    assert (cluster.job(job)["NumTasks"], comment(cluster, job)) == ("72", "span[block=4]")
    cluster.run(f"scontrol update job {job} Comment=plain NumTasks=70")
    assert (cluster.job(job)["NumTasks"], comment(cluster, job)) == ("70", "plain")

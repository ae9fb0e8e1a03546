"""bsub: what it makes of LSF's options, and what the jobs then see."""
import os
import pty
import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from rig import Cluster, sh, until

BSUB = Path(__file__).resolve().parents[2] / "contrib/bsub"


def translated(options, script=""):
    return shlex.split(sh(f"{BSUB} --dry-run {options}", input=script).stdout)


@pytest.mark.parametrize("options, expected", [
    ("echo 'a b' '$x'", ["--wrap=echo 'a b' '$x'", "--job-name=echo", "--ntasks=1"]),
    ("prog 'in.$LSB_JOBINDEX' '${LSB_JOBID}$(x)'",
     ["--wrap=prog in.\"$LSB_JOBINDEX\" \"${LSB_JOBID}\"'$(x)'"]),
    ("'sort in > out'", ["--wrap=sort in > out"]),
    ("-n4 -W90 -q 'a b' true", ["--ntasks=4", "--time=90", "--partition=a,b"]),
    ("-o o.%J.%I -J 'x[1-9:2]%2' true", ["--array=1-9:2%2", "--output=o.%A.%a", "--job-name=x"]),
    ("-o 5%u true", ["--output=5%%u", "--open-mode=append"]),
    ("-oo . -i in -cwd /tmp true",
     ["--output=./%j.out", "--open-mode=truncate", "--input=in", "--chdir=/tmp"]),
    ("-P a -sla s -x -r true", ["--account=a", "--qos=s", "--exclusive", "--requeue"]),
    ("-P a -G g -r -rn true", ["--account=g", "--wckey=a", "--no-requeue"]),
    ("-u me -B -N true", ["--mail-user=me", "--mail-type=BEGIN,END"]),
    ("-b 2996:2:29:7:05 true", ["--begin=2996-02-29T07:05"]),
    ("-gpu - true", ["--gres=gpu:1"]),
    ("-gpu num=2:mode=exclusive_process:mps=no:gmodel=a100 true", ["--gres=gpu:a100:2"]),
    ("-n 4 -gpu num=1/task true", ["--gpus-per-task=1"]),
    ("-R 'select[ngpus>0] rusage[ngpus_excl_p=2]' true", ["--gres=gpu:2"]),
    ("-R fullnode -R 'RUSAGE[mem = 1.5G]' true", ["--comment=fullnode", "--mem-per-cpu=1536M"]),
    ("-n 4 -R 'rusage[mem=8GB/host]' true", ["--mem=8192M"]),
    ("-n 4 -R 'rusage[mem=8000/job]' true", ["--mem-per-cpu=2000M"]),
    ("-n 4 -R 'rusage[mem=900/task] affinity[core(3)] span[ptile=2]' true",
     ["--mem-per-cpu=300M", "--cpus-per-task=3", "--comment=span[ptile=6]", "--nodes=2"]),
    ("-M 4G true", ["--mem-per-cpu=4096M"]),
    ("-M 9000 -R 'select[mem>4000] rusage[mem=4000:duration=5]' true", ["--mem-per-cpu=4000M"]),
    ("-R 'select[mem>4000 && tmp>1G && hname!=a1]' true",
     ["--mem=4000M", "--tmp=1024M", "--exclude=a1"]),
    ("-R 'select[model == Gold6126]' -R avx2 true", ["--constraint=Gold6126&avx2"]),
    ("-R 'select[ib && ( a10 || a30 ) && type==any]' true", ["--constraint=(ib&a10)|(ib&a30)"]),
    ("-n 60 -R 'span[ptile=20]' true", ["--nodes=3", "--ntasks-per-node=20"]),
    ("-nnodes 2 -R 'span[ptile=4]' true", ["--nodes=2", "--ntasks=8", "--exclusive"]),
    ("-n 4 -R 'span[hosts=1]' true", ["--nodes=1", "--comment=span[hosts=1]"]),
])
def test_options_are_translated(options, expected):
    assert set(expected) <= set(translated(options))


def test_a_begin_time_is_the_next_that_fits():
    for hours in (-2, 2):
        wanted = time.localtime(time.time() + hours * 3600)
        found = next(word for word in translated(f"-b {wanted.tm_hour}:{wanted.tm_min} true")
                     if word.startswith("--begin="))
        begin = time.strptime(found, "--begin=%Y-%m-%dT%H:%M")
        assert begin[3:5] == wanted[3:5] and 0 < time.mktime(begin) - time.time() <= 86400


@pytest.mark.parametrize("script, expected", [
    ("#BSUB -oo run#1.txt -W 7 # -W 8\n", ["--output=run#1.txt", "--time=7"]),
    ("\ufeff#BSUB -W 7\r\n#BSUB -J 'a # b'\r\n", ["--time=7", "--job-name=a # b"]),
    ("#BSUB -J a\\b\\ c -W 7\n##BSUB -W 8\n", ["--job-name=a\\b c", "--time=7"]),
    ("#BSUB -W 7\ncat >next <<EOF\n#BSUB -W 99\nEOF\n#BSUB -n 2\n", ["--time=7", "--ntasks=2"]),
    ("#BSUB -W 7\nbsub <<-'A B' <<\\C\n#BSUB -x -\n\tA B\n#BSUB -W 99\nC\n#BSUB -n 2\n",
     ["--time=7", "--ntasks=2"]),
    ("#BSUB -W 7\necho '\n#BSUB -W 99\n' | bsub\n", ["--time=7"]),
    ("# don't <<X\necho $((1<<2)) '<<X' $# <<<x\n#BSUB -W 7\n", ["--time=7"]),
])
def test_a_script_is_read_as_written(script, expected):
    assert set(expected) <= set(translated("", script))


@pytest.mark.parametrize("command, cause", [
    ("-E true true", "-E is not supported"),
    ("-n", "-n needs a value"),
    ("-n 8,4 true", "LEAST,MOST, not '8,4'"),
    ("-W 1:00:00 true", "HOURS:MINUTES"),
    ("-b 2:30:7:00 true", "-b takes a coming time"),
    ("-R 'select[r1m<2]' true", "select[r1m<2] is not supported"),
    ("-R 'select[a || mem>5]' true", "only features can be joined by ||"),
    ("-R 'select[(a || b]' true", "cannot read '(a || b'"),
    ("-R 'span[block=4' true", "'span[block=4' is not supported"),
    ("-R 'rusage[mem=1,scratch=2]' true", "rusage[mem=1,scratch=2] is not supported"),
    ("-gpu num=1:gmem=20G true", "gmem=20G is not supported"),
    ("-w 'exit(12, >3)' true", "'exit(12, >3)' is not supported"),
    ("-w '!done(12)' true", "'!done(12)' is not supported"),
    ("-I -J 'a[1-2]' true", "cannot be an array"),
    ("-n 4 </dev/null", "no command is given"),
    ("<<E\n\n#BSUB -k dir\nE", "line 2 of the script: -k is not supported"),
    ("<<E\n#BSUB \N{EN DASH}n 4\nE", "starts with a long dash"),
    ("<<E\n#BSUB -J 'a\nE", "a ' is not closed"),
])
def test_what_cannot_be_translated_is_named(command, cause):
    done = sh(f"{BSUB} --dry-run {command}", check=False)
    assert done.returncode == 1 and done.stderr.startswith("bsub: ") and cause in done.stderr


def submitted(cluster, options, **more):
    return int(re.match(r"Job <(\d+)> is submitted to ", cluster.run(f"bsub {options}", **more))[1])


def refusal(cluster, options):
    done = cluster.attempt(f"bsub {options}")
    assert done.returncode != 0, f"{options} is accepted"
    return done.stderr


@pytest.fixture(scope="module")
def ghosts():
    nodes = [("a", 3, 24, "Features=old"), ("b", 2, 36, "Gres=gpu:a100:2"),
             ("t", 1, 8, "ThreadsPerCore=2")]
    partitions = "PartitionName=p Nodes=a[1-3],b[1-2] Default=YES\nPartitionName=t Nodes=t1"
    with Cluster(nodes, "GresTypes=gpu", partitions) as started:
        yield started


@pytest.fixture
def cluster(ghosts):
    ghosts.clear()
    return ghosts


def cores(cluster, options):
    job = submitted(cluster, f"{options} true")
    cluster.expect_running(job)
    return cluster.cores(job)


def test_the_command_line_wins_over_the_script(cluster):
    script = "#BSUB -n 24 -R fullnode -H\n#BSUB -W 5 -q t\n#BSUB -J 'a b'\n#SBATCH --nice=3\necho\n"
    said = cluster.run("bsub -W 7 -q p", input=script)
    job = re.fullmatch(r"Job <(\d+)> is submitted to queue <p>.\n", said)[1]
    assert cluster.run(f"squeue -h -j {job} -o '%C %l %k %y %j'") == "24 7:00 fullnode 3 a b\n"


@pytest.mark.parametrize("options, expected", [
    ("-n 50 -R 'span[ptile=20]'", [10, 20, 20]),
    ("-n 2 -R 'span[ptile=12]'", [2]),
    ("-n 60 -R 'span[block=20]'", [20, 20, 20]),
    ("-n 10,50 -R 'span[ptile=12]'", [12, 12, 12, 12]),
    ("-n 4,30 -R 'span[hosts=1]'", [30]),
    ("-n 4,500 -R 'span[hosts=1] select[old]'", [24]),
])
def test_a_job_gets_its_layout(cluster, options, expected):
    assert sorted(cores(cluster, options).values()) == expected


def test_hosts_are_candidates(cluster):
    assert list(cores(cluster, "-m 'a2 a3+1'")) in (["a2"], ["a3"])
    assert list(cores(cluster, "-m 'b[1-2] old' -R '!old && hname!=b1' -gpu num=2")) == ["b2"]
    assert "'a9' is no host" in refusal(cluster, "-m a9 true")


@pytest.mark.parametrize("tasks, memory", [("", "1000M"), ("-n 3", "3000M")])
def test_memory_is_for_a_core_of_two_threads(cluster, tasks, memory):
    job = submitted(cluster, f"-q t {tasks} -R 'rusage[mem=1000]' true")
    cluster.expect_running(job)
    assert f",mem={memory}," in cluster.run(f"squeue -h -j {job} -O tres-alloc:100")


def test_dependencies_go_by_id_and_by_name(cluster):
    one, two = (submitted(cluster, f"-H -J '{name}' true") for name in ("step a", "step b[1-3]"))

    def waits(expression):
        words = shlex.split(cluster.run(f"bsub --dry-run -w {shlex.quote(expression)} true"))
        return set(dict(word.partition("=")[::2] for word in words)["--dependency"].split(","))
    assert waits('done("step*")') == {f"afterok:{one}", f"afterok:{two}"}
    assert waits(f"{one} && (started({two}[2]))") == {f"afterok:{one}", f"after:{two}_2"}
    assert waits(f"exit('step a') || ended({two})") == {f"afternotok:{one}?afterany:{two}"}
    assert waits(f"done({two}[*])") == {f"aftercorr:{two}"}
    assert "not for a mix" in refusal(cluster, f"-w '{one} && {two} || exit({one})' true")
    assert "is named 'nobody'" in refusal(cluster, "-w 'done(nobody)' true")
    assert "has the id '99999'" in refusal(cluster, "-w 99999 true")


def test_waiting_for_a_job_that_is_cancelled_fails(cluster):
    with subprocess.Popen("bsub -K -H true", shell=True, env=cluster.env, cwd=cluster.dir,
                          stdout=subprocess.PIPE, text=True) as waiting:
        cluster.run(f"scancel {re.search('[0-9]+', waiting.stdout.readline())[0]}")
        assert waiting.wait() != 0


def test_a_span_is_kept_or_refused_under_the_stock_plugins():
    with Cluster([("a", 4, 24)], plugins="stock") as cluster:
        assert list(cores(cluster, "-n 48 -R 'span[ptile=12]'").values()) == [12] * 4
        for span in ("span[block=4]", "span[ptile=20]", "fullnode"):
            assert "needs Dovetail's select plugin" in refusal(cluster, f"-n 24 -R '{span}' true")
        cluster.start("overlay")
        assert sum(cores(cluster, "-n 24 -R 'span[block=4]'").values()) == 24


@pytest.fixture(scope="module")
def real():
    with Cluster([("a", 3, 4, "ThreadsPerCore=2")], real=True) as started:
        yield started


def test_an_array_sees_its_indexes_and_a_job_waits_for_it(real):
    for index in (1, 2):
        real.write(f"in.{index}", f"{index}\n")
    array = submitted(real, r"-J 'part[1-2]' -o 'a\b.%J.%I' cat 'in.$LSB_JOBINDEX'")
    done = real.attempt("bsub -K -w 'done(part)' -cwd 'run%J' -oo all 'cat ../a?b.*; exit 3'")
    job = re.search(r"\d+", done.stdout)[0]
    assert (done.returncode, (real.dir / f"run{job}/all").read_text()) == (3, "1\n2\n")
    assert (real.dir / f"a\\b.{array}.2").read_text() == "2\n"


@pytest.mark.parametrize("script", [
    "echo $LSB_JOBID $LSB_JOBINDEX $LSB_DJOB_NUMPROC $LSB_MCPU_HOSTS $LSB_HOSTS",
    "#!/usr/bin/awk -f\nBEGIN { print ENVIRON[\"LSB_JOBID\"], ENVIRON[\"LSB_JOBINDEX\"], "
    "ENVIRON[\"LSB_DJOB_NUMPROC\"], ENVIRON[\"LSB_MCPU_HOSTS\"], ENVIRON[\"LSB_HOSTS\"] }",
], ids=["shell", "another interpreter"])
def test_a_script_sees_the_variables_of_lsf(real, script):
    job = submitted(real, "-n 5 -R 'span[ptile=2]' -o out.%J", input=script)
    until(lambda: real.job(job)["JobState"] == "COMPLETED", 30, "the job ends")
    seen = (real.dir / f"out.{job}").read_text().split()
    slots = dict(zip(seen[3:9:2], map(int, seen[4:9:2])))
    assert seen[:3] == [str(job), "0", "5"] and sorted(slots.values()) == [1, 2, 2]
    assert seen[9:] == [host for host in ("a1", "a2", "a3") for _ in range(slots[host])]


@pytest.mark.quick
def test_an_interactive_job_runs_once_and_can_start_steps(real):
    done = real.attempt("bsub -I -n 4 -R 'span[ptile=2]' "
                        "'read word; echo $word $LSB_DJOB_NUMPROC; srun echo task; exit 4'",
                        input="hello\n")
    assert (done.returncode, done.stdout.splitlines()[1:]) == (4, ["hello 4", *["task"] * 4])


def test_an_interactive_shell_has_a_terminal(real):
    ours, theirs = pty.openpty()
    try:
        real.run("setsid --ctty --wait bsub -Is 'tty >terminal' >&0", stdin=theirs)
    finally:
        os.close(ours)
        os.close(theirs)
    assert (real.dir / "terminal").read_text().startswith("/dev/pts/")

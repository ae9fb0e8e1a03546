"""The part of contrib/demo that follows the build. It checks each thing that it says."""
import argparse
import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import time
from typing import NoReturn

from testbed import Cluster, Failure, until
from testbed.environment import USER

NODES = [("small", 2, 24), ("big", 2, 36, "Gres=gpu:4")]
# Slurm wants a device file for each GPU, and any will do.
FILES = {"gres.conf": "NodeName=big[1-2] Name=gpu File=/dev/tty[0-3]\n"}
SETTINGS = ("PriorityWeightFairshare=10000 PriorityWeightAge=1000 PriorityWeightPartition=100 "
            "GresTypes=gpu")
PARTITION = "PartitionName=batch Nodes=ALL Default=YES"
WHOLE_CLUSTER = "-n120"
QUEUE = "squeue -S -t,-p,i -o '%.5i %9j %9a %8T %.4C %.8l %.8Q %19S %R'"
PATIENCE_SECONDS = 30
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def heading(text: str) -> None:
    print(f"\n\033[1m==> {text}\033[0m" if sys.stdout.isatty() else f"\n==> {text}")


def tell(text: str) -> None:
    print("\n" + textwrap.fill(text, 96))


def show(c: Cluster, command: str) -> None:
    output = c.run(f"unset SLURM_TIME_FORMAT; {command}")
    print(f"\n  $ {command}\n{textwrap.indent(output.rstrip(), '  ')}")


def submit(c: Cluster, options: str) -> int:
    job = c.submit(options, "sleep 8h")
    print(f"  $ sbatch {options} ...".ljust(70), f"job {job}")
    return job


def start(c: Cluster, options: str) -> int:
    job = submit(c, options)
    c.expect_running(job, PATIENCE_SECONDS)
    return job


def expect_planned_after(c: Cluster, job: int, running: int) -> None:
    def planned() -> bool:
        when = c.job(job)["StartTime"]
        return when.isdigit() and abs(int(when) - c.end(running)) <= 2
    until(planned, PATIENCE_SECONDS, f"job {job} is planned for the end of job {running}")


def cancel_all(c: Cluster) -> None:
    c.run("scancel --state=PENDING; scancel --state=RUNNING")
    until(lambda: not c.run("squeue -h"), PATIENCE_SECONDS, "the jobs leave")


def introduce(c: Cluster) -> None:
    show(c, "sinfo -N -o '%8N %.4c %8T'")
    show(c, "scontrol show config | grep -E '^(SchedulerType|PriorityType|SelectType|PluginDir) '")


def fair_share_of(c: Cluster, account: str) -> float:
    return float(c.run(f"sshare -nP -U -A {account} -o fairshare").strip() or 0)


def give_physics_a_history(c: Cluster) -> None:
    c.run("sacctmgr -i add account physics,chemistry fairshare=1 && "
          f"sacctmgr -i add user {USER} account=physics,chemistry")
    start(c, f"-J history -A physics {WHOLE_CLUSTER} -t 10")
    time.sleep(4)
    cancel_all(c)
    c.start()  # A starting controller ranks the accounts at once, not after PriorityCalcPeriod.
    until(lambda: fair_share_of(c, "chemistry") > fair_share_of(c, "physics") > 0,
          PATIENCE_SECONDS, "chemistry ranks above physics")


def fair_share(c: Cluster) -> None:
    heading("1 of 4: fair share")
    tell("Physics and chemistry have equal shares. Physics uses the whole cluster for a moment.")
    give_physics_a_history(c)
    show(c, "sshare -a -A physics,chemistry -o account%-12,user,normshares,rawusage,fairshare")
    tell("While the cluster is full again, physics submits a job, and then chemistry does.")
    busy = start(c, f"-J busy {WHOLE_CLUSTER} -t 1:00:00")
    physics = submit(c, f"-J earlier -A physics {WHOLE_CLUSTER} -t 1:00:00")
    chemistry = submit(c, f"-J later -A chemistry {WHOLE_CLUSTER} -t 1:00:00")
    show(c, "sprio -S -y -o '%.5i %.9Y %.5A %.10F %.10P'")
    c.run(f"scancel {busy}")
    c.expect_running(chemistry, PATIENCE_SECONDS)
    expect_planned_after(c, physics, chemistry)
    tell("Chemistry has had less of its share, so when the nodes come free its job goes first.")
    show(c, QUEUE)
    cancel_all(c)


def backfill(c: Cluster) -> None:
    heading("2 of 4: backfill in the shadow of a wide job")
    tell("The big nodes are busy for 8 hours, and the next job needs all four nodes. "
         "Smaller jobs follow it.")
    busy = start(c, "-J busy -w 'big[1-2]' -n72 -t 8:00:00")
    wide = submit(c, f"-J wide {WHOLE_CLUSTER} -t 1:00:00")
    too_long = submit(c, "-J too-long -n12 -t 9:00:00")
    for job in [submit(c, "-J short -n12 -t 6:00:00") for _ in range(3)]:
        c.expect_running(job, PATIENCE_SECONDS)
    expect_planned_after(c, wide, busy)
    until(lambda: c.job(too_long)["StartTime"].isdigit(), PATIENCE_SECONDS, "all jobs are planned")
    if c.job(too_long)["JobState"] != "PENDING":
        raise Failure("the 9-hour job started, although it delays the wide one")
    show(c, QUEUE)
    tell("The 6-hour jobs end before the wide job is due, so they run now. The 9-hour job would "
         "delay it, and waits although 12 cores are idle. The wide job keeps its start.")
    cancel_all(c)


def blocks(c: Cluster) -> None:
    heading("3 of 4: a parallel job in blocks of 12 cores")
    tell("Small jobs leave an odd number of cores free on each node. Then a job asks for 48.")
    for node, cores in dict(small1=5, small2=7, big1=9, big2=19).items():
        start(c, f"-J small -w {node} -n{cores} -t 1:00:00")
    job = start(c, "-J parallel -n48 -t 1:00:00")
    show(c, f"scontrol -d show job {job} | grep CPU_IDs")
    show(c, f"srun --jobid={job} -n48 printenv SLURMD_NODENAME | sort | uniq -c")
    shares = sorted(c.cores(job).values(), reverse=True)
    layout = " + ".join(map(str, shares))
    if not any(share % 12 for share in shares):
        tell(f"The job runs as {layout}. Blocks of 12 fill 24-core and 36-core nodes alike.")
    elif c.plugins == "stock":
        tell(f"Slurm's own plugin takes whatever is free: {layout}.")
    else:
        raise Failure(f"the job runs as {layout}, not in blocks of 12")
    cancel_all(c)


def gpus(c: Cluster) -> None:
    heading("4 of 4: why a GPU job waits, and when the next would start")
    tell("Each big node has four GPUs. Two jobs take some, and a third needs all four of a node.")
    first = start(c, "-J train -w big1 --gres=gpu:2 -t 2:00:00")
    start(c, "-J train -w big2 --gres=gpu:4 -t 8:00:00")
    job = submit(c, "-J large --gres=gpu:4 -c 8 -t 4:00:00")
    expect_planned_after(c, job, first)
    show(c, f"dovetail why {job}")
    show(c, "dovetail when --gres=gpu:2 -t 3:00:00")
    show(c, "dovetail status" + (" || true" if c.plugins == "stock" else ""))
    cancel_all(c)


def shell(c: Cluster) -> None:
    heading("A shell on this cluster")
    tell("Try sinfo, squeue --start, sprio, sshare, or srun -n4 hostname. Leave with exit. "
         f"The settings and logs are in {c.dir} until then.")
    # Ctrl-C now belongs to the shell. Its start-up files might point it at another cluster.
    signal.signal(signal.SIGINT, lambda *_: None)
    subprocess.run(["env", "-u", "SLURM_TIME_FORMAT", r"PS1=dovetail-demo:\w\$ ", "bash", "--norc"],
                   env=c.env)


def ignore_signals() -> None:
    """Nothing may interrupt the clean-up."""
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def interrupt(number: int, _frame: object) -> NoReturn:
    ignore_signals()
    sys.exit(128 + number)


def tour(plugins: str, stay: bool) -> None:
    heading("Starting munged, MariaDB, slurmdbd, slurmctld and four slurmd on loopback")
    with Cluster(NODES, SETTINGS, PARTITION, real=True, db=True, files=FILES,
                 plugins=plugins) as c:
        try:
            for scene in (introduce, fair_share, backfill, blocks, gpus):
                scene(c)
            if stay:
                shell(c)
        except Failure:
            print("\nThe end of slurmctld's log:", c.daemons.tail("slurmctld"), sep="\n")
            raise
        finally:
            ignore_signals()
            with contextlib.suppress(OSError):  # the terminal may be gone
                heading("Stopping the cluster")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--plugins", required=True)
    parser.add_argument("--shell", action="store_true")
    arguments = parser.parse_args()
    for number in SIGNALS:
        signal.signal(number, interrupt)
    try:
        tour(arguments.plugins, arguments.shell)
    except (Failure, subprocess.TimeoutExpired) as failure:
        sys.exit(f"contrib/demo: {failure}\nRun it with KEEP=1 to keep the cluster's logs.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)


if __name__ == "__main__":
    main()

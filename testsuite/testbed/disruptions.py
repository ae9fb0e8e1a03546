"""What can befall a busy cluster. Each is a context: the fault on entry, its repair on exit."""
import contextlib
from typing import Iterator

from . import load as job_load
from .environment import USER
from .faults import FaultCluster
from .load import Load
from .shell import Failure, until

Mishap = Iterator[None]

CONF = f"{job_load.CONF} MaxNodeCount=1000 TreeWidth=65533"


def _some_nodes(c: FaultCluster, load: Load) -> str:
    return ",".join(load.draw.sample(sorted(c.nodes), 2))


@contextlib.contextmanager
def kill(c: FaultCluster, load: Load) -> Mishap:
    with c.saved_state():
        load.end_some(0.5)  # so that the planner is at work
        c.stop(kill=True)
        c.start()
    c.end_completing_jobs()
    yield


@contextlib.contextmanager
def restart(c: FaultCluster, load: Load) -> Mishap:
    load.end_some(0.5)
    c.start()
    c.end_completing_jobs()
    yield


@contextlib.contextmanager
def takeover(c: FaultCluster, load: Load) -> Mishap:
    """By a fresh backup each time: that of stock 22.05 may crash after a second term."""
    c.start_backup()
    load.end_some(0.5)
    c.hand_to_backup()
    until(lambda: "and plans the queue" in c.log("backup"), 30, "the backup plans")
    yield
    c.start()
    until(lambda: "dovetail-plan" not in c.threads("backup"), 30, "the backup rests")
    if status := c.daemons.stop("backup"):
        raise Failure(f"the backup ended with {status}:\n{c.daemons.tail('backup')}")
    c.end_completing_jobs()


@contextlib.contextmanager
def reconfigure(c: FaultCluster, load: Load) -> Mishap:
    load.end_some(0.5)
    c.run("scontrol reconfigure")
    yield


@contextlib.contextmanager
def broken_settings(c: FaultCluster, load: Load) -> Mishap:
    good = c.files.get("dovetail.conf", "")
    c.write("dovetail.conf", load.draw.choice(["BlockCores=many", "\0\1=", "PartitionName=\\"]))
    c.run("scontrol reconfigure")
    yield
    c.write("dovetail.conf", good)
    c.run("scontrol reconfigure")


@contextlib.contextmanager
def drained_nodes(c: FaultCluster, load: Load) -> Mishap:
    nodes = _some_nodes(c, load)
    c.run(f"scontrol update NodeName={nodes} State=DRAIN Reason=disruption")
    yield
    c.run(f"scontrol update NodeName={nodes} State=RESUME")


@contextlib.contextmanager
def dynamic_node(c: FaultCluster, load: Load) -> Mishap:
    """It has its host name from the start: stock 22.05 can crash after it deletes a renamed one."""
    c.run("scontrol create NodeName=d1 CPUs=24 Sockets=2 CoresPerSocket=12 RealMemory=190000 "
          "State=FUTURE NodeAddr=127.0.0.1 NodeHostname=localhost "
          "&& scontrol update NodeName=d1 State=RESUME")
    yield
    c.run("scontrol update NodeName=d1 State=DRAIN Reason=disruption")
    load.end_some(1)
    until(lambda: c.attempt("scontrol delete NodeName=d1").returncode == 0, 30, "d1 is deleted")


@contextlib.contextmanager
def partition(c: FaultCluster, load: Load) -> Mishap:
    c.run(f"scontrol create PartitionName=extra Nodes={_some_nodes(c, load)} PriorityTier=2")
    jobs = [c.submit("-p extra -N2 --exclusive -t 60") for _ in range(2)]
    yield
    c.run(f"scancel -Q {jobs[0]} {jobs[1]}")
    until(lambda: c.attempt("scontrol delete PartitionName=extra").returncode == 0, 30,
          "the partition is deleted")


@contextlib.contextmanager
def reservation(c: FaultCluster, load: Load) -> Mishap:
    start = load.draw.choice(["now", "now+3hours"])
    c.run(f"scontrol create Reservation=r StartTime={start} Duration=120 Users={USER} "
          f"Flags=IGNORE_JOBS Nodes={_some_nodes(c, load)}")
    job = c.submit("--reservation=r -n4 -t 10")
    yield
    c.run(f"scancel -Q {job}")
    until(lambda: c.attempt("scontrol delete Reservation=r").returncode == 0, 30,
          "the reservation is deleted")


@contextlib.contextmanager
def slurmdbd_away(c: FaultCluster, load: Load) -> Mishap:
    c.stop("slurmdbd", kill=True)
    yield
    c.start_slurmdbd()


@contextlib.contextmanager
def deleted_account(c: FaultCluster, load: Load) -> Mishap:
    """The account goes while it has jobs, which slurmdbd allows if it keeps no record of them."""
    c.run(f"sacctmgr -i add account doomed GrpJobs=1 && sacctmgr -i add user {USER} account=doomed")
    until(lambda: c.attempt("sbatch -A doomed -J doomed -t 60 -a 1-3 -o /dev/null --wrap true")
          .returncode == 0, 60, "slurmctld learns of the account")
    load.end_some(0.5)
    c.run("sacctmgr -i delete account doomed")
    yield
    c.run("scancel -Q -n doomed")


@contextlib.contextmanager
def clock_step(c: FaultCluster, load: Load) -> Mishap:
    """Small, since Slurm saves no state until a clock that stepped back has caught up."""
    c.step_clock(load.draw.choice([-10, -3, 20, 60]))
    yield


@contextlib.contextmanager
def failing_allocations(c: FaultCluster, load: Load) -> Mishap:
    with c.setting("fail_one_in", load.draw.choice([1, 300, 3000, 30000])):
        yield


@contextlib.contextmanager
def stalled_planner(c: FaultCluster, load: Load) -> Mishap:
    with c.setting("hang", 1):
        load.submit(1)
        until(lambda: c.get("hanging"), 30, "the planner hangs")
        c.step_clock(60, "steady_step_s")
        yield

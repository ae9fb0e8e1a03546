"""Users submit all kinds of jobs and change them at random, until the records are purged.

The controller must live, book no core twice, and leave no job waiting that stock Slurm would start.
USE_SEEDS=1-20 tries more than the one run.
"""
import os
import random
import re
import time

import pytest
from placement_site import Site
from rig import OVERLAY, USER, FaultCluster, installed, the_build
from sbatch_options import draw_options, spelled
from testbed.load import running_jobs
from testbed.shell import slowdown

FIRST, LAST = map(int, os.environ.get("USE_SEEDS", "1-1").split("-"))
ROUNDS, JOBS_PER_ROUND = 12, 10
NODES = [("a", 4, 24, "Features=old"), ("b", 2, 36, "Features=new RealMemory=380000"),
         ("t", 2, 16, "Features=new ThreadsPerCore=2"), ("g", 1, 24, "Gres=gpu:v100:4"),
         ("h", 1, 36, "Gres=gpu:a100:4")]
GRES = ("NodeName=g1 Name=gpu Type=v100 File={0}/gpu[0-3]\n"
        "NodeName=h1 Name=gpu Type=a100 File={0}/gpu[0-3]\n")
PARTITIONS = """PartitionName=p Nodes=ALL Default=YES PreemptMode=REQUEUE
PartitionName=lean Nodes=a[1-4],g1 MaxMemPerCPU=3000 MaxNodes=3 PreemptMode=CANCEL
PartitionName=urgent Nodes=a[3-4],b1,t1 PriorityTier=2 MaxTime=200 PreemptMode=OFF"""
CONF = ("GresTypes=gpu Licenses=x:3,y:1 MinJobAge=2 PreemptType=preempt/partition_prio "
        "PreemptMode=REQUEUE PriorityWeightQOS=1000 PriorityWeightFairshare=1000 "
        "PriorityWeightPartition=100 PriorityCalcPeriod=1 TreeWidth=65533 "
        "AccountingStorageEnforce=associations,limits,qos,nojobs,nosteps")
WISHES = [
    (0.4, "-p lean", "-p urgent", "-p p,lean", "-p lean,urgent,p"),
    (0.3, "-q slow", "-q fast", "-q slow,fast", "-q fast,normal"),
    (0.2, "--span=ptile=4", "--span=block=6", "--span=hosts=1", "--comment='span[ptile=12]'"),
    (0.15, "-L x", "-L x:2,y"),
    (0.15, "-C old", "-C 'old|new'", "-C '[old|new]'", "--prefer=new", "-x a1,b1", "-w a2"),
    (0.12, "--reservation=r1", "--reservation=r1,r2"),
    (0.15, "--begin=now+3", "--deadline=now+10hours", "--time-min=2", "--hold", "--nice=50",
     "--exclusive=user", "--no-requeue", "--switches=1@0:02"),
]
CHANGES = ["hold {}", "release {}", "release {}", "requeue {}", "suspend {}", "top {}"] + [
    f"update JobId={{}} {change}" for change in (
        "Partition=lean,p", "Partition=urgent", "QOS=fast", "QOS=slow,fast", "TimeLimit=7",
        "NumNodes=1", "NumNodes=2-3", "NumTasks=3", "MinMemoryCPU=2000", "Licenses=y",
        "Reservation=r2", "Features=new", "Comment='span[block=4]'", "Priority=77",
        "ArrayTaskThrottle=1", "Account=other", "ExcNodeList=a3", "Dependency=")]


class Cluster(Site, FaultCluster):
    def _controller_env(self, host):
        """glibc then fills what is freed, so that a dangling pointer is likely to show."""
        return {**super()._controller_env(host), "MALLOC_PERTURB_": "165"}

    def jobs(self, states):
        return self.run(f"squeue -h -r -t {states} -o %i").split()

    def audit(self):
        assert self.alive()
        # Slurm lets an administrator resume a job on cores that another has taken meanwhile.
        running_jobs(self.run("scontrol -d -o show job | sed -n '/SuspendTime=None/p'"))


def draw_submission(draw, known):
    def request():
        geometry = draw_options(draw) if draw.random() < 0.6 else {"ntasks": draw.randint(1, 30)}
        wishes = [draw.choice(forms) for chance, *forms in WISHES if draw.random() < chance]
        return " ".join([spelled(geometry), f"-t {draw.choice([30, 60, 180])}", *wishes])

    kind = draw.random()
    if kind < 0.15:
        return f"timeout 5 salloc --no-shell --immediate {request()}"
    more = ("-a 1-4", "-a 1-5%2")[kind < 0.22] if kind < 0.35 else ""
    if known and draw.random() < 0.15:
        after = draw.choice(["afterany", "after", "afternotok", "aftercorr"])
        more += f" -d {after}:{re.split('[_+]', draw.choice(known))[0]}"
    return f"sbatch -o /dev/null {more} {request()} {f': {request()}' * (kind > 0.92)} --wrap true"


def draw_round(draw, c):
    known, running = c.jobs("PD,R"), c.jobs("R")
    commands = [draw_submission(draw, known) for _ in range(JOBS_PER_ROUND)]
    commands += ["scontrol " + draw.choice(CHANGES).format(job)
                 for job in draw.sample(known, min(6, len(known)))]
    commands += [f"scancel {job}" for job in running if draw.random() < 0.5]
    commands += [f"scontrol resume {job}" for job in c.jobs("S") if draw.random() < 0.2]
    draw.shuffle(commands)
    return commands


def set_up(c):
    c.register(["g1", "h1"])
    c.run("sacctmgr -i", input="add qos slow Priority=1 GrpTRES=cpu=60\n"
                               "add qos fast Priority=9 MaxJobsPerUser=2 MaxTRESPerJob=node=2\n"
                               f"add account other GrpJobs=2\nadd user {USER} account=other\n"
                               f"modify user {USER} set qos+=slow,fast\n")
    c.expect_accepted("-q slow")
    for name, nodes in (("r1", "a1"), ("r2", "t2")):
        c.run(f"scontrol create Reservation={name} StartTime=now Duration=30-0 Nodes={nodes} "
              f"Users={USER}")


def run_dry(c):
    """Ends whatever starts, until nothing has started for a while. Returns how many did."""
    ended, quiet = 0, 0
    while quiet < 2 + slowdown():
        # Past the delay after a requeue, and Slurm's next purge.
        c.step_clock(130)
        time.sleep(1)
        c.audit()
        jobs = c.jobs("R,S")
        quiet = 0 if jobs or c.count("CG") else quiet + 1
        ended += len(jobs)
        if jobs:
            c.attempt(f"scancel -Q {' '.join(jobs)}")
    return ended


@pytest.mark.sanitized
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_random_use(seed):
    draw = random.Random(seed)
    conf = CONF + " JobSubmitPlugins=dovetail" * (seed % 2)
    files = {"plugstack.conf": f"required {installed('spank_dovetail.so')}\n"}
    with Cluster(NODES, conf, PARTITIONS, db=True, gres=GRES, files=files, plugins=OVERLAY) as c:
        set_up(c)
        for _ in range(ROUNDS):
            commands = draw_round(draw, c)
            print(*commands, sep="\n")  # shown with a failure
            # Slurm refuses some of them, which is part of the use.
            c.attempt("; ".join(commands))
            c.audit()
            if the_build().slurm_release < 2411 and draw.random() < 0.1:
                c.run("scontrol reconfigure")
        assert run_dry(c) > 0
        assert not re.findall(r"dovetail: .*(?:failed|gate is open).*", c.log())

        # Stock Slurm knows no spans, and would start jobs whose span has become impossible.
        spanned = set(re.findall(r"^(\d+).*span", c.run("squeue -h -r -o '%i %k'"), re.M))
        if spanned:
            c.run(f"scancel -Q {' '.join(spanned)}")
            run_dry(c)
        waiting = c.run("scontrol -o show job")
        c.conf = CONF
        c.start("stock")
        time.sleep(5)
        overlooked = c.run("squeue -h -t R -o %A").split()
        assert not overlooked, "\n".join(line for line in waiting.splitlines()
                                         if line.split()[0].removeprefix("JobId=") in overlooked)

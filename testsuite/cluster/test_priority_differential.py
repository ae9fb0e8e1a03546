"""One saved state, loaded into Slurm's priority plugin and into ours, gives the same numbers.

Each seed draws an account tree, usage, weights, flags and jobs. PRIORITY_SEEDS=FIRST-LAST picks
other seeds than the usual few.
"""
import os
import random
import shutil
import time

import pytest

from rig import USER, steps_stock_priority, the_build, until
from testbed.passes import PassCluster

pytestmark = steps_stock_priority

FIRST, LAST = map(int, os.environ.get("PRIORITY_SEEDS", "1-4").split("-"))
NODES = [("a", 3, 24), ("b", 2, 36)]
QOS = ("normal", "low", "high", "free")
ALGORITHMS = ("", "NO_FAIR_TREE", "", "DEPTH_OBLIVIOUS")
FLAGS = ("ACCRUE_ALWAYS", "CALCULATE_RUNNING", "INCR_ONLY", "MAX_TRES", "SMALL_RELATIVE_TO_TIME",
         "NO_NORMAL_ASSOC", "NO_NORMAL_PART", "NO_NORMAL_QOS", "NO_NORMAL_TRES")
SPRIO = "sprio -h -S i,r -o '%i %r %Y %S %A %B %F %J %P %Q %N %T'"


def draw_conf(draw, algorithm):
    flags = [flag for flag in FLAGS if draw.random() < 0.25]
    flags += ["NO_NORMAL_ALL"] * (draw.random() < 0.05)
    if algorithm == "DEPTH_OBLIVIOUS":  # this would keep the faulty first pass of Slurm's plugin
        flags = [flag for flag in flags if flag != "INCR_ONLY"]
    weights = (f"PriorityWeight{factor}={draw.choice([0, 1000, 77777, 10**6, 10**7])}"
               for factor in ("Age", "Assoc", "JobSize", "Partition", "QOS"))
    return " ".join([
        *weights,
        f"PriorityWeightFairshare={draw.choice([1000, 10**6, 10**9])}",
        f"PriorityWeightTRES={draw.choice(['', 'CPU=1000', 'CPU=90000,Mem=20,Node=500'])}",
        f"PriorityFlags={','.join(filter(None, [algorithm, *flags]))}",
        f"PriorityFavorSmall={draw.choice(['yes', 'no'])}",
        f"PriorityMaxAge={draw.choice(['30', '1-0', '7-0'])}",
        f"PriorityDecayHalfLife={draw.choice(['0', '120', '7-0'])}",
        f"PriorityUsageResetPeriod={draw.choice(['NONE'] * 4 + ['DAILY', 'WEEKLY', 'NOW'])}",
        f"FairShareDampeningFactor={draw.choice([1, 1, 2, 5])}"])


def draw_partitions(draw):
    billing = draw.choice(["", "TRESBillingWeights=CPU=1.5,Mem=0.25G", "TRESBillingWeights=Mem=2G"])
    return "\n".join(
        f"PartitionName={name} Nodes={nodes} State={state} MaxTime=3000 {billing} "
        f"PriorityJobFactor={draw.choice([0, 1, 3, 50])} PriorityTier={draw.choice([1, 2])}"
        for name, nodes, state in [("p", "ALL", "DOWN"), ("q", "b[1-2]", "DOWN"),
                                   ("r", "a[1-3]", "DOWN"), ("open", "ALL", "UP")])


def draw_tree(draw, cluster_name):
    """A file for `sacctmgr load`, and the accounts that USER belongs to. Ties are frequent."""
    def settings():
        shares = draw.choice([0, 1, 1, 1, 1, 2, 7, 1000, "parent", "parent"])
        return f"Fairshare={shares}:Priority={draw.choice([0, 1, 5, 40])}"

    accounts, lines = ["root"], [f"Cluster - {cluster_name}:QOS='{','.join(QOS)}'"]
    for number in range(draw.randint(2, 12)):
        lines += [f"Parent - {draw.choice(accounts[-4:] + ['root'])}",
                  f"Account - t{number}:{settings()}"]
        accounts.append(f"t{number}")
    own = draw.sample(accounts[1:], min(6, len(accounts) - 1))
    for account in own + [account for account in accounts if account not in own]:
        users = [USER] * (account in own) + draw.sample(["u1", "u2", "u3"], draw.randint(0, 3))
        lines += [f"Parent - {account}", *(f"User - {user}:{settings()}" for user in users)]
    return "\n".join(lines) + "\n", own


def draw_jobs(draw, accounts, running):
    """Shell commands."""
    def request(qos):
        return (f"-A {draw.choice(accounts)} -q {qos} -n{draw.randint(1, 20)} "
                f"--mem-per-cpu={draw.choice([100, 2000])} -t {draw.choice([1, 45, 2000])}")

    commands = [f"salloc --no-shell -p open {request(draw.choice(QOS))}" for _ in range(running)]
    for _ in range(8):
        qos = draw.sample(QOS, draw.choice([1, 2]))[:2 if the_build().slurm_release >= 2411 else 1]
        partitions = draw.sample("pqr", draw.choice([1, 1, 2, 3]))
        more = draw.choice(["", "", "", "-N1", "--hold", "--nice=300", "--nice=9999999",
                            "--begin=now+100days", "--array=1-3"])
        commands.append(f"sbatch -o /dev/null -p {','.join(partitions)} {request(','.join(qos))} "
                        f"{more} --wrap true")
    job = f"$(sbatch --parsable -o /dev/null -p p {request('normal')} --wrap true)"
    commands.append(f"scontrol update JobId={job} {draw.choice(['Priority', 'SiteFactor'])}=4321")
    return commands


def all_accrue(cluster):
    """Slurm's scheduling loop notes that a job is eligible, some time after its submission."""
    jobs = cluster.table("squeue -t PD -O 'Reason:|,AccrueTime:'")
    return all(job["ACCRUE_TIME"].isdigit() or job["REASON"].startswith(("JobHeld", "BeginTime"))
               for job in jobs)


def save_state(cluster, seed):
    """Leaves slurmctld stopped. Returns the time at which to compare."""
    draw, name = random.Random(seed), f"seed{seed}"
    algorithm = ALGORITHMS[seed % len(ALGORITHMS)]
    tree, accounts = draw_tree(draw, name)
    conf = draw_conf(draw, algorithm)
    cluster.conf, cluster.partitions = f"ClusterName={name} {conf}", draw_partitions(draw)
    print(conf, cluster.partitions, tree, sep="\n")  # shown with a failure
    cluster.write("tree", tree)
    cluster.write_conf()
    cluster.run("sacctmgr -i", input="".join(
        f"modify qos {qos} set priority={draw.choice([0, 10, 25, 900])} "
        f"usagefactor={draw.choice([0, 1, 1, 3])}\n" for qos in QOS) + "load tree\n")
    shutil.rmtree(cluster.dir / "state")
    (cluster.dir / "state").mkdir()
    cluster.freeze(0)
    cluster.start(draw.choice(["stock", "priority=dovetail"]))
    # Under the classic formulas, Slurm's plugin ranks accounts before it charges the running jobs.
    cluster.run(" && ".join(draw_jobs(draw, accounts, running=0 if algorithm else 3)))
    until(lambda: all_accrue(cluster), 30, "the eligible jobs accrue age")
    members = cluster.table("sshare -aP -o user,id")
    cluster.stop()
    amounts = [0, 0, 500, 500, 12345.5, draw.uniform(0, 1e5), draw.uniform(0, 1e9)]
    # Usage under an account's own id is what deleted users have left.
    cluster.write_usage({int(row["ID"]): draw.choice(amounts) for row in members[1:]
                         if row["User"] or draw.random() < 0.1})
    return int(time.time()) + draw.choice([20, 1000, 200000])


def load_state(cluster, plugins, when):
    """What the commands show two passes after a start on the saved state."""
    shutil.rmtree(cluster.dir / "state")
    shutil.copytree(cluster.dir / "saved", cluster.dir / "state")
    cluster.freeze(when)
    cluster.start(plugins)
    cluster.run("sshare -a")  # Slurm's plugin works out a user's figures only when asked
    cluster.make_pass(at=when + 1)
    shown = {"sshare": cluster.run("sshare -alP"), "sprio -w": cluster.run("sprio -w"),
             "squeue": cluster.run("squeue -h -S i -o '%i %Q'"),
             "sprio": cluster.run(SPRIO),
             "sprio -n": cluster.run("sprio -h -n -S i,r -o '%i %r %a %b %f %j %p %q %t'")}
    cluster.stop(kill=True)
    return shown


def assert_close(ours, stock, tolerance):
    assert len(ours.splitlines()) == len(stock.splitlines()) > 0
    for our_line, stock_line in zip(ours.splitlines(), stock.splitlines()):
        words = [line.replace(",", " ").replace("=", " ").split()
                 for line in (our_line, stock_line)]
        assert words[0][0] == words[1][0] and len(words[0]) == len(words[1]), (our_line, stock_line)
        for a, b in zip(*words):
            assert a == b or abs(float(a) - float(b)) <= tolerance, (our_line, stock_line)


@pytest.fixture(scope="module")
def cluster():
    with PassCluster(NODES, db=True, plugins="stock",
                     options="batch_sched_delay=0,sched_interval=1") as made:
        made.run("sacctmgr -i", input="".join(f"add qos {qos}\n" for qos in QOS[1:]))
        made.stop(kill=True)
        yield made


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_same_numbers_as_stock(cluster, seed):
    if "slurmctld" in cluster.daemons:  # the last seed failed
        cluster.stop(kill=True)
    when = save_state(cluster, seed)
    shutil.rmtree(cluster.dir / "saved", ignore_errors=True)
    shutil.copytree(cluster.dir / "state", cluster.dir / "saved")
    # Slurm's scheduling loops move a job between its partitions, and start the clock of its age.
    cluster.conf += " SchedulerParameters=sched_interval=-1,bf_interval=-1"
    stock = load_state(cluster, "stock", when)
    ours = load_state(cluster, f"priority={'overlay' if seed % 3 == 0 else 'dovetail'}", when)
    print(stock["sprio"])
    assert ours["sshare"].splitlines() == stock["sshare"].splitlines()
    assert ours["sprio -w"] == stock["sprio -w"]
    assert_close(ours["squeue"], stock["squeue"], 1)
    assert_close(ours["sprio"], stock["sprio"], 1)
    assert_close(ours["sprio -n"], stock["sprio -n"], 2e-7)

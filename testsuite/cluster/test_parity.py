"""Never worse than stock: on random modern clusters, a job that stock starts now starts with us.

Stock Slurm fills a cluster and saves its state. Then stock and Dovetail each start from that state
and get the same further jobs. A cluster has several lanes that share nothing, and a lane gets one
job at a time.

PARITY_SEEDS=FIRST-LAST tries other clusters; run pytest with -s for the counts.
"""
import contextlib
import os
import random
import re
import shutil
from collections import Counter

import pytest

from placement_site import Site, allocation, hostnames, numbers, summary
from rig import PLUGINS, USER, until
from sbatch_options import draw_options, shortfalls, spelled
from testbed.shell import Failure

FIRST, LAST = map(int, os.environ.get("PARITY_SEEDS", "2-3").split("-"))
LANES, ROUNDS = 5, 6
# No partition has only nodes of 24 and 36 cores, on which a job may wait for the rules.
CORES = [32, 48, 64, 96, 128]
CARDS = [{"a100": 4}, {"a100": 8}, {"v100": 4}, {"a100": 2, "v100": 2}, {"a100": 4, "v100": 2}]
SHARES = {"shard": 4, "mps": 100}
LIMITS = ["GrpTRES=cpu=300", "GrpTRES=node=2", "GrpTRES=node=3", "GrpTRES=gres/gpu=6",
          "GrpTRES=mem=600000", "GrpJobs=5", "GrpTRESRunMins=cpu=60000", "MaxTRES=cpu=100",
          "MaxTRES=node=2", "MaxTRESPerNode=cpu=40"]


class Lane:
    """A few nodes, with a partition, an account, a licence and a reservation of their own."""

    def __init__(self, number, draw, preemption, accounts):
        self.name, self.draw = f"l{number}", draw
        self.preemption, self.accounts = preemption, accounts
        self.cards = draw.choice(CARDS)
        self.shared = draw.choice([None, "shard", "shard", "mps"])
        self.bound = draw.random() < 0.4
        gres = [f"gpu:{model}:{count}" for model, count in self.cards.items()]
        if self.shared:
            gres.append(f"{self.shared}:{self.shares()}")
        self.groups = [
            (self.name + kind, draw.randint(*counts), draw.choice(CORES),
             f"ThreadsPerCore={draw.choice([1, 1, 2])} RealMemory={draw.choice([256000, 768000])} "
             f"Weight={draw.choice([1, 1, 5])} Features={kind} {more}")
            for kind, counts, more in [("a", (1, 3), ""), ("b", (0, 2), ""),
                                       ("g", (1, 3), f"Gres={','.join(gres)}")]]
        self.cores = {f"{prefix}{number}": cores for prefix, count, cores, _ in self.groups
                      for number in range(1, count + 1)}
        self.gpu_nodes = [node for node in self.cores if node.startswith(f"{self.name}g")]
        self.reserved = False

    def shares(self):
        return SHARES[self.shared] * sum(self.cards.values())

    def gres_conf(self):
        nodes, socket = f"NodeName={','.join(self.gpu_nodes)}", self.groups[-1][2] // 2
        models = [model for model, count in self.cards.items() for _ in range(count)]
        lines = []
        for card, model in enumerate(models):
            first = socket * (2 * card // len(models))
            lines.append(f"{nodes} Name=gpu Type={model} File={{0}}/gpu{card} "
                         + f"Cores={first}-{first + socket - 1}" * self.bound)
        if self.shared:
            lines.append(f"{nodes} Name={self.shared} Count={self.shares()}")
        return "".join(f"{line}\n" for line in lines)

    def partitions(self):
        own = self.draw.choice(["", "", "", "LLN=YES", "MaxNodes=3", "MaxCPUsPerNode=56",
                                "DefCpuPerGPU=4", "DefMemPerGPU=16000", "MaxMemPerCPU=6000"])
        common = f"Nodes={','.join(self.cores)} {own}"
        tier = 2 if self.preemption == "partition_prio" else 1
        return (f"PartitionName={self.name} {common} PriorityTier={tier}\n"
                f"PartitionName={self.name}low {common}\n")

    def reservation(self):
        node = self.draw.choice(list(self.cores))
        what = self.draw.choice([
            "", f"Nodes={node} StartTime=now", f"Nodes={node} StartTime=now Flags=MAGNETIC",
            f"Nodes={node} StartTime=now+30minutes", f"Nodes={node} StartTime=now Flags=FLEX",
            f"Nodes={node} StartTime=now+30minutes Flags=TIME_FLOAT"])
        self.reserved = "StartTime=now " in f"{what} "
        return what and (f"scontrol create reservation Reservation={self.name} Users={USER} "
                         f"Duration=2000 {what}")

    def standing(self, high):
        options = {"partition": self.name + "low" * (not high)}
        if self.accounts:
            options |= {"account": self.draw.choice([self.name, "root"]),
                        "qos": "high" if high else "normal"}
        if self.draw.random() < 0.1:
            options["licenses"] = f"{self.name}:{self.draw.randint(1, 2)}"
        if self.reserved and self.draw.random() < 0.2:
            options["reservation"] = self.name
        return options

    def some_gres(self):
        kinds = ["gpu:1", "gpu:2", *(f"gpu:{model}:1" for model in self.cards)]
        shares = {None: [], "shard": [1, 2, 3], "mps": [20, 50, 70]}[self.shared]
        return self.draw.choice(kinds + [f"{self.shared}:{count}" for count in shares * 2])

    def fillers(self):
        """They all run for longer than any further job."""
        draw = self.draw
        for node, cores in self.cores.items():
            for _ in range(draw.randint(1, 4)):
                options = self.standing(draw.random() < 0.4) | {
                    "nodelist": node, "nodes": 1, "ntasks": draw.randint(1, cores // 2),
                    "mem": draw.choice([2000, 2000, 30000, 100000]), "time": draw.randint(120, 600)}
                if node in self.gpu_nodes and draw.random() < 0.7:
                    options["gres"] = self.some_gres()
                yield options

    def just_fitting(self, free):
        """All that is free of some nodes, where a scheduler has the least choice."""
        draw = self.draw
        with_gpus = draw.random() < 0.5
        nodes = [node for node in (self.gpu_nodes if with_gpus else self.cores)
                 if free[node]["cpus"] > 3 and (free[node]["gpu"] > 0 or not with_gpus)]
        if not nodes:
            return {"ntasks": 1}
        nodes = draw.sample(nodes, draw.choice([len(nodes), draw.randint(1, len(nodes))]))
        per_task = draw.choice([1, 1, 2, 4])
        tasks = [free[node]["cpus"] // per_task for node in nodes]
        gpus = [free[node]["gpu"] for node in nodes]
        options = {"cpus-per-task": per_task, "mem-per-cpu": 100} | draw.choice([
            {"ntasks": sum(tasks)}, {"ntasks": sum(tasks), "nodes": len(nodes)},
            {"ntasks": draw.randint(len(nodes), sum(tasks))},
            {"ntasks-per-node": min(tasks), "nodes": len(nodes)}])
        if with_gpus:
            options |= draw.choice([{"gpus": sum(gpus)}, {"gres": f"gpu:{min(gpus)}"},
                                    {"gpus-per-task": 1, "ntasks": sum(gpus)}])
        return options

    def further_job(self, high, free):
        draw = self.draw
        if draw.random() < 0.6:
            return self.just_fitting(free) | self.standing(high) | {"time": 10}
        options = draw_options(draw)
        if not any("gpu" in name or name == "gres" for name in options) and draw.random() < 0.3:
            options = {"gres": self.some_gres(), "ntasks": draw.choice([1, 1, 2, 8])}
        if draw.random() < 0.1:
            options["constraint"] = draw.choice(["a", "'a|g'", "'[a|b|g]'"])
        return options | self.standing(high) | {"time": draw.choice([10, 60])}


def job_id(record):
    return int(re.match(r"JobId=(\d+)", record)[1]) if record else 0


def on_shared_cards(listing):
    """The running jobs that have a whole card on which another job has shards or MPS."""
    cards = [(job_id(record), kind, (node, card))
             for record in listing.splitlines() if " JobState=RUNNING " in record
             for nodes, gres in re.findall(r" Nodes=(\S+) CPU_IDs=\S+ Mem=\d+ GRES=(\S*)", record)
             for kind, indices in re.findall(r"(gpu|shard|mps)[^(]*\(IDX:([\d,-]+)\)", gres)
             for node in hostnames(nodes) for card in numbers(indices)]
    shared = {card for _, kind, card in cards if kind != "gpu"}
    return {job for job, kind, card in cards if kind == "gpu" and card in shared}


def over_cpu_limit(listing, partitions):
    """The running jobs on nodes where their partition has more than its MaxCPUsPerNode."""
    limits = dict(re.findall(r"PartitionName=(\S+) .*MaxCPUsPerNode=(\d+)", partitions))
    held = {}
    for record in listing.splitlines():
        for node, share in allocation(record).items() if " JobState=RUNNING " in record else ():
            partition = re.search(r" Partition=(\S+)", record)[1]
            held.setdefault((partition, node), {})[job_id(record)] = len(share.cpus)
    return {job for (partition, _), cpus in held.items() for job in cpus
            if partition in limits and sum(cpus.values()) > int(limits[partition])}


class Modern(Site):
    def __init__(self, draw):
        db = draw.random() < 0.5
        self.preemption = draw.choice(["", "partition_prio", *["qos"] * db, "partition_prio"])
        # The further jobs that were started on what they should not have had.
        self.unsound = set()
        self.lanes = [Lane(number, draw, self.preemption, db) for number in range(LANES)]
        conf = ["GresTypes=gpu,shard,mps BatchStartTimeout=3000 MinJobAge=3000",
                "Licenses=" + ",".join(f"{lane.name}:3" for lane in self.lanes),
                "SelectTypeParameters=" + draw.choice(["CR_Core_Memory"] * 4 + ["CR_CPU_Memory"]),
                "AccountingStorageTRES=gres/gpu" * db,
                f"PreemptType=preempt/{self.preemption} PreemptMode=CANCEL" * bool(self.preemption)]
        super().__init__(
            [group for lane in self.lanes for group in lane.groups], " ".join(conf),
            "".join(lane.partitions() for lane in self.lanes), db=db, plugins="stock",
            gres="".join(lane.gres_conf() for lane in self.lanes),
            options="batch_sched_delay=0,sched_min_interval=100000,sched_interval=1")

    def register_gpus(self):
        self.register([node for lane in self.lanes for node in lane.gpu_nodes])

    def add_accounts(self, draw):
        names = ",".join(lane.name for lane in self.lanes)
        lines = ["add qos high Priority=10", "modify qos high set Preempt=normal",
                 *(f"add account {lane.name} {draw.choice(LIMITS)}" for lane in self.lanes),
                 f"add user {USER} account={names}", f"modify user {USER} set qos=normal,high"]
        self.run(" && ".join(f"sacctmgr -i {line}" for line in lines))
        self.expect_accepted("-p l0 -A l0 -q high -t 1 -n1 --mem=100")

    def offer(self, name, jobs):
        """Each job's id, or 0 if it was refused."""
        return list(map(int, self.run("".join(
            f"sbatch --parsable -J {name} -o /dev/null {spelled(job)} --wrap true || echo 0\n"
            for job in jobs)).split()))

    def waiting(self, name):
        return dict(line.split()[:2] for line in self.run(
            f"squeue -h -t PD -n {name} -o '%i %r'").splitlines())

    def fill(self, draw):
        """In some lanes a job is left waiting. No further job runs long enough to delay it."""
        self.register_gpus()
        if self.db:
            self.add_accounts(draw)
        self.run("\n".join(["set -e", *(lane.reservation() for lane in self.lanes)]))
        fillers = [job for lane in self.lanes for job in lane.fillers()]
        self.offer("high", (job for job in fillers if not job["partition"].endswith("low")))
        self.offer("low", (job for job in fillers if job["partition"].endswith("low")))
        until(lambda: "None" not in self.waiting("high,low").values(), 60, "stock has tried all")
        self.run("scancel --state=PD")
        until(lambda: not self.count("CG"), 60, "those that were preempted leave")
        kept = self.run("squeue -h -n high -o '%P %N %v'").splitlines()
        whole = {"exclusive": None, "time": 60} | ({"qos": "high"} if self.db else {})
        ahead = {lane: whole | {"partition": lane, "nodelist": node}
                 for lane, node, reservation in map(str.split, kept) if reservation == "(null)"}
        self.offer("ahead", [job for _, job in sorted(ahead.items())][::2])

    def free(self, names):
        """The CPUs and GPUs of each node that the jobs of these names leave."""
        free = {node: Counter(cpus=cores * (1 + ("ThreadsPerCore=2" in self.nodes[node].options)),
                              gpu=sum(lane.cards.values()) * (node in lane.gpu_nodes))
                for lane in self.lanes for node, cores in lane.cores.items()}
        jobs = map(int, self.run(f"squeue -h -t R -n {names} -o %i").split())
        for record in self.records(jobs):
            for node, share in allocation(record).items():
                free[node].subtract(cpus=len(share.cpus), gpu=share.gres.get("gpu", 0))
        return free

    def resume(self, plugins):
        """Starts the plugins on the state that stock left after fill()."""
        self.stop()
        if not (self.dir / "filled").exists():
            shutil.copytree(self.dir / "state", self.dir / "filled")
        shutil.rmtree(self.dir / "state")
        shutil.copytree(self.dir / "filled", self.dir / "state")
        self.start(plugins)
        self.register_gpus()

    def backfill_cycles(self):
        return int(re.findall(r"Total cycles: (\d+)", self.run("sdiag"))[1])

    def outcome(self, jobs, expected=None):
        """Each job's record, once stock has given up on it, or those expected have started."""
        ids = self.offer("try", jobs)
        if expected is None:
            cycles = self.backfill_cycles()
            until(lambda: not self.waiting("try") or self.backfill_cycles() > cycles, 60,
                  "stock has backfilled")
        else:
            wanted = {str(job) for job, record in zip(ids, expected) if allocation(record)}
            with contextlib.suppress(Failure):
                until(lambda: not wanted & set(self.waiting("try")), 20, "the jobs start")
        records = self.records(ids)
        listing = self.run("scontrol -d -o show job")
        self.unsound |= set(ids) & (on_shared_cards(listing)
                                    | over_cpu_limit(listing, self.partitions))
        self.run("scancel -n try")
        until(lambda: not self.run("squeue -h -n try"), 60, "the jobs leave")
        return records


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_what_stock_starts_now_starts_now(seed):
    draw = random.Random(seed)
    with Modern(draw) as c:
        c.fill(draw)
        # Only the last round may preempt, since that changes the state.
        turns = [(not c.preemption, c.free("high,low"))] * (ROUNDS - 1)
        turns.append((True, c.free("high" if c.preemption else "high,low")))
        rounds = [[lane.further_job(high, free) for lane in c.lanes] for high, free in turns]
        c.resume("stock")
        theirs = [c.outcome(jobs) for jobs in rounds]
        unsound, c.unsound = c.unsound, set()
        theirs = [["" if job_id(record) in unsound else record for record in records]
                  for records in theirs]
        c.resume(PLUGINS)
        ours = [c.outcome(jobs, records) for jobs, records in zip(rounds, theirs)]
        sizes = {node.cores * threads for node in c.nodes.values() for threads in (1, 2)}
        started, faults = 0, []
        for job, their, our in zip(sum(rounds, []), sum(theirs, []), sum(ours, [])):
            # Stock at times starts a job on less than it asked for.
            if not allocation(their) or shortfalls(job, allocation(their), sizes):
                continue
            started += 1
            if not allocation(our) or shortfalls(job, allocation(our), sizes):
                state = " ".join(re.findall(r"\b(?:JobId|Reason|StartTime)=\S+", our)) or "refused"
                faults.append(f"{spelled(job)}: stock [{summary(their)}], "
                              f"ours [{summary(our)}] {state}")
        print(f"seed {seed}: stock started {started} of {LANES * ROUNDS}, and we all but "
              f"{len(faults)}; unsound starts: stock {len(unsound)}, we {len(c.unsound)}",
              *faults, sep="\n")
        assert not faults
        assert c.unsound <= c.left_to_ledger()
        assert started > 0


def test_a_soft_limit_is_planned_for_and_the_hard_one_kept():
    with Site([("a", 1, 24)], options="time_min_as_soft_limit") as c:
        c.run("scontrol create reservation StartTime=now+1hour Duration=60 Users=daemon Nodes=a1")
        job = c.running("-n24 -t 120 --time-min=20")
        start = int(c.job(job)["StartTime"])
        assert c.job(job)["TimeLimit"] == "02:00:00" and c.end(job) == start + 7200
        c.expect_start(c.submit("-n24 -t 10"), start + 1200)

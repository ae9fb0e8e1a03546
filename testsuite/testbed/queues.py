"""Full clusters with deep queues, for the benchmarks. doc/speed.md describes the kinds."""
import math
import random
from typing import Iterator, NamedTuple

from .build import the_build
from .cluster import Cluster
from .commands import Job
from .shell import until


class Hardware(NamedTuple):
    prefix: str
    percent: int
    cores: int
    memory_mb: int
    gpus: int = 0


PLAIN = [Hardware("a", 50, 24, 190000), Hardware("b", 50, 36, 190000)]
MIXED = [Hardware("a", 35, 24, 96000), Hardware("b", 30, 36, 190000), Hardware("c", 20, 64, 256000),
         Hardware("f", 5, 48, 1500000), Hardware("g", 6, 32, 380000, 4),
         Hardware("h", 4, 64, 512000, 8)]
# No job of the queue can use these, so one that is meant for them always fits.
SPARE_NODES = ["s1", "s2"]


class Site:
    """The plain queue or, with `everything`, the hardest."""

    def __init__(self, nodes: int, everything: bool) -> None:
        self.draw, self.everything = random.Random(1), everything
        kinds = MIXED if everything else PLAIN
        self.counts = {kind: nodes * kind.percent // 100 for kind in kinds}
        self.nodes = [(f"{kind.prefix}{number + 1}", kind)
                      for kind, count in self.counts.items() for number in range(count)]

    def cluster(self) -> Cluster:
        groups = [(kind.prefix, count, kind.cores, f"RealMemory={kind.memory_mb}",
                   f"Features={kind.prefix}", f"Gres=gpu:{kind.gpus}" * bool(kind.gpus))
                  for kind, count in self.counts.items()]
        gres = "".join(f"NodeName={kind.prefix}[1-{count}] Name=gpu Count={kind.gpus}\n"
                       for kind, count in self.counts.items() if kind.gpus)
        conf = "GresTypes=gpu PreemptType=preempt/partition_prio PreemptMode=CANCEL"
        return Cluster([*groups, ("s", len(SPARE_NODES), 24)], conf * self.everything,
                       self.partitions("UP"), files={"gres.conf": gres}, plugins="stock",
                       options="default_queue_depth=100000,sched_interval=2")

    def node_list(self) -> str:
        return ",".join(f"{kind.prefix}[1-{count}]" for kind, count in self.counts.items())

    def partitions(self, state: str) -> str:
        return (f"PartitionName=DEFAULT Nodes={self.node_list()} State={state}\n"
                "PartitionName=p Default=YES PreemptMode=OFF\n"
                "PartitionName=scavenge\n"
                "PartitionName=urgent PriorityTier=2 PreemptMode=OFF\n"
                f"PartitionName=spare Nodes={','.join(SPARE_NODES)} PreemptMode=OFF")

    def chance(self, share: float) -> bool:
        return self.everything and self.draw.random() < share

    def between(self, low: int, high: int) -> int:
        """Log-uniform, with both ends."""
        value = math.exp(self.draw.uniform(math.log(low), math.log(high + 1)))
        return max(low, min(high, int(value)))

    def cores(self) -> int:
        bands = [(1, 8), (9, 36), (37, 128), (129, 1024)]
        return self.between(*self.draw.choices(bands, [70, 22, 7, 1])[0])

    def minutes(self) -> int:
        return self.between(60, 2880)

    def fillers(self) -> Iterator[Job]:
        for name, kind in self.nodes:
            preemptible, left = self.chance(0.2), kind.cores
            while left:
                cores = min(left, self.between(1, 16) if preemptible else self.cores())
                yield Job(cores, self.minutes(), 1,
                          f"nodelist={name} partition={'scavenge' if preemptible else 'p'}")
                left -= cores

    def fill(self, c: Cluster) -> None:
        c.submit_many(self.fillers())
        until(lambda: not c.count("PD"), 600, "the cluster fills")

    def reserve(self, c: Cluster) -> list[Job]:
        """Pairs of nodes for twelve hours. Returns a job for each reservation."""
        lines, jobs = [], []
        for (first, _), (second, _) in zip(self.nodes[::2], self.nodes[1::2]):
            if not self.chance(0.4):
                continue
            flags = self.draw.choice(["Flags=DAILY", "Flags=WEEKLY"]) * self.chance(0.2)
            lines.append(f"create Reservation={first} Nodes={first},{second} Users=-daemon "
                         f"StartTime=now+{self.between(49, 300)}hours Duration=720 {flags}\n")
            jobs.append(Job(self.between(1, 16), self.between(30, 700), 0, f"reservation={first}"))
        c.run("scontrol", input="".join(lines))
        return jobs

    def threaded(self) -> str:
        """Options of one task that some node could hold."""
        kind, threads = self.draw.choice(self.nodes)[1], self.between(1, 16)
        most_gb = kind.memory_mb // 1024
        memory_gb = self.between(1, min(most_gb, 2 * most_gb * threads // kind.cores))
        options = f"cpus-per-task={threads} mem={1024 * memory_gb}"
        if kind.gpus:
            separator = ":" if the_build().slurm_release < 2311 else "/"
            options += f" tres=gres{separator}gpu:{self.between(1, 4)}"
        return options + f" constraint={kind.prefix}" * self.chance(0.3)

    def job(self) -> Job:
        tasks, nodes, options = self.cores(), 0, ""
        if self.chance(0.003):
            tasks = self.between(1, 8)
            options = f"array=1-{self.between(10, 1000)}%{self.between(2, 50)}"
        elif self.chance(0.03):
            tasks = nodes = self.between(2, min(64, len(self.nodes) // 4))
            options = "exclusive=yes"
        elif self.chance(0.6):
            tasks, options = 1, self.threaded()
        if self.chance(0.3):
            excluded = self.draw.sample(self.nodes, self.between(1, 20))
            options += f" exclude={','.join(name for name, _ in excluded)}"
        return Job(tasks, self.minutes(), nodes, options + " partition=urgent" * self.chance(0.01))

"""What the placement tests share: a cluster that starts quickly, and a job's allocation."""
import re
from typing import NamedTuple

from rig import Cluster, until


class Share(NamedTuple):
    cpus: frozenset
    memory_mb: int
    gres: dict  # {"gpu": 2, "gpu:a100": 2}


def numbers(ranges):
    spans = [list(map(int, span.split("-"))) for span in ranges.split(",")]
    return [number for span in spans for number in range(span[0], span[-1] + 1)]


def hostnames(hostlist):
    return [f"{prefix}{number}"
            for prefix, ranges in re.findall(r"([^,\[]+)(?:\[(.*?)\])?", hostlist)
            for number in (numbers(ranges) if ranges else [""])]


def gres_counts(text):
    counts = {}
    for item in filter(None, re.sub(r"\(CNT:(\d+)\)", r":\1", re.sub(r"\((?!CNT).*?\)", "", text))
                       .split(",")):
        *kind, count = item.split(":")
        for name in {kind[0], ":".join(kind)} if count.isdigit() else ():
            counts[name] = counts.get(name, 0) + int(count)
    return counts


def allocation(record):
    """The shares by node, from a record of `scontrol -d show job`."""
    return {node: Share(frozenset(numbers(cpus)), int(memory), gres_counts(gres))
            for nodes, cpus, memory, gres
            in re.findall(r" Nodes=(\S+) CPU_IDs=(\S+) Mem=(\d+) GRES=(\S*)", record)
            for node in hostnames(nodes)}


def summary(record):
    return " ".join(f"{node}:{len(share.cpus)}/{share.memory_mb}/{share.gres.get('gpu', 0)}"
                    for node, share in allocation(record).items())


class Site(Cluster):
    """gres is the text of gres.conf, in which {0}/gpu0 to {0}/gpu7 stand in for devices."""

    def __init__(self, *args, gres="", **options):
        super().__init__(*args, **options)
        self.gres = gres

    def _prepare(self):
        super()._prepare()
        if self.gres:
            for number in range(8):
                (self.dir / f"gpu{number}").symlink_to("/dev/null")
            self.write("gres.conf", self.gres.format(self.dir))

    def _nodes_are_up(self):
        """Jobs start on ghosts that have not answered yet, which saves five seconds."""
        return self.alive() and bool(self.run("sinfo -h"))

    def register(self, nodes):
        """Has a slurmd tell the controller of each node's gres.conf, which a ghost cannot."""
        lines = (self.dir / "slurm.conf").read_text().splitlines()
        for at, line in enumerate(lines):
            if line.split(" ")[0].removeprefix("NodeName=") in nodes:
                lines[at] = re.sub(r"Port=\d+", f"Port={self.ports.take()}", line)
        self.write("slurmd.conf", "\n".join(lines) + "\n")
        for node in nodes:
            self.spawn(f"slurmd-{node}", "slurmd", "-D", "-N", node, "-f",
                       str(self.dir / "slurmd.conf"))
        show = f"scontrol show node {','.join(nodes)}"
        until(lambda: "SlurmdStartTime=None" not in self.run(show), 90, "the nodes register")
        for node in nodes:
            self.stop(f"slurmd-{node}", kill=True)

    def records(self, jobs):
        found = {int(re.match(r"JobId=(\d+)", line)[1]): line for line in self.run(
            "scontrol -d -o show job").splitlines() if line.startswith("JobId=")}
        return [found.get(job, "") for job in jobs]

    def shares(self, job):
        return allocation(self.run(f"scontrol -d show job {job}"))

    def place(self, options):
        """Starts a job, and returns its CPUs by node."""
        shares = self.shares(self.running(f"-t 60 {options}", seconds=20))
        return {node: len(share.cpus) for node, share in shares.items()}

    def left_to_ledger(self):
        """The jobs that were not placed as Dovetail chose."""
        found = re.findall(r"JobId=(\d+) (?:was placed by the ledger|would not start where)",
                           self.log())
        return set(map(int, found))

"""A stream of jobs on ghost nodes, with books of its own on what became of each."""
import random
import re
from typing import Container, Iterator

from .cluster import Cluster
from .shell import Failure, until

# What a cluster under a Load needs. The log of finished jobs lies in its folder.
CONF = "JobCompType=jobcomp/filetxt JobCompLoc=finished"


def _numbers(ranges: str) -> Iterator[str]:
    for span in ranges.split(","):
        first, _, last = span.partition("-")
        yield from map(str, range(int(first), int(last or first) + 1))


def _hosts(hostlist: str) -> Iterator[str]:
    for prefix, ranges in re.findall(r"([^,\[]+)(?:\[([^]]*)\])?", hostlist):
        yield from (prefix + number for number in (_numbers(ranges) if ranges else [""]))


def running_jobs(listing: str) -> list[int]:
    """Reads `scontrol -d -o show job`, and raises an error if two jobs hold the same CPU."""
    holders: dict[tuple[str, str], int] = {}
    jobs = []
    for line in listing.splitlines():
        if " JobState=RUNNING " not in line:
            continue
        jobs.append(job := int(line[len("JobId="):line.index(" ")]))
        shares = re.findall(r"\sNodes=(\S+) CPU_IDs=(\S+)", line)
        if not shares:
            raise Failure(f"job {job} runs on no CPU: {line}")
        for hostlist, cpus in shares:
            for place in ((host, cpu) for host in _hosts(hostlist) for cpu in _numbers(cpus)):
                if (other := holders.setdefault(place, job)) != job:
                    raise Failure(f"jobs {other} and {job} both hold CPU {place[1]} of {place[0]}")
    return jobs


class Load:
    """A job ends only once an audit has seen it run, so no double booking passes between two."""

    def __init__(self, cluster: Cluster, seed: int = 1) -> None:
        self.cluster, self.draw = cluster, random.Random(seed)
        self.submitted: set[int] = set()
        self.ran: set[int] = set()

    def submit(self, count: int) -> None:
        sizes = self.draw.choices([1, 2, 4, 12, 24, 48], [40, 25, 20, 10, 4, 1], k=count)
        jobs = self.cluster.submit_many((size, self.draw.randint(120, 900)) for size in sizes)
        if again := self.submitted.intersection(jobs):
            raise Failure(f"job ids were given twice: {sorted(again)}")
        self.submitted.update(jobs)

    def audit(self) -> list[int]:
        jobs = running_jobs(self.cluster.run("scontrol -d -o show job"))
        self.ran.update(self.submitted.intersection(jobs))
        return jobs

    def waiting(self) -> int:
        return len(self.submitted) - len(self.ran)

    def end_some(self, part: float) -> int:
        """Returns how many jobs were running."""
        jobs = self.audit()
        if chosen := self.draw.sample(jobs, round(part * len(jobs))):
            self.cluster.run(f"scancel -Q {' '.join(map(str, chosen))}")
        return len(jobs)

    def turn(self, count: int = 10) -> None:
        self.submit(count)
        self.end_some(0.5)

    def finish(self, seconds: float = 60, ends: Container[str] = ("CANCELLED",)) -> None:
        """Runs the queue dry. Every job must have run, and be on record as finished."""
        def left() -> str:
            return self.cluster.run("squeue -h -a -o '%i %T %r %N'")
        try:
            until(lambda: not self.end_some(1) and not left(), seconds, "the queue runs dry")
        except Failure as failure:
            raise Failure(f"{failure}\n{left()[:500]}{self.cluster.run('sinfo')}") from None
        if lost := self.submitted - self.ran:
            raise Failure(f"{len(lost)} jobs never ran: {sorted(lost)[:20]}")
        log = (self.cluster.dir / "finished").read_text()
        last = {int(job): state
                for job, state in re.findall(r"^JobId=(\d+) .* JobState=(\w+) ", log, re.M)}
        if lost := {job for job in self.submitted if last.get(job) not in ends}:
            first = [(job, last.get(job)) for job in sorted(lost)[:20]]
            raise Failure(f"{len(lost)} jobs have no record of their end: {first}")

"""Submitting and inspecting jobs with Slurm's own commands."""
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any, Iterable, NamedTuple, Union

from .build import the_build
from .shell import sh, until


class Job(NamedTuple):
    """For submit_many. tools/bulk.c has the options."""
    tasks: int
    minutes: int
    nodes: int = 0
    options: str = ""


class Commands:
    dir: Path
    env: dict[str, str]

    def attempt(self, command: str, **options: Any) -> "subprocess.CompletedProcess[str]":
        """Runs a shell command that may fail."""
        return self._sh(command, False, **options)

    def run(self, command: str, check: bool = True, **options: Any) -> str:
        """The output of a shell command."""
        return self._sh(command, check, **options).stdout

    def _sh(self, command: str, check: bool, **options: Any) -> "subprocess.CompletedProcess[str]":
        return sh(command, check, env=self.env, cwd=self.dir, **options)

    def submit(self, options: str, script: str = "sleep 600") -> int:
        wrap = shlex.quote(script)
        return int(self.run(f"sbatch --parsable -o /dev/null {options} --wrap {wrap}"))

    def submit_many(self, jobs: Iterable[Union[Job, tuple[int, int]]]) -> list[int]:
        """Submits them quickly, and returns the ids."""
        owner = f"{os.geteuid()} {os.getegid()}"
        lines = "".join(f"{job.tasks} {job.minutes} {job.nodes} {owner} - {job.options}\n"
                        for job in (Job(*each) for each in jobs))
        ids = self.run(f"{the_build().tools}/bulk", timeout=900, input=lines)
        return list(map(int, ids.split()))

    def running(self, options: str, seconds: float = 8) -> int:
        """Submits a job, and waits until it runs."""
        job = self.submit(options)
        self.expect_running(job, seconds)
        return job

    def expect_running(self, job: int, seconds: float = 8) -> None:
        until(lambda: self.job(job)["JobState"] == "RUNNING", seconds, f"job {job} starts")

    def job(self, job: int | str) -> dict[str, str]:
        """The fields of `scontrol show job`, with times in seconds since 1970."""
        first_record = self.run(f"scontrol show job {job}").split("\n\n")[0]
        return dict(re.findall(r"(\S+?)=(\S*)", first_record))

    def end(self, job: int) -> int:
        return int(self.job(job)["EndTime"])

    def count(self, state: str) -> int:
        return len(self.run(f"squeue -h -r -t {state} -o %i").split())

    def cores(self, job: int) -> dict[str, int]:
        """How many CPUs the job holds on each of its nodes."""
        held = {}
        details = self.run(f"scontrol -d show job {job}")
        for nodes, ids in re.findall(r" Nodes=(\S+) CPU_IDs=(\S+)", details):
            spans = [list(map(int, span.split("-"))) for span in ids.split(",")]
            for node in self.run(f"scontrol show hostnames '{nodes}'").split():
                held[node] = sum(span[-1] - span[0] + 1 for span in spans)
        return held

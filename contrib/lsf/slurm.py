"""What bsub asks Slurm before it submits."""
import os
import re
import subprocess
import time
from typing import NamedTuple

from . import Refusal

# The long options of sbatch and salloc, without the dashes, and their values. A switch has "".
Request = dict[str, str]

CLOCK_SLACK_SECONDS = 5


class Job(NamedTuple):
    id: str  # of the whole array, for one of its elements
    state: str
    name: str


def arguments(request: Request) -> list[str]:
    return [f"--{name}={value}" if value else f"--{name}" for name, value in request.items()]


def _run(*command: str) -> "subprocess.CompletedProcess[str]":
    # A user's own defaults would filter the answer or change its form.
    env = {name: value for name, value in os.environ.items()
           if not name.startswith(("SACCT_", "SINFO_", "SQUEUE_"))}
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="surrogateescape", env={**env, "SLURM_TIME_FORMAT": "%s"})
    except OSError as fault:
        raise Refusal(f"cannot run {command[0]}: {fault.strerror}") from None


def _lines(*command: str) -> list[str]:
    done = _run(*command)
    if done.returncode:
        raise Refusal(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout.splitlines()


def _jobs(lines: list[str]) -> list[Job]:
    rows = (re.fullmatch(r"(\d+)[^|]*\|(\w+)[^|]*\|(.*)", line) for line in lines)
    return [Job(*row.groups()) for row in rows if row]


def own_jobs() -> list[Job]:
    """Those that the controller remembers."""
    return _jobs(_lines("squeue", "--me", "--all", "--noheader", "--states=all", "-o%F|%T|%j"))


def job(job_id: str) -> list[Job]:
    """The job or the array's elements, if the controller remembers any."""
    done = _run("squeue", f"--jobs={job_id}", "--noheader", "--states=all", "-o%F|%T|%j")
    if done.returncode and "Invalid job id" not in done.stderr:
        raise Refusal(f"squeue failed: {done.stderr.strip()}")
    return _jobs(done.stdout.splitlines())


def past_jobs(selection: str) -> list[Job]:
    """From accounting. A cluster without it has none."""
    return _jobs(_run("sacct", "-XnP", "-oJobID,State,JobName", selection).stdout.splitlines())


def node_groups() -> dict[str, set[str]]:
    """Each node, with its features and partitions."""
    groups: dict[str, set[str]] = {}
    for line in _lines("sinfo", "--all", "--Node", "--noheader", "-o%N %f,%R"):
        node, _, names = line.partition(" ")
        groups.setdefault(node, set()).update(names.split(","))
    return groups


def host_names(host_list: str) -> list[str]:
    return _lines("scontrol", "show", "hostnames", host_list) if "[" in host_list else [host_list]


def dovetail_places_jobs() -> bool:
    config = dict(re.findall(r"(\w+) += (.*)", "\n".join(_lines("scontrol", "show", "config"))))
    # The overlay has the stock names, so only its folder, ahead of Slurm's own, gives it away.
    overlaid = re.search(r"/overlay/?:", config.get("PluginDir", "")) is not None
    select = config.get("SelectType", "")
    return "dovetail" in select or (overlaid and select == "select/cons_tres")


def would_start_now(request: Request) -> bool:
    done = _run("sbatch", "--test-only", *arguments(request), "--wrap=true")
    start = re.search(r"to start at (\d+) ", done.stderr)
    return start is not None and int(start[1]) <= time.time() + CLOCK_SLACK_SECONDS

"""Running commands, and waiting for things."""
import os
import subprocess
import time
from typing import Any, Callable, Optional, TypeVar

T = TypeVar("T")
MOST_SLOWDOWN = 6


class Failure(AssertionError):
    """A command failed, or the cluster did not do what was expected of it."""


def sh(command: str, check: bool = True, timeout: float = 120,
       **options: Any) -> "subprocess.CompletedProcess[str]":
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(command, shell=True, text=True, capture_output=True, timeout=timeout,
                          **options)
    if check and done.returncode:
        output = (done.stderr or done.stdout).strip()
        raise Failure(f"{command}: exit {done.returncode}: {output[-2000:]}")
    return done


def slowdown() -> float:
    """How many times longer than on an idle machine things may take now."""
    return min(1 + 2 * os.getloadavg()[0] / len(os.sched_getaffinity(0)), MOST_SLOWDOWN)


def until(probe: Callable[[], Optional[T]], seconds: float, what: str) -> T:
    """The first true value that probe returns. `what` says in the error what never happened.

    The seconds are those of an idle machine. There they are short enough to tell a scheduler that
    reacts from one that is covered for by Slurm's periodic loops.
    """
    began = time.monotonic()
    while True:
        waited = time.monotonic() - began
        if value := probe():
            return value
        if waited > seconds * slowdown():
            raise Failure(f"not within {waited:.0f} s: {what}")
        # Most probes start a program, and on a busy machine those would slow what they wait for.
        time.sleep(min(0.5, 0.05 + waited / 8))

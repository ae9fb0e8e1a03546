"""Running commands, and waiting for things."""
import subprocess
import time
from typing import Any, Callable, Optional, TypeVar

T = TypeVar("T")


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


def until(probe: Callable[[], Optional[T]], seconds: float, what: str) -> T:
    """The first true value that probe returns. `what` says in the error what never happened."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise Failure(f"not within {seconds} s: {what}")
        time.sleep(0.1)
    return value

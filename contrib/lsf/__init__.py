"""LSF's bsub, translated for Slurm."""
import sys


class Refusal(Exception):
    """The job is not submitted, and the message says why."""


def note(text: str) -> None:
    """Tells of a wish that Slurm cannot follow, and without which the job still runs right."""
    print(f"bsub: note: {text}", file=sys.stderr)

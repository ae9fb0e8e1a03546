"""-w: LSF's conditions on other jobs, as Slurm's --dependency."""
import functools
import re
from typing import Optional

from . import Refusal, logic, slurm

KINDS = {"done": "afterok", "post_done": "afterok", "ended": "afterany", "exit": "afternotok",
         "started": "after", "numdone": "afterok", "numended": "afterany"}
CONDITION = re.compile(r"""(?P<kind>\w+) \s* \( \s* (?P<job>"[^"]*"|'[^']*'|[^,]+?) \s*
                           (?P<all>,\s*\*\s*)? \)""", re.VERBOSE)


@functools.cache
def _own_jobs() -> tuple[list[slurm.Job], list[slurm.Job]]:
    """Those in the controller, and those that it has forgotten. LSF remembers for an hour."""
    live = slurm.own_jobs()
    ids = {job.id for job in live}
    return live, [job for job in slurm.past_jobs("--starttime=now-1hour") if job.id not in ids]


def _find(name: str, is_id: bool) -> tuple[list[slurm.Job], list[slurm.Job]]:
    def matches(job: slurm.Job) -> bool:
        if is_id:
            return job.id == name
        return job.name.startswith(name[:-1]) if name.endswith("*") else job.name == name
    live, past = (list(filter(matches, jobs)) for jobs in _own_jobs())
    if is_id and not live:  # It may be another user's, or older.
        live = slurm.job(name)
        past = [] if live else slurm.past_jobs(f"--jobs={name}")
    if not live and not past:
        raise Refusal(f"-w: no job {'has the id' if is_id else 'of yours is named'} '{name}'")
    return live, past


def _waits(condition: str) -> Optional[list[str]]:
    """What Slurm must wait for. None if the condition can no longer come true."""
    match = CONDITION.fullmatch(condition if "(" in condition else f"done({condition})")
    if (not match or condition.startswith("!") or match["kind"].lower() not in KINDS
            or bool(match["all"]) != match["kind"].lower().startswith("num")):
        raise Refusal(f"-w '{condition}' is not supported; use done(JOB), ended(JOB), exit(JOB) "
                      "or started(JOB)")
    kind = KINDS[match["kind"].lower()]
    name, _, element = match["job"].strip("\"'").partition("[")
    if element == "*]" and kind == "afterok":
        kind, suffix = "aftercorr", ""
    elif not element or re.fullmatch(r"\d+\]", element):
        suffix = element and f"_{element[:-1]}"
    else:
        raise Refusal(f"-w '{condition}' is not supported; name a whole array, one element, "
                      "or done(ARRAY[*])")
    live, past = _find(name, re.match(r"\d+($|\[)", match["job"]) is not None)
    if suffix:
        past = [job for whole in {job.id for job in past}
                for job in slurm.past_jobs(f"--jobs={whole}{suffix}")]
    failed = {job.id for job in past if job.state != "COMPLETED"}
    if kind in ("afterok", "aftercorr") and failed:
        return None
    if kind == "afternotok" and failed != {job.id for job in past}:
        return None
    return [f"{kind}:{job_id}{suffix}" for job_id in dict.fromkeys(job.id for job in live)]


def dependency(expression: str) -> str:
    """Empty if the expression is true already."""
    possible = []
    for conditions in logic.alternatives(expression):
        waits = list(map(_waits, conditions))
        if None not in waits:
            possible.append([wait for some in waits for wait in some or ()])
    if not possible:
        raise Refusal(f"-w '{expression}' can never come true: the job has ended otherwise")
    if [] in possible:
        return ""
    if len(possible) == 1:
        return ",".join(possible[0])
    if any(len(waits) > 1 for waits in possible):
        raise Refusal(f"-w '{expression}': Slurm waits for all jobs or for any one, not for a mix")
    return "?".join(waits[0] for waits in possible)

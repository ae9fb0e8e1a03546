"""From LSF's options to Slurm's."""
import os
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Optional

from . import Refusal, note, resources, script, slurm
from .dependency import dependency
from .options import INTERACTIVE, WITHOUT_EFFECT, Options

RENAMED = {"-G": "account", "-sla": "qos", "-U": "reservation", "-u": "mail-user"}
SWITCHES = {"-H": "hold", "-x": "exclusive", "-r": "requeue", "-rn": "no-requeue"}
MAIL = {"-B": "BEGIN", "-N": "END", "-Ne": "FAIL"}
# The flag, its twin that overwrites, the shell's redirection, and the suffix of a file in a folder.
STREAMS = {"output": ("-o", "-oo", "1>", ".out"), "error": ("-e", "-eo", "2>", ".err")}
DAYS_TO_ANY_DATE = 8 * 366  # February 29 can be that far away


@dataclass
class Job:
    request: slurm.Request
    steps: list[str]  # for the shell, before the user's own
    needs_dovetail: Optional[str]


def _time_limit(value: str) -> str:
    match = re.fullmatch(r"(?:([0-9]{1,6}):)?([0-9]{1,8})", value.strip())
    minutes = int(match[1] or 0) * 60 + int(match[2]) if match else 0
    if minutes == 0:
        raise Refusal(f"-W takes MINUTES or HOURS:MINUTES above zero, not '{value}'")
    return str(minutes)


def begin_time(value: str, now: datetime) -> str:
    """The next time that fits, as in LSF."""
    if re.fullmatch(r"(((\d{4}:)?\d\d?:)?\d\d?:)?([01]?\d|2[0-3]):[0-5]?\d", value.strip()):
        *date, hour, minute = map(int, value.split(":"))
        first = datetime(max(date[0], 1), 1, 1) if len(date) == 3 else now
        for days in range(365 + (first.year % 4 == 0) if len(date) == 3 else DAYS_TO_ANY_DATE):
            when = first.replace(hour=hour, minute=minute, second=0) + timedelta(days)
            fits = [when.year, when.month, when.day][3 - len(date):] == date
            if fits and when > now - timedelta(minutes=1):
                return when.strftime("%Y-%m-%dT%H:%M")
    raise Refusal(f"-b takes a coming time as [[[YEAR:]MONTH:]DAY:]HOUR:MINUTE, not '{value}'")


def _name(value: str) -> slurm.Request:
    array = re.fullmatch(r"(.*)\[([-0-9,: ]+)\](%[0-9]+)?", value)
    if not array:
        return {"job-name": value}
    return {"job-name": array[1], "array": array[2].replace(" ", "") + (array[3] or "")}


def _plain_options(given: dict[str, str]) -> slurm.Request:
    request = {name: given[flag] for flag, name in RENAMED.items() if flag in given}
    if "-P" in given:
        request["wckey" if "-G" in given else "account"] = given["-P"]
    if "-W" in given:
        request["time"] = _time_limit(given["-W"])
    if "-J" in given:
        request.update(_name(given["-J"]))
    if "-q" in given:
        request["partition"] = ",".join(given["-q"].split())
    if "-b" in given:
        request["begin"] = begin_time(given["-b"], datetime.now())
    if "-w" in given:
        request["dependency"] = dependency(given["-w"])
    if "-ti" in given:
        request["kill-on-invalid-dep"] = "yes"
    request["mail-type"] = ",".join(kind for flag, kind in MAIL.items() if flag in given)
    request = {name: value for name, value in request.items() if value}
    return {**request, **{name: "" for flag, name in SWITCHES.items() if flag in given}}


def _slurm_pattern(pattern: str, is_array: bool) -> str:
    meanings = {"%J": "%A", "%I": "%a"} if is_array else {"%J": "%j", "%I": "0"}
    return re.sub(r"%[JI]?", lambda match: meanings.get(match[0], "%%"), pattern)


def _add_files(job: Job, given: dict[str, str], interactive: bool) -> None:
    is_array, folder = "array" in job.request, given.get("-cwd", "")
    files = [("input", "0<", given["-i"], True)] if "-i" in given else []
    for name, (append, overwrite, redirection, suffix) in STREAMS.items():
        if pattern := given.get(append) or given.get(overwrite):
            if os.path.isdir(os.path.join(folder, pattern)):
                pattern = os.path.join(pattern, ("%J.%I" if is_array else "%J") + suffix)
            appends = append in given
            files.append((name, redirection + ">" * appends, pattern, not appends))
    made_later = re.search("%[JI]", folder) is not None
    if made_later:
        job.steps.append("mkdir -p -- {0} && cd -- {0} || exit".format(script.path(folder)))
    elif folder:
        job.request["chdir"] = folder
    # Slurm drops a backslash from a name, and then expands no %. So the job opens such files.
    if interactive or made_later or any("\\" in pattern for _, _, pattern, _ in files):
        redirections = [redirection + script.path(pattern) for _, redirection, pattern, _ in files]
        patterns = {name: pattern for name, _, pattern, _ in files}
        if "output" in patterns and patterns.get("error", patterns["output"]) == patterns["output"]:
            redirections.append("2>&1")
        if "output" in patterns and not interactive:
            job.request["output"] = "/dev/null"
        job.steps += [f"exec {' '.join(redirections)} || exit"] * bool(files)
        return
    job.request.update({name: _slurm_pattern(pattern, is_array) for name, _, pattern, _ in files})
    if any(name != "input" for name, _, _, _ in files):
        # Slurm has one mode for both files, and appending loses nothing.
        job.request["open-mode"] = "truncate" if all(file[3] for file in files) else "append"


def _task_range(value: str) -> tuple[int, int]:
    least, comma, most = value.partition(",")
    counts = resources.count(least, "-n"), resources.count(most if comma else least, "-n")
    if counts[0] > counts[1]:
        raise Refusal(f"-n takes CORES or LEAST,MOST, not '{value}'")
    return counts


def _sized(needs: resources.Resources, tasks: int) -> slurm.Request:
    # An LSF slot is a core, where Slurm would put a task on each hardware thread.
    return {"ntasks": str(tasks), "threads-per-core": "1", **resources.as_request(needs, tasks)}


def _tasks(least: int, most: int, needs: resources.Resources, request: slurm.Request) -> int:
    """Slurm takes one number. So it is the largest that could start now, or else the least."""
    step = needs.span.get("block", needs.span.get("ptile", 1))
    counts = range(-(-least // step) * step, most + 1, step)
    smallest = counts[0] if counts and (least > step or "block" in needs.span) else least
    if least == most or request.keys() & {"array", "begin", "dependency", "hold"}:
        return smallest
    low, high = -1, len(counts) - 1
    tried = high
    while low < high:
        if slurm.would_start_now({**request, **_sized(needs, counts[tried])}):
            low = tried
        else:
            high = tried - 1
        tried = (low + high + 1) // 2
    return counts[low] if low >= 0 else smallest


def _needs(options: Options, given: dict[str, str], tasks: int) -> resources.Resources:
    needs = resources.Resources()
    if "-gpu" in given:
        resources.read_gpus(needs, given["-gpu"])
    resources.read_requirements(needs, [value for flag, value in options if flag == "-R"])
    if "-M" in given:
        resources.read_memory_limit(needs, given["-M"], tasks)
    if "-m" in given:
        resources.read_hosts(needs, given["-m"])
    return needs


def _latest(options: Options) -> dict[str, str]:
    """Of two options that say the same thing, the later counts."""
    twins = {"-oo": "-o", "-eo": "-e", "-rn": "-r"}
    return dict({twins.get(flag, flag): (flag, value) for flag, value in options}.values())


def translate(options: Options, has_sbatch_lines: bool) -> Job:
    given = _latest(options)
    for flag in given.keys() & WITHOUT_EFFECT:
        note(f"{flag} has no effect")
    least, most = _task_range(given.get("-n", "1"))
    needs = _needs(options, given, least)
    request = _plain_options(given)
    if "-nnodes" in given:
        nodes = resources.count(given["-nnodes"], "-nnodes")
        request.update(nodes=str(nodes), exclusive="")
        if "-n" not in given:
            least = most = nodes * needs.span.get("ptile", 1)
    tasks = _tasks(least, most, needs, request)
    sized = _sized(needs, tasks)
    if has_sbatch_lines and given.keys().isdisjoint(("-n", "-nnodes")):
        del sized["ntasks"]
    job = Job({**sized, **request}, script.variables("array" in request),
              resources.only_dovetail_obeys(needs, tasks))
    _add_files(job, given, not given.keys().isdisjoint(INTERACTIVE))
    return job

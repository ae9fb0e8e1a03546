"""-R, -M, -gpu and -m: what a job needs of its nodes."""
import math
import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from . import Refusal, logic, note, slurm

MEGABYTES = {"k": 1 / 1024, "m": 1, "g": 1024, "t": 1024 ** 2}
GPU_COUNTS = ("ngpus", "ngpus_physical", "ngpus_excl_p", "ngpus_excl_t", "ngpus_shared")
# A Slurm job has its GPUs to itself, near its cores where that is possible.
GPU_MODES = ("mode", "j_exclusive", "aff", "block", "gpack", "gvendor")
SECTION = re.compile(r"(?:&&\s*)?\b(select|span|rusage|affinity|order|same|cu)\s*"
                     r"\[((?:[^][]|\[[^][]*\])*)\](?:\s*&&)?", re.IGNORECASE)


class Amount(NamedTuple):
    size: float
    per: str  # core, task, host or job


@dataclass
class Resources:
    span: dict[str, int] = field(default_factory=dict)
    full_nodes: bool = False
    cores_per_task: int = 1
    memory_mb: Optional[Amount] = None
    host_memory_mb: float = 0
    tmp_mb: float = 0
    gpus: Optional[Amount] = None
    gpu_model: str = ""
    features: str = ""
    only_host: str = ""
    excluded: set[str] = field(default_factory=set)


def count(text: str, what: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text.strip()):
        raise Refusal(f"{what} takes a whole number above zero, not '{text}'")
    return int(text)


def megabytes(text: str, what: str) -> float:
    match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]*)?)\s*(?:([kmgt])b?)?", text.strip().lower())
    if not match or float(match[1]) == 0:
        raise Refusal(f"{what} takes a size above zero, such as 500 or 4GB, not '{text}'")
    unit = match[2] or os.environ.get("LSF_UNIT_FOR_LIMITS", "MB")[:1].lower()
    if unit not in MEGABYTES:
        raise Refusal("LSF_UNIT_FOR_LIMITS must be KB, MB, GB or TB")
    return float(match[1]) * MEGABYTES[unit]


def _pairs(text: str) -> list[tuple[str, str]]:
    parts = (part.partition("=") for part in re.split("[,:]", re.sub(r"\s", "", text)) if part)
    return [(key.lower(), value) for key, _, value in parts]


def _split_per(value: str, usual: str, allowed: tuple[str, ...]) -> tuple[str, str]:
    size, slash, per = value.lower().partition("/")
    if slash and per not in allowed:
        raise Refusal(f"'{value}' may end in /{' or /'.join(allowed)}")
    return size, per or usual


def _gpu_count(value: str, what: str) -> Amount:
    size, per = _split_per(value, "host", ("host", "task"))
    return Amount(count(re.sub(r"\.0*$", "", size), what), per)


def _read_span(needs: Resources, text: str) -> None:
    for key, value in _pairs(text):
        if key not in ("ptile", "block", "hosts"):
            raise Refusal(f"span[{text}] is not supported; use ptile=X, block=X or hosts=1")
        if (key, value) != ("hosts", "-1"):  # LSF's way to say that any layout will do
            needs.span[key] = count(value, f"span[{key}=]")


def _read_rusage(needs: Resources, text: str) -> None:
    for key, value in _pairs(text):
        if key == "mem":
            size, per = _split_per(value, "core", ("host", "job", "task"))
            needs.memory_mb = Amount(megabytes(size, "rusage[mem=]"), per)
        elif key == "tmp":
            needs.tmp_mb = megabytes(value, "rusage[tmp=]")
        elif key in GPU_COUNTS:
            needs.gpus = _gpu_count(value, f"rusage[{key}=]")
        elif key not in ("duration", "decay"):  # Slurm reserves for the whole run
            raise Refusal(f"rusage[{text}] is not supported; use mem, tmp or ngpus_physical")


def _read_affinity(needs: Resources, text: str) -> None:
    match = re.fullmatch(r"(?:core|thread)\((\d+)\)(:.*)?", re.sub(r"\s", "", text.lower()))
    if not match:
        raise Refusal(f"affinity[{text}] is not supported; use affinity[core(X)]")
    needs.cores_per_task = count(match[1], "affinity[core()]")
    if match[2]:
        note(f"{match[2][1:]} has no effect; srun binds tasks")


def _feature(condition: str) -> Optional[str]:
    match = re.fullmatch(r"(?:(?:model|type)\s*==?\s*)?['\"]?([A-Za-z_][\w.-]*)['\"]?", condition)
    return match[1] if match else None


def _read_condition(needs: Resources, condition: str) -> None:
    """One that is no feature, and must hold whichever features a node has."""
    name, sign, value = re.split(r"([!=<>]+|$)", re.sub(r"[\s'\"]", "", condition), maxsplit=1)
    name = name.lower()
    if name == "fullnode" and not sign:
        needs.full_nodes = True
    elif name in ("mem", "maxmem") and sign in (">", ">="):
        needs.host_memory_mb = megabytes(value, f"select[{name}]")
    elif name in ("tmp", "maxtmp") and sign in (">", ">="):
        needs.tmp_mb = max(needs.tmp_mb, megabytes(value, f"select[{name}]"))
    elif name == "hname" and sign == "!=":
        needs.excluded.add(value)
    elif name == "hname" and sign in ("=", "=="):
        needs.only_host = value
    elif (name, sign) in (("", "!"), ("model", "!="), ("type", "!=")) and _feature(value):
        needs.excluded.update(node for node, groups in slurm.node_groups().items()
                              if value in groups)
    elif name == "type" and value in ("any", "local"):
        pass
    elif (name, sign, value) != ("ngpus", ">", "0") or not needs.gpus:
        raise Refusal(f"select[{condition}] is not supported; use features, hname, mem>X or tmp>X")


def _read_select(needs: Resources, text: str) -> None:
    def is_feature(condition: str) -> bool:
        return (_feature(condition) or "any").lower() not in ("any", "local", "fullnode")
    alternatives = logic.alternatives(text)
    others = [sorted({c for c in conditions if not is_feature(c)}) for conditions in alternatives]
    if any(conditions != others[0] for conditions in others):
        raise Refusal(f"select[{text}] is not supported; only features can be joined by ||")
    for condition in others[0]:
        _read_condition(needs, condition)
    sets = ["&".join(_feature(c) or "" for c in conditions if is_feature(c))
            for conditions in alternatives]
    if all(sets):
        needs.features = "|".join(f"({s})" if "&" in s and len(sets) > 1 else s for s in sets)


def read_requirements(needs: Resources, texts: list[str]) -> None:
    """Those of several -R add up. What stands outside any section is a selection."""
    selections = []
    for text in texts:
        for name, body in SECTION.findall(text):
            if name.lower() == "select":
                selections.append(body)
            elif read := {"span": _read_span, "rusage": _read_rusage,
                          "affinity": _read_affinity}.get(name.lower()):
                read(needs, body)
            else:
                note(f"{name}[{body}] has no effect")
        for rest in SECTION.sub("\0", text).split("\0"):
            if re.search(r"[][{}]", rest):
                raise Refusal(f"-R '{rest.strip()}' is not supported; use select[...], "
                              "rusage[...], span[...], affinity[core(X)] or fullnode")
            selections.append(rest)
    if selections := [text.strip() for text in selections if text.strip()]:
        _read_select(needs, selections[0] if len(selections) == 1
                     else " && ".join(f"({text})" for text in selections))


def read_gpus(needs: Resources, text: str) -> None:
    needs.gpus = Amount(1, "host")
    for key, value in _pairs("" if text.strip() == "-" else text):
        if key == "num":
            needs.gpus = _gpu_count(value, "-gpu num=")
        elif key == "gmodel":
            needs.gpu_model = value
        elif key not in GPU_MODES and (key, value.lower()) != ("mps", "no"):
            raise Refusal(f"-gpu {key}={value} is not supported; use num=X and gmodel=TYPE")


def read_hosts(needs: Resources, text: str) -> None:
    """LSF's hosts are candidates, where Slurm's --nodelist names hosts that the job must have."""
    words = [re.sub(r"\+\d*$", "", word) for word in text.split()]
    if not words or any(word.endswith("!") for word in words):
        raise Refusal(f"-m takes the names of hosts, features or partitions, not '{text}'")
    if "others" in words:
        note("-m with 'others' has no effect")
        return
    groups = slurm.node_groups()
    allowed = set()
    for name in (name for word in words for name in slurm.host_names(word)):
        named = [name] if name in groups else [node for node in groups if name in groups[node]]
        if not named:
            raise Refusal(f"-m: '{name}' is no host, feature or partition")
        allowed.update(named)
    needs.excluded.update(groups.keys() - allowed)


def read_memory_limit(needs: Resources, text: str, tasks: int) -> None:
    """In Slurm a job's reservation is its limit too."""
    limit_mb = megabytes(text, "-M")
    if needs.memory_mb is None:
        needs.memory_mb = Amount(limit_mb, "task")
        return
    size, per = needs.memory_mb
    if limit_mb > size * {"core": tasks * needs.cores_per_task, "task": tasks}.get(per, 1):
        note(f"-M {text} has no effect; the job is limited to what rusage[mem=] reserves")


def _has_rest(needs: Resources, tasks: int) -> bool:
    """With --ntasks-per-node, Slurm would tell such a job a wrong SLURM_TASKS_PER_NODE."""
    return tasks % min(needs.span.get("ptile", 1), tasks) != 0


def _layout(needs: Resources, tasks: int) -> slurm.Request:
    """Slurm's own options still hold after a site has gone back to the stock plugins."""
    request, span = {}, needs.span
    if "ptile" in span:
        request["nodes"] = str(math.ceil(tasks / span["ptile"]))
        if not _has_rest(needs, tasks):
            request["ntasks-per-node"] = str(min(span["ptile"], tasks))
    if "hosts" in span:
        request["nodes"] = str(span["hosts"])
    elif needs.only_host or span.get("block") == tasks:
        request["nodes"] = "1"
    # LSF's span counts tasks, and Dovetail's counts cores.
    parts = [f"{key}={size * (1 if key == 'hosts' else needs.cores_per_task)}"
             for key, size in span.items() if key != "hosts" or size == 1]
    words = [f"span[{','.join(parts)}]"] * bool(parts) + ["fullnode"] * needs.full_nodes
    if words:
        request["comment"] = " ".join(words)
    return request


def only_dovetail_obeys(needs: Resources, tasks: int) -> Optional[str]:
    """The part of the layout for which Slurm has no option."""
    if needs.full_nodes:
        return "fullnode"
    if _has_rest(needs, tasks):
        return f"span[ptile={needs.span['ptile']}] with {tasks} tasks, which leaves a rest,"
    block = needs.span.get("block", 1)
    fixed = needs.span.get("hosts") == 1 or needs.span.get("ptile", 1) % block == 0
    return None if tasks % block == 0 and (fixed or block == tasks) else f"span[block={block}]"


def _memory(needs: Resources, tasks: int) -> slurm.Request:
    if needs.memory_mb is None:
        return {"mem": f"{math.ceil(needs.host_memory_mb)}M"} if needs.host_memory_mb else {}
    size, per = needs.memory_mb
    if per == "host" or (per == "job" and (tasks == 1 or needs.span.get("hosts") == 1)):
        return {"mem": f"{math.ceil(size)}M"}
    cores = {"core": 1, "task": needs.cores_per_task, "job": needs.cores_per_task * tasks}[per]
    return {"mem-per-cpu": f"{math.ceil(size / cores)}M"}


def as_request(needs: Resources, tasks: int) -> slurm.Request:
    request = {**_layout(needs, tasks), **_memory(needs, tasks)}
    if needs.gpus:
        gpus = ":".join(filter(None, [needs.gpu_model, str(needs.gpus.size)]))
        per_task = needs.gpus.per == "task"
        request.update({"gpus-per-task": gpus} if per_task else {"gres": f"gpu:{gpus}"})
    optional = {"cpus-per-task": str(needs.cores_per_task) if needs.cores_per_task > 1 else "",
                "tmp": f"{math.ceil(needs.tmp_mb)}M" if needs.tmp_mb else "",
                "constraint": needs.features, "nodelist": needs.only_host,
                "exclude": ",".join(sorted(needs.excluded))}
    return {**request, **{name: value for name, value in optional.items() if value}}

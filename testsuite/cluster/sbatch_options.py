"""Random geometries of jobs, as options of sbatch."""


def draw_options(draw):
    options = {}

    def maybe(chance, name, *values):
        if draw.random() < chance:
            options[name] = draw.choice(values)

    def gpus(*counts):
        return [f"{kind}{count}" for kind in ("", "", "a100:", "v100:") for count in counts]

    small = draw.random() < 0.35
    maybe(0.7, "ntasks", *([1, 2, 3, 4, 6, 8] if small else
                           [1, 2, 5, 7, 12, 16, 24, 25, 30, 36, 41, 48, 50, 72, 100, 192, 200]))
    maybe(0.4, "nodes", 1, 2, 3, "1-2", "2-3", *([] if small else [4, "2-6"]))
    maybe(0.2, "ntasks-per-node", 1, 2, 4, *([] if small else [7, 12, 24, 32]))
    maybe(0.35, "cpus-per-task", 1, 2, 3, 4, 6, 9)
    maybe(0.08, "threads-per-core", 1, 2)
    maybe(0.08, "ntasks-per-core", 1, 2)
    maybe(0.04, "hint", "nomultithread")
    maybe(0.05, "mincpus", 2, 8, 30)
    maybe(0.05, "distribution", "cyclic", "block:block", "plane=4")
    for flag, chance in [("exclusive", 0.1), ("spread-job", 0.03), ("use-min-nodes", 0.03),
                         ("overcommit", 0.03), ("contiguous", 0.01)]:
        maybe(chance, flag, None)
    maybe(0.01, "ntasks-per-socket", 2, 8)
    maybe(0.01, "sockets-per-node", 2)
    if small:
        maybe(1, *draw.choice([("gres", *(f"gpu:{each}" for each in gpus(1, 2, 4))),
                               ("gpus-per-node", *gpus(1, 2, 3)), ("gpus-per-task", *gpus(1, 2)),
                               ("gpus", *gpus(1, 2, 3, 4, 5, 6, 8))]))
        maybe(0 if "cpus-per-task" in options else 0.25, "cpus-per-gpu", 1, 3, 6)
        maybe(0.15, "gres-flags", "enforce-binding", "disable-binding")
        maybe(0.02, "ntasks-per-gpu", 1, 2)
    maybe(0.55, *draw.choice([("mem", 0, 500, 64000, 190000, 250000),
                              ("mem-per-cpu", 100, 4000, 7000, 12000),
                              *[("mem-per-gpu", 8000, 60000)] * small]))
    return options


def spelled(options):
    return " ".join(f"--{name}" if value is None else f"--{name}={value}"
                    for name, value in options.items())


def shortfalls(options, shares, node_cpus):
    """The options that the allocation does not meet. node_cpus are the sizes of whole nodes."""
    per_task = options.get("cpus-per-task", 1)
    nodes = [int(count) for count in str(options.get("nodes", "1-99")).split("-")]
    tasks = options.get("ntasks", len(shares) * options.get("ntasks-per-node", 1))
    cpus = [len(share.cpus) for share in shares.values()]
    gpus = [share.gres.get("gpu", 0) for share in shares.values()]
    memory = [share.memory_mb for share in shares.values()]
    slots = [min(count // per_task, options.get("ntasks-per-node", count)) for count in cpus]

    def lacks_gpus(value, total, times=1):
        *kind, count = str(value).split(":")
        kind = kind if {"gpu", "shard", "mps"} & set(kind) else ["gpu", *kind]
        held = [share.gres.get(":".join(kind), 0) for share in shares.values()]
        return total(held) < int(count) * times

    lacks = {
        "nodes": lambda _: not nodes[0] <= len(shares) <= nodes[-1],
        "mincpus": lambda least: min(cpus) < least,
        "exclusive": lambda _: any(count not in node_cpus for count in cpus),
        "mem": lambda mb: min(memory) < (mb or 190000),
        "mem-per-cpu": lambda mb: sum(memory) < mb * tasks * per_task,
        "mem-per-gpu": lambda mb: any(held < mb * count for held, count in zip(memory, gpus)),
        "cpus-per-gpu": lambda each: any(held < each * count for held, count in zip(cpus, gpus)),
        "gres": lambda value: lacks_gpus(value, min),
        "gpus-per-node": lambda value: lacks_gpus(value, min),
        "gpus": lambda value: lacks_gpus(value, sum),
        "gpus-per-task": lambda value: lacks_gpus(value, sum, tasks),
    }
    found = {name for name, value in options.items() if name in lacks and lacks[name](value)}
    return found | ({"ntasks"} if sum(slots) < tasks and "overcommit" not in options else set())

"""Random sbatch options go to stock Slurm and to us. What it starts we start, with no less.

PLACEMENT_JOBS=N tries N combinations on each site and prints the counts (run pytest with -s).
PLACEMENT_SEED picks other combinations.
"""
import contextlib
import os
import random
import re
from collections import Counter

import pytest

from placement_site import Site, allocation, summary
from rig import PLUGINS, until
from sbatch_options import draw_options, shortfalls, spelled
from testbed.shell import Failure

JOBS = int(os.environ.get("PLACEMENT_JOBS", 24))
SEED = os.environ.get("PLACEMENT_SEED", "1")

# A lane is a partition with these nodes. It gets one job at a time, so jobs do not meet.
LANE = [("a", 3, 24, ""), ("b", 2, 36, "RealMemory=380000"), ("t", 2, 16, "ThreadsPerCore=2"),
        ("g", 1, 24, "Gres=gpu:v100:4"), ("h", 1, 36, "Gres=gpu:a100:4"),
        ("m", 1, 16, "ThreadsPerCore=2 Gres=gpu:a100:2,gpu:v100:2")]
NODE_CPUS = {24, 32, 36}
# Every third lane is partly in use. There a job may wait for its shape.
BUSY = ["a1 -n7", "b1 -n20", "t1 -n6", "g1 -n5 --gres=gpu:1", "h1 -n20 --gres=gpu:1"]
# The type and the cores of each pair of GPUs.
BINDING = {"g": [("v100", "0-11"), ("v100", "12-23")], "h": [("a100", "0-17"), ("a100", "18-35")],
           "m": [("a100", "0-7"), ("v100", "8-15")]}


def gres_conf(lanes, bound):
    return "".join(f"NodeName=l{lane}{kind}1 Name=gpu Type={model} {f'Cores={cores} ' * bound}"
                   f"File={{0}}/gpu[{2 * pair}-{2 * pair + 1}]\n"
                   for lane in range(lanes) for kind, pairs in BINDING.items()
                   for pair, (model, cores) in enumerate(pairs))


class Lanes(Site):
    def __init__(self, parameters, bound, plugins):
        self.lanes = min(JOBS // 4, 24) or 1
        nodes = [(f"l{lane}{kind}", *rest) for lane in range(self.lanes) for kind, *rest in LANE]
        partitions = "\n".join(
            f"PartitionName=l{lane} Nodes="
            + ",".join(f"l{lane}{kind}[1-{count}]" for kind, count, *_ in LANE)
            for lane in range(self.lanes))
        super().__init__(nodes, f"SelectTypeParameters={parameters} GresTypes=gpu MinJobAge=2",
                         partitions, plugins=plugins, gres=gres_conf(self.lanes, bound),
                         options="batch_sched_delay=0,sched_min_interval=100000,sched_interval=1")

    def set_up(self):
        self.register([f"l{lane}{kind}1" for lane in range(self.lanes) for kind in BINDING])
        busy = [self.submit(f"-t 600 -p l{lane} -N1 --mem=9000 -w l{lane}{job}")
                for lane in range(2, self.lanes, 3) for job in BUSY]
        until(lambda: self.count("R") == len(busy), 30, "the lanes are in use")

    def offer(self, combinations):
        """Each job's id, or 0 if it was refused."""
        until(lambda: not self.run("squeue -h -n try"), 30, "the last jobs leave")
        script = "".join(f"sbatch --parsable -J try -t 10 -o /dev/null -p l{lane} {spelled(each)} "
                         "--wrap true || echo 0\n" for lane, each in enumerate(combinations))
        return list(map(int, self.run(script).split()))

    def outcome(self, jobs, expected=None):
        """Each job's record, once it has had its chance. Cancels the jobs."""
        def settled():
            waiting = dict(line.split()[:2] for line in self.run(
                "squeue -h -t PD -o '%i %r,%S'").splitlines())
            if expected is None:
                # The second is what a stock controller's main loop can say without accounting.
                return not any(state.startswith(("None", "InvalidAccount"))
                               for state in waiting.values())
            return not any(str(job) in waiting and (lane % 3 != 2 or "N/A" in waiting[str(job)])
                           for lane, job in enumerate(jobs) if expected[lane])
        with contextlib.suppress(Failure):
            until(settled, 10, "the jobs start")
        records = self.records(jobs)
        self.run("scancel -n try")
        return records


def fault_in(options, theirs, ours, lane):
    if not (shares := allocation(ours)):
        planned = lane % 3 == 2 and re.search(r"StartTime=\d", ours)
        return None if planned else "waits with " + re.search(r"Reason=\S+", ours)[0]
    lacking = (shortfalls(options, shares, NODE_CPUS)
               - shortfalls(options, allocation(theirs), NODE_CPUS))
    return f"falls short of {sorted(lacking)}" if lacking else None


def is_beyond_model(options):
    """By the list in doc/placement.md."""
    return "overcommit" in options and bool({"gpus-per-task", "ntasks-per-gpu"} & set(options)
                                            or {"gpus", "cpus-per-gpu"} <= set(options))


@pytest.mark.parametrize("parameters, bound", [
    ("CR_Core_Memory", True), ("CR_CPU_Memory", False), ("CR_Socket", False),
    *(pytest.param(parameters, False, marks=pytest.mark.slow)
      for parameters in ("CR_Core_Memory", "CR_Core", "CR_CPU", "CR_Socket_Memory"))])
def test_what_stock_starts_we_start_with_no_less(parameters, bound):
    draw = random.Random(f"{SEED} {parameters} {bound}")
    combinations = [draw_options(draw) for _ in range(JOBS)]
    counts, faults, started = Counter(submitted=JOBS), [], {}
    with Lanes(parameters, bound, "stock") as stock, Lanes(parameters, bound, PLUGINS) as us:
        stock.set_up()
        us.set_up()
        for first in range(0, JOBS, us.lanes):
            batch = combinations[first:first + us.lanes]
            their_jobs, our_jobs = stock.offer(batch), us.offer(batch)
            theirs = stock.outcome(their_jobs)
            ours = zip(our_jobs, us.outcome(our_jobs, [allocation(record) for record in theirs]))
            for lane, (options, their, (job, our)) in enumerate(zip(batch, theirs, ours)):
                line = f"{spelled(options)}: stock [{summary(their)}], ours [{summary(our)}]"
                if their and not our:
                    faults.append(f"refused: {line}")
                elif allocation(their):
                    counts["stock started"] += 1
                    counts["we wait for a shape"] += not allocation(our)
                    if fault := fault_in(options, their, our, lane):
                        faults.append(f"{fault}: {line}")
                if allocation(our):
                    started[job] = is_beyond_model(options), line
        for job in sorted(us.left_to_ledger() & set(started)):
            beyond, line = started[job]
            counts["ledger: beyond the model" if beyond else "ledger: mismatch"] += 1
            print("beyond the model:" if beyond else "mismatch:", line)
    print(parameters, dict(counts), "we started", len(started))
    print(*faults, sep="\n")
    assert not faults
    assert counts["stock started"] > JOBS // 3
    # Under 1 % are expected, and a small sample may hold one.
    assert counts["ledger: mismatch"] <= 1 + len(started) // 50


@pytest.mark.parametrize("parameters, combinations", [
    ("CR_Core_Memory", [
        {"ntasks": 3, "nodes": 2, "gpus-per-node": 2, "mem-per-gpu": 8000},
        {"ntasks": 3, "gpus-per-task": "a100:1", "cpus-per-gpu": 3},
        {"ntasks": 4, "gpus-per-task": 2, "mem-per-cpu": 100},
        {"ntasks": 1, "ntasks-per-node": 1, "hint": "nomultithread", "mincpus": 2,
         "gpus-per-node": "a100:2"}]),
    ("CR_CPU_Memory", [{"ntasks": 41, "spread-job": None},
                       {"ntasks": 30, "nodes": "1-2", "mem-per-cpu": 100}]),
    ("CR_Socket", [{"ntasks": 6, "gpus-per-task": "v100:1", "gres-flags": "enforce-binding"},
                   {"ntasks": 6, "gpus-per-task": 2}])])
@pytest.mark.quick
def test_a_layout_holds_where_the_ledger_would_choose_another(parameters, combinations):
    with Lanes(parameters, parameters == "CR_Core_Memory", PLUGINS) as us:
        us.set_up()
        jobs = us.offer(combinations)
        records = us.outcome(jobs, [True] * len(jobs))
        assert not us.left_to_ledger() & set(jobs)
    for options, record in zip(combinations, records):
        assert "JobState=RUNNING" in record and " Priority=0 " not in record
        assert shortfalls(options, allocation(record), NODE_CPUS) == set(), summary(record)


def test_memory_that_is_not_booked_closes_no_node():
    with Site([("a", 1, 24, "")], "SelectTypeParameters=CR_Core") as site:
        assert site.place("-n24 --ntasks-per-node=24 --mem-per-cpu=12000") == {"a1": 24}
        assert not site.left_to_ledger()


def test_steps_run_in_a_layout_that_the_ledger_would_not_choose():
    nodes = [("g", 1, 24, "Gres=gpu:v100:4"), ("m", 1, 16, "ThreadsPerCore=2 Gres=gpu:v100:4")]
    gres = "NodeName=g1,m1 Name=gpu Type=v100 File={0}/gpu[0-3]\n"
    with Site(nodes, "SelectTypeParameters=CR_Socket GresTypes=gpu", gres=gres, real=True) as site:
        said = site.run("srun -t 5 -n4 --gpus-per-task=2 "
                        "sh -c 'echo $SLURMD_NODENAME $SLURM_STEP_GPUS'")
        assert sorted(line.split()[0] for line in said.splitlines()) == ["g1", "g1", "m1", "m1"]
        assert not site.left_to_ledger()
        until(lambda: "gpu:v100:0" in site.run("sinfo -h -n m1 -O GresUsed"), 20, "they are free")

"""What `when`, `why` and `status` say comes true, on random clusters with GPUs and limits.

FORESIGHT_SEEDS=FIRST-LAST tries other clusters.
"""
import json
import os
import random
import re
from collections import Counter

import pytest
from placement_site import Site, gres_counts
from rig import OVERLAY, USER, until
from sbatch_options import spelled

FIRST, LAST = map(int, os.environ.get("FORESIGHT_SEEDS", "1-1").split("-"))

NODES = [("a", 3, 24, "Features=old"), ("b", 1, 36, "RealMemory=380000 Features=new Weight=5"),
         ("g", 2, 24, "Gres=gpu:v100:4"), ("h", 1, 36, "Gres=gpu:a100:4")]
GRES = ("NodeName=g[1-2] Name=gpu Type=v100 File={0}/gpu[0-3]\n"
        "NodeName=h1 Name=gpu Type=a100 File={0}/gpu[0-3]\n")


def some(draw, *choices):
    return " ".join(choice for choice in choices if draw.random() < 0.4)


def random_cluster(draw):
    """Neither age nor usage counts, so the order of the queue stays as it is."""
    conf = "GresTypes=gpu AccountingStorageTRES=gres/gpu Licenses=lic:3 " + some(
        draw, "PriorityWeightQOS=5000", "PriorityWeightJobSize=2000", "DefMemPerCPU=4000",
        "PriorityWeightPartition=1000", "PriorityWeightTRES=gres/gpu=3000")
    partitions = "\n".join(
        f"PartitionName={name} Nodes={nodes} " + some(
            draw, "MaxTime=900", "DefaultTime=45", "PriorityTier=4", "PriorityJobFactor=3")
        for name, nodes in [("p Default=YES", "a[1-3],b1"), ("q", "a3,b1,g1"), ("r", "g[1-2],h1")])
    return Site(NODES, conf, partitions, db=True, plugins=OVERLAY, gres=GRES)


def add_limits(c, draw):
    of_qos = ["MaxTRESPerUser=gres/gpu=6", "MaxJobsPerUser=5", "MaxWall=700"]
    c.run("sacctmgr -i", input="\n".join([
        f"add qos high Priority=10 {some(draw, *of_qos)}",
        f"add account physics GrpTRES={draw.choice(['cpu=60', 'gres/gpu=5', 'mem=300G'])}",
        f"add account biology {some(draw, 'GrpJobs=3', 'MaxTRES=cpu=48')}",
        f"add user {USER} account=physics,biology", f"modify user {USER} set qos=normal,high", ""]))
    c.expect_accepted("-A biology -q high -t 1")
    if draw.random() < 0.5:
        c.run(f"scontrol create reservation Reservation=works Users={USER} Nodes=a1,g2 "
              "StartTime=now+200minutes Duration=60")


def random_options(draw):
    options = {"time": draw.choice([20, 90, 240, 600])}
    if draw.random() < 0.5:
        model, count = draw.choice(["", "a100:", "v100:"]), draw.choice([1, 2, 4])
        options |= draw.choice([{"gres": f"gpu:{model}{count}"}, {"gpus": f"{model}{count}"},
                                {"gpus-per-node": f"{model}{count}", "nodes": 2},
                                {"gpus-per-task": f"{model}1", "ntasks": count}])
        options |= {"partition": "r"} | draw.choice(
            [{}, {"cpus-per-task": 4}, {"cpus-per-gpu": 3}, {"mem-per-gpu": "30G"}])
    else:
        options |= {"partition": draw.choice("ppq")} | draw.choice(
            [{"ntasks": draw.choice([1, 6, 12, 24, 36, 48])}, {"cpus-per-task": 8},
             {"nodes": draw.choice([2, 3]), "ntasks-per-node": draw.choice([4, 12, 24])},
             {"ntasks": 5, "cpus-per-task": 3}, {"exclusive": None}])
    for name, chance, *values in [("account", 0.7, "physics", "biology"), ("qos", 0.3, "high"),
                                  ("licenses", 0.1, "lic:2"), ("exclude", 0.1, "a2", "g1"),
                                  ("mem", 0.4 * ("mem-per-gpu" not in options), "40G", "150G")]:
        if draw.random() < chance:
            options[name] = draw.choice(values)
    return spelled(options)


def ask(c, words):
    return json.loads(c.run(f"dovetail {words.replace(' ', ' --json ', 1)}"
                            if " " in words else f"dovetail {words} --json"))


def settle(c):
    """Waits until the controller has published the plan that the command makes."""
    def agrees():
        plan = ask(c, "plan")
        ours = {f"{job['job']} {job['start']} {job['nodes']}" for job in plan["planned"]}
        theirs = set(c.run("squeue -h -t PD,CG -o '%A %S %Y'").splitlines())
        return not plan["starts_now"] and ours == {each for each in theirs if "N/A" not in each}
    until(agrees, 20, "the controller's plan is the command's")


def cancel(c, job):
    c.run(f"scancel {job}")
    settle(c)


def submit_as_foreseen(c, options, answer):
    job = c.submit(options)
    print(job, options, answer)
    if answer["starts_now"]:
        c.expect_running(job)
    else:
        c.expect_start(job, answer["planned_start"], slack=0)
    return job


def expect_refusal(c, options):
    """Slurm refuses the job, or queues it for ever."""
    done = c.attempt(f"sbatch --parsable -o /dev/null {options} --wrap true")
    if done.returncode == 0:
        job = int(done.stdout)
        settle(c)
        assert (c.job(job)["JobState"], c.job(job)["StartTime"]) == ("PENDING", "Unknown"), options
        cancel(c, job)


def follow_advice(c, options, job, tried):
    """Each piece is followed with a job of its own."""
    for kind, value in ask(c, f"why {job}")["starts_now_with"].items():
        if not value:
            continue
        print("advice", kind, value)
        if kind == "gpu_type":
            cancel(c, job)
            job = c.submit(re.sub("[av]100", value, options))
        else:
            word = {"time_limit_minutes": "TimeLimit", "memory_mb": "MinMemory", "qos": "QOS",
                    "span": "Comment", "partition": "Partition"}[kind]
            c.run(*[each for each in ask(c, f"why {job}")["commands"] if f" {word}" in each])
        c.expect_running(job)
        tried["advice"] += 1
        cancel(c, job)
        job = c.submit(options)
        settle(c)
    return job


def expect_idle_as_in_sinfo(c):
    idle = Counter()
    for line in set(c.run("sinfo -h -N -O NodeList,CPUsState,Gres:60,GresUsed:60").splitlines()):
        _, cpus, gres, used = line.split()
        allocated, *_, total = map(int, cpus.split("/"))
        idle["cores"] += total - allocated
        idle["gpus"] += gres_counts(gres).get("gpu", 0) - gres_counts(used).get("gpu", 0)
    status = ask(c, "status")
    assert {kind: sum(status[f"idle_{kind}"].values()) for kind in idle} == idle


def try_job(c, options, tried):
    done = c.attempt(f"dovetail when --json {options}")
    if done.returncode:
        assert "would never start" in done.stderr
        expect_refusal(c, options)
        return
    answer = json.loads(done.stdout)
    for other in answer["alternatives"]:
        cancel(c, submit_as_foreseen(c, f"{options} {other['options']}", other))
        tried["alternatives"] += 1
    job = submit_as_foreseen(c, options, answer)
    tried["now" if answer["starts_now"] else "later"] += 1
    settle(c)
    if not answer["starts_now"]:
        follow_advice(c, options, job, tried)
    expect_idle_as_in_sinfo(c)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_what_the_commands_foresee_comes_true(seed):
    draw, tried = random.Random(seed), Counter()
    with random_cluster(draw) as c:
        c.register(["g1", "g2", "h1"])
        until(lambda: set(c.run("sinfo -h -N -o %t").split()) == {"idle"}, 30, "all nodes answer")
        add_limits(c, draw)
        for number in range(20):
            if number == 10:
                c.run(f"scontrol update NodeName={draw.choice(['a2', 'g2'])} State=DRAIN Reason=x")
                settle(c)
            second = " : -p q -n4" * (number % 8 == 7)
            try_job(c, random_options(draw) + second, tried)
    print(tried)
    assert tried["now"] and tried["later"] and tried["alternatives"] + tried["advice"]

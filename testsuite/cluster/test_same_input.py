"""The controller and the command give the planner the same input, on random clusters.

INPUT_SEEDS=FIRST-LAST tries other clusters.
"""
import json
import os
import random
import re
import shutil
import time

import pytest
from placement_site import Site
from rig import OVERLAY, USER, the_build, until
from sbatch_options import draw_options, spelled

FIRST, LAST = map(int, os.environ.get("INPUT_SEEDS", "1-3").split("-"))

NODES = [("a", 3, 24, "Features=old,rack1"),
         ("b", 2, 36, "RealMemory=380000 Features=new Weight=5"),
         ("t", 2, 16, "ThreadsPerCore=2 Features=new,rack1 TmpDisk=500"),
         ("g", 2, 24, "Gres=gpu:v100:4"), ("m", 1, 36, "Gres=gpu:a100:2,gpu:v100:2")]
CARDS = [("g[1-2]", "v100", "0-3"), ("m1", "a100", "0-1"), ("m1", "v100", "2-3")]
GRES = "".join(f"NodeName={nodes} Name=gpu Type={model} File={{0}}/gpu[{cards}]\n"
               for nodes, model, cards in CARDS)


def is_hidden_by_the_api(aspect, job, c):
    """By the controller's facts on a job. doc/command.md has the same list."""
    in_several = len(job.get("partitions", [])) > 1
    resized = re.search("MaxMemPerCPU|DefCpuPerGPU|DefMemPerGPU|EXCLUSIVE|ExclusiveUser",
                        c.conf + c.partitions)
    if aspect == "patience" or re.search(rf"JobId={job['id']}\b.* would not start", c.log()):
        return True
    if aspect == "request" and "max_nodes" not in job.get("geometry", {}):
        if c.job(job["id"])["NumNodes"] == "1-1":
            return True
    if aspect == "request" and c.build.slurm_release >= 2405 and "min_nodes" not in job["geometry"]:
        most = job["geometry"].get("max_nodes")
        if c.job(job["id"])["NumNodes"] == f"{most}-{most}":
            return True
    if aspect == "only in the second":  # a limit that the job exceeds only in some partitions
        return in_several and resized
    return aspect in ("footprint", "request", "claims", "owner") and (
        in_several and resized or job.get("geometry", {}).get("overcommit")
        or c.job(job["id"])["Restarts"] != "0")


def some(draw, *choices, chance=0.3):
    return " ".join(choice for choice in choices if draw.random() < chance)


def random_cluster(draw):
    conf = " ".join([
        "GresTypes=gpu AccountingStorageTRES=gres/gpu Licenses=lic:4 DebugFlags=BackfillMap",
        "SelectTypeParameters=" + draw.choice(
            ["CR_Core_Memory"] * 2 + ["CR_CPU_Memory", "CR_Core"]),
        draw.choice(["DefMemPerCPU=0", "DefMemPerCPU=2000", "MaxMemPerCPU=9000"]),
        draw.choice(["", "PreemptType=preempt/partition_prio PreemptMode=REQUEUE",
                     "PreemptType=preempt/qos PreemptMode=REQUEUE"]),
        some(draw, "OverTimeLimit=5", "ResvOverRun=10", "DefCpuPerGPU=2", "JobRequeue=0")])
    partitions = "\n".join(
        f"PartitionName={name} Nodes={nodes} " + some(
            draw, "MaxTime=600", "DefaultTime=45", "PriorityTier=4", "LLN=YES",
            "MaxNodes=3", "DefMemPerGPU=9000",
            draw.choice(["DefMemPerCPU=3000", "DefMemPerNode=30000"]))
        + " " + some(draw, "OverSubscribe=EXCLUSIVE", "SelectTypeParameters=CR_Socket_Memory",
                     "ExclusiveUser=YES", "MaxCPUsPerNode=20", "DenyQos=high", chance=0.1)
        for name, nodes in [("p Default=YES", "ALL"), ("q", "a[1-3],b[1-2]"), ("r", "g[1-2],m1")])
    files = {}
    if draw.random() < 0.3:
        files["dovetail.conf"] = "ServiceClass=owners Accounts=science Own=2\n"
    # Newer releases do not start with a QOS that does not exist yet.
    site = Site(NODES, conf, partitions.replace("DenyQos=high", ""), db=True, files=files,
                plugins=OVERLAY, gres=GRES)
    site.denying = re.findall(r"PartitionName=(\w+).*DenyQos", partitions)
    return site


def add_accounts(c, draw):
    limits = ["GrpTRES=cpu=150", "GrpJobs=12", "MaxWall=900", "GrpTRESRunMins=cpu=90000"]
    of_qos = [*limits, "MaxTRESPerUser=gres/gpu=6", "MaxJobsPerUser=9", "UsageFactor=2",
              "Flags=NoReserve", "LimitFactor=2"]
    for line in [f"add qos low {some(draw, *of_qos)}", f"add qos high {some(draw, *of_qos)}",
                 "modify qos high set Preempt=low", f"add account science {some(draw, *limits)}",
                 f"add account physics parent=science {some(draw, *limits)}",
                 f"add user {USER} account=physics", f"modify user {USER} set qos=normal,low,high"]:
        c.run(f"sacctmgr -i {line}")
    c.expect_accepted("-A physics -q low -t 1 -n1 --mem=100")
    for partition in c.denying:
        c.run(f"scontrol update PartitionName={partition} DenyQos=high")


def add_reservations(c, draw):
    for name, what in [("later", "Nodes=a1 StartTime=now+3hours Duration=60 Flags=DAILY"),
                       ("cores", "Nodes=b1 CoreCnt=6 StartTime=now+1hour Duration=600"),
                       ("soft", "Licenses=lic:1 StartTime=now Duration=900 Flags=LICENSE_ONLY"),
                       ("pull", "Nodes=t2 StartTime=now Duration=300 Flags=MAGNETIC")]:
        if draw.random() < 0.5:
            c.run(f"scontrol create reservation Reservation={name} Users={USER} {what}")
    if "=cores " in c.run("scontrol show reservation"):
        # The API tells a reservation's cores only once slurmctld has saved it.
        until(lambda: "CoreIDs=" in c.run("scontrol show reservation cores"), 30, "it is saved")


def job_options(draw):
    options = draw_options(draw)
    for name, chance, *values in [
            ("time", 0.8, 20, 200, 800), ("partition", 0.5, "q", "r", "p,q", "q,r"),
            ("account", 0.6, "physics"), ("qos", 0.5, "low", "high"), ("licenses", 0.1, "lic:2"),
            ("constraint", 0.15, "new", "'new&rack1'", "'old|new'"), ("prefer", 0.05, "rack1"),
            ("exclude", 0.1, "a2", "b[1-2]"), ("nodelist", 0.05, "a3"), ("time-min", 0.1, 10),
            ("begin", 0.05, "now+2hours"), ("deadline", 0.05, "now+3days"), ("tmp", 0.05, 100),
            ("array", 0.1, "1-4", "1-9%2"), ("reservation", 0.1, "later", "cores"),
            ("no-requeue", 0.1, None), ("nice", 0.1, 50), ("switches", 0.03, "1@10")]:
        if draw.random() < chance:
            options[name] = draw.choice(values)
    return options


def submit_jobs(c, draw):
    """The options of those that Slurm accepts, by id."""
    jobs = {}
    for _ in range(120):
        options = job_options(draw)
        second = " : -n2 -t 20" * (draw.random() < 0.04)
        done = c.attempt(f"sbatch --parsable -o /dev/null {spelled(options)}{second} --wrap true")
        if not done.returncode:
            jobs[int(done.stdout)] = options
    return jobs


def saved_jobs(c, name):
    return json.loads((c.dir / name).read_text())["jobs"]


def both_readings(c):
    """Two files that were written while no job started or ended."""
    def states(name):
        return sorted((job["id"], job.get("state"), job.get("priority"))
                      for job in saved_jobs(c, name) if job.get("state") != "over")

    def agree():
        time.sleep(2)  # Slurm 22.05 may withdraw a heterogeneous job for that long
        since = time.time()
        c.submit("-H -n1 -t 1 --mem=100")
        dumped = c.dir / "state/dovetail_facts.json"
        until(lambda: dumped.exists() and dumped.stat().st_mtime > since, 40, "the facts are saved")
        shutil.copy(dumped, c.dir / "controller.json")
        c.run("dovetail plan --save command.json")
        return states("controller.json") == states("command.json") and not c.count("CG")
    until(agree, 90, "the cluster comes to rest")
    return "controller.json command.json"


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_the_controller_and_the_command_read_the_same_cluster(seed):
    draw = random.Random(seed)
    with random_cluster(draw) as c:
        c.register(["g1", "g2", "m1"])
        until(lambda: set(c.run("sinfo -h -N -o %t").split()) == {"idle"}, 30, "all nodes answer")
        add_accounts(c, draw)
        add_reservations(c, draw)
        c.run(f"scontrol update NodeName={draw.choice(list(c.nodes))} State=DRAIN Reason=test")
        jobs = submit_jobs(c, draw)
        lines = c.run(f"{the_build().tools}/compare_input {both_readings(c)}").splitlines()
        assert c.count("R") >= 3 and c.count("PD") >= 10
        known = {job["id"]: job for job in saved_jobs(c, "controller.json")}
        unexplained = []
        for line in lines:
            number = re.match(r"waiting (\d+)", line)
            job = known.get(int(number[1]), {}) if number else {}
            if not job or not is_hidden_by_the_api(line.rpartition(": ")[2], job, c):
                unexplained.append(f"{line}: {spelled(jobs.get(job.get('id'), {}))}")
        assert not unexplained, "\n".join(unexplained)


def saved_cluster(c):
    c.run("dovetail plan --save saved.json")
    return json.loads((c.dir / "saved.json").read_text())


def test_a_requeued_job_keeps_its_number_of_nodes():
    with Site([("a", 3, 24)]) as c:
        job = c.running("-N2 -n8 -t 10")
        c.run(f"scontrol requeue {job}")
        until(lambda: c.job(job)["JobState"] == "PENDING", 15, "the job waits again")
        (geometry,) = (each["geometry"] for each in saved_cluster(c)["jobs"])
        assert (geometry["min_nodes"], geometry["max_nodes"]) == (2, 2)


def test_powered_down_cloud_nodes_are_read_or_named():
    conf = "ResumeProgram=/bin/true SuspendProgram=/bin/true SuspendTime=3000"
    with Site([("a", 1, 24), ("cloud", 2, 24, "State=CLOUD")], conf) as c:
        saved = saved_cluster(c)
        names = [node["name"] for node in saved["nodes"] if node.get("cores")]
        assert "cloud2" in names or any("cloud" in gap for gap in saved["gaps"])


def test_preempt_mode_within_is_read():
    with Site([("a", 1, 24)], "PreemptType=preempt/qos PreemptMode=REQUEUE", db=True) as c:
        c.run("sacctmgr -i modify qos normal set PreemptMode=WITHIN")
        until(lambda: any(qos.get("preempt_flags", {}).get("within")
                          for qos in saved_cluster(c)["qos"]), 10, "the flag is read")

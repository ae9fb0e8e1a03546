"""The live commands on a real slurmctld. Every piece of advice is followed, and must work."""
import json
import os
import pty
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from rig import OVERLAY, USER, Cluster, installed, needs_root, sh, two_clusters, until

AS_DAEMON = "setpriv --reuid=daemon --regid=daemon --clear-groups "
PARTITIONS = """PartitionName=p Nodes=a[1-2] Default=YES MaxTime=1000
PartitionName=q Nodes=b1 MaxTime=120
PartitionName=g Nodes=g1 MaxTime=120 State=UP"""
MONITORING = Path(__file__).resolve().parents[2] / "contrib/monitoring"
NODES = [("a", 2, 24), ("b", 1, 36, "Features=big"), ("g", 1, 8, "Gres=nic:fast:2")]


def ask(c, words, prefix=""):
    return json.loads(c.run(f"{prefix}dovetail {words} --json"))


def follow(c, job, word):
    """Runs the one command of the job's advice that has this word, and sees the job start."""
    [command] = [each for each in ask(c, f"why {job}")["commands"] if word in each]
    # Without accounting, Slurm answers a change of partition with whatever errno its thread has.
    until(lambda: c.attempt(command).returncode == 0, 10, f"Slurm accepts {command}")
    c.expect_running(job)


@pytest.fixture(scope="module")
def shared():
    with Cluster(NODES, "Licenses=matlab:2 GresTypes=nic PriorityWeightJobSize=0 "
                 "PriorityWeightPartition=1000", PARTITIONS) as cluster:
        yield cluster


@pytest.fixture
def c(shared):
    yield shared
    shared.clear()


@pytest.mark.parametrize("option", ["--begin", "--deadline"])
def test_a_time_past_the_end_of_the_calendar_does_no_harm(c, option, tmp_path):
    far = c.submit(f"{option}=uts{2 ** 63 - 2} --switches=1@1:00 -n48 -t 5")
    c.running("-p q -t 5")
    c.run(f"dovetail why {far} && dovetail plan --save {tmp_path}/plan")
    assert str(far) in c.run(f"dovetail plan --load {tmp_path}/plan")


def hole_of_an_hour(c):
    busy = c.running("-n24 -t 60")
    head = c.submit("-n48 -t 60")
    c.expect_start(head, c.end(busy))
    return busy, head


def test_a_shorter_limit_starts_a_job_that_would_delay_another(c):
    busy, head = hole_of_an_hour(c)
    c.running("-p q -n1 -t 60")
    long = c.submit("-n24 -t 600")
    why = ask(c, f"why {long}")
    assert why["blocked_by"] == [busy, head]
    assert (why["rank"], why["queue_length"]) == (2, 2)
    assert why["planned_start"] == c.end(busy) + 3600
    assert why["nodes"] == {"outside_partition": 2, "cores_in_use": 1, "promised": 1}
    assert why["priority"]["factors"]["partition"] == why["priority"]["total"] == 1000
    assert 55 <= why["starts_now_with"]["time_limit_minutes"] < 60
    time.sleep(2)
    follow(c, long, "TimeLimit")
    assert ask(c, f"why {long}")["state"] == "running"


def test_another_span_starts_a_job_whose_blocks_do_not_fit(c):
    c.running("-n16 -w a1 -t 60")
    c.running("-n16 -w a2 -t 60")
    job = c.submit("-n16 -t 30")
    advice = ask(c, f"why {job}")["starts_now_with"]
    assert (advice["span"], advice["time_limit_minutes"]) == ("span[block=4]", None)
    follow(c, job, "Comment")
    assert c.cores(job) == {"a1": 8, "a2": 8}


def test_another_partition_is_advised_only_if_it_allows_the_limit(c):
    c.running("-n48 -t 60")
    too_long, job = c.submit("-n30 -t 600"), c.submit("-n30 -t 100")
    assert ask(c, f"why {too_long}")["commands"] == []
    follow(c, job, "Partition=q")


@pytest.mark.parametrize("options, summary, word", [
    ("--hold -t 5", "held by its owner", "release"),
    ("--begin=now+1hour -t 5", "its begin time", "StartTime"),
    ("-p q -t 500", "longer than its partition or QOS allows", "TimeLimit=120"),
])
def test_a_job_that_holds_itself_back_is_told_so(c, options, summary, word):
    job = c.submit(options)
    assert summary in ask(c, f"why {job}")["summary"]
    follow(c, job, word)


def test_a_dependency_names_the_other_job(c):
    first = c.running("-t 5")
    why = ask(c, f"why {c.submit(f'-t 5 -d afterok:{first}')}")
    assert (why["blocked_by"], why["planned_start"], why["commands"]) == ([first], c.end(first), [])


def test_a_licence_names_its_holder_and_no_bystander(c):
    holder = c.running("-L matlab:2 -t 10")
    c.running("-t 10")
    why = ask(c, f"why {c.submit('-L matlab -t 5')}")
    assert why["licences"] == [{"name": "matlab", "enough_at": c.end(holder)}]
    assert (why["blocked_by"], why["commands"]) == ([holder], [])


@pytest.mark.parametrize("holder, waiter, nodes", [
    ("-p q --mem=150000", "-p q --mem=100000", {"outside_partition": 3, "memory_in_use": 1}),
    ("-p g --gres=nic:fast:2", "-p g --gres=nic", {"outside_partition": 3, "devices_in_use": 1}),
    ("-w a1 --exclusive", "-x a2", {"outside_partition": 2, "excluded": 1, "cores_in_use": 1}),
])
def test_nodes_are_counted_by_what_they_lack(c, holder, waiter, nodes):
    first = c.running(f"{holder} -t 10")
    why = ask(c, f"why {c.submit(f'{waiter} -t 5')}")
    assert (why["nodes"], why["blocked_by"]) == (nodes, [first])
    assert why["planned_start"] == c.end(first)


def test_a_limit_that_ends_before_a_reservation_starts_the_job(c):
    c.run(f"scontrol create reservation Reservation=works Nodes=a[1-2] Users={USER} "
          "StartTime=now+30minutes Duration=60")
    try:
        job = c.submit("-n48 -t 200")
        why = ask(c, f"why {job}")
        assert (why["reservations"], why["nodes"]["reserved"]) == (["works"], 2)
        assert why["starts_now_with"]["time_limit_minutes"] in (28, 29)
        follow(c, job, "TimeLimit")
    finally:
        c.run("scontrol delete Reservation=works")


def test_advice_for_an_array_leaves_its_running_tasks_alone(c):
    hole_of_an_hour(c)
    array = c.submit("-n24 -t 600 --array=3-400:2")
    why = ask(c, f"why {array}_7")
    assert why["label"] == f"{array}_7"
    assert why["planned_start"] > ask(c, f"why {array}_3")["planned_start"]
    labels = [each["label"] for each in ask(c, "plan")["planned"]]
    assert labels[1:4] == [f"{array}_{task}" for task in (3, 5, 7)]
    c.run(why["commands"][0])
    c.expect_running(f"{array}_7")
    assert c.job(f"{array}_5")["TimeLimit"] == "10:00:00"


def test_each_opening_starts_at_once_and_a_larger_job_does_not(c):
    hole_of_an_hour(c)
    c.running("-p q -n6 -t 60")
    openings = ask(c, "free")["openings"]
    assert [(each["partition"], each["tasks"]) for each in openings] == [
        ("p", 24), ("q", 30), ("g", 8)]
    assert [each["time_limit_minutes"] for each in openings[1:]] == [120, 120]
    larger = []
    for each in openings:
        options = "-p {partition} -t {time_limit_minutes}".format(**each)
        if each["partition"] != "g":
            larger.append(c.submit(f"{options} -n {each['tasks'] + 1}"))
            c.expect_pending(larger[-1], seconds=1.5)
            c.run(f"scancel {larger[-1]}")
        c.running(f"{options} -n {each['tasks']}")
    assert ask(c, "free")["openings"] == []


def test_free_takes_a_jobs_memory_and_features_into_account(c):
    openings = ask(c, "free -C big --mem-per-cpu 19000 -t 30")["openings"]
    assert openings == [{"partition": "q", "time_limit_minutes": 30, "tasks": 10, "nodes": 1}]
    c.running("-p q -C big --mem-per-cpu 19000 -t 30 -n 10")


def test_the_plan_is_the_one_that_the_controller_publishes(c):
    c.running("-n36 -t 50")
    c.running("-n12 -t 20")
    for options in ("-n48 -t 30", "-n12 -t 25", "-N2 -t 10", "-n4 -c3 -t 45", "--exclusive -t 5",
                    "-n6 --mem=100000 -t 70", "-N2 --ntasks-per-node=5 -t 15", "-N1-2 -t 3",
                    "-n24 --comment=span[ptile=12] -t 40", "-n3 -L matlab:2 -t 9"):
        c.submit(options)

    def agrees():
        ours = {f"{job['job']} {job['start']} {job['nodes']}" for job in ask(c, "plan")["planned"]}
        return len(ours) == 10 and ours == set(c.run("squeue -h -t PD -o '%i %S %Y'").splitlines())
    until(agrees, 8, "the two plans agree")


def test_a_snapshot_gives_the_same_answers_with_or_without_names(c):
    hole_of_an_hour(c)
    job = c.submit("-n24 -t 600 -J secret -L matlab")
    live = ask(c, "plan --save plain.json")
    assert ask(c, "plan --load plain.json") == live
    nameless = ask(c, "plan --load plain.json --anonymise --save nameless.json")
    assert [job["start"] for job in nameless["planned"]] == [
        job["start"] for job in live["planned"]]
    saved = (c.dir / "nameless.json").read_text()
    assert not [name for name in ("secret", "matlab", USER, "a1", "rig", "big") if name in saved]
    advice = [ask(c, f"why {job} --load {name}.json")["commands"] for name in ("plain", "nameless")]
    assert advice[0] == advice[1] != []


def test_a_jobs_name_stays_text(c):
    c.running("-n48 -t 60")
    job = c.submit("-t 5 -J \"$(printf '\\033[2J</script><b>\\377\\302\\233')\"")
    outputs = [c.run(f"dovetail {words}") for words in (
        f"why {job}", f"why {job} --json", "plan --html plan.html --save odd.json", "plan --json",
        "plan --load odd.json")]
    page = (c.dir / "plan.html").read_text()
    assert '"?[2J</script><b>??"' in outputs[0]
    assert not [text for text in (*outputs, page) if "\x1b" in text or "\x9b" in text]
    assert page.count("</script>") == 2 and "<b>" not in page and "http" not in page


@pytest.mark.parametrize("extra, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour(c, extra, coloured):
    ours, theirs = pty.openpty()
    subprocess.run(["dovetail", "free"], stdout=theirs, check=True,
                   env={**c.env, "TERM": "xterm", "NO_COLOR": "", **extra})
    assert (b"\x1b[1mPARTITION" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("words, message", [
    ("why 999999", "there is no job 999999"),
    ("why 12x", "is no job id"),
    ("free -p nowhere", "there is no partition"),
    ("when -p q -n37", "partition q: the nodes that are up cannot hold it"),
    ("when -p p -C big", 'none of its nodes meets the constraint "big"'),
    ("when missing.sh", "missing.sh: there is no such file"),
    ("when /dev/zero", "/dev/zero"),
    ("plan -M one,two", "-M takes one cluster"),
    ("plan --load missing.json", "missing.json: there is no such file"),
    ("plan --load slurm.conf", "slurm.conf is not JSON"),
    ("plan --config missing.conf", "missing.conf: there is no such file"),
    ("plan --html no/such/folder.html", "cannot write no/such/folder.html"),
])
def test_bad_input_is_named(c, words, message):
    result = c.attempt(f"dovetail {words}")
    assert (result.returncode, result.stdout) == (1, "") and message in result.stderr


@pytest.mark.parametrize("words, message", [
    ("when --time=soon", "--time"), ("when --bogus", "--bogus"), ("free -n", "needs a value"),
    ("free --mem=1G --mem-per-cpu=1G", "exclude each other"), ("when -N 4-2", "--nodes"),
])
def test_a_wrong_option_of_sbatch_is_named(c, words, message):
    result = c.attempt(f"dovetail {words}")
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


def test_when_reads_a_script_as_sbatch_does(c):
    busy, _ = hole_of_an_hour(c)
    (c.dir / "job.sh").write_text('#!/bin/sh\n\n#SBATCH -J "a b" --ntasks=24 # -t 1\n'
                                  "#SBATCH --part p\n#SBATCH -t 0-10\nsleep 600\n#SBATCH -t 1\n")
    answer = ask(c, "when job.sh")
    assert (answer["partition"], answer["planned_start"]) == ("p", c.end(busy) + 3600)
    assert [each["change"] for each in answer["alternatives"]] == ["time_limit"]
    assert ask(c, "when job.sh", "SBATCH_TIMELIMIT=30 ")["starts_now"]
    assert not ask(c, "when -t 2:00:00 job.sh", "SBATCH_TIMELIMIT=30 ")["starts_now"]
    c.expect_start(int(c.run("sbatch --parsable -o /dev/null job.sh")), answer["planned_start"])


def test_why_lists_and_compares_jobs(c):
    busy, head = hole_of_an_hour(c)
    held = c.submit("--hold -t 5")
    small = c.running("-n4 -t 30")
    assert [(each["job"], each["planned_start"]) for each in ask(c, "why")["jobs"]] == [
        (head, c.end(busy)), (held, None)]
    both = ask(c, f"why {small} {head}")
    assert both["ahead"]["job"] == head and f"Job {small} start" in both["summary"]
    c.run(f"scontrol update JobId={head} Priority=7")
    until(lambda: "Priority 7, set by hand" in c.run(f"dovetail why {head}"), 8, "it is marked")


def test_other_weights_are_tried_and_change_nothing(c):
    busy, wide = hole_of_an_hour(c)
    narrow = c.submit("-n24 -t 600")
    assert ask(c, "plan --slurm-conf slurm.conf")["shifts"] == []
    (c.dir / "other.conf").write_text((c.dir / "slurm.conf").read_text() +
                                      "PriorityWeightJobSize=1000\nPriorityFavorSmall=YES\n")
    trial = ask(c, "plan --slurm-conf other.conf")
    assert trial["starts_now"] == [narrow]
    assert [(each["sooner"], each["later"]) for each in trial["shifts"]] == [(1, 1)]
    c.expect_start(wide, c.end(busy))


def test_status_and_metrics_account_for_every_idle_core(c):
    _, head = hole_of_an_hour(c)
    status = ask(c, "status")
    assert status["ok"] and status["gate_closed"] and status["cycles"]["count"] > 0
    assert {cause: cores for cause, cores in status["idle_cores"].items() if cores} == {
        "kept": 24, "no_demand": 44}
    assert [each["job"] for each in status["kept_for"]] == [head]
    metrics = c.run("dovetail metrics")
    assert 'dovetail_idle_cores{cluster="rig",cause="kept"} 24\n' in metrics
    used = "".join((MONITORING / name).read_text() for name in ("alerts.yml", "dashboard.json"))
    assert set(re.findall(r"dovetail_\w+", used)) <= set(re.findall(r"dovetail_\w+", metrics))


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_prometheus_accepts_the_metrics_and_the_alerts(c):
    c.running("-t 5")
    c.run("dovetail metrics >dovetail.prom && promtool check metrics <dovetail.prom")
    c.run(f"promtool test rules {MONITORING}/alerts_test.yml")
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    rules = [{"record": f"panel_{panel['id']}", "expr": target["expr"]}
             for panel in panels for target in panel["targets"]]
    c.write("panels.yml", json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    c.run("promtool check rules panels.yml")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units_and_the_service_writes_the_metrics(c):
    assert "dovetail-metrics" not in sh(f"systemd-analyze verify --man=no {MONITORING}/dovetail-*",
                                        check=False).stderr
    c.run(re.search("ExecStart=(.*)", (MONITORING / "dovetail-metrics.service").read_text())[1])
    assert 'dovetail_cores{cluster="rig"} 92\n' in (c.dir / "dovetail.prom").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_finds_a_job_on_the_page(c):
    busy, head = hole_of_an_hour(c)
    c.run("dovetail plan --html plan.html")
    with open(c.dir / "plan.html", "a") as page:
        page.write(f"<script>rowsBy.value = 'user'; search.value = {head}; "
                   "search.dispatchEvent(new Event('input', {bubbles: true})); "
                   "document.title = rows.map(row => row.name)</script>")
    shown = c.run("env -u LD_PRELOAD chromium --headless --disable-gpu --user-data-dir=browser "
                  f"{'--no-sandbox' if USER == 'root' else ''} --no-first-run --disable-sync "
                  "--disable-background-networking --disable-component-update "
                  "--host-resolver-rules='MAP * ~NOTFOUND' --dump-dom plan.html 2>/dev/null")
    assert f"It starts when these end: {busy} of {USER}</div>" in shown
    assert f"<title>{USER}: up to 48 cores</title>" in shown


def test_a_gpu_job_is_foreseen_and_advised():
    nodes = [("a", 1, 8, "Gres=gpu:a100:4"), ("v", 1, 8, "Gres=gpu:v100:4"), ("c", 1, 8)]
    gres = "".join(f"NodeName={node} Name=gpu Type={node[0]}100 File=/dev/tty[0-3]\n"
                   for node in ("a1", "v1"))
    partitions = "PartitionName=gpu Nodes=a1,v1\nPartitionName=cpu Nodes=c1 Default=YES"
    with Cluster(nodes, "GresTypes=gpu", partitions, real=True, files={"gres.conf": gres}) as c:
        busy = c.running("-p gpu --gres=gpu:a100:2 --mem=100G -t 60")
        options = "-p gpu --gres=gpu:a100:4 -c 2 -t 30"
        answer = ask(c, f"when {options}")
        assert [each["options"] for each in answer["alternatives"]] == ["--gres=gpu:v100:4"]
        job = c.submit(options)
        c.expect_start(job, answer["planned_start"])
        assert answer["planned_start"] == c.end(busy)
        summary = ask(c, f"why {job}")["summary"]
        assert "needs 4 a100 GPUs on one node; at most 2 are free" in summary
        assert ask(c, "status")["idle_gpus"]["kept"] == 2
        assert ask(c, f"why {job}")["starts_now_with"]["gpu_type"] == "v100"
        c.run(f"scancel {job}")
        c.running(options.replace("a100", "v100"))
        follow(c, c.submit("-p gpu -w a1 --mem=100G -t 30"), "MinMemoryNode")
        c.running("-n8 -t 60")
        assert ask(c, f"why {c.submit('-t 5')}")["commands"] == []


def test_a_trial_on_a_stock_cluster_names_a_job_that_dovetail_then_starts():
    with Cluster([("a", 2, 24)], plugins="stock") as c:
        busy = c.running("-n24 -t 60")
        head = c.submit("-N2 -n2 -t 60")
        c.expect_start(head, c.end(busy), slack=60)
        job = c.submit("-n12 -t 600")
        c.expect_pending(job, seconds=3)
        plan = ask(c, "plan")
        assert (plan["starts_now"], plan["runs_dovetail"]) == ([job], False)
        assert f"Dovetail would start 1 waiting job now, on 12 cores: {job}" in c.run(
            "dovetail plan")
        assert c.attempt("dovetail status").returncode == 1
        c.start(OVERLAY)
        c.expect_running(job)
        assert ask(c, "plan")["runs_dovetail"]


@needs_root
def test_private_data_is_respected_and_named():
    with Cluster([("a", 2, 24)], "PrivateData=jobs") as c:
        busy = c.running("-n36 -t 60 -J secret")
        own = c.submit("-n48 -t 10 --uid=daemon --gid=daemon -D /")
        c.expect_start(own, c.end(busy))
        why = ask(c, f"why {own}", AS_DAEMON)
        assert (why["private_data"], why["blocked_by"], why["commands"]) == (["jobs"], [], [])
        assert why["planned_start"] == c.end(busy)
        plan = c.run(f"{AS_DAEMON}dovetail plan")
        assert "PrivateData hides other users' jobs" in plan and "secret" not in plan
        assert "PrivateData" in c.attempt(f"{AS_DAEMON}dovetail why {busy}").stderr
        assert ask(c, f"why {own}")["blocked_by"] == [busy]
        c.run(f"scancel {own}")
        assert ask(c, "free", AS_DAEMON)["openings"][0]["tasks"] == 12

        c.conf = "PrivateData=nodes,partitions"
        c.start()
        assert "PrivateData hides" in c.attempt(f"{AS_DAEMON}dovetail free").stderr
        assert ask(c, f"why {c.submit('-n48 -t 5')}", AS_DAEMON)["private_data"] == [
            "nodes", "partitions"]


def test_limits_and_the_account_tree_are_explained():
    with Cluster([("a", 2, 24)], "PriorityWeightFairshare=10000", db=True) as c:
        c.run("sacctmgr -i", input="\n".join([
            "add account physics GrpTRES=cpu=30", "add account biology",
            f"add user {USER} account=physics MaxWall=100",
            "add user daemon,bin account=biology", ""]))
        c.expect_accepted("-A physics -t 5")
        [opening] = ask(c, "free -A physics")["openings"]
        assert (opening["tasks"], opening["time_limit_minutes"]) == (30, 100)
        used = c.running("-A physics -n30 -t 100")
        time.sleep(2)
        c.run(f"scancel {used}")

        holder = c.running("-A physics -n24 -t 60")
        job = c.submit("-A physics -n12 -t 30")
        c.expect_start(job, c.end(holder))
        why = ask(c, f"why {job}")
        assert why["limits"] == [
            {"name": "GrpTRES cpu of account physics", "enough_at": c.end(holder)}]
        assert (why["blocked_by"], why["commands"]) == ([holder], [])
        assert "running jobs have 24 of the 30 CPUs, and it needs 12" in why["summary"]
        assert [(level["name"], level["costliest"])
                for level in why["priority"]["fairshare_levels"]] == [
            ("account physics", True), (f"user {USER}", False)]
        assert "has no account" in c.attempt("dovetail free -A biology").stderr
        assert "no running cluster" in c.attempt("dovetail why -M elsewhere").stderr
        assert ask(c, "plan -M rig")["planned"][0]["job"] == job


def test_other_shares_are_tried_from_a_dump():
    with Cluster([("a", 1, 24)], "PriorityWeightFairshare=10000 PriorityFlags=NO_FAIR_TREE",
                 db=True) as c:
        c.run("sacctmgr -i", input="\n".join([
            "add account physics Fairshare=100 Description='Waves: and fields'",
            "add account biology Fairshare=1", f"add user {USER} account=physics,biology", ""]))
        c.expect_accepted("-A biology -t 5")
        for account in ("physics", "biology"):
            used = c.running(f"-A {account} -n24 -t 60")
            until(lambda: c.job(used)["RunTime"] != "00:00:00", 10, "it has used some time")
            c.run(f"scancel {used}")
        busy = c.running("-A root -n24 -t 60")
        until(lambda: c.run("scontrol reconfigure") == "" and "0" not in c.run(
            "sshare -nP -A physics,biology -o RawUsage").split(), 30, "the usage is counted")
        low, high = (c.submit(f"-A {account} -n24 -t 60") for account in ("biology", "physics"))
        c.expect_start(high, c.end(busy))
        c.run("sacctmgr dump rig file=dump.cfg")
        assert ask(c, "plan --accounts dump.cfg")["shifts"] == []
        c.run("sed -i \"/^Account - 'biology'/s/Fairshare=1/Fairshare=10000/\" dump.cfg")
        trial = ask(c, "plan --accounts dump.cfg")
        assert [each["job"] for each in trial["planned"]] == [low, high]
        assert [(each["account"], each["sooner"], each["later"]) for each in trial["shifts"]] == [
            ("biology", 1, 0), ("physics", 0, 1)]


def test_a_permitted_qos_and_the_top_of_ones_own_jobs_start_a_job():
    with Cluster([("a", 2, 24)], "PriorityWeightQOS=1000 PriorityWeightPartition=1000 "
                 "SchedulerParameters=enable_user_top", db=True) as c:
        c.run("sacctmgr -i", input="\n".join([
            "add qos high Priority=10", "add qos staff Priority=20", "add account physics",
            f"add user {USER} account=physics qos=normal,high DefaultQOS=normal", ""]))
        c.expect_accepted("-A physics -q high -t 5")
        assert "may not use the QOS" in c.attempt("dovetail free -A physics -q staff").stderr
        busy = c.running("-A physics -n24 -t 60")
        wide = c.submit("-A physics -n48 -t 60")
        c.expect_start(wide, c.end(busy))
        foreseen = ask(c, "when -A physics -q high -n8 -t 600")
        job = c.running("-A physics -q high -n8 -t 600")
        assert foreseen["starts_now"] and foreseen["priority"] == int(c.job(job)["Priority"])
        c.run(f"scancel {job}")
        job = c.submit("-A physics -n8 -t 700")
        c.expect_start(job, c.end(busy) + 3600)
        follow(c, job, "QOS=high")
        # Slurm 25.05 has lifted the job's time limit too, which has made the wide job overdue.
        c.run(f"scancel {job} {wide}")
        c.expect_start(c.submit("-A physics -n48 -t 60"), c.end(busy))
        job = c.submit("-A physics -n8 -t 700")
        c.expect_start(job, c.end(busy) + 3600)
        follow(c, job, "top")


def test_a_job_that_may_preempt_is_planned_as_the_controller_plans_it():
    partitions = ("PartitionName=low Nodes=ALL PriorityTier=1 PreemptMode=REQUEUE Default=YES\n"
                  "PartitionName=high Nodes=ALL PriorityTier=2 PreemptMode=OFF")
    with Cluster([("a", 2, 24)], "PreemptType=preempt/partition_prio PreemptMode=REQUEUE "
                 "TopologyPlugin=topology/tree", partitions,
                 files={"topology.conf": "SwitchName=s1 Nodes=a1\nSwitchName=s2 Nodes=a2\n"
                                         "SwitchName=top Switches=s[1-2]\n"}) as c:
        urgent = c.running("-p high -n24 -t 10")
        c.running("-n24 -t 600")
        job = c.submit("-p high -n48 -t 10")
        c.expect_start(job, c.end(urgent))
        assert ask(c, f"why {job}")["planned_start"] == c.end(urgent)
        c.run("dovetail plan --save tree.json")
        nodes = json.loads((c.dir / "tree.json").read_text())["nodes"]
        assert [(node["leaf_switch"], node["fabric"]) for node in nodes] == [(1, 3), (2, 3)]


def test_classes_are_shown_and_a_borrower_is_told_how_short_it_must_be():
    classes = (f"ServiceClass=mine Users={USER} Own=1\n"
               "ServiceClass=theirs Users=nobody Own=3 ReclaimWithin=30\n")
    with Cluster([("a", 4, 24)], files={"dovetail.conf": classes}) as c:
        c.running("-n48 -t 600 --requeue")
        job = c.submit("-n24 -t 600 --no-requeue")
        assert [[each[key] for key in ("name", "owned", "used", "lent", "borrowed", "waiting")]
                for each in ask(c, "classes")["classes"]] == [
            ["mine", 1, 2, 0, 1, 1], ["theirs", 3, 0, 1, 0, 0]]
        why = ask(c, f"why {job}")
        assert (why["class"], why["nodes"]["owned_by_others"]) == ("mine", 3)
        assert why["starts_now_with"]["time_limit_minutes"] == 29
        c.run("dovetail plan --anonymise --save classes.json")
        assert ask(c, f"why {job} --load classes.json")["commands"] == why["commands"]
        follow(c, job, "TimeLimit")
        [opening] = ask(c, "free")["openings"]
        assert opening["tasks"] == 24
        c.running("-n24 -t 600")


def test_the_help_of_free_lists_the_letters_of_its_options():
    shown = sh(f"{installed('bin/dovetail')} free --help").stdout
    for names in ("-A,--account", "-C,--constraint", "-p,--partition", "-q,--qos", "-t,--time"):
        assert f"\n  {names}\n" in shown


def test_another_cluster_is_asked_through_slurmdbd():
    with two_clusters() as (home, far):
        busy, head = hole_of_an_hour(far)
        far.run(f"scontrol create reservation Reservation=works Nodes=f1 Users={USER} "
                "StartTime=now+2hours Duration=60")
        why = ask(home, f"why {head} -M far")
        assert (why["cluster"], why["decided_by"]) == ("far", [busy])
        assert "dovetail.conf with --config" in why["caveats"][0]
        assert [job["job"] for job in ask(home, "plan -M far")["planned"]] == [head]
        # The hole shrinks by a minute now and then, so it may take two looks.
        until(lambda: ask(home, "free -M far")["openings"] == ask(far, "free")["openings"] != [],
              10, "both clusters name the same openings")
        (home.dir / "job.sh").write_text("#!/bin/sh\n#SBATCH -M far -n48 -t 600\ntrue\n")
        assert ask(home, "when job.sh")["planned_start"] == ask(
            far, "when -n48 -t 600")["planned_start"] > far.end(busy) + 3600
        status = ask(home, "status -M far")
        assert status["idle_cores"]["kept"] == 24 and status["cycles"]["count"] > 0
        assert 'dovetail_cores{cluster="far"} 48' in home.run("dovetail metrics -M far")
        assert ask(home, "classes -M far")["classes"] == []
        long = far.submit("-n24 -t 600")
        far.expect_start(long, far.end(busy) + 3600, slack=7200)
        [command] = ask(home, f"why {long} -M far")["commands"]
        home.run(command)
        far.expect_running(long)

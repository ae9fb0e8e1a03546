"""dovetail check, and the command's manual and completion."""
import json
import re
import shutil
from pathlib import Path

import pytest

from rig import USER, Cluster, installed, sh, the_build, until

SITE = """ClusterName=site
SelectType=select/cons_tres
PriorityType=priority/multifactor
NodeName=a[1-4] Sockets=2 CoresPerSocket=12 RealMemory=190000 Features=old
NodeName=b[1-2] Sockets=2 CoresPerSocket=18 RealMemory=190000
PartitionName=all Nodes=ALL
PartitionName=new Nodes=b[1-2]
"""


@pytest.fixture
def check(tmp_path):
    def run(conf="", ours=None, options="", site=SITE):
        (tmp_path / "slurm.conf").write_text(site + conf)
        if ours is not None:
            (tmp_path / "dovetail.conf").write_text(ours)
        result = sh(f"{installed('bin/dovetail')} check --slurm-conf slurm.conf --json {options}",
                    False, cwd=tmp_path)
        report = json.loads(result.stdout)
        assert result.returncode == (0 if report["ok"] else 1)
        return report
    return run


def said(report, level):
    return "\n".join(each["text"] for each in report["findings"] if each["level"] == level)


def test_ignored_options_and_sizes_for_the_nodes_are_listed(check):
    report = check("SchedulerParameters=bf_window=100,bf_max_job_user=5,defer\n"
                   "TopologyParam=Dragonfly\n")
    assert report["ok"] and "heterogeneous jobs" in report["needs_overlay"]
    assert report["ignored_options"] == ["bf_window=100", "defer", "Dragonfly"]
    assert report["suggested_rules"] == [
        "SingleNodeCores=24 LargeNodeCores=36 HybridBlockCores=24 FullNodesFromCores=192 "
        "BlockCores=12,6,5,4 OtherBlockCores=24"]
    assert check(ours="\n".join(report["suggested_rules"]))["ok"]


def test_each_partitions_rules_are_shown(check):
    big = "NodeName=c1 Sockets=2 CoresPerSocket=64\nPartitionName=big Nodes=c1\n"
    report = check(big)
    assert report["suggested_rules"][-1] == (
        "PartitionName=big SingleNodeCores=128 LargeNodeCores=0 HybridBlockCores=64 "
        "FullNodesFromCores=0 BlockCores=64,32,16,8,4 OtherBlockCores=64")
    assert check(big, ours="\n".join(report["suggested_rules"]))["ok"]
    rules = {each["topic"]: each["text"] for each in report["findings"]}
    assert rules["rules in new"].endswith("blocks of 12, 6, 5, 4; jobs wait for them")
    assert rules["rules in big"] == (
        "one node up to 128 cores, blocks of 64, 32, 16, 8, 4; no job waits for them")


@pytest.mark.skipif(not shutil.which("lstopo-no-graphics"), reason="needs lstopo")
def test_blocks_follow_the_caches_of_a_topology(check, tmp_path):
    sh("lstopo-no-graphics -i 'pack:2 l3:4 core:8 pu:1' a.xml", cwd=tmp_path)
    big = "NodeName=c1 Sockets=2 CoresPerSocket=32\nPartitionName=big Nodes=c1\n"
    assert "BlockCores=8,4 " in check(big, "NodeName=c1 Topology=a.xml")["suggested_rules"][-1]


@pytest.mark.parametrize("conf, ours, level, message", [
    ("", "\nBlockCors=4", "error", "dovetail.conf:2: BlockCors"),
    ("Include gone.conf\n", "", "error", "gone.conf"),
    ("SchedulerParameters=bf_max_job_user=many\n", "", "error", "bf_max_job_user=many"),
    ("PluginDir=/nonexistent\n", "", "error", "needs Slurm's own select_cons_tres.so"),
    ("SelectType=select/linear\n", "", "warning", "let the cluster run empty"),
    ("PriorityWeightAge=2\n", "", "warning", "PriorityWeightAge=2"),
    ("", "ServiceClass=x Users=root Own=5 Constraint=old", "error", "5 nodes"),
    ("", "ServiceClass=x Accounts=phys", "error", "without accounting"),
    ("AccountingStorageType=accounting_storage/slurmdbd\n", "ServiceClass=x Accounts=phys", "ok",
     "can honour"),
    ("", "ServiceClass=x Users=no-such-user", "warning", "knows no user no-such-user"),
    ("", "ServiceClass=x Users=root Constraint=old|odl", "warning", 'has the feature "odl"'),
    ("", "ServiceClass=x Users=root,bin\nServiceClass=y Users=root", "warning", 'can reach "y"'),
    ("", "PartitionName=old Rules=no", "warning", "has no partition"),
    ("", "PartitionName=new Coschedule=yes", "warning", "lets no jobs share a core"),
])
def test_a_fault_is_named(check, conf, ours, level, message):
    report = check(conf, ours)
    assert message in said(report, level) and report["ok"] == (level != "error")


def test_plugins_for_another_slurm_are_refused_with_the_fix(check, tmp_path):
    (tmp_path / "slurm").mkdir()
    sh("cc -shared -x c -o slurm/select_cons_tres.so -", cwd=tmp_path,
       input='const char plugin_type[] = "select/cons_tres"; unsigned plugin_version = 0x630b02;')
    (tmp_path / "slurm/libslurmfull.so").symlink_to(
        the_build().stock_plugin_dir / "libslurmfull.so")
    assert "Rebuild Dovetail against the source of 99.11.2" in said(
        check(f"PluginDir={tmp_path}/slurm\n"), "error")


def test_a_damaged_plugin_is_named(check, tmp_path):
    shutil.copytree(installed("libdovetail.so").parent, tmp_path / "copy")
    (tmp_path / "copy/overlay/sched_backfill.so").write_text("not a library")
    errors = said(check(options="--plugin-dir copy"), "error")
    assert errors.count("cannot load") == 1 and "overlay/sched_backfill.so" in errors


def test_the_check_before_a_start_fails_for_the_plugins_alone(check, tmp_path):
    assert check("SchedulerParameters=bf_max_job_user=many\n", "Typo=1", "--plugins-only")["ok"]
    assert not check(options=f"--plugins-only --plugin-dir {tmp_path}")["ok"]


def test_the_check_before_a_start_follows_plugin_dir(check, tmp_path):
    def errors(*folders, more=""):
        conf = f"PluginDir={':'.join(map(str, folders))}\n{more}"
        return said(check(conf, options="--plugins-only"), "error")
    ours, stock = installed("libdovetail.so").parent, the_build().stock_plugin_dir
    by_name = "SchedulerType=sched/dovetail\n"
    assert not errors(ours / "overlay", stock) and not errors(ours, stock, more=by_name)
    assert "before the overlay" in errors(stock, ours / "overlay")
    assert "no folder of PluginDir holds sched_dovetail.so" in errors(stock, more=by_name)
    (tmp_path / "overlay").mkdir()
    assert errors(tmp_path / "overlay", stock).count("cannot load") == 3


def test_the_printed_lines_switch_a_stock_cluster_over():
    with Cluster([("a", 2, 24)], plugins="stock") as c:
        report = json.loads(c.run("dovetail check --json"))
        for route in ("overlay_lines", "named_lines"):
            c.conf = " ".join(report[route])
            c.start()
            assert "libdovetail" in Path(f"/proc/{c.daemons['slurmctld'].pid}/maps").read_text()
            assert json.loads(c.run("dovetail plan --json"))["runs_dovetail"]
            assert json.loads(c.run("dovetail check --json"))[route] == []


def test_accounts_and_qos_are_looked_up_on_a_running_cluster():
    classes = ("ServiceClass=all Accounts=lab\nServiceClass=hidden Accounts=team\n"
               "ServiceClass=typo Accounts=lba\nServiceClass=rest Accounts=root\n")
    with Cluster([("a", 1, 24)], db=True, files={"dovetail.conf": classes}) as c:
        c.run("sacctmgr -i add account lab && sacctmgr -i add account team parent=lab")
        if USER != "root":
            c.run(f"sacctmgr -i modify user {USER} set adminlevel=operator")
        c.partitions += " AllowQos=normal,nromal"
        c.write_conf()

        def warnings():
            return said(json.loads(c.run("dovetail check --json")), "warning")
        until(lambda: '"lba"' in (found := warnings()) and '"team"' not in found, 30, "it knows")
        assert re.findall(r'(account|QOS|reach) "(\w+)"', warnings()) == [
            ("account", "lba"), ("QOS", "nromal"), ("reach", "hidden"), ("reach", "typo")]


def complete(line):
    script = (f". {installed('completions/dovetail')}; COMP_WORDS=({line}); "
              'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _dovetail; echo "${COMPREPLY[@]}"')
    return sh("bash", input=script).stdout.split()


def test_every_option_is_in_the_manual_and_is_completed():
    dovetail = installed("bin/dovetail")
    manual = installed("man1/dovetail.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+)  ", sh(f"{dovetail} --help").stdout, re.M)
    assert commands == complete("dovetail ''") and "why" in commands
    for command in commands:
        usage, examples = sh(f"{dovetail} {command} --help").stdout.split("Examples:")
        options = set(re.findall(r"(?:^  |,)(--[\w-]+)", usage, re.M))
        assert f"dovetail {command}" in examples and "--json" in options
        assert set(complete(f"dovetail {command} --")) == options
        assert not [option for option in options if option not in manual]

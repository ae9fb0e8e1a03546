"""Slurm's other programs load the plugins too, and go on working by either route."""
import http.client
import json
import re
import socket

import pytest
from rig import OVERLAY, PLUGINS, Cluster, needs_root, the_build, until
from testbed.ports import listening_at

pytestmark = needs_root

NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
CONF = ("PriorityWeightAge=1000 PriorityWeightFairshare=1000 ScronParameters=enable "
        "JobAcctGatherType=jobacct_gather/linux")


@pytest.fixture(scope="module", params=sorted({PLUGINS, OVERLAY}))
def site(request):
    """One job runs a step on half of the only node, and another waits for the whole of it."""
    with Cluster([("a", 1, 24)], CONF, real=True, db=True, plugins=request.param) as c:
        c.run("sacctmgr -i add account guests && sacctmgr -i add user nobody account=guests")
        c.first = c.submit("-n12 -t 60 -J first", "srun -n1 sh -c 'touch began; sleep 600'")
        until((c.dir / "began").exists, 30, "the step runs")
        c.second = c.submit("-n24 -t 60 -J second")
        c.expect_start(c.second, c.end(c.first))
        yield c


COMMANDS = [
    ("sinfo -h -o '%N %C'", "a1 12/12/0/24"),
    ("scontrol show node a1", "CPUAlloc=12 "),
    ("scontrol -d show job {first}", "Nodes=a1 CPU_IDs="),
    ("scontrol show step {first}.0", "State=RUNNING"),
    ("squeue -h --start -j {second} -o '%j %Y'", "second a1"),
    ("sprio -h -j {second} -o '%i %Y'", r"{second} +\d+"),
    ("sshare -n -P -a -o Account,User", r"guests\|nobody"),
    ("sdiag", r"Last queue length: 1\n"),
    ("sstat -n -P -j {first}.0 -o JobID", r"{first}\.0"),
    ("sacct -n -P -X -j {first} -o State,AllocCPUS,NodeList", r"RUNNING\|12\|a1"),
    ("sacctmgr -n -P show cluster format=Cluster,NodeCount", r"rig\|1"),
    ("sreport -P cluster utilization", r"Cluster\|Allocated"),
    ("squeue -M rig -h -j {first} -o %T", "RUNNING"),
    ("strigger --set --jobid={first} --fini --program=/bin/true && strigger --get", "fini"),
    ("sbcast -j {first} slurm.conf $PWD/copy && cat copy", "ClusterName=rig"),
    ("sattach --layout {first}.0", r"1 tasks, 1 nodes \(a1\)"),
    ("sbatch --test-only -n24 -t 5 --wrap true 2>&1", "using 24 processors on nodes a1"),
    ("salloc -n2 -t 1 srun printenv SLURM_NTASKS", "2\n2"),
    ("srun -n1 -t 1 printenv SLURMD_NODENAME", "a1"),
]


@pytest.mark.parametrize("command, expected", COMMANDS,
                         ids=[command.split()[0] for command, _ in COMMANDS])
def test_command(site, command, expected):
    jobs = dict(first=site.first, second=site.second)
    # The database hears of a start some seconds later.
    until(lambda: re.search(expected.format(**jobs), site.run(command.format(**jobs))), 20,
          f"{command} prints {expected}")


def test_scrontab(site):
    if not (the_build().slurm_prefix / "bin/scrontab").exists():
        pytest.skip("this Slurm comes without scrontab")
    site.write("table", "#SCRON -t 1 -J yearly\n@yearly true\n")
    site.run("scrontab table")
    assert site.run("squeue -h -n yearly -o %r") == "BeginTime\n"
    site.run("scrontab -r")


def test_an_overlay_folder_may_be_empty_on_other_hosts(site, tmp_path):
    if site.plugins != OVERLAY:
        pytest.skip("by name, each host needs the plugins")
    conf = re.sub("PluginDir=.*", f"PluginDir={tmp_path}:{the_build().stock_plugin_dir}",
                  (site.dir / "slurm.conf").read_text())
    site.write("login.conf", conf)
    output = site.run(f"export SLURM_CONF=$PWD/login.conf; sinfo -h -o %C; "
                      f"sprio -h -j {site.second} -o %i; srun -n1 -t 1 printenv SLURMD_NODENAME")
    assert output.split() == ["12/12/0/24", str(site.second), "a1"]


class Rest(http.client.HTTPConnection):
    """slurmrestd knows its client by the owner of the other end of the socket."""

    def __init__(self, path):
        super().__init__("localhost", timeout=60)
        self.path = path

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(str(self.path))

    def ask(self, url):
        self.request("GET", url)
        answer = self.getresponse()
        body = answer.read()
        self.close()
        assert answer.status == 200, body
        return json.loads(body)


def test_slurmrestd(site):
    if not (the_build().slurm_prefix / "sbin/slurmrestd").exists():
        pytest.skip("this Slurm was built without slurmrestd")
    path = site.dir / "rest/socket"
    site.run("install -d -o nobody rest")
    site.spawn("slurmrestd", *NOBODY.split(), "slurmrestd", "-a", "rest_auth/local", f"unix:{path}")
    site.daemons.wait_for("slurmrestd", lambda: listening_at(path))
    rest = Rest(path)
    version = max(re.findall(r"/slurm/(v[\d.]+)/jobs", " ".join(rest.ask("/openapi/v3")["paths"])))
    jobs = {job["name"]: job for job in rest.ask(f"/slurm/{version}/jobs")["jobs"]}
    assert jobs["first"]["nodes"] == "a1" and "PENDING" in jobs["second"]["job_state"]
    assert [node["alloc_cpus"] for node in rest.ask(f"/slurm/{version}/nodes")["nodes"]] == [12]

"""Jobs under topology/tree."""
import pytest

from placement_site import Site
from rig import until

TOPOLOGY = """SwitchName=left Nodes=l[1-4]
SwitchName=middle Nodes=m[1-4]
SwitchName=right Nodes=r[1-4]
SwitchName=top Switches=left,middle,right
"""


@pytest.fixture(scope="module")
def shared():
    with Site([(leaf, 4, 24) for leaf in "lmr"], "TopologyPlugin=topology/tree",
              files={"topology.conf": TOPOLOGY}) as started:
        yield started


@pytest.fixture
def site(shared):
    """One node is free on the left, two in the middle and three on the right."""
    shared.clear()
    shared.place("-N6 --exclusive -w l[1-3],m[1-2],r1")
    yield shared
    assert not shared.left_to_ledger()


@pytest.mark.parametrize("tasks, leaves", [(48, "mm"), (72, "rrr"), (120, "mmrrr")])
def test_a_job_spans_the_fewest_switches(site, tasks, leaves):
    assert "".join(sorted(node[0] for node in site.place(f"-n{tasks}"))) == leaves


def test_a_job_waits_for_its_switches_as_long_as_it_said(site):
    job = site.submit("-n96 -t 10 --switches=1@0:04")
    until(lambda: site.job(job)["StartTime"].isdigit(), 20, "the job is planned")
    site.expect_running(job, 20)
    record = site.job(job)
    assert int(record["StartTime"]) - int(record["SubmitTime"]) >= 4
    assert len({node[0] for node in site.shares(job)}) == 2


def test_a_job_takes_one_switch_once_that_is_free(site):
    site.clear()
    blockers = [site.running(f"--exclusive -w {leaf}1 -t 60") for leaf in "lmr"]
    job = site.submit("-n96 -t 10 --switches=1@4:00")
    until(lambda: site.job(job)["StartTime"].isdigit(), 20, "the job is planned")
    site.run(f"scancel {blockers[1]}")
    site.expect_running(job, 20)
    assert set(site.shares(job)) == {"m1", "m2", "m3", "m4"}

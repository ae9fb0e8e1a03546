"""What a cluster test imports. The cluster itself is in testsuite/testbed.

PLUGINS in the environment picks the plugins of every test that names none: see testbed/plugins.py.
"""
import contextlib
import os
import time

import pytest

import testbed
from testbed import faults, installed, sh, the_build, until
from testbed.environment import USER

__all__ = ["OVERLAY", "PLUGINS", "USER", "Cluster", "FaultCluster", "installed", "needs_root", "sh",
           "not_under_tsan", "steps_stock_priority", "the_build", "two_clusters", "until"]

PLUGINS = os.environ.get("PLUGINS", "dovetail")
OVERLAY = PLUGINS.replace("dovetail", "overlay")

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def not_under_tsan(reason):
    return pytest.mark.skipif("tsan" in " ".join(the_build().sanitizer_runtimes), reason=reason)


steps_stock_priority = not_under_tsan("the runtime hides passes.so from the stock plugin's wait")


class Cluster(testbed.Cluster):
    def __init__(self, *args, plugins=PLUGINS, **options):
        if options.get("real") and "asan" in " ".join(the_build().sanitizer_runtimes):
            pytest.skip("slurmstepd forks while its threads allocate, which can hang ASan")
        super().__init__(*args, plugins=plugins, **options)

    def __exit__(self, error_type, *details):
        if error_type:  # pytest shows this with the failure
            print("The end of slurmctld's log:", self.daemons.tail("slurmctld"), sep="\n")
        super().__exit__(error_type, *details)

    def expect_pending(self, *jobs, seconds=6):
        """The jobs still wait after every scheduling loop has had its turn."""
        time.sleep(seconds)
        for job in jobs:
            assert self.job(job)["JobState"] == "PENDING", f"job {job} should still wait"

    def expect_start(self, job, when, slack=2, seconds=8):
        """The job's planned start comes to be `when`, in seconds since 1970."""
        def planned():
            start = self.job(job)["StartTime"]
            return start.isdigit() and abs(int(start) - when) <= slack
        try:
            until(planned, seconds, f"job {job} is planned for {when}")
        except testbed.Failure as failure:
            raise testbed.Failure(f"{failure}, but for {self.job(job)['StartTime']}") from None

    def expect_field(self, job, field, value):
        """For what Slurm's loop and the planner both write, such as the Reason."""
        until(lambda: self.job(job).get(field) == value, 8, f"job {job} has {field}={value}")

    def expect_accepted(self, options):
        """slurmctld learns of a change some time after sacctmgr has returned."""
        until(lambda: not self.attempt(f"sbatch --test-only {options} --wrap true").returncode, 10,
              f"slurmctld accepts {options}")

    def allocate_at_once(self, options):
        """The gate refuses a job that cannot wait until the plan has caught up with the queue."""
        until(lambda: not self.attempt(f"salloc --no-shell --immediate {options}").returncode, 8,
              f"salloc {options} starts within its submission")

    def clear(self):
        """Cancels every job, so that the next test can use the same cluster."""
        def empty():
            self.attempt("for state in PD S R; do scancel --state=$state; done")
            return not self.run("squeue -h -a")
        until(empty, 30, "the jobs leave")


class FaultCluster(faults.FaultCluster, Cluster):
    pass


@contextlib.contextmanager
def two_clusters():
    """The clusters rig, with one node, and far, with two, on one slurmdbd."""
    with Cluster([("a", 1, 24)], db=True) as home:
        shared = " ".join(line for line in (home.dir / "slurm.conf").read_text().splitlines()
                          if line.startswith(("AccountingStorage", "AuthInfo")))
        home.run("sacctmgr -i add cluster far" + (USER != "root") * (
            f" && sacctmgr -i add user {USER} account=root cluster=far"))
        with Cluster([("f", 2, 24)], f"ClusterName=far {shared}", plugins=OVERLAY) as far:
            until(lambda: not home.attempt("squeue -M far").returncode, 30, "slurmdbd knows it")
            yield home, far

"""What `make install` or the package put in place runs real jobs, by either route."""
from pathlib import Path

import pytest

from rig import OVERLAY, PLUGINS, Cluster, installed, until

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("plugins", sorted({PLUGINS, OVERLAY}))
def test_a_waiting_job_runs_its_tasks_once_the_nodes_are_free(plugins):
    with Cluster([("a", 1, 24), ("b", 1, 36)], real=True, plugins=plugins) as c:
        maps = Path(f"/proc/{c.daemons['slurmctld'].pid}/maps").read_text()
        if plugins in ("stock", "tuned"):
            assert "libdovetail" not in maps
        else:
            assert str(installed("libdovetail.so").resolve()) in maps

        busy = c.running("-N2 --exclusive -t 10")
        job = c.submit("-N2 -t 10", "srun printenv SLURMD_NODENAME >nodes")
        assert c.job(job)["JobState"] == "PENDING"
        c.run(f"scancel {busy}")
        until(lambda: c.job(job)["JobState"] == "COMPLETED", 30, "the job completes")
        assert sorted((c.dir / "nodes").read_text().split()) == ["a1", "b1"]

"""Into a running cluster and out again, by each route and beside the stock plugins."""
import pytest
from rig import Cluster, until

ROUTES = ["dovetail", "overlay", "sched=dovetail", "select=dovetail", "priority=dovetail"]


@pytest.mark.parametrize("plugins", ROUTES)
def test_switching_in_and_back_keeps_every_job(plugins):
    def queue():
        return c.run("squeue -h -S i -o '%i %T %N %C'"), c.run("sinfo -h -o %C")

    with Cluster([("a", 2, 24), ("b", 2, 36)], plugins="stock") as c:
        busy = c.running("-n50 -t 60")
        wide = c.submit("-n120 -t 60")
        c.submit("-n12 -t 60 --hold")
        before = queue()
        c.start(plugins)
        assert queue() == before
        assert c.log().count("dovetail: ") >= (1 if "=" in plugins else 3)
        c.running("-n24 -t 10", 15)
        c.expect_start(wide, c.end(busy), seconds=15)
        before = queue()
        c.start("stock")
        assert queue() == before


@pytest.mark.parametrize("plugins", ["dovetail", "overlay"])
def test_real_jobs_and_steps_run_across_a_switch_back(plugins):
    with Cluster([("a", 2, 24), ("b", 1, 36)], real=True, plugins=plugins) as c:
        job = c.submit("-n5 -w a1 -t 60", "srun -n1 sh -c 'touch began; "
                       "until [ -e go ]; do sleep 0.2; done' && touch ended")
        until((c.dir / "began").exists, 30, "the step runs")
        # The srun of these releases fills every node.
        tiles = [16 if c.build.slurm_release in (2302, 2311) else 8, 16, 16]
        for options, tasks in (("-n72", [12, 24, 36]), ("-n40 --ntasks-per-node=16", tiles)):
            nodes = c.run(f"srun {options} -t 5 printenv SLURMD_NODENAME", timeout=90).split()
            assert sorted(map(nodes.count, set(nodes))) == tasks
        c.start("stock")
        assert c.job(job)["JobState"] == "RUNNING"
        (c.dir / "go").touch()
        until((c.dir / "ended").exists, 60, "the job finishes")

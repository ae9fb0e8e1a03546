"""What a class owns cannot be taken or dodged, and no job holds more than it is ranked for."""
import pytest
from rig import OVERLAY, USER, Cluster, needs_root, until

pytestmark = needs_root

OWNS_ONE = {"dovetail.conf": "ServiceClass=owners Users=daemon Own=1\n"}
OWNER, GUEST = "--uid=daemon -D /", "--uid=bin -D /"


@pytest.mark.parametrize("change, restart", [("Requeue=0", False), ("Requeue=0", True),
                                             ("Priority=0 Requeue=0 Comment=mine", False)])
def test_a_borrower_cannot_keep_its_node_and_is_not_lost(change, restart):
    with Cluster([("a", 1, 24)], files=OWNS_ONE) as c:
        guest = c.running(f"{GUEST} --requeue -n24 -t 7-0")
        c.attempt(f"runuser -u bin -- scontrol update job {guest} {change}")
        c.run(f"runuser -u bin -- scontrol update job {guest} Requeue=0")
        if restart:
            c.start()
        c.running(f"{OWNER} -n24 -t 60", 30)
        assert (c.job(guest)["JobState"], c.job(guest)["Restarts"]) == ("PENDING", "1")


def test_an_idle_class_owns_a_node_that_nobody_needs():
    with Cluster([("a", 2, 24)], files=OWNS_ONE) as c:
        for node in ("a1", "a2"):
            c.running(f"{GUEST} --no-requeue -w {node} -n24 -t 600")
            c.expect_pending(c.submit(f"{GUEST} --no-requeue -n24 -t 600"), seconds=2)
            c.running(f"{OWNER} -n24 -t 60")
            c.clear()


def test_an_interactive_job_in_a_reservation_stands_outside_the_classes():
    with Cluster([("a", 1, 24)], files=OWNS_ONE) as c:
        c.run(f"scontrol create reservation Reservation=r Users={USER} Nodes=ALL StartTime=now "
              "Duration=900")
        c.allocate_at_once("--reservation=r -n24 -t 600")


def test_an_account_that_slurm_has_not_verified_evicts_nobody():
    with Cluster([("a", 1, 24)], "AccountingStorageEnforce=nojobs", db=True) as c:
        c.run("sacctmgr -i add account phys,other; sacctmgr -i add user daemon account=phys;"
              "sacctmgr -i add user sys account=other")
        c.write("dovetail.conf", "ServiceClass=owners Accounts=phys Own=1\n")
        c.start()
        guest = c.running(f"{GUEST} --requeue -n24 -t 600")
        # One has an association elsewhere, the other has none.
        c.expect_pending(*(c.submit(f"--uid={user} -D / -A phys -n24 -t 60")
                           for user in ("sys", "bin")), seconds=4)
        assert c.job(guest)["JobState"] == "RUNNING"
        c.running(f"{OWNER} -A phys -n24 -t 60", 30)


def test_a_small_component_in_a_high_tier_does_not_lift_a_wide_one():
    partitions = ("PartitionName=p Nodes=a[1-2] Default=YES\n"
                  "PartitionName=debug Nodes=a3 PriorityTier=9")
    with Cluster([("a", 3, 24)], partitions=partitions, plugins=OVERLAY) as c:
        busy = c.running("-n48 -t 60")
        first = c.submit("-n48 -t 60")
        leader = c.submit("-p debug -n1 -t 60 : -p p -n48 -t 60")
        c.expect_start(leader + 1, c.end(busy) + 3600)
        c.run(f"scancel {busy}")
        c.expect_running(first)


@pytest.mark.parametrize("rule, options, reason", [("DenyQos=low", "-q low", "qos"),
                                                   ("DenyAccounts=lab", "-A lab", "account")])
def test_a_job_that_its_partition_turns_away_books_nothing(rule, options, reason):
    with Cluster([("a", 2, 24)], db=True) as c:
        c.run(f"sacctmgr -i add qos low; sacctmgr -i add account lab parent=root;"
              f"sacctmgr -i add account other; sacctmgr -i add user {USER} account=lab,other;"
              f"sacctmgr -i modify user {USER} set qos=normal,low")
        c.expect_accepted("-q low -A other -t 5")
        c.running("-A other -n24 -t 60")
        wide = c.submit(f"{options} -n48 -t 60")
        c.run(f"scontrol update PartitionName=p {rule}")
        c.running("-A other -n24 -t 600")
        until(lambda: reason in c.job(wide)["Reason"].lower(), 8, "the job is told why")
        c.run(f"scontrol update PartitionName=p {rule.split('=')[0]}=")
        until(lambda: c.job(wide)["StartTime"].isdigit(), 8, "the job is planned again")


def test_limits_hold_a_whole_heterogeneous_job_and_let_time_min_pass_the_partitions():
    with Cluster([("a", 3, 24)], partitions="PartitionName=p Nodes=ALL Default=YES MaxTime=60",
                 db=True, plugins=OVERLAY) as c:
        c.run("sacctmgr -i add qos long Flags=PartitionTimeLimit;"
              "sacctmgr -i add qos scarce GrpTRESRunMins=cpu=2000;"
              f"sacctmgr -i modify user {USER} set qos=normal,long,scarce")
        c.expect_accepted("-q scarce -t 5")
        # From 26.11 on, Slurm refuses a job that the limit could never hold.
        c.running("-q scarce -n15 -t 60")
        leader = c.submit("-q scarce -n12 -t 60 : -q scarce -n12 -t 60")
        c.expect_pending(leader + 1)
        assert c.count("R") == 1 and "Restarts=1" not in c.run("scontrol show job")
        c.run("sacctmgr -i modify qos scarce set GrpTRESRunMins=cpu=3000")
        until(lambda: c.count("R") == 3, 40, "both components start")
        c.clear()

        assert c.job(c.running("-q long -t 300 --time-min=120"))["TimeLimit"] == "05:00:00"
        c.clear()
        c.run(f"scontrol create reservation Users={USER} Nodes=ALL StartTime=now+200minutes "
              "Duration=50")
        shortened = c.running("-q long -t 300 --time-min=120")
        assert "03:15:00" <= c.job(shortened)["TimeLimit"] <= "03:20:00"

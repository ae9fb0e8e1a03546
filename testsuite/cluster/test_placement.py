"""Where a job lands on a real controller, for each kind of request."""
import pytest

from placement_site import Site
from rig import needs_root, until

NODES = [("a", 8, 24, "Features=old"), ("b", 6, 36, "Features=new,ib"),
         ("t", 2, 16, "ThreadsPerCore=2"), ("s", 2, 24, "CoreSpecCount=4 MemSpecLimit=10000"),
         ("dear", 1, 24, "Weight=50"), ("cheap", 2, 36, "Weight=5"),
         ("g", 1, 24, "Gres=gpu:v100:4"), ("h", 1, 36, "Gres=gpu:a100:4"),
         ("x", 1, 24, "Gres=gpu:2,shard:8"), ("y", 1, 24, "Gres=gpu:4,shard:8")]
PARTITIONS = """PartitionName=p Nodes=a[1-8],b[1-6] Default=YES
PartitionName=all Nodes=ALL
PartitionName=small Nodes=a[1-2]
PartitionName=threads Nodes=t[1-2]
PartitionName=spec Nodes=s[1-2]
PartitionName=weights Nodes=dear1,cheap[1-2]
PartitionName=lln Nodes=a[1-3] LLN=YES
PartitionName=capped Nodes=a[1-2] MaxCPUsPerNode=12
PartitionName=gpu Nodes=g1,h1
PartitionName=mixed Nodes=g1,b6
PartitionName=shards Nodes=x1
PartitionName=shared Nodes=a1 OverSubscribe=FORCE:2"""
GRES = """NodeName=g1 Name=gpu Type=v100 File={0}/gpu0 Cores=0-11
NodeName=g1 Name=gpu Type=v100 File={0}/gpu[1-3] Cores=12-23
NodeName=h1 Name=gpu Type=a100 File={0}/gpu[0-3]
NodeName=x1 Name=gpu File={0}/gpu[0-1]
NodeName=x1 Name=shard Count=8
NodeName=y1 Name=gpu File={0}/gpu[0-3]
NodeName=y1 Name=shard Count=8
"""
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


@pytest.fixture(scope="module")
def shared():
    conf = "GresTypes=gpu,shard MCSPlugin=mcs/user MCSParameters=ondemand,ondemandselect"
    with Site(NODES, conf, PARTITIONS, gres=GRES) as site:
        site.register(["g1", "h1", "x1", "y1"])
        yield site


@pytest.fixture
def any_site(shared):
    shared.clear()
    return shared


@pytest.fixture
def site(any_site):
    """No job of the test may fall back to the ledger."""
    before = any_site.left_to_ledger()
    yield any_site
    assert any_site.left_to_ledger() == before


def by_kind(held):
    """{"a1": 24, "b3": 12} becomes "a24 b12"."""
    return " ".join(sorted(f"{node.rstrip('0123456789')}{cpus}" for node, cpus in held.items()))


@pytest.mark.quick
@pytest.mark.parametrize("options, expected", [
    ("-n24", "a24"),
    ("-n30", "b30"),
    ("-n48", "a24 a24"),
    ("-n144", "b36 b36 b36 b36"),
    ("-n41 -p small", "a17 a24"),
    ("-n12 -c6", "a24 a24 a24"),
    ("-n200", "b20 b36 b36 b36 b36 b36"),
    ("-n384", "a24 " * 7 + "b36 " * 6),
    # 190,000 MB hold 19 such tasks, so the job takes blocks.
    ("-n24 --mem-per-cpu=10000 -C old", "a12 a12"),
    ("-n50 --ntasks-per-node=20 -C old", "a10 a20 a20"),
    ("-n5 --ntasks-per-node=20 -C old", "a5"),
    ("-N2-3 --ntasks-per-node=4 -C old", "a4 a4 a4"),
    ("-N2-3 --use-min-nodes --ntasks-per-node=4 -C old", "a4 a4"),
    ("-n3 --ntasks-per-node=1 --overcommit -C old", "a1 a1 a1"),
    ("-n24 -C new", "b24"),
    ("-n24 -C 'new&ib'", "b24"),
    ("-n36 -C 'old|ib'", "b36"),
    ("-n24 --prefer=new", "b24"),
    ("-n1 --exclusive", "a24"),
    ("-n25 --exclusive", "b36"),
    ("-n32 -p threads", "t32"),
    ("-n3 -p threads", "t4"),
    ("-n8 --threads-per-core=1 -p threads", "t16"),
    ("-n40 -p spec", "s20 s20"),
    ("-n24 -p weights", "cheap24"),
    ("-n96 -p weights", "cheap36 cheap36 dear24"),
    ("-n24 -p capped", "a12 a12"),
    ("-n24 -p mixed", "b24"),
])
def test_a_job_on_idle_nodes(site, options, expected):
    assert by_kind(site.place(options)) == expected.strip()


@pytest.mark.parametrize("options, memory_mb", [
    ("-n2 --mem=5000", 5000), ("-n2 -c3 --mem-per-cpu=2000", 12000), ("--mem=0", 190000),
    ("--mem=0 -p spec", 180000), ("-p gpu --gpus=2 --mem-per-gpu=7000", 14000)])
def test_a_job_gets_its_memory(site, options, memory_mb):
    assert [share.memory_mb for share in site.shares(site.running(options)).values()] == [memory_mb]


def test_a_node_without_free_memory_is_passed_over(site):
    assert site.place("-w a1 --mem=0") == {"a1": 1}
    assert site.place("-p small") == {"a2": 1}


def test_nodes_can_be_named_and_excluded(site):
    assert site.place("-n24 -x a[1-7]") == {"a8": 24}
    held = site.place("-n72 -w a3,b2")
    assert {"a3", "b2"} < set(held) and all(cpus % 12 == 0 for cpus in held.values())


def test_a_preferred_feature_is_not_waited_for(site):
    site.place("-N6 --exclusive -C new")
    assert by_kind(site.place("-n24 --prefer=new")) == "a24"


def test_threads_do_not_draw_tasks_away_from_another_node(site):
    held = site.place("-n16 --ntasks-per-node=7 -p all -w a1,t[1-2]")
    assert sum(min(cpus, 7) for cpus in held.values()) >= 16


def test_small_jobs_pack_unless_the_partition_wants_the_least_loaded(site):
    assert {node for _ in range(3) for node in site.place("-n2 -p lln")} == {"a1", "a2", "a3"}
    site.clear()
    assert len({node for _ in range(3) for node in site.place("-n2")}) == 1


def test_partitions_that_overlap_share_cores_but_not_their_cap(site):
    assert site.place("-n12 -w a1") == site.place("-n12 -w a1 -p capped") == {"a1": 12}
    assert site.place("-n12 -p capped") == {"a2": 12}
    capped = site.submit("-n1 -p capped -t 60")
    until(lambda: site.job(capped)["StartTime"].isdigit(), 20, "the job is planned")
    assert site.place("-n12 -p small") == {"a2": 12}
    assert site.job(capped)["JobState"] == "PENDING"


def test_a_block_stays_within_a_socket(site):
    site.running("-n3 -w a1")
    assert site.shares(site.running("-n12 -w a1"))["a1"].cpus == set(range(12, 24))


@needs_root
def test_a_user_can_keep_a_node_to_themselves(site):
    assert site.place("-p small --exclusive=user") == site.place("-p small") == {"a1": 1}
    other = int(site.run(f"{NOBODY} sbatch --parsable -p small -o /dev/null --wrap true"))
    site.expect_running(other)
    assert list(site.shares(other)) == ["a2"]


@pytest.mark.parametrize("options, expected", [
    ("--gres=gpu:a100:2", {"h1": 2}),
    ("--gpus-per-node=v100:3", {"g1": 3}),
    ("-N2 --gpus-per-node=1", {"g1": 1, "h1": 1}),
    ("--gpus=8", {"g1": 4, "h1": 4}),
    ("-n4 --gpus-per-task=2", {"g1": 4, "h1": 4}),
    ("-n3 --gpus-per-task=a100:1 -c6", {"h1": 3})])
def test_a_job_gets_its_gpus(site, options, expected):
    shares = site.shares(site.running(f"-p gpu {options}"))
    assert {node: share.gres["gpu"] for node, share in shares.items()} == expected


def test_each_node_that_the_gpus_take_gets_its_tasks(site):
    assert site.place("-p gpu --ntasks-per-node=2 --gpus=8") == {"g1": 2, "h1": 2}


@pytest.mark.parametrize("options, cpus, memory", [
    ("", {"g1": 1, "h1": 1}, None),
    ("-n8", {"g1": 2, "h1": 6}, None),
    ("--cpus-per-gpu=4 --mem-per-gpu=1000", {"g1": 4, "h1": 12}, {"g1": 1000, "h1": 3000})])
def test_gpus_are_split_as_they_are_free(site, options, cpus, memory):
    site.running("-p gpu -w g1 --gres=gpu:3 -t 60")
    site.running("-p gpu -w h1 --gres=gpu:1 -t 60")
    shares = site.shares(site.running(f"-p gpu --gpus=4 {options} -t 60"))
    assert {node: share.gres["gpu"] for node, share in shares.items()} == {"g1": 1, "h1": 3}
    assert {node: len(share.cpus) for node, share in shares.items()} == cpus
    assert memory in (None, {node: share.memory_mb for node, share in shares.items()})


@pytest.mark.parametrize("options, first_socket", [
    ("-m block:block", 8), ("-m block:cyclic", 4), ("--ntasks-per-socket=6", 6)])
def test_cores_follow_the_options_for_sockets(site, options, first_socket):
    (share,) = site.shares(site.running(f"-p small -n8 {options} -t 60")).values()
    assert (len(share.cpus), len(share.cpus & set(range(12)))) == (8, first_socket)


@pytest.mark.parametrize("span, cpus", [("fullnode", 24), ("span[ptile=10]", 10)])
def test_a_span_holds_with_only_a_count_of_nodes(site, span, cpus):
    assert list(site.place(f"-p small -N2 --comment='{span}'").values()) == [cpus, cpus]


def test_cores_lie_beside_their_gpus(site):
    job = site.running("-p gpu -c4 --gres=gpu:v100:3 --gres-flags=enforce-binding")
    assert site.shares(job)["g1"].cpus <= set(range(12, 24))


def test_no_gpu_is_stranded(site):
    assert site.place("-p gpu -n24 --gres=gpu:1") == {"h1": 24}
    for _ in range(7):
        site.submit("-p gpu --gres=gpu:1")
    until(lambda: site.count("R") == 8, 20, "all GPUs are in use")


@pytest.mark.parametrize("options, nodes", [
    ("-n48 --contiguous -x a2,b[1-6] -w a3", {"a3", "a4"}),
    ("-N2 -C '[old*1&new*1]' -x a[2-8],b[2-6]", {"a1", "b1"}),
    ("-n48 -C '[old|new]' -x a[3-8],b[2-6]", {"a1", "a2"}),
    ("-p shards --gres=shard:2", {"x1"})])
def test_a_job_gets_nodes_that_go_together(site, options, nodes):
    assert set(site.shares(site.running(f"-t 60 {options}"))) == nodes


def test_what_the_ledger_places_still_runs(any_site):
    job = any_site.running("-t 60 -p small -x a1 --exclusive=mcs")
    assert set(any_site.shares(job)) == {"a2"}
    assert job in any_site.left_to_ledger()


@pytest.mark.parametrize("options", ["-p shards,gpu --gres=gpu:3", "-p spec,gpu --mem=185000"])
def test_a_job_books_nothing_in_a_partition_that_is_too_small_for_it(site, options):
    busy = site.running("-p gpu -N2 --exclusive -t 60")
    site.expect_start(site.submit(f"{options} -t 60"), site.end(busy))


def test_tasks_per_gpu_take_as_many_nodes_as_the_tasks_need(site):
    assert site.place("-p gpu -n8 --gres=gpu:2 --ntasks-per-gpu=2") == {"g1": 4, "h1": 4}


def test_a_job_with_gpus_may_be_spread(site):
    """In Slurm 24.05 and 24.11, the stock plugins can crash on this."""
    options = "-N1 --ntasks-per-node=2 --spread-job --gpus-per-task=1"
    assert list(site.place(f"-p gpu {options}").values()) == [2]


def test_sockets_per_node_asks_for_a_node_that_has_them(site):
    site.running("-p small -w a1 -n12 -t 60")
    assert site.place("-p small -w a1 -n6 --sockets-per-node=2") == {"a1": 6}


def test_a_job_whose_cores_are_on_the_wrong_socket_books_only_its_own(any_site):
    c, where = any_site, "-p small -w a1"
    first = c.running(f"{where} -n12 -t 30")
    c.running(f"{where} -n2 -t 600")
    job = c.submit(f"{where} -N1 -n4 --ntasks-per-socket=2 -t 60")
    c.expect_start(job, c.end(first))
    c.running(f"{where} -n8 -t 600")
    c.run(f"scancel {first}")
    c.expect_running(job)
    assert sorted(cpu // 12 for cpu in c.shares(job)["a1"].cpus) == [0, 0, 1, 1]


def test_shards_fill_the_card_that_is_in_use(site):
    first = site.running("-p shards --gres=shard:4 -t 60")
    site.running("-p shards --gres=shard:1 -t 60")
    site.run(f"scancel {first}")
    until(lambda: site.count("R,CG") == 1, 20, "the first card is free")
    site.running("-p shards --gres=shard:1 -t 60")
    assert site.shares(site.running("-p shards --gres=gpu:1 -t 60"))["x1"].gres["gpu"] == 1


@pytest.mark.parametrize("options", ["-w y1 --gres=gpu:3", "-w x1,y1 -N2 --gpus=5"])
def test_whole_gpus_spare_a_card_whose_shards_are_in_use(site, options):
    site.running("-p all -w y1 --gres=shard:1 -t 60")
    job = site.running(f"-p all -t 60 {options}")
    assert "GRES=gpu:3(IDX:1-3)" in site.run(f"scontrol -d show job {job} | grep Nodes=y1")


def test_shards_of_a_node_serve_several_jobs(any_site):
    jobs = [any_site.running("-p shards --gres=shard:2 -t 60") for _ in range(4)]
    assert [any_site.shares(job)["x1"].gres["shard"] for job in jobs] == [2] * 4


def test_cores_are_oversubscribed_as_far_as_the_partition_allows(any_site):
    assert any_site.place("-p shared -n24") == any_site.place("-p shared -n24") == {"a1": 24}
    any_site.expect_pending(any_site.submit("-p shared -n24 -t 60"), seconds=2)

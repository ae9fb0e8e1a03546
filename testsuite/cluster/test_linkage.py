"""What the installed shared objects offer to Slurm, and what they ask of it."""
import re

import pytest

from rig import installed, sh, the_build

pytestmark = pytest.mark.quick

IDENTITY = "plugin_(name|type|version|id)|init|fini"
ENTRY_POINTS = {
    "sched": r"sched_p_\w+",
    "priority": r"priority_p_\w+",
    "select": r"select_p_\w+",
    "job": "job_submit|job_modify",
    "spank": r"slurm_spank_\w+|spank_options|spank_plugin_version",
}
SYSTEM_LIBRARIES = r"lib(c|m|gcc_s|stdc\+\+|[at]san|ubsan)\.so.*|ld-linux.*"


def shared_objects():
    return sorted(installed("libdovetail.so").parent.glob("**/*.so"))


def exports(path):
    return sh(f"nm -D --defined-only --demangle --just-symbols {path}").stdout.splitlines()


def dynamic(path, tag):
    return re.findall(rf"\({tag}\)\s+(?:.*\[)?([^]\n]*)", sh(f"readelf -d {path}").stdout)


def test_plugins_export_only_entry_points():
    plugins = [path for path in shared_objects() if path.name != "libdovetail.so"]
    assert plugins
    for path in plugins:
        kind = path.name.split("_")[0]
        allowed = f"{IDENTITY}|{ENTRY_POINTS.get(kind, ENTRY_POINTS['spank'])}"
        names = exports(path)
        assert {"plugin_name", "plugin_type", "plugin_version"} <= set(names), path
        assert [name for name in names if not re.fullmatch(allowed, name)] == [], path


def test_the_library_exports_only_the_host_interface():
    names = exports(installed("libdovetail.so"))
    assert names
    assert [name for name in names if not re.match(r"(.* )?dovetail::host::", name)] == []


def test_slurmctld_gains_no_library_but_ours_and_the_runtime():
    for path in shared_objects():
        for name in dynamic(path, "NEEDED"):
            assert re.fullmatch(rf"libdovetail\.so|{SYSTEM_LIBRARIES}", name), path


def test_the_tree_works_where_it_lies():
    library = installed("libdovetail.so")
    for path in shared_objects():
        for folder in dynamic(path, "RUNPATH") + dynamic(path, "RPATH"):
            assert folder in ("$ORIGIN", "$ORIGIN/.."), path
        if library.name in dynamic(path, "NEEDED"):
            found = re.search(r"libdovetail\.so => (\S+)", sh(f"ldd {path}").stdout)[1]
            assert library.samefile(found)


def test_the_library_stays_loaded_and_everything_binds_lazily():
    assert "NODELETE" in dynamic(installed("libdovetail.so"), "FLAGS_1")[0]
    for path in shared_objects():
        assert "NOW" not in " ".join(dynamic(path, "FLAGS") + dynamic(path, "FLAGS_1")), path


def test_a_program_without_the_symbols_of_slurmctld_can_load_everything():
    """A name in this failure is missing from the weak list in host/slurm_headers.hpp."""
    preload = ":".join(the_build().sanitizer_runtimes)
    for path in shared_objects():
        done = sh(f"ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD={preload}:{path} /bin/true", check=False)
        assert (done.returncode, done.stderr) == (0, "")


def test_slurmctld_has_every_function_that_we_call():
    """Binding is lazy, so a missing one would end slurmctld only when it is first called."""
    def symbols(which, *paths):
        names = sh(f"nm -D --{which}-only --just-symbols {' '.join(map(str, paths))}").stdout
        return {name for name in names.split() if "@" not in name}

    slurmctld = the_build().slurm_prefix / "sbin/slurmctld"
    libraries = re.findall(r"libslurm\S* => (\S+)", sh(f"ldd {slurmctld}").stdout)
    offered = symbols("defined", slurmctld, *libraries)
    needed = symbols("undefined", installed("libdovetail.so"))
    assert "select_nodes" in needed
    needed.discard("check_bf_running_cond")  # used only where it is there
    assert {name for name in needed - offered if not name.startswith("_")} == set()

"""Includes go one way: see doc/architecture.md."""
import graphlib
import re

from testbed.build import TOP

PLUGINS = {f"host/{name}" for name in ("sched", "select", "priority", "submit")}


def included_by(folder):
    return {name for path in folder.rglob("*.[ch]pp")
            for name in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE)}


def folder_graph():
    folders = {path.name: path for path in (TOP / "src").iterdir()}
    folders |= {f"host/{path.name}": path for path in (TOP / "plugins/host").iterdir()}
    return {name: {other for other in folders if other != name
                   and any(header.startswith(f"{other}/") for header in included)}
            for name, path in folders.items() if (included := included_by(path))}


def test_no_folders_include_each_other():
    graph = folder_graph()
    assert "snapshot" in graph["host/records"]
    graphlib.TopologicalSorter(graph).prepare()


def test_no_plugin_includes_another():
    assert not {name: used & PLUGINS for name, used in folder_graph().items() if used & PLUGINS}


def test_src_sees_only_slurms_public_headers():
    public = {"host/release/client.hpp", "host/release/public_records.hpp"}
    assert not {name for name in included_by(TOP / "src")
                if name.startswith(("src/", "host/"))} - public
    for header in public:
        assert '#include "src/' not in (TOP / "plugins" / header).read_text()

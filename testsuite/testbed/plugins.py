"""Which sched, priority and select plugins a controller loads.

A choice is one word for all three:

  dovetail  ours, by their own names
  overlay   ours, under the stock names
  stock     Slurm's own, with default options but for a backfill interval of 2 s
  tuned     Slurm's own, with every option that lets backfill plan further

or a mix such as "sched=overlay,select=dovetail", in which a plugin left out is stock.
"""
import shutil
from pathlib import Path

from .build import installed, the_build

STOCK = {"sched": "backfill", "priority": "multifactor", "select": "cons_tres"}
OURS = {"sched": "dovetail", "priority": "dovetail", "select": "cons_tres_dovetail"}
KEYS = {"sched": "SchedulerType", "priority": "PriorityType", "select": "SelectType"}
SCHEDULER_PARAMETERS = {
    "dovetail": "",
    "overlay": "",
    "stock": "bf_interval=2",
    "tuned": "bf_interval=2,bf_window=43200,bf_resolution=1,bf_max_job_test=100000,"
             "bf_max_time=3600,bf_continue,bf_licenses,bf_node_space_size=2000000",
}


def parse(choice: str) -> dict[str, str]:
    """{"sched": "overlay", "priority": "stock", "select": "dovetail"}"""
    if choice in SCHEDULER_PARAMETERS:
        return dict.fromkeys(STOCK, choice)
    routes = dict.fromkeys(STOCK, "stock")
    for part in choice.split(","):
        kind, _, route = part.strip().partition("=")
        if kind not in STOCK or route not in SCHEDULER_PARAMETERS:
            raise ValueError(f"plugins={choice!r}: wanted one of {', '.join(SCHEDULER_PARAMETERS)}"
                             ", or a mix such as 'sched=overlay,select=dovetail'")
        routes[kind] = route
    return routes


def _overlay_folder(kinds: list[str], scratch: Path) -> Path:
    files = [installed(f"overlay/{kind}_{STOCK[kind]}.so") for kind in kinds]
    if len(files) == len(STOCK):
        return files[0].parent
    # A part of the overlay needs a folder of its own, with the library where $ORIGIN/.. finds it.
    shutil.rmtree(scratch, ignore_errors=True)
    (scratch / "overlay").mkdir(parents=True)
    (scratch / "libdovetail.so").symlink_to(installed("libdovetail.so"))
    for file in files:
        (scratch / "overlay" / file.name).symlink_to(file)
    return scratch / "overlay"


def settings(choice: str, options: str, scratch: Path) -> dict[str, str]:
    """The lines of slurm.conf for a choice, with more SchedulerParameters in options."""
    routes = parse(choice)
    folders = []
    if overlaid := [kind for kind, route in routes.items() if route == "overlay"]:
        folders.append(_overlay_folder(overlaid, scratch))
    lines = {}
    for kind, route in routes.items():
        name = OURS[kind] if route == "dovetail" else STOCK[kind]
        lines[KEYS[kind]] = f"{kind}/{name}"
        if route == "dovetail":
            folders.append(installed(f"{kind}_{name}.so").parent)
    folders.append(the_build().stock_plugin_dir)
    lines["PluginDir"] = ":".join(map(str, dict.fromkeys(folders)))
    if parameters := ",".join(filter(None, [SCHEDULER_PARAMETERS[routes["sched"]], options])):
        lines["SchedulerParameters"] = parameters
    return lines

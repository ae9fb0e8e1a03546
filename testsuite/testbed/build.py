"""The build that a cluster loads: build/, or the folder named by DOVETAIL_BUILD_DIR."""
import atexit
import fcntl
import functools
import json
import os
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .shell import Failure, sh

TOP = Path(__file__).resolve().parents[2]
TOOLS = ("ghostd", "bulk", "compare_input",
         ".libs/loopback.so", ".libs/passes.so", ".libs/faults.so")


@dataclass(frozen=True)
class Build:
    stage: Path  # where `make install` put the product
    tools: Path
    slurm_prefix: Path
    slurm_release: int  # 2205 for 22.05
    stock_plugin_dir: Path
    sanitizer_runtimes: list[str]


@functools.cache
def the_build() -> Build:
    """Brings the build up to date, and stages it for this process.

    The copy is safe from later builds, and readable by the other users that jobs run as.
    DOVETAIL_INSTALLED=PREFIX takes the product from an installation instead.
    """
    folder = Path(os.environ.get("DOVETAIL_BUILD_DIR") or TOP / "build").resolve()
    if not (folder / "testsuite/testbed").exists():
        raise Failure(f"nothing is built in {folder}: run contrib/build first")
    copy = Path(tempfile.mkdtemp(prefix="testbed-stage-"))
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    copy.chmod(0o755)
    elsewhere = os.environ.get("DOVETAIL_INSTALLED")
    with open(folder / "testbed.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests start in several processes at once
        if not elsewhere:
            sh(f"umask 022; make -s -j{os.cpu_count()} install DESTDIR={shlex.quote(str(copy))}",
               cwd=folder, timeout=3600)
        for tool in TOOLS:
            Path(shutil.copy(folder / "testsuite/testbed/tools" / tool, copy)).chmod(0o755)
    found = json.loads((folder / "testsuite/testbed/build.json").read_text())
    return Build(Path(elsewhere or copy), copy, Path(found["slurm_prefix"]), found["slurm_release"],
                 Path(found["stock_plugin_dir"]), found["sanitizer_runtimes"].split())


@functools.cache
def installed(name: str) -> Path:
    """An installed file by the end of its path: "bin/dovetail", "overlay/sched_backfill.so"."""
    found = sorted(the_build().stage.glob(f"**/{name}"))
    if not found:
        raise Failure(f"make install gave no {name}")
    return found[0]

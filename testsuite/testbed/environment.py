"""The environment in which a cluster's daemons and commands run."""
import os
import pwd
from pathlib import Path

from .build import the_build

USER = pwd.getpwuid(os.geteuid()).pw_name

# These would point Slurm's commands at a real cluster, or change what they ask for and print.
FOREIGN = ("SLURM", "SACCT", "SALLOC_", "SBATCH_", "SCANCEL_", "SCONTROL_", "SINFO_", "SPRIO_",
           "SQUEUE_", "SRUN_", "MYSQL_", "MARIADB_")


def plain() -> dict[str, str]:
    """For munged and MariaDB."""
    env = {key: value for key, value in os.environ.items() if not key.startswith(FOREIGN)}
    env["PATH"] = f"{env.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    return env


def _unsanitized(programs: list[Path], preload: str, folder: Path) -> Path:
    """Makes a folder for PATH, in which the programs run without a sanitizer's runtime."""
    folder.mkdir(exist_ok=True)
    for program in programs:
        wrapper = folder / program.name
        wrapper.write_text(f'#!/bin/sh\nLD_PRELOAD="{preload}" exec "{program}" "$@"\n')
        wrapper.chmod(0o755)
    return folder


def for_slurm(folder: Path) -> dict[str, str]:
    build, env = the_build(), plain()
    programs = [*build.stage.glob("bin"), *build.stage.glob("*/bin"), *build.stage.glob("*/*/bin"),
                build.slurm_prefix / "bin", build.slurm_prefix / "sbin"]
    preload = [str(build.tools / "loopback.so")]
    if build.sanitizer_runtimes:
        # These load none of our code, and cancel threads in a way that ends ThreadSanitizer.
        exempt = [build.slurm_prefix / "bin/sacctmgr", build.slurm_prefix / "sbin/slurmdbd"]
        programs.insert(0, _unsanitized(exempt, preload[0], folder / "unsanitized"))
        # A runtime must come first, and must find the C++ library when it starts.
        preload = [*build.sanitizer_runtimes, "libstdc++.so.6", *preload]
        report = f"log_path={folder}/sanitizer"
        # Slurm frees little before it exits, and its plugins define the same globals.
        env["ASAN_OPTIONS"] = f"{report}:detect_leaks=0:detect_odr_violation=0"
        env["UBSAN_OPTIONS"] = f"{report}:print_stacktrace=1"
        # Of Slurm's own code, ThreadSanitizer is to see the locks and nothing else. Stock
        # Slurm takes them in differing orders, which would be reported in every run.
        env["TSAN_OPTIONS"] = (f"{report}:exitcode=0:ignore_interceptors_accesses=1:"
                               "detect_deadlocks=0:report_thread_leaks=0:report_signal_unsafe=0:"
                               "die_after_fork=0")
    return {**env, "PATH": ":".join([*map(str, programs), env["PATH"]]),
            "LD_PRELOAD": ":".join(preload), "SLURM_CONF": f"{folder}/slurm.conf",
            "SLURM_TIME_FORMAT": "%s"}

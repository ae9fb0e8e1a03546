"""configure stops on a Slurm that the plugins would not fit, and says what to do."""
import re
from pathlib import Path

import pytest

from rig import sh

TOP = Path(__file__).resolve().parents[2]


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def fake_installation(prefix, version):
    write(prefix / "sbin/slurmctld", f"#!/bin/sh\necho slurm {version}\n")
    write(prefix / "lib/slurm/select_cons_tres.so")
    write(prefix / "include/slurm/slurm.h")


def fake_source(folder, version, configured_as):
    fields = zip(("Major", "Minor", "Micro"), version.split("."))
    write(folder / "META", "".join(f"  {name}:\t{number}\n" for name, number in fields))
    write(folder / "src/slurmctld/slurmctld.h")
    if configured_as:
        write(folder / "config.h", f'#define SLURM_VERSION_STRING "{configured_as}"\n')
        write(folder / "slurm/slurm_version.h")


def configure(folder, installed, source, configured_as, more=""):
    fake_installation(folder / "prefix", installed)
    fake_source(folder / "source", source, configured_as)
    return sh(f"'{TOP}/configure' --with-slurm={folder}/prefix --with-slurm-source={folder}/source "
              f"{more}", check=False, cwd=folder, timeout=600)


@pytest.mark.parametrize("installed, source, configured_as, advice", [
    ("22.05.9", "22.05.8", "22.05.8", "Pass --with-slurm-source=DIR with the source of 22.05.9"),
    ("24.11.5", "24.11.5", "24.11.4", "was configured for Slurm 24.11.4, not 24.11.5"),
    ("24.11.5", "24.11.5", None, "Run its ./configure there"),
], ids=["another micro version", "a stale build folder", "never configured"])
def test_a_misfit_is_refused_with_the_fix(tmp_path, installed, source, configured_as, advice):
    done = configure(tmp_path, installed, source, configured_as)
    assert done.returncode != 0
    assert advice in done.stderr


def test_an_unknown_release_can_be_tried_as_the_refusal_says(tmp_path):
    versions = ["27.05.1"] * 3
    said = configure(tmp_path, *versions).stderr
    assert "is Slurm 27.05.1" in said and "does not know Slurm 27.05. Use one of: 22.05" in said
    done = configure(tmp_path, *versions, re.search(r"pass (--[\w-]+)", said)[1])
    assert done.returncode == 0 and "untested with Slurm 27.05" in done.stderr

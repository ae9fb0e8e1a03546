"""configure stops on a Slurm that the plugins would not fit, and says what to do."""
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


@pytest.mark.parametrize("installed, source, configured_as, advice", [
    ("22.05.9", "22.05.8", "22.05.8", "Pass --with-slurm-source=DIR with the source of 22.05.9"),
    ("24.11.5", "24.11.5", "24.11.4", "was configured for Slurm 24.11.4, not 24.11.5"),
    ("24.11.5", "24.11.5", None, "Run its ./configure there"),
    ("21.08.8", "21.08.8", "21.08.8", "does not know Slurm 21.08. Use one of: 22.05"),
], ids=["another micro version", "a stale build folder", "never configured", "unknown release"])
def test_a_misfit_is_refused_with_the_fix(tmp_path, installed, source, configured_as, advice):
    fake_installation(tmp_path / "prefix", installed)
    fake_source(tmp_path / "source", source, configured_as)
    done = sh(f"'{TOP}/configure' --with-slurm={tmp_path}/prefix "
              f"--with-slurm-source={tmp_path}/source", check=False, cwd=tmp_path)
    assert done.returncode != 0
    assert advice in done.stderr

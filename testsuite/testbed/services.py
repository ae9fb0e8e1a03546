"""What slurmctld relies on: a munged, and for accounting a MariaDB and a slurmdbd."""
import os
import secrets
from pathlib import Path
from typing import Mapping

from . import environment
from .daemons import Daemons
from .environment import USER
from .ports import listening, listening_at
from .shell import sh

# Small, and never waiting for the disk: the database is thrown away.
INNODB = ["--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=0",
          "--innodb-doublewrite=0", "--innodb-flush-method=nosync", "--debug-no-sync"]


def write_conf(path: Path, settings: Mapping[str, object], more: str = "") -> None:
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()) + more)


def _write_secret(path: Path, content: bytes) -> None:
    path.touch(0o600)
    path.write_bytes(content)


def start_munge(daemons: Daemons, folder: Path) -> None:
    _write_secret(folder / "key", os.urandom(128))
    daemons.spawn("munged", ["munged", "--foreground", "--force", "--num-threads=4",
                             f"--key-file={folder}/key", f"--socket={folder}/munge",
                             f"--pid-file={folder}/munged.pid", f"--seed-file={folder}/seed"],
                  environment.plain())
    daemons.wait_for("munged", lambda: listening_at(folder / "munge"))


def start_database(daemons: Daemons, folder: Path, port: int) -> dict[str, object]:
    """Returns the lines of slurmdbd.conf that reach it."""
    env, password, data = environment.plain(), secrets.token_hex(12), folder / "db"
    data.mkdir(0o700)
    common = ["--no-defaults", f"--datadir={data}", f"--tmpdir={data}", *INNODB]
    common += ["--user=root"] if os.geteuid() == 0 else []
    sh(f"mariadb-install-db {' '.join(common)} --force --skip-test-db", env=env)
    # slurmdbd could create the database, but Debian 13's client library fails after that first try.
    _write_secret(data / "init.sql", "create database slurm_acct_db;\n"
                                     "grant all on slurm_acct_db.* to slurm@'127.0.0.1' "
                                     f"identified by '{password}';\n".encode())
    daemons.spawn("mariadbd", ["mariadbd", *common, f"--socket={folder}/sql", f"--port={port}",
                               "--bind-address=127.0.0.1", "--skip-name-resolve",
                               f"--init-file={data}/init.sql"], env)
    daemons.wait_for("mariadbd", lambda: "ready for connections" in daemons.log("mariadbd"))
    return dict(StorageType="accounting_storage/mysql", StorageHost="127.0.0.1", StoragePort=port,
                StorageUser="slurm", StoragePass=password)


def write_slurmdbd_conf(folder: Path, port: int, storage: Mapping[str, object]) -> None:
    (folder / "slurmdbd.conf").touch(0o600)
    write_conf(folder / "slurmdbd.conf",
               dict(AuthInfo=f"socket={folder}/munge", DbdHost="localhost", DbdAddr="127.0.0.1",
                    DbdPort=port, SlurmUser=USER, PidFile=folder / "slurmdbd.pid", **storage))


def start_slurmdbd(daemons: Daemons, port: int, env: Mapping[str, str]) -> None:
    daemons.spawn("slurmdbd", ["slurmdbd", "-D"], env)
    daemons.wait_for("slurmdbd", lambda: listening(port))

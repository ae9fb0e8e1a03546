"""Starting and stopping the cluster."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Optional, Sequence, TypeVar

from . import environment, plugins as plugin_choice, services
from .build import the_build
from .commands import Commands
from .daemons import Daemons, kill_steps
from .environment import USER
from .ports import Ports, listening
from .shell import Failure, until

Self = TypeVar("Self", bound="Cluster")


class Node(NamedTuple):
    cores: int
    options: str
    port: int


class Cluster(Commands):
    """A context manager. It raises an error at its end if slurmctld crashed or hung, or if a
    sanitizer reported anything. KEEP=1 in the environment keeps its folder, with all logs.

    nodes       (prefix, count, cores[, more node options]) each; a node has two sockets
    conf        "Key=Value ..." to add to slurm.conf or to override; "Key=" removes a line
    partitions  the last lines of slurm.conf
    real        a slurmd for each node, where otherwise one ghostd answers for all and runs nothing
    db          accounting with a slurmdbd, enforcing associations, limits and QOS
    files       more files beside slurm.conf, such as dovetail.conf, by name
    plugins     see plugins.py
    options     more SchedulerParameters

    start() reads conf, partitions, options and nodes anew, so they may be changed in between.
    """

    def __init__(self, nodes: Sequence[tuple[Any, ...]], conf: str = "",
                 partitions: Optional[str] = None, real: bool = False, db: bool = False,
                 files: Optional[Mapping[str, str]] = None, plugins: str = "dovetail",
                 options: str = "") -> None:
        self.groups, self.conf, self.real, self.db = nodes, conf, real, db
        self.partitions = partitions or "PartitionName=p Nodes=ALL Default=YES"
        self.files, self.plugins, self.options = files or {}, plugins, options
        self.ports = Ports()

    def __enter__(self: Self) -> Self:
        self.build = the_build()
        # The logs name this folder, and tests search them for "dovetail".
        self.dir = Path(tempfile.mkdtemp(prefix="testbed-"))
        self.daemons = Daemons(self.dir)
        try:
            self._prepare()
            services.start_munge(self.daemons, self.dir)
            if self.db:
                self._start_accounting()
            self.start()
        except BaseException as error:
            Cluster.__exit__(self, type(error))
            raise
        return self

    def __exit__(self, error_type: Optional[type], *_: object) -> None:
        faults = self._tear_down()
        # A crash also explains whatever error it caused, but Ctrl-C stays Ctrl-C.
        if faults and issubclass(error_type or Exception, Exception):
            raise Failure("\n".join(faults))

    def start(self, plugins: Optional[str] = None) -> None:
        """Starts slurmctld and the slurmds, or restarts them on their saved state."""
        for name in [name for name in self.daemons if name.startswith(("slurmctld", "slurmd-"))]:
            self.stop(name)
        self.plugins = plugins or self.plugins
        self.write_conf()
        if not self.real and "ghostd" not in self.daemons:
            self.spawn("ghostd", str(self.build.tools / "ghostd"), str(self.ghost_port))
            self.daemons.wait_for("ghostd", lambda: listening(self.ghost_port))
        self.spawn("slurmctld", "slurmctld", "-D")
        self.daemons.wait_for("slurmctld", lambda: listening(self.port))
        for name in self.nodes if self.real else ():
            self.spawn(f"slurmd-{name}", "slurmd", "-D", "-N", name)
        until(self._nodes_are_up, 90, "the nodes come up")

    def start_slurmdbd(self) -> None:
        """Brings it back after stop("slurmdbd")."""
        services.start_slurmdbd(self.daemons, self.dbd_port, self.env)

    def spawn(self, name: str, *command: str) -> None:
        """Starts one more daemon, which ends with the cluster."""
        self.daemons.spawn(name, list(command), self.env)

    def stop(self, name: str = "slurmctld", kill: bool = False) -> None:
        if name == "slurmctld" and not kill and self.build.slurm_release >= 2311:
            with contextlib.suppress(Failure):
                until(lambda: not self._is_reconfiguring(), 30, "slurmctld has reconfigured")
        if name == "slurmctld" and not kill and self.build.slurm_release == 2505:
            with contextlib.suppress(Failure):
                until(self._is_calm, 10, "slurmctld has nothing to do")
        status = self.daemons.stop(name, kill)
        if name == "slurmctld" and not kill and status != 0:
            how = "hung or was killed" if status == -signal.SIGKILL else f"ended with {status}"
            raise Failure(f"slurmctld {how}:\n{self.daemons.tail(name)}")

    def alive(self) -> bool:
        return self.daemons.alive("slurmctld")

    def log(self, name: str = "slurmctld") -> str:
        """All that a daemon has logged, over all its restarts."""
        return self.daemons.log(name)

    def write(self, name: str, text: str) -> None:
        """Writes a file beside slurm.conf. No daemon sees it half written."""
        draft = self.dir / f"{name}.new"
        draft.write_text(text)
        draft.chmod(0o755 if text.startswith("#!") else 0o644)
        draft.replace(self.dir / name)

    def write_conf(self) -> None:
        """Writes slurm.conf anew, for example before `scontrol reconfigure`."""
        settings = self._base_settings()
        settings.update(plugin_choice.settings(self.plugins, self.options, self.dir / "plugins"))
        for pair in self.conf.split():
            key, _, value = pair.partition("=")
            settings[key] = value
        nodes = "".join(f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} "
                        f"Sockets=2 CoresPerSocket={cores // 2} RealMemory=190000 {options}\n"
                        for name, (cores, options, port) in self.nodes.items())
        services.write_conf(self.dir / "slurm.conf",
                            {key: value for key, value in settings.items() if value != ""},
                            f"{nodes}{self.partitions}\n")

    def _base_settings(self) -> dict[str, object]:
        d = self.dir
        settings: dict[str, object] = dict(
            ClusterName="rig", SlurmctldHost="localhost(127.0.0.1)", SlurmctldPort=self.port,
            SlurmdPort=self.ghost_port, SlurmUser=USER, SlurmdUser=USER,
            AuthInfo=f"socket={d}/munge", StateSaveLocation=f"{d}/state",
            SlurmctldPidFile=f"{d}/slurmctld.pid", SlurmdPidFile=f"{d}/%n.pid",
            SlurmdSpoolDir=f"{d}/spool-%n", SlurmdParameters="config_overrides", SlurmdTimeout=0,
            ProctrackType="proctrack/pgid", TaskPlugin="task/none", MpiDefault="none",
            MailProg="/bin/true", ReturnToService=2, MaxJobCount=200000,
            SelectTypeParameters="CR_Core_Memory", DefMemPerCPU=1024)
        if self.real:  # A job that is cancelled while it is being launched misses its SIGTERM.
            settings["KillWait"] = 3
        if self.db:
            settings.update(
                AccountingStorageType="accounting_storage/slurmdbd",
                AccountingStorageHost="127.0.0.1", AccountingStoragePort=self.dbd_port,
                AccountingStoragePass=f"{d}/munge",
                AccountingStorageEnforce="associations,limits,qos")
        return settings

    def _prepare(self) -> None:
        self.dir.chmod(0o755)
        (self.dir / "state").mkdir()
        self.env = environment.for_slurm(self.dir)
        self.port, self.ghost_port = self.ports.take(), self.ports.take()
        self.nodes = {
            f"{prefix}{number}": Node(cores, " ".join(options),
                                      self.ports.take() if self.real else self.ghost_port)
            for prefix, count, cores, *options in self.groups for number in range(1, count + 1)}
        # Keep slurmd away from the machine's cgroups. Older releases cannot disable them, but the
        # first version, unlike the second, sets up nothing until a plugin asks.
        cgroups = "disabled" if self.build.slurm_release >= 2405 else "cgroup/v1"
        for name, text in {"cgroup.conf": f"CgroupPlugin={cgroups}\n", **self.files}.items():
            self.write(name, text)

    def _start_accounting(self) -> None:
        self.dbd_port = self.ports.take()
        storage = services.start_database(self.daemons, self.dir, self.ports.take())
        services.write_slurmdbd_conf(self.dir, self.dbd_port, storage)
        self.start_slurmdbd()
        if USER != "root":  # slurmdbd gives only root an association of its own accord
            self.write_conf()
            self.run(f"sacctmgr -i add cluster rig && sacctmgr -i add user {USER} account=root")

    def _is_reconfiguring(self) -> bool:
        """From 23.11 on slurmctld then starts anew, and loses a SIGTERM or dies of it."""
        log = self.log()
        return self.alive() and log.rfind("Processing Reconfig") > log.rfind("Running as primary")

    def _is_calm(self) -> bool:
        """Also with stock plugins, 25.05.8 can crash as it stops: if a job starts or ends just
        then, or if an array has changed since it was last listed."""
        log = self.log()
        self.attempt("timeout 5 squeue")
        time.sleep(1)
        return self.log() == log

    def _nodes_are_up(self) -> bool:
        for name in self.daemons:
            self.daemons.alive(name)
        if "Duplicated NodeHostName" in self.log():
            raise Failure("the tests need a Slurm that was built with --enable-multiple-slurmd")
        return not re.search(r"unk|\*|inval", self.run("sinfo -h -o %T"))

    def _cancel_jobs(self) -> None:
        with contextlib.suppress(Failure, subprocess.TimeoutExpired):
            self.alive()
            self.run("scancel --state=PENDING; scancel --state=RUNNING", timeout=20)
            until(lambda: not self.run("squeue -h -t R,CG", timeout=20), 5, "the jobs end")

    def _tear_down(self) -> list[str]:
        """Returns what went wrong in the cluster's life."""
        faults = []
        if self.real and "slurmctld" in self.daemons:
            self._cancel_jobs()
        for name in reversed(list(self.daemons)):
            try:
                self.stop(name, kill=name in ("mariadbd", "munged", "slurmdbd"))
            except Failure as fault:
                faults.append(str(fault))
        for spool in self.dir.glob("spool-*"):
            kill_steps(spool)
        faults += [report.read_text(errors="replace") for report in self.dir.glob("sanitizer.*")]
        self.ports.release()
        if os.environ.get("KEEP"):
            print("The cluster's logs are in", self.dir, file=sys.stderr)
        else:
            shutil.rmtree(self.dir, ignore_errors=True)
        return faults

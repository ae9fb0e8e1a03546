"""A cluster whose controller can be disturbed: see tools/faults.cpp."""
import contextlib
import re
import secrets
import signal
import struct
import time
from pathlib import Path
from typing import Iterator

from .cluster import Cluster
from .shell import until

FIELDS = ("wall_step_s", "steady_step_s", "fail_one_in", "failures", "hang", "hanging",
          "only_in_select", "heap_kb")


class FaultCluster(Cluster):
    """Its slurm.conf names a backup controller, which runs only after start_backup()."""

    def _prepare(self) -> None:
        super()._prepare()
        (self.dir / "faults").write_bytes(bytes(8 * len(FIELDS)))

    def _base_settings(self) -> dict[str, object]:
        return {**super()._base_settings(),
                "SlurmctldHost": "primary(127.0.0.1)\nSlurmctldHost=backup(127.0.0.2)"}

    def _nodes_are_up(self) -> bool:
        """Jobs start on ghosts that have not registered yet, which saves five seconds a start."""
        return self.alive() and bool(self.run("sinfo -h", check=False))

    def _controller_env(self, host: str) -> dict[str, str]:
        # Ahead of a sanitizer's runtime, which has an operator new too.
        return {**self.env, "FAULTS_FILE": str(self.dir / "faults"), "FAULTS_HOST": host,
                "LD_PRELOAD": f"{self.build.tools}/faults.so:{self.env['LD_PRELOAD']}",
                "ASAN_OPTIONS": self.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}

    def spawn(self, name: str, *command: str) -> None:
        env = self._controller_env("primary") if name == "slurmctld" else self.env
        self.daemons.spawn(name, list(command), env)
        if name == "slurmctld" and self.build.slurm_release >= 2411 and self._backup_has_control():
            self._hold_primary_until_the_backup_has_saved()

    def _backup_has_control(self) -> bool:
        return "backup" in self.daemons and "Running as primary" in self._backups_term()

    def _backups_term(self) -> str:
        """Its log since it last began to stand by."""
        return self.log("backup").rpartition("in background mode")[2]

    def _hold_primary_until_the_backup_has_saved(self) -> None:
        """The backup answers it first, so it might find no jobs: see doc/releases.md."""
        until(lambda: "REQUEST_CONTROL" in self._backups_term() or not self._backup_has_control(),
              30, "the primary asks for control")
        self.daemons["slurmctld"].send_signal(signal.SIGSTOP)
        try:
            until(lambda: not self._backup_has_control(), 60, "the backup stands by")
        finally:
            self.daemons["slurmctld"].send_signal(signal.SIGCONT)

    def start_backup(self) -> None:
        # With the same pid file, each controller would end the other.
        conf = (self.dir / "slurm.conf").read_text()
        self.write("backup.conf", conf.replace("slurmctld.pid", "backup.pid"))
        (self.dir / "backup.out").write_text("")
        self.daemons.spawn("backup", ["slurmctld", "-D"],
                           {**self._controller_env("backup"), "SECOND_LOOPBACK": "1",
                            "SLURM_CONF": str(self.dir / "backup.conf")})
        self.daemons.wait_for("backup", lambda: "in background mode" in self.log("backup"))

    def hand_to_backup(self) -> None:
        """Commands go straight to the backup, to spare each its wait for the primary, until the
        next start()."""
        self.run("scontrol takeover")
        self.daemons["slurmctld"].wait(60)
        self.stop()
        conf = (self.dir / "slurm.conf").read_text()
        self.write("slurm.conf", conf.replace("SlurmctldHost=primary(127.0.0.1)\n", ""))

    def get(self, field: str) -> int:
        shared = (self.dir / "faults").read_bytes()
        return int(struct.unpack_from("q", shared, 8 * FIELDS.index(field))[0])

    def set(self, field: str, value: int) -> None:
        with open(self.dir / "faults", "r+b") as shared:
            shared.seek(8 * FIELDS.index(field))
            shared.write(struct.pack("q", value))

    def step_clock(self, seconds: int, field: str = "wall_step_s") -> None:
        self.set(field, self.get(field) + seconds)

    @contextlib.contextmanager
    def setting(self, field: str, value: int) -> Iterator[None]:
        self.set(field, value)
        try:
            yield
        finally:
            self.set(field, 0)

    @contextlib.contextmanager
    def saved_state(self) -> Iterator[None]:
        """Slurm saves its jobs every few seconds, and loses newer ones if it is killed."""
        name = secrets.token_hex(8)
        marker = self.submit(f"--hold -J {name}")

        def saved() -> bool:
            with contextlib.suppress(FileNotFoundError):
                return name.encode() in (self.dir / "state/job_state").read_bytes()
            return False
        until(saved, 90, "slurmctld saves its jobs")
        yield
        self.run(f"scancel {marker}")

    def end_completing_jobs(self) -> None:
        """After a restart, a slurmd would say that they are gone. Ghosts have to be asked again,
        which Slurm does once a minute."""
        def gone() -> bool:
            if completing := self.count("CG"):
                self.step_clock(61)
                time.sleep(1)
            return not completing
        until(gone, 30, "the completing jobs end")

    def threads(self, name: str = "slurmctld") -> list[str]:
        names = []
        for path in Path(f"/proc/{self.daemons[name].pid}/task").glob("*/comm"):
            with contextlib.suppress(OSError):
                names.append(path.read_text().strip())
        return names

    def heap_kb(self) -> int:
        """What the controller has allocated and not freed."""
        self.set("heap_kb", -1)
        until(lambda: self.get("heap_kb") >= 0, 30, "the heap is measured")
        return self.get("heap_kb")

    def resident_kb(self) -> int:
        status = Path(f"/proc/{self.daemons['slurmctld'].pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0])

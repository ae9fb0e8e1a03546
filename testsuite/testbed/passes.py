"""A cluster whose priority plugin, Slurm's or ours, makes a pass when it is told to."""
import os
import struct
import time
from pathlib import Path
from typing import Mapping, Optional

from .cluster import Cluster
from .shell import until

FROZEN_TIME, SLEEPS, THREAD_ID = 0, 8, 16  # offsets in the struct of tools/passes.c
PROTOCOL_VERSIONS = {release: number << 8 for number, release in enumerate(
    [2205, 2302, 2311, 2405, 2411, 2505, 2511, 2605, 2611], start=38)}

Row = dict[str, str]


def _packed(text: str) -> bytes:
    return struct.pack(">I", len(text) + 1) + text.encode() + b"\0"


class PassCluster(Cluster):
    def _prepare(self) -> None:
        super()._prepare()
        (self.dir / "passes").write_bytes(bytes(THREAD_ID + 8))
        os.mkfifo(self.dir / "wake")
        self.env["PASSES_FOLDER"] = str(self.dir)
        self.env["LD_PRELOAD"] += f":{self.build.tools}/passes.so"

    def _nodes_are_up(self) -> bool:
        """Jobs start on ghosts that have not registered yet, which saves five seconds a start."""
        if self.real:
            return super()._nodes_are_up()
        return self.alive() and bool(self.run("sinfo -h"))

    def _shared(self, offset: int) -> int:
        return int(struct.unpack_from("q", (self.dir / "passes").read_bytes(), offset)[0])

    def _await_sleep(self, after: int) -> None:
        until(lambda: self.alive() and self._shared(SLEEPS) > after, 120, "the priority pass ends")

    def start(self, plugins: Optional[str] = None) -> None:
        """Returns after the first pass."""
        if "slurmctld" in self.daemons:
            self.stop()
        sleeps = self._shared(SLEEPS)
        super().start(plugins)
        self._await_sleep(sleeps)

    def freeze(self, when: int) -> None:
        """Passes from now on take place at this time, or with 0 at the real one."""
        with open(self.dir / "passes", "r+b") as shared:
            shared.seek(FROZEN_TIME)
            shared.write(struct.pack("q", when))

    def make_pass(self, at: Optional[int] = None) -> None:
        if at is not None:
            self.freeze(at)
        sleeps = self._shared(SLEEPS)
        wake = os.open(self.dir / "wake", os.O_RDWR)
        try:
            os.write(wake, b"!")
            self._await_sleep(sleeps)
        finally:
            os.close(wake)

    def pass_cpu_seconds(self) -> float:
        """All that the plugin's thread has used."""
        return int(Path(f"/proc/{self._shared(THREAD_ID)}/schedstat").read_text().split()[0]) / 1e9

    def table(self, command: str) -> list[Row]:
        """The rows of a command that prints columns between bars, under a header."""
        header, *rows = [line.split("|") for line in self.run(command).splitlines()]
        return [{key.strip(): value.strip() for key, value in zip(header, row)} for row in rows]

    def write_usage(self, usage: Mapping[int, float]) -> None:
        """Replaces the saved usage, by association id, while slurmctld is stopped."""
        version = PROTOCOL_VERSIONS[self.build.slurm_release]
        records = (struct.pack(">I", association) + _packed(f"{seconds:f}")
                   + _packed(f"1={seconds:f}") + struct.pack(">I", int(seconds) // 16)
                   for association, seconds in usage.items())
        (self.dir / "state/assoc_usage").write_bytes(
            struct.pack(">Hq", version, int(time.time())) + b"".join(records))

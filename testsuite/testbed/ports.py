"""Loopback ports that no other cluster, and no outgoing connection, will take from us."""
import random
import socket
from pathlib import Path

from .shell import Failure

LOWEST = 10000


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def listening_at(path: Path) -> bool:
    """A socket's file is there before its daemon listens."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def _candidates() -> list[int]:
    """The kernel hands out its ephemeral range to any client, so try the other ports first."""
    low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    ports = random.SystemRandom().sample(range(LOWEST, 65536), 500)
    return sorted(ports, key=lambda port: low <= port <= high)


class Ports:
    """A port is claimed by holding an abstract socket named after it. So it stays ours while its
    daemon restarts, and is free again however this process ends."""

    def __init__(self) -> None:
        self._claims: list[socket.socket] = []

    def take(self) -> int:
        for port in _candidates():
            claim = socket.socket(socket.AF_UNIX)
            try:
                claim.bind(f"\0dovetail-port-{port}")
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            except OSError:
                claim.close()
                continue
            self._claims.append(claim)
            return port
        raise Failure("found no free port on loopback")

    def release(self) -> None:
        while self._claims:
            self._claims.pop().close()

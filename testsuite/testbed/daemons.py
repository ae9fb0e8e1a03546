"""The processes of one cluster."""
import contextlib
import os
import signal
import socket
import struct
import subprocess
import threading
from pathlib import Path
from typing import Callable, Mapping

from .shell import Failure, until

STOP_SECONDS = 30


class Daemons(dict[str, "subprocess.Popen[bytes]"]):
    """By name. Each writes its output to NAME.out in the cluster's folder."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def spawn(self, name: str, command: list[str], env: Mapping[str, str]) -> None:
        # The kernel signals the daemon when the thread that started it ends, even by SIGKILL.
        if threading.current_thread() is threading.main_thread():
            preload = f"LD_PRELOAD={env.get('LD_PRELOAD', '')}"
            command = ["setpriv", "--pdeathsig", "TERM", "env", preload, *command]
            env = {**env, "LD_PRELOAD": ""}
        with open(self._folder / f"{name}.out", "a") as log:
            # In a session of its own, Ctrl-C does not reach it, and we stop things in order.
            self[name] = subprocess.Popen(command, env=env, cwd=self._folder, stdout=log,
                                          stderr=log, stdin=subprocess.DEVNULL,
                                          start_new_session=True)

    def log(self, name: str) -> str:
        return (self._folder / f"{name}.out").read_text(errors="replace")

    def tail(self, name: str) -> str:
        return "\n".join(self.log(name).splitlines()[-25:])

    def alive(self, name: str) -> bool:
        """True, or an error with the end of the log."""
        if (status := self[name].poll()) is not None:
            raise Failure(f"{name} ended with status {status}:\n{self.tail(name)}")
        return True

    def wait_for(self, name: str, ready: Callable[[], bool]) -> None:
        until(lambda: self.alive(name) and ready(), 120, f"{name} starts")

    def stop(self, name: str, kill: bool = False) -> int:
        """Returns the exit status. A daemon that ignores SIGTERM is killed."""
        daemon = self.pop(name)
        daemon.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
        try:
            return daemon.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            daemon.kill()
            return daemon.wait()


def _with_descendants(pid: int) -> list[int]:
    family = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            family += _with_descendants(int(child))
    return family


def kill_steps(spool: Path) -> None:
    """Job steps outlive their slurmd. Each listens on a socket in its spool folder."""
    for path in filter(Path.is_socket, spool.glob("*")):
        with socket.socket(socket.AF_UNIX) as step, contextlib.suppress(OSError):
            step.connect(str(path))
            pid, _, _ = struct.unpack("3i", step.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED,
                                                            struct.calcsize("3i")))
            for member in _with_descendants(pid) if pid > 0 else ():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(member, signal.SIGKILL)

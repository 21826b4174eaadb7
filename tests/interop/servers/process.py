"""A server's process: started, awaited, checked to be private to this machine, and ended."""

import contextlib
import ipaddress
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

from harness import wait_until

START_TIMEOUT = 600  # seconds; a JVM on a busy machine is slow
TCP_LISTEN, UDP_UNCONNECTED = "0A", "07"


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(pid):
    """The process and its descendants."""
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in children.read_text().split():
                yield from family(int(child))


def listening_addresses(pid):
    """Every (address, port) on which the process or a descendant takes connections or datagrams."""
    held = set()
    for member in family(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for descriptor in Path(f"/proc/{member}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    held.add(os.readlink(descriptor))
    found = []
    for table in Path("/proc/self/net").iterdir():
        if table.name not in ("tcp", "tcp6", "udp", "udp6"):
            continue
        listening = TCP_LISTEN if table.name.startswith("tcp") else UDP_UNCONNECTED
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if row[3] == listening and f"socket:[{row[9]}]" in held:
                words, port = row[1].split(":")
                numbers = [int(words[at : at + 8], 16) for at in range(0, len(words), 8)]
                address = ipaddress.ip_address(struct.pack(f"={len(numbers)}I", *numbers))
                found.append((getattr(address, "ipv4_mapped", None) or address, int(port, 16)))
    return found


class Server:
    """A subclass gives `command()` and `ready()`. As a context manager it starts and stops."""

    environment = None  # what to add to this process's
    stop_signal = signal.SIGTERM

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log_path = self.folder / "server.log"
        self.process = None

    def command(self):
        raise NotImplementedError

    def ready(self):
        raise NotImplementedError

    def streams(self, log):
        return {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def launch(self):
        """Starts the process and does not wait, so that several can start side by side."""
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                cwd=self.folder,
                env=os.environ | (self.environment or {}),
                start_new_session=True,
                **self.streams(log),
            )

    def start(self):
        def settled():
            assert self.process.poll() is None, f"the server ended:\n{self.log[-8000:]}"
            self.assert_only_loopback()
            return self.ready()

        if not self.process:
            self.launch()
        try:
            wait_until(settled, f"the server that logs to {self.log_path}", START_TIMEOUT)
            self.assert_only_loopback()
        except BaseException:
            self.kill()
            raise
        return self

    def assert_only_loopback(self):
        addresses = listening_addresses(self.process.pid)
        exposed = [f"{address}:{port}" for address, port in addresses if not address.is_loopback]
        assert not exposed, f"{type(self).__name__} listens beyond loopback, on {exposed}"

    def kill(self):
        """Ends the process and its children at once, as a crash would."""
        if not self.process:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), self.process:  # closes its pipes, and waits
            self.process = None

    def stop(self):
        try:
            if self.process and self.process.poll() is None:
                self.assert_only_loopback()
                self.process.send_signal(self.stop_signal)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.process.wait(20)
        finally:
            self.kill()

    def restart(self):
        """On the same ports, with the same data."""
        self.stop()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

"""The real program and a real disk: kill -9 under load, a shared folder, and a full disk."""

import contextlib
import random
import subprocess
import threading
import time

import pytest

from harness import connect, free_port, published_lines, wait_until

FLOW = """
flows:
  crash:
    listen: {{type: ListenTCP, port: {port}, acknowledge: true}}
    stamp:
      type: UpdateAttribute
      from: listen
      set: {{timestamp: "${{now():toNumber()}}"}}
    store:
      type: PutRollingFile
      from: stamp
      directory: out/${{timestamp:format('HHmmss')}}
      roll: {{count: 5000}}
      {more}
"""


def line(sender, number):
    return b"%d %d %s." % (sender, number, b"x" * (number * 37 % 200))


class Sender(threading.Thread):
    """Keeps up to a window of lines unacknowledged, until `count` or until the connection ends."""

    def __init__(self, port, identity, window=2000, count=10**9):
        super().__init__()
        self.socket = connect(port)
        self.identity, self.window, self.count = identity, window, count
        self.sent = self.answer_bytes = 0
        self.start()

    @property
    def acknowledged(self):
        return self.answer_bytes // len("OK\n")

    def run(self):
        with self.socket, contextlib.suppress(ConnectionError):
            while self.acknowledged < self.count:
                first, self.sent = self.sent, min(self.acknowledged + self.window, self.count)
                self.socket.sendall(
                    b"".join(line(self.identity, n) + b"\n" for n in range(first, self.sent))
                )
                answers = self.socket.recv(1 << 16)
                if not answers:
                    return
                self.answer_bytes += len(answers)


def assert_exactly_once(folder, senders):
    """Each sender's lines are a whole, gapless start of what it sent, with all it saw answered."""
    numbers = {sender.identity: [] for sender in senders}
    for text in published_lines(folder):
        identity, number = map(int, text.split()[:2])
        assert text == line(identity, number)
        numbers[identity].append(number)
    for sender in senders:
        found = numbers[sender.identity]
        assert found == list(range(len(found))), f"sender {sender.identity}"
        assert sender.acknowledged <= len(found) <= sender.sent, f"sender {sender.identity}"
    assert not list(folder.rglob("*.tmp"))


def kill_repeatedly(headrace, rounds, more):
    chance = random.Random(rounds)
    port = free_port()
    flow = FLOW.format(port=port, more=more)
    senders = []
    for _ in range(rounds):
        # The pauses choose the moment of the kill; nothing waits for them to be long enough.
        if chance.random() < 0.1:
            starting = headrace.start(flow, ready=False)
            time.sleep(chance.uniform(0, 0.03))
            starting.kill()
        instance = headrace.start(flow)
        load = [Sender(port, len(senders) + i, window) for i, window in enumerate((1, 50, 5000))]
        senders += load
        wait_until(lambda: any(sender.acknowledged for sender in load))  # noqa: B023
        time.sleep(chance.uniform(0, 0.06))
        instance.kill()
        for sender in load:
            sender.join()
    headrace.start(flow).stop()
    assert_exactly_once(headrace.folder / "out", senders)
    assert not any("damaged" in instance.log for instance in headrace.instances)


def test_200_kills_leave_every_acknowledged_line_exactly_once(headrace):
    kill_repeatedly(headrace, 200, "")


@pytest.mark.threads
@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_compressed_files_are_whole_after_kills(headrace, compression):
    kill_repeatedly(headrace, 15, f"compression: {compression}")


@pytest.mark.threads
def test_instances_share_a_folder_while_one_of_them_crashes(headrace):
    ports = free_port(), free_port()
    steady, shaky = (
        headrace.file(FLOW.format(port=port, more=""), f"{port}.yaml") for port in ports
    )
    other = headrace.start(steady, data=headrace.folder / "other")
    senders = [Sender(ports[0], 0)]
    for identity in range(1, 6):
        instance = headrace.start(shaky)
        senders.append(Sender(ports[1], identity))
        wait_until(lambda: senders[-1].acknowledged > 12000)
        instance.kill()
    headrace.start(shaky).stop()
    senders[0].count = senders[0].sent + 5000
    for sender in senders:
        sender.join()
    other.stop()
    assert_exactly_once(headrace.folder / "out", senders)


@pytest.fixture
def small_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("mounting a small file system needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.threads
def test_a_full_disk_stops_intake_and_resumes_unaided(small_disk, headrace):
    port = free_port()
    flow = FLOW.format(port=port, more="").replace("out/", f"{small_disk}/out/")
    instance = headrace.start(flow, data=small_disk / "data")
    (small_disk / "filler").write_bytes(bytes(24 << 20))
    sender = Sender(port, 0, count=120_000)
    instance.wait_for_log("intake is stopped: .*No space left on device")
    assert instance.status()["disk"]["problem"]
    assert sender.acknowledged < sender.count

    (small_disk / "filler").unlink()
    sender.join()
    wait_until(lambda: instance.processor("store")["in"] == sender.count)
    instance.stop()
    assert instance.log.count("intake is stopped") == instance.log.count("intake resumes:") == 1
    assert sender.acknowledged == sender.count
    assert_exactly_once(small_disk / "out", [sender])

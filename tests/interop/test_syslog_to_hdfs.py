"""The first example, fed by a real haproxy: from Flume's file as it stands, and in native form."""

import contextlib
import http.client
import os
import re
import shutil
import socket
import subprocess
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from harness import ROOT, TIMEOUT, free_port, published_files, published_lines, wait_until

EXAMPLES = ROOT / "examples"
REQUESTS = 5000
ZONE = "Asia/Kathmandu"  # 5 h 45 min from UTC, so that a folder named in the wrong zone shows

HEADER = rb"<134>\w{3} [ \d]\d \d\d:\d\d:\d\d haproxy\[\d+\]: "
MESSAGE = rb"\t\d\d/\w{3}/\d{4}:[\d:.]+\t127\.0\.0\.1\t200\t\d+\t\d+\tGET\t/item/(\d+)"


@contextlib.contextmanager
def haproxy(folder, log_port):
    """Runs the example's configuration on other ports, and gives a connection to it."""
    program = shutil.which("haproxy")
    assert program, "haproxy is not on PATH; ./dev interop provides it"
    # haproxy inherits a socket that already listens, so there is no start-up to wait for.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = folder / "haproxy.cfg"
        config.write_text(
            (EXAMPLES / "haproxy.cfg")
            .read_text()
            .replace("127.0.0.1:5514", f"127.0.0.1:{log_port}")
            .replace("127.0.0.1:18080", f"fd@{listener.fileno()}")
        )
        process = subprocess.Popen([program, "-db", "-f", config], pass_fds=[listener.fileno()])
        client = http.client.HTTPConnection(*listener.getsockname(), timeout=TIMEOUT)
    try:
        yield client
    finally:
        client.close()
        process.kill()
        process.wait()


def folders_between(start, end):
    """The names of the five-minute folders that those seconds fall in."""
    firsts = range(int(start) // 300 * 300, int(end) + 1, 300)
    return {datetime.fromtimestamp(t, ZoneInfo(ZONE)).strftime("%Y-%m-%d/%H%M") for t in firsts}


FORMS = [
    # haproxy sends no host name, so Flume keeps the whole line.
    ("syslog-to-hdfs.conf", "edge.sources.balancer.port", HEADER + MESSAGE),
    ("syslog-to-hdfs.yaml", "port", MESSAGE),
]


def serve_requests(headrace, example, port_key, redirection):
    """Runs an example while haproxy serves, and returns when the requests began."""
    port = free_port()
    options = [*redirection, "--set", f"{port_key}={port}"]
    instance = headrace.start(EXAMPLES / example, *options, env={**os.environ, "TZ": ZONE})

    started = time.time()
    with haproxy(headrace.folder, port) as client:
        for number in range(REQUESTS):
            client.request("GET", f"/item/{number}")
            assert client.getresponse().read() == b"ok"
        wait_until(lambda: instance.processor("lake")["in"] >= REQUESTS, "every request's line")
    instance.stop()
    return started


def assert_filed_exactly_once(root, line, started):
    matches = [re.fullmatch(line, each) or each for each in published_lines(root)]
    assert [each for each in matches if isinstance(each, bytes)] == []
    assert sorted(int(match[1]) for match in matches) == list(range(REQUESTS))

    files = published_files(root)
    assert set(files) == {path for path in root.rglob("*") if path.is_file()}
    for path in files:
        folder = path.parent.relative_to(root / "logs/access")
        assert str(folder) in folders_between(started, time.time())
        assert re.fullmatch(r"edge\.\d+", path.name)


@pytest.mark.parametrize(("example", "port_key", "line"), FORMS, ids=["flume", "native"])
def test_every_request_is_filed_exactly_once(headrace, tmp_path, example, port_key, line):
    started = serve_requests(headrace, example, port_key, ["--local", tmp_path / "local"])
    assert_filed_exactly_once(tmp_path / "local/hdfs", line, started)

"""Commands that keep running, and how a command's process group ends."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import wait_until
from test_commands import flow, generate, output, piped, show, source, store

pytestmark = pytest.mark.threads

# Leaves a grandchild that ignores polite signals, and notes it and the shell in `pids`.
FAMILY = "(trap '' TERM HUP IO; sleep 600 & echo $$ $! >draft; mv draft pids); "


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def noted_pids(headrace):
    path = headrace.folder / "pids"
    wait_until(path.exists)
    return [int(pid) for pid in path.read_text().split()]


def wait_for_end(pids):
    wait_until(lambda: not any(map(is_running, pids)), "the process group to end")


def test_the_group_ends_with_its_command(headrace):
    make = source(shell=FAMILY + "echo done", schedule="1 h")
    instance = headrace.start(flow(make=make, store=store("make")))
    wait_for_end(noted_pids(headrace))
    instance.stop()
    assert output(headrace) == ["done"]


def test_the_group_ends_at_the_time_limit_though_it_ignores_sigterm(headrace):
    make = source(shell="trap '' TERM; " + FAMILY + "sleep 600", timeout="500 ms", schedule="1 h")
    instance = headrace.start(flow(make=make, store=store("make")))
    wait_for_end(noted_pids(headrace))
    [letter] = wait_until(instance.dead_letters)
    assert "timeout of 500 ms" in letter["cause"]


def test_a_daemon_that_holds_the_pipes_is_not_awaited(headrace):
    script = "setsid sh -c 'echo $$ >draft; mv draft pids; exec sleep 100' &"
    make = source(shell=script + " until [ -e pids ]; do sleep 0.01; done; echo done")
    try:
        headrace.run_once(flow(make=make, store=store("make")))
    finally:
        os.kill(*noted_pids(headrace), signal.SIGKILL)
    assert output(headrace) == ["done"]


STUCK = "if [ -e pids ]; then exec cat; fi; " + FAMILY + "sleep 600"
KINDS = {
    "scheduled": {"run": source(shell=STUCK)},
    "continuous": {"run": source(shell=STUCK, continuous=True)},
    "piped": {"make": generate(text="kept", limit=1), "run": piped(shell=STUCK)},
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("how", ["kill", "stop"])
def test_the_group_ends_with_headrace(headrace, kind, how):
    definition = flow(**KINDS[kind], store=store("run"))
    instance = headrace.start(definition)
    pids = noted_pids(headrace)
    assert all(map(is_running, pids))
    if (kind, how) == ("scheduled", "stop"):  # a second signal saves the wait
        instance.process.terminate()
        instance.wait_for_log("received SIGTERM")
    getattr(instance, how)()
    wait_for_end(pids)
    headrace.run_once(definition)
    assert output(headrace) == (["kept"] if kind == "piped" else [])


def test_each_result_is_delivered_once_across_kills(headrace):
    make = generate(count=200, limit=600, schedule="1 ms", text="${sequence}")
    definition = flow(make=make, run=piped(command=["cat"]), store=store("run"))
    for _ in range(3):
        instance = headrace.start(definition)
        wait_until(lambda now=instance: now.status()["commits"])
        instance.kill()
    for _ in range(3):  # each run makes at most one batch
        headrace.run_once(definition)
    assert sorted(map(int, output(headrace))) == list(range(600))


def test_a_stop_lets_a_short_command_finish(headrace):
    run = piped(shell="touch pids; until [ -e go ]; do sleep 0.01; done; sleep 0.3; cat")
    instance = headrace.start(flow(make=generate(text="late"), run=run, store=store("run")))
    noted_pids(headrace)
    instance.process.terminate()
    instance.wait_for_log("received SIGTERM")
    (headrace.folder / "go").touch()
    assert instance.wait() == 0
    assert output(headrace) == ["late"]


def test_vmstat_is_followed_line_by_line(headrace):
    make = source(command=["vmstat", "-n", 1], continuous=True, per_line=True)
    instance = headrace.start(flow(make=make, store=store("make")))
    wait_until(lambda: instance.processor("store")["in"] >= 4)
    instance.stop()
    _, header, *rows = (line.split() for line in output(headrace))
    assert len(rows) >= 2
    assert all(len(row) == len(header) and int(row[header.index("free")]) for row in rows)


def test_only_whole_lines_are_emitted_and_a_stop_keeps_the_rest(headrace):
    script = r"""trap 'printf "bye\ntorn"; exit' TERM; printf 'a\nb\nc'
                 until [ -e go ]; do sleep 0.01; done; echo d; sleep 600 & wait"""
    make = source(shell=script, continuous=True)
    instance = headrace.start(flow(make=make, good=show("make"), bad=show("make.failure")))
    instance.wait_for_log("good: ")
    (headrace.folder / "go").touch()
    instance.wait_for_log(r'content: "cd')
    instance.stop()
    assert re.findall(r'good: .*content: "(.*)"', instance.log) == [r"a\nb\n", r"cd\n", r"bye\n"]
    assert re.search(r'bad: .*the line was cut off.*content: "torn"', instance.log)


def test_a_line_that_is_too_long_is_refused_whole(headrace):
    script = r"echo a; head -c 200000 /dev/zero | tr '\0' x; echo; echo b"
    make = source(shell=script, continuous=True, per_line=True, max_output="1 KiB")
    headrace.run_once(flow(make=make, store=store("make"), bad=store("make.failure", "bad")))
    assert output(headrace) == ["a", "b"]
    assert "".join(output(headrace, "bad")) == "x" * 200_000


def test_a_command_that_ends_is_restarted_ever_later(headrace):
    make = source(shell="echo up; exit 4", continuous=True)
    instance = headrace.start(flow(make=make, store=store("make")))
    instance.wait_for_log("again in 1 s")
    instance.stop()
    pauses = re.findall(r"exited with status 4; starting it again in (.*)", instance.log)
    assert pauses[:3] == ["250 ms", "500 ms", "1 s"]
    assert output(headrace)[:3] == ["up"] * 3


def test_back_pressure_holds_the_command_and_loses_nothing(headrace):
    count = 1_000_000
    script = f"seq {count} & echo $! >draft; mv draft pids; wait; exec sleep 600"
    gate = piped(shell="until [ -e go ]; do sleep 0.01; done; cat", queue={"max_count": 1})
    make = source(shell=script, continuous=True)
    instance = headrace.start(flow(make=make, run=gate, store=store("run")))
    [writer] = noted_pids(headrace)
    wait_until(lambda: instance.processor("make")["out"])
    wait_until(lambda: instance.processor("make")["state"] == "blocked")
    assert is_running(writer)
    assert sum(queue["bytes"] for queue in instance.status()["queues"]) < 3 << 20
    (headrace.folder / "go").touch()
    wait_for_end([writer])
    instance.stop()
    assert output(headrace) == [str(n) for n in range(1, count + 1)]

"""What ExecuteProcess and ExecuteStreamCommand run, and what they make of the result."""

import json
import os
import re
import resource
import signal

import pytest

from harness import published_lines, wait_until


def flow(**processors):
    return json.dumps({"flows": {"f": processors}})


def source(**properties):
    return {"type": "ExecuteProcess", **properties}


def piped(**properties):
    return {"type": "ExecuteStreamCommand", "from": "make", **properties}


def generate(**properties):
    return {"type": "GenerateFlowFile", "schedule": "1 h", **properties}


def store(upstream, directory="out"):
    return {"type": "PutRollingFile", "from": upstream, "directory": directory}


def show(upstream):
    return {"type": "LogAttribute", "from": upstream, "content": "1 KiB"}


def output(headrace, directory="out"):
    return [line.decode() for line in published_lines(headrace.folder / directory) if line]


def test_vmstat_goes_through_sed_into_files(headrace):
    instance = headrace.start(
        flow(
            make=source(command=["vmstat", "-n"], schedule="20 ms"),
            run=piped(command=["sed", "-E", "1d; s/^ +//; s/ +$//; s/ +/,/g"]),
            store=store("run"),
        )
    )
    wait_until(lambda: instance.processor("store")["in"] >= 3)
    instance.stop()
    lines = output(headrace)
    assert len(lines) >= 6
    for header, row in zip(lines[::2], lines[1::2], strict=True):
        assert header.startswith("r,b,swpd,free,")
        assert int(dict(zip(header.split(","), row.split(","), strict=True))["free"]) > 0


AWKWARD = "a  b; touch made $(touch made) `touch made` '\" * \\"


@pytest.mark.parametrize(
    "how",
    [
        {"command": ["printf", "<%s>", "${value}", "${absent}"]},
        {"shell": 'printf "<%s>" "$@"', "arguments": ["${value}", ""]},
        {"shell": 'printf "<%s>" "${V}" ""', "environment": {"V": "${value}"}},
        {"command": ["sh", "-c", 'printf "<%s>" "$1" ""', "sh", "${value}"]},
    ],
)
def test_an_attribute_stays_one_argument(headrace, how):
    make = generate(attributes={"value": AWKWARD})
    headrace.run_once(flow(make=make, run=piped(**how), store=store("run")))
    assert output(headrace) == [f"<{AWKWARD}><>"]
    assert not (headrace.folder / "made").exists()


@pytest.mark.parametrize(
    ("processor", "message"),
    [
        (piped(), "nothing to run"),
        (piped(command="vmstat 1"), "write a list"),
        (piped(command=["cat"], shell="cat"), "keep one"),
        (piped(command=["cat"], arguments=["x"]), "arguments goes with shell"),
        (piped(command=["cat"], environment={"A=B": "x"}), 'has an "="'),
        (piped(command=["sh", "-c", "echo ${x}"]), "run as code"),
        (piped(command=["env", "/bin/bash", "-o", "pipefail", "-ec", "--", "${x}"]), "run as code"),
        (source(command=["echo", "${HOME}"]), "a source has none"),
        (source(command=["ls"], continuous=True, schedule="1 s"), "remove schedule"),
        (source(command=["ls"], batch_duration="1 s"), "continuous: true"),
    ],
)
def test_check_refuses(headrace, processor, message):
    definition = flow(make=generate(), run=processor, store=store(["make", "run"]))
    result = headrace.command("check", headrace.file(definition), expect=1)
    assert message in result.stdout + result.stderr


def test_folder_environment_and_secrets(headrace, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    monkeypatch.setenv("KEPT", "kept")
    monkeypatch.setenv("CHANGED", "old")
    (headrace.folder / "work").mkdir()
    make = source(
        shell='pwd; echo "${TOKEN-none} $KEPT $CHANGED $GIVEN"; echo "bad $1" >&2',
        arguments=["#{token}"],
        directory="work",
        environment={"CHANGED": "new", "GIVEN": "#{token}"},
    )
    definition = json.loads(flow(make=make, store=store("make"), show=show("make")))
    definition["secrets"] = {"token": {"env": "TOKEN"}}
    log = headrace.run_once(json.dumps(definition)).stderr
    assert output(headrace) == [str(headrace.folder / "work"), "none kept new hunter2"]
    assert "stderr: bad ***" in log
    assert "hunter2" not in log


def test_a_command_inherits_no_signal_state_descriptor_or_raised_limit(headrace):
    def prepare():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1000))
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    definition = flow(
        signals=source(command=["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]),
        others=source(shell="ulimit -n; ls -m /proc/$$/fd; true"),
        one=store("signals", "signals"),
        two=store("others"),
    )
    with open(os.devnull) as inherited:
        instance = headrace.start(
            definition, "--once", preexec_fn=prepare, pass_fds=[inherited.fileno()]
        )
    assert instance.wait() == 0
    # The C library keeps the two signals after the first 31 to itself.
    masks = [int(line.split()[1], 16) & ~(3 << 31) for line in output(headrace, "signals")]
    assert masks == [0, 0]
    assert output(headrace) == ["256", "0, 1, 2"]


@pytest.mark.parametrize(
    ("script", "size"),
    [
        ("tee /dev/stderr", 8_000_000),
        ("head -c 3000000 /dev/zero | tr '\\0' x | tee /dev/stderr; cat >/dev/null", 3_000_000),
        ("head -c 5", 5),
    ],
)
def test_no_size_on_any_pipe_deadlocks(headrace, script, size):
    headrace.run_once(flow(make=generate(size="8 MB"), run=piped(shell=script), store=store("run")))
    assert [len(line) for line in output(headrace)] == [size]


@pytest.mark.threads
@pytest.mark.parametrize(("tasks", "arrange"), [({}, list), ({"tasks": 4}, sorted)])
def test_each_flow_file_of_a_batch_is_run_once(headrace, tasks, arrange):
    make = generate(count=150, text="${sequence}")
    run = piped(command=["tee", "-a", "ran/${sequence}"], **tasks)
    (headrace.folder / "ran").mkdir()
    instance = headrace.start(flow(make=make, run=run, store=store("run")))
    wait_until(lambda: instance.processor("store")["in"] == 150)
    assert instance.processor("run")["in"] == 150
    instance.stop()
    assert arrange(map(int, output(headrace))) == list(range(150))
    assert all((headrace.folder / f"ran/{n}").read_text() == str(n) for n in range(150))


@pytest.mark.threads
def test_tasks_share_one_batch(headrace):
    meet = "touch $1; until [ -e 0 ] && [ -e 1 ] && [ -e 2 ]; do sleep 0.01; done; echo $1"
    run = piped(shell=meet, arguments=["${sequence}"], tasks=3, timeout="30 s")
    headrace.run_once(flow(make=generate(count=3), run=run, store=store("run")))
    assert sorted(output(headrace)) == ["0", "1", "2"]


def test_relationships_and_attributes(headrace):
    run = piped(
        shell="tr a-z A-Z; echo note >&2; exit 1", success_status=[0, 1], mime_type="text/csv"
    )
    definition = flow(make=generate(text="abc"), run=run, new=show("run"), old=show("run.original"))
    log = headrace.run_once(definition).stderr
    facts = 'execution.command="/bin/sh".*execution.status="1" execution.error="note"'
    assert re.search(rf'new: .*{facts} mime.type="text/csv" content: "ABC"', log)
    assert re.search(rf'old: .*{facts} content: "abc"', log)


@pytest.mark.parametrize(("ignore", "count"), [(False, 3), (True, 0)])
def test_output_can_go_to_an_attribute(headrace, ignore, count):
    run = piped(command=["wc", "-c"], output_attribute="size", ignore_input=ignore)
    log = headrace.run_once(flow(make=generate(text="abc"), run=run, show=show("run"))).stderr
    assert f'size="{count}" content: "abc"' in log


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"shell": "echo half; echo no good >&2; exit 3"}, "exited with status 3: no good"),
        ({"shell": "kill -KILL $$"}, "was killed by SIGKILL"),
        ({"shell": "echo ${sequence}"}, "sequence: parameter not set"),
        ({"command": ["sleep", "600"], "timeout": "50 ms"}, "timeout of 50 ms"),
        ({"command": ["yes"], "max_output": "1 MiB"}, "max_output of 1 MiB"),
        ({"command": ["no-such-${sequence}"]}, '"no-such-0": it is not in PATH'),
        ({"command": ["/usr/lib/${up}"]}, "No such file"),
        ({"command": ["cat"], "directory": "no-${sequence}"}, 'in the folder "no-0"'),
        ({"command": ["echo", "${long}"]}, "Argument list too long"),
    ],
)
def test_a_failure_keeps_the_input_and_says_why(headrace, how, cause):
    make = generate(text="precious", attributes={"up": "../bin/cat", "long": "x" * 200_000})
    instance = headrace.start(flow(make=make, run=piped(**how), store=store("run")))
    [letter] = wait_until(instance.dead_letters)
    assert cause in letter["cause"]
    assert "precious" in instance.command("dead-letters", "show", letter["id"]).stdout
    instance.stop()
    assert output(headrace) == []


@pytest.mark.parametrize(
    "processors",
    [
        {"make": generate(count=2, text="${sequence}"), "run": piped(command=["./late"])},
        {"run": source(command=["./late"], schedule="1 h")},
        {"run": source(command=["./late"], continuous=True)},
    ],
)
def test_a_command_that_cannot_start_is_an_outage(headrace, processors):
    instance = headrace.start(flow(**processors, store=store("run")))
    instance.wait_for_log(r'cannot start "./late": No such file')
    assert instance.processor("run")["state"] == "unavailable"
    script = headrace.folder / "draft"
    script.write_text("#!/bin/sh\necho ran$(cat)\n")
    script.chmod(0o755)
    script.rename(headrace.folder / "late")
    expected = {"ran0", "ran1"} if "make" in processors else {"ran"}
    wait_until(lambda: instance.processor("store")["in"] >= len(expected))
    assert instance.dead_letters() == []
    instance.stop()
    assert set(output(headrace)) == expected


@pytest.mark.parametrize(
    ("properties", "contents"),
    [
        ({"shell": r"printf 'a\r\n\nb'"}, [r"a\r\n\nb"]),
        ({"shell": r"printf 'a\r\n\nb'", "per_line": True}, ["a", "", "b"]),
        ({"shell": r"printf 'a\nb'", "per_line": True, "continuous": True}, ["a", "b"]),
        ({"shell": "echo a; echo b >&2", "merge_errors": True}, [r"a\nb\n"]),
        ({"command": ["true"]}, []),
    ],
)
def test_a_run_makes_flow_files_of_its_output(headrace, properties, contents):
    log = headrace.run_once(flow(make=source(**properties), show=show("make"))).stderr
    assert re.findall(r'content: "(.*)"', log) == contents


def test_the_output_of_a_failed_run_goes_to_failure(headrace):
    make = source(shell="echo half; echo broken >&2; exit 2")
    log = headrace.run_once(flow(make=make, store=store("make"), show=show("make.failure"))).stderr
    assert re.search(r'error=".*exited with status 2: broken" content: "half\\n"', log)
    assert output(headrace) == []


def test_standard_error_is_logged_at_a_limited_rate(headrace):
    log = headrace.run_once(flow(make=source(shell="seq 50000 >&2"), store=store("make"))).stderr
    assert re.findall(r"stderr: (\d+)", log) == [str(n) for n in range(1, 21)]
    assert "left out of the log: 49980" in log


def test_a_nul_byte_is_refused_and_does_not_cut_an_argument(headrace):
    first = piped(command=["printf", r"a\0b"], output_attribute="value")
    second = {**piped(command=["echo", "${value}"]), "from": "first"}
    definition = flow(make=generate(), first=first, second=second, store=store("second"))
    assert "has a NUL byte" in headrace.run_once(definition, expect=1).stderr
    assert output(headrace) == []


def test_a_file_that_is_no_program_is_not_given_to_a_shell(headrace):
    headrace.file("echo ran\n", "plain").chmod(0o755)
    definition = flow(make=source(command=["./plain"]), store=store("make"))
    assert "it is not a program" in headrace.run_once(definition, expect=1).stderr


def test_commands_start_after_the_hard_limit_is_lowered(headrace):
    instance = headrace.start(
        flow(make=source(shell="ulimit -n", schedule="10 ms"), show=show("make"))
    )
    resource.prlimit(instance.process.pid, resource.RLIMIT_NOFILE, (200, 200))
    instance.wait_for_log('content: "200')

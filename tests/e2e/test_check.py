"""check, import and help, on native definitions."""

import os

import pytest

from harness import ROOT, published_lines

GOOD = """\
parameters:
  word: hello
flows:
  demo:
    make:
      type: GenerateFlowFile
      text: "#{word}"
    store:
      type: PutRollingFile
      from: make
      directory: out
"""

WITH_SECRET = "secrets: {token: {env: TEST_TOKEN}}\n" + GOOD


def test_a_good_file_passes_and_starts_nothing(headrace):
    result = headrace.command("check", headrace.file(GOOD))
    assert (result.stdout, result.stderr) == ("ok: 2 processors\n", "")
    assert os.listdir(headrace.folder) == ["flow.yaml"]


def test_every_problem_is_reported_in_file_order(headrace):
    headrace.file(
        "flows:\n"
        "  demo:\n"
        "    store:\n"
        "      type: PutRollingFile\n"
        "      from: lisen\n"
        "      directory: out\n"
        "      roll: {every: 30}\n"
        "    listen:\n"
        "      type: ListenSyslog\n"
        "      protocol: upd\n"
        "      prot: 5140\n"
        "limit: {}\n"
    )
    result = headrace.command("check", "flow.yaml", "absent.yaml", expect=1)
    expected = [
        ("flow.yaml:5: error: ", 'did you mean "listen"?'),
        ("flow.yaml:7: error: ", 'write "30 s", or use ms, min, h or d'),
        ("flow.yaml:10: error: ", 'did you mean "udp"?'),
        ("flow.yaml:11: error: ", 'did you mean "port"?'),
        ("flow.yaml:12: error: ", 'did you mean "limits"?'),
        ("absent.yaml: error: ", "No such file or directory"),
    ]
    for line, (start, end) in zip(result.stderr.splitlines(), expected, strict=True):
        assert line.startswith(start)
        assert line.endswith(end)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(headrace, encoding):
    (headrace.folder / "saved.txt").write_bytes(GOOD.replace("\n", "\r\n").encode(encoding))
    clean = headrace.command("import", headrace.file(GOOD)).stdout
    assert headrace.command("import", "saved.txt").stdout == clean


@pytest.mark.parametrize(
    ("definition", "advice"),
    [
        (GOOD.replace("word: hello", "word:"), "--set word="),
        (WITH_SECRET, "TEST_TOKEN"),
        ("secrets: {key: {file: absent}}\n" + GOOD, "absent: cannot open"),
        (GOOD.replace("out", "s3://bucket/key"), "--local DIR"),
    ],
)
def test_what_a_deployment_supplies_only_stops_run(headrace, definition, advice):
    checked = headrace.command("check", headrace.file(definition)).stderr
    assert ": warning: " in checked
    assert advice in checked
    assert headrace.run_once(definition, expect=1).stderr == checked.replace("warning", "error")


def test_set_overrides_a_parameter_with_plain_text(headrace):
    headrace.run_once(GOOD, "--set", "word=${hostname()} #{word}=1")
    assert published_lines(headrace.folder / "out") == [b"${hostname()} #{word}=1"]
    refused = headrace.run_once(GOOD, "--set", "wrod=1", expect=1)
    assert 'did you mean "word"?' in refused.stderr


def test_a_secret_file_is_read_without_its_line_ending(headrace):
    headrace.file("hunter2\r\n", "key")
    headrace.run_once("secrets: {key: {file: key}}\n" + GOOD.replace("#{word}", "<#{key}>"))
    assert published_lines(headrace.folder / "out") == [b"<hunter2>"]


def test_a_secret_is_never_shown(headrace, monkeypatch):
    monkeypatch.setenv("TEST_TOKEN", "hunter2")
    used = headrace.file(WITH_SECRET.replace("#{word}", "#{token}"))
    misused = headrace.file(WITH_SECRET + '      compression: "#{token}"\n', "bad.yaml")
    results = [
        headrace.command("import", used),
        headrace.command("check", misused, expect=1),
        headrace.command("check", used, "--set", "token=hunter2", expect=1),
    ]
    for result in results:
        assert "token" in result.stdout + result.stderr
        assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("options", "folder"),
    [
        (["--local", "a ${b} #{c}"], "a ${b} #{c}/hdfs/logs"),
        (["--local", "lake", "--map", "hdfs://nn:8020=mapped"], "mapped/logs"),
    ],
)
def test_addresses_are_redirected_by_run_and_by_import(headrace, options, folder):
    remote = GOOD.replace("out", "hdfs://nn:8020/logs")
    headrace.run_once(remote, *options)
    headrace.run_once(headrace.command("import", headrace.file(remote), *options).stdout)
    assert published_lines(headrace.folder / folder) == [b"hello", b"hello"]


def test_a_flow_name_is_unique_across_files(headrace):
    headrace.file(GOOD, "a.yaml")
    headrace.file(GOOD, "b.yaml")
    result = headrace.command("check", "a.yaml", "b.yaml", expect=1)
    assert result.stderr.startswith('b.yaml:4: error: flow "demo" is already defined at a.yaml:4')


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.xml", "<template/>", "NiFi, which is not supported"),
        ("t.json", '{"flowContents": {}}', "NiFi, which is not supported"),
        ("t.json", '{"objects": []}', "Data Pipeline, which is not supported"),
        ("t.yaml", "jobs: {}", "jobs are not supported"),
        ("t.yaml", "\0\1\2", "not a text file"),
        ("t.yaml", "#" * (5 << 20), "limit of 4 MiB"),
    ],
    ids=range(6),
)
def test_other_files_are_refused_clearly(headrace, name, text, cause):
    result = headrace.command("import", headrace.file(text, name), expect=1)
    assert cause in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "arguments",
    ["check", "import", "import a b", "check a --set b", "check a --map b=", "help Nothing"],
)
def test_usage_errors_exit_2(headrace, arguments):
    assert "--help" in headrace.command(*arguments.split(), expect=2).stderr


def test_help_describes_a_type(headrace):
    assert "PutRollingFile" in headrace.command("help").stdout
    assert "roll.every (duration" in headrace.command("help", "putrollingfile").stdout


def test_the_processor_manual_is_current(headrace):
    manual = (ROOT / "docs/processors.md").read_text()
    advice = "run: build/headrace help --markdown > docs/processors.md"
    assert headrace.command("help", "--markdown").stdout == manual, advice

"""GenerateFlowFile, UpdateAttribute, RouteOnAttribute and LogAttribute, through the program."""

import re

import pytest

from harness import connect, free_port, published_files, wait_until


def flow(**processors):
    return "flows:\n  f:\n" + "".join(f"    {name}: {body}\n" for name, body in processors.items())


def logger(source):
    return f"{{type: LogAttribute, from: {source}, content: 1 KiB}}"


def logged(log, name):
    """What the LogAttribute called `name` has logged, after the size of each FlowFile."""
    return re.findall(rf"\b{name}: \d+ bytes? (.*)$", log, re.MULTILINE)


def sequences(log, name):
    return [int(re.search(r'sequence="(\d+)"', line)[1]) for line in logged(log, name)]


def test_generated_text_uses_attributes_and_is_logged_escaped(headrace):
    make = r"""{type: GenerateFlowFile, count: 2, text: "${twice} \"é\"\n",
                attributes: {twice: "${sequence:multiply(2)}"}}"""
    log = headrace.run_once(flow(make=make, show=logger("make"))).stderr
    assert logged(log, "show") == [
        r'sequence="0" twice="0" content: "0 \"é\"\n"',
        r'sequence="1" twice="2" content: "2 \"é\"\n"',
    ]


def test_sequence_and_limit_survive_restarts(headrace):
    definition = flow(make="{type: GenerateFlowFile, count: 2, limit: 3}", show=logger("make"))
    runs = [sequences(headrace.run_once(definition).stderr, "show") for _ in range(3)]
    assert runs == [[0, 1], [2], []]


def test_size_gives_random_content(headrace):
    make = "{type: GenerateFlowFile, count: 2, size: 100 B}"
    log = headrace.run_once(flow(make=make, show=logger("make"))).stderr
    assert len(set(re.findall(r'content: "([\w-]{100})"', log))) == 2


@pytest.mark.parametrize(
    ("schedule", "least_gap"), [("200 ms", 150), ('"* * * * * *", timezone: Asia/Tokyo', 500)]
)
def test_schedule_spaces_the_runs(headrace, schedule, least_gap):
    make = f'{{type: GenerateFlowFile, text: "${{now():toNumber()}}", schedule: {schedule}}}'
    instance = headrace.start(flow(make=make, show=logger("make")))
    wait_until(lambda: len(logged(instance.log, "show")) >= 4)
    instance.stop()
    times = [int(time) for time in re.findall(r'content: "(\d+)"', instance.log)]
    assert times[3] - times[0] >= 3 * least_gap


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("text: a, size: 1 B", "keep one"),
        ("size: 1 MiB, count: 65", "64 MiB"),
        ('schedule: "0 0 31 4 *"', "never fire"),
        ('text: "${a:toUper()}"', "did you mean 'toUpper'"),
    ],
)
def test_check_refuses(headrace, settings, cause):
    definition = flow(make=f"{{type: GenerateFlowFile, {settings}}}", show=logger("make"))
    result = headrace.command("check", headrace.file(definition), expect=1)
    assert cause in result.stdout + result.stderr


def test_update_sets_fills_removes_and_rejects(headrace):
    definition = flow(
        make="{type: GenerateFlowFile, count: 3, attributes: {old: x, kept: mine}}",
        update="""{type: UpdateAttribute, from: make, remove: [old],
                   set: {new: "${old}", part: "${literal(6):divide(${sequence})}"},
                   set_if_missing: {kept: theirs, added: here}}""",
        good=logger("update"),
        bad=logger("update.failure"),
    )
    log = headrace.run_once(definition, expect=None).stderr
    assert [dict(re.findall(r'(\w+)="(.*?)"', line)) for line in logged(log, "good")] == [
        {"sequence": "1", "kept": "mine", "new": "x", "part": "6", "added": "here"},
        {"sequence": "2", "kept": "mine", "new": "x", "part": "3", "added": "here"},
    ]
    [failed] = logged(log, "bad")
    assert 'old="x"' in failed
    assert "the divisor is zero" in failed


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ("first", {"even": [0, 2, 4], "small": [1, 3], "rest": [5], "bad": []}),
        ("all", {"even": [2, 4], "small": [1, 2, 3], "rest": [5], "bad": [0]}),
    ],
)
def test_routes(headrace, match, expected):
    routes = """{even: "${sequence:mod(2):equals(0)}",
                 small: "${literal(6):divide(${sequence}):ge(2)}"}"""
    definition = flow(
        make="{type: GenerateFlowFile, count: 6}",
        route=f"{{type: RouteOnAttribute, from: make, match: {match}, routes: {routes}}}",
        even=logger("route.even"),
        small=logger("route.small"),
        rest=logger("route.unmatched"),
        bad=logger("route.failure"),
    )
    log = headrace.run_once(definition, expect=None).stderr
    assert {name: sequences(log, name) for name in expected} == expected


def test_only_missing_attributes_are_filled_and_none_leaves_the_folder(headrace, tmp_path):
    port = free_port()
    definition = flow(
        listen=f"{{type: ListenSyslog, protocol: tcp, port: {port}}}",
        fill="{type: UpdateAttribute, from: listen, set_if_missing: {host: unknown}}",
        store="""{type: PutRollingFile, from: fill,
                  directory: "out/${host}/${timestamp:format('yyyy/MM', 'UTC')}"}""",
    )
    instance = headrace.start(definition)
    with connect(port) as sender:
        hosts = [b"web", b"-", b"..", b"../up"]
        sender.sendall(b"".join(b"<13>1 2024-03-01T00:00:00Z %b a - - - x\n" % h for h in hosts))
    wait_until(lambda: instance.processor("store")["in"] == len(hosts))
    instance.stop()
    folders = {str(path.parent.relative_to(tmp_path)) for path in published_files(tmp_path / "out")}
    assert folders == {f"out/{host}/2024/03" for host in ["web", "unknown", "%2E%2E", "..%2Fup"]}

"""The record processors, through the program."""

import contextlib
import json
import os
import random
import re
import threading
import time

import pytest

from harness import connect, free_port, published_files, published_lines, wait_until

LARGE_ROWS = 34_000  # of a kilobyte each, which is more than is read at once


def sink(source, folder):
    return {"type": "PutRollingFile", "from": source, "directory": folder}


def definition(**processors):
    return json.dumps({"flows": {"f": processors}})


def rows_in(folder):
    return [json.loads(line) for line in published_lines(folder) if line]


def run(headrace, text, *steps, directory="out", per_line=False):
    """Passes `text` through the steps. Returns the rows that come out, and each failure's cause
    with its content."""
    (headrace.folder / "in").write_text(text)
    flow = {"s0": {"type": "ExecuteProcess", "command": ["cat", "in"], "per_line": per_line}}
    for number, step in enumerate(steps, 1):
        flow[f"s{number}"] = {"from": f"s{number - 1}", **step}
    last = flow[f"s{len(steps)}"]
    last["write"] = {"format": "jsonl", **last.get("write", {})}
    flow["store"] = sink(f"s{len(steps)}", directory)
    failures = [f"s{number}.failure" for number in range(1, len(steps) + 1)]
    flow["bad"] = {"type": "LogAttribute", "from": failures, "content": "200 B"}
    log = headrace.run_once(definition(**flow)).stderr
    return rows_in(headrace.folder / "out"), [line for line in log.splitlines() if "bad: " in line]


def by_folder(headrace):
    root = headrace.folder / "out"
    folders = {path.parent for path in published_files(root)}
    return {str(folder.relative_to(root)): rows_in(folder) for folder in folders}


def large_csv():
    return "n,k,pad\n" + "".join(f"{n},{n % 3},{'x' * 1000}\n" for n in range(LARGE_ROWS))


def test_convert_keeps_values_and_sets_bad_rows_aside(headrace):
    text = "\ufeffId;Zip;Size\r\n1;007;5\r\n2;008\r\n3;009;300\r\n4;010;-1\r\n"
    step = {"type": "ConvertRecord", "write": {"schema": "id int, zip string, size tinyint"}}
    rows, bad = run(headrace, text, step)
    assert rows == [{"id": 1, "zip": "007", "size": 5}, {"id": 4, "zip": "010", "size": -1}]
    assert len(bad) == 2
    assert 'record.row="3"' in bad[0] and "2;008" in bad[0]
    assert "column 'size': '300' does not fit tinyint" in bad[1]


@pytest.mark.parametrize("step", ["UpdateRecord", "ValidateRecord"])
def test_a_flowfile_with_only_bad_rows_ends_in_failure_and_an_empty_one_goes_on(headrace, step):
    settings = {"schema": "a int"} if step == "ValidateRecord" else {"types": {"a": "int"}}
    (headrace.folder / "in").write_text('{"a":1}\nnope\n\n{"a":"x"}\n{"a":2}\n')
    flow = definition(
        make={"type": "ExecuteProcess", "command": ["cat", "in"], "per_line": True},
        step={"type": step, "from": "make", "read": {"format": "jsonl"}, **settings},
        good={"type": "LogAttribute", "from": "step"},
        bad={"type": "LogAttribute", "from": "step.failure"},
    )
    log = headrace.run_once(flow).stderr
    assert re.findall(r'good: .*record.count="(\d)"', log) == ["1", "0", "1"]
    assert log.count("bad: ") == 2


def test_an_inferred_schema_serves_a_later_step(headrace):
    rows, bad = run(
        headrace,
        "a,b\n-1,x\n2,\n",
        {"type": "InferSchema", "attribute": "s"},
        {"type": "ConvertRecord", "read": {"schema": "${s}"}, "write": {"format": "avro"}},
        {"type": "ValidateRecord", "schema": "${s}", "extra_fields": "refuse"},
    )
    assert (rows, bad) == ([{"a": -1, "b": "x"}, {"a": 2, "b": None}], [])


def test_a_schema_can_replace_the_content(headrace):
    step = {"type": "InferSchema", "destination": "content", "record_name": "sample"}
    run(headrace, "a,b\n1,x\n1.5,y\n", step)
    schema = json.loads(b"".join(published_lines(headrace.folder / "out")))
    assert schema["name"] == "sample"
    assert [field["type"] for field in schema["fields"]] == [["null", "double"], ["null", "string"]]


def test_update_does_each_kind_of_change_in_order(headrace):
    text = "who,price,qty,day,tenant\nann lee,2.5,2,01.02.2024,x\nbo,1,1,never,x\n"
    step = {
        "type": "UpdateRecord",
        "read": {"text": ["day"]},
        "set": {
            "who": "${field.value:toUpper()}",
            "total": "${price:multiply(${qty})}",
            "day": "${field.value:toDate('dd.MM.yyyy')}",
            "/from/tenant": "${tenant}",
            "row": "${record.index}",
        },
        "copy": {"first": "substringBefore(/who, ' ')"},
        "types": {"/day": "date", "qty": "string"},
        "rename": {"who": "name"},
        "remove": ["price", "/tenant"],
    }
    rows, [bad] = run(headrace, text, {"type": "UpdateAttribute", "set": {"tenant": "t"}}, step)
    expected = {"name": "ANN LEE", "qty": "2", "day": "2024-02-01", "total": 5.0}
    assert rows == [expected | {"from": {"tenant": "t"}, "row": 1, "first": "ANN"}]
    assert "record 2: column 'day'" in bad and "never" in bad


def test_a_late_change_of_type_in_a_large_flowfile_spoils_only_its_row(headrace):
    step = {
        "type": "UpdateRecord",
        "read": {"text": ["k"]},
        "set": {"k": "${k:plus(1)}"},
        "remove": ["pad"],
    }
    rows, [bad] = run(headrace, large_csv() + "-1,0.5,x\n", step)
    assert [row["k"] for row in rows] == [n % 3 + 1 for n in range(LARGE_ROWS)]
    assert "'1.5' does not fit bigint" in bad and "`types`" in bad


@pytest.mark.parametrize("per_line", [False, True])
def test_partitions_keep_order_and_name_folders(headrace, per_line):
    records = [{"n": n, "host": ["a", "b", None][n % 3], "ms": n * 100_000} for n in range(2000)]
    text = "".join(json.dumps(record) + "\n" for record in records)
    by = {"day": "${ms:format('MM-dd', 'UTC')}", "host": "/host"}
    directory = "out/${day}/${host:replaceNull('none')}"
    step = {"type": "PartitionRecord", "by": by}
    run(headrace, text, step, directory=directory, per_line=per_line)
    expected = {}
    for record in records:
        folder = f"01-0{record['ms'] // 86_400_000 + 1}/{record['host'] or 'none'}"
        expected.setdefault(folder, []).append(record)
    assert by_folder(headrace) == expected


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_a_time_with_no_zone_keeps_its_day_on_any_machine(headrace, monkeypatch, zone):
    monkeypatch.setitem(os.environ, "TZ", zone)
    run(
        headrace,
        "at,n\n2024-03-01 00:10:00,1\n2024-03-01 23:50:00,2\n2024-08-02 00:00:00,3\n",
        {"type": "UpdateRecord", "set": {"at": "${at:plusDuration('1 minute')}"}},
        {"type": "PartitionRecord", "by": {"day": "format(/at, 'yyyy-MM-dd')"}},
        directory="out/${day}",
    )
    assert {day: [row["at"] for row in rows] for day, rows in by_folder(headrace).items()} == {
        "2024-03-01": ["2024-03-01T00:11:00", "2024-03-01T23:51:00"],
        "2024-08-02": ["2024-08-02T00:01:00"],
    }


def test_a_large_flowfile_gives_one_flowfile_for_each_partition(headrace):
    step = {"type": "PartitionRecord", "by": {"k": "k"}}
    run(headrace, large_csv(), step, directory="out/${k}-${record.count}")
    expected = {k: list(range(k, LARGE_ROWS, 3)) for k in range(3)}
    found = {name: [row["n"] for row in rows] for name, rows in by_folder(headrace).items()}
    assert found == {f"{k}-{len(numbers)}": numbers for k, numbers in expected.items()}


@pytest.mark.parametrize(("count", "size"), [(5, 2), (4, 2), (LARGE_ROWS, 7000)])
def test_fragments_are_numbered_and_counted(headrace, count, size):
    text = large_csv() if count > 5 else "n,k\n" + "".join(f"{n},0\n" for n in range(count))
    directory = "out/${fragment.identifier}/${fragment.index}-of-${fragment.count}"
    run(headrace, text, {"type": "SplitRecord", "records": size}, directory=directory)
    found = by_folder(headrace)
    assert len({name.split("/")[0] for name in found}) == 1
    starts = range(0, count, size)
    assert {name.split("/")[1]: [row["n"] for row in rows] for name, rows in found.items()} == {
        f"{index}-of-{len(starts)}": list(range(start, min(start + size, count)))
        for index, start in enumerate(starts)
    }


VALIDATED = """{"id": "1", "p": {"age": 3, "pet": "cat"}}
{"p": {"age": 4}}
{"id": "3", "p": {"age": -1}}
{"id": "4", "p": {"age": 5}}
"""
VALIDATE = {
    "type": "ValidateRecord",
    "schema": "id int not null, p struct<age: int>",
    "rules": {"born": "${'/p/age':ge(0)}"},
}


@pytest.mark.parametrize(
    ("extra", "people"),
    [
        ("keep", [{"age": 3, "pet": "cat"}, {"age": 5, "pet": None}]),
        ("drop", [{"age": 3}, {"age": 5}]),
        ("refuse", [{"age": 5}]),
    ],
)
def test_validate_names_what_is_wrong(headrace, extra, people):
    rows, bad = run(headrace, VALIDATED, VALIDATE | {"extra_fields": extra})
    assert [row["p"] for row in rows] == people
    assert rows[-1]["id"] == 4
    assert len(bad) == 4 - len(people)
    assert extra != "refuse" or "record 1: column 'pet' is not in the schema" in bad[0]
    assert "record 2: column 'id': a value is required" in bad[-2]
    assert "record 3: it breaks the rule 'born'" in bad[-1]


def test_invalid_records_can_stay_together(headrace):
    headrace.run_once(
        definition(
            make={"type": "GenerateFlowFile", "text": VALIDATED},
            check={**VALIDATE, "from": "make", "route_invalid": True},
            good=sink("check", "good"),
            bad=sink("check.invalid", "bad/${record.count}"),
        )
    )
    assert [row["id"] for row in rows_in(headrace.folder / "good")] == [1, 4]
    assert [row["id"] for row in rows_in(headrace.folder / "bad/2")] == [None, "3"]


def test_each_flowfile_may_bring_its_own_schema(headrace):
    schemas = "${a:equals(1):ifElse('a string', ${a:equals(2):ifElse('a int', 'a what')})}"
    rows, [bad] = run(
        headrace,
        '{"a":1}\n{"a":1}\n{"a":3}\n{"a":2}\n',
        {"type": "PartitionRecord", "by": {"a": "a"}},
        {"type": "UpdateAttribute", "set": {"s": schemas}},
        {"type": "ConvertRecord", "write": {"schema": "${s}"}},
        directory="out/${a}",
        per_line=True,
    )
    assert rows == [{"a": "1"}, {"a": "1"}, {"a": 2}]
    assert "write.schema: expected a type" in bad


def test_merge_goes_by_attribute_and_cuts_at_the_most_records(headrace):
    run(
        headrace,
        "".join(f'{{"n":{n},"k":{n % 2}}}\n' for n in range(14)),
        {"type": "PartitionRecord", "by": {"k": "k"}},
        {"type": "MergeRecord", "by": ["k"], "max": {"records": 4}},
        directory="out/${k}-${record.count}",
        per_line=True,
    )
    assert {name: [row["n"] for row in rows] for name, rows in by_folder(headrace).items()} == {
        "0-4": [0, 2, 4, 6],
        "1-4": [1, 3, 5, 7],
        "0-3": [8, 10, 12],
        "1-3": [9, 11, 13],
    }


def test_a_large_merge_is_whole(headrace):
    run(headrace, large_csv(), {"type": "MergeRecord"}, directory="out/${record.count}")
    [(name, rows)] = by_folder(headrace).items()
    assert (name, [row["n"] for row in rows]) == (str(LARGE_ROWS), list(range(LARGE_ROWS)))


def merging(port, **merge):
    return definition(
        listen={"type": "ListenTCP", "port": port, "acknowledge": True},
        merge={"type": "MergeRecord", "from": "listen", **merge},
        store={"type": "PutFile", "from": "merge", "directory": "out/${record.count}"},
    )


def send_each(port, *lines):
    with connect(port) as connection:
        for line in lines:
            connection.sendall(line + b"\n")
            assert connection.recv(3) == b"OK\n"


@pytest.mark.parametrize("rule", [{"min": {"records": 2}}, {"max": {"age": "100 ms"}}])
def test_a_merge_goes_out_when_it_has_enough_or_is_old(headrace, rule):
    port = free_port()
    headrace.start(merging(port, **{"max": {"age": "1 h"}, **rule}))
    send_each(port, b'{"n":1}', b'{"n":2}')
    wait_until(lambda: len(rows_in(headrace.folder / "out")) == 2)
    assert "min" not in rule or list(by_folder(headrace)) == ["2"]


@pytest.mark.parametrize("any_schema", [False, True])
def test_schemas_merge_only_if_asked(headrace, any_schema):
    port = free_port()
    instance = headrace.start(merging(port, any_schema=any_schema))
    send_each(port, b'{"a":1}', b'{"a":1.5,"b":true}')
    instance.stop()
    first = {"a": 1.0, "b": None} if any_schema else {"a": 1}
    [(name, rows)] = by_folder(headrace).items()
    assert name == ("2" if any_schema else "1")
    assert sorted(rows, key=lambda row: row["a"]) == [first, {"a": 1.5, "b": True}]


def test_merge_loses_and_repeats_nothing_across_kills(headrace):
    port = free_port()
    flow = merging(port, max={"records": 700, "age": "30 ms"})
    pauses = random.Random(1)
    acknowledged = []

    def send(sender):
        with connect(port) as connection, contextlib.suppress(ConnectionError):
            answers = connection.makefile("rb")
            while True:
                numbers = range(acknowledged[sender], acknowledged[sender] + 200)
                connection.sendall(b"".join(b'{"s":%d,"n":%d}\n' % (sender, n) for n in numbers))
                if len(answers.read(600)) < 600:
                    return
                acknowledged[sender] += 200

    for sender in range(4):
        instance = headrace.start(flow)
        acknowledged.append(0)
        thread = threading.Thread(target=send, args=[sender])
        thread.start()
        wait_until(lambda: acknowledged[-1] >= 2000)
        time.sleep(pauses.uniform(0, 0.05))  # moves the kill about
        instance.kill()
        thread.join()
    instance = headrace.start(flow)
    send_each(port, b'{"s":-1,"n":0}')
    wait_until(lambda: {"s": -1, "n": 0} in rows_in(headrace.folder / "out"))
    instance.stop()
    rows = rows_in(headrace.folder / "out")
    for sender, count in enumerate(acknowledged):
        numbers = sorted(row["n"] for row in rows if row["s"] == sender)
        assert numbers == list(range(len(numbers))) and len(numbers) >= count


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"type": "UpdateRecord", "set": {"/a[": "x"}}, "set: '/a[': expected a name"),
        ({"type": "UpdateRecord", "types": {"a": "number"}}, "types: 'a': expected a type"),
        ({"type": "UpdateRecord", "remove": ["/a/.."]}, "cannot climb"),
        ({"type": "PartitionRecord", "by": {"a": "mapOf(/a)"}}, "'mapOf' is not supported"),
        ({"type": "ValidateRecord"}, "give schema or rules"),
        ({"type": "ConvertRecord", "write": {"schema": "a"}}, "write.schema: expected a type"),
        ({"type": "MergeRecord", "min": {"records": 3}, "max": {"records": 2}}, "is above"),
    ],
)
def test_check_refuses_what_cannot_work(headrace, step, message):
    flow = definition(
        make={"type": "GenerateFlowFile"}, step={**step, "from": "make"}, store=sink("step", "out")
    )
    result = headrace.command("check", headrace.file(flow), expect=1)
    assert message in result.stdout + result.stderr


def test_an_avro_schema_gives_aliases_and_defaults(headrace):
    (headrace.folder / "old.csv").write_text("id\n1\n")
    headrace.command("convert", "old.csv", "old.avro")
    fields = [
        {"name": "key", "type": "long", "aliases": ["id"]},
        {"name": "unit", "type": ["string", "null"], "default": "kg"},
    ]
    read = {
        "format": "avro",
        "schema": json.dumps({"type": "record", "name": "r", "fields": fields}),
    }
    flow = definition(
        source={"type": "ExecuteProcess", "command": ["cat", "old.avro"], "per_line": False},
        step={
            "type": "ConvertRecord",
            "from": "source",
            "read": read,
            "write": {"format": "jsonl"},
        },
        store=sink("step", "out"),
    )
    headrace.run_once(flow)
    assert rows_in(headrace.folder / "out") == [{"key": 1, "unit": "kg"}]

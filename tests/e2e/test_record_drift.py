"""Records that change shape as they come, and bad rows that come back."""

import json
import os

import pytest

from harness import connect, free_port, published_files, published_lines, wait_until

GET = {"type": "GetFile", "directory": "in"}


def definition(**processors):
    return json.dumps({"flows": {"f": processors}})


def roll(source, **more):
    return {"type": "PutRollingFile", "from": source, "directory": "out", **more}


def table(**more):
    return {"type": "PutHiveStreaming", "from": "get", "table": "t", **more}


def put(headrace, *texts, suffix="csv"):
    (headrace.folder / "in").mkdir(exist_ok=True)
    for number, text in enumerate(texts, 1):
        path = headrace.folder / f"in/{number}.{suffix}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        os.utime(path, (number, number))


def lines(headrace, *records):
    """A source that makes one batch, with a FlowFile for each record."""
    headrace.file("".join(json.dumps(each) + "\n" for each in records), "lines")
    return {"type": "ExecuteProcess", "command": ["cat", "lines"], "per_line": True}


def written(headrace):
    return [line.decode() for line in published_lines(headrace.folder / "out")]


def output(headrace):
    return [json.loads(line) for line in written(headrace)]


def query(headrace, sql):
    return headrace.command("query", sql, "--data", headrace.data).stdout.splitlines()


def dead_letters(headrace):
    listed = headrace.command("dead-letters", "list", "--json", "--data", headrace.data)
    return json.loads(listed.stdout)["dead_letters"]


@pytest.mark.parametrize("odd_one", [0, 1, 9000])
def test_a_neighbours_text_does_not_change_what_a_query_finds(headrace, odd_one):
    records = [{"n": 10}] * 9000
    records.insert(odd_one, {"n": "-"})
    ask = {"type": "QueryRecord", "from": "get", "queries": {"big": "select n from FLOWFILE"}}
    ask["queries"]["big"] += " where typeof(n) = 'integer'"
    headrace.run_once(definition(get=lines(headrace, *records), ask=ask, store=roll("ask.big")))
    assert output(headrace) == [{"n": 10}] * 9000


def test_lines_of_json_keep_their_own_types_in_a_file(headrace):
    records = [{"a": 1}, {"a": "x"}, {"a": {"b": True}}, {"a": {"b": [2]}}, {"a": 3}]
    same = {"type": "ConvertRecord", "from": "get"}
    headrace.run_once(definition(get=lines(headrace, *records), same=same, store=roll("same")))
    assert output(headrace) == records


def test_a_line_fails_as_it_came(headrace):
    get = lines(headrace, {"a": 1, "b": 2}, {"a": 300})
    check = {"type": "ValidateRecord", "from": "get", "schema": "a tinyint"}
    headrace.run_once(definition(get=get, check=check, store=roll("check")), expect=1)
    assert [each["preview"] for each in dead_letters(headrace)] == ['{"a": 300}']


@pytest.mark.parametrize("side", ["read", "write"])
@pytest.mark.parametrize("charset", ["utf-8", "utf-16"])
def test_bad_rows_can_be_replayed_once_the_flow_is_corrected(headrace, side, charset):
    put(headrace, "A title\nn;id;name\n5;1;a\n300;2;é\n400;3;c\n".encode(charset))

    def flow(width):
        step = {"type": "ConvertRecord", "from": "get", "write": {"format": "jsonl"}}
        step["read"] = {"format": "csv", "skip_lines": 1, "charset": charset}
        step[side]["schema"] = f"id int, n {width}, name string"
        return definition(get=GET, step=step, store=roll("step"))

    headrace.run_once(flow("tinyint"), expect=1)
    instance = headrace.start(flow("int"))
    instance.command("dead-letters", "replay", "--all")
    wait_until(lambda: instance.processor("step")["in"] == 2)
    instance.stop()
    rows = [tuple(row.values()) for row in output(headrace)]
    assert sorted(rows) == [(1, 5, "a"), (2, 300, "é"), (3, 400, "c")]


def test_headers_match_in_any_case_and_a_file_may_have_only_one(headrace):
    put(headrace, "id,Name\n1,a\n", "id,name\n", "NAME,ID\nb,2\n")
    headrace.run_once(definition(get=GET, store=roll("get", format="csv")))
    assert written(headrace) == ["id,Name", "1,a", "2,b"]


def test_columns_that_differ_only_in_case_lose_no_value(headrace):
    put(headrace, '{"ab":1}', '[{"AB":2}]', '{"ab":3,"Ab":4}', '[{"Ab":5}]', suffix="json")
    headrace.run_once(definition(get=GET, store=roll("get", format="csv")))
    assert written(headrace) == ["ab,Ab", "1,", "2,", "3,4", ",5"]


def test_text_for_a_string_column_keeps_its_spelling(headrace):
    columns = "id int, day string, ok string"
    step = {"type": "ValidateRecord", "from": "get", "schema": columns}
    flow = definition(get=GET, step=step, out=roll("step"), t=table(create={"columns": columns}))
    put(headrace, "id,day,ok\n1,1/2/2024,TRUE\n")
    headrace.run_once(flow)
    assert written(headrace)[1:] == ["1,1/2/2024,TRUE"]
    put(headrace, "ID,DAY,OK\n2,1/13/2024,False\n")
    headrace.run_once(definition(get=GET, t=table()))
    assert query(headrace, "select * from t")[1:] == ["1,1/2/2024,TRUE", "2,1/13/2024,False"]


def test_a_table_made_from_records_grows_and_merges_without_loss(headrace):
    for n in range(12):
        record = {"n": n, "at": {"x": n}, "never": None} if n else {"n": 0, "at": {"x": 0}}
        if n % 5 == 4:
            record |= {f"New {n}": n, "at": {"x": n, f"y{n}": True}}
        headrace.run_once(definition(get=lines(headrace, record), store=table()))
    assert list((headrace.data / "warehouse/t").glob("delta_0000001_000001?"))
    header, *rows = query(headrace, "select * from t order by n")
    assert header == "n,at,new 4,new 9" and len(rows) == 12
    assert rows[4] == '4,"{""x"":4,""y4"":true,""y9"":null}",4,'
    assert rows[9] == '9,"{""x"":9,""y4"":null,""y9"":true}",,9'


def test_a_row_of_a_table_does_not_depend_on_its_neighbours(headrace):
    get = lines(headrace, {"id": 1, "a": 1}, {"id": 2, "A": 2}, {"id": 3}, {"other": 4})
    store = table(create={"columns": "id int, a int"})
    headrace.run_once(definition(get=get, store=store), expect=1)
    assert query(headrace, "select * from t")[1:] == ["1,1", "2,2", "3,"]
    assert [each["preview"] for each in dead_letters(headrace)] == ['{"other": 4}']


def test_a_merge_is_named_after_its_format(headrace):
    merge = {"type": "MergeRecord", "from": "get", "write": {"format": "orc"}}
    store = {"type": "PutFile", "from": "merge", "directory": "out"}
    headrace.run_once(definition(get=lines(headrace, {"a": 1}), merge=merge, store=store))
    assert [path.suffix for path in published_files(headrace.folder / "out")] == [".orc"]


def test_what_a_sink_had_staged_waits_while_its_name_has_another_type(headrace):
    port = free_port()
    get = {"type": "ListenTCP", "port": port, "acknowledge": True}
    before = definition(get=get, store=table(commit={"every": "1 h"}))
    instance = headrace.start(before)
    with connect(port) as sender:
        sender.sendall(b'{"a":1}\n')
        assert sender.recv(2) == b"OK"
    wait_until(lambda: instance.queue("store")["count"] + instance.queue("store")["held"] == 0)
    with connect(port) as sender:  # its answer shows that the first one's release is durable
        sender.sendall(b"\n")
        assert sender.recv(2) == b"OK"
    instance.kill()

    merge = {"type": "MergeRecord", "from": "get"}
    instance = headrace.start(definition(get=get, store=merge, out=roll("store")))
    instance.stop()
    assert "no longer a PutHiveStreaming" in instance.log and not output(headrace)
    headrace.start(before).stop()
    assert query(headrace, "select * from t") == ["a", "1"]


def test_each_flowfile_can_name_its_table(headrace):
    kinds = ["a", "B", "a", "../x", None, "b", "a"]
    records = [{"n": 300 if n == 2 else n, "kind": kind} for n, kind in enumerate(kinds)]
    split = {"type": "PartitionRecord", "from": "get", "by": {"kind": "kind"}}
    store = table(table="db.${kind}", create={"columns": "n tinyint"}) | {"from": "split"}
    flow = definition(get=lines(headrace, *records), split=split, store=store)
    headrace.run_once(flow, expect=1)
    assert query(headrace, "select n from db.a order by n")[1:] == ["0", "6"]
    assert query(headrace, "select n from db.b order by n")[1:] == ["1", "5"]
    failed = sorted(json.loads(each["preview"])["n"] for each in dead_letters(headrace))
    assert failed == [3, 4, 300]

    store |= {"table": "db.${filename:substringBefore('.')}", "create": {"table": False}}
    put(headrace, "n\n7\n", "n\n8\n")
    (headrace.folder / "in/2.csv").rename(headrace.folder / "in/a.csv")
    headrace.run_once(definition(get=GET, store=store | {"from": "get"}), expect=1)
    assert query(headrace, "select max(n) from db.a")[1:] == ["8"]
    assert "no table db.1" in dead_letters(headrace)[-1]["cause"]


def test_a_large_dead_letter_of_records_is_shown_by_its_start(headrace):
    text = "n,pad\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(34_000))
    put(headrace, text)
    same = {"type": "ConvertRecord", "from": "get"}
    ask = {"type": "QueryRecord", "from": "same", "queries": {"a": "select nope from FLOWFILE"}}
    headrace.run_once(definition(get=GET, same=same, ask=ask, store=roll("ask.a")), expect=1)
    [letter] = dead_letters(headrace)
    assert (letter["size"], letter["preview"]) == (len(text), text[:200])
    shown = headrace.command("dead-letters", "show", letter["id"], "--data", headrace.data).stdout
    assert "content starts" in shown and "\\n64,x" in shown and "\\n66,x" not in shown

"""QueryRecord, in a flow."""

import json

import pytest

from harness import published_files, published_lines


def flow(source, queries, **more):
    """Each relationship's FlowFiles land in the folder of its name."""
    query = {"type": "QueryRecord", "from": "source", "queries": queries, **more}
    sinks = {
        f"to-{name}": {"type": "PutRollingFile", "from": f"query.{name}", "directory": name}
        for name in [*queries, "failure"]
    }
    return json.dumps({"flows": {"f": {"source": source, "query": query, **sinks}}})


def generated(text, count=1, **more):
    return {"type": "GenerateFlowFile", "text": text, "count": count, **more}


def lines(headrace, name):
    return [line.decode() for line in published_lines(headrace.folder / name) if line]


def test_each_query_has_a_relationship(headrace):
    queries = {
        "few": "select * from FLOWFILE where n % 2000 = 1",
        "shaped": "select n * 2 twice, tags from flowfile where n = 7",
        "none": "select * from flowfile where 0",
    }
    headrace.run_once(flow(generated('{"n":${sequence},"tags":["a"]}', 5000), queries))
    assert lines(headrace, "few") == [f'{{"n":{n},"tags":["a"]}}' for n in (1, 2001, 4001)]
    assert lines(headrace, "shaped") == ['{"twice":14,"tags":["a"]}']
    assert not published_files(headrace.folder / "none")


def test_aggregates_and_limits_are_for_each_flowfile(headrace):
    queries = {
        "sums": "select count(*) c, sum(n) s from flowfile",
        "first": "select n from flowfile limit 1",
    }
    headrace.run_once(flow(generated('{"n":${sequence}}', 3), queries))
    assert lines(headrace, "sums") == [f'{{"c":1,"s":{n}}}' for n in range(3)]
    assert len(lines(headrace, "first")) == 3


def test_attributes_are_values_and_never_syntax(headrace):
    source = generated('{"n":1,"s":"x"}', 3, attributes={"odd": "x' or '1'='1"})
    queries = {
        "same": "select ${sequence} + 1 v, '<${odd}>' t from flowfile where n <= ${sequence}",
        "quoted": "select * from flowfile where s = '${odd}'",
        "bare": "select * from flowfile where s = ${odd} -- ${odd}",
    }
    headrace.run_once(flow(source, queries))
    assert [json.loads(line) for line in lines(headrace, "same")] == [
        {"v": n, "t": "<x' or '1'='1>"} for n in (2, 3)
    ]
    assert lines(headrace, "quoted") == lines(headrace, "bare") == []


def test_a_flowfile_that_fails_one_query_goes_only_to_failure(headrace):
    queries = {
        "all": "select * from flowfile",
        "picky": "select json(iif(n = 1, '{', n)) j from flowfile",
    }
    headrace.run_once(flow(generated('{"n":${sequence}}', 3), queries))
    assert lines(headrace, "all") == ['{"n":0}', '{"n":2}']
    assert lines(headrace, "picky") == ['{"j":"0"}', '{"j":"2"}']
    assert lines(headrace, "failure") == ['{"n":1}']


def test_a_nan_fails_only_its_own_flowfile(headrace):
    source = generated("""{"x":${sequence:equals(1):ifElse('"NaN"', '0.5')}}""", 3)
    queries = {"out": "select x + 1 y from flowfile"}
    headrace.run_once(flow(source, queries, read={"schema": "x double"}))
    assert lines(headrace, "out") == ['{"y":1.5}'] * 2
    assert lines(headrace, "failure") == ['{"x":"NaN"}']


def test_a_flowfile_that_comes_in_parts(headrace):
    count = 40_000
    (headrace.folder / "in").mkdir()
    headrace.file("n,pad\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(count)), "in/big.csv")
    source = {"type": "GetFile", "directory": "in"}
    queries = {
        "late": f"select n, iif(n > 0, n / 2, null) half from flowfile where n in (0, {count - 1})",
        "total": "select count(*) c, max(n) m from flowfile",
        "none": "select * from flowfile where 0",
    }
    headrace.run_once(flow(source, queries, write={"format": "jsonl"}))
    assert lines(headrace, "late") == ['{"n":0,"half":null}', '{"n":39999,"half":19999}']
    assert lines(headrace, "total") == ['{"c":40000,"m":39999}']
    assert not published_files(headrace.folder / "none")


def test_a_self_join_is_not_quadratic(headrace):
    source = generated("n\n" + "".join(f"{n}\n" for n in range(100_000)))
    queries = {"out": "select count(*) c from flowfile a join flowfile b on a.n = b.n + 1"}
    headrace.run_once(flow(source, queries, read={"format": "csv"}))
    assert lines(headrace, "out") == ["c", "99999"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("selec 1", "syntax error"),
        ("select * from other", "the records are in FLOWFILE"),
        ("delete from flowfile", "only read"),
        ("select a_${x} from flowfile", "not a name"),
        ("select * from flowfile order by ${x}", "not a name"),
        ("select ?1, ${x} from flowfile", "parameter"),
    ],
)
def test_check_refuses(headrace, sql, message):
    path = headrace.file(flow(generated("{}"), {"out": sql}))
    result = headrace.command("check", path, expect=1)
    assert message in result.stdout + result.stderr

"""Flows whose Parquet and ORC output pyarrow reads."""

import json
import random
import threading

import pyarrow as pa
import pytest
from pyarrow import orc, parquet
from tables import every_type

from harness import ROOT, connect, free_port, published_files, published_lines, wait_until

READERS = {"parquet": parquet.ParquetFile, "orc": orc.ORCFile}

LOGS = """
flows:
  f:
    listen: {{type: ListenTCP, port: {port}, acknowledge: true}}
    split: {{type: PartitionRecord, from: listen, by: {{shard: shard}}}}
    store:
      type: PutRollingFile
      from: split
      directory: out/${{shard}}
      format: {format}
      roll: {{count: 700}}
"""


def send_until_cut_off(port, first, acknowledged, sent):
    with connect(port) as sender, sender.makefile("rb") as replies:
        try:
            while True:
                ids = range(first + len(sent), first + len(sent) + 200)
                sent.extend(ids)
                sender.sendall("".join(f'{{"id":{n},"shard":{n % 5}}}\n' for n in ids).encode())
                for n in ids:
                    if replies.readline() != b"OK\n":
                        return
                    acknowledged.append(n)
        except OSError:
            return


@pytest.mark.parametrize("format", READERS)
def test_every_record_lands_once_across_kills(headrace, format):
    draw = random.Random(format)
    port = free_port()
    definition = LOGS.format(port=port, format=format)
    acknowledged, first = [], 0
    for _ in range(20):
        instance = headrace.start(definition)
        sent, enough = [], len(acknowledged) + draw.randrange(1, 6000)
        sender = threading.Thread(target=send_until_cut_off, args=(port, first, acknowledged, sent))
        sender.start()
        wait_until(lambda enough=enough: len(acknowledged) >= enough)
        instance.kill()
        sender.join()
        first += len(sent)
        for path in published_files(headrace.folder / "out"):
            READERS[format](path)  # nothing half-written has a final name
    headrace.start(definition).stop()

    ids = []
    for path in (path for path in (headrace.folder / "out").rglob("*") if path.is_file()):
        table = READERS[format](path).read()
        assert path.suffix == f".{format}"
        assert 0 < len(table) <= 700
        assert set(table["shard"].to_pylist()) == {int(path.parent.name)}
        ids += table["id"].to_pylist()
    assert len(ids) == len(set(ids))
    assert set(acknowledged) <= set(ids)
    assert not list((headrace.data / "rolling").glob("*/*"))


def test_the_example_lands_logs_as_parquet(headrace):
    port = free_port()
    instance = headrace.start(ROOT / "examples/logs-to-parquet.yaml", "--set", f"port={port}")
    with connect(port) as sender, sender.makefile("rb") as replies:
        for service, status in ("web", 200), ("web", 500), ("pay", 200):
            sender.sendall(json.dumps({"service": service, "status": status}).encode() + b"\n")
            assert replies.readline() == b"OK\n"
    instance.stop()
    found = [
        (path.parent.name, status)
        for path in published_files(headrace.folder / "lake")
        for status in parquet.ParquetFile(path).read()["status"].to_pylist()
    ]
    assert sorted(found) == [("app=pay", 200), ("app=web", 200), ("app=web", 500)]


@pytest.mark.parametrize(
    "sql",
    ["select * from flowfile", "select *, 1 one from flowfile", "select * from flowfile limit -1"],
)
def test_query_record_keeps_every_type(headrace, sql):
    (headrace.folder / "in").mkdir()
    parquet.write_table(every_type(), headrace.folder / "in/all.parquet")
    headrace.command("convert", "in/all.parquet", "converted.parquet")
    steps = {
        "get": {"type": "GetFile", "directory": "in"},
        "query": {"type": "QueryRecord", "from": "get", "queries": {"out": sql}},
        "store": {"type": "PutRollingFile", "from": "query.out", "directory": "out"},
    }
    headrace.run_once(json.dumps({"flows": {"f": steps}}))
    [path] = published_files(headrace.folder / "out")
    expected, table = map(parquet.read_table, (headrace.folder / "converted.parquet", path))
    for name in expected.column_names:
        assert table[name].type == expected[name].type, name
        assert table[name].to_string(window=10**6) == expected[name].to_string(window=10**6), name
    assert "one" not in sql or table["one"].type == pa.int64()


def test_a_runaway_query_ends_at_a_stop_and_loses_nothing(headrace):
    """It is here because it takes all of a stop's five seconds."""
    forever = "with recursive c(i) as (select 1 union all select i from c) select count(*) from c"
    steps = {
        "make": {"type": "GenerateFlowFile", "text": '{"n":1}', "schedule": "1 h"},
        "query": {"type": "QueryRecord", "from": "make", "queries": {"out": forever}},
        "store": {"type": "PutRollingFile", "from": "query.out", "directory": "out"},
    }
    instance = headrace.start(json.dumps({"flows": {"f": steps}}))
    wait_until(lambda: instance.processor("make")["out"])
    instance.stop()
    steps["query"]["queries"]["out"] = "select * from flowfile"
    steps["make"]["enabled"] = False
    headrace.run_once(json.dumps({"flows": {"f": steps}}))
    assert published_lines(headrace.folder / "out") == [b'{"n":1}']

"""PutHiveStreaming into the embedded warehouse, and headrace query on its tables."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import published_lines, wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"


def flow(more=""):
    return f"""
flows:
  f:
    get: {{type: GetFile, directory: in}}
    store: {{type: PutHiveStreaming, from: get, {more}}}
"""


def load(headrace, files, settings, *options, expect=0):
    (headrace.folder / "in").mkdir(exist_ok=True)
    for name, text in files.items():
        os.utime(headrace.file(text, f"in/{name}"), (1, 1))
    return headrace.run_once(flow(settings), *options, expect=expect).stderr


def rows(headrace, sql, *options):
    options = options or ("--data", headrace.data)
    return headrace.command("query", sql, *options).stdout.splitlines()[1:]


def dead_letters(headrace):
    listed = headrace.command("dead-letters", "list", "--json", "--data", headrace.data)
    return [json.dumps(each) for each in json.loads(listed.stdout)["dead_letters"]]


def test_partitions_have_hives_names_and_come_back_as_columns(headrace):
    text = 'ID,Host,day\n1,a/b:c,2026-03-01\n2,,2026-03-01\n3,..,2026-03-02\n4,"é; %",2026-03-02\n'
    load(
        headrace,
        {"a.csv": text},
        "table: Web.Hits, partition: {source: '${filename}'}, create.partitioned_by: [day, HOST]",
    )
    table = headrace.data / "warehouse/web.db/hits"
    files = sorted(str(path.relative_to(table)) for path in table.rglob("bucket_*"))
    assert files == [
        f"{partition}/source=a.csv/delta_0000001_0000001/bucket_00000"
        for partition in [
            "day=2026-03-01/host=__HIVE_DEFAULT_PARTITION__",
            "day=2026-03-01/host=a%2Fb%3Ac",
            "day=2026-03-02/host=..",
            "day=2026-03-02/host=é; %25",
        ]
    ]
    assert rows(headrace, "select * from web.hits order by id") == [
        "1,2026-03-01,a/b:c,a.csv",
        "2,2026-03-01,,a.csv",
        "3,2026-03-02,..,a.csv",
        "4,2026-03-02,é; %,a.csv",
    ]
    for sql in [
        "select hits.id from WEB.hits where host is null",
        "select id from 'web.hits' where host is null",
        "select b.id from `web`.`hits` a join web.hits as b on b.id = a.id + 1 where a.id = 1",
        "select id from web.hits where id = 2 and 'from web.hits' not like '%\"%'",
    ]:
        assert rows(headrace, sql) == ["2"]


def test_rows_that_do_not_fit_fail_and_the_rest_are_stored(headrace):
    text = f"N,kind,gu\n1,a,0\n3000000000,a,0\nmany,a,0\n2,{'x' * 300},0\n4,b,0\n"
    settings = "table: t, create: {columns: 'n int, spare date', partitioned_by: kind}"
    log = load(headrace, {"a.csv": text, "b.csv": "n,kind,gu\n5,b,0\n"}, settings, expect=1)
    assert log.count("table default.t has no column gu") == 1
    assert rows(headrace, "select * from default.t order by n") == ["1,,a", "4,,b", "5,,b"]
    letters = dead_letters(headrace)
    assert len(letters) == 3
    for cause in ["3000000000", "many", "too long for the name of a partition"]:
        assert any(cause in letter for letter in letters), letters


def test_extra_columns_can_be_refused(headrace):
    text = '{"n":1,"at":{"x":1}}\n{"n":2,"at":{"x":1,"y":2}}\n{"n":3,"more":true}\n'
    settings = "table: t, extra_columns: refuse, create.columns: 'n int, at struct<x:int>'"
    load(headrace, {"a.jsonl": text}, settings, expect=1)
    assert rows(headrace, "select n from t") == ["1"]
    letters = "".join(dead_letters(headrace))
    assert "has no column at.y" in letters
    assert "has no column more" in letters


@pytest.mark.parametrize(
    ("text", "cause"),
    [("x,p\n1,2\n", "none of the columns of table"), ("n\n1\n", "is partitioned by p, which")],
)
def test_records_for_another_table_fail_whole(headrace, text, cause):
    settings = "table: t, create: {columns: 'n int, p int', partitioned_by: p}"
    load(headrace, {"a.csv": text}, settings, expect=1)
    [letter] = dead_letters(headrace)
    assert cause in letter
    assert rows(headrace, "select count(*) from t") == ["0"]


def test_records_wait_for_a_missing_table(headrace):
    log = load(headrace, {"a.csv": "n\n1\n"}, "table: t, create.table: false", expect=1)
    assert "there is no table default.t" in log
    load(headrace, {}, "table: t")
    assert rows(headrace, "select * from t") == ["1"]
    wrong = headrace.command("query", "select * from tt", "--data", headrace.data, expect=1)
    assert "did you mean t?" in wrong.stderr


def test_local_replaces_the_metastore(headrace):
    settings = "table: t, metastore: 'thrift://127.0.0.1:1', create.table: false"
    assert "warning: " not in load(headrace, {"a.csv": "n\n1\n"}, settings, "--local", "out")
    assert rows(headrace, "select * from t", "--local", "out") == ["1"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("table: ../t", "is not a table's name"),
        ("table: t, create.buckets: 4", "go together"),
        ("table: t, create.columns: n", "create.columns: expected a type"),
        ("table: t, metastore: 'hive:9083'", "thrift://HOST:PORT"),
    ],
)
def test_check_refuses(headrace, settings, message):
    assert message in headrace.command("check", headrace.file(flow(settings)), expect=1).stderr


def test_a_damaged_or_lost_ledger_never_costs_the_deltas(headrace):
    load(headrace, {"a.csv": "n\n1\n"}, "table: t")
    ledger = headrace.data / "warehouse/t/_headrace_table"
    good = ledger.read_text()
    for text, message in [
        (good.replace("committed=1", "committed=0"), "is damaged"),
        (good.replace("format=1", "format=2"), "from a later Headrace"),
    ]:
        ledger.write_text(text)
        result = headrace.command("query", "select * from t", "--data", headrace.data, expect=1)
        assert message in result.stderr
    ledger.unlink()
    assert "move it away" in load(headrace, {"b.csv": "n\n2\n"}, "table: t", expect=1)
    ledger.write_text(good)
    load(headrace, {}, "table: t")
    assert rows(headrace, "select * from t") == ["1", "2"]


def test_queries_see_whole_transactions_while_deltas_are_written_and_merged(headrace):
    instance = headrace.start("""
flows:
  f:
    make: {type: GenerateFlowFile, text: '{"n":${sequence},"p":${sequence:mod(2)}}', count: 7,
           schedule: 20 ms}
    store: {type: PutHiveStreaming, from: make, table: t, commit.every: 60 ms,
            create: {partitioned_by: p, clustered_by: n, buckets: 2}}
""")
    table = headrace.data / "warehouse/t"
    wait_until((table / "p=1").exists)

    def is_merged():
        [answer] = rows(
            headrace, "select count(*), count(distinct n), ifnull(max(n) + 1, 0) from t"
        )
        assert len(set(answer.split(","))) == 1
        return any(name[6:13] < name[14:21] for name in os.listdir(table / "p=1"))

    wait_until(is_merged)
    instance.stop()
    assert is_merged()


@pytest.mark.parametrize("example", ["vmstat-to-hive.yaml", "vmstat-to-hive-steps.yaml"])
def test_vmstat_survives_kills_with_no_duplicate(headrace, example):
    # The real vmstat, with each sample logged, and numbered in `swpd` so that it is unique.
    samples = headrace.folder / "samples"
    samples.touch()
    (headrace.folder / "bin").mkdir()
    headrace.file(
        f"""#!/bin/sh
text=$({shutil.which("vmstat")} "$@" | awk -v id=$$ 'NR == 3 {{ $3 = id }} 1')
echo "$text" | tail -n 1 >> {samples}
echo "$text"
""",
        "bin/vmstat",
    ).chmod(0o755)
    environment = os.environ | {"PATH": f"{headrace.folder}/bin:{os.environ['PATH']}"}
    text = (EXAMPLES / example).read_text().replace("1 s", "20 ms") + "      commit.every: 30 ms\n"
    local = ("--local", "out")

    def stored():
        result = headrace.command("query", "select swpd, free from vmstat", *local, expect=None)
        return result.stdout.splitlines()[1:]

    def sampled():
        return [",".join(line.split()[2:4]) for line in samples.read_text().splitlines()]

    seen = []
    for _ in range(3):
        instance = headrace.start(text, *local, env=environment)
        seen = wait_until(lambda old=seen: len(now := stored()) > len(old) + 1 and now)
        instance.kill()
    instance = headrace.start(text, *local, env=environment)
    wait_until(lambda: len(stored()) > len(seen) + 3)
    instance.stop()
    assert not dead_letters(headrace)

    kept = stored()
    assert len(set(kept)) == len(kept)
    assert set(seen) <= set(kept) <= set(sampled())
    free = max(int(row.split(",")[1]) for row in kept)
    assert rows(headrace, "select count(*), max(free) from vmstat", *local) == [
        f"{len(kept)},{free}"
    ]

    # Without a kill, the table has exactly the samples.
    shutil.rmtree(headrace.folder / "out")
    samples.write_text("")
    for _ in range(2):
        arguments = ("run", "--once", "--data", headrace.data, headrace.file(text), *local)
        headrace.command(*arguments, env=environment)
    free = max(int(row.split(",")[1]) for row in sampled())
    assert rows(headrace, "select count(*), max(free) from vmstat", *local) == [f"2,{free}"]


def test_success_follows_the_commit(headrace):
    headrace.run_once("""
flows:
  f:
    make: {type: GenerateFlowFile, text: '{"n":${sequence}}', count: 3}
    store: {type: PutHiveStreaming, from: make, table: t}
    tell: {type: ExecuteStreamCommand, from: store,
           shell: 'echo "$@" $(ls data/warehouse/t/delta*/bucket*) | tr -d "\\n"',
           arguments: ['${hive.table}', '${hive.write.id}', '${record.count}']}
    keep: {type: PutRollingFile, from: tell, directory: out}
""")
    assert published_lines(headrace.folder / "out") == [
        b"default.t 1 3 data/warehouse/t/delta_0000001_0000001/bucket_00000"
    ]

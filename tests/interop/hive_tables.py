"""What the tests of Hive's servers share: flows, and tables for them."""

import itertools
import json
import shutil

from harness import ROOT, published_lines

VMSTAT = (ROOT / "examples/vmstat.sql").read_text().rstrip().removesuffix(";")
VMSTAT_COLUMNS = [
    *("r", "b", "swpd", "free", "buff", "cache", "si", "so", "bi", "bo"),
    *("in", "cs", "us", "sy", "id", "wa", "st"),
]
ACID = "STORED AS ORC TBLPROPERTIES ('transactional'='true')"


def flow(**processors):
    """A definition in which each processor feeds the next."""
    for before, name in itertools.pairwise(list(processors)):
        processors[name] = processors[name] | {"from": before}
    secrets = {"secrets": {"password": {"env": "PASSWORD"}}} if "#{" in str(processors) else {}
    return json.dumps(secrets | {"flows": {"f": processors}}, ensure_ascii=False)


def streaming(metastore, table, **settings):
    """Streams the files of the folder `in` into the table."""
    get = {"type": "GetFile", "directory": "in", "min_age": 0, "schedule": "20 ms"}
    put = {"type": "PutHiveStreaming", "metastore": metastore, "table": table}
    return flow(get=get, put=put | {"commit": {"every": "20 ms"}} | settings)


def offer(folder, name, records):
    """Adds a file of records to `in`, all at once."""
    (folder / "in").mkdir(exist_ok=True)
    hidden = folder / "in" / f".{name}"
    hidden.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    hidden.rename(folder / "in" / f"{name}.jsonl")


def numbers(hive, table):
    return sorted(each["row"]["n"] for each in hive.read(table))


def querying(url, sql, **settings):
    query = {"type": "ExecuteSQL", "url": url, "sql": sql, "write": {"format": "jsonl"}}
    return flow(query=query | settings, put={"type": "PutFile", "directory": "out"})


def select(headrace, url, sql, **settings):
    shutil.rmtree(headrace.folder / "out", ignore_errors=True)
    headrace.run_once(querying(url, sql, **settings))
    return [json.loads(line) for line in published_lines(headrace.folder / "out")]


def refusal(headrace, url, sql="SELECT 1", **settings):
    return headrace.run_once(querying(url, sql, **settings), expect=1).stderr

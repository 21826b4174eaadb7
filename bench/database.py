"""The database workload: PutDatabaseRecord beside psql's \\copy, on the same CSV and table."""

import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from servers.databases import Postgres

from load import BUILD, BenchError
from measure import Bench
from report import Target, number, print_table

WORDS = ["order", "München", "refund", "東京", "delayed", "gift wrap", "a, b", 'say ""hi""']


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    columns: dict[str, str]  # after `id`
    make_values: Callable[[random.Random], str]


def counters(dice: random.Random) -> str:
    return ",".join(str(dice.randrange(10 ** (1 + i % 7))) for i in range(16))


def order(dice: random.Random) -> str:
    at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + dice.randrange(10**7)))
    note = " ".join(dice.choices(WORDS, k=dice.randrange(1, 12)))
    total, paid = dice.randrange(10**6) / 100, dice.choice(["true", "false"])
    return f'{at},user{dice.randrange(10**5)},{total:.2f},{dice.random()},{paid},"{note}"'


ORDER_COLUMNS = {
    "at": "timestamptz",
    "customer": "varchar(20)",
    "total": "numeric(10,2)",
    "score": "float8",
    "paid": "boolean",
    "note": "text",
}
TABLES = [
    Table("numeric", 3_000_000, {f"n{i}": "int" for i in range(16)}, counters),
    Table("mixed", 2_000_000, ORDER_COLUMNS, order),
]


def write_csv(path: Path, table: Table, rows: int) -> None:
    dice = random.Random(1)
    values = [table.make_values(dice) for _ in range(min(rows, 50_000))]
    with path.open("w") as file:
        file.write(",".join(["id", *table.columns]) + "\n")
        file.writelines(f"{row},{values[row % len(values)]}\n" for row in range(rows))


def headrace_command(url: str, folder: Path, attempt: int) -> list[str]:
    flow = {
        "get": {"type": "GetFile", "directory": str(folder / "in"), "min_age": 0, "remove": False},
        "put": {"type": "PutDatabaseRecord", "from": "get", "url": url, "table": "t"},
    }
    path = folder / "flow.yaml"
    path.write_text(json.dumps({"flows": {"load": flow}}))
    return [str(BUILD / "headrace"), "run", "--once", f"--data={folder}/data{attempt}", str(path)]


def timed_load(server: Any, table: Table, command: list[str]) -> tuple[float, str]:
    """The whole process's seconds, and a digest of the table that it leaves."""
    columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
    server.sql(f"drop table if exists t; create table t (id bigint, {columns})")
    server.sql("checkpoint", "postgres")
    os.sync()
    started = time.monotonic()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.monotonic() - started
    if result.returncode:
        raise BenchError(f"{command[0]} failed: {result.stderr}")
    return seconds, server.sql("select count(*), sum(hashtextextended(t::text, 0)) from t")


def compare(bench: Bench, server: Any, table: Table) -> tuple[float, float]:
    """Headrace's rows a second, and psql's."""
    rows = bench.scaled(table.rows)
    ours, theirs = [], []
    with bench.scratch() as folder:
        (folder / "in").mkdir()
        write_csv(folder / "in/rows.csv", table, rows)
        url = server.url()
        copy = f"\\copy t from '{folder}/in/rows.csv' csv header"
        for attempt in range(bench.rounds):
            psql = [str(server.programs / "psql"), "-X", url, "-c", copy]
            seconds, expected = timed_load(server, table, psql)
            theirs.append(rows / seconds)
            seconds, digest = timed_load(server, table, headrace_command(url, folder, attempt))
            ours.append(rows / seconds)
            if digest != expected or not digest.startswith(f"{rows}\t"):
                raise BenchError(f"the table {table.name} differs from the one that psql loaded")
    return statistics.median(ours), statistics.median(theirs)


def database(bench: Bench) -> list[Target]:
    with Postgres("ssl=off", "max_wal_size=8GB") as server:
        rates = {table.name: compare(bench, server, table) for table in TABLES}
    rows = [[name, number(ours), number(theirs)] for name, (ours, theirs) in rates.items()]
    print_table("database", ["", "rows/s", "psql's"], rows)
    return [
        Target(f"database: {name}, beside psql \\copy", 100 * ours / theirs, 80, "%", True)
        for name, (ours, theirs) in rates.items()
    ]

"""The hive workload: vmstat's 17 integers from a CSV file into a bucketed table on HDFS, by
PutHiveStreaming and by Hive 3.1's own streaming writer. Only the writer's CPU time counts."""

import json
import os
import random
import statistics
import subprocess
from pathlib import Path
from typing import Any

from hive_tables import VMSTAT_COLUMNS
from servers.hdfs import Hdfs
from servers.hive import Hive3, jars_of_hive_3
from servers.jvm import compiled, java

from load import BUILD, BenchError
from measure import Bench
from report import Target, number, print_table

ROWS = 3_000_000
JAVA_TRANSACTION_ROWS = 1_000_000
# The largest value of each column, roughly as on a busy machine.
RANGES = [8, 2, 1, 16_000_000, 500_000, 8_000_000, 1, 1, 5000, 20_000, 30_000, 90_000, *[100] * 5]


def write_samples(path: Path, rows: int) -> int:
    """Returns the sum of all the values."""
    chance, total = random.Random(1), 0
    with path.open("w") as file:
        print(*VMSTAT_COLUMNS, sep=",", file=file)
        for _ in range(rows):
            sample = [int(chance.random() * most) for most in RANGES]
            total += sum(sample)
            file.write(",".join(map(str, sample)) + "\n")
    return total


def run_headrace(source: Path, hive: Any, hdfs: Any, table: str) -> float:
    """The whole process's CPU seconds. It creates the table."""
    folder = source.parent.parent
    columns = ", ".join(f"`{name}` int" for name in VMSTAT_COLUMNS)
    create = {"table": True, "columns": columns, "clustered_by": ["cs"], "buckets": 4}
    get = {"type": "GetFile", "directory": str(source.parent), "min_age": 0, "remove": False}
    put = {"type": "PutHiveStreaming", "from": "get", "metastore": hive.uri, "table": table}
    definition = folder / "flow.yaml"
    definition.write_text(
        json.dumps({"flows": {"f": {"get": get, "put": put | {"create": create}}}})
    )
    command = [
        str(BUILD / "headrace"),
        "run",
        "--once",
        f"--data={folder / table}",
        str(definition),
    ]
    environment = os.environ | {"HADOOP_CONF_DIR": str(hdfs.conf)}
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, environment), 0)
    if status:
        raise BenchError("headrace could not load the table")
    return usage.ru_utime + usage.ru_stime


def run_java(source: Path, hive: Any, table: str) -> float:
    classpath = [hive.conf, *compiled(jars_of_hive_3(), "Streamer")]
    arguments = [table, source, str(JAVA_TRANSACTION_ROWS)]
    command = java(classpath, "Streamer", *arguments, heap="2g", options=["-XX:+UseSerialGC"])
    result = subprocess.run(command, capture_output=True, text=True, cwd=hive.folder, check=False)
    if result.returncode:
        raise BenchError(f"Hive's writer failed:\n{result.stderr[-2000:]}")
    return float(result.stdout.split()[-1])


def hive(bench: Bench) -> list[Target]:
    rows, ours, theirs = bench.scaled(ROWS), [], []
    with (
        bench.scratch() as folder,
        Hdfs(folder / "hdfs") as hdfs,
        Hive3(folder / "hive", hdfs) as metastore,
    ):
        source = folder / "in" / "samples.csv"
        source.parent.mkdir()
        total = write_samples(source, rows)
        for table in (f"vmstat{turn}" for turn in range(bench.rounds)):
            ours.append(run_headrace(source, metastore, hdfs, table))
            theirs.append(run_java(source, metastore, table))
            # Headrace loads the file once, and Hive's writer twice.
            if (found := metastore.totals(table)) != (3 * rows, 3 * total, 0):
                raise BenchError(f"{table} has the wrong rows, sum or buckets: {found}")
    rates = [rows / statistics.median(each) for each in (ours, theirs)]
    figures = [["rows per CPU second", *map(number, rates)]]
    print_table(f"hive: {rows:,} rows", ["", "headrace", "Hive's writer, warm"], figures)
    return [Target("hive: rows per CPU second", rates[0] / rates[1], 2, "times", True)]

"""The convert workload: `headrace convert` beside pyarrow and DuckDB, each on one thread, and then
each of its readers and writers alone."""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from load import BUILD, BenchError
from measure import MIB, Bench
from report import Target, number, print_table

HEADRACE = BUILD / "headrace"
LARGE_ROWS = {"numeric": 3_000_000, "text": 1_000_000, "nested": 1_000_000}
SMALL_ROWS = 10_000
MOST_ROWS_ALONE = 200_000  # fastavro takes seconds for these
PAIRS = [
    ("csv", "parquet"),
    ("csv", "orc"),
    ("parquet", "csv"),
    ("jsonl", "parquet"),
    ("parquet", "orc"),
    ("orc", "parquet"),
]
HUGE_BYTES = 10_000_000_000


@dataclass(frozen=True)
class Timing:
    seconds: float
    size: int


def peer(*arguments: object) -> str:
    command = [
        sys.executable,
        str(Path(__file__).with_name("tables_peer.py")),
        *map(str, arguments),
    ]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        raise BenchError(f"tables_peer.py {' '.join(command[2:])} failed")
    return result.stdout


def run_headrace(source: Path, target: Path, *options: str) -> tuple[float, int]:
    """The whole process's seconds, with its output synced, and its peak memory."""
    started = time.monotonic()
    command = [str(HEADRACE), "convert", str(source), str(target), *options]
    _, status, usage = os.wait4(os.posix_spawn(HEADRACE, command, os.environ), 0)
    if status:
        raise BenchError(f"headrace could not convert {source.name} to {target.name}")
    return time.monotonic() - started, usage.ru_maxrss * 1024


def compare(bench: Bench, source: Path, to: str, peers: list[str]) -> dict[str, Timing]:
    def once(name: str) -> float:
        target = source.with_name(f"{name}.{to}")
        target.unlink(missing_ok=True)
        os.sync()
        if name == "headrace":
            return run_headrace(source, target, "--one-thread")[0]
        return float(peer(name, source, target))

    names = ["headrace", *peers]
    rounds = [{name: once(name) for name in names} for _ in range(bench.rounds)]
    peer("same", source.with_name("in.parquet"), source.with_name(f"headrace.{to}"))
    return {
        name: Timing(
            statistics.median(each[name] for each in rounds),
            source.with_name(f"{name}.{to}").stat().st_size,
        )
        for name in names
    }


def run_alone(rows: int, *files: Path) -> float:
    command = [BUILD / "bench" / "formats", *files]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode or int(result.stdout.split()[1]) != rows:
        raise BenchError(f"formats failed or lost rows, with {files[-1].name}")
    return float(result.stdout.split()[0])


def compare_alone(folder: Path, kind: str, rows: int, table: list[list[str]]) -> list[Target]:
    """Both sides read the peer's file, and write the same rows from memory."""
    targets = []
    times = json.loads(peer("alone", folder / "in.parquet", rows, folder))
    source = folder / "peer.parquet"
    for name, (writer, writing, reading) in times.items():
        theirs, ours = folder / f"peer.{name}", folder / f"alone.{name}"
        reader = "fastavro" if name == "avro" else "pyarrow"
        for verb, who, best, files in [
            ("read", reader, reading, [theirs]),
            ("write", writer, writing, [source, ours]),
        ]:
            what, seconds = f"{kind}, {rows:,} rows, {verb} {name}", run_alone(rows, *files)
            size = files[-1].stat().st_size / theirs.stat().st_size
            figures = map(number, [rows / seconds, rows / best, best / seconds])
            table.append([what, who, *figures, number(size) if verb == "write" else ""])
            targets.append(Target(f"convert: {what}", best / seconds, 1, "times", True))
            if verb == "write" and name in ("orc", "parquet"):
                targets.append(Target(f"convert: {what}: size", size, 1.1, "times"))
    peer("same", source, *(folder / f"alone.{name}" for name in times))
    return targets


def compare_formats(
    bench: Bench, kind: str, rows: int, table: list[list[str]], alone: list[list[str]]
) -> list[Target]:
    targets = []
    with bench.scratch() as folder:
        peer("make", kind, rows, folder)
        for source, to in PAIRS:
            if kind == "nested" and "csv" in (source, to):
                continue
            headline = kind == "numeric" and source == "csv" and rows > SMALL_ROWS
            peers = ["pyarrow", "duckdb"] if headline and to == "parquet" else ["pyarrow"]
            timings = compare(bench, folder / f"in.{source}", to, peers)
            ours = timings.pop("headrace")
            best = min(timings.values(), key=lambda each: each.seconds)
            what = f"{kind}, {rows:,} rows, {source} to {to}"
            ratio, size = best.seconds / ours.seconds, ours.size / best.size
            table.append(
                [what, *map(number, [rows / ours.seconds, rows / best.seconds, ratio, size])]
            )
            targets.append(Target(f"convert: {what}", ratio, 2 if headline else 1, "times", True))
            if headline:
                targets.append(Target(f"convert: {what}: size", size, 1.1, "times"))
        return targets + compare_alone(folder, kind, min(rows, MOST_ROWS_ALONE), alone)


def huge_file(bench: Bench) -> Target:
    with bench.scratch() as folder:
        peer("make", "text", 200_000, folder)
        header, _, body = (folder / "in.csv").read_bytes().partition(b"\n")
        with (folder / "huge.csv").open("wb") as huge:
            huge.write(header + b"\n")
            while huge.tell() < bench.scaled(HUGE_BYTES):
                huge.write(body)
            size = huge.tell()
        _, memory = run_headrace(folder / "huge.csv", folder / "huge.parquet")
    return Target(f"convert: peak memory for {size / 1e9:.1f} GB", memory / MIB, 256, "MiB")


def convert(bench: Bench) -> list[Target]:
    table: list[list[str]] = []
    alone: list[list[str]] = []
    targets = []
    for kind, large in LARGE_ROWS.items():
        for rows in (bench.scaled(large), SMALL_ROWS):
            targets += compare_formats(bench, kind, rows, table, alone)
    print_table("convert", ["", "rows/s", "best peer's", "speed ratio", "size ratio"], table)
    heads = ["", "peer", "rows/s", "peer's", "speed ratio", "size ratio"]
    print_table("convert: each reader and writer alone", heads, alone)
    return [*targets, huge_file(bench)]

"""The records workload: three record processors in a row beside one, by CPU time."""

import hashlib
import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from load import BUILD, BenchError, files_under
from measure import Bench
from report import Target, number, print_table

Step = dict[str, object]

ROWS = 3_000_000
HEADER = b"id,host,status,size,path\n"
SCHEMA = "id bigint not null, host string, status int, size bigint, path string"
UPDATE: Step = {"type": "UpdateRecord", "set": {"host": "${field.value:toUpper()}"}}
VALIDATE: Step = {
    "type": "ValidateRecord",
    "schema": SCHEMA,
    "rules": {"status": "${status:lt(600)}"},
}
CONVERT: Step = {"type": "ConvertRecord"}


@dataclass(frozen=True)
class Shape:
    name: str
    format: str
    files: int


SHAPES = [
    Shape("a FlowFile for each JSON line", "jsonl", 1),
    Shape("30 CSV files", "csv", 30),
    Shape("one large CSV file", "csv", 1),
]


def lines(rows: int, form: str, prefix: str) -> Iterator[bytes]:
    """Written as Headrace writes them, so that its output can be compared byte for byte."""
    chance = random.Random(1)
    if form == "csv":
        yield HEADER
    for row in range(rows):
        host, status = f"{prefix}-{chance.randrange(40)}", chance.choice([200, 200, 304, 404, 500])
        size, path = chance.randrange(10**6), f"/items/{chance.getrandbits(48):x}"
        if form == "csv":
            yield f"{row},{host},{status},{size},{path}\n".encode()
        else:
            record = {"id": row, "host": host, "status": status, "size": size, "path": path}
            yield json.dumps(record, separators=(",", ":")).encode() + b"\n"


def digest(texts: Iterable[bytes]) -> bytes:
    """Of the rows alone, as the sink chooses where files start."""
    total = hashlib.sha256()
    for text in texts:
        if text not in (HEADER, b"\n"):
            total.update(text)
    return total.digest()


def stored(folder: Path) -> Iterator[bytes]:
    for path in sorted(files_under(folder)):
        with path.open("rb") as file:
            yield from file


def run_flow(bench: Bench, source: Path, shape: Shape, steps: list[Step], wanted: bytes) -> float:
    first: Step
    if shape.format == "jsonl":
        command = ["cat", str(source / "0")]
        first = {"type": "ExecuteProcess", "command": command, "per_line": True}
        first["max_output"] = "1 GiB"
    else:
        first = {"type": "GetFile", "directory": str(source), "min_age": 0, "remove": False}
    flow = {"s0": first}
    for index, step in enumerate(steps):
        flow[f"s{index + 1}"] = {"from": f"s{index}", "read": {"format": shape.format}, **step}
    flow["store"] = {"type": "PutRollingFile", "from": f"s{len(steps)}", "directory": "out"}
    with bench.scratch() as folder:
        (folder / "flow.yaml").write_text(json.dumps({"flows": {"records": flow}}))
        command = [str(BUILD / "headrace"), "run", "--once", "flow.yaml"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status or digest(stored(folder / "out")) != wanted:
            raise BenchError(f"{len(steps)} processors failed or changed rows: {shape.name}")
    return usage.ru_utime + usage.ru_stime


def records(bench: Bench) -> list[Target]:
    rows = bench.scaled(ROWS)
    targets, table = [], []
    for shape in SHAPES:
        with bench.scratch() as source:
            each = max(1, rows // shape.files)
            content = b"".join(lines(each, shape.format, "web"))
            for index in range(shape.files):
                (source / str(index)).write_bytes(content)
            wanted = digest(list(lines(each, shape.format, "WEB")) * shape.files)
            chains = [[UPDATE], [UPDATE, VALIDATE, CONVERT]]
            rounds = [
                [run_flow(bench, source, shape, chain, wanted) for chain in chains]
                for _ in range(bench.rounds)
            ]
        one, three = map(statistics.median, zip(*rounds, strict=True))
        print(f"  {shape.name}: {one:.2f} s, {three:.2f} s", file=sys.stderr)
        table.append([shape.name, number(one / rows * 1e6), number(three / rows * 1e6)])
        targets.append(Target(f"records: three to one, {shape.name}", three / one, 1.5, "times"))
    print_table("records: CPU µs a row", ["", "one processor", "three"], table)
    return targets

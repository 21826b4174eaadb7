"""The peers' side of the convert workload, as a process of its own so that their memory is freed.

make KIND ROWS FOLDER writes an input in each format; PEER IN OUT converts on one thread and prints
the seconds that took; same A B exits 1 unless pyarrow reads the same values from both.
"""

import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset  # or reading Parquet would import it, while the clock runs
import pyarrow.json
import pyarrow.orc
import pyarrow.parquet

DISTINCT_ROWS = 200_000  # drawn from at random, as making each row in Python is slow

READERS: dict[str, Callable[[str], Any]] = {
    ".csv": lambda path: pa.csv.read_csv(path, pa.csv.ReadOptions(use_threads=False)),
    ".jsonl": lambda path: pa.json.read_json(path, pa.json.ReadOptions(use_threads=False)),
    ".orc": pa.orc.read_table,
    ".parquet": lambda path: pa.parquet.read_table(path, use_threads=False),
}
WRITERS: dict[str, Callable[[Any, str], None]] = {
    ".csv": pa.csv.write_csv,
    ".orc": pa.orc.write_table,
    ".parquet": pa.parquet.write_table,
}


def numeric(chance: random.Random) -> dict[str, object]:
    """Seventeen integers of the sizes that vmstat prints."""
    limits = [8, 2, 1, 24_000_000, 400_000, 9_000_000, 1, 1, 500, 5000, 9000, 20_000, 100, 50]
    return {f"c{i}": chance.randrange(limit) for i, limit in enumerate([*limits, 100, 10, 2])}


def words(chance: random.Random, count: int) -> str:
    return " ".join(f"w{int(chance.paretovariate(0.5)) % 50_000:x}" for _ in range(count))


def text(chance: random.Random) -> dict[str, object]:
    return {
        "id": f"r{chance.getrandbits(96):024x}",
        "method": chance.choice(["GET", "GET", "POST", "PUT"]),
        "path": f"/api/v2/orders/{chance.randrange(10**6)}",
        "comment": f'{words(chance, chance.randrange(3, 30))}, "{words(chance, 2)}" é',
    }


def nested(chance: random.Random) -> dict[str, object]:
    def item() -> dict[str, object]:
        return {"sku": words(chance, 1), "count": chance.randrange(9)}

    return {
        "id": chance.getrandbits(40),
        "user": {"name": words(chance, 2), "age": chance.choice([None, *range(18, 80)])},
        "items": [item() for _ in range(chance.randrange(5))],
    }


def make(kind: str, rows: int, folder: Path) -> None:
    chance = random.Random(1)
    row = {"numeric": numeric, "text": text, "nested": nested}[kind]
    table = pa.Table.from_pylist([row(chance) for _ in range(min(rows, DISTINCT_ROWS))])
    if rows > len(table):
        table = table.take(chance.choices(range(len(table)), k=rows))
    for suffix, write in WRITERS.items():
        if (kind, suffix) != ("nested", ".csv"):
            write(table, str(folder / f"in{suffix}"))
    duckdb.execute(
        "copy (from read_parquet($1)) to $2 (format json)",
        [str(folder / "in.parquet"), str(folder / "in.jsonl")],
    )


def read(path: str) -> Any:
    return READERS[Path(path).suffix](path)


def convert(peer: str, source: str, target: str) -> float:
    pa.set_cpu_count(1)
    pa.set_io_thread_count(1)
    duckdb.execute("set threads = 1")
    started = time.monotonic()
    if peer == "pyarrow":
        WRITERS[Path(target).suffix](read(source), target)
    else:
        duckdb.execute("copy (from read_csv($1)) to $2 (format parquet)", [source, target])
    return time.monotonic() - started


def main(action: str, *arguments: str) -> int:
    if action == "make":
        make(arguments[0], int(arguments[1]), Path(arguments[2]))
    elif action == "same":
        expected, actual = map(read, arguments)
        return 0 if actual.cast(expected.schema).equals(expected) else 1
    else:
        print(convert(action, *arguments))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""The peers' side of the convert workload, as a process of its own so that their memory is freed.

make KIND ROWS FOLDER writes an input in each format; PEER IN OUT converts on one thread and prints
the seconds that took; same A B... exits 1 unless all hold the same values; alone IN ROWS FOLDER
writes and reads the first rows of IN as FOLDER/peer.* in each format, and prints the times as JSON.
"""

import json
import random
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import duckdb
import fastavro
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset  # or reading Parquet would import it, while the clock runs
import pyarrow.json
import pyarrow.orc
import pyarrow.parquet

DISTINCT_ROWS = 200_000  # drawn from at random, as making each row in Python is slow
MOST_RUNS, ENOUGH_SECONDS = 20, 0.25  # as in formats.c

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


def use_one_thread() -> None:
    pa.set_cpu_count(1)
    pa.set_io_thread_count(1)
    duckdb.execute("set threads = 1")


def convert(peer: str, source: str, target: str) -> float:
    use_one_thread()
    started = time.monotonic()
    if peer == "pyarrow":
        WRITERS[Path(target).suffix](read(source), target)
    else:
        duckdb.execute("copy (from read_csv($1)) to $2 (format parquet)", [source, target])
    return time.monotonic() - started


def avro_type(kind: Any, name: str) -> object:
    if pa.types.is_struct(kind):
        fields = [{"name": f.name, "type": ["null", avro_type(f.type, f.name)]} for f in kind]
        return {"type": "record", "name": name, "fields": fields}
    if pa.types.is_list(kind):
        return {"type": "array", "items": ["null", avro_type(kind.value_type, name)]}
    return "long" if pa.types.is_integer(kind) else "string"


def writers_of(table: Any) -> dict[str, tuple[str, Callable[[str], object]]]:
    """Each starts from its peer's own form of the rows, and uses Headrace's default codec."""
    rows = table.to_pylist()
    schema: Any = avro_type(pa.struct(table.schema), "row")
    duckdb.from_arrow(table).create("held")

    def write_avro(path: str) -> None:
        with Path(path).open("wb") as file:
            fastavro.writer(file, schema, rows, codec="snappy")

    writers: dict[str, tuple[str, Callable[[str], object]]] = {
        "csv": ("pyarrow", lambda path: pa.csv.write_csv(table, path)),
        "jsonl": ("DuckDB", lambda path: duckdb.execute("copy held to $1 (format json)", [path])),
        "avro": ("fastavro", write_avro),
        "orc": ("pyarrow", lambda path: pa.orc.write_table(table, path, compression="snappy")),
        "parquet": ("pyarrow", lambda path: pa.parquet.write_table(table, path)),
    }
    if any(pa.types.is_nested(field.type) for field in table.schema):
        del writers["csv"]
    return writers


def pieces_of(path: Path) -> Iterable[Any]:
    """The file a batch at a time, or for Avro a row at a time."""
    if path.suffix == ".csv":
        yield from pa.csv.open_csv(path, pa.csv.ReadOptions(use_threads=False))
    elif path.suffix == ".jsonl":
        yield from pa.json.open_json(path, pa.json.ReadOptions(use_threads=False))
    elif path.suffix == ".parquet":
        yield from pa.parquet.ParquetFile(path).iter_batches(use_threads=False)
    elif path.suffix == ".orc":
        stripes = pa.orc.ORCFile(path)
        yield from map(stripes.read_stripe, range(stripes.nstripes))
    else:
        with path.open("rb") as file:
            yield from fastavro.reader(file)


def skim(path: str) -> None:
    for _ in pieces_of(Path(path)):
        pass


def least_seconds(run: Callable[[str], object], path: Path, *, writes: bool = False) -> float:
    taken: list[float] = []
    while len(taken) < MOST_RUNS and sum(taken) < ENOUGH_SECONDS:
        if writes:
            path.unlink(missing_ok=True)
        started = time.process_time()
        run(str(path))
        taken.append(time.process_time() - started)
    return min(taken)


def time_alone(source: str, rows: int, folder: Path) -> dict[str, tuple[str, float, float]]:
    """For each format: who writes it, and the seconds to write it and to read it."""
    use_one_thread()
    table = read(source).slice(0, rows)
    times = {}
    for name, (peer, write) in writers_of(table).items():
        path = folder / f"peer.{name}"
        writing = least_seconds(write, path, writes=True)
        ways: list[Callable[[str], object]] = [skim] if name == "avro" else [skim, read]
        times[name] = (peer, writing, min(least_seconds(way, path) for way in ways))
    return times


def are_same(first: str, *others: str) -> bool:
    def load(path: str) -> Any:
        if path.endswith(".avro"):
            return pa.Table.from_pylist(list(pieces_of(Path(path))))
        return read(path)

    expected = load(first)
    return all(load(path).cast(expected.schema).equals(expected) for path in others)


def main(action: str, *arguments: str) -> int:
    if action == "make":
        make(arguments[0], int(arguments[1]), Path(arguments[2]))
    elif action == "same":
        return 0 if are_same(*arguments) else 1
    elif action == "alone":
        print(json.dumps(time_alone(arguments[0], int(arguments[1]), Path(arguments[2]))))
    else:
        print(convert(action, *arguments))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

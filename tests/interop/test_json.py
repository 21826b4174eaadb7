"""JSON and JSON lines, against Python's json, pyarrow and DuckDB."""

import base64
import datetime as dt
import json
import math
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet
import pytest
from tables import every_type

TEXT = ["a", " ", '"', "\\", "/", "\n", "\0", "\x1f", "\x7f", "é", "日", "\u2028", "😀", "x" * 17]


def events(count=3000):
    rng = random.Random(1)

    def maybe(value):
        return None if rng.random() < 0.1 else value

    def text():
        return "".join(rng.choices(TEXT, k=rng.randrange(12)))

    return [
        {
            "id": rng.randrange(-(2**63), 2**63) >> rng.randrange(64),
            "ratio": maybe(rng.uniform(-1, 1) * 10.0 ** rng.randrange(-300, 300)),
            "ok": maybe(rng.random() < 0.5),
            'odd "kéy"': maybe(text()),
            "user": maybe({"name": text(), "tags": [text() for _ in range(rng.randrange(3))]}),
            "items": [maybe({"n": n, "grid": [[n], []]}) for n in range(rng.randrange(3))],
        }
        for _ in range(count)
    ]


def load(path, **options):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    options["parse_constant"] = refuse
    if path.suffix == ".json":
        return json.loads(path.read_bytes(), **options)
    return [json.loads(line, **options) for line in path.read_bytes().splitlines()]


def convert(headrace, source, name):
    headrace.command("convert", source, source.with_name(name))
    return source.with_name(name)


def lines(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


@pytest.mark.parametrize(
    ("name", "dump", "encoding"),
    [
        ("in.json", json.dumps, "utf-8"),
        ("in.json", lambda rows: json.dumps(rows, indent=2, ensure_ascii=False), "utf-8-sig"),
        ("in.json", lambda rows: json.dumps(rows, indent=2, ensure_ascii=False), "utf-16"),
        ("in.json", lambda rows: lines(rows, indent="\t"), "utf-8"),
        ("in.jsonl", lines, "utf-8"),
        ("in.ndjson", lambda rows: lines(rows, ensure_ascii=False).replace("\n", "\r\n"), "utf-8"),
    ],
)
def test_python_reads_back_what_it_wrote(headrace, tmp_path, name, dump, encoding):
    (tmp_path / name).write_bytes(dump(events()).encode(encoding))
    for out in ("out.json", "out.jsonl"):
        assert load(convert(headrace, tmp_path / name, out)) == events()


def test_keys_may_be_missing_or_in_any_order(headrace, tmp_path):
    rng = random.Random(2)
    sparse = [
        {key: row[key] for key in rng.sample(list(row), len(row)) if row[key] is not None}
        for row in events()
    ]
    (tmp_path / "in.jsonl").write_text(lines(sparse))
    assert load(convert(headrace, tmp_path / "in.jsonl", "out.jsonl")) == events()


def test_a_late_value_and_key_lose_nothing(headrace, tmp_path):
    early = [{"n": n, "pad": "x" * 100} for n in range(50000)]
    (tmp_path / "in.json").write_text(json.dumps([*early, {"n": 10**20 + 1, "late": [0.5]}]))
    assert load(convert(headrace, tmp_path / "in.json", "out.jsonl")) == [
        *(row | {"late": None} for row in early),
        {"n": 10**20 + 1, "pad": None, "late": [0.5]},
    ]


def test_pyarrow_reads_it(headrace, tmp_path):
    (tmp_path / "in.json").write_text(json.dumps(events()))
    out = convert(headrace, tmp_path / "in.json", "out.jsonl")
    assert pyarrow.json.read_json(out).to_pylist() == events()


@pytest.mark.parametrize(("suffix", "array"), [("json", "true"), ("jsonl", "false")])
def test_duckdb_is_at_both_ends(headrace, tmp_path, suffix, array):
    rows = events()
    database = duckdb.connect()
    database.register("events", pa.Table.from_pylist(rows))
    source = tmp_path / f"in.{suffix}"
    database.execute(f"copy events to '{source}' (format json, array {array})")
    out = convert(headrace, source, f"out.{suffix}")
    assert pa.table(database.sql(f"from read_json('{out}')")).to_pylist() == rows


def test_inferred_types_are_pyarrows(headrace, tmp_path):
    (tmp_path / "in.jsonl").write_text(lines(events()))
    table = pyarrow.parquet.read_table(convert(headrace, tmp_path / "in.jsonl", "out.parquet"))
    assert table.equals(pyarrow.json.read_json(tmp_path / "in.jsonl"))


def revive(value, kind):
    """What a value from JSON, with its fractions as Decimals, stands for."""
    if value is None:
        return None
    if pa.types.is_floating(kind):
        assert isinstance(value, str) != math.isfinite(float(value))
        return pa.scalar(float(value), kind).as_py()
    if pa.types.is_binary(kind):
        return base64.b64decode(value, validate=True)
    if pa.types.is_map(kind):
        return list(value.items())
    for is_kind, python_type in [
        (pa.types.is_date, dt.date),
        (pa.types.is_time, dt.time),
        (pa.types.is_timestamp, dt.datetime),
    ]:
        if is_kind(kind):
            return python_type.fromisoformat(value)
    return value


@pytest.mark.parametrize("name", ["out.json", "out.jsonl"])
def test_every_type_is_written_exactly(headrace, tmp_path, name):
    table = every_type(rows=60)
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    rows = load(convert(headrace, tmp_path / "in.parquet", name), parse_float=Decimal)
    for field in table.schema:
        values = [revive(row[field.name], field.type) for row in rows]
        assert values == table[field.name].to_pylist(), field.name

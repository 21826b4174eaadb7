"""fastavro writes a file, Headrace converts it, and fastavro reads the result."""

import datetime as dt
import json
import math
import struct
import uuid
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.orc
import pytest

CODECS = ["null", "deflate", "snappy", "zstandard"]
WALL = [dt.datetime(2024, 2, 29, 12, 34, 56, 789000), dt.datetime(1969, 12, 31, 23, 59, 58, 1000)]
INSTANTS = [each.replace(tzinfo=dt.UTC) for each in WALL]
ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


def array(items):
    return {"type": "array", "items": items}


def record(name, fields, **more):
    fields = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": fields, **more}


POINT = record("Point", {"x": "long", "tags": array(["string", "null"])}, namespace="geo")
TYPES = {
    "boolean": ("boolean", [True, False, False]),
    "int": ("int", [0, -(2**31), 2**31 - 1]),
    "long": ("long", [-(2**63), 2**63 - 1, *(-(2**bits) - 1 for bits in range(63))]),
    "float": ("float", [0.5, 2.0**100, math.inf]),
    "double": ("double", [0.1, 5e-324, -math.inf]),
    "bytes": ("bytes", [b"", bytes(range(256))]),
    "string": ("string", ["", "a\0b", "Zürich 日本 😀", "x" * 32, "y" * 33]),
    "enum": ({"type": "enum", "name": "Suit", "symbols": ["CLUBS", "HEARTS"]}, ["HEARTS", "CLUBS"]),
    "fixed": ({"type": "fixed", "name": "Three", "size": 3}, [b"\0\xff\1"]),
    "decimal": (
        logical("bytes", "decimal", precision=38, scale=0),
        [Decimal(each) for each in (0, 127, 128, -128, -129, 2**63, 10**38 - 1, 1 - 10**38)],
    ),
    "fixed_decimal": (
        logical("fixed", "decimal", size=5, precision=9, scale=2) | {"name": "Money"},
        [Decimal("1234567.89"), Decimal("-0.01")],
    ),
    "date": (logical("int", "date"), [dt.date(1, 1, 1), dt.date(9999, 12, 31)]),
    "time_ms": (logical("int", "time-millis"), [dt.time(0), dt.time(23, 59, 59, 999000)]),
    "time_us": (logical("long", "time-micros"), [dt.time(23, 59, 59, 999999)]),
    "instant_ms": (logical("long", "timestamp-millis"), INSTANTS),
    "instant_us": (logical("long", "timestamp-micros"), INSTANTS),
    "instant_ns": (logical("long", "timestamp-nanos"), [-1, 1709210096789012345]),
    "wall_ms": (logical("long", "local-timestamp-millis"), WALL),
    "wall_us": (logical("long", "local-timestamp-micros"), WALL),
    "wall_ns": (logical("long", "local-timestamp-nanos"), [-1, 1709210096789012345]),
    "array": (array(array("int")), [[], [[1, 2], [], [3]]]),
    "map": ({"type": "map", "values": ["null", "double"]}, [{}, {"a": 1.5, "": None}]),
    "record": (POINT, [{"x": 1, "tags": ["a", None]}, {"x": -1, "tags": []}]),
    "named": ({"type": "map", "values": array("geo.Point")}, [{"k": [{"x": 2, "tags": ["z"]}]}]),
    "int_keys": (
        logical("array", "map", items=record("Pair", {"key": "int", "value": "string"})),
        [[], [{"key": 1, "value": "a"}, {"key": 2, "value": "b"}]],
    ),
}


def write(path, schema, rows, **options):
    with path.open("wb") as file:
        fastavro.writer(file, schema, rows, **options)


def convert(headrace, schema, rows, *arguments, **options):
    """Returns fastavro's reader of the result, and its rows."""
    write(headrace.folder / "in.avro", schema, rows, **options)
    headrace.command("convert", "in.avro", "out.avro", *arguments)
    with (headrace.folder / "out.avro").open("rb") as file:
        reader = fastavro.reader(file)
        return reader, list(reader)


@pytest.mark.parametrize("nullable", [False, True])
@pytest.mark.parametrize("codec", CODECS)
def test_every_type_and_codec(headrace, codec, nullable):
    schema = record(
        "Every", {name: ["null", kind] if nullable else kind for name, (kind, _) in TYPES.items()}
    )
    cycles = {name: values + [None] * nullable for name, (_, values) in TYPES.items()}
    rows = [{name: each[i % len(each)] for name, each in cycles.items()} for i in range(1500)]
    reader, result = convert(headrace, schema, rows, "--compression", codec, codec=codec)
    assert reader.codec == codec
    assert result == rows
    written = {field["name"]: field["type"] for field in reader.writer_schema["fields"]}
    for name in ("instant_ns", "wall_ns"):  # which fastavro gives as plain numbers
        assert written[name] == (["null", TYPES[name][0]] if nullable else TYPES[name][0])


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("null", [None], [None]),
        (["int", "null", "long"], [1, None, 2**40], [1, None, 2**40]),
        (["int", "double"], [2**31 - 1, 0.1], [2**31 - 1, 0.1]),
        (
            ["null", "long", "double"],
            [2**53 + 1, None, 0.5],
            [{"member0": 2**53 + 1, "member1": None}, None, {"member0": None, "member1": 0.5}],
        ),
        (
            [record("A", {"a": "int"}), record("B", {"b": array("int")})],
            [{"a": 1}, {"b": [2]}],
            [{"member0": {"a": 1}, "member1": None}, {"member0": None, "member1": {"b": [2]}}],
        ),
        (logical("string", "uuid"), [ID], [str(ID)]),
        (logical("fixed", "uuid", size=16) | {"name": "Id"}, [ID.bytes], [str(ID)]),
        (
            logical("fixed", "duration", size=12) | {"name": "Span"},
            [struct.pack("<3I", 1, 2, 2**32 - 1)],
            [{"months": 1, "days": 2, "milliseconds": 2**32 - 1}],
        ),
    ],
)
def test_types_that_columns_lack(headrace, kind, values, expected):
    _, result = convert(headrace, record("Row", {"v": kind}), [{"v": each} for each in values])
    assert [row["v"] for row in result] == expected


@pytest.mark.parametrize(("count", "block_bytes"), [(0, 1), (20_000, 1), (40_000, 10**7)])
def test_blocks_and_batches_need_not_line_up(headrace, count, block_bytes):
    schema = record("Row", {"n": ["null", "long"], "words": array("string")})
    rows = [{"n": i if i % 7 else None, "words": [str(i)] * (i % 3)} for i in range(count)]
    assert convert(headrace, schema, rows, sync_interval=block_bytes)[1] == rows


def test_a_record_larger_than_a_batch(headrace):
    schema = record("Row", {"text": "string", "numbers": array("long")})
    rows = [{"text": "é" * size, "numbers": list(range(size))} for size in (1, 2_500_000, 2)]
    assert convert(headrace, schema, rows)[1] == rows


def resolve(headrace, stored, wanted, rows):
    """Headrace's reading of the rows with another schema, and fastavro's."""
    _, ours = convert(headrace, stored, rows, "--schema", json.dumps(wanted))
    with (headrace.folder / "in.avro").open("rb") as file:
        return ours, list(fastavro.reader(file, wanted))


def field(name, kind, **more):
    return {"name": name, "type": kind, **more}


def test_defaults_fill_missing_fields(headrace):
    inner = record("Inner", {}) | {"fields": [field("a", "int"), field("b", "string", default="b")]}
    defaults = {  # a type, a default, and the value if that is not the same
        "boolean": ("boolean", True),
        "long": ("long", 2**63 - 1),
        "float": ("float", 0.5),
        "double": ("double", "-Infinity", -math.inf),
        "string": ("string", "Zürich\0" * 9),
        "bytes": ("bytes", "\xff\0", b"\xff\0"),
        "enum": (TYPES["enum"][0], "HEARTS"),
        "decimal": (TYPES["fixed_decimal"][0], "\xff" * 5, Decimal("-0.01")),
        "date": (logical("int", "date"), 1, dt.date(1970, 1, 2)),
        "null": (["null", "int"], None),
        "optional": (["string", "null"], "x"),
        "union": (["string", "int"], "x", {"member0": "x", "member1": None}),
        "array": (array(array("int")), [[1, 2], []]),
        "map": ({"type": "map", "values": ["long", "null"]}, {"k": 1}),
        "record": (inner, {"a": 1}, {"a": 1, "b": "b"}),
    }
    fields = [field(name, each[0], default=each[1]) for name, each in defaults.items()]
    item = record("Item", {"n": "int"})
    stored = record("Row", {"items": array(["null", item])})
    wanted = record("Row", {"items": array(["null", item | {"fields": fields + item["fields"]}])})
    rows = [{"items": [{"n": n}, None] * (n % 3)} for n in range(100)]
    filled = {name: each[-1] for name, each in defaults.items()}
    assert convert(headrace, stored, rows, "--schema", json.dumps(wanted))[1] == [
        {"items": [each and each | filled for each in row["items"]]} for row in rows
    ]


def test_resolution_agrees_with_fastavro(headrace):
    colour = {"type": "enum", "name": "Colour", "symbols": ["RED", "GREEN", "BLUE"]}
    kinds = {"old": "int", "kept": "int", "gone": POINT, "i": "int", "f": "float", "s": "string"}
    stored = record("Row", kinds | {"colour": colour, "some": ["int", "null"]})
    fields = [
        field("colour", colour | {"symbols": ["BLUE", "OTHER", "RED"], "default": "OTHER"}),
        field("new", "long", aliases=["older", "old"]),
        field("kept", "int", aliases=["i"]),
        field("i", ["null", "double"]),
        field("f", "double"),
        field("s", "bytes"),
        field("some", ["null", "long"]),
        field("added", "string", default="none"),
    ]
    row = {"old": 1, "kept": 2, "gone": {"x": 1, "tags": ["t"]}, "i": 3, "f": 0.5, "s": "é"}
    rows = [row | {"colour": c, "some": n} for c in colour["symbols"] for n in (4, None)]
    ours, theirs = resolve(headrace, stored, stored | {"fields": fields}, rows)
    assert ours == theirs
    assert [each["colour"] for each in ours[::2]] == ["RED", "OTHER", "BLUE"]


A, B = record("A", {"a": "int"}), record("B", {"b": "int"})


@pytest.mark.parametrize(
    ("stored", "wanted", "values", "members"),
    [
        ("int", ["string", "long"], [1], [1]),
        (["int", "string"], ["string", "boolean", "int"], [1, "a"], [2, 0]),
        (["null", "string"], ["int", "null", "bytes"], ["a"], [1]),
        ([A, B], [B, A | {"name": "C", "aliases": ["A"]}], [{"a": 1}, {"b": 2}], [1, 0]),
        (array("int"), [{"type": "map", "values": "int"}, array("long")], [[1]], [1]),
    ],
)
def test_union_members_are_matched_by_type(headrace, stored, wanted, values, members):
    schemas = record("Row", {"v": stored}), record("Row", {"v": wanted})
    ours, theirs = resolve(headrace, *schemas, [{"v": each} for each in values])
    assert [{k: v for k, v in row["v"].items() if v is not None} for row in ours] == [
        {f"member{n}": row["v"]} for n, row in zip(members, theirs, strict=True)
    ]


def test_nanoseconds_are_written_only_where_a_value_has_them(headrace):
    whole = [1709210096789012000, None, -2000_000_000] * 10_000
    nanos = pa.timestamp("ns")
    table = pa.table(
        {
            "whole": pa.array(whole, nanos),
            "nested": pa.array([[each] for each in whole], pa.list_(pa.timestamp("ns", "UTC"))),
            "fine": pa.array([*whole[:-1], 1709210096789012345], nanos),
        }
    )
    pa.orc.write_table(table, headrace.folder / "in.orc")
    headrace.command("convert", "in.orc", "out.avro")
    with (headrace.folder / "out.avro").open("rb") as file:
        reader = fastavro.reader(file)
        written = pa.Table.from_pylist(list(reader))
    assert written["whole"].type == pa.timestamp("us")
    assert written["nested"].type == pa.list_(pa.timestamp("us", "UTC"))
    assert reader.writer_schema["fields"][2]["type"][1] == logical("long", "local-timestamp-nanos")
    assert written.cast(table.schema).equals(table)


@pytest.mark.parametrize(
    ("metadata", "day"),
    [({}, 8), ({"org.apache.spark.version": "2.4.8"}, 10), ({"writer.proleptic": "false"}, 10)],
)
def test_julian_dates_keep_their_day(headrace, metadata, day):
    schema = record("Row", {"day": TYPES["date"][0], "time": TYPES["instant_us"][0]})
    rows = [
        {"day": dt.date(100, 1, each), "time": dt.datetime(100, 1, each, 5, tzinfo=dt.UTC)}
        for each in (8, day)
    ]
    assert convert(headrace, schema, rows[:1], metadata=metadata)[1] == rows[1:]


def test_forbidden_names_are_made_legal(headrace):
    reader, result = convert(headrace, record("Row", {"unit price": "int"}), [{"unit price": 3}])
    assert result == [{"unit_price": 3}]
    assert reader.writer_schema["fields"][0]["headrace.name"] == "unit price"


@pytest.mark.parametrize(
    ("codec", "flipped", "cause"),
    [
        ("snappy", -17, "checksum is wrong"),
        ("null", -1, "marker is wrong"),
        ("null", 0, "not an Avro container file"),
        ("bzip2", -1, "codec 'bzip2' is not supported"),
    ],
)
def test_bad_files_are_refused(headrace, codec, flipped, cause):
    path = headrace.folder / "in.avro"
    write(path, record("Row", {"n": "int"}), [{"n": 1}], codec=codec)
    data = bytearray(path.read_bytes())
    data[flipped] ^= 1
    path.write_bytes(data)
    result = headrace.command("convert", path, "out.avro", expect=None)
    assert result.returncode != 0
    assert cause in result.stderr
    assert not (headrace.folder / "out.avro").exists()

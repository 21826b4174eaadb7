"""Parquet against pyarrow and DuckDB: they write what Headrace reads, and read what Headrace
writes from that."""

import base64
import datetime as dt
import io
import json
import math
import random
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import assert_same_values, every_type


def rewrite(headrace, *options):
    headrace.command("convert", "in.parquet", "out.parquet", *options)
    return pq.ParquetFile(headrace.folder / "out.parquet", page_checksum_verification=True)


def convert(headrace, table, *options, **writing):
    pq.write_table(table, headrace.folder / "in.parquet", **writing)
    return rewrite(headrace, *options)


def refusal(headrace):
    errors = headrace.command("convert", "in.parquet", "out.parquet", expect=1).stderr
    assert not (headrace.folder / "out.parquet").exists()
    return errors


@pytest.fixture
def sql(headrace):
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        yield lambda query: database.execute(query.replace("@", f"{headrace.folder}/")).fetchall()


def assert_duckdb_sees_no_difference(sql):
    count = "select count(*) from '@{}.parquet'"
    assert sql(count.format("out")) == sql(count.format("in"))
    assert sql("select count(*) from (from '@in.parquet' except all from '@out.parquet')") == [(0,)]


@pytest.mark.parametrize("dictionary", [False, True])
@pytest.mark.parametrize("pages", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4"])
def test_reads_every_type(headrace, codec, pages, dictionary):
    table = every_type()
    written = convert(
        headrace,
        table,
        compression=codec,
        data_page_version=pages,
        use_dictionary=dictionary,
        store_decimal_as_integer=dictionary,
        write_page_checksum=True,
        data_page_size=100,
        write_batch_size=70,
        row_group_size=450,
    )
    assert written.read().equals(table)


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd"])
def test_writes_every_type(headrace, sql, codec):
    table = every_type()
    written = convert(headrace, table, "--compression", codec)
    assert written.read().equals(table)
    used = written.metadata.row_group(0).column(0).compression
    assert used == {"none": "UNCOMPRESSED"}.get(codec, codec.upper())
    assert_duckdb_sees_no_difference(sql)


def test_no_rows(headrace, sql):
    table = every_type(rows=0)
    assert convert(headrace, table).read().equals(table)
    assert_duckdb_sees_no_difference(sql)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("DELTA_BINARY_PACKED", ["int8", "int32", "int64", "date", "time", "timestamp_ns"]),
        ("DELTA_LENGTH_BYTE_ARRAY", ["string", "binary"]),
        ("DELTA_BYTE_ARRAY", ["string", "binary", "large_decimal"]),
        ("BYTE_STREAM_SPLIT", ["float", "double", "int32", "int64", "large_decimal"]),
        ("RLE", ["boolean"]),
    ],
)
def test_reads_each_encoding(headrace, encoding, names):
    table = every_type(rows=3000, nested=False).select(names)
    table = pa.concat_tables([table, table.sort_by(names[0])])
    written = convert(
        headrace, table, use_dictionary=False, column_encoding=encoding, row_group_size=2700
    )
    assert written.read().equals(table)


def test_reads_the_oldest_version_and_int96(headrace):
    table = every_type(without=["time"])
    written = convert(headrace, table, version="1.0", use_deprecated_int96_timestamps=True).read()
    assert written.cast(table.schema).equals(table)


@pytest.mark.parametrize("writer", [{}, {"org.apache.spark.sql.parquet.row.metadata": "{}"}])
def test_int96_keeps_far_years(headrace, writer):
    zone = dt.UTC if writer else None
    far = [dt.datetime(9999, 12, 31, 1, 2, 3, 4, zone), dt.datetime(1, 1, 1, tzinfo=zone), None]
    times = [dt.datetime(2024, 1, 1, tzinfo=zone)] * 20_000 + far
    table = pa.table({"until": times, "nested": [[each] for each in times]}, metadata=writer)
    options = {"use_deprecated_int96_timestamps": True, "row_group_size": 18_000}
    assert_same_values(convert(headrace, table, **options).read(), table)


def patch(headrace, old, new):
    path = headrace.folder / "in.parquet"
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def test_int96_that_no_unit_holds_becomes_text(headrace):
    table = pa.table({"until": [dt.datetime(9999, 12, 31, 23, 59, 59, 999999), None]})
    convert(headrace, table, use_deprecated_int96_timestamps=True, compression="none")
    last = 86400 * 10**9 - 1
    patch(headrace, (last - 999).to_bytes(8, "little"), last.to_bytes(8, "little"))
    assert rewrite(headrace).read()["until"].to_pylist() == ["9999-12-31T23:59:59.999999999", None]


@pytest.mark.parametrize(
    ("marks", "date_shift", "int96_shift"),
    [
        ({"version": "2.4.8"}, 2, 2),
        ({"version": "3.0.3"}, 0, 2),
        ({"version": "4.1.2"}, 0, 0),
        ({"version": "4.1.2", "legacyDateTime": "", "legacyINT96": ""}, 2, 2),
    ],
)
def test_julian_dates_from_spark_keep_their_day(headrace, marks, date_shift, int96_shift):
    """In the year 100, a Julian date falls two days before the same Gregorian one."""
    day, time = dt.date(100, 1, 10), dt.datetime(100, 1, 10, 5, tzinfo=dt.UTC)
    marks = marks | {"sql.parquet.row.metadata": "{}"}
    table = pa.table(
        {"day": [day - dt.timedelta(date_shift)], "time": [time - dt.timedelta(int96_shift)]},
        metadata={f"org.apache.spark.{key}": value for key, value in marks.items()},
    )
    written = convert(headrace, table, use_deprecated_int96_timestamps=True).read()
    assert written.to_pylist() == [{"day": day, "time": time}]


def test_hive_writes_instants_in_the_julian_calendar(headrace):
    table = pa.table({"day": [dt.date(100, 1, 8)], "time": [dt.datetime(100, 1, 8)]})
    created_by = pq.ParquetFile(io.BytesIO(parquet_bytes(table))).metadata.created_by.encode()
    data = parquet_bytes(table, use_deprecated_int96_timestamps=True, store_schema=False)
    data = data.replace(created_by, b"parquet-mr version 1".ljust(len(created_by)))
    data = data.replace(b"\x06schema", b"\x0bhive_schema")
    size = int.from_bytes(data[-8:-4], "little") + len("hive_")
    (headrace.folder / "in.parquet").write_bytes(data[:-8] + size.to_bytes(4, "little") + b"PAR1")
    assert rewrite(headrace).read().to_pylist() == [
        {"day": dt.date(100, 1, 10), "time": dt.datetime(100, 1, 10, tzinfo=dt.UTC)}
    ]


def parquet_bytes(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def test_durations_keep_their_unit(headrace):
    values = [1500, -(2**63), None]
    columns = {unit: pa.array(values, pa.duration(unit)) for unit in ("s", "ms", "us", "ns")}
    spans = pa.map_(pa.string(), pa.list_(pa.duration("s")))
    table = pa.table({"map": pa.array([[("k", [1])], [], None], spans), "n": values} | columns)
    assert convert(headrace, table).read().to_pydict() == {
        "map": [[("k", ["PT1S"])], [], None],
        "n": values,
        "s": ["PT1500S", "-PT9223372036854775808S", None],
        "ms": ["PT1.500S", "-PT9223372036854775.808S", None],
        "us": ["PT0.001500S", "-PT9223372036854.775808S", None],
        "ns": ["PT0.000001500S", "-PT9223372036.854775808S", None],
    }


def write_with_property(headrace, table, key, value):
    with pq.ParquetWriter(headrace.folder / "in.parquet", table.schema, store_schema=False) as file:
        file.write(table)
        file.add_key_value_metadata({key: value})


def test_sparks_intervals_keep_their_unit(headrace):
    table = pa.table({"a": [[93784500000]], "b": pa.array([-14], pa.int32())})
    types = [{"type": "array", "elementType": "interval day to second"}, "interval year to month"]
    schema = json.dumps({"type": "struct", "fields": [{"type": each} for each in types]})
    write_with_property(headrace, table, "org.apache.spark.sql.parquet.row.metadata", schema)
    assert rewrite(headrace).read().to_pylist() == [{"a": ["PT93784.500000S"], "b": "-P14M"}]


def test_a_damaged_arrow_schema_is_survived(headrace):
    whole = pa.schema({"a": pa.list_(pa.duration("s"))}).serialize().to_pybytes()
    for at in range(0, len(whole), 4):
        damaged = base64.b64encode(whole[:at] + b"\xf0\xff\xff\x7f" + whole[at + 4 :])
        write_with_property(headrace, pa.table({"a": [[1]]}), "ARROW:schema", damaged)
        assert rewrite(headrace).read()["a"].to_pylist() in ([[1]], [["PT1S"]])


def test_empty_input_gives_a_readable_file_or_none(headrace, sql):
    (headrace.folder / "in.jsonl").write_text("")
    errors = headrace.command("convert", "in.jsonl", "out.parquet", expect=1).stderr
    assert "the input has no columns" in errors
    assert not (headrace.folder / "out.parquet").exists()
    headrace.command("convert", "in.jsonl", "out.parquet", "--schema", "id bigint")
    assert sql("select count(id) from '@out.parquet'") == [(0,)]


def test_types_that_become_others(headrace):
    columns = {f"u{n}": pa.array([0, 2**n - 1, None], f"uint{n}") for n in (8, 16, 32, 64)}
    table = pa.table(
        columns
        | {
            "nothing": pa.nulls(3),
            "fixed": pa.array([b"abc", None, b"\0\xff\0"], pa.binary(3)),
            "half": pa.array([-1.5, 2.0**-24, math.inf], pa.float32()).cast(pa.float16()),
            "milliseconds": pa.array([0, 86399999, None], pa.time32("ms")),
        }
    )
    assert_same_values(convert(headrace, table).read(), table)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_reads_duckdb(headrace, sql, version):
    sql(f"""copy (select i, i % 7 = 0 as flag, (i % 100)::utinyint as tiny, hash(i) as huge,
                  i / 3 as real, 'row ' || i as text, nullif(i % 5, 0)::varchar as few,
                  (i / 100)::decimal(8, 2) as d4, (-i)::decimal(17, 3) as d8,
                  i::decimal(30, 5) as d16, date '2000-01-01' + i::int as day,
                  make_timestamp(i * 1000003) as moment, range(i % 4) as list,
                  map {{'k': {{'a': [i, null]}}}} as map, 'b'::enum('a', 'b') as choice
                  from range(30000) t(i))
            to '@in.parquet' (parquet_version {version}, row_group_size 20000)""")
    rewrite(headrace)
    assert_duckdb_sees_no_difference(sql)


def test_uuid_and_json_become_text(headrace, sql):
    name = str(uuid.UUID(int=0xF123456789ABCDEF0011223344556677))
    sql(f"copy (select '{name}'::uuid as id, '[1]'::json as body) to '@in.parquet'")
    assert rewrite(headrace).read().to_pylist() == [{"id": name, "body": "[1]"}]


def test_full_dictionaries_and_several_row_groups(headrace, sql):
    sql("""copy (select i % 1000 as few, hash(i)::int128 % 1000000007 as many,
                 case when i % 9 > 0 then (i // 3)::varchar end as text
                 from range(1100000) t(i)) to '@in.parquet'""")
    written = rewrite(headrace)
    assert written.num_row_groups == 2
    assert written.read().equals(pq.read_table(headrace.folder / "in.parquet"))
    assert sql("select count(*) from '@out.parquet' where text = '333333'") == [(2,)]


def test_a_wide_table_of_distinct_values_keeps_large_row_groups(headrace):
    column = pa.array(range(20000))
    table = pa.table({f"c{number}": column for number in range(120)})
    written = convert(headrace, table, use_dictionary=False)
    assert written.num_row_groups == 1
    assert written.read().equals(table)


def test_statistics_are_those_of_pyarrow(headrace):
    ours = convert(headrace, every_type(without=["string", "binary"], nested=False)).metadata
    theirs = pq.read_metadata(headrace.folder / "in.parquet")
    for column in range(ours.num_columns):
        mine, other = (each.row_group(0).column(column).statistics for each in (ours, theirs))
        assert mine.has_min_max
        assert (mine.min_raw, mine.max_raw) == (other.min_raw, other.max_raw)
        assert mine.null_count == other.null_count


def test_filters_find_every_row(headrace, sql):
    chance = random.Random(1)
    columns = {
        "integer": [-5, 3, 2**40],
        "decimal": [Decimal("-300.5"), Decimal("0.1"), Decimal("128.0")],
        "real": [-1.0, 0.0, 2.5],
        "zeros": [-0.0, -0.0, -0.0],
        "nan": [1.0, math.nan, 2.0],
        "flag": [True, True, True],
        "text": ["", "z", "é"],
        "long": ["a" * 63 + "é" * 9, "b" * 99 + "c", "b" * 99 + "d"],
        "wide": ["日" * 40, "本" * 40, "本" * 41],
        "bytes": [b"\0" * 70, b"\x7f", b"\xff" * 70],
    }
    table = pa.table({name: chance.choices([*each, None], k=99) for name, each in columns.items()})
    convert(headrace, table)
    sql("create table truth as from '@in.parquet'")
    for name in columns:
        tests = ["is null", "is not null"]
        for kind, text in sql(f'select distinct typeof("{name}"), "{name}"::varchar from truth'):
            if text is not None:
                tests += [f"{sign} '{text}'::{kind}" for sign in ("=", "<", ">", "<=", ">=")]
        for test in tests:
            query = f'select count(*) from {{}} where "{name}" {test}'
            assert sql(query.format("'@out.parquet'")) == sql(query.format("truth")), query


@pytest.mark.parametrize(
    ("column", "writing", "cause"),
    [
        (pa.array([1]), {"compression": "brotli"}, "Brotli"),
        (pa.array([Decimal(1)], pa.decimal256(50, 0)), {}, "more than 38 digits"),
        (pa.array([b"\xc3", b"\xa9"]).view(pa.string()), {}, "not UTF-8"),
    ],
)
def test_refuses_by_name(headrace, column, writing, cause):
    pq.write_table(pa.table({"odd": column}), headrace.folder / "in.parquet", **writing)
    errors = refusal(headrace)
    assert cause in errors
    assert '"odd"' in errors


def test_refuses_intervals(headrace, sql):
    sql("copy (select interval 1 day as span) to '@in.parquet'")
    assert "INTERVAL" in refusal(headrace)


def test_notices_damage(headrace):
    path = headrace.folder / "in.parquet"
    table = pa.table({"text": ["a needle"]})
    pq.write_table(table, path, compression="none", write_page_checksum=True)
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"needle", b"noodle", 1))
    assert "checksum" in refusal(headrace)
    path.write_bytes(whole[:-1])
    assert "cut short" in refusal(headrace)


@pytest.mark.parametrize("others", [0, 3])
def test_pages_left_uncompressed_cost_little_room(headrace, others):
    """Snappy saves little on random digits, but may be skipped only if that is a small part."""
    chance = random.Random(1)
    columns = {"id": [f"r{chance.getrandbits(96):024x}" for _ in range(150_000)]}
    columns |= {f"b{i}": [chance.randbytes(20) for _ in range(150_000)] for i in range(others)}
    table = pa.table(columns)
    assert convert(headrace, table).read().equals(table)
    sizes = [(headrace.folder / f"{name}.parquet").stat().st_size for name in ("in", "out")]
    assert sizes[1] < 1.1 * sizes[0]

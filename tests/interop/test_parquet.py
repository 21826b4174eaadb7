"""Parquet against pyarrow and DuckDB: they write what Headrace reads, and read what Headrace
writes from that."""

import datetime as dt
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


def test_int96_keeps_the_year_9999_from_spark_and_never_wraps(headrace):
    table = pa.table({"until": [dt.datetime(9999, 12, 31, 1, 2, 3, 4, tzinfo=dt.UTC)]})
    pq.write_table(table, headrace.folder / "in.parquet", use_deprecated_int96_timestamps=True)
    assert "INT96 timestamp is out of range" in refusal(headrace)
    table = table.replace_schema_metadata({"org.apache.spark.sql.parquet.row.metadata": "{}"})
    written = convert(headrace, table, use_deprecated_int96_timestamps=True)
    assert_same_values(written.read(), table)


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

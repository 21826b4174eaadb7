"""ORC against pyarrow, which is Apache ORC's C++ library: it writes what Headrace reads, and reads
what Headrace writes from that."""

import datetime as dt
import random

import pyarrow as pa
import pytest
from pyarrow import orc
from tables import assert_same_values, every_type


def convert(headrace, table, *options, **writing):
    orc.write_table(table, headrace.folder / "in.orc", **writing)
    headrace.command("convert", "in.orc", "out.orc", *options)
    return orc.ORCFile(headrace.folder / "out.orc")


def refusal(headrace, name="in.orc"):
    errors = headrace.command("convert", name, "out.orc", expect=1).stderr
    assert not (headrace.folder / "out.orc").exists()
    return errors


@pytest.mark.parametrize("dictionary", [0.0, 1.0])
@pytest.mark.parametrize("version", ["0.11", "0.12"])
@pytest.mark.parametrize("codec", ["uncompressed", "zlib", "snappy", "lz4", "zstd"])
def test_reads_every_type(headrace, codec, version, dictionary):
    table = every_type(without=["time"])
    written = convert(
        headrace,
        table,
        compression=codec,
        file_version=version,
        dictionary_key_size_threshold=dictionary,
    )
    assert_same_values(written.read(), table)


@pytest.mark.parametrize("codec", ["none", "zlib", "snappy", "zstd"])
@pytest.mark.parametrize("rows", [0, 1, 5000])
def test_writes_every_type(headrace, codec, rows):
    written = convert(headrace, every_type(rows, without=["time"]), "--compression", codec)
    assert written.compression == {"none": "UNCOMPRESSED"}.get(codec, codec.upper())
    assert written.read().equals(orc.read_table(headrace.folder / "in.orc"))
    assert written.nstripe_statistics == written.nstripes == min(rows, 1)


@pytest.mark.parametrize("strategy", ["speed", "compression"])
def test_integers_of_every_width_and_shape(headrace, strategy):
    pick = random.Random(1)
    rows = range(1500)
    columns = {}
    for bits in range(1, 64):
        noise = [pick.getrandbits(bits) for _ in rows]
        columns[f"noise{bits}"] = [each - 2 ** (bits - 1) for each in noise]
        columns[f"falling{bits}"] = sorted(noise, reverse=True)
        columns[f"repeats{bits}"] = [noise[row // (bits % 13 + 2)] for row in rows]
        columns[f"outliers{bits}"] = [
            each if pick.random() < 0.3 / bits else each % 11 - bits % 3 for each in noise
        ]
    table = pa.table(columns)
    written = convert(headrace, table, "--compression", "none", compression_strategy=strategy)
    assert written.read().equals(table)
    assert written.file_length < 1.1 * (headrace.folder / "in.orc").stat().st_size


def test_many_stripes_with_late_nulls_and_strings_that_stop_repeating(headrace):
    pick = random.Random(2)
    rows = range(50_000)
    table = pa.table(
        {
            "late": [row if row < 30_001 or row % 3 else None for row in rows],
            "changing": [f"é{row % 9 if row < 9000 else row}" for row in rows],
            "unique": [f"{pick.getrandbits(64):x}" if row % 7 else None for row in rows],
            "bulk": [pick.randbytes(800) for _ in rows],
        }
    )
    written = convert(headrace, table, stripe_size=1 << 20, dictionary_key_size_threshold=0.5)
    assert orc.ORCFile(headrace.folder / "in.orc").nstripes > 10
    assert written.nstripes > 1
    assert written.read().equals(table)


def test_nanoseconds_on_both_sides_of_1970(headrace):
    near = [0, 1, 100, 999_999, 10**6, 5 * 10**8, 10**9 - 1, 10**9, 10**9 + 1, 15 * 10**8, 2**62]
    table = pa.table({"t": pa.array(near + [-each for each in near], pa.timestamp("ns"))})
    assert convert(headrace, table).read().equals(table)


def test_far_timestamps_are_read_as_microseconds(headrace):
    times = [dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31, 23, 59, 59, 999999)]
    field = convert(headrace, pa.table({"t": times})).schema.field("t")
    assert field.metadata == {b"headrace.timestamp.scale": b"6"}


def test_a_union_is_refused_by_name(headrace):
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1]), pa.array(["a"])])
    orc.write_table(pa.table({"either": union}), headrace.folder / "in.orc")
    assert "column 'either' is of ORC's union type" in refusal(headrace)


def test_text_that_is_not_utf8_is_refused(headrace):
    halves = pa.array([b"\xc3", b"\xa9"]).view(pa.string())
    orc.write_table(
        pa.table({"s": pa.ListArray.from_arrays([0, 2], halves)}), headrace.folder / "in.orc"
    )
    assert "stripe 1, from row 1: column 's.item': a string is not UTF-8" in refusal(headrace)


def test_a_file_cut_short_is_refused(headrace):
    path = headrace.folder / "in.orc"
    orc.write_table(every_type(without=["time"]), path)
    path.write_bytes(path.read_bytes()[:-100])
    assert "may be cut short" in refusal(headrace)


def test_a_csv_lands_with_its_types(headrace):
    (headrace.folder / "in.csv").write_text("id,name,day\n1,ann,2024-02-29\n-2,bob,\n")
    headrace.command("convert", "in.csv", "out.orc")
    assert orc.read_table(headrace.folder / "out.orc").to_pylist() == [
        {"id": 1, "name": "ann", "day": dt.date(2024, 2, 29)},
        {"id": -2, "name": "bob", "day": None},
    ]


def test_a_time_of_day_is_written_as_text(headrace):
    (headrace.folder / "in.csv").write_text("id,at\n1,12:30:00\n2,\n")
    headrace.command("convert", "in.csv", "out.orc")
    assert orc.read_table(headrace.folder / "out.orc")["at"].to_pylist() == ["12:30:00", None]


def test_sparks_intervals_keep_their_unit(headrace):
    def interval(name, kind):
        return pa.field(name, kind, metadata={"spark.sql.catalyst.type": f"interval {name}"})

    schema = pa.schema([interval("day to second", pa.int64()), interval("month", pa.int32())])
    table = pa.table([[-(2**63), None, 1_500_000], [None, -14, 0]], schema=schema)
    assert convert(headrace, table).read().to_pydict() == {
        "day to second": ["-PT9223372036854.775808S", None, "PT1.500000S"],
        "month": [None, "-P14M", "P0M"],
    }

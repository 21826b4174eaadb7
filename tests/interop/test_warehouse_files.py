"""pyarrow reads the embedded warehouse's deltas as Hive lays them out."""

import os

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
from tables import assert_same_values, every_type

ACID = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"]


def load(headrace, table, create=""):
    (headrace.folder / "in").mkdir(exist_ok=True)
    path = headrace.folder / "in/records.parquet"
    pyarrow.parquet.write_table(table, path)
    os.utime(path, (1, 1))
    headrace.run_once(f"""
flows:
  f:
    get: {{type: GetFile, directory: in}}
    store: {{type: PutHiveStreaming, from: get, table: t, {create}}}
""")
    return headrace.data / "warehouse/t"


def read_bucket(path):
    """Checks the bookkeeping, and returns the events."""
    file = pyarrow.orc.ORCFile(path)
    events = file.read()
    assert events.column_names == ACID
    assert events.schema.types[:5] == [pa.int32(), pa.int64(), pa.int32(), pa.int64(), pa.int64()]
    assert (path.parent / "_orc_acid_version").read_text() == "2"
    assert events["operation"].unique().to_pylist() == [0]
    assert events["bucket"].unique().to_pylist() == [1 << 29 | int(path.name[-5:]) << 16]
    assert events["originalTransaction"] == events["currentTransaction"]
    index = ""
    for stripe in range(file.nstripes):
        [last] = file.read_stripe(stripe, ACID[1:4])[-1:].to_pylist()
        index += "{originalTransaction},{bucket},{rowId};".format(**last)
    assert file.metadata[b"hive.acid.key.index"].decode() == index
    assert file.metadata[b"hive.acid.stats"].decode() == f"{len(events)},0,0"
    assert file.metadata[b"hive.acid.version"] == b"2"
    return events


def rows_of(events):
    return pa.Table.from_struct_array(events["row"])


def test_every_type(headrace):
    table = every_type(without=["time"])
    folder = load(headrace, table)
    events = read_bucket(folder / "delta_0000001_0000001/bucket_00000")
    assert events["rowId"].to_pylist() == list(range(len(table)))
    at = table.column_names.index("instant")
    in_utc = table.set_column(at, "instant", table["instant"].cast(pa.timestamp("us")))
    assert_same_values(rows_of(events), in_utc)

    pyarrow.parquet.write_table(in_utc, headrace.folder / "expected.parquet")
    stored, expected = (
        headrace.command("query", f"select * from {name}", "--data", headrace.data).stdout
        for name in ["t", "'expected.parquet'"]
    )
    assert stored == expected


def test_each_row_is_in_the_bucket_of_hives_hash(headrace):
    hashes = {0: 1362653161, 3: 1183246022, -1: 1626716813, None: 0}
    table = pa.table({"key": pa.array(list(hashes) * 100, pa.int32())})
    folder = load(headrace, table, "create: {clustered_by: key, buckets: 1000}")
    found = {
        path.name: rows_of(read_bucket(path))["key"].to_pylist() for path in folder.rglob("bucket*")
    }
    assert found == {f"bucket_{hashed % 1000:05}": [key] * 100 for key, hashed in hashes.items()}


def test_the_key_index_has_each_stripe(headrace):
    table = pa.table({"noise": [os.urandom(1000) for _ in range(40_000)]})
    [path] = load(headrace, table).rglob("bucket*")
    assert pyarrow.orc.ORCFile(path).nstripes > 1
    assert rows_of(read_bucket(path)) == table


def test_a_merged_delta_keeps_each_rows_identity(headrace):
    for n in range(10):
        folder = load(headrace, pa.table({"n": [2 * n, 2 * n + 1]}))
    [path] = folder.rglob("bucket*")
    assert path.parent.name == "delta_0000001_0000010"
    events = read_bucket(path)
    assert rows_of(events)["n"].to_pylist() == list(range(20))
    assert events["originalTransaction"].to_pylist() == [n // 2 + 1 for n in range(20)]
    assert events["rowId"].to_pylist() == [0, 1] * 10

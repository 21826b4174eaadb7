"""Partitioned Parquet in S3 and HDFS, as those servers' own clients read it back."""

import io
import json

import pytest
from pyarrow import parquet
from servers.hdfs import Hdfs
from servers.minio import Minio
from storages import read_tree

from harness import published_lines


@pytest.fixture(params=["s3", "hdfs"])
def lake(request, tmp_path, monkeypatch):
    """A URL, a name that the storage refuses, and a function that gives the files by path."""
    (folder := tmp_path / "server").mkdir()
    if request.param == "hdfs":
        with Hdfs(folder) as server:
            copy = tmp_path / "copy"
            yield f"{server.web_uri}/top", "a:b", lambda: read_tree(server.download("/top", copy))
        return
    with Minio(folder) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        server.client.create_bucket(Bucket="lake")
        yield "s3://lake/top", None, lambda: server.files("lake", "top/")


def test_partitions_land_with_their_markers(headrace, lake):
    url, refused, files = lake
    kinds = ["a", "b", *filter(None, [refused])]
    (headrace.folder / "in").mkdir()
    rows = [{"n": n, "kind": kind} for n in range(1000) for kind in kinds]
    headrace.file("".join(json.dumps(row) + "\n" for row in rows), "in/rows.jsonl")
    steps = {
        "get": {"type": "GetFile", "directory": "in", "min_age": 0},
        "split": {"type": "PartitionRecord", "from": "get", "by": {"kind": "kind"}},
        "date": {"type": "UpdateAttribute", "from": "split", "set": {"timestamp": "0"}},
        "store": {
            "type": "PutRollingFile",
            "from": "date",
            "directory": url + "/year=${timestamp:format('yyyy', 'UTC')}",
            "prefix": "${kind}-",
            "format": "parquet",
            "roll": {"count": 600},
            "bucket": {"marker": "_SUCCESS"},
        },
        "failed": {"type": "PutRollingFile", "from": "store.failure", "directory": "failed"},
    }
    headrace.run_once(json.dumps({"flows": {"f": steps}}))

    found = files()
    assert found.pop("year=1970/_SUCCESS") == b""
    tables = [parquet.read_table(io.BytesIO(found[name])) for name in sorted(found)]
    assert [len(table) for table in tables] == [600, 400, 600, 400]
    landed = [row for table in tables for row in table.to_pylist()]
    landed += [json.loads(line) for line in published_lines(headrace.folder / "failed") if line]
    assert landed == sorted(rows, key=lambda row: kinds.index(row["kind"]))
    assert not list((headrace.data / "rolling").glob("*/*"))

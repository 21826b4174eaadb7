"""CSV and TSV against pyarrow, DuckDB and Python's own module."""

import base64
import csv
import json
import random
import struct

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pytest
from tables import assert_same_values, every_type

# CSV does not say which text is binary.
FLAT = every_type(nested=False, without=["binary"])


def write_arrow(table, path, delimiter=","):
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(delimiter=delimiter))


def read_arrow(path, schema, delimiter=","):
    return pyarrow.csv.read_csv(
        path,
        parse_options=pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=schema,
            strings_can_be_null=True,
            null_values=[""],
            quoted_strings_can_be_null=False,
        ),
    )


@pytest.mark.parametrize(("extension", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_pyarrow_to_pyarrow(headrace, tmp_path, extension, delimiter):
    source, result = tmp_path / f"in.{extension}", tmp_path / f"out.{extension}"
    write_arrow(FLAT, source, delimiter)
    headrace.command("convert", source, result)
    assert_same_values(read_arrow(result, FLAT.schema, delimiter), FLAT)


def test_duckdb_to_duckdb(headrace, tmp_path):
    source, result = tmp_path / "in.csv", tmp_path / "out.csv"
    db = duckdb.connect()
    db.register("flat", FLAT.drop_columns("instant"))
    db.execute("create table expected as from flat")
    db.execute("create table actual as from flat limit 0")
    db.execute(f"copy expected to '{source}'")
    headrace.command("convert", source, result)
    db.execute(f"copy actual from '{result}' (header, allow_quoted_nulls false)")
    assert db.sql("from actual").fetchall() == db.sql("from expected").fetchall()


def test_doubles_are_printed_as_python_prints_them(headrace, tmp_path):
    bits = random.Random(1)
    values = [struct.unpack("d", bits.randbytes(8))[0] for _ in range(20000)]
    values += [bits.random() * 10 ** bits.randrange(-6, 18) for _ in range(20000)]
    text = "x\n" + "".join(f"{value!r}\n" for value in values if repr(value) != "nan")
    (tmp_path / "in.csv").write_text(text)
    headrace.command("convert", tmp_path / "in.csv", tmp_path / "out.csv")
    headrace.command("convert", tmp_path / "in.csv", tmp_path / "out.jsonl")
    assert (tmp_path / "out.csv").read_text() == text
    assert '":"' not in (tmp_path / "out.jsonl").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_spreadsheet_encodings(headrace, tmp_path, encoding):
    rows = [["name", "note"], *([f"Zoë {row} 😀", 'a "b";\r\nc'] for row in range(20000))]
    with open(tmp_path / "in.csv", "w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    headrace.command("convert", tmp_path / "in.csv", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == rows


def test_nested_values_are_json_and_binary_is_base64(headrace, tmp_path):
    table = every_type(rows=12).select(["int32", "binary", "list_of_structs", "struct"])
    pyarrow.orc.write_table(table, tmp_path / "in.orc")
    headrace.command("convert", tmp_path / "in.orc", tmp_path / "out.csv")
    texts = read_arrow(tmp_path / "out.csv", dict.fromkeys(table.column_names, pa.string()))
    for name in table.column_names[1:]:
        decode = base64.b64decode if name == "binary" else json.loads
        values = [None if text is None else decode(text) for text in texts[name].to_pylist()]
        assert values == table[name].to_pylist()

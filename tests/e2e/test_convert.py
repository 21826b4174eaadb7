"""`headrace convert` itself: its files, options and failures."""

import gzip
import os
import resource

import pytest

CSV = "id,name\n1,Ada\n2,Zoë\n"
JSON_LINES = '{"id":1,"name":"Ada"}\n{"id":2,"name":"Zoë"}\n'


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.threads
@pytest.mark.parametrize("middle", ["tsv", "json", "avro", "orc", "PARQUET"])
def test_formats_are_known_by_extension(headrace, middle):
    headrace.file(CSV, "in.csv")
    headrace.command("convert", "in.csv", f"middle.{middle}")
    headrace.command("convert", f"middle.{middle}", "out.jsonl", "--one-thread")
    assert (headrace.folder / "out.jsonl").read_text() == JSON_LINES


def test_standard_input_and_output(headrace):
    result = headrace.command("convert", "-", "-", "--from", "csv", "--to", "jsonl", input=CSV)
    assert result.stdout == JSON_LINES


@pytest.mark.threads
def test_a_late_value_widens_the_whole_output(headrace):
    rows = "".join(f"{number}\n" for number in range(1_000_000))
    headrace.file(f"code\n{rows}007\n", "in.csv")
    lines = headrace.command("convert", "in.csv", "-", "--to", "jsonl").stdout.splitlines()
    assert (len(lines), lines[0], lines[-1]) == (1_000_001, '{"code":"0"}', '{"code":"007"}')


def test_text_does_not_become_a_formula(headrace):
    formulas = ["=1+1", "+SUM(A1)", "-2+cmd|x", "@SUM(1)", '" =1"', '"=A(1,2)"']
    plain = ["-rw-r--r--", "+1 (555) 0100", "@alice", "-1", "=", "a=1", "'quoted"]
    text = "\n".join(["=name", *formulas, *plain, ""])
    options = ["convert", "-", "-", "--from", "csv", "--to", "csv", "--header", "yes"]
    options += ["--delimiter", ","]
    result = headrace.command(*options, input=text)
    escaped = ["'=name", "'=1+1", "'+SUM(A1)", '"\'-2+cmd|x"', "'@SUM(1)", '"\' =1"']
    assert result.stdout.splitlines() == [*escaped, '"\'=A(1,2)"', *plain]
    assert "put ' before 7 of the values" in result.stderr
    kept = headrace.command(*options, "--formulas", "keep", input=text)
    assert (kept.stdout, kept.stderr) == (text.replace("-2+cmd|x", '"-2+cmd|x"'), "")


@pytest.mark.parametrize("source", ["csv", "jsonl", "orc", "parquet"])
def test_a_schema_applies_to_any_format(headrace, source):
    headrace.file(CSV + "300,Bo\n", "first.csv")
    headrace.command("convert", "first.csv", f"in.{source}")
    options = ["convert", f"in.{source}", "-", "--to", "jsonl", "--schema"]
    headrace.file("ID string,\nextra date\n", "schema.txt")
    rows = headrace.command(*options, "@schema.txt").stdout.splitlines()
    assert rows == [f'{{"ID":"{number}","extra":null}}' for number in (1, 2, 300)]
    narrow = "id tinyint, name string"
    assert "300" in headrace.command(*options, narrow, expect=1).stderr
    assert headrace.command(*options, narrow, "--bad-rows", "bad.txt").stdout == JSON_LINES
    assert "Bo" in (headrace.folder / "bad.txt").read_text()


def test_wrapped_json_is_unwrapped(headrace):
    headrace.file('{"count": 2, "rows": [' + ",".join(JSON_LINES.split()) + "]}", "in.json")
    assert (
        headrace.command("convert", "in.json", "-", "--to", "csv", "--records", "rows").stdout
        == CSV
    )


def test_a_bad_row_fails_and_leaves_the_old_output(headrace):
    headrace.file(CSV + "3,Bo,extra\n4,Cy\n", "in.csv")
    old = headrace.file("old", "out.jsonl")
    assert "in.csv: line 4" in headrace.command("convert", "in.csv", old, expect=1).stderr
    assert old.read_text() == "old"
    assert names(headrace.folder) == ["in.csv", "out.jsonl"]


def test_bad_rows_can_be_set_aside(headrace):
    headrace.file(CSV + "3,Bo,extra\n4,Cy\n", "in.csv")
    result = headrace.command("convert", "in.csv", "out.csv", "--bad-rows", "bad.txt")
    assert "converted 3 and set aside 1" in result.stderr
    assert (headrace.folder / "out.csv").read_text() == CSV + "4,Cy\n"
    reason, row = (headrace.folder / "bad.txt").read_text().splitlines()
    assert reason.startswith("line 4: ")
    assert row == "3,Bo,extra"


def test_a_fatal_signal_leaves_no_draft(headrace):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    headrace.file(CSV, "in.csv")
    result = headrace.command(
        "convert", "in.csv", "out.jsonl", expect=None, preexec_fn=limit_file_size
    )
    assert result.returncode < 0
    assert names(headrace.folder) == ["in.csv"]


def test_a_replaced_file_keeps_its_permissions_and_links(headrace):
    headrace.file(CSV, "in.csv")
    private = headrace.file("old", "private.jsonl")
    private.chmod(0o600)
    os.symlink(private, headrace.folder / "link.jsonl")
    headrace.command("convert", "in.csv", "link.jsonl")
    assert (private.read_text(), private.stat().st_mode & 0o777) == (JSON_LINES, 0o600)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["in.csv"], 2, "name an input and an output"),
        (["in.csv", "out"], 2, "give --to, one of"),
        (["in.csv.gz", "out.orc"], 2, "use a pipe"),
        (["in.csv", "out", "--to", "parqet"], 2, "parquet"),
        (["in.csv", "out.parquet", "--compression", "rar"], 2, "snappy or"),
        (["missing.csv", "out.orc"], 1, "cannot open missing.csv"),
        (["in.csv", "nowhere/out.orc"], 1, "cannot write in nowhere"),
        (["in.csv", "out.orc", "--from", "parquet"], 1, "in.csv: "),
    ],
)
def test_mistakes_are_named(headrace, arguments, status, message):
    headrace.file(CSV, "in.csv")
    assert message in headrace.command("convert", *arguments, expect=status).stderr
    assert names(headrace.folder) == ["in.csv"]


@pytest.mark.parametrize(
    ("path", "role"), [("./in.csv", "input"), ("link", "input"), ("./out.orc", "output")]
)
def test_bad_rows_replace_neither_input_nor_output(headrace, path, role):
    headrace.file(CSV, "in.csv")
    (headrace.folder / "link").symlink_to("in.csv")
    result = headrace.command("convert", "in.csv", "out.orc", "--bad-rows", path, expect=2)
    assert f"is also the {role}" in result.stderr
    assert (headrace.folder / "in.csv").read_text() == CSV


def test_plain_text_is_not_written_under_a_compressed_name(headrace):
    headrace.file(CSV, "in.csv")
    result = headrace.command("convert", "in.csv", "out.csv.gz", "--to", "csv", expect=2)
    assert "use a pipe" in result.stderr


@pytest.mark.parametrize("reader", ["csv", "json", "columns"])
def test_a_file_that_is_not_text_is_named_for_what_it_is(headrace, reader):
    headrace.file(CSV, "in.csv")
    (headrace.folder / "gzip").write_bytes(gzip.compress(CSV.encode()))
    for kind in "Parquet", "Avro":
        headrace.command("convert", "in.csv", kind, "--to", kind)
    for kind in "gzip", "Parquet", "Avro":
        result = headrace.command("convert", kind, "out.orc", "--from", reader, expect=1)
        assert kind in result.stderr.partition("it is not text")[2]

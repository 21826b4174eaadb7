"""headrace query, as a user runs it."""

import json
import os
import pty
import subprocess

import pytest

from harness import BINARY, TIMEOUT

LONG = "12345678901234567890.123456789"


@pytest.fixture
def query(headrace):
    headrace.file("id,name,price\n1,Ann,1.5\n2,Bob,10.25\n3,,2\n", "a.csv")
    headrace.file('{"id":1,"tags":["x","y"]}\n{"id":3,"tags":[]}\n', "b.jsonl")

    def run(sql, *options, expect=0, **more):
        result = headrace.command("query", sql, *options, expect=expect, **more)
        assert not (expect and result.stdout)
        return result.stderr if expect else result.stdout.splitlines()

    return run


def test_a_pipe_gets_csv_with_a_header(query):
    assert query("select name, '' e, 'a,b' c from 'a.csv' where price < 9;") == [
        "name,e,c",
        'Ann,"","a,b"',
        ',"","a,b"',
    ]
    assert query("select id from 'a.csv' where 0") == ["id"]


def test_a_terminal_gets_an_escaped_table(headrace):
    headrace.file('{"n":5,"s":"a\\u001b[2J"}\n{"n":100,"s":null}\n', "t.jsonl")
    ours, theirs = pty.openpty()
    command = [BINARY, "query", "select * from 't.jsonl'"]
    subprocess.run(command, cwd=headrace.folder, stdout=theirs, timeout=TIMEOUT, check=True)
    os.close(theirs)
    shown = b""
    while shown.count(b"\n") < 3:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert shown.decode().splitlines() == ["  n  s", "  5  a\\x1b[2J", "100  NULL"]


def test_joins_formats_and_unnests(query):
    sql = "select name, value from 'a.csv' join 'b.jsonl' using (id), json_each(tags) order by 2"
    assert query(sql) == ["name,value", "Ann,x", "Ann,y"]


@pytest.mark.parametrize(
    "sql",
    [
        "select count(*) from 'l.csv' l join 'r.csv' r on l.n = r.n",
        "select count(r.n) from 'l.csv' l left join 'r.csv' r on l.n = r.n",
        "select count(*) from 'l.csv' l join 'l.csv' r on l.n = r.n",
        "select count(*) from 'l.csv' l where exists (select 1 from 'r.csv' r where r.n = l.n)",
    ],
)
def test_a_join_is_not_quadratic(headrace, query, sql):
    for name in "l.csv", "r.csv":
        headrace.file("n\n" + "".join(f"{n}\n" for n in range(100_000)), name)
    assert query(sql)[1] == "100000"


def test_a_late_wider_value_restarts_the_query(headrace, query):
    rows = [str(n) for n in range(300_000)] + ["late"]
    headrace.file("".join(f'{{"n":{n}}}\n' for n in rows[:-1]) + '{"n":"late"}\n', "w.jsonl")
    assert query("select n from 'w.jsonl'") == ["n", *rows]
    assert query("select count(*) from 'w.jsonl' a join 'w.jsonl' b using (n)")[1] == "300001"


def test_numbers_keep_their_digits(headrace, query):
    headrace.file(f"i,d\n9223372036854775807,{LONG}\n1,9.5\n2,-3\n", "n.csv")
    assert query("select * from 'n.csv' where d > 9 order by d") == [
        "i,d",
        "1,9.500000000",
        f"9223372036854775807,{LONG}",
    ]
    assert query("select sum(d) from 'n.csv' where d < 10")[1] == "6.5"
    assert query("select max(i), min(cast(d as real)) from 'n.csv' where d < 0")[1] == "2,-3.0"


@pytest.fixture
def long(headrace, query):
    """Runs a query on t, whose d is a long decimal, and gives its rows or its error."""
    headrace.file(f"i,d\n1,{LONG}\n2,9.5\n3,-3\n4,100\n", "n.csv")

    def run(sql, expect=0):
        answer = query(sql.replace("$t", "'n.csv'"), expect=expect)
        return answer if expect else answer[1:]

    return run


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("select max(d) < 1e30, min(d) < 0 from $t", ["1,1"]),
        ("select max(x) from (select d x from $t where i > 1 or d < 0)", ["100.0"]),
        ("select max(x) < 1e30, max(x) from (select d as x from $t)", [f"1,{LONG}"]),
        (
            'with a as (select coalesce(n.d, 0) "x y", i from $t n) select i from a order by [x y]',
            list("3241"),
        ),
        ("select i from $t where case when i then d end < 50 order by 1", list("23")),
        ("select i from $t where (select max(d) from $t) < 1e30 and i = 1", ["1"]),
        ("select i from (select i, lag(d) over (order by i) p from $t) where p < 10", list("34")),
        (f"select i from $t where d = {LONG}", ["1"]),
        (f"select i from $t where {LONG[:-1]}8 < d", ["1"]),
        (f"select i from $t where d in (1, {LONG[:-1]}8, {LONG})", ["1"]),
        (f"select i from $t where d between -3.00000000000000000001 and {LONG[:-1]}8", list("234")),
        ("select i from $t where i > 1 and d > 9.49999999999999999999", list("24")),
        ("select i from $t where i > 1 and d = 9.50000000000000000001", []),
        ("select i from $t where i > 1 and d = '9.50000000000000000001'", []),
        ("select sum(d) from $t", ["12345678901234567996.623456789"]),
        ("select i % 2 from $t group by 1 having sum(d) < 1e25 order by sum(d) desc", list("10")),
    ],
)
def test_long_decimals_stay_exact(long, sql, rows):
    assert [row.replace("100.000000000", "100.0") for row in long(sql)] == rows


@pytest.mark.parametrize(
    "sql",
    [
        "select x + 1 from (select d x from $t)",
        "select max(d, 5) from $t",
        "select abs(d) from $t",
        "select sum(d) - 1 from $t",
        "with a(x) as (select d from $t) select max(x) > 5 from a",
        "select i from $t union select d from $t",
        "select i from $t where i = 1.00000000000000000001",
        f"select {LONG}",
        f"select 1 - {LONG} < d from $t",
    ],
)
def test_what_would_lose_digits_is_refused(long, sql):
    assert "too many digits" in long(sql, expect=1)


def test_a_decimal_sum_is_exact_when_only_its_total_is_long(headrace, query):
    headrace.file("p\n" + "9999999999.99999\n" * 1001, "p.csv")
    headrace.command("convert", "p.csv", "p.orc", "--schema", "p decimal(15,5)")
    assert query("select sum(p), sum(p) > 5e13 from 'p.orc'")[1] == "10009999999999.98999,0"


def test_a_long_decimal_and_an_integer_compare_exactly(headrace, query):
    headrace.file("i,d\n1,1.00000000000000000001\n2,2\n", "i.csv")
    assert query("select i from 'i.csv' where d = i or i >= d")[1:] == ["2"]


def test_a_name_that_is_given_to_something_else(headrace, query):
    headrace.file("at,end\n2024-03-09,2024-03-09\n2024-03-10,2024-03-11\n", "d.csv")
    days = "(select cast(strftime('%d', at) as int) at from 'd.csv')"
    assert query(f"select max(at) > 9, min(at) = '9' or 1 from {days}")[1] == "1,1"
    assert query("select case when at < end then 'a' end = 'a' from 'd.csv'")[1:] == ["", "1"]


def test_nan_is_never_taken_for_zero(headrace, query):
    headrace.file("x,y\n1.5,1\nNaN,2\n", "x.csv")
    assert query("select x, y * 2 from 'x.csv' where x > 1 order by x")[1:] == ["1.5,2", "NaN,4"]
    assert query("select sum(x), max(x), avg(nullif(x, 'NaN')) from 'x.csv'")[1] == "NaN,NaN,1.5"
    for value in "x + 1", "-x", "avg(x)", "round(z)", "cast(z as int)", "2 * (sum(z))":
        sql = f"select {value} from (select *, coalesce(x, 0) z from 'x.csv')"
        assert "x holds NaN" in query(sql, expect=1)


def test_times_compare_as_times(headrace, query):
    headrace.file("at\n2024-03-01T12:00:00.250Z\n2024-03-01T12:00:00Z\n", "t.csv")
    headrace.file("day\n2024-03-01\n2024-03-02\n", "days.csv")
    headrace.file("at\n2024-03-01 00:00:00\n2024-03-02 00:00:00\n", "nights.csv")
    assert query("select * from 't.csv' where at > '2024-03-01 12:00'") == [
        "at",
        "2024-03-01T12:00:00.250Z",
    ]
    assert query("select count(*) from 'days.csv' join 'nights.csv' on day = at")[1] == "2"
    assert query("select count(*) from 't.csv' where at = '2024-03-01 14:00+02:00'")[1] == "1"
    assert query("select count(*) from 't.csv' where at > '2024-02-29T23:00:00-14:00'")[1] == "0"
    assert query("select count(*) from 't.csv' where at >= '2024-03'")[1] == "2"
    assert query("select max(at) < '2024-03-01 13:00' from 't.csv'")[1] == "1"
    assert "2024-03-01" in query("select * from 't.csv' where at < '3/1/2024'", expect=1)


def test_a_bad_row_names_its_file_and_line(headrace, query):
    headrace.file("a,b\n" + "1,2\n" * 50_000 + "1,2,3\n", "bad.csv")
    errors = query("select * from 'bad.csv'", expect=1)
    assert "bad.csv" in errors
    assert "line 50002" in errors


def test_reads_standard_input(query):
    assert query("select sum(n) s from '-'", "--from", "csv", input="n\n1\n2\n") == ["s", "3"]


def test_names_that_differ_in_case(headrace, query):
    headrace.file('{"id":1,"ID":2}\n', "c.jsonl")
    assert query("select * from 'c.jsonl'") == ["id,ID_2", "1,2"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select \"nmae\" from 'a.csv'", 'did you mean "name"'),
        ("select zzzzzz from 'a.csv'", "the columns are id, name, price"),
        ("select * from 'none.csv'", "cannot open none.csv"),
        ("select * from a.csv", "in quotes"),
        ("select * from 'a.csv', 'A.csv'", "cannot tell a.csv from A.csv"),
        ("selec 1", "syntax error"),
        ("select 1; select 2", "one statement"),
        ("select ?", "parameter"),
        ("select load_extension('x')", "not authorized"),
        ("attach 'new.db' as x", "only read"),
        ("vacuum into 'new.db'", "only read"),
        ("create table t(a)", "only read"),
        ("delete from 'a.csv'", "only read"),
        ("pragma temp_store = 2", "only read"),
    ],
)
def test_refusals(headrace, query, sql, message):
    assert message in query(sql, expect=1)
    assert not (headrace.folder / "new.db").exists()


def test_usage_errors(headrace, query):
    headrace.command("query", expect=2)
    headrace.file("a\n1\n", "a.what")
    assert "--from" in query("select * from 'a.what'", expect=2)
    assert "--header" in query("select 1", "--header", "maybe", expect=2)


def test_sums_do_not_drift(headrace, query):
    headrace.file("p,i\n0.1,9223372036854775807\n0.2,1\n", "s.csv")
    assert query("select sum(p), sum(null), sum(-i), sum(1e300), sum('NaN') from 's.csv'")[1] == (
        "0.3,,-9223372036854775808,2e+300,NaN"
    )
    assert query("select -9223372036854775808")[1] == "-9223372036854775808"
    assert "64 bits" in query("select sum(i) from 's.csv'", expect=1)


def test_an_answer_does_not_become_a_formula(query):
    sql = "select '=1+1' as text, -5 as number"
    assert query(sql)[1] == "'=1+1,-5"
    assert query(sql, "--formulas", "keep")[1] == "=1+1,-5"


@pytest.mark.parametrize("name", ["w.parquet", "w.orc"])
def test_reading_some_columns_gives_the_same_answers(headrace, query, name):
    rows = (
        {"s": {"a": n, "b": [n]}, "t": f"t{n % 7}", **{f"c{i}": n + i for i in range(70)}}
        for n in range(1500)
    )
    headrace.file("".join(json.dumps(row) + "\n" for row in rows), "w.jsonl")
    headrace.command("convert", "w.jsonl", name)
    for sql in [
        "select count(*) from {0}",
        "select t, sum(c1) from {0} group by 1",
        "select s, c69 from {0} where c61 > 1550",
        "select count(c5) from {0} full join (select c9 c5 from 'w.jsonl') using (c5)",
        "select max(a.t), sum(b.c2) from {0} a join {0} b on a.c0 = b.c1",
    ]:
        assert query(sql.format(f"'{name}'")) == query(sql.format("'w.jsonl'"))


def test_a_column_that_is_not_used_is_not_read(headrace, query):
    headrace.command("convert", "a.csv", "a.parquet")
    path = headrace.folder / "a.parquet"
    path.write_bytes(b"PAR1\xff\xff\xff\xff" + path.read_bytes()[8:])
    assert query("select sum(price) s from 'a.parquet'") == ["s", "13.75"]
    assert "id" in query("select sum(id) from 'a.parquet'", expect=1)


def test_an_address_can_be_mapped(headrace, query):
    sql = "select count(*) n from 's3://bucket/a.csv'"
    assert query(sql, "--map", f"s3://bucket={headrace.folder}") == ["n", "3"]
    assert "FROM=TO" in query("select 1", "--map", "s3://bucket", expect=2)

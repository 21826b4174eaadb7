"""Where `headrace query` is more exact or stricter than SQLite, and that it agrees elsewhere."""

import csv
import random
import sqlite3
from decimal import Decimal

import pytest

SALES = """price,qty,day,at,paid,size,name
12.07,7,2024-03-01,2024-03-01 23:30:00,true,9,échoué
100.10,3,2024-03-09,2024-03-10 08:00:00,false,010,Bob
"""


@pytest.fixture
def select(headrace):
    headrace.file(SALES, "t.csv")

    def run(columns, rest="", expect=0):
        result = headrace.command("query", f"select {columns} from 't.csv' {rest}", expect=expect)
        return result.stderr if expect else list(csv.reader(result.stdout.splitlines()))[1:]

    return run


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("price * qty", ["84.49", "300.3"]),
        ("price - 100", ["-87.93", "0.1"]),
        ("price % 5", ["2.07", "0.1"]),
        ("(price + 0.03) / 0.1", ["121.0", "1001.3"]),
        ("avg(price) over ()", ["56.085", "56.085"]),
        ("coalesce(qty / 0, price % 0, 'none')", ["none", "none"]),
        ("size + 1", ["10", "11"]),
        ("size > 9", ["0", "1"]),
        ("qty + 0 < 8 and qty < size and size between 1 and 9", ["1", "0"]),
        ("strftime('%d', day) = 9", ["0", "1"]),
        ("substr(day, 6, 2) in (3, 4)", ["1", "1"]),
        ("0 * -price", ["0.0", "0.0"]),
        ("paid = 'true'", ["1", "0"]),
        ("cast(at as date)", ["2024-03-01", "2024-03-10"]),
        ("cast(at as date) = day", ["1", "0"]),
        ("cast(day as timestamp)", ["2024-03-01T00:00:00", "2024-03-09T00:00:00"]),
        ("cast(price as decimal(5,1))", ["12.1", "100.1"]),
        ("cast(qty as decimal) / 2", ["3.5", "1.5"]),
        ("cast(name as string)", ["échoué", "Bob"]),
        ("cast(qty as boolean)", ["1", "1"]),
        ("upper(name) || lower('É')", ["ÉCHOUÉé", "BOBé"]),
        ("name regexp '^.ch'", ["1", "0"]),
        ("count(*) over (order by qty range 2 * 2 preceding)", ["1", "2"]),
        (" + ".join(["qty"] * 250), ["1750", "750"]),
    ],
)
def test_answers(select, expression, values):
    assert select(expression) == [[value] for value in values]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("day + 1", "'2024-03-01' is a time, not a number; use date("),
        ("max(day) - min(day)", "is a time, not a number"),
        ("day >= 2024-03-05", "write it in quotes"),
        ("20240305 < day", "write it in quotes"),
        ("-day", "is a time, not a number"),
        ("sum(name)", "'échoué' is not a number; make it null with nullif"),
        ("avg(name)", "is not a number"),
        ("total(name)", "is not a number"),
        ("round(name, 1)", "is not a number"),
        ("cast(name as integer)", "is not a number"),
        ("name > 5", "is not a number"),
        ("cast(name as date)", "is not a date"),
        ("paid = 'yes'", "is not true or false"),
        ("cast(name as uuid)", "there is no cast to uuid"),
        ("qty * 9223372036854775807", "does not fit in 64 bits"),
        ("name regexp '('", "regular expression"),
        ("max(in)", "put its name in double quotes"),
        ("year(day)", "use strftime"),
        ("qty::text", "use cast("),
        ("t.qty", "from 'a.csv' a"),
    ],
)
def test_refusals(select, expression, cause):
    assert cause in select(expression, expect=1)


def test_numbers_that_keep_their_spelling_are_ordered_by_value(headrace):
    headrace.file("n,x\n12.50,a\n9,b\n100,c\n12.5,d\n", "n.csv")
    for sql, answer in {
        "select n from 'n.csv' order by n": "9 12.5 12.50 100",
        "select min(n), max(n), count(distinct n) from 'n.csv'": "9,100,4",
        "select x from 'n.csv' where n = 12.5": "a d",
        "select x from 'n.csv' where n = '12.5'": "d",
    }.items():
        assert headrace.command("query", sql).stdout.splitlines()[1:] == answer.split()


def test_a_long_decimal_is_not_rounded_by_a_cast_to_decimal(headrace):
    headrace.file("d\n12345678901234567890.5\n", "d.csv")
    result = headrace.command("query", "select cast(d as decimal(38,1)) from 'd.csv'", expect=1)
    assert "too many digits" in result.stderr


def test_decimals_are_exact(headrace):
    chance = random.Random(1)
    rows = [[Decimal(chance.randint(-99999, 99999)).scaleb(-2) for _ in "abc"] for _ in range(2000)]
    headrace.file("a,b,c\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows), "d.csv")
    lines = headrace.command("query", "select a * b * (1 - c) - a from 'd.csv'").stdout.split("\n")
    assert list(map(Decimal, lines[1:-1])) == [a * b * (1 - c) - a for a, b, c in rows]


FORMS = [
    *(f"{{}} {sign} {{}}" for sign in [*"+-*/%" * 3, "<", "&", "and", "is", "like", "not like"]),
    *["({})", "- {}", "~{}", "abs({})", "cast({} as integer)", "(select {})", "{} /* + */"],
    *["case when {} then {} else {} end", "({} between {} and {})", "{} in ({}, 1)", "{} isnull"],
    *["{} collate nocase", "coalesce({}, {})", "(not {})", "{} -- -\n"],
]
LEAVES = ["a", "t.b", '"a"', "offset", "[like]", "by", "2", "3", "null", "a || 1", "length(x'00')"]


def expression(chance, depth):
    if depth == 0:
        return chance.choice(LEAVES)
    form = chance.choice(FORMS)
    return form.format(*(expression(chance, chance.randrange(depth)) for _ in range(3)))


@pytest.mark.parametrize("seed", range(4))
def test_whole_numbers_give_what_sqlite_gives(headrace, seed):
    chance = random.Random(seed)
    headrace.file("a,b,offset,like,by\n7,-3,2,5,4\n", "t.csv")
    columns = [expression(chance, 5) for _ in range(300)]
    columns = ", ".join(f"{each} as c" for each in columns if "||" not in each or "/" not in each)
    database = sqlite3.connect(":memory:")
    database.execute(
        "create table t(a integer, b integer, offset integer, like integer, by integer)"
    )
    database.execute("insert into t values (7, -3, 2, 5, 4)")
    rest = "t order by -a + b, (a) * 2 limit 1 + 1 offset -1 + 1"
    expected = database.execute(f"select {columns} from {rest}").fetchone()
    database.close()
    answer = headrace.command("query", f"select {columns} from 't.csv' {rest}").stdout
    values = [float(value) if value else None for value in answer.splitlines()[1].split(",")]
    assert values == [None if value is None else float(value) for value in expected]

"""headrace query against DuckDB, on files that pyarrow wrote."""

import csv
import datetime as dt
import io
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from pyarrow import orc
from tables import every_type


@pytest.fixture(scope="module")
def tables():
    draw = random.Random(1)
    rows = range(20_000)
    start = dt.datetime(2024, 1, 1)
    orders = {
        "id": [2**60 + n for n in rows],
        "customer": [draw.choice([None, *range(60)]) for _ in rows],
        "price": pa.array(
            [Decimal(draw.randrange(-999, 99999)) / 100 for _ in rows], pa.decimal128(20, 2)
        ),
        "long": pa.array(
            [Decimal(draw.randrange(-(10**24), 10**24)) / 10**22 for _ in rows],
            pa.decimal128(30, 22),
        ),
        "day": [start.date() + dt.timedelta(draw.randrange(400)) for _ in rows],
        "made": [start + dt.timedelta(milliseconds=250 * draw.randrange(9999)) for _ in rows],
    }
    people = {"id": list(range(50)), "name": [f'Zoë, "{n % 17}"' for n in range(50)]}
    return {"orders": pa.table(orders), "people": pa.table(people)}


def like(text, value):
    """Headrace's text as the type of DuckDB's value."""
    if value is None:
        return text or None
    return getattr(type(value), "fromisoformat", type(value))(text)


@pytest.mark.parametrize(
    "sql",
    [
        "select * from {orders} order by id",
        "select long from {orders} where long > -2.5 and long < 11 order by long desc",
        "select id from {orders} where price between 9.99 and 100.1 order by price, id",
        "select customer, count(*), sum(price), min(day), max(price) from {orders}"
        " group by 1 having max(price) > 995 order by 1 nulls first",
        "select id, made from {orders} where made <= '2024-01-01 00:05:00' order by made, id",
        "select name, count(*), count(distinct day) from {orders} o"
        " left join {people} p on p.id = o.customer group by 1 order by 1 nulls last",
        "select a.id, b.long from {orders} a join {orders} b on a.price = b.price"
        " where a.id < b.id order by 1, 2",
        "select id, sum(price) over (partition by customer order by id rows 3 preceding)"
        " from {orders}"
        " where customer in (select id from {people} where id < 5) order by id",
    ],
)
def test_answers_as_duckdb_does(headrace, tables, sql):
    peer = duckdb.connect()
    for name, table in tables.items():
        orc.write_table(table, headrace.folder / f"{name}.orc")
        peer.register(name, table)
    expected = peer.execute(sql.format(orders="orders", people="people")).fetchall()
    answer = headrace.command("query", sql.format(orders="'orders.orc'", people="'people.orc'"))
    rows = list(csv.reader(io.StringIO(answer.stdout)))[1:]
    assert expected
    for row, values in zip(rows, expected, strict=True):
        assert tuple(map(like, row, values)) == values


def test_selecting_every_type_changes_no_value(headrace):
    orc.write_table(every_type(without=["time"]), headrace.folder / "all.orc")
    converted = headrace.command("convert", "all.orc", "-", "--to", "csv").stdout
    selected = headrace.command("query", "select * from 'all.orc'").stdout
    assert list(csv.reader(io.StringIO(selected))) == list(csv.reader(io.StringIO(converted)))

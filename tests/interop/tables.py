"""Tables of every type, with nulls and extremes, for the record formats' tests."""

import datetime as dt
import math
from decimal import Decimal

import pyarrow as pa

TIMES = [
    dt.datetime(2024, 2, 29, 12, 34, 56, 789000),
    dt.datetime(1969, 12, 31, 23, 59, 58, 1000),
    dt.datetime(1970, 1, 1),
    dt.datetime(2200, 1, 1),
]
POINT = pa.struct([("x", pa.int64()), ("label", pa.string())])

# Each column is a type and some values, to which a null is added.
SCALARS = {
    "boolean": (pa.bool_(), [True, False, True]),
    "int8": (pa.int8(), [0, -128, 127]),
    "int16": (pa.int16(), [0, -32768, 32767]),
    "int32": (pa.int32(), [0, -(2**31), 2**31 - 1, 7]),
    "int64": (pa.int64(), [0, -(2**63), 2**63 - 1, -1]),
    "float": (pa.float32(), [0.5, -0.0, 2.0**100, math.inf]),
    "double": (pa.float64(), [0.1, 5e-324, 1.7976931348623157e308, -math.inf]),
    "small_decimal": (pa.decimal128(9, 2), [Decimal("1234567.89"), Decimal("-0.01")]),
    "medium_decimal": (pa.decimal128(18, 0), [Decimal(10**18 - 1), Decimal(0)]),
    "large_decimal": (pa.decimal128(38, 10), [Decimal("-" + "9" * 28 + "." + "9" * 10)]),
    "date": (pa.date32(), [dt.date(1, 1, 1), dt.date(1582, 10, 10), dt.date(9999, 12, 31)]),
    "time": (pa.time64("us"), [dt.time(0), dt.time(23, 59, 59, 999999)]),
    "timestamp_ms": (pa.timestamp("ms"), TIMES),
    "timestamp_us": (pa.timestamp("us"), TIMES),
    "timestamp_ns": (pa.timestamp("ns"), TIMES),
    "instant": (pa.timestamp("us", "UTC"), [each.replace(tzinfo=dt.UTC) for each in TIMES]),
    "string": (pa.string(), ["", "plain", 'a,"b"\n\t\\', "Zürich 日本 😀", "x" * 300]),
    "binary": (pa.binary(), [b"", bytes(range(256)), b"\xff\x00"]),
}
NESTED = {
    "list": (pa.list_(pa.int32()), [[], [1, None, 3], [4]]),
    "map": (pa.map_(pa.string(), pa.int64()), [[], [("a", 1), ("b", None)]]),
    "struct": (POINT, [{"x": 1, "label": "a"}, {"x": None, "label": None}]),
    "list_of_lists": (pa.list_(pa.list_(pa.string())), [[["a"], [], None, [None, "b"]], []]),
    "list_of_structs": (pa.list_(POINT), [[{"x": 1, "label": None}, None], []]),
    "map_of_lists": (pa.map_(pa.string(), pa.list_(POINT)), [[("k", [{"x": 2, "label": "z"}])]]),
}


def every_type(rows=1000, without=(), nested=True):
    """Each column cycles through its values and a null."""
    columns = SCALARS | (NESTED if nested else {})
    return pa.table(
        {
            name: pa.array([[*values, None][row % (len(values) + 1)] for row in range(rows)], kind)
            for name, (kind, values) in columns.items()
            if name not in without
        }
    )


def assert_same_values(actual, expected):
    """The same columns and values, allowing for a wider type or a finer unit."""
    assert actual.column_names == expected.column_names
    for name in expected.column_names:
        assert actual[name].to_pylist() == expected[name].to_pylist(), name

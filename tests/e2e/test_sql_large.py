"""PutDatabaseRecord stages a large FlowFile while it is still reading it."""

import sqlite3

import pytest

from harness import published_files
from sql_flows import loading, offer


@pytest.mark.parametrize("ending", ["plain", "widens", "breaks"])
def test_a_large_file_goes_in_once_or_not_at_all_however_it_ends(headrace, ending):
    db = sqlite3.connect(headrace.folder / "test.db", isolation_level=None)
    db.execute("create table t (id real)")
    count, padding = 44_000, "x" * 1000
    lines = "".join(f'{{"id":{i},"other":"{padding}"}},\n' for i in range(count))
    last = {"plain": '{"id":-1},7]', "widens": '{"id":-0.5},7]', "breaks": '{"id":'}[ending]
    offer(headrace, [{"id": -2}], "a.jsonl")
    offer(headrace, f"[7,{lines}{last}", "b.json")
    offer(headrace, [{"id": -3}], "c.jsonl")
    headrace.run_once(
        loading("sqlite:test.db", "t", extra_columns="ignore", commit={"count": 10_000})
    )
    failed = [path.stat().st_size for path in published_files(headrace.folder / "bad")]
    expected = 2 if ending == "breaks" else count + 3
    assert db.execute("select count(*), count(distinct id) from t").fetchone() == (expected,) * 2
    db.close()
    assert [size > len(lines) for size in failed] == ([True] if ending == "breaks" else [False] * 2)
    assert [path for path in (headrace.data / "lots").rglob("*") if path.is_file()] == []

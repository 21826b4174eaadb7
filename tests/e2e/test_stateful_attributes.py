"""UpdateAttribute with `stateful`, and getStateValue."""

import json

from harness import published_lines

COUNT = "${getStateValue('n'):plus(1)}"
SHOW = "select '${n} ${before}' i from flowfile"


def flow(count, **update):
    steps = {
        "source": {"type": "GenerateFlowFile", "text": '{"i":${sequence}}', "count": count},
        "update": {"type": "UpdateAttribute", "from": "source", "stateful": True, "tasks": 1},
        "show": {"type": "QueryRecord", "from": "update", "queries": {"both": SHOW}},
        "store": {"type": "PutRollingFile", "from": "show.both", "directory": "out"},
        "failed": {"type": "PutRollingFile", "from": "update.failure", "directory": "failed"},
    }
    steps["update"] |= update
    return json.dumps({"flows": {"f": steps}})


def lines(headrace, name="out"):
    return [str(json.loads(line)["i"]) for line in published_lines(headrace.folder / name) if line]


def test_a_count_goes_on_after_a_restart(headrace):
    update = {"set": {"n": COUNT, "before": "${getStateValue('n')}"}, "initial_value": "10"}
    headrace.run_once(flow(5000, **update))
    headrace.run_once(flow(5005, **update))
    found = lines(headrace)
    assert len(found) > 5000
    assert sorted(found) == sorted(f"{n + 1} {n}" for n in range(10, 10 + len(found)))


def test_a_failure_leaves_the_state_alone(headrace):
    headrace.run_once(flow(6, set={"n": COUNT, "before": "${sequence:divide(${sequence:mod(2)})}"}))
    assert lines(headrace) == ["1 1", "2 3", "3 5"]
    assert lines(headrace, "failed") == ["0", "2", "4"]


def test_a_name_that_is_not_set_is_a_failure(headrace):
    headrace.run_once(flow(1, set={"m": COUNT}))
    assert lines(headrace, "failed") == ["0"]


def test_it_needs_one_task(headrace):
    headrace.file(flow(1, set={"n": COUNT}, tasks=2), "flow.yaml")
    assert "tasks: 1" in headrace.command("check", "flow.yaml", expect=1).stderr

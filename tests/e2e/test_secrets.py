"""A secret that a running flow uses is masked wherever a person could see it."""

import json
import os

from harness import wait_until

FLOW = """
secrets: {token: {env: TOKEN}}
flows:
  f:
    make: {type: GenerateFlowFile, text: hello, limit: 1, attributes: {key: "#{token}"}}
    log: {type: LogAttribute, from: make}
    stuck: {type: PutRollingFile, from: make, directory: "a-file/#{token}"}
    dead: {type: PutRollingFile, from: make, directory: "out/${key:format('yyyy')}"}
"""


def test_a_secret_is_masked_in_the_log_the_status_and_dead_letters(headrace):
    (headrace.folder / "a-file").touch()
    instance = headrace.start(FLOW, env=os.environ | {"TOKEN": "hunter2"})
    assert "a-file/***" in wait_until(lambda: instance.processor("stuck")["problem"])
    [letter] = wait_until(instance.dead_letters)
    status = json.dumps(instance.status())
    instance.stop()
    shown = instance.command("dead-letters", "show", letter["id"]).stdout
    assert "***" in shown
    assert "hunter2" not in shown + status + json.dumps(letter) + instance.log

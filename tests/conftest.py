import pytest

from harness import Headrace


@pytest.fixture
def headrace(tmp_path):
    """The program, working in `tmp_path`. Whatever it started is ended after the test."""
    with Headrace(tmp_path) as program:
        yield program

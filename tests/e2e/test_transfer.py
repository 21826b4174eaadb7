"""GetFile, ListFiles, FetchFile and PutFile on local folders."""

import json
import os
import random

import pytest

from harness import published_files, wait_until


def place(path, content=b"x"):
    """A file that is old enough to be taken."""
    path.parent.mkdir(parents=True, exist_ok=True)
    hidden = path.with_name("." + path.name)
    hidden.write_bytes(content)
    os.utime(hidden, (1_700_000_000, 1_700_000_000 + len(content)))
    hidden.rename(path)


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def letters(headrace):
    listed = headrace.command("dead-letters", "list", "--json", "--data", headrace.data)
    return json.loads(listed.stdout)["dead_letters"]


def move(get="", put=""):
    return f"""
    flows:
      f:
        get: {{type: GetFile, directory: in, schedule: 20 ms, {get}}}
        put: {{type: PutFile, from: get, directory: out, subfolder: "${{path}}", {put}}}
    """


@pytest.mark.threads
def test_a_tree_is_moved_and_unfinished_files_stay(headrace, tmp_path):
    moved = {"a.txt": b"a", "empty": b"", "x/y/é b%.bin": bytes(range(256))}
    staying = {".hidden": b"h", "part.tmp": b"t", "_logs/l": b"l"}
    for name, content in (moved | staying).items():
        place(tmp_path / "in" / name, content)
    headrace.run_once(move())
    assert tree(tmp_path / "out") == moved
    assert tree(tmp_path / "in") == staying


def test_one_run_takes_every_file_even_a_new_one(headrace, tmp_path):
    for number in range(1100):
        place(tmp_path / "in" / str(number))
    (tmp_path / "in/new").write_bytes(b"new")
    headrace.run_once("""
    flows:
      f:
        get: {type: GetFile, directory: in, min_age: 500 ms}
        store: {type: PutRollingFile, from: get, directory: out}
    """)
    [stored] = published_files(tmp_path / "out")
    assert stored.read_bytes() == b"x\n" * 1100 + b"new\n"


def test_a_name_that_is_taken(headrace, tmp_path):
    place(tmp_path / "out/a", b"old")
    for conflict, status, result in (
        ("fail", 1, b"old"),
        ("ignore", 0, b"old"),
        ("replace", 0, b"new"),
    ):
        place(tmp_path / "in/a", b"new")
        headrace.run_once(move(put=f"conflict: {conflict}"), expect=status)
        assert tree(tmp_path / "out") == {"a": result}
    [letter] = letters(headrace)
    assert "out/a exists" in letter["cause"]


def test_listed_files_come_once_for_each_version(headrace, tmp_path):
    flow = """
    flows:
      f:
        list: {type: ListFiles, directory: in, names: '.*\\.log'}
        fetch: {type: FetchFile, from: list, directory: in}
        store: {type: PutRollingFile, from: fetch, directory: out}
    """
    place(tmp_path / "in/d/a.log", b"second")
    place(tmp_path / "in/a.txt")
    headrace.run_once(flow)
    place(tmp_path / "in/older.log", b"1")
    headrace.run_once(flow)
    place(tmp_path / "in/d/a.log", b"changed")
    headrace.run_once(flow)
    headrace.run_once(flow)
    stored = [path.read_bytes() for path in published_files(tmp_path / "out")]
    assert stored == [b"second\n", b"1\n", b"changed\n"]


def test_an_attribute_cannot_leave_the_directory(headrace, tmp_path):
    place(tmp_path / "secret")
    place(tmp_path / "in/there")
    headrace.run_once(
        """
    flows:
      f:
        make:
          type: GenerateFlowFile
          attributes: {path: .., filename: secret, up: ../up}
        fetch: {type: FetchFile, from: make, directory: in, remove: true}
        absent: {type: FetchFile, from: make, directory: in, file: "/${filename}"}
        put: {type: PutFile, from: [make, fetch, absent], directory: out/x, subfolder: "${path}"}
        named: {type: PutFile, from: make, directory: named, filename: "${up}"}
    """,
        expect=1,
    )
    causes = {letter["processor"]: letter["cause"] for letter in letters(headrace)}
    assert "could lead out" in causes["fetch"] and "could lead out" in causes["put"]
    assert "in/secret: No such file" in causes["absent"]
    assert list(tree(tmp_path / "named")) == ["..%2Fup"]
    assert (tmp_path / "secret").exists() and not (tmp_path / "out").exists()


def test_a_trial_removes_no_input_outside_its_folder(headrace, tmp_path):
    place(tmp_path / "in/a")
    headrace.run_once(move(), "--local", "trial")
    assert tree(tmp_path / "in") == tree(tmp_path / "out") == {"a": b"x"}


def test_the_data_folder_is_never_input(headrace, tmp_path):
    place(tmp_path / "in/a")
    headrace.data = tmp_path / "in/data"
    headrace.run_once(move(get="min_age: 0"))
    assert tree(tmp_path / "out") == {"a": b"x"}


def test_a_link_to_itself_holds_up_no_file(headrace, tmp_path):
    place(tmp_path / "in/z")
    (tmp_path / "in/circle").symlink_to("circle")
    (tmp_path / "in/through").symlink_to("z/below")
    headrace.run_once(move())
    assert tree(tmp_path / "out") == {"z": b"x"}


def test_a_missing_directory_is_waited_for(headrace, tmp_path):
    instance = headrace.start(move())
    instance.wait_for_log("in/: No such file")
    place(tmp_path / "in/a")
    wait_until((tmp_path / "out/a").exists)


def test_small_and_large_files_arrive_once_across_kills(headrace, tmp_path):
    rng = random.Random(1)
    files = {}
    for turn in range(6):
        instance = headrace.start(move(put='filename: "${filename}-${uuid}"'))
        for number in range(10):
            size = 17 << 20 if (turn % 3, number) == (0, 0) else rng.randrange(5000)
            name = f"{turn}{number}"
            place(tmp_path / "in" / name, files.setdefault(name, rng.randbytes(size)))
        wait_until(lambda: len(os.listdir(tmp_path / "in")) < 10)
        instance.kill()
    headrace.run_once(move(put='filename: "${filename}-${uuid}"'))
    arrived = tree(tmp_path / "out")
    assert sorted(name[:2] for name in arrived) == sorted(files)
    assert all(content == files[name[:2]] for name, content in arrived.items())
    assert sum(map(len, tree(headrace.data).values())) < 8 << 20

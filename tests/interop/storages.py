"""What must hold on every remote storage. test_s3.py and test_hdfs.py each supply a `store`: an
empty folder, reached through proxies, with

url                the folder's location
files()            each path below it with its contents, as the server's own client reads them
put(files)         the reverse
control, data      the proxies that carry requests about names, and file contents
publishing         bytes that mark the request that publishes a file
"""

import os
import random
import signal
import subprocess

import pytest

from harness import BINARY, TIMEOUT, connect, free_port, wait_until

ODD_FILES = {
    "day=2026-03-01/a b.txt": b"blank",
    "day=2026-03-01/a+b.txt": b"plus",
    "100%/%41%2F.txt": b"percent",
    "données/日本語 😀.txt": b"non-ASCII",
    "what?&#;~'<(x)>*,@$.txt": b"punctuation",
    "empty": b"",
}
LARGE = random.Random(1).randbytes(20_000_000)  # three of S3's parts


def write_tree(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    return folder


def read_tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def start_copy(*operands):
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    return subprocess.Popen([BINARY, "cp", *operands], **pipes)


class AnyStorage:
    def test_odd_names_are_written_as_they_are(self, headrace, store, tmp_path):
        headrace.command("cp", "-r", write_tree(tmp_path / "in", ODD_FILES), f"{store.url}/new")
        assert store.files() == {f"new/{name}": data for name, data in ODD_FILES.items()}

    def test_odd_names_are_listed_and_read_as_they_are(self, headrace, store, tmp_path):
        store.put(ODD_FILES)
        listed = headrace.command("ls", "-r", store.url).stdout.splitlines()
        assert listed == sorted([*ODD_FILES, "day=2026-03-01/", "100%/", "données/"])
        headrace.command("cp", "-r", store.url, "out")
        assert read_tree(tmp_path / "out") == ODD_FILES

    def test_a_large_file_streams_both_ways(self, headrace, store):
        headrace.command("cp", "-", f"{store.url}/large", input=LARGE, text=False)
        assert store.files() == {"large": LARGE}
        assert headrace.command("cp", f"{store.url}/large", "-", text=False).stdout == LARGE
        size, _, _ = headrace.command("ls", "-l", store.url).stdout.split()
        assert int(size) == len(LARGE)

    def test_a_listing_goes_on_past_its_first_page(self, headrace, store):
        names = [f"a+b {number:04}" for number in range(store.page_size + 5)]
        store.put(dict.fromkeys(names, b""))
        assert headrace.command("ls", store.url).stdout.splitlines() == names
        assert store.control.connections == 1

    def test_a_file_is_replaced_only_when_asked(self, headrace, store):
        store.put({"file": b"old"})
        refused = headrace.command("cp", "-", f"{store.url}/file", input="new", expect=1)
        assert "--force" in refused.stderr
        assert store.files() == {"file": b"old"}
        headrace.command("cp", "-f", "-", f"{store.url}/file", input="new")
        assert store.files() == {"file": b"new"}

    def test_a_file_that_appears_meanwhile_is_not_replaced(self, store):
        with start_copy("-", f"{store.url}/file") as copy:
            copy.stdin.write(LARGE)
            store.put({"file": b"theirs"})
            assert b"exists" in copy.communicate(timeout=TIMEOUT)[1]
        assert store.files() == {"file": b"theirs"}

    def test_an_interrupted_copy_leaves_nothing(self, store):
        with start_copy("-", f"{store.url}/file") as copy:
            copy.stdin.write(LARGE)
            copy.send_signal(signal.SIGINT)
            assert copy.wait(TIMEOUT) == -signal.SIGINT
        assert store.files() == {}

    @pytest.mark.parametrize("options", [[], ["--force"]])
    def test_losing_the_reply_to_publishing_does_no_harm(self, headrace, store, options):
        store.control.drop_reply(to=store.publishing)
        headrace.command("cp", *options, "-", f"{store.url}/file", input="once")
        assert store.control.faults == 1
        assert store.files() == {"file": b"once"}

    def test_a_cut_upload_is_whole_or_absent(self, headrace, store):
        store.data.cut(after=len(LARGE) // 2)
        copy = headrace.command("cp", "-", f"{store.url}/f", input=LARGE, text=False, expect=None)
        assert store.data.faults == 1
        assert store.files() == ({"f": LARGE} if copy.returncode == 0 else {})

    def test_a_cut_download_resumes(self, headrace, store):
        store.put({"large": LARGE})
        store.data.cut(after=len(LARGE) // 2, side="reply")
        assert headrace.command("cp", f"{store.url}/large", "-", text=False).stdout == LARGE
        assert store.data.faults == 1

    def test_a_file_replaced_during_a_download_is_not_spliced(self, store):
        store.put({"large": LARGE})
        with start_copy(f"{store.url}/large", "-") as copy:
            copy.stdout.read(1)
            store.put({"large": LARGE[::-1]})
            assert b"replaced" in copy.communicate(timeout=TIMEOUT)[1]
            assert copy.returncode == 1

    def test_a_silent_server_is_given_up(self, headrace, store, monkeypatch):
        monkeypatch.setenv("HEADRACE_HTTP_TIMEOUT", "300 ms")
        store.control.stall()
        assert "was silent for" in headrace.command("ls", store.url, expect=1).stderr

    def test_a_missing_file_is_named(self, headrace, store):
        assert f"{store.url}/no" in headrace.command("cp", f"{store.url}/no", "x", expect=1).stderr

    def test_files_are_put_and_got_by_flows(self, headrace, store, tmp_path):
        def move(source, target):
            get = f"{{type: GetFile, directory: '{source}', min_age: 0, recursive: true}}"
            put = f"{{type: PutFile, from: get, directory: '{target}', subfolder: '${{path}}'}}"
            headrace.run_once(f"flows:\n  move:\n    get: {get}\n    put: {put}\n")

        move(write_tree(tmp_path / "in", ODD_FILES), store.url)
        assert store.files() == ODD_FILES
        move(store.url, tmp_path / "out")
        assert read_tree(tmp_path / "out") == ODD_FILES
        assert store.files() == {}

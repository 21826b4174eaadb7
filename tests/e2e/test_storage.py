"""cp and ls on local files, and on stand-ins for servers that misbehave. tests/interop has the real
servers."""

import contextlib
import http.server
import json
import os
import pty
import signal
import subprocess
import threading

import pytest

from harness import BINARY, TIMEOUT, wait_until


@contextlib.contextmanager
def stand_in(answer):
    """Serves `answer(request)`: a status, a body and any headers. Gives its HOST:PORT."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, body, *headers = answer(self)
            self.send_response(status)
            for name, value in [("Content-Length", len(body.encode())), *headers]:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body.encode())

        do_HEAD = do_PUT = do_POST = do_DELETE = do_CONNECT = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "in/sub/empty").mkdir(parents=True)
    (tmp_path / "in/a").write_text("one")
    (tmp_path / "in/sub/b\x1b").write_text("two")
    return "a\nsub/\nsub/b\\x1b\nsub/empty/\n"


@pytest.mark.threads
def test_a_folder_is_copied_as_cp_does(headrace, tree):
    assert "-r" in headrace.command("cp", "in", "out", expect=1).stderr
    headrace.command("cp", "-r", "in", "out")
    assert headrace.command("ls", "-r", "out").stdout == tree
    headrace.command("cp", "-r", "in/", "in/a", "deep/er/")
    assert headrace.command("ls", "deep/er", "in/a").stdout == "deep/er/a\ndeep/er/in/\nin/a\n"
    headrace.command("cp", "-r", "in", "in/sub")
    assert headrace.command("ls", "-r", "in/sub/in").stdout == tree
    assert headrace.command("cp", "in/a", "in/sub/b\x1b", "-").stdout == "onetwo"


def test_a_conflict_is_refused_before_anything_is_written(headrace, tree, tmp_path):
    headrace.command("cp", "-", "out/sub/b\x1b", input="mine")
    assert "--force" in headrace.command("cp", "-r", "in/.", "out", expect=1).stderr
    assert "both" in headrace.command("cp", "-f", "in/a", "./in/a", "out", expect=1).stderr
    assert os.listdir(tmp_path / "out") == ["sub"]


def test_permissions_and_links_are_kept(headrace, tree, tmp_path):
    (tmp_path / "in/a").chmod(0o600)
    headrace.command("cp", "in/a", "private")
    (tmp_path / "link").symlink_to("private")
    headrace.command("cp", "-f", "-", "link", input="new")
    assert (tmp_path / "private").read_text() == "new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_remote_locations_follow_local_and_map(headrace, tree, tmp_path):
    headrace.command("cp", "--local", "trial", "in/a", "s3://bucket/k/")
    headrace.command("cp", "--local", "trial", "s3a://bucket/k/a", "hdfs://nn/logs/b")
    assert (tmp_path / "trial/hdfs/logs/b").read_text() == "one"
    assert headrace.command("ls", "-r", "--map", "hdfs://nn/x=in", "hdfs://nn/x").stdout == tree


def test_convert_and_query_follow_local(headrace):
    local = ["--local", "trial"]
    headrace.command("convert", *local, "--from", "csv", "-", "s3://b/k/a.orc", input="n\n7\n")
    headrace.command("convert", *local, "s3://b/k/a.orc", "hdfs:///a.jsonl")
    assert headrace.command("query", *local, "select n from 'hdfs:///a.jsonl'").stdout == "n\n7\n"


def test_a_terminal_sees_progress_and_an_interruption_leaves_nothing(headrace, tree, tmp_path):
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    (tmp_path / "out").mkdir()
    command = [BINARY, "cp", "/dev/stdin", "in/a", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stderr=terminal) as copy:

        def drawn():
            os.write(copy.stdin.fileno(), b"x")
            with contextlib.suppress(BlockingIOError):
                return b"MB/s" in os.read(screen, 1000)

        wait_until(drawn)
        assert len(os.listdir(tmp_path / "out")) == 1
        copy.terminate()
        assert copy.wait(TIMEOUT) == -signal.SIGTERM
    os.close(screen)
    os.close(terminal)
    assert os.listdir(tmp_path / "out") == []


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("s3://key:hunter2@bucket/a", "cannot hold a user"),
        ("s3a://key:hunter2/more@bucket/a", "cannot hold a user"),
        ("s3://127.0.0.1:9000/a", "AWS_ENDPOINT_URL"),
        ("s3://bucket/a", "no credentials"),
        ("hdfs://nn/a/../b", '".."'),
        ("hdfs:///a", "fs.defaultFS"),
        ("hdfs://nn:8020/a", "--map hdfs://nn:8020=webhdfs://"),
        ("gs://bucket/a", "gs storage is not supported"),
    ],
)
def test_a_location_out_of_reach_says_why(headrace, location, cause):
    message = headrace.command("ls", location, expect=1).stderr
    assert cause in message
    assert "hunter2" not in message


A_FILE = json.dumps({"FileStatus": {"type": "FILE", "length": 5, "fileId": 7}})


def site(settings):
    rows = (f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items())
    return f"<configuration>{''.join(rows)}</configuration>"


SAVED_BY_HAND = """<?xml version="1.0"?>\r
<?xml-stylesheet type="text/xsl" href="configuration.xsl"?>\r
<!-- d\xe9j\xe0 vu <property> -->\r
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">\r
  <property><value> hdfs://nn </value><name>\r\n fs.default.name\r\n</name></property>\r
  <property><name>web</name><value><![CDATA[${env.WEB}]]></value><final>true</final></property>\r
  <xi:include href="more.xml"/><xi:include href="absent.xml"><xi:fallback/></xi:include>\r
</configuration>"""


def test_hadoop_settings_are_read_as_people_save_them(headrace, tmp_path, monkeypatch):
    (tmp_path / "core-site.xml").write_bytes(b"\xef\xbb\xbf" + SAVED_BY_HAND.encode("latin-1"))
    headrace.file(site({"dfs.namenode.http-address": "${web}"}), "more.xml")
    headrace.file(site({"web": "127.0.0.1:0"}), "hdfs-site.xml")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    with stand_in(lambda request: (200, A_FILE)) as address:
        monkeypatch.setenv("WEB", address)
        headrace.command("ls", "hdfs:///file", "hdfs://NN:8020/file")
        port = address.partition(":")[2]
        federated = {
            "dfs.namenode.rpc-address.logs": "127.0.0.1:9000",
            "dfs.namenode.http-address.logs": f"0.0.0.0:{port}",
        }
        headrace.file(site(federated), "hdfs-site.xml")
        headrace.command("ls", "hdfs://logs/file", "hdfs://127.0.0.1:9000/file")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "secret">]>' + site({"fs.defaultFS": "&e;"}), "ntity"),
        ('<configuration><xi:include href="core-site.xml"/></configuration>', "include itself"),
        ("<configuration>\n<property></configuration>", "line 2"),
    ],
)
def test_bad_hadoop_settings_are_named(headrace, tmp_path, monkeypatch, text, cause):
    headrace.file("hdfs://hunter2", "secret")
    headrace.file(text, "core-site.xml")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    message = headrace.command("ls", "hdfs:///", expect=1).stderr
    assert "core-site.xml" in message
    assert cause in message
    assert "hunter2" not in message


def test_a_data_nodes_token_reaches_no_message(headrace):
    def answer(request):
        if "GETFILESTATUS" in request.path:
            return 200, A_FILE
        if "op=OPEN" in request.path:
            return 307, "", ("Location", f"http://{address}/data?delegation=hunter2")
        failure = {"exception": "IOException", "message": f"failed: {request.path}"}
        return 403, json.dumps({"RemoteException": failure})

    with stand_in(answer) as address:
        message = headrace.command("cp", f"webhdfs://{address}/file", "-", expect=1).stderr
    assert "cannot read webhdfs://" in message
    assert "hunter2" not in message


@pytest.fixture
def aws(monkeypatch):
    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
        monkeypatch.setenv(name, "test")
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    return monkeypatch


def listing(*keys):
    rows = (f"<CommonPrefixes><Prefix>{key}</Prefix></CommonPrefixes>" for key in keys)
    return f"<ListBucketResult>{''.join(rows)}</ListBucketResult>"


def test_a_proxy_is_used_for_all_but_loopback(headrace, aws):
    asked = []
    with (
        stand_in(lambda request: asked.append(request.path) or (200, listing("far/"))) as proxy,
        stand_in(lambda request: (200, listing("near/"))) as server,
    ):
        aws.setenv("http_proxy", f"http://{proxy}")
        aws.setenv("AWS_ENDPOINT_URL", f"http://{server}")
        assert headrace.command("ls", "s3://bucket").stdout == "near/\n"
        aws.setenv("AWS_ENDPOINT_URL", "http://s3.invalid")
        assert headrace.command("ls", "s3://bucket").stdout == "far/\n"
    assert asked[0].startswith("http://s3.invalid/bucket/?")


def test_a_key_cannot_climb_out_of_the_target(headrace, aws, tmp_path):
    with stand_in(lambda request: (200, listing("../", "fine/"))) as server:
        aws.setenv("AWS_ENDPOINT_URL", f"http://{server}")
        refused = headrace.command("cp", "-r", "s3://bucket", "out", expect=1)
    assert 'has an empty, "." or ".." part' in refused.stderr
    assert os.listdir(tmp_path) == []


def test_a_key_that_is_no_path_holds_up_no_other(headrace, aws):
    page = listing("/").replace("<Common", "<Contents><Key>fine</Key></Contents><Common")
    flow = """flows: {f: {
        list: {type: ListFiles, directory: "s3://bucket"},
        log: {type: LogAttribute, from: list}}}"""
    with stand_in(lambda request: (200, page)) as server:
        aws.setenv("AWS_ENDPOINT_URL", f"http://{server}")
        log = headrace.run_once(flow).stderr
    assert "rename it; it is passed over" in log
    assert "fine" in log


@pytest.mark.threads
def test_an_error_inside_a_successful_reply_is_an_error(headrace, aws):
    completions = []

    def answer(request):
        if request.command == "POST" and "uploadId" in request.path:
            completions.append(request.headers["If-None-Match"])
            return 200, "\n <Error><Code>InternalError</Code><Message>oops</Message></Error>"
        return {
            "HEAD": (404, ""),
            "GET": (200, listing()),
            "POST": (200, "<Result><UploadId>1</UploadId></Result>"),
        }.get(request.command, (200, "", ("ETag", "1")))

    with stand_in(answer) as server:
        aws.setenv("AWS_ENDPOINT_URL", f"http://{server}")
        assert "oops" in headrace.command("cp", "-", "s3://b/k", input="x", expect=1).stderr
    assert completions == ["*"] * 5

"""Debian's PostgreSQL and MariaDB, each with TLS, a database `test` and a user `app`."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

from harness import ROOT, free_port
from servers.certificate import Certificate
from servers.process import Server

PASSWORD = "s3cr3t/p@ss"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Database(Server):
    """`certificate` is the server's own, for the names localhost and 127.1."""

    def __init__(self):
        # PostgreSQL will not run as root, and no other user can enter pytest's folders.
        super().__init__(tempfile.mkdtemp(prefix="headrace-database-"))
        self.port = free_port()
        made = Certificate(self.folder, "DNS:localhost,DNS:127.1")
        self.certificate, self.key = made.path, made.key

    def url(self, port=None, host="127.0.0.1", options=""):
        password = quote(PASSWORD, safe="")
        return f"{self.scheme}://app:{password}@{host}:{port or self.port}/test{options}"

    def sql(self, script, database="test"):
        return run(*self.client(database), input=self.preamble + script)

    @contextlib.contextmanager
    def transaction(self, script):
        """Runs `script`, which must print nothing. Yields a list to run before the commit."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(list(map(str, self.client("test"))), **pipes) as client:
            print(f"{self.preamble} begin; {script}; select 1;", file=client.stdin, flush=True)
            assert client.stdout.readline() == "1\n"
            yield (rest := [])
            client.communicate("; ".join([*rest, "commit;"]))
            assert client.returncode == 0

    def rows(self, query):
        """As the database's own client prints them, with NULL for null."""
        return [line.split("\t") for line in self.sql(query).split("\n")[:-1]]

    def value(self, query):
        [[value]] = self.rows(query)
        return value

    def ready(self):
        try:
            return self.sql("select 1", self.first_database)
        except AssertionError:
            return False

    def __enter__(self):
        self.start()
        self.sql(self.setup, self.first_database)
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Database):
    scheme, first_database = "postgresql", "postgres"
    setup = f"create user app password '{PASSWORD}'; create database test owner app"
    preamble = "set timezone = 'UTC'; set datestyle = 'ISO'; set client_encoding = 'UTF8';"
    stop_signal = signal.SIGINT

    def __init__(self, *settings):
        super().__init__()
        self.settings = settings
        root = ROOT / "build/unpacked"
        if not (root / "usr/lib/postgresql").exists():
            root = Path("/")
        self.launcher = []
        if os.geteuid() == 0:
            self.launcher = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
            for path in (self.folder, self.key):
                shutil.chown(path, "nobody")
            for part in ("usr/lib/postgresql", "usr/share/postgresql"):
                unused = shutil.ignore_patterns("bitcode", "man")
                shutil.copytree(root / part, self.folder / part, symlinks=True, ignore=unused)
            root = self.folder
        self.programs = max(root.glob("usr/lib/postgresql/*/bin"))
        initdb = [self.programs / "initdb", "-D", "data", "-U", "admin", "--no-sync", "-E", "UTF8"]
        logins = ["--locale=C", "--auth-local=trust", "--auth-host=scram-sha-256"]
        run(*self.launcher, *initdb, *logins, cwd=self.folder)

    def command(self):
        settings = [
            "listen_addresses=127.0.0.1",
            f"port={self.port}",
            f"unix_socket_directories={self.folder}",
            "ssl=on",
            f"ssl_cert_file={self.certificate}",
            f"ssl_key_file={self.key}",
            "dynamic_shared_memory_type=mmap",
            *self.settings,
        ]
        return [*self.launcher, self.programs / "postgres", "-D", "data"] + [
            f"--{setting}" for setting in settings
        ]

    def client(self, database):
        user = "app" if database == "test" else "admin"
        where = ["-h", self.folder, "-p", self.port, "-U", user, database]
        style = ["-XqAt", "-F", "\t", "-P", "null=NULL", "-v", "ON_ERROR_STOP=1"]
        return [self.programs / "psql", *style, *where]


class MariaDB(Database):
    """It is lax by default, as many are: values that do not fit are cut short."""

    scheme, first_database = "mariadb", "mysql"
    preamble = "set time_zone = '+00:00';"
    setup = f"""create database test character set utf8mb4;
                create user app@'127.0.0.1' identified by '{PASSWORD}';
                grant all on test.* to app@'127.0.0.1'"""

    def __init__(self):
        super().__init__()
        self.options = ["--no-defaults", f"--datadir={self.folder}/data", "--skip-name-resolve"]
        self.options += ["--innodb-log-file-size=16M"] + ["--user=root"] * (os.geteuid() == 0)
        plain = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        run("mariadb-install-db", *self.options, *plain)

    def command(self):
        return [
            "/usr/sbin/mariadbd",
            *self.options,
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            f"--ssl-cert={self.certificate}",
            f"--ssl-key={self.key}",
            "--sql-mode=",
            "--default-time-zone=+09:00",
        ]

    def client(self, database):
        client = ["mariadb", "--no-defaults", f"--socket={self.folder}/socket", "-u", "root"]
        style = ["-BNrn", "--default-character-set=utf8mb4"]
        return [*client, *style, database]

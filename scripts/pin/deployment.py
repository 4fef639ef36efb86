"""The release's binary on a database and a store of its own, with a clock in the far future."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

# The first second of 2100. Nothing that is made then has expired on the day that a test runs.
MADE = 4_102_444_800
HEADERS = ["content-type", "content-disposition", "content-range", "etag", "upload-offset", "upload-length"]

Json = dict[str, Any]


def output(*command: str | Path) -> bytes:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def s3(path: str, *flags: str | Path) -> bytes:
    signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "attache:attache-secret"]
    unhashed = ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    url = f"{os.environ['ATTACHE_TEST_S3']}/attache{path}"
    return output("curl", "-fsS", "--noproxy", "*", *signed, *unhashed, *flags, url)


class Deployment:
    """On SQLite and a directory, or if `scaled` on PostgreSQL and S3."""

    def __init__(self, scratch: Path, scaled: bool, now: int) -> None:
        self.root, self.scaled = Path(tempfile.mkdtemp(dir=scratch)), scaled
        self.name = f"pin{uuid.uuid4().hex}"
        self.database = f"{os.environ['ATTACHE_TEST_POSTGRES']}/{self.name}"
        self.address = ""
        self.environment = {
            "ATTACHE_DATA": "data",
            "ATTACHE_FAILPOINTS": "failpoints",
            "ATTACHE_LISTEN": "127.0.0.1:0",
            "ATTACHE_JOB_INTERVAL": "0",
            "ATTACHE_LOG": "off",
        }
        self.arm("clock", str(now - int(time.time())))
        if scaled:
            output("psql", "-Xq", os.environ["ATTACHE_TEST_POSTGRES"], "-c", f"CREATE DATABASE {self.name}")
            self.environment.update(
                ATTACHE_DATABASE=self.database,
                ATTACHE_STORE=f"s3://attache/{self.name}",
                AWS_ENDPOINT_URL=os.environ["ATTACHE_TEST_S3"],
                AWS_ACCESS_KEY_ID="attache",
                AWS_SECRET_ACCESS_KEY="attache-secret",
            )

    def start(self, line: str) -> subprocess.Popen[str]:
        command = [os.path.abspath(os.environ["ATTACHE_BINARY"]), *line.split()]
        return subprocess.Popen(
            command, cwd=self.root, env=self.environment, stdout=subprocess.PIPE, text=True
        )

    def run(self, line: str, status: int = 0) -> str:
        with self.start(line) as process:
            printed = process.communicate()[0]
        assert process.returncode == status, f"{line}: {process.returncode} {printed}"
        return printed

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Ends in a crash, which leaves whatever is held at a failpoint half done."""
        with self.start("serve") as process:
            try:
                assert process.stdout is not None
                self.address = process.stdout.readline().split("http://")[1].split()[0].rstrip(".")
                yield
            finally:
                process.kill()

    def arm(self, point: str, action: str) -> None:
        write(self.root / "draft", action)
        (self.root / "failpoints").mkdir(exist_ok=True)
        (self.root / "draft").rename(self.root / "failpoints" / point)

    def begin(self, request: Json) -> HTTPConnection:
        secret = request.get("secret", (self.root / "data/admin.key").read_text().strip())
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        connection = HTTPConnection(self.address, timeout=60)
        method, path = request["http"].split()
        body = request.get("body", "").encode("latin-1")
        connection.request(method, path, body, headers | request.get("headers", {}))
        return connection

    def send(self, request: Json, status: int) -> Json:
        with closing(self.begin(request)) as connection:
            reply = connection.getresponse()
            body = reply.read()
        assert reply.status == status, f"{request}: {reply.status} {body!r}"
        headers = {name: reply.headers[name] for name in HEADERS if name in reply.headers}
        is_json = body and "json" in headers.get("content-type", "")
        content = {"json": json.loads(body)} if is_json else {"body": body.decode("latin-1")}
        return {"status": status, "headers": headers} | content

    def hold(self, point: str, request: Json) -> HTTPConnection:
        """Leaves the request waiting at the failpoint for good."""
        self.arm(point, "hold")
        connection, deadline = self.begin(request), time.monotonic() + 60
        while not (self.root / f"failpoints/{point}.hits").exists():
            assert time.monotonic() < deadline, f"{request} never reached {point}"
            time.sleep(0.01)
        self.arm(point, "pass")
        return connection

    def sql(self, statement: str, refusal: str = "") -> Json:
        command = ["psql", "-XqAt", "-v", "VERBOSITY=sqlstate", self.database, "-c", statement]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert refusal in done.stderr if refusal else done.returncode == 0, f"{statement}: {done.stderr}"
        return {"sqlstate": refusal} if refusal else {"rows": done.stdout.splitlines()}

    def save(self, fixture: Path) -> None:
        shutil.copytree(self.root / "source", fixture / "source")
        if not self.scaled:
            # The log that a crash leaves is many times the size of the database.
            with closing(sqlite3.connect(self.root / "data/attache.db")) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            shutil.copytree(self.root / "data", fixture / "data")
            return
        dump = output("pg_dump", "--no-owner", "--rows-per-insert=100", self.database).decode()
        # Without its headings, and the commands that only psql reads.
        write(fixture / "dump.sql", re.sub(r"(?m)^--\n-- .*\n--\n\n|^\\.*\n", "", dump))
        listing = s3(f"?list-type=2&prefix={self.name}").decode()
        for key in re.findall(f"<Key>{self.name}/(.*?)</Key>", listing):
            write(fixture / "bucket" / key, s3(f"/{self.name}/{key}"))

    def load(self, fixture: Path) -> None:
        shutil.copytree(fixture, self.root, dirs_exist_ok=True)
        if (fixture / "dump.sql").exists():
            output("psql", "-Xq", "-v", "ON_ERROR_STOP=1", self.database, "-f", fixture / "dump.sql")
            for path in filter(Path.is_file, (fixture / "bucket").rglob("*")):
                s3(f"/{self.name}/{path.relative_to(fixture / 'bucket')}", "-T", path)
        if (fixture / "backup").exists():
            self.run("restore backup")

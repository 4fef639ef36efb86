"""Runs deploy/nginx.conf with a real nginx: TLS, a path prefix, tus and a large file. Usage: nginx [MIB]"""

import hashlib
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from client import MIB, TENANT, TUS, Client, require
from harness import KEY, serve

PREFIX = "/attache"
RECORD = f"{PREFIX}{TENANT}/records/job/1"
UPLOADS = f"{PREFIX}{TENANT}/uploads"
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}
# What a distribution's own nginx.conf has around the file.
SURROUNDINGS = """
daemon off;
pid nginx.pid;
events {}
http {
    gzip on;
    gzip_types *;
    client_body_temp_path spooled;
    proxy_temp_path spooled;
    fastcgi_temp_path spooled;
    scgi_temp_path spooled;
    uwsgi_temp_path spooled;
    include attache.conf;
}
"""


class Visitor(Client):
    """Comes through nginx, and trusts its certificate alone."""

    def __init__(self, port: int, directory: Path) -> None:
        super().__init__(f"localhost:{port}")
        trust = ssl.create_default_context(cafile=directory / "fullchain.pem")
        self.connection = HTTPSConnection(self.address, timeout=300, context=trust)
        self.again: Callable[[], Visitor] = lambda: Visitor(port, directory)

    def path_of(self, url: str) -> str:
        require(url.startswith(f"https://{self.address}{PREFIX}/v1/"), f"{url} does not lead through nginx")
        return url.removeprefix(f"https://{self.address}")

    def begin(self, method: str, path: str, headers: dict[str, str], some_bytes: bytes) -> None:
        self.connection.putrequest(method, path)
        for name, value in (AUTHORIZED | headers).items():
            self.connection.putheader(name, value)
        self.connection.endheaders(some_bytes)

    def saved(self, upload: str) -> bytes:
        self.json("PATCH", RECORD, {"files": {"saved": [{"upload": upload.split("/")[-1]}]}}).ok()
        return self.send("GET", f"{RECORD}/fields/saved/content").body


def eventually(holds: Callable[[], bool], otherwise: str) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        require(time.monotonic() < deadline, otherwise)
        time.sleep(0.05)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(directory: Path, port: int, upstream: str) -> Iterator[None]:
    """Only addresses and paths differ from the file that is shipped."""
    configuration = (Path(__file__).parent.parent / "deploy/nginx.conf").read_text()
    for shipped, here in {
        "127.0.0.1:7070": upstream,
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/attache": str(directory),
        "/var/log/nginx": str(directory),
    }.items():
        require(shipped in configuration, f"deploy/nginx.conf no longer has {shipped}")
        configuration = configuration.replace(shipped, here)
    (directory / "attache.conf").write_text(configuration)
    (directory / "nginx.conf").write_text(SURROUNDINGS)
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost"
    certify += " -addext subjectAltName=DNS:localhost -keyout privkey.pem -out fullchain.pem"
    subprocess.run(certify.split(), cwd=directory, check=True, capture_output=True)
    with subprocess.Popen(["nginx", "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: process.poll() is not None or is_listening(port), "nginx does not listen")
            require(process.poll() is None, "nginx refuses the configuration")
            # From here on, a request fails if nginx tries to keep its bytes on disk.
            (directory / "spooled").rmdir()
            yield
        finally:
            process.terminate()


def pages_and_urls_keep_the_prefix(visitor: Visitor) -> None:
    for page in ["/", "/elements.js", "/ui/console/main.js", "/docs/", "/openapi.json", "/readyz"]:
        require(visitor.send("GET", PREFIX + page).status == 200, f"{page} is not served")
    for page in [PREFIX, f"{PREFIX}/docs"]:
        location = visitor.send("GET", page).headers["Location"]
        require(location == f"{page}/", f"{page} leads to {location}")
    for page in [f"{PREFIX}/metrics", f"{PREFIX}//%6detrics?a", "/readyz"]:
        visitor.send("GET", page).refused(404)

    record, text = f"{PREFIX}{TENANT}/records/job/a%2F%2Fb%20%C3%A9", b"Plain words. " * 100
    visitor.send("POST", f"{record}/files?name=confidential.txt", text).ok()
    found = visitor.get(f"{record}?links=true")
    require(found["id"] == "a//b é", f"the record's id became {found['id']}")
    link = visitor.path_of(found["fields"]["file"]["files"][0]["url"])
    stranger = {"Authorization": "", "Accept-Encoding": "gzip"}
    require(visitor.send("GET", link, None, stranger).body == text, "a link does not serve its file")
    part = visitor.send("GET", link, None, stranger | {"Range": "bytes=6-10"})
    require((part.status, part.body) == (206, b"words"), f"a range is not served: {part}")
    visitor.send("GET", urlsplit(link).path, None, stranger).refused(401, "unauthorized")


def a_refusal_comes_before_the_body(visitor: Visitor) -> None:
    visitor.begin("POST", f"{RECORD}/files?name=a", {"Content-Length": str(1 << 40)}, b"a")
    answer = visitor.connection.getresponse()
    require(answer.status == 413 and b"file_too_large" in answer.read(), "the refusal is not Attaché's")


def tus_resumes_after_a_cut(visitor: Visitor) -> None:
    content = os.urandom(20 * MIB)
    created = visitor.send("POST", UPLOADS, b"", TUS | {"Upload-Length": str(len(content))})
    upload, cut = visitor.path_of(created.headers["Location"]), visitor.again()

    def offset() -> int:
        return int(visitor.send("HEAD", upload, None, TUS).headers["Upload-Offset"])

    whole = TUS | {"Upload-Offset": "0", "Content-Length": str(len(content))}
    cut.begin("PATCH", upload, whole, content[: 9 * MIB])
    eventually(lambda: offset() == 8 * MIB, "nginx holds back the bytes of an unfinished request")
    cut.connection.close()
    eventually(lambda: offset() > 8 * MIB, "what came before the cut is lost")
    rest = TUS | {"Upload-Offset": str(at := offset()), "X-HTTP-Method-Override": "PATCH"}
    visitor.send("POST", upload, iter([content[at:]]), rest).ok()
    require(visitor.saved(upload) == content, "a resumed upload has the wrong bytes")


def tus_concatenates(visitor: Visitor) -> None:
    partial = TUS | {"Upload-Concat": "partial", "Upload-Length": "3"}
    parts = [visitor.send("POST", UPLOADS, part, partial).headers["Location"] for part in (b"one", b"two")]
    final = visitor.send("POST", UPLOADS, b"", TUS | {"Upload-Concat": "final;" + " ".join(parts * 50)})
    require(visitor.saved(final.headers["Location"]) == b"onetwo" * 50, "the parts were not joined")


def a_large_file_passes_both_ways(visitor: Visitor, mib: int) -> None:
    block, sent = os.urandom(MIB - 8), hashlib.sha256()

    def blocks() -> Iterator[bytes]:
        for number in range(mib):
            sent.update(numbered := number.to_bytes(8) + block)
            yield numbered

    length = {"Content-Length": str(mib * MIB)}
    file = visitor.send("POST", f"{RECORD}/files?name=large", blocks(), length).ok()["items"][0]
    visitor.connection.request("GET", visitor.path_of(file["content_url"]), headers=AUTHORIZED)
    download, received = visitor.connection.getresponse(), hashlib.sha256()
    while chunk := download.read(MIB):
        received.update(chunk)
    require(received.digest() == sent.digest(), "the large file came back changed")


def main(mib: str = "1024") -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        tempfile.TemporaryDirectory() as scratch,
        serve("--public-url", f"https://localhost:{port}{PREFIX}") as server,
        nginx(directory := Path(scratch), port, server.address),
    ):
        for case in [
            pages_and_urls_keep_the_prefix,
            a_refusal_comes_before_the_body,
            tus_resumes_after_a_cut,
            tus_concatenates,
        ]:
            case(Visitor(port, directory))
            print(f"{case.__name__}: yes")
        a_large_file_passes_both_ways(Visitor(port, directory), int(mib))
        print(f"{mib} MiB went up and came back whole, with nothing on nginx's disk.")
        logs = "".join(log.read_text() for log in directory.glob("*.log"))
        require("/files" in logs and "?" not in logs and "confidential" not in logs, "a query was logged")


if __name__ == "__main__":
    main(*sys.argv[1:])

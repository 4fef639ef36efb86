"""The limits of docs/configuration.md that a setting or an option moves, at their defaults where they have one."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from client import FORM, GIB, KIB, MIB, TUS, Reply, form, new_name, require
from harness import KEY
from probe import QUICKLY_SECONDS, Probe
from wire import Wire, declared, endless, head

TIMEOUT_SECONDS = 3
FLAGS = [
    "--import-allow",
    "127.0.0.1/32",
    f"--header-timeout={TIMEOUT_SECONDS}",
    f"--idle-timeout={TIMEOUT_SECONDS}",
]


def file_bytes(probe: Probe) -> None:
    most, path = 5 * GIB, f"{probe.record}/files?name=large"
    probe.refuses(lambda: declared(probe.address, "POST", path, most + 1), 413, "file_too_large")

    def resumable(size: int) -> Reply:
        return probe.send("POST", f"{probe.tenant}/uploads", b"", TUS | {"Upload-Length": str(size)})

    probe.boundary(resumable, most, 413, "file_too_large")

    noise = random.randbytes(MIB - 8)

    def blocks() -> Iterator[bytes]:
        return (number.to_bytes(8) + noise for number in range(most // MIB))

    [file] = probe.send("POST", path, blocks(), {"Content-Length": str(most)}).ok()["items"]
    probe.connection.request("GET", file["content_url"], headers={"Authorization": f"Bearer {KEY}"})
    answer = probe.connection.getresponse()
    require(all(answer.read(MIB) == block for block in blocks()) and not answer.read(), "wrong bytes")


def file_bytes_undeclared(probe: Probe) -> None:
    """Without a length the bytes have to be counted, so a lower limit keeps the refusal apart from the transfer."""
    probe.set("limits.file_bytes", MIB)
    path = f"{probe.record}/files"
    probe.boundary(
        lambda size: probe.send("POST", f"{path}?name=a", [b"x" * size]), MIB, 413, "file_too_large"
    )
    probe.boundary(lambda size: probe.upload_form(path, [new_name(size)]), MIB, 413, "file_too_large")
    probe.refuses(lambda: endless(probe.address, "POST", f"{path}?name=a", b"x" * MIB), 413, "file_too_large")


def quota(probe: Probe) -> None:
    probe.set("quota.bytes", 3 * MIB)
    path = f"{probe.record}/files"
    probe.upload(path, new_name(2 * MIB)).ok()
    probe.refuses(lambda: declared(probe.address, "POST", f"{path}?name=a", GIB), 507, "quota_exceeded")
    probe.refuses(lambda: endless(probe.address, "POST", f"{path}?name=a", b"x" * MIB), 507, "quota_exceeded")
    probe.boundary(lambda size: probe.upload(path, new_name(size)), MIB, 507, "quota_exceeded")


def files_per_request(probe: Probe) -> None:
    path = f"{probe.record}/files"
    probe.boundary(
        lambda count: probe.upload_form(path, map(new_name, [1] * count)), 100, 422, "too_many_files"
    )
    parts = form([new_name(1)]).removesuffix(b"--between-the-parts--\r\n") * 1000
    content_type = f"Content-Type: {FORM['Content-Type']}"
    probe.refuses(lambda: endless(probe.address, "POST", path, parts, content_type), 422, "too_many_files")
    [file] = probe.upload(path, new_name(1)).ok()["items"]

    def copy(count: int) -> Reply:
        return probe.json("PATCH", probe.record, {"files": {"copies": [{"copy": file["id"]}] * count}})

    probe.boundary(copy, 100, 422, "too_many_files")
    probe.refuses(lambda: copy(14_000), 422, "too_many_files")


def files_per_record(probe: Probe) -> None:
    def attach(count: int) -> Reply:
        return probe.upload_form(f"{probe.record}/files", map(new_name, [1] * count))

    for count in [100] * 9 + [99]:
        attach(count).ok()
    probe.boundary(attach, 1, 422, "too_many_files")
    probe.refuses(lambda: attach(1), 422, "too_many_files")
    require(probe.get(probe.record)["fields"]["file"]["count"] == 1000, "a refused file was attached")


def area_rules(probe: Probe) -> None:
    probe.set("files.max_bytes", KIB)
    probe.set("files.accept", ["text/plain"])
    path = f"{probe.area}/documents?name=a.txt"
    probe.boundary(lambda size: probe.send("POST", path, b"x" * size), KIB, 413, "file_too_large")
    probe.refuses(lambda: endless(probe.address, "POST", path, b"x" * MIB), 413, "file_too_large")
    probe.refuses(lambda: probe.send("POST", path, b"%PDF-1.7\n"), 422, "media_type_refused")


@contextmanager
def slow_origin() -> Iterator[str]:
    """Serves `/SECONDS` after that long."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(float(self.path[1:]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nbytes")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as origin:
        threading.Thread(target=origin.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{origin.server_port}"
        finally:
            origin.shutdown()


def save_deadline_and_concurrency(probe: Probe) -> None:
    """Three sources of 1.2 s fit into 2 s only side by side, and a fourth has to wait for its turn."""
    probe.set("save.deadline_seconds", 2)
    with slow_origin() as origin:

        def save(sources: int) -> Reply:
            return probe.json("PATCH", probe.record, {"files": {"a": [{"url": f"{origin}/1.2"}] * sources}})

        save(3).ok()
        probe.refuses(partial(save, 4), 504, "save_deadline", after=2)


def timeouts(probe: Probe) -> None:
    request = head("POST", f"{probe.record}/files?name=a", "Content-Length: 2") + b"ab"
    # In the headers, then in the body.
    for sent in (20, -1):
        slow = Wire(probe.address, request[:sent])
        time.sleep(TIMEOUT_SECONDS - 1)
        slow.send_until_answered([request[sent:]]).ok()
    probe.refuses(
        lambda: Wire(probe.address, request[:-1]).reply(), 408, "client_stalled", after=TIMEOUT_SECONDS
    )
    started = time.perf_counter()
    Wire(probe.address, request[:20]).drain()
    late = time.perf_counter() - started - TIMEOUT_SECONDS
    require(0 <= late < QUICKLY_SECONDS, f"stalled headers were cut off {late:.2f} s from when it was due")
    probe.refusals.append(late)


CASES = [
    file_bytes_undeclared,
    quota,
    files_per_request,
    files_per_record,
    area_rules,
    save_deadline_and_concurrency,
    timeouts,
    file_bytes,
]

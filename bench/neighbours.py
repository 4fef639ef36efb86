"""A quiet tenant beside a noisy one: how much longer its requests take than on an idle server."""

import itertools
import os
import statistics
import subprocess
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from areas import AREA, fill
from harness import KEY, TENANT, Server, s3_flags, seconds, serve
from load import wrk
from load.bodies import KIB, STAMP_BYTES, noise, stamp
from load.machine import program
from load.report import print_table, progress
from stores.services import new_database

QUIET = "/v1/tenants/quiet/records/job"
AUTHORIZATION = {"Authorization": f"Bearer {KEY}"}
MOST_TIMES_IDLE = 10
SECONDS = 6


class Quiet:
    """Downloads, uploads and asks /readyz, one request at a time with a pause after each."""

    def __init__(self, server: Server) -> None:
        self.connection = HTTPConnection(server.address, timeout=60)
        self.content, self.numbers = noise(4 * KIB), itertools.count()
        self.errors: Counter[str] = Counter()
        self.time("POST", f"{QUIET}/kept/files?name=a", self.content)

    def time(self, method: str, path: str, body: bytes | None = None) -> float:
        time.sleep(0.02)
        started = time.perf_counter()
        self.connection.request(method, path, body, AUTHORIZATION)
        answer = self.connection.getresponse()
        content = answer.read()
        if answer.status >= 300 or (path.endswith("content") and content != self.content):
            self.errors[f"{method} {path}: {answer.status}"] += 1
        return (time.perf_counter() - started) * 1000

    def medians(self, goes_on: Callable[[], bool]) -> tuple[float, float]:
        downloads, uploads = [], []
        while goes_on():
            downloads.append(self.time("GET", f"{QUIET}/kept/fields/file/content"))
            uploads.append(self.time("POST", f"{QUIET}/{next(self.numbers)}/files?name=a", self.content))
            self.time("GET", "/readyz")
        return statistics.median(downloads), statistics.median(uploads)

    def for_a_while(self) -> tuple[float, float]:
        end = time.monotonic() + SECONDS
        return self.medians(lambda: time.monotonic() < end)


def purging(server: Server, quiet: Quiet, postgres: str | None) -> tuple[float, float]:
    """From the request until the last file has been detached. The rows have no bytes to retire."""
    server.call("DELETE", f"{AREA}/entries/{fill(server, postgres, 100_000)}")
    before = server.call("GET", AREA)["usage"]["files"]

    def purge() -> None:
        server.call("DELETE", f"{AREA}/bin")
        while server.call("GET", AREA)["usage"]["files"] > before - 100_000:
            time.sleep(1)

    with ThreadPoolExecutor() as pool:
        took = pool.submit(seconds, purge)
        medians = quiet.medians(lambda: not took.done())
        progress(f"the purge took {took.result():.0f} s")
    return medians


def uploading(server: Server, quiet: Quiet, postgres: str | None) -> tuple[float, float]:
    server.call("PATCH", f"{TENANT}/settings", {"quota.bytes": 1 << 40})
    lines = (f"{stamp(str(n)).decode()}{AREA}/documents?path=in&name={n}" for n in range(200_000))
    headers = {**AUTHORIZATION, "Content-Length": str(4 * KIB)}
    job = wrk.Job(
        "upload.lua", server.address, 200, lines, headers, noise(4 * KIB), ("POST", str(STAMP_BYTES))
    )
    medians: list[tuple[float, float]] = []
    [summary] = wrk.run([job], lambda: medians.append(quiet.for_a_while()))
    progress(f"{summary.answers / summary.seconds:.0f} uploads a second")
    return medians[0]


def zipping(server: Server, quiet: Quiet, postgres: str | None) -> tuple[float, float]:
    """Each ZIP has 30,000 documents. Only the first in its order have bytes, more than it gets through."""
    part = b'--B\r\nContent-Disposition: form-data; name="f"; filename="%d"\r\n\r\n%s\r\n'
    real = 1000 if postgres else 30_000
    for start in range(0, real, 100):
        form = b"".join(part % (n, noise(16 * KIB)) for n in range(start, start + 100)) + b"--B--\r\n"
        server.send(
            "POST", f"{AREA}/documents?path=a", form, Content_Type="multipart/form-data; boundary=B"
        ).read()
    if real < 30_000:
        fill(server, postgres, 30_000 - real)
    command = ["curl", "-sf", "--noproxy", "*", "-o", os.devnull, "-H", f"Authorization: Bearer {KEY}"]
    readers = [subprocess.Popen([*command, f"http://{server.address}{AREA}/archive"]) for _ in range(32)]
    try:
        medians = quiet.for_a_while()
        if any(reader.poll() is not None for reader in readers):
            raise RuntimeError("a ZIP failed or ended before the measurement did")
    finally:
        for reader in readers:
            reader.kill()
            reader.wait()
    return medians


NOISES = {"purge": purging, "zips": zipping, "uploads": uploading}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--back-ends", nargs="+", choices=("sqlite", "postgres"), default=["sqlite", "postgres"]
    )
    parser.add_argument("--noises", nargs="+", choices=NOISES, default=list(NOISES))
    options = parser.parse_args()
    program("wrk")
    lines, holds = [], True
    for back_end, name in itertools.product(options.back_ends, options.noises):
        postgres = new_database() if back_end == "postgres" else None
        with serve(*(["--database", postgres, *s3_flags()] if postgres else [])) as server:
            quiet = Quiet(server)
            pairs = list(zip(quiet.for_a_while(), NOISES[name](server, quiet, postgres), strict=True))
        figures = [f"{idle:.1f} to {busy:.1f} ({busy / idle:.1f} ×)" for idle, busy in pairs]
        lines.append([f"{back_end}, {name}", *figures, str(dict(quiet.errors) or "none")])
        progress("; ".join(lines[-1]))
        holds &= not quiet.errors and all(busy < MOST_TIMES_IDLE * idle for idle, busy in pairs)
    print_table(["Beside", "Download, ms", "Upload, ms", "Errors"], lines)
    if not holds:
        raise SystemExit(f"The quiet tenant got an error, or took {MOST_TIMES_IDLE} times as long.")


if __name__ == "__main__":
    main()

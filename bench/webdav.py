"""A drive beside the HTTP API on the same area, and its listings beside `rclone serve webdav`."""

from argparse import Namespace
from base64 import b64encode
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness import TENANT, seconds
from load.bodies import KIB
from load.machine import free_ports, peak_mib, program, scratch_directory
from load.options import rate_options
from load.rates import Rate, medians_in_turn
from load.report import figure, print_table
from load.small_files import StoredFile, download_rate, stock, upload_rate
from stores import attache
from stores.attache import Attache
from stores.store import Store, once_started, running

AREA, DRIVE = f"{TENANT}/areas/drive", "/dav/bench/drive"


class Api(Attache):
    def upload_path(self, key: str) -> str:
        folder, name = key.split("/")
        return f"{AREA}/documents?path={folder}&name={name}"

    def download_path(self, key: str) -> str:
        return str(self.call("GET", f"{AREA}/paths/{key}")["file"]["content_url"])

    def path_from_answer(self, key: str, answer: bytes) -> str:
        return self.download_path(key)


class Drive(Attache):
    upload_method = "PUT"

    def __init__(self, address: str, pid: int) -> None:
        super().__init__(address, pid)
        key = self.headers["Authorization"].removeprefix("Bearer ")
        self.headers = {"Authorization": f"Basic {b64encode(f'bench:{key}'.encode()).decode()}"}
        self.folders: set[str] = set()

    def count(self, folder: str = "") -> int:
        """It is asked before a run, which needs its folder."""
        if folder not in self.folders:
            self.fetch("MKCOL", f"{DRIVE}/{folder}")
            self.folders.add(folder)
        return super().count()

    def upload_path(self, key: str) -> str:
        return f"{DRIVE}/{key}"

    download_path = upload_path


class Rclone(Store):
    def count(self, folder: str) -> int:
        raise NotImplementedError("it is only listed")


def transfers(api: Api, drive: Drive, options: Namespace) -> list[list[str]]:
    lines = []
    for kib in (4, 256):
        size = kib * KIB
        by_id = stock(api, size, 500)
        by_path = [StoredFile(file.key, drive.download_path(file.key)) for file in by_id]
        rows: dict[str, list[Callable[[], Rate]]] = {
            "PUT": [partial(upload_rate, [door], size, 32, options.seconds) for door in (drive, api)],
            "GET": [
                partial(download_rate, [door], files, size, 32, options.seconds)
                for door, files in ((drive, by_path), (api, by_id))
            ],
        }
        for method, measures in rows.items():
            title = f"{method} {kib} KiB"
            rates = medians_in_turn(options.runs, dict(zip(("drive", "API"), measures, strict=True)), title)
            ours, theirs = (rate.per_second for rate in rates.values())
            lines.append([f"{title}, /s", figure(ours), figure(theirs), figure(ours / theirs)])
    return lines


def listing(store: Store, path: str, count: int) -> Rate:
    answers: list[bytes] = []
    took = seconds(lambda: answers.append(store.fetch("PROPFIND", path, None, {"Depth": "1"})))
    if answers[0].count(b"</D:response>") != count + 1:
        raise RuntimeError(f"{path} is not listed whole")
    return Rate(1000 * took)


def listings(api: Api, drive: Drive, local: Path, count: int, runs: int) -> list[str]:
    (local / str(count)).mkdir()
    for start in range(0, count, 100):
        names = [f"document {number}.txt" for number in range(start, start + 100)]
        parts = (
            f'--B\r\nContent-Disposition: form-data; name="f"; filename="{it}"\r\n\r\nx\r\n' for it in names
        )
        form = {"Content-Type": "multipart/form-data; boundary=B"}
        api.fetch("POST", f"{AREA}/documents?path={count}", ("".join(parts) + "--B--\r\n").encode(), form)
        for name in names:
            (local / str(count) / name).write_text("x")
    address = f"127.0.0.1:{free_ports(1)[0]}"
    command = [program("rclone"), "serve", "webdav", "--config", "", "--addr", address, str(local)]
    with running(command, local) as pid:
        rclone = Rclone(address, pid)
        once_started(lambda: listing(rclone, f"/{count}/", count))
        measures = {
            "drive": partial(listing, drive, f"{DRIVE}/{count}/", count),
            "rclone": partial(listing, rclone, f"/{count}/", count),
        }
        ours, theirs = (it.per_second for it in medians_in_turn(runs, measures, "milliseconds").values())
        return [f"{count:,} entries", *map(figure, (ours, theirs, peak_mib(drive.pid), peak_mib(pid)))]


def main() -> None:
    parser = rate_options(__doc__, seconds=2)
    parser.add_argument("--entries", type=int, nargs="*", default=[10_000, 100_000], help="multiples of 100")
    options = parser.parse_args()
    program("wrk")
    program("rclone")
    with ExitStack() as stack:
        server = stack.enter_context(attache.start(stack.enter_context(scratch_directory())))
        api, drive = Api(server.address, server.pid), Drive(server.address, server.pid)
        local = stack.enter_context(scratch_directory())
        listed = [listings(api, drive, local, count, options.runs) for count in options.entries]
        print_table(["32 connections", "Drive", "HTTP API", "Ratio"], transfers(api, drive, options))
    print_table(["Listing", "Attaché, ms", "rclone, ms", "Attaché's peak, MiB", "rclone's"], listed)


if __name__ == "__main__":
    main()

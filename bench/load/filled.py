"""A data directory with many files, which is filled once and put back as it was before each use."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from load import batches
from load.report import progress
from load.small_files import StoredFile
from stores import attache

# A file's block, its rows twice over, and its line in the listing.
BYTES_PER_FILE = 2 * batches.FILE_BYTES
MOST_SAMPLES = 50_000
# For what the runs add.
SPARE_FILES = 300_000


class Filled:
    def __init__(self, parent: Path, count: int) -> None:
        self.directory, self.count = parent / str(count), count
        if not self.directory.exists():
            check_room(parent, count + SPARE_FILES)
            unfinished = parent / f"{count}.unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            fill(unfinished, count)
            unfinished.rename(self.directory)
        lines = (self.directory / "samples").read_text().splitlines()
        self.samples = [StoredFile(*line.split()) for line in lines]

    def reset(self) -> None:
        """Drops what earlier runs added, so that each one starts from the same files and rows."""
        data, listed = self.directory / "data", set((self.directory / "listing").read_text().splitlines())
        for added in [path for path in listing(data) if path not in listed]:
            (data / added).unlink()
        shutil.copytree(self.directory / "database", data, dirs_exist_ok=True)
        # The store goes back in time with its database, so the server has no rewind to notice.
        (data / "files/attache-store-id.counter").unlink(missing_ok=True)
        (self.directory / "server.log").unlink(missing_ok=True)


def check_room(directory: Path, files: int) -> None:
    room, wanted = os.statvfs(directory), files * BYTES_PER_FILE
    # A file system that makes inodes as it needs them reports none.
    if room.f_bavail * room.f_frsize < wanted or (room.f_files and room.f_favail < files):
        raise SystemExit(
            f"{directory} needs {wanted / 1e9:.1f} GB and {files:,} inodes, and has "
            f"{room.f_bavail * room.f_frsize / 1e9:.1f} GB and {room.f_favail:,}. Name another with --keep."
        )


def fill(directory: Path, count: int) -> None:
    (directory / "database").mkdir(parents=True)
    started, step = time.perf_counter(), max(1, count // MOST_SAMPLES)
    with attache.start(directory) as store, (directory / "samples").open("w") as samples:
        for done, file in enumerate(batches.attach(store, "stock", count), 1):
            if done % step == 0:
                print(file.key, file.path, file=samples)
            if done % 50_000 == 0 or done == count:
                progress(f"{done:,} of {count:,} files stored after {time.perf_counter() - started:.0f} s")
    for part in (directory / "data").glob("attache.db*"):
        shutil.copy(part, directory / "database")
    (directory / "listing").write_text("\n".join(listing(directory / "data")))


def listing(root: Path) -> Iterator[str]:
    for folder, _, names in os.walk(root):
        relative = os.path.relpath(folder, root)
        yield from (f"{relative}/{name}" for name in names)

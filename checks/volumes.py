"""Small file systems of a check's own, and cutting their power. All of it needs root."""

import fcntl
import os
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from client import MIB

EXT4_IOC_SHUTDOWN = 0x8004587D
NOLOGFLUSH = 2


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


class Ext4:
    def __init__(self, image: Path, path: Path) -> None:
        self.image, self.path = image, path

    def mount(self) -> None:
        # No timer and no heuristic may write out what the server did not sync.
        run("mount", "-o", "loop,commit=600,noauto_da_alloc", self.image, self.path)

    def remount(self, mode: str) -> None:
        run("mount", "-o", f"remount,{mode}", self.path)

    def unmount(self) -> None:
        run("umount", self.path)

    def cut_power(self) -> None:
        """Drops whatever was not synced. The volume is dead until it is mounted again."""
        descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            # The call stops whichever file system the descriptor is on.
            if not is_backed_by(descriptor, self.image):
                raise RuntimeError(f"{self.path} is not on a loop device of {self.image}. Nothing was cut.")
            fcntl.ioctl(descriptor, EXT4_IOC_SHUTDOWN, struct.pack("I", NOLOGFLUSH))
        finally:
            os.close(descriptor)


def is_backed_by(descriptor: int, image: Path) -> bool:
    device = os.fstat(descriptor).st_dev
    backing = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/loop/backing_file")
    return backing.exists() and backing.read_text().rstrip("\n") == str(image.resolve())


@contextmanager
def kept_elsewhere(file: Path) -> Iterator[None]:
    """Creates `file` as a mount of its own, so that holding it open for writing blocks no remount."""
    file.parent.mkdir(exist_ok=True)
    file.touch()
    with tempfile.NamedTemporaryFile() as elsewhere:
        run("mount", "--bind", elsewhere.name, file)
        try:
            yield
        finally:
            run("umount", file)


@contextmanager
def ext4(mebibytes: int) -> Iterator[Ext4]:
    with tempfile.TemporaryDirectory() as scratch:
        volume = Ext4(Path(scratch, "image"), Path(scratch, "mounted"))
        volume.path.mkdir()
        with volume.image.open("xb") as image:
            image.truncate(mebibytes * MIB)
        run("mkfs.ext4", "-q", "-m0", "-b4096", volume.image)
        volume.mount()
        try:
            yield volume
        finally:
            if volume.path.is_mount():
                volume.unmount()

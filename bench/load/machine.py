"""What a benchmark needs from the machine: programs, ports, scratch space and a quiet disk."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

TOOLS = Path(__file__).parents[2] / "scripts/tools.sh"


@cache
def program(name: str) -> str:
    """Its path. scripts/tools.sh installs it if it is missing, or says how to."""
    script = 'source "$1" && "need_$2" >&2 && command -v "$2"'
    found = subprocess.run(
        ["bash", "-c", script, "bash", TOOLS, name], stdout=subprocess.PIPE, text=True, check=False
    )
    if found.returncode:
        raise SystemExit(found.returncode)
    return found.stdout.strip()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


@contextmanager
def scratch_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="attache-bench-") as path:
        yield Path(path)


def settle_disk() -> None:
    """So that a run does not pay for the dirty pages of the one before."""
    os.sync()
    time.sleep(0.2)


def process_tree(pid: int) -> list[int]:
    listing = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE, text=True, check=False).stdout
    return [pid, *(descendant for child in listing.split() for descendant in process_tree(int(child)))]


def peak_mib(pid: int) -> float:
    """The peak resident memory of a process and of each of its workers, added up."""
    statuses = (Path(f"/proc/{member}/status").read_text() for member in process_tree(pid))
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024

"""The `attache` program: finding it, and running a real server for tests."""

import os
import re
import secrets
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Self

from .client import Client

# Set while tests run. A variable reaches their workers, however those are started.
TESTING = "ATTACHE_TESTING"
# A test worker may exit without any clean-up. Its pipe closes all the same, and the server goes with it.
UNTIL_STDIN_CLOSES = 'exec 3<&0; (read -r _ <&3; kill $$; sleep 1; rm -rf "$0") >/dev/null 2>&1 & exec "$@"'


def find_binary() -> str:
    """`ATTACHE_BINARY`, else the one that the wheel `attache-server` has installed, else one on the PATH."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if binary := os.environ.get("ATTACHE_BINARY") or shutil.which("attache", path=path):
        return binary
    raise FileNotFoundError(
        "The program `attache` was not found. Install the wheel attache-server, or set ATTACHE_BINARY."
    )


def plain_environment() -> dict[str, str]:
    """Without the variables that could name a real deployment's database or store."""
    return {name: value for name, value in os.environ.items() if not name.startswith("ATTACHE_")}


class TemporaryServer:
    """On a free port, with its files in a temporary directory. `flags` are those of `attache serve`."""

    def __init__(self, *flags: str, database: str | None = None) -> None:
        binary, directory = find_binary(), tempfile.mkdtemp(prefix="attache-")
        self.key = secrets.token_urlsafe()
        options = {
            "ATTACHE_ADMIN_KEY": self.key,
            "ATTACHE_DATA": f"{directory}/data",
            "ATTACHE_LISTEN": "127.0.0.1:0",
        }
        self.log = Path(directory, "log")
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", UNTIL_STDIN_CLOSES, directory, binary, "serve", *flags],
                env=plain_environment() | options | ({"ATTACHE_DATABASE": database} if database else {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
                start_new_session=True,
            )
        greeting = self._process.stdout.readline() if self._process.stdout else ""
        if not (address := re.search(r"http://[\d.]+:\d+", greeting)):
            complaint = self.log.read_text()
            self._process.communicate()
            raise RuntimeError(f"Attaché did not start: {complaint}")
        self.url = address[0]
        self.client = Client(self.url, self.key, trust_env=False)

    def stop(self) -> None:
        self.client.close()
        if self._process.returncode is None:
            self._process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

"""Syncs files with awkward names to a drive with rclone: with a key and through a share, on both back ends."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import KEY, TENANT, Server, s3_flags, serve
from stores.services import new_database

NAMES = [
    *("plain.txt", " leading and trailing .txt ", "100% #1 & more?.txt", "a+b=c;d,e@f$.txt", "%20%2F.txt"),
    *("<tag> \"quoted\" 'too'.xml", "Straße é ñ.txt", "e\u0301 decomposed", "日本語のファイル.txt", "🙂.png"),
    *("ends in a dot.", "...", "[a]{b}(c)*:|^`", "\u202eright to left.txt", "-rf", "CON", "x" * 240),
    # A drive takes these for a program's own.
    *("~$lock.docx", "._sidecar", "notes.tmp", "backup~"),
]
FOLDERS = ["", "a folder", "a folder/ü & ö", "100%/#hash/?query", "深い/深い/深い"]


def fill(root: Path, count: int) -> list[Path]:
    rng, files = random.Random(21), []
    for number in range(count):
        name = NAMES[number % len(NAMES)]
        file = root / FOLDERS[number % len(FOLDERS)] / str(number // (len(NAMES) * len(FOLDERS))) / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(rng.randbytes(rng.choice([0, 1, 100, 5000, 70_000])))
        os.utime(file, (0, 1_700_000_000 + number))
        files.append(file)
    return files


class Remote:
    def __init__(self, server: Server, url: str, user: str, password: str) -> None:
        self.server = server
        hidden = subprocess.check_output(["rclone", "obscure", password], text=True).strip()
        options = {"URL": f"http://{server.address}{url}", "VENDOR": "owncloud", "USER": user, "PASS": hidden}
        self.environment = {**os.environ, **{f"RCLONE_WEBDAV_{name}": it for name, it in options.items()}}

    def uploads(self) -> int:
        lines = self.server.send("GET", "/metrics").read().decode().splitlines()
        puts = (line for line in lines if line.startswith("attache_http_requests_total") and '"PUT"' in line)
        return sum(int(line.split()[-1]) for line in puts)

    def run(self, command: str, local: Path, *flags: str) -> int:
        """Returns how many files it sent. A failed request fails it."""
        before = self.uploads()
        once = ["--config", "", "--retries", "1", "--low-level-retries", "1", "--webdav-pacer-min-sleep", "0"]
        arguments = ["rclone", command, "-q", *once, *flags, str(local), ":webdav:"]
        subprocess.run(arguments, env=self.environment, check=True)
        return self.uploads() - before


def prove(remote: Remote, count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        files = fill(root, count)
        sent = [remote.run("sync", root), remote.run("check", root, "--download"), remote.run("sync", root)]
        edited = next(file for file in files if file.stat().st_size == 100)
        edited.write_bytes(b"e" * 100)
        files[-1].unlink()
        sent += [remote.run("sync", root), remote.run("check", root, "--download")]
        if sent != [count, 0, 0, 1, 0]:
            raise SystemExit(f"The five runs sent {sent} files.")


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    for name, flags in {"SQLite": [], "PostgreSQL": ["--database", new_database(), *s3_flags()]}.items():
        with serve(*flags) as server:
            prove(Remote(server, "/dav/bench/whole/", "anyone", KEY), count)
            folder = server.call("POST", f"{TENANT}/areas/part/folders", {"name": "shared"})["id"]
            terms = {"can": ["read", "write", "delete"], "password": "open sesame"}
            share = server.call(
                "POST", f"{TENANT}/shares", {"scope": f"areas/part/entries/{folder}", **terms}
            )
            prove(Remote(server, share["drive"]["url"], share["drive"]["user"], "open sesame"), count)
        print(
            f"{name}: {count} files with a key and through a share. No difference, and only an edit sent again."
        )


if __name__ == "__main__":
    main()

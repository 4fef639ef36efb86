"""The server's system calls, as strace saw them start and end."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KINDS = {
    "open": ("openat", "openat2"),
    "write": ("write", "writev", "pwrite64", "pwritev", "pwritev2", "sendto", "sendmsg", "ftruncate"),
    "copy": ("copy_file_range",),
    "sync": ("fsync", "fdatasync"),
    "mkdir": ("mkdirat",),
    "link": ("linkat",),
    "rename": ("renameat", "renameat2"),
    "unlink": ("unlinkat",),
}
KIND_OF = {name: kind for kind, names in KINDS.items() for name in names}
HEX = r"((?:\\x[0-9a-f]{2})*)"


@dataclass
class Call:
    kind: str
    # The file that it changes or syncs. For a rename or a link, the new name.
    path: Path
    # For a rename or a link, the old name.
    source: Path
    data: bytes
    result: str
    # Line numbers. strace stops a thread at each, so their order is the order of events.
    start: int
    end: int

    @property
    def succeeded(self) -> bool:
        return self.result[:1].isdigit()


def strace(log: Path) -> list[str]:
    """With -D the server stays the caller's own child, and gets its signals."""
    return ["strace", "-D", "-f", "-y", "-xx", "-s70000", "-o", str(log), f"--trace={','.join(KIND_OF)}"]


def read(log: Path, pid: int) -> list[Call]:
    for _ in range(100):
        if re.search(rf"^{pid} +\+\+\+ ", text := log.read_text(), re.MULTILINE):
            return sorted(parse(text), key=lambda call: call.start)
        time.sleep(0.1)
    raise RuntimeError("strace has not seen the server end")


def parse(log: str) -> Iterator[Call]:
    unfinished: dict[str, tuple[int, str]] = {}
    for end, line in enumerate(log.splitlines()):
        thread, text = line.split(maxsplit=1)
        start = end
        if text.endswith("<unfinished ...>"):
            unfinished[thread] = (end, text)
            continue
        if text.startswith("<... "):
            start, beginning = unfinished.pop(thread)
            text = beginning + text
        if kind := KIND_OF.get(text.partition("(")[0]):
            arguments, _, result = text.rpartition(" = ")
            if kind != "open" or "O_CREAT" in arguments:
                yield describe(kind, arguments, result, start, end)


def describe(kind: str, arguments: str, result: str, start: int, end: int) -> Call:
    def decoded(pattern: str) -> list[bytes]:
        return [bytes.fromhex(found.replace("\\x", "")) for found in re.findall(pattern, arguments)]

    paths, strings = [Path(path.decode()) for path in decoded(f"<{HEX}>")], decoded(f'"{HEX}"')
    if kind not in ("write", "copy", "sync"):
        paths = [directory / name.decode() for directory, name in zip(paths, strings, strict=True)]
    kind = {"open": "create", "copy": "write"}.get(kind, kind)
    return Call(kind, paths[-1], paths[0], b"".join(strings), result, start, end)

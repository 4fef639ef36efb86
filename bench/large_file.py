"""Sends one large file up, copies it, fetches the copy, and reports the server's peak memory.

Usage: large_file.py GIB [s3]
"""

import json
import os
import sys
import zlib
from collections.abc import Iterator

from harness import TENANT, s3_flags, serve

BLOCK = os.urandom(1 << 20)


def blocks(count: int) -> Iterator[bytes]:
    return (number.to_bytes(8) + BLOCK[8:] for number in range(count))


def main() -> None:
    count, record = int(float(sys.argv[1]) * 1024), f"{TENANT}/records/job/1"
    with serve(*(s3_flags() if "s3" in sys.argv else [])) as server:
        server.call("PATCH", "/v1/settings", {"limits.file_bytes": 1 << 40})
        answer = server.send(
            "POST", f"{record}/files?name=large.bin", blocks(count), Content_Length=str(count << 20)
        )
        original = json.load(answer)["items"][0]["id"]
        server.call("PATCH", record, {"files": {"copy": [{"copy": original}]}})
        download = server.send("GET", f"{record}/fields/copy/content")
        if (
            any(zlib.crc32(download.read(1 << 20)) != zlib.crc32(block) for block in blocks(count))
            or download.read()
        ):
            raise RuntimeError("the download differs from the upload")
        print(f"{count / 1024:g} GiB up, copied and down: peak memory {server.peak_mib():.0f} MiB")


if __name__ == "__main__":
    main()

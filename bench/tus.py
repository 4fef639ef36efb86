"""A resumable upload in requests of 64 MiB, on a disk: how long the last one takes. Usage: tus [GIB]"""

import statistics
import sys
from functools import partial
from itertools import islice

from harness import TENANT, seconds, serve
from large_file import blocks

MIB_PER_REQUEST = 64
TUS = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}


def main(gib: float = 2) -> None:
    count = int(gib * 1024) // MIB_PER_REQUEST * MIB_PER_REQUEST
    with serve() as server:
        server.call("PATCH", "/v1/settings", {"limits.file_bytes": 1 << 40})
        created = server.send(
            "POST", f"{TENANT}/uploads?name=large.bin", b"", Upload_Length=str(count << 20), **TUS
        )
        created.read()
        url, content = created.headers["Location"], blocks(count)

        def append(offset: int) -> None:
            sizes = {"Upload-Offset": str(offset << 20), "Content-Length": str(MIB_PER_REQUEST << 20)}
            server.send("PATCH", url, islice(content, MIB_PER_REQUEST), **sizes, **TUS).read()

        times = [seconds(partial(append, offset)) for offset in range(0, count, MIB_PER_REQUEST)]
        server.call("PATCH", f"{TENANT}/records/job/1", {"files": {"file": [{"upload": url.split("/")[-1]}]}})
        download = server.send("GET", f"{TENANT}/records/job/1/fields/file/content")
        if any(download.read(1 << 20) != block for block in blocks(count)) or download.read():
            raise RuntimeError("the download differs from the upload")
        print(
            f"{sum(times):.1f} s in all; a request {statistics.median(times):.2f} s, the last {times[-1]:.2f} s"
        )
        print(f"peak memory {server.peak_mib():.0f} MiB")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))

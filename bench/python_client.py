"""Moves one large file up and down with the Python client, and reports the client's peak memory.

Usage: python_client.py GIB
"""

import filecmp
import os
import resource
import sys
import tempfile
from pathlib import Path

import attache

from harness import KEY, seconds, serve


def main() -> None:
    mebibytes, block = int(float(sys.argv[1]) * 1024), os.urandom(1 << 20)
    with tempfile.TemporaryDirectory() as scratch, serve() as server:
        original, copy = Path(scratch, "large.bin"), Path(scratch, "copy.bin")
        with original.open("wb") as file:
            file.writelines(number.to_bytes(8) + block[8:] for number in range(mebibytes))
        client = attache.Client(f"http://{server.address}", KEY, trust_env=False)
        client.configure({"limits.file_bytes": 1 << 40})
        record = client.tenant("bench").record("job", 1)
        up = seconds(lambda: record.attach("large", original))
        down = seconds(lambda: record.field("large").download(copy))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        if not filecmp.cmp(original, copy, shallow=False):
            raise RuntimeError("the download differs from the upload")
        print(
            f"{mebibytes / 1024:g} GiB up in {up:.1f} s and down in {down:.1f} s: peak memory {peak:.0f} MiB"
        )


if __name__ == "__main__":
    main()

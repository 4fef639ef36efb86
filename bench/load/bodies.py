"""Bodies that do not compress, differ from each other, and can be made again from their key."""

import random
from functools import cache

KIB = 1024
MIB = 1024 * KIB
STAMP_BYTES = 32


@cache
def noise(size: int) -> bytes:
    """What every body of `size` bytes has before its stamp."""
    return random.Random(size).randbytes(size - STAMP_BYTES)


def stamp(key: str) -> bytes:
    return key.encode().rjust(STAMP_BYTES)


def body(key: str, size: int) -> bytes:
    return noise(size) + stamp(key)

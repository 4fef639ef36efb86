"""Upload and download rates under wrk. Replicas of one store share the connections."""

import itertools
import random
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from load import wrk
from load.bodies import STAMP_BYTES, body, noise, stamp
from load.rates import Rate
from stores.store import Store

SAMPLES = 20
# A bucket may be left from an earlier run.
folders = (f"run{number}" for number in itertools.count(time.time_ns()))


@dataclass(frozen=True, slots=True)
class StoredFile:
    key: str
    path: str


def together(summaries: Sequence[wrk.Summary]) -> Rate:
    return Rate(sum(s.answers / s.seconds for s in summaries), max(s.p99_ms for s in summaries))


def check_bytes(store: Store, file: StoredFile, size: int) -> None:
    if store.fetch("GET", file.path) != body(file.key, size):
        raise RuntimeError(f"{file.key} came back with other bytes than were sent")


def upload_rate(replicas: Sequence[Store], size: int, connections: int, seconds: int) -> Rate:
    store, folder = replicas[0], next(folders)
    prepared = store.most_uploads_per_second * seconds
    shares = [range(index * prepared, (index + 1) * prepared) for index in range(len(replicas))]

    def job(replica: Store, numbers: range) -> wrk.Job:
        keys = (f"{folder}/{number}" for number in numbers)
        lines = (stamp(key).decode() + replica.upload_path(key) for key in keys)
        headers, arguments = replica.upload_headers(size), (replica.upload_method, str(STAMP_BYTES))
        share = connections // len(replicas)
        return wrk.Job("upload.lua", replica.address, share, lines, headers, noise(size), arguments)

    before = store.count(folder)
    summaries = wrk.run(list(map(job, replicas, shares)), seconds)
    stored, acknowledged = store.count(folder) - before, sum(summary.answers for summary in summaries)
    # wrk hangs up on the last request of each connection, which may or may not have been stored.
    if not acknowledged <= stored <= acknowledged + connections:
        raise RuntimeError(f"{acknowledged} uploads were acknowledged, but {stored} are stored")
    for numbers, summary in zip(shares, summaries, strict=True):
        # wrk does not say which requests it hung up on, but one from the first half would have been stuck.
        # The very first it only inspects.
        for number in random.choices(numbers[1 : summary.issued // 2], k=SAMPLES):
            key = f"{folder}/{number}"
            check_bytes(store, StoredFile(key, store.download_path(key)), size)
    return together(summaries)


def stock(store: Store, size: int, count: int) -> list[StoredFile]:
    """Files to download. Reading each one back also warms the cache."""
    folder = next(folders)

    def add(number: int) -> StoredFile:
        key = f"{folder}/{number}"
        file = StoredFile(key, store.put(key, body(key, size)))
        check_bytes(store, file, size)
        return file

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(add, range(count)))


def download_rate(
    replicas: Sequence[Store],
    files: Sequence[StoredFile],
    size: int,
    connections: int,
    duration: wrk.Duration,
) -> Rate:
    def job(replica: Store) -> wrk.Job:
        paths = (file.path for file in random.sample(files, len(files)))
        return wrk.Job("download.lua", replica.address, connections // len(replicas), paths, replica.headers)

    def compare_samples() -> None:
        for replica, file in itertools.product(replicas, random.choices(files, k=SAMPLES)):
            check_bytes(replica, file, size)

    summaries = wrk.run(list(map(job, replicas)), duration)
    for summary in summaries:
        # wrk takes a redirect or an empty answer for a success.
        if summary.bytes < summary.answers * size:
            raise RuntimeError(f"the answers were shorter than files of {size} bytes: {summary}")
    # Under the same load, and not timed.
    wrk.run(list(map(job, replicas)), compare_samples)
    return together(summaries)

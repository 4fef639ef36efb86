"""A thousand clients that dawdle, beside a normal one. Half of them finish, and half fall silent."""

import resource
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from audit import audit, erase_everything
from client import KIB, MIB, TENANT, Client, content, files_of, new_name, require
from harness import seconds, serve
from wire import Wire, head

EACH_KIND = 250
TIMEOUT_SECONDS = 30
DAWDLE_SECONDS = 5
# Descriptors that database connections, opened under the load, may keep.
POOLED = 30
# More than the buffers of both ends of a socket hold.
DOWNLOAD_BYTES = 8 * MIB


def round_trips(client: Client, duration: float) -> list[float]:
    def round_trip() -> None:
        path = f"{TENANT}/records/normal/{time.time_ns()}/files"
        client.require_served(client.upload(path, new_name(4 * KIB)).ok()["items"][0])

    times: list[float] = []
    end = time.monotonic() + duration
    while not times or time.monotonic() < end:
        times.append(seconds(round_trip))
    return times


class Sender:
    """Holds back the last bytes of its request."""

    def __init__(self, address: str, request: bytes) -> None:
        self.wire, self.rest = Wire(address, request[:-20]), request[-20:]

    def trickle(self) -> None:
        self.wire.socket.sendall(self.rest[:1])
        self.rest = self.rest[1:]

    def finish(self) -> None:
        self.wire.send_until_answered([self.rest]).ok()


def with_body(method: str, path: str, body: bytes) -> bytes:
    return head(method, path, f"Content-Length: {len(body)}") + body


def slow_clients() -> str:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    timeouts = [f"--{which}-timeout={TIMEOUT_SECONDS}" for which in ("header", "idle")]
    with serve("--job-interval", "0", *timeouts) as server, ThreadPoolExecutor(4) as pool:
        client, records, numbers = Client(server.address), f"{TENANT}/records/slow", range(EACH_KIND)
        [large] = client.upload(f"{TENANT}/records/large/1/files", new_name(DOWNLOAD_BYTES)).ok()["items"]
        alone, descriptors = round_trips(client, 2), server.descriptors()

        send, name, save = (
            partial(Sender, server.address),
            new_name(64 * KIB),
            b'{"data": {"a": "a slow save"}}',
        )
        uploads = [
            send(with_body("POST", f"{records}/{n}/files?name={name}", content(name))) for n in numbers
        ]
        saves = [send(with_body("PATCH", f"{records}/{n}", save)) for n in numbers]
        headers = [send(head("GET", records)) for _ in numbers]
        downloads = [Wire(server.address, head("GET", large["content_url"])) for _ in numbers]
        # This one queues behind the start of all their requests, which is load rather than slowness.
        [arrival], beside = round_trips(client, 0), []
        for _ in range(DAWDLE_SECONDS):
            for sender in uploads + saves + headers:
                sender.trickle()
            beside += round_trips(client, 1)
        require(server.descriptors() >= descriptors + 4 * EACH_KIND, "the slow clients are not all connected")
        median_alone, median = (statistics.median(times) * 1000 for times in (alone, beside))
        require(median < 5 * median_alone, f"the normal client takes {median:.0f} ms, not {median_alone:.0f}")
        # One that had to wait for a slow client would wait until that timed out.
        require(max(beside) < TIMEOUT_SECONDS / 6, f"the normal client waited {max(beside):.1f} s")

        def finish_download(wire: Wire) -> None:
            require(wire.reply().body == expected, "a slow download has wrong bytes")

        expected = content(large["name"])
        list(pool.map(Sender.finish, (uploads + saves + headers)[::2]))
        list(pool.map(finish_download, downloads[::2]))

        # The silent ones keep their ends open, so it is the server that has to let go.
        deadline = time.monotonic() + TIMEOUT_SECONDS + 10
        while server.descriptors() > descriptors + POOLED:
            require(time.monotonic() < deadline, f"the server still has {server.descriptors()} descriptors")
            time.sleep(0.2)
        for sender in (uploads + saves)[1::2]:
            sender.wire.reply().refused(408, "client_stalled")
        require(all(wire.drain() < DOWNLOAD_BYTES for wire in downloads[1::2]), "a download never stalled")

        client = Client(server.address)
        kept = client.get(f"{records}?limit=1000")["items"]
        require(sorted(int(record["id"]) for record in kept) == list(numbers[::2]), "wrong records were kept")
        for record in kept:
            [file] = files_of(record)
            client.require_served(file)
            require(record["data"], "a slow save is lost")
        peak = server.peak_mib()
        audit(client, server.data, server.data / "files")
        erase_everything(client, server.data, server.data / "files")
    return (
        f"a 4 KiB upload and download takes {median_alone:.1f} ms alone and {median:.1f} ms beside {4 * EACH_KIND} "
        f"(medians; the slowest of {len(beside)} took {max(beside) * 1000:.0f} ms), "
        f"and {arrival * 1000:.0f} ms as they all arrive; peak {peak:.0f} MiB"
    )

"""A client that times the refusals it expects."""

import time
from collections.abc import Callable

from client import Client, Reply, require

QUICKLY_SECONDS = 1.0


class Probe(Client):
    def __init__(self, address: str, tenant: str) -> None:
        super().__init__(address)
        self.tenant = f"/v1/tenants/{tenant}"
        self.record, self.area = f"{self.tenant}/records/job/1", f"{self.tenant}/areas/project"
        self.refusals: list[float] = []

    def refuses(self, request: Callable[[], Reply], status: int, *codes: str, after: float = 0) -> None:
        """`after` is for a limit on time, which must not strike early either."""
        started = time.perf_counter()
        reply = request()
        late = time.perf_counter() - started - after
        reply.refused(status, *codes)
        require(0 <= late < QUICKLY_SECONDS, f"{late:.2f} s from when it was due: {reply}")
        self.refusals.append(late)

    def boundary(self, request: Callable[[int], Reply], most: int, status: int, *codes: str) -> None:
        """One more than `most` is refused, and `most` works."""
        self.refuses(lambda: request(most + 1), status, *codes)
        request(most).ok()

    def set(self, key: str, value: object) -> None:
        self.json("PATCH", f"{self.tenant}/settings", {key: value}).ok()

"""An endpoint for webhooks, which notes when each event first arrives."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, seconds_each: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.seconds_each = f"http://127.0.0.1:{self.server_port}/", seconds_each
        # By the id of the event's file.
        self.arrivals: dict[str, float] = {}

    def wait_for(self, count: int) -> None:
        deadline = time.monotonic() + 300
        while len(self.arrivals) < count:
            if time.monotonic() > deadline:
                raise RuntimeError(f"{len(self.arrivals)} of {count} events arrived")
            time.sleep(0.01)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Receiver

    def do_POST(self) -> None:
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.arrivals.setdefault(event["file"]["id"], time.perf_counter())
        time.sleep(self.server.seconds_each)
        self.send_response_only(204)
        self.end_headers()


@contextmanager
def receiving(seconds_each: float = 0) -> Iterator[Receiver]:
    with Receiver(seconds_each) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        yield receiver
        receiver.shutdown()

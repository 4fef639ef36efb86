"""Passes TCP connections on unchanged, and keeps the events that a subclass reads from them."""

import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Self


class Relay(ABC):
    def __init__(self, port: int) -> None:
        self.upstream = ("127.0.0.1", port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.events: list[str] = []
        self.last_active = time.monotonic()

    @abstractmethod
    def watchers(self) -> tuple[Callable[[bytes], None], Callable[[bytes], None]]:
        """For a new connection: what sees the client's bytes and the server's, before they are passed on."""

    def passed_on(self, chunk: bytes) -> bytes:
        return chunk

    def __enter__(self) -> Self:
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def take_events(self) -> list[str]:
        events, self.events = self.events, []
        return events

    def accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self.relay, args=(self.listener.accept()[0],), daemon=True).start()

    def relay(self, client: socket.socket) -> None:
        from_client, from_server = self.watchers()
        with suppress(OSError), client, socket.create_connection(self.upstream) as server:
            answers = threading.Thread(target=self.pump, args=(server, client, from_server), daemon=True)
            answers.start()
            self.pump(client, server, from_client)
            answers.join()

    def pump(self, source: socket.socket, target: socket.socket, watch: Callable[[bytes], None]) -> None:
        try:
            with suppress(OSError):
                target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while chunk := source.recv(1 << 16):
                    watch(chunk)
                    self.last_active = time.monotonic()
                    target.sendall(self.passed_on(chunk))
        finally:
            with suppress(OSError):
                target.shutdown(socket.SHUT_WR)
            # After a fault, whoever is still sending must not wait for a reader.
            with suppress(OSError):
                source.shutdown(socket.SHUT_RD)


def wait_for_quiet(*relays: Relay, span: float = 0.05) -> None:
    """So that work which goes on after an answer is counted with its request."""
    time.sleep(span)
    while time.monotonic() - max(relay.last_active for relay in relays) < span:
        time.sleep(span / 5)

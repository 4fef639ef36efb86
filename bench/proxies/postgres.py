"""One event for each round trip to PostgreSQL, without TLS: all that a client sends before it hears back."""

import threading
import time
from collections.abc import Callable

from proxies.relay import Relay

# Answers are held back as by a network. On loopback one could overtake the rest of a pipelined flight.
LATENCY = 0.003


class PostgresProxy(Relay):
    def watchers(self) -> tuple[Callable[[bytes], None], Callable[[bytes], None]]:
        conversation = Conversation(lambda flight: self.events.append(flight))
        return conversation.from_client, conversation.from_server


class Conversation:
    def __init__(self, record: Callable[[str], None]) -> None:
        self.record = record
        self.lock = threading.Lock()
        # Only the first message has no type byte.
        self.unread = bytearray(b"\0")
        self.prepared: dict[str, str] = {}
        self.flight: list[str] | None = None

    def from_client(self, chunk: bytes) -> None:
        self.unread += chunk
        while len(self.unread) >= 5 and len(self.unread) >= (end := 1 + int.from_bytes(self.unread[1:5])):
            statement = self.statement(chr(self.unread[0]), bytes(self.unread[5:end]))
            del self.unread[:end]
            with self.lock:
                self.flight = [*(self.flight or []), *([" ".join(statement.split())] if statement else [])]

    def statement(self, kind: str, payload: bytes) -> str | None:
        first, second, *_ = (text.decode(errors="replace") for text in [*payload.split(b"\0", 2)[:2], b""])
        match kind:
            case "\0":
                return "(connect)"
            case "Q":
                return first
            case "P":
                self.prepared[first] = second
                return "(prepare)"
            case "B":
                return self.prepared[second]
        return None

    def from_server(self, chunk: bytes) -> None:
        if self.flight is None:
            return
        time.sleep(LATENCY)
        with self.lock:
            flight, self.flight = self.flight, None
        self.record(" + ".join(flight))

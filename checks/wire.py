"""A request on a bare socket, for a client that stalls, lies about a length or sends without end."""

import select
import socket
from collections.abc import Iterable
from http.client import HTTPResponse

from client import KIB, Reply
from harness import KEY


def head(method: str, path: str, *headers: str) -> bytes:
    lines = [f"{method} {path} HTTP/1.1", "Host: attache", f"Authorization: Bearer {KEY}", *headers]
    return "".join(f"{line}\r\n" for line in [*lines, ""]).encode()


class Wire:
    def __init__(self, address: str, start: bytes = b"") -> None:
        host, port = address.split(":")
        self.start, self.socket = start, socket.socket()
        # Or the kernel would take a whole download on behalf of a client that reads nothing.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * KIB)
        self.socket.settimeout(60)
        self.socket.connect((host, int(port)))
        self.socket.sendall(start)

    def reply(self) -> Reply:
        with self.socket, HTTPResponse(self.socket) as answer:
            answer.begin()
            return Reply(repr(self.start[:100]), answer.status, answer.headers, answer.read())

    def send_until_answered(self, pieces: Iterable[bytes]) -> Reply:
        for piece in pieces:
            if select.select([self.socket], [], [], 0)[0]:
                break
            self.socket.sendall(piece)
        return self.reply()

    def drain(self) -> int:
        """Counts the bytes that come until the server hangs up."""
        with self.socket:
            return sum(map(len, iter(lambda: self.socket.recv(64 * KIB), b"")))


def declared(address: str, method: str, path: str, length: int, *headers: str) -> Reply:
    """The answer to a length alone. No byte of the body is sent."""
    return Wire(address, head(method, path, f"Content-Length: {length}", *headers)).reply()


def endless(address: str, method: str, path: str, piece: bytes, *headers: str) -> Reply:
    """The answer to a body that has no length, and repeats `piece` for four times the cap on memory."""
    chunks = [b"%x\r\n%s\r\n" % (len(piece), piece)] * (KIB**3 // len(piece))
    return Wire(address, head(method, path, "Transfer-Encoding: chunked", *headers)).send_until_answered(
        chunks
    )

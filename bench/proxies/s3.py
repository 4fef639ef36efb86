"""One event for each request to S3, named by what it does."""

from collections.abc import Callable
from email.parser import BytesHeaderParser
from urllib.parse import parse_qs, urlsplit

from proxies.relay import Relay

BY_PARAMETER = {
    ("GET", "list-type"): "LIST",
    ("GET", "uploads"): "LIST multipart uploads",
    ("POST", "delete"): "batch DELETE",
}


class S3Proxy(Relay):
    def watchers(self) -> tuple[Callable[[bytes], None], Callable[[bytes], None]]:
        return Requests(lambda call: self.events.append(call)).read, lambda answer: None


class Requests:
    def __init__(self, record: Callable[[str], None]) -> None:
        self.record = record
        self.unread, self.body_left = b"", 0

    def read(self, chunk: bytes) -> None:
        self.unread += chunk
        while True:
            skipped = min(self.body_left, len(self.unread))
            self.unread, self.body_left = self.unread[skipped:], self.body_left - skipped
            if b"\r\n\r\n" not in self.unread:
                return
            head, self.unread = self.unread.split(b"\r\n\r\n", 1)
            line, fields = head.split(b"\r\n", 1)
            headers = BytesHeaderParser().parsebytes(fields)
            if "Transfer-Encoding" in headers:
                raise RuntimeError("this proxy cannot find the end of a chunked request")
            self.body_left = int(headers.get("Content-Length", 0))
            method, target, _ = line.decode().split()
            self.record("COPY" if "x-amz-copy-source" in headers else call_name(method, target))


def call_name(method: str, target: str) -> str:
    parameters = parse_qs(urlsplit(target).query, keep_blank_values=True)
    return next((BY_PARAMETER[method, key] for key in parameters if (method, key) in BY_PARAMETER), method)

"""A client that hands back refusals too, and files whose names say what they must hold."""

import json
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from typing import Any
from xml.etree import ElementTree

from harness import KEY

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
TENANT = "/v1/tenants/proof"
FORM = {"Content-Type": "multipart/form-data; boundary=between-the-parts"}
TUS = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}


class Broken(Exception):
    """A promise was not kept."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)


class Refused(Broken):
    def __init__(self, reply: "Reply") -> None:
        super().__init__(str(reply))
        self.reply = reply


@dataclass
class Reply:
    request: str
    status: int
    headers: Message
    body: bytes

    def __str__(self) -> str:
        return f"{self.request[:200]}: {self.status} {self.body[:300]!r}"

    def ok(self) -> Any:
        """The JSON of a 2xx, if it has any."""
        if not 200 <= self.status < 300:
            raise Refused(self)
        return json.loads(self.body) if self.body and "json" in self.headers["Content-Type"] else None

    def code(self) -> str:
        if "xml" in self.headers["Content-Type"]:
            return ElementTree.fromstring(self.body).findtext("{urn:attache}code", "")
        return str(json.loads(self.body)["code"])

    def ended_as(self, status: int) -> None:
        """Any other status is a `Refused`, which a check with outages may put up with."""
        if self.status != status:
            raise Refused(self)

    def refused(self, status: int, *codes: str) -> None:
        """Without `codes`, the status alone counts."""
        self.ended_as(status)
        expected = f"expected {status} {' or '.join(codes)} of {self}"
        require(not codes or self.code() in codes, expected)
        require(status != 503 or self.headers["Retry-After"], f"no Retry-After in {self}")


class Client:
    def __init__(self, address: str, key: str = KEY) -> None:
        self.address, self.key = address, key
        self.connection = HTTPConnection(address, timeout=300)

    def send(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        self.connection.request(
            method, path, body, {"Authorization": f"Bearer {self.key}", **(headers or {})}
        )
        answer = self.connection.getresponse()
        reply = Reply(f"{method} {path}", answer.status, answer.headers, answer.read())
        if reply.status >= 400 and body is not None:
            # The server may hang up on a body that it has not read to the end.
            self.connection.close()
        return reply

    def json(self, method: str, path: str, body: object) -> Reply:
        return self.send(method, path, json.dumps(body, separators=(",", ":")).encode())

    def get(self, path: str) -> Any:
        return self.send("GET", path).ok()

    def upload(self, path: str, name: str) -> Reply:
        return self.send("POST", f"{path}?name={name}", content(name))

    def upload_form(self, path: str, names: Iterable[str]) -> Reply:
        return self.send("POST", path, form(names), FORM)

    def cleanup(self) -> Reply:
        return self.send("POST", "/v1/admin/cleanup")

    def require_served(self, file: Mapping[str, Any]) -> None:
        reply = self.send("GET", file["content_url"])
        reply.ended_as(200)
        require(reply.body == content(file["name"]), f"wrong bytes are served at {file['content_url']}")


def new_name(size: int) -> str:
    return f"{random.getrandbits(64):016x}-{size}"


def size_of(name: str) -> int:
    return int(name.split("-")[1])


def content(name: str) -> bytes:
    name = name.removesuffix(".tmp")
    return random.Random(name).randbytes(size_of(name))


def form(names: Iterable[str]) -> bytes:
    head = '--between-the-parts\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
    parts = (head.format(name).encode() + content(name) + b"\r\n" for name in names)
    return b"".join(parts) + b"--between-the-parts--\r\n"


def files_of(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [file for field in record["fields"].values() for file in field["files"]]

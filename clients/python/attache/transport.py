"""Requests to one place on the server, repeated where that is safe."""

import json
import os
import random
import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from urllib.parse import quote
from uuid import UUID, uuid4

import httpx

from .answers import Answer, parse
from .errors import AttacheWarning, error_of, unreachable
from .sources import Body, Source, opened

NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
WORTH_REPEATING = (502, 503, 504)
LONGEST_PAUSE_SECONDS = 30


class Connection:
    def __init__(
        self, url: str, key: str, public_url: str | None, retries: int, options: dict[str, Any]
    ) -> None:
        if httpx.URL(url).scheme not in ("http", "https"):
            raise ValueError(f"Attaché's URL starts with http:// or https://, and this is {url!r}.")
        if not isinstance(key, str):
            raise TypeError(f"Attaché's key is a str, and this is {type(key).__name__}.")
        self.url = url.rstrip("/")
        self.public_url = (public_url or url).rstrip("/")
        self.retries = retries
        self.authorization = f"Bearer {key.strip()}"
        # The answer to an upload comes only once the file is stored and scanned.
        self._options = {"timeout": httpx.Timeout(600, connect=10), **options}
        self._pools: dict[int, httpx.Client] = {}

    @property
    def http(self) -> httpx.Client:
        """One for each process, since a forked worker must not share its parent's sockets."""
        process = os.getpid()
        return self._pools.get(process) or self._pools.setdefault(process, httpx.Client(**self._options))

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()


@dataclass(frozen=True)
class Place:
    connection: Connection
    path: str
    subject: str | None = None

    def __truediv__(self, name: object) -> "Place":
        # These would address the place above, where a delete means much more.
        if name is None or str(name) in ("", ".", ".."):
            raise ValueError(f"{name!r} cannot be a name or an id in {self.path}.")
        return replace(self, path=f"{self.path}/{quote(str(name), safe='')}")

    def get(self, **query: Any) -> Answer:
        return self.call("GET", query=query)

    def pages(self, **query: Any) -> Iterator[Answer]:
        while True:
            page = self.get(**query)
            yield from page["items"]
            if not page.get("next"):
                return
            query["cursor"] = page["next"]

    def call(self, method: str, body: Any = None, **options: Any) -> Answer:
        answer = parse(self.send(method, body, **options).content)
        self._complete_links(answer)
        return answer

    def call_once(self, method: str, body: Any = None, key: str | None = None, **options: Any) -> Answer:
        """For a route that honours `Idempotency-Key`, which makes it safe to repeat."""
        headers = {"Idempotency-Key": key or str(uuid4()), **options.pop("headers", {})}
        return self.call(method, body, headers=headers, repeatable=True, **options)

    def upload(
        self, source: Source, name: str | None, query: Mapping[str, Any], method: str = "POST", **options: Any
    ) -> Answer:
        with opened(source, name) as (body, named):
            return self.call_once(method, body, query={**query, **named}, **options)

    def send(
        self,
        method: str,
        body: Any = None,
        *,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str | None] | None = None,
        repeatable: bool = False,
        stream: bool = False,
    ) -> httpx.Response:
        repeatable = repeatable or method != "POST"
        may_have_happened = False
        retries = 0
        while True:
            pause = 0.2 * 2**retries * random.uniform(0.5, 1.5)
            try:
                response = self.connection.http.send(
                    self._request(method, body, query, headers), stream=stream
                )
                if not response.is_success:
                    response.read()
            except httpx.TransportError as cause:
                error = unreachable(self.connection.url, cause)
                is_undone, is_passing = isinstance(cause, NEVER_SENT), True
            else:
                if warning := response.headers.get("Attache-Warning"):
                    warnings.warn(warning, AttacheWarning, stacklevel=2)
                if response.is_success:
                    return response
                if method == "DELETE" and response.status_code == 404 and may_have_happened:
                    return httpx.Response(204)
                error = error_of(response)
                is_undone, is_passing = response.status_code == 429, response.status_code in WORTH_REPEATING
                if (asked := response.headers.get("Retry-After", "")).isdigit():
                    pause = int(asked)
            is_safe = (is_undone or (is_passing and repeatable)) and (
                not isinstance(body, Body) or body.can_be_sent
            )
            if not is_safe or retries >= self.connection.retries:
                raise error
            may_have_happened |= not is_undone
            retries += 1
            time.sleep(min(pause, LONGEST_PAUSE_SECONDS))

    def _request(
        self, method: str, body: Any, query: Mapping[str, Any] | None, extra: Mapping[str, str | None] | None
    ) -> httpx.Request:
        headers = {
            "Authorization": self.connection.authorization,
            "Attache-Subject": self.subject,
            **(extra or {}),
        }
        content: bytes | Iterator[bytes] | None = None
        if isinstance(body, Body):
            content = body.chunks()
            headers["Content-Type"] = "application/octet-stream"
            headers["Content-Length"] = None if body.size is None else str(body.size)
        elif body is not None:
            content = _json(body).encode()
            headers["Content-Type"] = "application/json"
        return self.connection.http.build_request(
            method,
            self.connection.url + self.path,
            params={
                name: _json(it) if isinstance(it, dict) else it for name, it in given(query or {}).items()
            },
            headers={name.encode(): value.encode() for name, value in given(headers).items()},
            content=content,
        )

    def _complete_links(self, value: Any) -> None:
        """Without `--public-url` the server's links are paths."""
        for item in value if isinstance(value, list) else ():
            self._complete_links(item)
        for name, member in value.items() if isinstance(value, dict) else ():
            if name in ("url", "inline_url", "thumbnail_url") and isinstance(member, str):
                value[name] = self.connection.public_url + member if member.startswith("/") else member
            elif name not in ("data", "metadata"):
                self._complete_links(member)


def given(members: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value is not None}


def _json(value: Any) -> str:
    def spell(it: object) -> str:
        if isinstance(it, datetime):
            return it.astimezone().isoformat()
        if isinstance(it, UUID):
            return str(it)
        raise TypeError(f"A {type(it).__name__} cannot be sent as JSON.")

    return json.dumps(value, default=spell, allow_nan=False)

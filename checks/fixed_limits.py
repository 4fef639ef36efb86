"""The table "Fixed limits" of docs/configuration.md: at each limit, one past it, and far past it."""

import json
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

from client import GIB, KIB, MIB, TUS, Reply, new_name, require
from harness import KEY
from probe import Probe
from wire import Wire, declared, endless, head


def json_bytes(probe: Probe) -> None:
    def save(size: int) -> Reply:
        return probe.json("PATCH", probe.record, {"data": {"a": "x" * (size - len('{"data":{"a":""}}'))}})

    probe.boundary(save, MIB, 413, "body_too_large")
    probe.refuses(lambda: declared(probe.address, "PATCH", probe.record, 1024 * GIB), 413, "body_too_large")
    probe.refuses(lambda: endless(probe.address, "PATCH", probe.record, b" " * MIB), 413, "body_too_large")


def json_values(probe: Probe) -> None:
    def save(values: int) -> Reply:
        return probe.json("PATCH", probe.record, {"data": {"a": [0] * (values - 3)}})

    probe.boundary(save, 30_000, 413, "body_too_large")
    probe.refuses(lambda: save(500_000), 413, "body_too_large")


def json_depth(probe: Probe) -> None:
    def save(levels: int) -> Reply:
        arrays = b"[" * (levels - 2) + b"]" * (levels - 2)
        return probe.send("PATCH", probe.record, b'{"data":{"a":%s}}' % arrays)

    probe.boundary(save, 32, 400, "malformed")
    probe.refuses(lambda: save(500_000), 400, "malformed")


def record_data(probe: Probe) -> None:
    """Patches that each fit in a body must not add up to more."""

    def save(record: str, data: object) -> Reply:
        return probe.json("PATCH", f"{probe.record}{record}", {"data": data})

    save("bytes", {"a": "x" * (MIB // 2)}).ok()
    room = MIB // 2 - len('{"a":"","b":""}')
    probe.boundary(lambda size: save("bytes", {"b": "x" * size}), room, 413, "body_too_large")
    save("values", {"a": [0] * 15_000}).ok()
    probe.boundary(lambda count: save("values", {"b": [0] * count}), 15_000 - 3, 413, "body_too_large")


def url_and_headers(probe: Probe) -> None:
    def get(path: str, *headers: str) -> Reply:
        return Wire(probe.address, head("GET", path, *headers)).reply()

    # Names and values count, and the punctuation between them does not.
    room = 64 * KIB - len(f"/healthz?HostattacheAuthorizationBearer {KEY}")
    probe.boundary(lambda size: get("/healthz?" + "x" * size), room, 431, "headers_too_large")
    probe.boundary(lambda size: get("/healthz?", "A: " + "x" * (size - 1)), room, 431, "headers_too_large")
    probe.boundary(lambda count: get("/healthz", *["A: b"] * (count - 2)), 100, 431)
    for start in (b"GET /", b"GET / HTTP/1.1\r\nA: "):
        probe.refuses(partial(Wire(probe.address, start).send_until_answered, [b"x" * MIB] * KIB), 431)


def file_name(probe: Probe) -> None:
    def name(characters: int) -> str:
        return "\N{PAPERCLIP}" * characters

    def send(path: str, characters: int) -> Reply:
        return probe.send("POST", f"{path}?name={quote(name(characters))}", b"bytes")

    def rename(path: str, characters: int) -> Reply:
        return probe.json("PATCH", path, {"name": name(characters)})

    for path in (f"{probe.record}/files", f"{probe.area}/documents", f"{probe.tenant}/uploads"):
        probe.boundary(partial(send, path), 255, 422, "invalid_name")
    [file] = probe.upload(f"{probe.record}/files", new_name(1)).ok()["items"]
    [entry] = probe.upload(f"{probe.area}2/documents", new_name(1)).ok()["items"]
    for path in (f"{probe.record}/files/{file['id']}", f"{probe.area}2/entries/{entry['id']}"):
        probe.boundary(partial(rename, path), 255, 422, "invalid_name")
        probe.refuses(partial(rename, path, 80_000), 422, "invalid_name")


def other_names(probe: Probe) -> None:
    def label(size: int) -> str:
        return "é" * (size // 2) + "x" * (size % 2)

    def upload(path: str, size: int) -> Reply:
        return probe.send("POST", path.format(quote(label(size))), b"bytes")

    def token(size: int) -> Reply:
        wanted = {"subject": label(size), "scope": ["records"], "can": ["read"]}
        return probe.json("POST", f"{probe.tenant}/tokens", wanted)

    def on_behalf(size: int) -> Reply:
        headers = TUS | {"Upload-Length": "1", "Attache-Subject": "x" * size}
        return probe.send("POST", f"{probe.tenant}/uploads", b"", headers)

    paths = [
        "/v1/tenants/{}/records/job/1/files?name=a",
        probe.tenant + "/records/{}/1/files?name=a",
        probe.tenant + "/records/job/{}/files?name=a",
        probe.record + "/files?name=a&field={}",
        probe.tenant + "/areas/{}/documents?name=a",
    ]
    requests: list[Callable[[int], Reply]] = [token, on_behalf, *(partial(upload, path) for path in paths)]
    for request in requests:
        probe.boundary(request, 255, 422, "invalid_name")


def declared_fields(probe: Probe) -> None:
    def declare(count: int) -> Reply:
        return probe.json("PUT", "/v1/record-types/wide", {"fields": {f"f{n}": {} for n in range(count)}})

    probe.boundary(declare, 200, 422, "invalid_value")
    probe.refuses(lambda: declare(10_000), 422, "invalid_value")


def folder_depth(probe: Probe) -> None:
    def by_path(depth: int) -> Reply:
        return probe.send("POST", f"{probe.area}/documents?name=a&path={'/'.join('d' * depth)}", b"bytes")

    def folder(parent: str | None) -> Reply:
        return probe.json("POST", f"{probe.area}/folders", {"name": new_name(0), "parent": parent})

    probe.boundary(by_path, 100, 422, "too_deep")
    probe.refuses(lambda: by_path(30_000), 422, "too_deep")
    [document] = by_path(100).ok()["items"]
    chain = [entry["id"] for entry in probe.get(f"{probe.area}/entries/{document['id']}")["ancestors"]]
    probe.boundary(lambda depth: folder(chain[depth - 2]), 100, 422, "too_deep")
    pair = folder(None).ok()["id"]
    folder(pair).ok()
    move = partial(probe.json, "PATCH", f"{probe.area}/entries/{pair}")
    probe.boundary(lambda depth: move({"parent": chain[depth - 3]}), 100, 422, "too_deep")


def page_size(probe: Probe) -> None:
    for _ in range(11):
        probe.upload_form(f"{probe.area}/documents", [new_name(1) for _ in range(100)]).ok()
    for path in (f"{probe.area}/entries", f"{probe.tenant}/files"):
        for limit in (1001, 2**64):
            probe.refuses(partial(probe.send, "GET", f"{path}?limit={limit}"), 400, "malformed")
        sizes = [len(probe.get(path + query)["items"]) for query in ("", "?limit=1000")]
        require(sizes == [100, 1000], f"pages of {path} have {sizes} items")


def page_of_large_records(probe: Probe) -> None:
    """Together they are larger than the server's memory, as text and more so once parsed."""
    records = 300
    save = json.dumps({"data": {"a": ["x" * 30] * 29_000}}).encode()
    for number in range(records):
        probe.send("PATCH", f"{probe.tenant}/records/job/{number}", save).ok()
    seen: list[int] = []
    cursor: str | None = ""
    while cursor is not None:
        page = probe.get(f"{probe.tenant}/records/job?limit=1000&cursor={cursor}")
        seen, cursor = seen + [int(record["id"]) for record in page["items"]], page["next"]
    require(sorted(seen) == list(range(records)), f"the pages hold the records {seen}")


CASES = [
    json_bytes,
    json_values,
    json_depth,
    record_data,
    url_and_headers,
    file_name,
    other_names,
    declared_fields,
    folder_depth,
    page_size,
    page_of_large_records,
]

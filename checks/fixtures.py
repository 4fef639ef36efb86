"""Real things for a generated request to name. Each is made when it is first asked for."""

import base64
import uuid
from functools import cached_property
from typing import Any

from client import TUS, Client

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


class Fixtures:
    """A tenant of its own, with the record `job/1` and the area `project`."""

    def __init__(self, client: Client) -> None:
        self.client, self.name = client, uuid.uuid4().hex
        self.tenant = f"/v1/tenants/{self.name}"
        self.record, self.area = f"{self.tenant}/records/job/1", f"{self.tenant}/areas/project"
        # The server under test refuses what its own webhooks send it.
        self.hook = f"http://{client.address}/hook"

    def picture(self, path: str) -> Any:
        return self.client.send("POST", f"{path}name=pixel.png", PIXEL).ok()

    def new_file(self) -> str:
        return str(self.picture(f"{self.record}/files?field=photo&")["items"][0]["id"])

    def new_document(self) -> str:
        return str(self.picture(f"{self.area}/documents?")["items"][0]["id"])

    @cached_property
    def file(self) -> str:
        return self.new_file()

    @cached_property
    def deleted_file(self) -> str:
        self.client.send("DELETE", f"{self.record}/files/{(file := self.new_file())}").ok()
        return file

    @cached_property
    def document(self) -> str:
        return self.new_document()

    @cached_property
    def binned(self) -> str:
        self.client.send("DELETE", f"{self.area}/entries/{(entry := self.new_document())}").ok()
        return entry

    @cached_property
    def folder(self) -> str:
        return str(self.client.json("POST", f"{self.area}/folders", {"name": "plans"}).ok()["id"])

    @cached_property
    def upload(self) -> str:
        return str(self.picture(f"{self.tenant}/uploads?")["id"])

    @cached_property
    def resumable(self) -> str:
        reply = self.client.send("POST", f"{self.tenant}/uploads", b"", TUS | {"Upload-Length": "1000"})
        reply.ok()
        return reply.headers["Location"].split("/")[-1]

    @cached_property
    def key(self) -> str:
        return str(self.client.json("POST", f"{self.tenant}/keys", {}).ok()["id"])

    @cached_property
    def replaced(self) -> str:
        """A document whose version 1 is kept."""
        self.client.json("PATCH", f"{self.tenant}/settings", {"files.versions_kept": 1}).ok()
        self.client.send("PUT", f"{self.area}/entries/{self.document}/content", PIXEL).ok()
        return self.document

    @cached_property
    def share(self) -> Any:
        return self.client.json(
            "POST", f"{self.tenant}/shares", {"scope": "records/job/1", "can": ["read"]}
        ).ok()

    @cached_property
    def hold(self) -> str:
        _ = self.file
        self.client.json(
            "PUT", f"{self.tenant}/holds/case", {"scope": "records/job/1", "reason": "A claim"}
        ).ok()
        return "case"

    def webhook(self, route: str) -> str:
        collection = f"{self.tenant if '/tenants/' in route else '/v1'}/webhooks"
        # The deployment's own outlive these fixtures, and there may be only twenty.
        present = self.client.get(collection)["items"]
        return str(
            (present[0] if present else self.client.json("POST", collection, {"url": self.hook}).ok())["id"]
        )

    @cached_property
    def declared_type(self) -> str:
        self.client.json("PUT", f"/v1/record-types/{self.name}", {"fields": {"photo": {"max_files": 1}}}).ok()
        return self.name

    def segment(self, method: str, route: str, name: str) -> str:
        """What stands for `{name}` in the route."""
        match name:
            case "tenant":
                # So that the tenant exists, and no list is empty.
                _ = self.file, "/areas" in route and self.document, "/bin" in route and self.binned
                _ = "/keys" in route and self.key
                return self.name
            case "type":
                return self.declared_type if "/record-types" in route else "job"
            case "file":
                is_served = (
                    method == "PATCH"
                    or "/records/" in route
                    or route.endswith(("content", "thumbnail", "links"))
                )
                return self.file if is_served else self.deleted_file
            case "webhook":
                return self.webhook(route)
            case "share":
                return str(self.share["id"])
            case "secret":
                return str(self.share["url"]).split("/")[-1]
            case "name":
                return self.hold
            case "entry" if "/versions" in route:
                return self.replaced
            case "entry":
                return self.binned if "/bin" in route else self.document
            case "upload":
                return self.resumable if method in ("HEAD", "PATCH") else self.upload
            case "key":
                return self.key
        return {"id": "1", "field": "photo", "area": "project", "number": "1", "path": "pixel.png"}[name]

    def within(self, value: Any, name: str = "") -> Any:
        """A query or a body, with a real id wherever one belongs."""
        if isinstance(value, dict):
            return {key: self.within(member, key) for key, member in value.items()}
        if isinstance(value, list):
            return [self.within(item, name) for item in value]
        things = {"keep": "file", "copy": "file", "upload": "upload", "parent": "folder", "entry": "document"}
        things["entries"] = "document"
        if isinstance(value, str) and name in things:
            return getattr(self, things[name])
        words = {"scope": "records/job", "from": "records/job/1", "holder": "records/job/1", "cursor": ""}
        words |= {"after": "now", "type": "file.*", "types": "file.*"}
        return words.get(name, value) if isinstance(value, str) else value

"""Gives a deployment one of everything that a user can store."""

import base64
import json
from dataclasses import dataclass, field
from typing import Any

from .deployment import Deployment, Json, write

T = "/v1/tenants/acme"
R = f"{T}/records/job/42"
A = f"{T}/areas/p1"
WEEK = 7 * 24 * 60 * 60
IMPORT = "import source --tenant acme --area imported"
EVERY_BYTE = bytes(range(256)).decode("latin-1")
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
).decode("latin-1")
TUS = {"Tus_Resumable": "1.0.0", "Content_Type": "application/offset+octet-stream"}


def http(line: str, body: str | Json | None = None, secret: str | None = None, **headers: str) -> Json:
    """A request, as the tests read it. Each character of a body is a byte. The admin sends it by default."""
    request = {
        "http": line,
        "secret": secret,
        "headers": {name.replace("_", "-"): value for name, value in headers.items()} or None,
        "body": json.dumps(body) if isinstance(body, dict) else body,
    }
    return {name: value for name, value in request.items() if value is not None}


@dataclass
class Filling:
    d: Deployment
    # Ids, secrets and links, by what they are.
    made: dict[str, str] = field(default_factory=dict)
    # Each request that had an Idempotency-Key, with its answer.
    remembered: list[tuple[Json, Json]] = field(default_factory=list)

    def call(self, status: int, line: str, body: str | Json | None = None, **options: str) -> Any:
        return self.d.send(http(line, body, **options), status).get("json")

    def once(self, status: int, line: str, body: str | Json | None = None, **options: str) -> Any:
        request = http(line, body, Idempotency_Key=f"key-{len(self.remembered)}", **options)
        self.remembered.append((request, self.d.send(request, status)))
        return self.remembered[-1][1]["json"]

    def attach(self, name: str, record: str = f"{T}/records/note/1") -> str:
        answer = self.call(201, f"POST {record}/files?name={name}.txt", f"The {name} file.")
        self.made[name] = answer["items"][0]["id"]
        return f"{record}/files/{self.made[name]}"

    def stage(self, name: str, **options: str) -> str:
        return str(self.call(201, f"POST {T}/uploads?name={name}.txt", f"The {name} file.", **options)["id"])

    def document(self, name: str, path: str) -> Any:
        entry = self.call(201, f"POST {A}/documents?path={path}&name={name}.txt", f"The {name} document.")
        self.made[name] = entry["items"][0]["id"]
        return entry["items"][0]

    def everything(self) -> None:
        self.rules()
        self.credentials()
        self.records()
        self.area()
        self.uploads()
        self.links()
        if self.d.scaled:
            self.tracked_columns()
        self.leftovers()

    def rules(self) -> None:
        self.call(200, "PATCH /v1/settings", {"cleanup.max_attempts": 1, "limits.file_bytes": 1000})
        self.call(200, f"PATCH {T}/settings", {"quota.bytes": 100_000, "files.accept": ["text/*", "image/*"]})
        fields = {"resume": {"accept": [".txt"], "max_bytes": 100, "max_files": 1}, "photos": {}, "other": {}}
        self.call(200, "PUT /v1/record-types/job", {"fields": fields})

    def credentials(self) -> None:
        self.made["key"] = self.call(201, f"POST {T}/keys", {"name": "back end"})["key"]
        revoked = self.call(201, f"POST {T}/keys", {})
        self.made["revoked key"] = revoked["key"]
        self.call(204, f"DELETE {T}/keys/{revoked['id']}")
        grant = {"scope": ["records/job/42", "areas/p1"], "can": ["read", "write"], "max_bytes": 500}
        for name, subject, ttl in [
            ("token", "u7", WEEK),
            ("revoked token", "u8", WEEK),
            ("old token", "u7", 1),
        ]:
            claims = grant | {"subject": subject, "ttl_seconds": ttl}
            self.made[name] = self.call(201, f"POST {T}/tokens", claims, secret=self.made["key"])["token"]
        self.call(204, f"DELETE {T}/tokens?subject=u8")

    def records(self) -> None:
        resume = self.once(
            201, f"POST {R}/files?field=resume&name=R%C3%A9sum%C3%A9.txt", "Ten years of Rust."
        )
        self.made["resume"] = resume["items"][0]["id"]
        parts = [("photos[]", "red.png", PNG), ("other", "bytes.bin", EVERY_BYTE), ("other", "empty", "")]
        head = '--B\r\nContent-Disposition: form-data; name="{}"; filename="{}"\r\n\r\n{}\r\n'
        form = "".join(head.format(*part) for part in parts) + "--B--\r\n"
        sent = {"secret": self.made["token"], "Content_Type": "multipart/form-data; boundary=B"}
        self.made["photo"] = self.once(201, f"POST {R}/files", form, **sent)["items"][0]["id"]
        self.call(200, f"GET {R}/fields/photos/thumbnail?width=16")
        photos = [
            {"upload": self.stage("saved", Attache_Subject="u7")},
            {"keep": self.made["photo"]},
            {"copy": self.made["resume"], "from": "records/job/42", "name": "copy.txt"},
        ]
        save = {"data": {"role": "Ingénieur", "pay": [1.5, 2**53 + 1]}, "files": {"photos": photos}}
        self.once(200, f"PATCH {R}", save, Attache_Subject="u7")
        self.attach("neighbour", "/v1/tenants/other/records/note/1")

    def area(self) -> None:
        self.made["folder"] = self.document("plan", "Plans/2100")["parent"]
        self.once(200, f"PUT {A}/entries/{self.made['plan']}/content", "The plan, redrawn.")
        self.once(201, f"POST {A}/documents?upload={self.stage('taken')}")
        self.once(201, f"POST {A}/documents?name=Stra%C3%9Fe.png&copy={self.made['photo']}&path=Plans")
        self.call(201, f"POST {A}/folders", {"name": "Empty"})
        self.made["binned folder"] = self.document("inner", "Old")["parent"]
        self.call(204, f"DELETE {A}/entries/{self.made['binned folder']}", Attache_Subject="u7")
        self.made["replaced"] = self.call(200, f"GET {A}/bin")["items"][1]["id"]
        write(self.d.root / "source/notes.txt", "The imported file.")
        self.d.run(IMPORT)

    def uploads(self) -> None:
        token = self.made["token"]
        self.made["staged"] = self.once(201, f"POST {T}/uploads?name=staged.txt", "Staged.", secret=token)[
            "id"
        ]
        name = f"filename {base64.b64encode(b'halves.txt').decode()}"
        request = http(
            f"POST {T}/uploads", "One half, ", token, Upload_Length="20", Upload_Metadata=name, **TUS
        )
        self.made["tus"] = self.d.begin(request).getresponse().headers["location"]

    def links(self) -> None:
        links: list[tuple[str, str, Json]] = [
            ("link", f"{R}/files/{self.made['resume']}", {"inline": True}),
            ("document link", f"{A}/entries/{self.made['plan']}", {}),
            ("thumbnail link", f"{R}/files/{self.made['photo']}", {"thumbnail": {"width": 16}}),
            ("archive link", f"{A}/archive", {}),
        ]
        for name, beside, options in links:
            link = {"ttl_seconds": WEEK, **options}
            self.made[name] = self.call(201, f"POST {beside}/links", link, secret=self.made["key"])["url"]

    def tracked_columns(self) -> None:
        self.d.sql(
            """CREATE TABLE invoices (id bigint PRIMARY KEY, org text NOT NULL, pdf uuid, scans uuid[]);
            SELECT attache.track('invoices', 'pdf', tenant_column => 'org');
            SELECT attache.track('invoices', 'scans', tenant_column => 'org')"""
        )
        for name, column in [("march", "pdf"), ("april", "pdf"), ("scan", "scans")]:
            line = f"POST {T}/prepared?type=invoices&field={column}&name={name}.txt"
            self.made[name] = self.once(201, line, f"The {name} invoice.")["id"]
        self.d.sql(
            f"INSERT INTO invoices VALUES (7, 'acme', '{self.made['march']}', '{{{self.made['scan']}}}')"
        )

    def leftovers(self) -> None:
        """A file in each state that is still missing, and work for a crash to cut short."""
        self.call(204, f"DELETE {self.attach('discarded')}?permanent=true")
        for name in ["retired", "failed"]:
            self.call(204, f"DELETE {self.attach(name)}")
        self.d.arm("store.relocate", f"fail {self.made['failed']}")
        self.call(200, "POST /v1/admin/cleanup")
        self.call(204, f"DELETE {self.attach('discarding')}")
        held = [self.d.hold("cleanup.decided", http("POST /v1/admin/cleanup"))]
        self.call(204, f"DELETE {self.attach('detached')}")
        self.call(204, f"DELETE {T}/uploads/{self.stage('abandoned')}")
        self.attach("erased", "/v1/tenants/leaving/records/note/1")
        self.call(202, "DELETE /v1/tenants/leaving")
        held.append(self.d.hold("erase.quarantined", http(f"DELETE {self.attach('spared')}?permanent=true")))
        for point, name in [("write.committed", "unpromoted"), ("write.synced", "preparing")]:
            request = http(f"POST {T}/records/note/1/files?field={name}&name={name}.txt", f"The {name} file.")
            held.append(self.d.hold(point, request))
        states = self.call(200, "GET /v1/admin/status")["files"]
        assert all(states.values()), f"a state has no file: {states}"
        self.d.run("backup backup")

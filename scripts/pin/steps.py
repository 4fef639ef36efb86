"""Reads a fixture and goes on using it, and writes down each step with what the release answered."""

import json
from dataclasses import dataclass, field
from typing import Any

from .deployment import Deployment, Json
from .fill import IMPORT, TUS, A, R, T, http

# Wording, and values that are a client's to pass on and not to read.
FREE = {"title", "detail", "next", "url", "inline_url", "thumbnail_url", "token", "key"}
# Which round does what may change. Where the files end up may not.
TALLIES = {"jobs", "replicas"}


def any_like(value: Any) -> Any:
    """Keeps the members and the types. The tests read `<string>` and `<number>` as any of that type."""
    if isinstance(value, dict):
        return {name: any_like(member) for name, member in value.items()}
    if value == "<number>":
        return value
    return {str: "<string>", int: "<number>", float: "<number>"}.get(type(value), value)


def promised(one: Any, other: Any) -> Any:
    """What two runs at different times agree on, which leaves out new ids and times."""
    if isinstance(one, dict):
        # Only a server on a directory has reconciled at its start, and lists that job.
        kept = {name: promised(one[name], other[name]) for name in one if name in other}
        # The reason of an event that has only just happened is wording too.
        free = FREE | TALLIES | ({"reason"} if kept.get("at") == "<string>" else set())
        return {name: any_like(value) if name in free else value for name, value in kept.items()}
    if isinstance(one, list):
        return [promised(*pair) for pair in zip(one, other, strict=True)]
    assert type(one) is type(other), f"one run answered {one!r} and the other {other!r}"
    return one if one == other else any_like(one)


@dataclass
class Visit:
    d: Deployment
    made: dict[str, str]
    steps: list[tuple[Json, Json]] = field(default_factory=list)

    def ask(self, status: int, line: str, body: str | Json | None = None, **options: str) -> Any:
        request = http(line, body, **options)
        self.steps.append((request, self.d.send(request, status)))
        return self.steps[-1][1].get("json")

    def ask_loosely(self, line: str, **options: str) -> None:
        """For a report, or for bytes that the server makes and may make differently."""
        self.ask(200, line, **options)
        answer = self.steps[-1][1]
        answer["headers"] = {"content-type": answer["headers"]["content-type"]}
        answer.update({part: any_like(answer[part]) for part in ["json", "body"] if part in answer})

    def run(self, line: str, status: int = 0, exactly: bool = False) -> None:
        printed = json.loads(self.d.run(f"{line} --json", status).splitlines()[-1])
        answer = {"status": status, "json": printed if exactly else any_like(printed)}
        self.steps.append(({"command": f"{line} --json"}, answer))

    def sql(self, statement: str, refusal: str = "") -> None:
        self.steps.append(({"sql": statement}, self.d.sql(statement, refusal)))

    def repeat(self, remembered: list[tuple[Json, Json]]) -> None:
        for request, first in remembered:
            self.steps.append((request, self.d.send(request, first["status"])))
            assert self.steps[-1][1]["json"] == first["json"], f"{request} got another answer"
        if remembered:
            other = remembered[0][0] | {"body": "Another request."}
            self.steps.append((other, self.d.send(other, 422)))

    def read(self) -> None:
        made = self.made
        for path in ["tenants", "record-types", "admin/status", "admin/dead-letters"]:
            self.ask(200, f"GET /v1/{path}")
        for path in ["files", "keys", "records", "areas", "records/note?limit=1", "areas/imported/entries"]:
            self.ask(200, f"GET {T}/{path}")
        for path in ["", "/bin", f"/bin?parent={made['binned folder']}", "/entries", "/entries?q=STRASSE"]:
            self.ask(200, f"GET {A}{path}")
        self.ask(200, f"GET {A}/entries/{made['plan']}?links=true")
        self.ask(200, f"GET {R}")
        for url in self.content_urls():
            self.ask(200, f"GET {url}", secret=made["key"])
        self.ask(206, f"GET {R}/fields/other/content", Range="bytes=250-")
        self.ask(200, "GET /v1/tenants/other/records/note/1/fields/file/content")

    def content_urls(self) -> list[str]:
        def get(path: str) -> Any:
            return self.d.send(http(f"GET {T}/{path}"), 200)["json"]["items"]

        records = [record for kind in get("records") for record in get(f"records/{kind['type']}")]
        files = [file for record in records for held in record["fields"].values() for file in held["files"]]
        # Each document has a dot in its name.
        files += [hit["file"] for area in get("areas") for hit in get(f"areas/{area['name']}/entries?q=.")]
        return [file["content_url"] for file in files]

    def present_credentials(self) -> None:
        for name in ["key", "token"]:
            self.ask(200, f"GET {T}/caller", secret=self.made[name])
        for name in ["revoked key", "revoked token", "old token"]:
            self.ask(401, f"GET {T}/caller", secret=self.made[name])
        for name in ["link", "document link"]:
            self.ask(200, f"GET {self.made[name]}", secret="")
        for name in ["thumbnail link", "archive link"]:
            self.ask_loosely(f"GET {self.made[name]}", secret="")
        self.ask(404, f"GET {T}/records/note/1", secret=self.made["token"])
        self.ask(403, f"DELETE {R}", secret=self.made["token"])

    def meet_the_rules(self) -> None:
        self.ask(422, f"POST {R}/files?field=unheard-of&name=a.txt", "a")
        self.ask(413, f"POST {R}/files?field=resume&name=a.txt", "a" * 101)
        self.ask(413, f"POST {R}/files?field=other&name=a.txt", "a" * 1001)
        self.ask(422, f"POST {A}/documents?name=a.pdf", "%PDF-1.4\n")
        self.ask(409, f"POST {A}/folders", {"name": "PLANS"})
        self.ask(409, "POST /v1/tenants/leaving/uploads?name=a.txt", "a")
        self.ask(412, f"PATCH {R}", {"data": {}}, If_Match='"0"')

    def go_on(self) -> None:
        made, token = self.made, self.made["token"]
        self.ask(200, f"HEAD {made['tus']}", secret=token, Tus_Resumable="1.0.0")
        self.ask(204, f"PATCH {made['tus']}", "the other.", secret=token, Upload_Offset="10", **TUS)
        self.ask(200, f"GET {T}/uploads/{made['staged']}", secret=token)
        files = {"resume": [{"upload": made["tus"].split("/")[-1]}], "other": [{"upload": made["staged"]}]}
        etag = self.d.send(http(f"GET {R}"), 200)["json"]["etag"]
        self.ask(200, f"PATCH {R}", {"files": files}, Attache_Subject="u7", If_Match=etag)
        for name in files:
            self.ask(200, f"GET {R}/fields/{name}/content")
        for name in ["detached", "retired"]:
            copy = {"copy": made[name], "from": "records/note/1"}
            self.ask(200, f"PATCH {T}/records/note/{name}", {"files": {"file": [copy]}})
            self.ask(200, f"GET {T}/records/note/{name}/fields/file/content")
        self.ask(200, f"PATCH {A}/entries/{made['plan']}", {"name": "redrawn.txt", "parent": None})
        for item, document in [("binned folder", "inner"), ("replaced", "replaced")]:
            self.ask(200, f"POST {A}/bin/{made[item]}/restore")
            self.ask(200, f"GET {A}/entries/{made[document]}/content")
        self.ask(201, f"POST {T}/keys", {"name": "new"})
        self.ask(201, f"POST {T}/tokens", {"subject": "u9", "scope": ["areas"], "can": ["read"]})
        self.run(IMPORT, exactly=True)

    def write_to_the_columns(self) -> None:
        april, scan = self.made["april"], self.made["scan"]
        columns = "id, tenant, record_type, record_id, field, name, media_type, size"
        self.sql(f"SELECT {columns} FROM attache.attachments WHERE record_type = 'invoices' ORDER BY name")
        self.sql("UPDATE invoices SET pdf = '00000000-0000-7000-8000-000000000000'", "23T01")
        self.sql(f"INSERT INTO invoices VALUES (8, 'other', '{april}')", "23T02")
        self.sql(f"UPDATE invoices SET scans = '{{{april}}}'", "23T03")
        self.sql(f"INSERT INTO invoices VALUES (8, 'acme', NULL, '{{{scan}}}')", "23T04")
        self.sql("SELECT attache.track('invoices', 'org', tenant => 'acme')", "42T01")
        self.sql(f"UPDATE invoices SET pdf = '{april}'")
        self.ask(200, f"GET {T}/records/invoices/7/fields/pdf/content")
        self.ask(200, f"GET {T}/files/{self.made['march']}")
        self.ask(409, f"DELETE {T}/records/invoices/7")
        self.sql("SELECT attache.untrack('invoices', 'scans')")
        self.sql(
            "SELECT attache.track('invoices', 'scans', tenant_column => 'org', record_type => 'invoices')"
        )

    def tidy_up(self) -> None:
        self.ask(202, f"POST /v1/admin/dead-letters/{self.made['failed']}/retry")
        for job in ["reconcile", "cleanup", "purge-bin"]:
            self.ask_loosely(f"POST /v1/admin/{job}")
            self.run(job)
        for name in ["failed", "discarding", "detached"]:
            self.ask(200, f"GET {T}/files/{self.made[name]}")
        for line in ["verify", "status", "migrate", "backup new-backup", "export new-export --tenant acme"]:
            self.run(line)

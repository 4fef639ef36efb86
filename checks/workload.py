"""Users who each change things of their own, one request at a time, and remember what they were told."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from client import KIB, TENANT, TUS, Client, Reply, content, files_of, new_name, require, size_of

# What a user can see: a place for each file's name, such as "live" or "bin".
View = dict[str, str]
MOST_FILES = 8


def new_names(count: int) -> list[str]:
    return [
        new_name(random.choice([1, 700, 4 * KIB, 4 * KIB, 70 * KIB, 201 * KIB, 600 * KIB]))
        for _ in range(count)
    ]


class User(ABC):
    client: Client

    def __init__(self) -> None:
        self.acknowledged: View = {}
        self.unanswered: View | None = None
        self.changes = 0
        # Ids of files whose delete must stay undoable, and of those whose bytes must be gone.
        self.deleted: set[str] = set()
        self.erased: set[str] = set()

    @abstractmethod
    def act(self) -> None: ...

    @abstractmethod
    def look(self) -> View:
        """Also downloads every file that is served."""

    def change(self, outcome: View, request: Callable[[], Reply]) -> Any:
        self.unanswered = outcome
        answer = request().ok()
        self.acknowledged, self.unanswered = outcome, None
        self.changes += 1
        return answer

    def leave(self) -> None:
        """Makes its last checks, and takes away what would keep the tenant from being erased."""
        return

    def without(self, name: str) -> View:
        return {other: place for other, place in self.acknowledged.items() if other != name}

    def remove(self, name: str, file: str, path: str, permanent: bool) -> None:
        self.change(
            self.without(name), lambda: self.client.send("DELETE", path + "?permanent=true" * permanent)
        )
        (self.erased if permanent else self.deleted).add(file)

    def verify(self) -> None:
        """A request that got no answer has taken effect wholly or not at all."""
        seen = self.look()
        expected = f"{self.acknowledged} or, with the unanswered request, {self.unanswered}"
        require(seen in (self.acknowledged, self.unanswered), f"found {seen}, expected {expected}")
        self.acknowledged, self.unanswered = seen, None

    def verify_removals(self, states: dict[str, str]) -> None:
        lost = [file for file in self.deleted if states.get(file) not in ("retired", "discarding")]
        require(not lost, f"deletes that cannot be undone: {lost}")
        back = [file for file in self.erased if states.get(file) not in ("discarded", "discarding")]
        require(not back, f"erased files that are back: {back}")


@dataclass
class Upload:
    id: str
    name: str
    acknowledged: int
    sent: int

    @property
    def path(self) -> str:
        return f"{TENANT}/uploads/{self.id}"


class RecordUser(User):
    """Attaches and deletes files. A save also writes its file's name into the record's data."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.record = f"{TENANT}/records/job/{number}"
        self.upload: Upload | None = None

    def act(self) -> None:
        if self.upload:
            self.save(self.upload)
        elif len(self.acknowledged) > random.randrange(MOST_FILES):
            self.delete()
        else:
            random.choice([self.attach, self.attach_batch, self.stage])()

    def attach(self) -> None:
        [name] = new_names(1)
        self.change(
            self.acknowledged | {name: "file"}, lambda: self.client.upload(f"{self.record}/files", name)
        )

    def attach_batch(self) -> None:
        names = new_names(3)
        outcome = self.acknowledged | dict.fromkeys(names, "file")
        self.change(outcome, lambda: self.client.upload_form(f"{self.record}/files", names))

    def stage(self) -> None:
        [name] = new_names(1)
        staged = self.change(self.acknowledged, lambda: self.client.upload(f"{TENANT}/uploads", name))
        self.upload = Upload(staged["id"], name, size_of(name), size_of(name))

    def save(self, upload: Upload) -> None:
        save = {"data": {"saved": upload.name}, "files": {"saved": [{"upload": upload.id}]}}
        kept = {name: field for name, field in self.acknowledged.items() if field == "file"}
        outcome = kept | {upload.name: "saved", "data": upload.name}
        self.change(outcome, lambda: self.client.json("PATCH", self.record, save))
        self.upload = None

    def delete(self) -> None:
        files, permanent = files_of(self.client.get(self.record)), random.random() < 0.5
        if files and random.random() < 0.9:
            file = random.choice(files)
            return self.remove(file["name"], file["id"], f"{self.record}/files/{file['id']}", permanent)
        # Erasing a record also erases what it held earlier.
        earlier, self.deleted = (self.deleted, set()) if permanent else (set(), self.deleted)
        self.change({}, lambda: self.client.send("DELETE", self.record + "?permanent=true" * permanent))
        (self.erased if permanent else self.deleted).update(earlier, (file["id"] for file in files))

    def look(self) -> View:
        record = self.client.get(self.record)
        for file in files_of(record):
            self.client.require_served(file)
        seen = {file["name"]: file["field"] for file in files_of(record)}
        if self.upload and self.upload.name in seen:
            self.client.send("GET", self.upload.path).refused(404, "not_found")
            self.upload = None
        elif self.upload:
            self.look_at(self.upload)
        return seen | ({"data": record["data"]["saved"]} if record["data"] else {})

    def look_at(self, upload: Upload) -> None:
        self.client.get(upload.path)


class TusUser(RecordUser):
    """Stages each file in pieces, and resumes where the server says."""

    def act(self) -> None:
        if not self.upload:
            name = new_name(random.randrange(1, 300 * KIB))
            headers = TUS | {"Upload-Length": str(size_of(name))}
            reply = self.client.send("POST", f"{TENANT}/uploads?name={name}", b"", headers)
            self.change(self.acknowledged, lambda: reply)
            self.upload = Upload(reply.headers["Location"].split("/")[-1], name, 0, 0)
        elif self.upload.acknowledged < size_of(self.upload.name):
            self.append(self.upload)
        else:
            self.save(self.upload)

    def append(self, upload: Upload) -> None:
        piece = content(upload.name)[upload.acknowledged :][: random.randrange(1, 100 * KIB)]
        headers = TUS | {"Upload-Offset": str(upload.acknowledged)}
        upload.sent = upload.acknowledged + len(piece)
        self.change(self.acknowledged, lambda: self.client.send("PATCH", upload.path, piece, headers))
        upload.acknowledged = upload.sent

    def look_at(self, upload: Upload) -> None:
        reply = self.client.send("HEAD", upload.path, None, TUS)
        reply.ok()
        offset = int(reply.headers["Upload-Offset"])
        require(upload.acknowledged <= offset <= upload.sent, f"the offset is {offset} of {upload}")
        upload.acknowledged = upload.sent = offset


class AreaUser(User):
    def __init__(self, number: int) -> None:
        super().__init__()
        self.area = f"{TENANT}/areas/project{number}"

    def entries(self) -> list[tuple[str, dict[str, Any]]]:
        listings = {"live": f"{self.area}/entries", "bin": f"{self.area}/bin"}
        return [
            (place, entry) for place, path in listings.items() for entry in self.client.get(path)["items"]
        ]

    def act(self) -> None:
        if len(self.acknowledged) <= random.randrange(MOST_FILES):
            names = new_names(random.randint(1, 3))
            outcome = self.acknowledged | dict.fromkeys(names, "live")
            self.change(outcome, lambda: self.client.upload_form(f"{self.area}/documents", names))
            return
        place, entry = random.choice(self.entries())
        name, path = entry["name"], f"{self.area}/{'bin' if place == 'bin' else 'entries'}/{entry['id']}"
        if random.random() < 0.4:
            self.remove(name, entry["file"]["id"], path, permanent=place == "live" or random.random() < 0.5)
        elif place == "live":
            self.change(self.acknowledged | {name: "bin"}, lambda: self.client.send("DELETE", path))
        else:
            self.change(
                self.acknowledged | {name: "live"}, lambda: self.client.send("POST", f"{path}/restore")
            )

    def look(self) -> View:
        entries = self.entries()
        for place, entry in entries:
            if place == "live":
                self.client.require_served(entry["file"])
        return {entry["name"]: place for place, entry in entries}


class Operator(User):
    def act(self) -> None:
        self.client.cleanup().ok()

    def look(self) -> View:
        return {}

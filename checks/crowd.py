"""Users of drives, versions, shares, holds and events, and the crowd that they make with those of workload.py."""

import random
import time

from client import TENANT, Client, content, files_of, require
from workload import MOST_FILES, AreaUser, Operator, RecordUser, TusUser, User, View, new_names


class DriveUser(User):
    """Saves by WebDAV, in place or through a temporary name. Its view has each document's version."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.area, self.drive = f"{TENANT}/areas/drive{number}", f"/dav/proof/drive{number}"

    def act(self) -> None:
        is_new = len(self.acknowledged) <= random.randrange(MOST_FILES)
        name = new_names(1)[0] if is_new else random.choice(list(self.acknowledged))
        path, saved = (
            f"{self.drive}/{name}",
            self.acknowledged | {name: str(int(self.acknowledged.get(name, 0)) + 1)},
        )
        if not is_new and random.random() < 0.4:
            self.change(self.without(name), lambda: self.client.send("DELETE", path))
        elif random.random() < 0.5:
            self.change(saved, lambda: self.client.send("PUT", path, content(name)))
        else:
            self.change(self.acknowledged, lambda: self.client.send("PUT", f"{path}.tmp", content(name)))
            self.change(saved, lambda: self.client.send("MOVE", f"{path}.tmp", None, {"Destination": path}))

    def look(self) -> View:
        # A save that was cut short leaves its temporary file, which in time becomes a document.
        listed = self.client.get(f"{self.area}/entries?limit=1000")["items"]
        entries = [entry for entry in listed if not entry["name"].endswith(".tmp")]
        for entry in entries:
            self.client.require_served(entry["file"])
        return {entry["name"]: str(entry["version"]) for entry in entries}


class Sharer(AreaUser):
    """Now and then shares its area, has a visitor hand a file in, and ends the share."""

    def act(self) -> None:
        if random.random() < 0.7 or not self.acknowledged:
            return super().act()
        terms = {"scope": self.area.removeprefix(f"{TENANT}/"), "can": ["add"]}
        share = self.change(self.acknowledged, lambda: self.client.json("POST", f"{TENANT}/shares", terms))
        token = self.change(self.acknowledged, lambda: self.client.send("POST", f"{share['url']}/token"))
        visitor, [name] = Client(self.client.address, token["token"]), new_names(1)
        # A server that has run out of descriptors accepts no new connection.
        visitor.connection = self.client.connection
        self.change(
            self.acknowledged | {name: "live"}, lambda: visitor.upload(f"{self.area}/documents", name)
        )
        self.change(self.acknowledged, lambda: self.client.send("DELETE", f"{TENANT}/shares/{share['id']}"))
        # With no body, since the refusal of one ends the connection.
        visitor.send("POST", f"{self.area}/documents?name={name}").ended_as(401)


class Litigant(RecordUser):
    """Places a legal hold on its record and lifts it. In between, nothing there can be erased."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.hold, self.scope = f"{TENANT}/holds/case{number}", f"records/job/{number}"

    def act(self) -> None:
        files = files_of(self.client.get(self.record))
        if "hold" in self.acknowledged:
            self.client.send("DELETE", f"{self.record}?permanent=true").ended_as(409)
            self.change(self.without("hold"), lambda: self.client.send("DELETE", self.hold))
        elif files and not self.upload and random.random() < 0.2:
            held = self.acknowledged | {"hold": "placed"}
            self.change(held, lambda: self.client.json("PUT", self.hold, {"scope": self.scope}))
        else:
            super().act()

    def look(self) -> View:
        holds = self.client.get(f"{TENANT}/holds")["items"]
        return super().look() | (
            {"hold": "placed"} if any(hold["scope"] == self.scope for hold in holds) else {}
        )

    def leave(self) -> None:
        self.client.send("DELETE", self.hold)


class Follower(Operator):
    """Reads the events as they come. At the end, they have to be the ones that the feed has."""

    def __init__(self) -> None:
        super().__init__()
        self.cursor = ""
        self.seen: list[str] = []

    def act(self) -> None:
        self.read_on()
        time.sleep(0.1)

    def read_on(self) -> bool:
        page = self.client.get(f"{TENANT}/events?limit=1000&after={self.cursor}")
        self.seen += (event["id"] for event in page["items"])
        self.cursor = page["next"]
        return bool(page["items"])

    def leave(self) -> None:
        newcomer = Follower()
        newcomer.client = self.client
        while self.read_on() | newcomer.read_on():
            pass
        require(
            self.seen and self.seen == newcomer.seen, "a follower was told other events than the feed has"
        )


def crowd() -> list[User]:
    kinds = [RecordUser] * 3 + [Litigant] + [TusUser] * 2 + [AreaUser] * 2 + [Sharer] + [DriveUser] * 2
    return [kind(number) for number, kind in enumerate(kinds)] + [Operator(), Follower()]

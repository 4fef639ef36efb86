"""What the server answers. Each is a dict whose members are attributes too, so new members need no new client."""

import json
from typing import Any
from uuid import UUID


class Answer(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class File(Answer):
    id: str
    name: str
    media_type: str
    size: int
    blake3: str
    metadata: dict[str, Any]


class Entry(Answer):
    """A folder or a document."""

    id: str
    kind: str
    name: str
    parent: str | None
    file: File | None
    metadata: dict[str, Any]


class Event(Answer):
    id: str
    type: str
    time: str
    tenant: str | None
    actor: str
    holder: str | None
    file: File | None
    entry: Entry | None


Id = str | UUID | Answer
"""An id, or the answer that has it."""


def id_of(it: Id) -> str:
    return str(it["id"] if isinstance(it, Answer) else it)


def parse(body: bytes) -> Answer:
    answer: Answer = json.loads(body or b"{}", object_hook=Answer)
    return answer

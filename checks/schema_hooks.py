"""Loaded by schemathesis. Points most requests at real things, and notes every answer."""

import json
import os
import random
from typing import Any

import schemathesis  # type: ignore[import-not-found, unused-ignore]

from client import Client
from fixtures import Fixtures

# The others are sent as they were generated.
SHARE_WITH_REAL_IDS = 0.8
OPTIONAL_HEADERS = ("Attache-Subject", "Idempotency-Key", "Content-Digest", "If-Match")

fixtures = Fixtures(Client(os.environ["ATTACHE_SCHEMA_SERVER"]))
# Hypothesis resets the module's own generator before each example.
chance = random.Random(os.environ["ATTACHE_SCHEMA_SEED"])


def half_of(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if chance.random() < 0.5}


def before_call(context: Any, case: Any, kwargs: Any) -> None:
    # The generator learns names from answers. Rules for `job` would refuse the fixtures' own files.
    if "/record-types/" in case.operation.path and case.path_parameters.get("type") == "job":
        case.path_parameters["type"] = "other"
    if chance.random() >= SHARE_WITH_REAL_IDS:
        return
    method, route = case.operation.method.upper(), case.operation.path
    case.path_parameters = {name: fixtures.segment(method, route, name) for name in case.path_parameters}
    # A request with every option set at random is refused for the first, and the rest goes untried.
    for name in OPTIONAL_HEADERS:
        if chance.random() < 0.85:
            case.headers.pop(name, None)
    case.query, case.body = fixtures.within(half_of(case.query)), fixtures.within(case.body)
    if chance.random() < 0.7:
        if case.media_type == "application/octet-stream":
            case.query.setdefault("name", "sent.bin")
        if route.endswith("/prepared"):
            case.query.update(type="job", field="photo")
        if route.endswith("/tokens") and isinstance(case.body, dict):
            case.body = {"subject": "u7", "scope": ["areas"], "can": ["read"]} | half_of(case.body)
        if route.endswith("/shares") and isinstance(case.body, dict):
            case.body = half_of(case.body) | {"scope": "records/job/1", "can": ["read"]}
        if route.endswith("/webhooks") and isinstance(case.body, dict):
            case.body["url"] = fixtures.hook
        if route.endswith("/events"):
            case.query.pop("wait", None)
        if "Upload-Offset" in case.headers:
            case.headers["Upload-Offset"] = "0"


def after_call(context: Any, case: Any, response: Any) -> None:
    global fixtures
    method, status = case.method.upper(), response.status_code
    is_problem = response.content and "application/problem+json" in response.headers.get("content-type", [])
    code = json.loads(response.content)["code"] if is_problem else None
    with open(os.environ["ATTACHE_SCHEMA_ANSWERS"], "a") as answers:
        print(json.dumps([f"{method} {case.operation.path}", status, code]), file=answers)
    if status < 300 and method not in ("GET", "HEAD"):
        # It may have used up or removed any of them.
        fixtures = Fixtures(fixtures.client)


schemathesis.serializer.alias("application/offset+octet-stream", "application/octet-stream")
schemathesis.hook(before_call)
schemathesis.hook(after_call)

"""Writes down what the release offers, in its own words. The tests read today's in the same way."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from .deployment import Deployment, write
from .fill import T, http

# Every key of the file. It is only parsed, so nothing here is reached.
CONFIG = """\
data = "data"
listen = "127.0.0.1:0"
database = "sqlite://attache.db"
store = "files"
public_url = "https://files.example.com"
cors_origin = ["https://app.example.com"]
import_allow = ["10.1.0.0/16"]
clamd = "127.0.0.1:3310"
s3_instance_credentials = false
job_interval = 0
header_timeout = 1
idle_timeout = 1
log_format = "json"
"""


def without_prose(value: Any) -> Any:
    if isinstance(value, dict):
        prose = [name for name in ["description", "summary", "label", "help"] if type(value.get(name)) is str]
        return {name: without_prose(member) for name, member in value.items() if name not in prose}
    return [without_prose(item) for item in value] if isinstance(value, list) else value


def in_lines(value: Any, depth: int) -> str:
    """JSON that breaks its lines only down to `depth`."""
    if depth == 0 or not isinstance(value, dict):
        return json.dumps(value, separators=(",", ":"))
    return "{\n" + ",\n".join(f'"{name}":{in_lines(it, depth - 1)}' for name, it in value.items()) + "}"


def record(d: Deployment, source: Path, surface: Path) -> None:
    with d.serving():
        d.send(http(f"POST {T}/keys", {}), 201)
        d.send(http("POST /v1/admin/cleanup"), 200)
        for name, path in [
            ("openapi", "/openapi.json"),
            ("settings", "/v1/settings"),
            ("tenant-settings", f"{T}/settings"),
        ]:
            answer = d.send(http(f"GET {path}"), 200)["json"]
            write(surface / f"{name}.json", in_lines(without_prose(answer), 3) + "\n")
        write(surface / "metrics.txt", d.send(http("GET /metrics"), 200)["body"])

    # The help would show the variables' values.
    d.environment = {}
    commands = re.findall(r"(?m)^  ([a-z][a-z-]*) ", d.run("--help"))
    for command in set(commands) - {"help"} | {""}:
        text = d.run(f"{command} --help")
        write(surface / f"help/{command or 'attache'}.txt", re.sub(r"Usage: \S+", "Usage: attache", text))
    write(surface / "config.toml", CONFIG)
    d.run(f"completions bash --config {surface}/config.toml")

    errors = re.findall(r"(?m)^\| (\d{3}) \| `(\w+)`", (source / "docs/errors.md").read_text())
    write(surface / "errors.txt", "".join(f"{status} {code}\n" for status, code in errors))
    hashes = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(source / 'migrations')}\n"
        for path in sorted(source.glob("migrations/**/*.sql"))
    ]
    write(surface / "migrations.sha256", "".join(hashes))

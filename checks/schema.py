"""Runs schemathesis against /openapi.json on both back ends. Usage: schema [EXAMPLES] [SEED]"""

import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from client import Client, require
from harness import KEY, s3_flags, serve

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
# No request can make a dead letter.
NEVER_SUCCEED = {"POST /v1/admin/dead-letters/{file}/retry"}
NEED_POSTGRES = {"POST /v1/tenants/{tenant}/prepared"}


def documented_errors() -> set[tuple[int, str]]:
    table = (Path(__file__).parent.parent / "docs/errors.md").read_text()
    return {(int(status), code) for status, code in re.findall(r"^\| (\d+) \| `(\w+)`", table, re.MULTILINE)}


def explore(flags: list[str], excused: set[str], examples: int, seed: int) -> str:
    with serve(*flags, "--webhook-allow", "127.0.0.1") as server, tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "answers")
        command = ["schemathesis", "run", f"http://{server.address}/openapi.json", "--no-color"]
        command += ["--header", f"Authorization: Bearer {KEY}", "--checks", ",".join(CHECKS)]
        command += ["--phases=coverage,fuzzing", f"--max-examples={examples}", f"--seed={seed}"]
        # Making fixtures is slow, and a second run of one request meets other ones.
        command += ["--suppress-health-check=all", "--no-shrink", "--continue-on-failure"]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "SCHEMATHESIS_HOOKS": "schema_hooks",
            "ATTACHE_SCHEMA_SERVER": server.address,
            "ATTACHE_SCHEMA_SEED": str(seed),
            "ATTACHE_SCHEMA_ANSWERS": str(log),
        }
        run = subprocess.run(
            command, check=False, cwd=scratch, env=environment, stdout=subprocess.PIPE, text=True
        )
        require(run.returncode == 0, f"schemathesis found:\n{run.stdout}")
        answers = [json.loads(line) for line in log.read_text().splitlines()]
        paths = Client(server.address).get("/openapi.json")["paths"]

    # The document allows any problem, so the codes are held to the manual.
    unknown = {(status, code) for _, status, code in answers if code} - documented_errors()
    require(not unknown, f"docs/errors.md lacks {unknown}")
    operations = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    reached = operations & {operation for operation, status, _ in answers if status < 300}
    require(not (missed := operations - reached - excused), f"no request got a 2xx from {sorted(missed)}")
    statuses = dict(sorted(Counter(status for _, status, _ in answers).items()))
    return f"{len(answers):,} requests, a 2xx from {len(reached)} of {len(operations)} operations; {statuses}"


def main(examples: int = 25, seed: int | None = None) -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    require(interfaces == ["lo"], f"a generated import could reach {interfaces}: use scripts/prove schema")
    seed = random.getrandbits(32) if seed is None else seed
    print(f"Seed {seed}")
    flags = ["--database", f"{os.environ['ATTACHE_TEST_POSTGRES']}/postgres", *s3_flags()]
    with ThreadPoolExecutor() as pool:
        on_postgres = pool.submit(explore, flags, NEVER_SUCCEED, examples, seed)
        print("SQLite and a directory:", explore([], NEVER_SUCCEED | NEED_POSTGRES, examples, seed))
        print("PostgreSQL and S3:", on_postgres.result())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

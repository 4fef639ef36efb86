"""Follows a page as a reader does: starts a new server in an empty directory, and pastes the examples.

| On the page | Here |
|---|---|
| A block fenced as `sh` | Runs, after the earlier ones, in one bash that stops at the first failure |
| A block fenced as `shell` | Does not run: it builds, installs, or needs a service of the reader's |
| A line that starts with `attache serve` | Starts the server, in place of the plain command |
| `# prints TEXT` after a command | It has to print that, apart from spacing |
| `# 422 media_type_refused` | A request has to be refused so. Any other refusal fails the page. |
| `$DATABASE_URL` | Names a new PostgreSQL database, which the server uses. A line that sets it is left out. |
| `photo.jpg` in the text, in backticks | Is there, as is any other name with a suffix in `samples/` |
| A block whose first line is `# NAME.py` | Is saved under that name |
| Other `python` blocks, with `python=True` | Run as one program, after the `sh` blocks. `py` ones do not. |
| The ports 7070 and 8000 | Become the server's, and a free one |
"""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from pages import ROOT, blocks, prose

BINARY = Path(os.environ.get("ATTACHE_BINARY", ROOT / "target/debug/attache")).resolve()
POSTGRES = os.environ.get("ATTACHE_TEST_POSTGRES")
SAMPLES = Path(__file__).parent / "samples"
# Only ends a page that hangs.
PATIENCE_SECONDS = 120

SERVE = re.compile(r"(?m)^attache serve\b(?:.*\\\n)*.*")
SETS_DATABASE = re.compile(r"(?m)^(export )?DATABASE_URL=\S+ *(#.*)?$")
PRINTS = re.compile(r"(?m)# prints (.*)$")
REFUSED = re.compile(r"# ([45]\d\d) ([a-z_]+)")
SAVED_AS = re.compile(r"# (\w+\.py)\n")

# Bash writes the first mark before each command. The second follows one whose output is to be checked.
COMMAND, CHECK = "\x1e\x1e\x1e", "\x1d\x1d\x1d"
PRELUDE = f"""set -euo pipefail; shopt -s inherit_errexit; exec 9>&1
trap 'echo "This failed: $BASH_COMMAND" >&2' ERR
trap 'printf "{COMMAND}" >&9' DEBUG
"""


class Misled(Exception):
    """The page does not work as it says."""


class Examples:
    def __init__(self, page: str, python: bool = False) -> None:
        self.own_files = set(re.findall(r"`([\w-]+\.\w+)`", prose(page)))
        self.saved: dict[str, str] = {}
        self.shell = self.python = ""
        for block in blocks(page):
            if block.language == "sh":
                self.shell += SETS_DATABASE.sub("", block.code)
            elif block.language == "python" and (name := SAVED_AS.match(block.code)):
                self.saved[name[1]] = block.code
            elif block.language == "python" and python:
                self.python += block.code + "\n"

    def __bool__(self) -> bool:
        return bool(self.shell or self.python)

    @property
    def need_postgres(self) -> bool:
        return "DATABASE_URL" in self.shell + self.python

    def follow(self, scratch: Path) -> None:
        home = scratch / "home"
        home.mkdir()
        for name in self.own_files:
            for sample in SAMPLES.glob("*" + Path(name).suffix):
                shutil.copy(sample, home / name)
        serve = SERVE.findall(self.shell)
        if len(serve) > 1:
            raise Misled(f"A page has one server, and this one starts {len(serve)}.")

        variables = environment(scratch)
        with ExitStack() as stack:
            if self.need_postgres:
                variables["DATABASE_URL"] = stack.enter_context(new_database())
                if not serve:
                    variables["ATTACHE_DATABASE"] = variables["DATABASE_URL"]
            port = stack.enter_context(server(serve[0] if serve else "attache serve", home, variables))
            output = self.paste(home, variables, {"7070": port, "8000": free_port()})

        printed = [part.removesuffix(COMMAND).split(COMMAND)[-1] for part in output.split(CHECK)[:-1]]
        compare("print", PRINTS.findall(self.shell), printed)
        foretold = [" ".join(refusal) for refusal in REFUSED.findall(self.shell + self.python)]
        compare("be refused with", foretold, refusals(scratch / "server.log"), output)

    def paste(self, home: Path, variables: dict[str, str], ports: dict[str, str]) -> str:
        def write(path: Path, code: str) -> str:
            path.write_text(re.sub(r"\b(7070|8000)\b", lambda port: ports[port[0]], code))
            return str(path)

        for name, code in self.saved.items():
            write(home / name, code)
        script = PRELUDE + PRINTS.sub(f"\nprintf '{CHECK}'", SERVE.sub("", self.shell))
        if self.python:
            script += shlex.join(["python3", write(home.parent / "page.py", self.python)])
        out, errors = home.parent / "out", home.parent / "errors"
        with out.open("w") as stdout, errors.open("w") as stderr:
            command = [write(home.parent / "page.sh", script)]
            with bash(command, home, variables, stdout, stderr) as shell, suppress(subprocess.TimeoutExpired):
                shell.wait(PATIENCE_SECONDS)
        output = out.read_text(errors="replace")
        if shell.returncode != 0:
            raise Misled(f"{readable(output)}\n{errors.read_text()}\nIt ended with {shell.returncode}.")
        return output


def compare(what: str, expected: list[str], found: list[str], output: str = "") -> None:
    expected, found = ([" ".join(text.split()) for text in texts] for texts in (expected, found))
    if expected != found:
        raise Misled(f"{readable(output)}\nIts examples should {what} {expected}, and not {found}.")


def readable(output: str) -> str:
    return re.sub(f"({COMMAND}|{CHECK})+", "\n", output)[-4000:]


def refusals(log: Path) -> list[str]:
    """From the server's side, since curl succeeds whatever the status."""
    lines = [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")]
    requests = [line.get("fields", line) for line in lines]
    return [f"{each['status']} {each.get('code')}" for each in requests if each.get("status", 0) >= 400]


def environment(scratch: Path) -> dict[str, str]:
    programs = scratch / "bin"
    programs.mkdir()
    (programs / "attache").symlink_to(BINARY.resolve(strict=True))
    (scratch / "psqlrc").write_text("\\set QUIET on\n\\set ON_ERROR_STOP on\n\\unset QUIET\n")
    inherited = {name: value for name, value in os.environ.items() if not re.match("ATTACHE_|AWS_|PG", name)}
    inherited.pop("DATABASE_URL", None)
    return inherited | {
        "PATH": f"{programs}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PSQLRC": str(scratch / "psqlrc"),
        "no_proxy": "*",
        # An example that would install something fails instead.
        "PIP_NO_INDEX": "1",
        "npm_config_offline": "true",
        "CARGO_NET_OFFLINE": "true",
    }


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@contextmanager
def bash(
    arguments: list[str], home: Path, variables: dict[str, str], stdout: IO[str] | int, stderr: IO[str]
) -> Iterator[subprocess.Popen[str]]:
    """Ends with whatever it left running in the background."""
    with subprocess.Popen(
        ["bash", *arguments],
        cwd=home,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def server(command: str, home: Path, variables: dict[str, str]) -> Iterator[str]:
    """Gives its port."""
    variables = variables | {"ATTACHE_LISTEN": "127.0.0.1:0", "ATTACHE_LOG_FORMAT": "json"}
    command = "exec " + re.sub(r"&\s*(#.*)?$", "", command)
    path = home.parent / "server.log"
    with path.open("w") as log, bash(["-uc", command], home, variables, subprocess.PIPE, log) as process:
        assert process.stdout is not None
        port = re.search(r"http://127\.0\.0\.1:(\d+)", process.stdout.readline())
        if port is None:
            raise Misled(f"The server did not start: {path.read_text()}")
        yield port[1]
        # A server that is asked to stop writes the rest of its log.
        process.terminate()
        process.wait(PATIENCE_SECONDS)


@contextmanager
def new_database() -> Iterator[str]:
    def run(statement: str) -> None:
        subprocess.run(["psql", "-Xq", f"{POSTGRES}/postgres", "-c", statement], check=True)

    name = f"manual_{uuid.uuid4().hex}"
    run(f"CREATE DATABASE {name}")
    try:
        yield f"{POSTGRES}/{name}"
    finally:
        run(f"DROP DATABASE {name} WITH (FORCE)")

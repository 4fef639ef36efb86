"""Runs wrk with one of the Lua scripts beside this file."""

import json
import signal
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from load.machine import program, scratch_directory, settle_disk

SCRIPTS = Path(__file__).parent
LONGER_THAN_ANY_WORK = 24 * 3600

# A number of seconds, or work for the length of which the load lasts.
Duration = int | Callable[[], object]


@dataclass(frozen=True)
class Job:
    script: str
    address: str
    connections: int
    lines: Iterable[str]
    headers: Mapping[str, str]
    body_start: bytes = b""
    arguments: Sequence[str] = ()


@dataclass(frozen=True)
class Summary:
    answers: int
    issued: int
    bytes: int
    seconds: float
    p99_ms: float
    refused: int
    broken: int


def run(jobs: Sequence[Job], duration: Duration) -> list[Summary]:
    """One wrk of one thread for each job, all at once. Fails unless every request that ended succeeded."""
    seconds = duration if isinstance(duration, int) else LONGER_THAN_ANY_WORK
    with ExitStack() as stack:
        commands = [prepare(job, seconds, stack.enter_context(scratch_directory())) for job in jobs]
        settle_disk()
        processes = []
        for command in commands:
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            processes.append(process)
        if callable(duration):
            for process in processes:
                assert process.stdout is not None
                process.stdout.readline()
            duration()
            for process in processes:
                process.send_signal(signal.SIGINT)
        return [summarise(process) for process in processes]


def prepare(job: Job, seconds: int, directory: Path) -> list[str]:
    script, lines, rest = (directory / name for name in ("script.lua", "lines", "rest"))
    script.write_text((SCRIPTS / "summary.lua").read_text() + (SCRIPTS / job.script).read_text())
    with lines.open("w") as file:
        file.writelines(f"{line}\n" for line in job.lines)
    headers = "".join(f"{name}: {value}\r\n" for name, value in {"Host": job.address, **job.headers}.items())
    rest.write_bytes(f" HTTP/1.1\r\n{headers}\r\n".encode() + job.body_start)
    options = ["-t1", f"-c{job.connections}", f"-d{seconds}s", "--timeout=30s", f"-s{script}"]
    return [program("wrk"), *options, f"http://{job.address}", "--", str(lines), str(rest), *job.arguments]


def summarise(process: subprocess.Popen[str]) -> Summary:
    output = process.communicate()[0]
    if process.returncode:
        raise RuntimeError(f"wrk ended with {process.returncode}: {output}")
    summary = Summary(**json.loads(output.splitlines()[-1]))
    if summary.refused or summary.broken or not summary.answers:
        raise RuntimeError(f"requests failed, or none was answered: {summary}")
    return summary

"""What a folder token costs a download, and what a flood of wrong passwords costs everyone else."""

import itertools
import json
import statistics
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from areas import AREA
from harness import TENANT, Server, s3_flags, serve
from load import wrk
from load.bodies import KIB, noise
from load.machine import program
from load.options import rate_options
from load.report import figure, print_table
from neighbours import Quiet
from stores.services import new_database

DEPTH = 20
FLOODERS = 200


def compare_tokens(server: Server, runs: int, seconds: int) -> tuple[list[str], bool]:
    top = server.call("POST", f"{AREA}/folders", {"name": "top"})["id"]
    target = f"{AREA}/documents?parent={top}&path={'/'.join('a' * (DEPTH - 1))}&name=a"
    added = (json.load(server.send("POST", target, noise(4 * KIB))) for _ in range(100))
    paths = [answer["items"][0]["file"]["content_url"] for answer in added]
    jobs = []
    for scope in (AREA.removeprefix(f"{TENANT}/") + ending for ending in ("", f"/entries/{top}")):
        token = server.call("POST", f"{TENANT}/tokens", {"subject": "u", "scope": [scope], "can": ["read"]})
        jobs.append(
            wrk.Job("download.lua", server.address, 32, paths, {"Authorization": f"Bearer {token['token']}"})
        )
    rates: tuple[list[float], list[float]] = ([], [])
    for turn in range(runs):
        for which in (turn % 2, 1 - turn % 2):
            [summary] = wrk.run([jobs[which]], seconds)
            rates[which].append(summary.answers / summary.seconds)
    ratio = statistics.median(folder / area for area, folder in zip(*rates, strict=True))
    return [*(figure(statistics.median(each)) for each in rates), f"{ratio:.2f}"], ratio >= 0.8


def flood(server: Server) -> tuple[list[str], bool]:
    """Over many shares, since one alone soon answers 429 and hashes nothing."""
    terms = {"scope": "areas/flooded", "can": ["read"], "password": "right"}
    urls = [server.call("POST", f"{TENANT}/shares", terms)["url"] for _ in range(100)]
    quiet, is_over = Quiet(server), threading.Event()
    idle = quiet.for_a_while()

    def guess(first: int) -> Counter[int]:
        connection, statuses = HTTPConnection(server.address, timeout=120), Counter[int]()
        for turn in itertools.takewhile(lambda _: not is_over.is_set(), itertools.count(first)):
            connection.request("POST", f"{urls[turn % len(urls)]}/token", b'{"password": "wrong"}')
            answer = connection.getresponse()
            answer.read()
            statuses[answer.status] += 1
        return statuses

    with ThreadPoolExecutor(FLOODERS) as pool:
        guesses = pool.map(guess, range(FLOODERS))
        try:
            busy = quiet.for_a_while()
        finally:
            is_over.set()
        statuses = sum(guesses, Counter[int]())
    peak = server.peak_mib()
    times = [f"{before:.1f} to {during:.1f}" for before, during in zip(idle, busy, strict=True)]
    holds = peak < 128 and not quiet.errors and statuses[401] > 0 and set(statuses) <= {401, 429}
    return [str(dict(statuses)), f"{peak:.0f}", *times, str(dict(quiet.errors) or "none")], holds


def main() -> None:
    parser = rate_options(__doc__, seconds=2)
    parser.set_defaults(runs=7)
    options = parser.parse_args()
    program("wrk")
    tokens, floods, all_hold = [], [], True
    for back_end in ("SQLite", "PostgreSQL"):
        with serve(*([] if back_end == "SQLite" else ["--database", new_database(), *s3_flags()])) as server:
            rates, is_fast = compare_tokens(server, options.runs, options.seconds)
            effects, is_calm = flood(server)
        tokens.append([back_end, *rates])
        floods.append([back_end, *effects])
        all_hold &= is_fast and is_calm
    print_table([f"Downloads a second, {DEPTH} deep", "Area token", "Folder token", "Ratio"], tokens)
    print_table(["Wrong passwords", "Answers", "Peak, MiB", "Download, ms", "Upload, ms", "Errors"], floods)
    if not all_hold:
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()

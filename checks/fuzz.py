"""Fuzzes each parser that has seeds in fuzz/seeds. Usage: fuzz [SECONDS EACH] [PARSER...]"""

import os
import re
import subprocess
import sys
from pathlib import Path

from client import require

CRATE = Path(__file__).parent.parent / "fuzz"
TARGET = CRATE / "target"
# Only the project's own code is instrumented. No sanitizer: it has no unsafe code, and stable Rust will do.
COVERAGE = ["level=4", "inline-8bit-counters", "pc-table", "trace-compares"]
FLAGS = ["-Cpasses=sancov-module", *(f"-Cllvm-args=-sanitizer-coverage-{option}" for option in COVERAGE)]


def survives(parser: str, seconds: str) -> bool:
    corpus = TARGET / "corpus" / parser
    corpus.mkdir(parents=True, exist_ok=True)
    limits = [f"-max_total_time={seconds}", "-timeout=5", "-rss_limit_mb=1024"]
    command = [str(TARGET / "release/parsers"), *limits, f"-artifact_prefix={TARGET}/{parser}-"]
    command += [str(corpus), str(CRATE / "seeds" / parser)]
    environment = os.environ | {"ATTACHE_PARSER": parser, "RUST_BACKTRACE": "0"}
    run = subprocess.run(
        command, check=False, env=environment, capture_output=True, text=True, errors="replace"
    )
    if run.returncode != 0:
        report = [line for line in run.stderr.splitlines() if not line.startswith("#")]
        print(
            f"{parser}: FAILED. To replay it: ATTACHE_PARSER={parser} {command[0]} INPUT",
            *report[-20:],
            sep="\n",
        )
        return False
    inputs, edges = re.findall(r"#(\d+)\s+DONE +cov: (\d+)", run.stderr)[-1]
    print(f"{parser}: {int(inputs):,} inputs, {edges} edges")
    return True


def main(seconds: str = "60", *parsers: str) -> None:
    build = ["cargo", "rustc", "--quiet", "--locked", "--release", f"--target-dir={TARGET}", "--", *FLAGS]
    subprocess.run(build, cwd=CRATE, check=True)
    chosen = parsers or sorted(seeds.name for seeds in (CRATE / "seeds").iterdir())
    failed = [parser for parser in chosen if not survives(parser, seconds)]
    require(not failed, f"a property does not hold of {failed}")


if __name__ == "__main__":
    main(*sys.argv[1:])

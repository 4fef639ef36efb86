"""Fuzzes each parser that has seeds in fuzz/seeds. Usage: fuzz [SECONDS EACH] [PARSER...]"""

import os
import re
import subprocess
import sys
from pathlib import Path

from client import require

CRATE = Path(__file__).parent.parent / "fuzz"
# No sanitizer: the crate forbids unsafe code, and without one stable Rust will do.
OPTIONS = ["--sanitizer", "none", "--debug-assertions", "parsers"]


def survives(parser: str, seconds: str) -> bool:
    corpus = CRATE / "target/corpus" / parser
    corpus.mkdir(parents=True, exist_ok=True)
    limits = [f"-max_total_time={seconds}", "-timeout=5", "-rss_limit_mb=1024", "-print_final_stats=1"]
    command = ["cargo", "fuzz", "run", *OPTIONS, str(corpus), str(CRATE / "seeds" / parser), "--", *limits]
    environment = {**os.environ, "ATTACHE_PARSER": parser}
    run = subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True, errors="replace")
    if run.returncode != 0:
        report = [line for line in run.stderr.splitlines() if not line.startswith("#")]
        print(f"{parser}: FAILED. To replay it, set ATTACHE_PARSER={parser}.", *report[-40:], sep="\n")
        return False
    inputs, edges = re.findall(r"#(\d+)\s+DONE +cov: (\d+)", run.stderr)[-1]
    print(f"{parser}: {int(inputs):,} inputs, {edges} edges")
    return True


def main(seconds: str = "60", *parsers: str) -> None:
    subprocess.run(["cargo", "fuzz", "build", *OPTIONS], check=True)
    chosen = parsers or sorted(seeds.name for seeds in (CRATE / "seeds").iterdir())
    failed = [parser for parser in chosen if not survives(parser, seconds)]
    require(not failed, f"a property does not hold of {failed}")


if __name__ == "__main__":
    main(*sys.argv[1:])

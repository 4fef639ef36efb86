import json
import shutil
import sys
import tempfile
from pathlib import Path

from . import surface
from .deployment import MADE, Deployment, Json, write
from .fill import Filling
from .steps import Visit, promised

# Past every lease and well short of the grace period, so that a slow test meets the same state.
OPENED = MADE + 10 * 60


def fill(d: Deployment, fixture: Path) -> Filling:
    filling = Filling(d)
    with d.serving():
        filling.everything()
    d.save(fixture)
    return filling


def visit(d: Deployment, fixture: Path, filling: Filling) -> list[tuple[Json, Json]]:
    d.load(fixture)
    visit = Visit(d, filling.made)
    with d.serving():
        # A backup holds no remembered answers.
        visit.repeat([] if fixture.name == "backup" else filling.remembered)
        visit.read()
        visit.present_credentials()
        visit.meet_the_rules()
        visit.go_on()
        if filling.d.scaled:
            visit.write_to_the_columns()
        visit.tidy_up()
    return visit.steps


def record_steps(scratch: Path, fixture: Path, filling: Filling, scaled: tuple[bool, bool]) -> None:
    first = visit(Deployment(scratch, scaled[0], OPENED), fixture, filling)
    second = visit(Deployment(scratch, scaled[1], OPENED + 10 * 60), fixture, filling)
    lines = []
    for (step, one), (again, other) in zip(first, second, strict=True):
        assert step == again, f"{step} depends on the run"
        lines.append(json.dumps(step | {"answer": promised(one, other)}, separators=(",", ":")) + "\n")
    write(fixture / "steps.jsonl", "".join(lines))


def pin(commit: str, source: Path, name: str | None, scratch: Path) -> None:
    schema = json.loads(Deployment(scratch, False, MADE).run("migrate --json"))["to"]
    target, release = Path("tests/released", name or str(schema)), scratch / "release"
    if target.exists():
        sys.exit(f"{target} is pinned already. Give this release another name after its commit.")
    write(release / "release.json", json.dumps({"commit": commit, "schema": schema, "now": OPENED}) + "\n")
    surface.record(Deployment(scratch, False, MADE), source, release / "surface")

    local = fill(Deployment(scratch, False, MADE), release / "sqlite")
    record_steps(scratch, release / "sqlite", local, (False, False))
    scaled = fill(Deployment(scratch, True, MADE), release / "postgres")
    record_steps(scratch, release / "postgres", scaled, (True, True))
    for part in ["backup", "source"]:
        shutil.copytree(local.d.root / part, release / "backup" / part)
    record_steps(scratch, release / "backup", local, (False, True))
    local.d.run(f"export {release}/export --tenant acme")

    shutil.copytree(release, target, copy_function=shutil.copyfile)
    print(f"Pinned {commit} in {target}.")


with tempfile.TemporaryDirectory() as directory:
    pin(sys.argv[1], Path(sys.argv[2]), sys.argv[3] if sys.argv[3:] else None, Path(directory))

"""The Django guide's first steps, pasted into a new project."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from pages import ROOT, blocks
from reader import BINARY, POSTGRES, new_database


@pytest.mark.skipif(not POSTGRES, reason="needs PostgreSQL: run under scripts/with-services")
def test_a_new_project_has_a_tested_attachment_in_ten_lines(tmp_path: Path) -> None:
    def python(*words: str) -> str:
        run = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=variables, capture_output=True, text=True, check=False
        )
        assert run.returncode == 0, run.stderr
        return run.stderr

    page = (ROOT / "docs/django.md").read_text()
    settings, models, tests, _ = (block.code for block in blocks(page) if block.language == "py")
    variables = {name: value for name, value in os.environ.items() if not name.startswith("ATTACHE_")}
    variables["ATTACHE_BINARY"] = str(BINARY)
    python("-m", "django", "startproject", "project", ".")
    python("manage.py", "startapp", "billing")
    (tmp_path / "billing/models.py").write_text(models)
    (tmp_path / "billing/tests.py").write_text(tests)
    with new_database() as url:
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": url.rsplit("/", 1)[1]}
        with (tmp_path / "project/settings.py").open("a") as file:
            file.write(f"DATABASES['default'] = {database}\nINSTALLED_APPS += ['billing']\n{settings}")
        python("manage.py", "makemigrations")
        python("manage.py", "migrate")
        assert "Ran 1 test" in python("manage.py", "test")
    ours = [
        line
        for line in (settings + models + tests).splitlines()
        if "attache" in line.lower() or "tenant=" in line
    ]
    assert len(ours) <= 10

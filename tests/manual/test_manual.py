"""The manual's examples work as pasted, and its links lead somewhere. `reader.py` has the conventions.

scripts/test-python runs it.
"""

from pathlib import Path

import pytest
from pages import EVERY_PAGE, GUIDES, ROOT, blocks, broken_links
from reader import POSTGRES, Examples, Misled

needs_postgres = pytest.mark.skipif(not POSTGRES, reason="needs PostgreSQL: run under scripts/with-services")

SET_UP = """
AUTH="Authorization: Bearer $(cat attache-data/admin.key)"
T=http://127.0.0.1:7070/v1/tenants/acme
"""


def name(path: Path) -> str:
    return str(path.relative_to(ROOT))


def sh(code: str) -> str:
    return f"```sh\n{SET_UP}```\n\nThen:\n\n```sh\n{code}\n```\n"


@pytest.mark.parametrize(
    "examples",
    [
        pytest.param(examples, id=name(path), marks=[needs_postgres] if examples.need_postgres else [])
        for path in GUIDES
        if (examples := Examples(path.read_text(), python=path.name == "python.md"))
    ],
)
def test_the_examples_work_as_pasted(examples: Examples, tmp_path: Path) -> None:
    examples.follow(tmp_path)


@pytest.mark.parametrize("path", EVERY_PAGE, ids=name)
def test_every_link_resolves(path: Path) -> None:
    assert broken_links(path) == []


def test_no_example_escapes_under_another_name_for_the_shell() -> None:
    others = {"bash", "zsh", "console", "shell-session"}
    assert [name(path) for path in GUIDES for b in blocks(path.read_text()) if b.language in others] == []


def test_the_readme_lists_every_guide() -> None:
    readme = GUIDES[0].read_text()
    assert [name(path) for path in GUIDES[1:] if f"]({name(path)})" not in readme] == []


def test_undoing_a_delete_with_a_save_would_lose_the_other_photo(tmp_path: Path) -> None:
    page = (ROOT / "docs/records.md").read_text()
    undo = '-X POST "$R/files?field=photos&copy=$FILE"'
    save = """-X PATCH $R -d '{"files": {"photos": [{"copy": "'$FILE'"}]}}'"""
    assert undo in page
    with pytest.raises(Misled, match=r"should print .*'back.jpg front.jpg'.*, and not .*'front.jpg'\]"):
        Examples(page.replace(undo, save)).follow(tmp_path)


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        pytest.param(sh("cat absent | sort\ntrue"), "absent: No such file", id="a command fails"),
        pytest.param(sh('curl -H "$AUTH" $R'), "R: unbound variable", id="a variable is undefined"),
        pytest.param(sh("curl $T/areas"), r"not \['401 unauthorized'\]", id="a request is refused"),
        pytest.param(
            sh('curl -H "$AUTH" $T/areas  # 404 not_found'),
            r"\['404 not_found'\], and not \[\]",
            id="a refusal does not come",
        ),
        pytest.param(sh("echo 2\necho 12  # prints 2"), r"not \['12'\]", id="the output differs"),
        pytest.param(sh("attache serve --no-such-flag"), "did not start", id="the server does not start"),
        pytest.param("```python\nn = 0\n```\n```python\n1 / n\n```\n", "ZeroDivision", id="Python raises"),
        pytest.param(
            sh("psql $DATABASE_URL <<< 'SELECT FROM absent; SELECT FROM attache.attachments'"),
            '"absent" does not exist',
            id="a statement fails",
            marks=needs_postgres,
        ),
    ],
)
def test_a_faulty_example_is_noticed(page: str, complaint: str, tmp_path: Path) -> None:
    with pytest.raises(Misled, match=complaint):
        Examples(page, python=True).follow(tmp_path)


def test_a_broken_link_is_noticed(tmp_path: Path) -> None:
    (tmp_path / "b.md").write_text("# Without `read`, twice\n\n```sh\n# comment\n```\n")
    (tmp_path / "a.md").write_text(
        "# Top\n[1](b.md#without-read-twice) [2](#top) [3](https://example.com) `[4](code)`\n"
        "[5](b.md#comment) [on two\nlines](c.md) [7](#bottom)\n"
    )
    assert broken_links(tmp_path / "a.md") == ["b.md#comment", "c.md", "#bottom"]

"""Reads the manual's pages: their code blocks, their links and their headings."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[2]
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EVERY_PAGE = sorted(
    {*GUIDES, *ROOT.glob("*.md"), *ROOT.glob("clients/*/*.md"), *ROOT.glob("examples/*/*.md")}
)

FENCED = re.compile(r"^( *)```(.*)\n((?s:.*?))^\1```$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    language: str
    code: str


def blocks(page: str) -> list[Block]:
    return [
        Block(language.strip(), re.sub(f"(?m)^{indent}", "", code))
        for indent, language, code in FENCED.findall(page)
    ]


def prose(page: str) -> str:
    return FENCED.sub("", page)


def anchors(page: str) -> set[str]:
    """As GitHub makes them from the headings."""
    found: set[str] = set()
    for heading in re.findall(r"(?m)^#+ +(.*)", prose(page)):
        words = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading).strip().lower()
        anchor = first = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found.add(anchor)
    return found


def broken_links(path: Path) -> list[str]:
    def resolves(link: str) -> bool:
        name, _, anchor = unquote(link).partition("#")
        target = path.parent / name if name else path
        if not anchor or target.suffix != ".md":
            return target.exists()
        return target.exists() and anchor in anchors(target.read_text())

    text = re.sub(r"`[^`\n]*`", "code", prose(path.read_text()))
    links = re.findall(r"\]\(([^)\s]+)", text) + re.findall(r"(?m)^\[[^]]+\]: +(\S+)", text)
    return [link for link in links if not re.match(r"[a-z]+:", link) and not resolves(link)]

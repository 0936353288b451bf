"""Finds the manual's pages, and the blocks of code in each. CONTRIBUTING.md explains the comments above a block."""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
MMREG = ["python", "-m", "mmreg"]

_BLOCK = re.compile(
    r"^(?:<!-- (?P<mark>[a-z ]+): (?P<detail>.+?) -->\n)?```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$", re.MULTILINE
)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    """The page's line on which the code starts."""
    language: str
    code: str
    mark: str | None
    """From the comment above the block: "not run", "file" or "quotes"."""
    detail: str | None
    """The rest of that comment: a reason or a path."""

    @property
    def place(self):
        return f"{name_of(self.page)}:{self.line}"

    def commands(self):
        """The words of each command in a shell block."""
        lines = self.code.replace("\\\n", " ").splitlines()
        split = (shlex.split(line, comments=True) for line in lines)
        return [words for words in split if words]

    def with_code(self, code):
        return replace(self, code=code)

    def compiled(self):
        """A Python block's code. A traceback through it shows the page's own lines."""
        return compile("\n" * (self.line - 1) + self.code, str(self.page), "exec")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page):
    text = page.read_text("utf-8")
    blocks = []
    for found in _BLOCK.finditer(text):
        line = text.count("\n", 0, found.start("code")) + 1
        blocks.append(Block(page, line, **found.groupdict()))
    return blocks


def prose_of(page):
    """The page without its blocks of code."""
    return _BLOCK.sub("", page.read_text("utf-8"))


def mmreg_arguments(words):
    """What follows `python -m mmreg` in a command, or None for any other command."""
    return words[len(MMREG) :] if words[: len(MMREG)] == MMREG else None

"""Writes users' text into Markdown as text, and cuts Markdown to fit in an MLflow run's description."""

import re
from collections.abc import Iterator, Mapping, Sequence

_LONGEST = 5000  # characters, which every MLflow store takes in a tag
# All but what is plain in Markdown: so no HTML, link, picture, emphasis or emoji code.
_ACTIVE = re.compile(r"""[^\w =+,.:;()%'"/-]|:(?! )|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.""", re.IGNORECASE)
_OPENS_A_LIST = re.compile(r"^[-+](?= |-)|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )")


def as_text(text: str) -> str:
    escaped = _ACTIVE.sub(_as_entity, " ".join(text.split()))
    return _OPENS_A_LIST.sub(_as_entity, escaped)


def _as_entity(sign: re.Match[str]) -> str:
    return f"&#{ord(sign[0])};"


def as_code(text: str) -> str:
    """A span that nothing in the text can end. A block wouldn't wrap, and would widen MLflow's whole page."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.splitlines())} {fence}"


def table(columns: Mapping[str, Sequence[str]]) -> Iterator[str]:
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    lines = [f"| {' | '.join(map(as_text, row))} |" for row in rows]
    yield lines[0]
    yield f"| {' | '.join(['---'] * len(columns))} |"
    yield from lines[1:]


def shortened(text: str, whole: str) -> str:
    """The text, cut to fit in a description. `whole` is the artifact that has all of it."""
    if len(text) <= _LONGEST:
        return text
    ending = f"\n\n{whole}, among the artifacts, has the rest."
    whole_lines, _, _ = text[: _LONGEST - len(ending)].rpartition("\n")
    return whole_lines + ending

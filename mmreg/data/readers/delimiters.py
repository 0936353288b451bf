"""The signs that separate and enclose cells: what the settings name, and the delimiter that a file's rows suggest."""

import re
from typing import NamedTuple

from mmreg.errors import InputError

SEP_LINE = re.compile(r"^sep=.?$")  # a first line that tells Excel the delimiter


class Split(NamedTuple):
    """How well a delimiter fits a file's first rows."""

    mark: str
    share: float
    """Of the rows, the part that have several cells."""
    is_steady: bool
    """Whether all the rows have one number of cells."""


def splits_of(openings: dict[str, list[list[str]]]) -> list[Split]:
    """The delimiters that split most of the rows, in the order given. `openings` has the rows under each delimiter."""
    splits = []
    for mark, rows in openings.items():
        widths = [len(row) for row in rows if not SEP_LINE.match(row[0])]
        n_split = sum(width > 1 for width in widths)
        if 2 * n_split > len(widths):
            splits.append(Split(mark, n_split / len(widths), is_steady=len(set(widths)) == 1))
    return splits


def delimiter_choices(delimiter: str | None, usual: str) -> str:
    """The characters to try as delimiters: the one that the `delimiter` setting names, or else the `usual` ones."""
    if delimiter is None:
        return usual
    character = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(delimiter, delimiter)
    if len(character) != 1 or character in '"\r\n':
        raise InputError(f"delimiter must be one character, or tab, space, comma or semicolon, not {delimiter!r}.")
    return character


def quote_mark(quote: str | None) -> str | None:
    """The character that the `quote` setting names, or None if nothing encloses cells."""
    name = str(quote).lower()  # so that null, false and none all mean the same
    if name in ("none", "false", ""):
        return None
    character = {"auto": '"', "true": '"', "double": '"', "single": "'"}.get(name, name)
    if len(character) != 1 or character.isalnum() or character.isspace() or character in ",;":
        raise InputError(f"quote must be auto, double, single, none or one sign that is no delimiter, not {quote!r}.")
    return character

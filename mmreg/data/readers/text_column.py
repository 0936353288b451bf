"""Which columns of a table could hold the documents, when none is named."""

from collections.abc import Sequence
from statistics import fmean

import regex

from mmreg.data.numerals import is_number
from mmreg.data.readers.table import NestedCell

# In scripts that have no spaces, a word is about two characters.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|(?<!\S)\W*\p{L}\S*")
_FEWEST_WORDS = 2  # in a mean cell
_WORDS_OF_SENTENCE = 4
_FEWEST_DISTINCT = 0.2  # of the cells. Categories repeat more
_MOST_CAPITALIZED = 0.8  # of the words. Names and addresses have more


def text_columns(names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """The columns of free text among a table's first rows. There are none if the header may itself be a document."""
    cells = {name: [row[at] for row in rows if row[at].strip()] for at, name in enumerate(names) if name.strip()}
    worded = {name: column for name, column in cells.items() if _mean_words(column) >= _FEWEST_WORDS}
    found = [name for name, column in worded.items() if _is_varied(column) and not _is_capitalized(column)]
    if not found:
        found = [name for name, column in worded.items() if _mean_words(column) >= _WORDS_OF_SENTENCE]
    others = {name: column for name, column in cells.items() if name not in found}
    return found if _is_header(found, others) else []


def _mean_words(cells: list[str]) -> float:
    if not cells or any(isinstance(cell, NestedCell) for cell in cells):
        return 0
    return fmean(len(_WORD.findall(cell[:1000])) for cell in cells)


def _is_varied(cells: list[str]) -> bool:
    return len(set(cells)) >= _FEWEST_DISTINCT * len(cells)


def _is_capitalized(cells: list[str]) -> bool:
    words = [word for cell in cells for word in _WORD.findall(cell[:1000])]
    return fmean(word.istitle() for word in words) > _MOST_CAPITALIZED


def _is_header(of_texts: list[str], others: dict[str, list[str]]) -> bool:
    """Whether the names are unlike their cells. A long name, such as a survey's question, needs another to show it."""
    if any(is_number(name) or name in cells for name, cells in others.items()):
        return False
    if all(_mean_words([name]) < _WORDS_OF_SENTENCE for name in of_texts):
        return True
    return any(_stands_out(name, cells) for name, cells in others.items() if cells)


def _stands_out(name: str, cells: list[str]) -> bool:
    lacks_their_digits = not _has_digit(name) and all(map(_has_digit, cells))
    return lacks_their_digits or all(map(is_number, cells)) or not _is_varied(cells)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))

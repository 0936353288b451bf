"""Cuts long texts into passages, at the ends of sentences where it can."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmreg.data.markup import MARKUP
from mmreg.data.tally import JoinedTokens, as_document
from mmreg.errors import InputError
from mmreg.settings import require_whole

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# In Chinese, Japanese and Thai, two characters count as a word.
_WORD = re.compile(rf"(?:[{_UNSPACED}]{{1,2}}[。！？、，]*|[^\s{_UNSPACED}]+)\s*")
_SENTENCE_END = re.compile(r"""[.!?。！？।]["'”’)\]」]*\s*(?:$|<)|\n\s*\n""")
_ARE_PASSAGES = "mmreg.passages"  # pandas hands a table's `attrs` on to its columns and slices


class Passages(NamedTuple):
    texts: list[Any]
    rows: np.ndarray  # the position of the text that each passage is from
    numbers: list[int]  # each passage's number within its text, from 1


def cut_into_passages(frame: pd.DataFrame, column: str = "text", n_words: int = 200) -> pd.DataFrame:
    """A row for each passage of about `n_words` words, with its document's index and other columns.

    The new column `passage` numbers a document's passages from 1. No text is lost, and a blank one keeps its row.
    """
    if not isinstance(frame, pd.DataFrame) or column not in frame:
        raise InputError(f"cut_into_passages takes a DataFrame and the name of its column of texts, not {column!r}.")
    if "passage" in frame:
        raise InputError("The table has a column 'passage' already. Rename it.")
    passages, rows, numbers = cut_texts(frame[column], n_words)
    cut = frame.iloc[rows].assign(**{column: passages, "passage": numbers})
    cut.attrs = {**frame.attrs, _ARE_PASSAGES: True}
    return cut


def documents_of_passages(*candidates: Any) -> np.ndarray | None:
    """Each row's document, if one of the candidates is a table from `cut_into_passages`, or a column of it."""
    for rows in candidates:
        if isinstance(rows, pd.Series | pd.DataFrame) and rows.attrs.get(_ARE_PASSAGES) and not rows.index.is_unique:
            return rows.index.factorize(use_na_sentinel=False)[0]
    return None


def cut_texts(texts: Iterable[Any], n_words: int) -> Passages:
    require_whole("The number of words in a passage", n_words, 1)
    passages = []
    rows = []
    numbers = []
    for row, text in enumerate(texts):
        for number, passage in enumerate(_cut(text, n_words), start=1):
            passages.append(passage)
            rows.append(row)
            numbers.append(number)
    return Passages(passages, np.array(rows, int), numbers)


def _cut(text: Any, n_words: int) -> list[Any]:
    """The passages of a text or a list of tokens, each of the same type as the whole."""
    document = as_document(text)
    words = _words_of(document) if isinstance(document, str) else list(document)
    passages = _group(words, n_words)
    if len(passages) == 1:
        return [text]
    if isinstance(document, str):
        return ["".join(passage).rstrip() for passage in passages]
    if isinstance(text, JoinedTokens):
        return [JoinedTokens.of(passage) for passage in passages]
    return passages


def _words_of(text: str) -> list[str]:
    """Each word with the space after it. Markup stays whole, or half a tag or a style sheet would be read as words."""
    if "<" not in text:
        return _WORD.findall(text)
    masked = MARKUP.sub(lambda markup: " " * len(markup[0]), text)
    starts = [word.start() for word in _WORD.finditer(masked)]
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])]


def _group(words: list[str], n_words: int) -> list[list[str]]:
    """Runs of half to one and a half times `n_words` words. Each ends at the sentence's end nearest to `n_words`."""
    shortest = (n_words + 1) // 2
    longest = 3 * n_words // 2
    passages = []
    start = 0
    while len(words) - start > longest:
        ideal = start + n_words
        latest = min(start + longest, len(words) - shortest)
        ends = [end for end in range(start + shortest, latest + 1) if _SENTENCE_END.search(words[end - 1])]
        end = _nearest(ends, ideal)
        passages.append(words[start:end])
        start = end
    passages.append(words[start:])
    return passages


def _nearest(places: list[int], ideal: int) -> int:
    return min(places, key=lambda place: abs(place - ideal), default=ideal)

"""Cuts long texts into passages, at the ends of sentences where it can."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.tally import JoinedTokens, as_document
from mmreg.errors import InputError
from mmreg.settings import require_whole

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# In Chinese, Japanese and Thai, two characters count as a word.
WORD = re.compile(rf"(?:[{_UNSPACED}]{{1,2}}[。！？、，]*|[^\s{_UNSPACED}]+)\s*")
_SENTENCE_END = re.compile(r"""[.!?。！？।]["'”’)\]」]*\s*$|\n\s*\n""")


def cut_into_passages(frame: pd.DataFrame, column: str = "text", n_words: int = 200) -> pd.DataFrame:
    """A row for each passage of about `n_words` words, with its document's index and other columns.

    The new column `passage` numbers a document's passages from 1. No text is lost, and a blank one keeps its row.
    """
    if not isinstance(frame, pd.DataFrame) or column not in frame:
        raise InputError(f"cut_into_passages takes a DataFrame and the name of its column of texts, not {column!r}.")
    if "passage" in frame:
        raise InputError("The table has a column 'passage' already. Rename it.")
    passages, rows, numbers = cut_texts(frame[column], n_words)
    return frame.iloc[rows].assign(**{column: passages, "passage": numbers})


def cut_texts(texts: Iterable[Any], n_words: int) -> tuple[list[Any], np.ndarray, list[int]]:
    """(the passages, the position of each one's text, its number within that text)."""
    require_whole("The number of words in a passage", n_words, 1)
    by_text = [_cut(text, n_words) for text in texts]
    rows = np.repeat(np.arange(len(by_text)), [len(passages) for passages in by_text])
    numbers = [number + 1 for passages in by_text for number in range(len(passages))]
    return [passage for passages in by_text for passage in passages], rows, numbers


def _cut(text: Any, n_words: int) -> list[Any]:
    document = as_document(text)
    words = WORD.findall(document) if isinstance(document, str) else list(document)
    passages = []
    first = 0
    while len(words) - first > 1.5 * n_words:
        # A sentence's end may be up to half a passage from the ideal place, but must leave half a passage after it.
        places = range(first + (n_words + 1) // 2, min(first + 3 * n_words // 2, len(words) - (n_words + 1) // 2) + 1)
        ends = [place for place in places if _SENTENCE_END.search(words[place - 1])] or [first + n_words]
        end = ends[np.abs(np.array(ends) - first - n_words).argmin()]
        passages.append(words[first:end])
        first = end
    if not passages:
        return [text]
    passages.append(words[first:])
    if isinstance(document, str):
        return ["".join(passage).rstrip() for passage in passages]
    return [JoinedTokens.of(passage) for passage in passages] if isinstance(text, JoinedTokens) else passages

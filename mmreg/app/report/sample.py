"""Which documents or nodes the page holds, and their records for its script."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.report.filters import Filter

_BEST_OF_EACH = 50
_ALWAYS_LISTED = 10  # of a topic's best rows, so that even a tiny topic has some
_LEAST_SHARE = 0.1  # at which a row is listed under a topic
_AT_ONCE = 2000  # rows
_SHORTEST_CUT = 2000  # characters


def best_rows(shares: np.ndarray) -> np.ndarray:
    """The rows with the largest shares above zero, the largest first."""
    rows = np.argpartition(-shares, min(_BEST_OF_EACH, len(shares) - 1))[:_BEST_OF_EACH]
    rows = rows[np.lexsort((rows, -shares[rows]))]
    return rows[shares[rows] > 0]


def at_random(n_rows: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).choice(n_rows, min(most, n_rows), replace=False)


def choose(best: Sequence[np.ndarray], n_rows: int, most: int) -> np.ndarray:
    """Rows in the order in which they are wanted, so that any number of the first make a good sample.

    Every topic's best comes first. Then the topics' next best take turns with rows drawn at random.
    """
    ranks = np.concatenate([np.arange(len(rows)) for rows in best])
    ranked = np.concatenate(best)[np.argsort(ranks, kind="stable")]
    drawn = at_random(n_rows, most)
    turns = np.r_[np.arange(len(ranked)), len(best) + np.arange(len(drawn))]
    return pd.unique(np.r_[ranked, drawn][np.argsort(turns, kind="stable")])[:most]


def longest_text(texts: list[str], n_topics: int, megabytes: float) -> int:
    """Where texts must be cut, so that there is room for about two of each topic. `texts` are in `choose`'s order."""
    lengths = [len(text) for text in texts[: 2 * n_topics]]
    page_size = megabytes * 1e6
    longest = int(page_size / 10)
    while longest > _SHORTEST_CUT and np.minimum(lengths, longest).sum() > page_size / 2:
        longest = longest * 3 // 4
    return max(longest, _SHORTEST_CUT)


def records(
    rows: np.ndarray,
    identify: Callable[[int], tuple[str, str]],
    shares_of: Callable[[np.ndarray], np.ndarray],
    best: Sequence[np.ndarray],
    filters: list[Filter],
) -> Iterator[list[Any]]:
    """[id, text, shares, *cells] for each row. They are made as they are taken, since the page may soon be full."""
    topics_of: dict[int, list[int]] = {}
    for topic, its_rows in enumerate(best):
        for row in its_rows[:_ALWAYS_LISTED].tolist():
            topics_of.setdefault(row, []).append(topic)
    for start in range(0, len(rows), _AT_ONCE):
        part = rows[start : start + _AT_ONCE]
        shares = shares_of(part)
        # With many topics or a heavy prior, even a document's main topics have small shares.
        even_share = 1 / shares.shape[1]
        main = np.maximum(shares.max(axis=1, keepdims=True) / 2, 3 * even_share)
        listed = shares >= np.minimum(_LEAST_SHARE, main)
        for at, row in enumerate(part.tolist()):
            if row in topics_of:
                listed[at, topics_of[row]] = True
        cells = [each.cells[start : start + _AT_ONCE] for each in filters]
        for row, *rest in zip(part.tolist(), as_pairs(shares, listed), *cells, strict=True):
            yield [*identify(row), *rest]


def as_pairs(shares: np.ndarray, listed: np.ndarray) -> list[list[tuple[int, int]]]:
    """For each row, (topic, percent) of its largest share and those that are `listed`, the largest first.

    A row of zeros has none.
    """
    listed[np.arange(len(shares)), shares.argmax(axis=1)] = True
    listed &= shares > 0
    rows, topics = np.nonzero(listed)
    topics = topics[np.lexsort((-shares[rows, topics], rows))]
    percents = (100 * shares[rows, topics]).round().astype(int)
    pairs = list(zip(topics.tolist(), percents.tolist(), strict=True))
    ends = listed.sum(axis=1).cumsum().tolist()
    return [pairs[start:end] for start, end in pairwise([0, *ends])]

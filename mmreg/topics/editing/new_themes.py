"""Finds the themes of an update's documents that the earlier model lacks.

A candidate is a group of documents that are closer to each other than to any old topic. Every month has some, since
old topics have parts. So a group is a theme only if the earlier documents had far fewer of its kind. Under
`neighbors`, a sample of those documents shows that. Any other model keeps none, and its counts of words stand in.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, stats
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from mmreg.data.tfidf import inverse_frequencies, tf_idf
from mmreg.topics.themes import landmarks
from mmreg.topics.themes.examples import Examples, counts_over
from mmreg.topics.themes.landmarks import Nearest
from mmreg.topics.themes.survey import Findings

_FEWEST_DOCUMENTS = 8
_MOST_COMPARED = 4000
_MOST_BY_WORDS = 20_000  # documents from which those are taken
_ROUNDS = 6
_LEVEL = 5e-4  # for each group
_MARGIN = 0.05  # of the way from a document's closeness to 1, by which a group must beat its old topic
_LEAST_GAIN = 0.15  # of the same way, for a group's median document. Less is the noise in an old topic's centre
_ENOUGH_COHESION = 0.75  # of an old document's usual closeness, by words
_GROWTH = 1.5  # a part of an old topic may grow this much, and be nothing new
_FRINGE = 0.15  # of the documents: by words, a theme must hold together better than these fit their topics
_TELLING = 0.4  # of a group has its telling word, and as much of that word's documents are in the group
_COMMON = 20  # tokens of a word, from which its rate is known


class _Placed(NamedTuple):
    """Documents as rows of length 1, with each one's closeness to its nearest old topic."""

    directions: np.ndarray | sparse.csr_array
    closeness: np.ndarray


def by_vectors(
    earlier: Findings, examples: Examples, vectors: np.ndarray, nearest: Nearest, rows: np.ndarray
) -> list[np.ndarray]:
    """Each new theme's rows. `rows` are the documents that count as evidence, in a random order."""
    if len(rows) < _FEWEST_DOCUMENTS:
        return []
    compared = rows[_farthest(nearest.closeness[rows])]
    new = _Placed(normalize(vectors[compared].astype(np.float32)), nearest.closeness[compared])
    sums = earlier["totals"]["sums"]
    # Each example helped to make its topic's centre, and would otherwise seem to need no other.
    old_closeness = landmarks.nearest_to_others(sums, examples["rows"], examples["topics"].argmax(axis=1)).closeness
    old = _Placed(normalize(examples["rows"].astype(np.float32)), old_closeness)
    least_cohesion = 0 if earlier["scale"] is None else earlier["scale"]["cut"]
    return [compared[members] for members in _unlike_the_old(new, len(rows), old, least_cohesion)]


def by_words(examples: Examples, counts: sparse.csr_array, rows: np.ndarray, most_unseen: float) -> list[np.ndarray]:
    """As `by_vectors`. The `counts` include the words that the update adds, which `most_unseen` old documents had."""
    if len(rows) < _FEWEST_DOCUMENTS:
        return []
    rows = rows[:_MOST_BY_WORDS]
    both = sparse.vstack([counts[rows], counts_over(examples, counts.shape[1])], format="csr").sign()
    directions = tf_idf(both, inverse_frequencies(both) - 1, dtype=np.float32)
    of_old = directions[len(rows) :]
    topics = examples["topics"]
    sums = topics.T @ of_old
    squares = (sums * sums).sum(axis=1)
    closeness = ((directions[: len(rows)] @ sums.T).toarray() / _roots(squares)).max(axis=1)
    products = (of_old @ sums.T).toarray()
    own = topics.toarray()  # each example is taken out of its topic
    old = _Placed(of_old, ((products - own) / _roots(squares - 2 * own * products + own**2)).max(axis=1))
    compared = _farthest(closeness)
    new = _Placed(directions[compared], closeness[compared])
    least_cohesion = min(np.quantile(old.closeness, _FRINGE), _ENOUGH_COHESION * np.median(old.closeness))
    themes = _unlike_the_old(new, len(rows), old, least_cohesion, most_unseen)
    return [rows[compared[members]] for members in themes]


def _farthest(closeness: np.ndarray) -> np.ndarray:
    return np.argsort(closeness, kind="stable")[:_MOST_COMPARED]


def _roots(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(squares, 1e-4))


def _unlike_the_old(
    new: _Placed, n_new: int, old: _Placed, least_cohesion: float, fewest_old: float = 0
) -> Iterator[np.ndarray]:
    """The groups that few `old` documents would join. `new` has the farthest of `n_new` documents."""
    old_to_beat = _with_margin(old.closeness)
    for members in _candidates(new, least_cohesion):
        centre = new.directions[members].sum(axis=0)
        n_old = (old.directions @ centre > old_to_beat * np.linalg.norm(centre)).sum()
        if _chance(len(members), max(n_old, fewest_old), n_new / len(old_to_beat)) < _LEVEL:
            yield members


def by_counts(earlier: np.ndarray, counts: sparse.csr_array, rows: np.ndarray, most_unseen: float) -> list[np.ndarray]:
    """As `by_words`, given only the `earlier` words × topics counts. A theme needs a word that was far rarer then."""
    if len(rows) < _FEWEST_DOCUMENTS:
        return []
    rows = rows[:_MOST_BY_WORDS]
    by_topic = np.pad(earlier, [(0, counts.shape[1] - len(earlier)), (0, 0)])
    before = by_topic.sum(axis=1, dtype=float)
    tokens = counts[rows].sum(axis=0)
    has_word = counts[rows].sign()
    now = has_word.sum(axis=0)
    ratio = tokens.sum() / before.sum()
    if (is_common := before >= _COMMON).any():  # a flood of copies may have swollen the earlier total
        ratio = max(ratio, np.median(tokens[is_common] / before[is_common]))
    is_rising = _chance(now, np.maximum(before, most_unseen), ratio) < _LEVEL
    if not is_rising.any():
        return []
    n_documents = len(rows) * (1 + 1 / ratio)
    weights = np.log(n_documents / np.clip(before + now, 1, n_documents / 2))
    directions = tf_idf(has_word, weights, dtype=np.float32)
    closeness = (directions @ normalize(by_topic * weights[:, None], axis=0)).max(axis=1)
    compared = _farthest(closeness)
    themes = []
    for members in _candidates(_Placed(directions[compared], closeness[compared]), np.quantile(closeness, _FRINGE)):
        in_group = has_word[compared[members]].sum(axis=0)
        if (is_rising & (in_group >= _TELLING * np.maximum(len(members), now))).any():
            themes.append(rows[compared[members]])
    return themes


def _candidates(new: _Placed, least_cohesion: float) -> Iterator[np.ndarray]:
    """Groups that a topic of their own would fit clearly better than the old ones do.

    Below `least_cohesion`, a group is of strays that are merely less unlike each other than unlike the topics.
    """
    cosines = safe_sparse_dot(new.directions, new.directions.T, dense_output=True)
    for members, cohesion in _groups(cosines, _with_margin(new.closeness)):
        to_old = np.median(new.closeness[members])
        if cohesion >= least_cohesion and cohesion - to_old >= _LEAST_GAIN * (1 - to_old):
            yield members


def _chance(n_new: ArrayLike, n_old: ArrayLike, ratio: float) -> np.ndarray:
    """Of so many new ones beside the old, if they had only grown by `_GROWTH`. The data has `ratio` new to each old."""
    new_part = _GROWTH * ratio / (_GROWTH * ratio + 1)
    return stats.binom.sf(np.subtract(n_new, 1), np.add(n_new, n_old).round(), new_part)


def _with_margin(closeness: np.ndarray) -> np.ndarray:
    return closeness + _MARGIN * (1 - closeness)


def _groups(cosines: np.ndarray, to_beat: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Groups of rows that are each closer to the rest of the group than `to_beat`, with their median closeness."""
    nearest = np.argpartition(-cosines, _FEWEST_DOCUMENTS - 1, axis=1)[:, :_FEWEST_DOCUMENTS]
    promise = (np.take_along_axis(cosines, nearest, axis=1) - to_beat[nearest]).mean(axis=1)
    is_free = np.ones(len(cosines), bool)
    was_tried = np.zeros(len(cosines), bool)
    for first in np.argsort(-promise, kind="stable"):
        members = nearest[first][is_free[nearest[first]]]
        if was_tried[first] or 2 * len(members) <= _FEWEST_DOCUMENTS:
            continue
        for _ in range(_ROUNDS):
            closeness = _closeness_to_others(cosines, members)
            members = np.flatnonzero(is_free & (closeness > to_beat))
        was_tried[members] = True
        if len(members) >= _FEWEST_DOCUMENTS:
            is_free[members] = False
            yield members, float(np.median(closeness[members]))


def _closeness_to_others(cosines: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each row's cosine with the sum of the members, less itself."""
    products = cosines[members].sum(axis=0, dtype=float)
    squares = np.full(len(products), products[members].sum())
    own = cosines[members, members]
    squares[members] += own - 2 * products[members]
    products[members] -= own
    return products / np.sqrt(np.maximum(squares, 1e-6))

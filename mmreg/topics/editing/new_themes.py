"""Finds the themes of an update's documents that the earlier model lacks.

A candidate is a group of documents that are closer to each other than to any old topic. Every month has some, since
old topics have parts. So a group is a theme only if the earlier documents had far fewer of its kind. With vectors,
a sample of those documents shows that. By words the model keeps no document, and the topics' fringes stand in.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse, stats
from sklearn.preprocessing import normalize

from mmreg.data.tfidf import inverse_frequencies, tf_idf
from mmreg.topics.themes import landmarks, survey
from mmreg.topics.themes.landmarks import Nearest, Scale
from mmreg.topics.themes.survey import Findings

_FEWEST_DOCUMENTS = 8
_MOST_COMPARED = 4000
_ROUNDS = 6
_LEVEL = 5e-4  # for each group
_MARGIN = 0.05  # of the way from a document's closeness to 1, by which a group must beat its old topic
_LEAST_GAIN = 0.15  # of the same way, for a group's median document. Less is the noise in an old topic's centre
_GROWTH = 1.5  # a part of an old topic may grow this much, and be nothing new
_ALLOWANCE = 1.3  # the fringes of new documents are fuller than those of the documents that the topics were fitted to


def by_vectors(earlier: Findings, vectors: np.ndarray, nearest: Nearest, rows: np.ndarray) -> list[np.ndarray]:
    """Each new theme's rows. `rows` are the documents that count as evidence, in a random order."""
    compared = rows[np.argsort(nearest.closeness[rows], kind="stable")[:_MOST_COMPARED]]
    if len(compared) < _FEWEST_DOCUMENTS:
        return []
    directions = normalize(vectors[compared].astype(np.float32))
    examples = earlier["totals"]["examples"]
    sums = earlier["totals"]["sums"]
    old_directions = normalize(examples.astype(np.float32))
    # Each example helped to make its topic's centre, and would otherwise seem to need no other.
    old_topics = landmarks.nearest_by_vectors(landmarks.of_vectors(sums), examples).centre
    old_to_beat = _with_margin(landmarks.nearest_to_others(sums, examples, old_topics).closeness)
    new_part = _GROWTH * len(rows) / (_GROWTH * len(rows) + len(old_directions))
    themes = []
    for members, cohesion in _groups(directions @ directions.T, _with_margin(nearest.closeness[compared])):
        centre = directions[members].sum(axis=0)
        n_old = (old_directions @ centre > old_to_beat * np.linalg.norm(centre)).sum()
        chance = stats.binom.sf(len(members) - 1, len(members) + n_old, new_part)
        gain = cohesion - np.median(nearest.closeness[compared[members]])
        if chance < _LEVEL and cohesion >= _least_cohesion(earlier) and gain >= _LEAST_GAIN * (1 - cohesion + gain):
            themes.append(compared[members])
    return themes


def by_words(earlier: Findings, counts: sparse.csr_array, nearest: Nearest, rows: np.ndarray) -> list[np.ndarray]:
    """As `by_vectors`. The `counts` include the words that the update adds."""
    scale = _scale(earlier)
    before = earlier["totals"]["tallies"]
    is_on_fringe = landmarks.typicality(scale, nearest.closeness) < survey.FRINGE
    rows = rows[np.cumsum(is_on_fringe[rows]) <= _MOST_COMPARED]
    fringe = rows[is_on_fringe[rows]]
    if len(fringe) < _FEWEST_DOCUMENTS:
        return []
    now = survey.tally(nearest.take(rows), scale, len(before))
    words = tf_idf(counts[fringe].sign(), inverse_frequencies(counts), dtype=np.float32)
    themes = []
    to_beat = np.maximum(nearest.closeness[fringe], scale["cut"])
    for members, cohesion in _groups((words @ words.T).toarray(), to_beat):
        parts = np.bincount(nearest.centre[fringe[members]], minlength=len(now)) / np.maximum(now[:, 1], 1)
        if _chance(len(members), parts, before, now) < _LEVEL and cohesion >= _least_cohesion(earlier):
            themes.append(fringe[members])
    return themes


def _scale(earlier: Findings) -> Scale:
    assert earlier["scale"] is not None
    return earlier["scale"]


def _least_cohesion(earlier: Findings) -> float:
    """Strays that are merely less unlike each other than unlike the topics are no theme."""
    scale = _scale(earlier)
    if earlier["landmarks"]["rarities"] is None:
        return scale["cut"]
    return float(np.quantile(scale["quantiles"], survey.FRINGE))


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


def _chance(size: int, parts: np.ndarray, before: np.ndarray, now: np.ndarray) -> float:
    """Of so large a group, if each fringe had kept its proportion to its topic. It has `parts` of the fringes."""
    old_fringes = before[:, 1] + survey.FRINGE
    odds = old_fringes / (before[:, 0] - before[:, 1] + 1 - survey.FRINGE)
    expected = _ALLOWANCE * parts @ (odds * (now[:, 0] - now[:, 1] + 1))
    evidence = parts @ old_fringes + 1  # the old proportions are estimates too
    return float(stats.nbinom.sf(size - 1, evidence, evidence / (evidence + expected)))

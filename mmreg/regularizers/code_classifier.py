"""Codes documents by ridge regression around a first coding, with probabilities from its leave-one-out errors."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse, special

from mmreg.plugins import search
from mmreg.regularizers import first_coding
from mmreg.regularizers.code_features import Features, Scorer

_RIDGE = 0.5
# What each kind of feature is multiplied by, where the vectors count 1.
_WORDS = 0.7
_SURROUNDINGS = 0.6
_CONSTANT = 0.4
_MOST_WORDS = 2500  # the coded documents' commonest. It bounds the time and memory of thousands of coded ones
_TRUST = 0.3  # the squared error that it takes to halve the weight of a first coding that never helps
# The calibration before any document is coded, and by how much the coded ones may be expected to move it.
_SLOPES_FOR_SEVERAL = (5.0, 0.8)
_DOUBT_FOR_SEVERAL = np.array([2.0, 0.7, 1.0])
_DOUBT_FOR_ONE = 3.0


class Classifier(NamedTuple):
    n_codes: int
    """The scores have one more column if documents take one code or none."""
    several: bool
    first: Scorer | None
    """From the descriptions, if there are any."""
    first_weight: float
    correction: Scorer
    slopes: np.ndarray
    intercepts: np.ndarray
    """With the slopes, they turn each code's score into log odds."""

    @classmethod
    def restored(cls, stored: tuple) -> "Classifier":
        """A model file keeps plain tuples."""
        plain = cls(*stored)
        first = None if plain.first is None else Scorer(*plain.first)
        return plain._replace(first=first, correction=Scorer(*plain.correction))

    def chances(self, features: Features) -> np.ndarray:
        """Documents × codes. No row depends on another, since a sparse product adds up each row by itself."""
        features = features._replace(vectors=sparse.csr_array(features.vectors))
        scores = self.correction.own(features) + self.correction.borrowed(features)
        if self.first is not None:
            scores[:, : self.n_codes] += self.first_weight * first_coding.scores_of(self.first, features, self.several)
        return self.calibrated(scores)

    def calibrated(self, scores: np.ndarray) -> np.ndarray:
        log_odds = self.slopes * scores + self.intercepts
        chances = special.expit(log_odds) if self.several else special.softmax(log_odds, axis=1)
        return chances[:, : self.n_codes]


def train(
    features: Features, positions: np.ndarray, first: Scorer | None, given: np.ndarray, several: bool
) -> tuple[Classifier, np.ndarray]:
    """The classifier, and each document's probabilities as if neither it nor a copy of it had been coded.

    `given` is documents × codes, with NaN where a document isn't coded. Only the few numbers that all codes share, the
    first coding's weight and the calibration, are learnt from all the coded documents at once.
    """
    n_codes = given.shape[1]
    if not several and (given.sum(axis=1) == 0).any():
        given = np.column_stack([given, 1 - given.sum(axis=1)])
    prior = np.zeros(given.shape, np.float32)
    if first is not None:
        prior[:, :n_codes] = first_coding.scores_of(first, features, several)

    originals = search.first_copies(features.vectors if features.vectors.shape[1] else features.words)
    coded, targets = _distinct_examples(originals, given)
    common_words = _commonest_words(features.words[coded])
    design = _design(features, positions, coded, common_words)
    weights, errors = _ridge(design, np.hstack([targets, prior[coded]]))
    of_targets, of_prior = np.hsplit(errors, 2)
    first_weight = float(np.clip(((of_targets * of_prior).sum() + _TRUST) / ((of_prior**2).sum() + _TRUST), 0, 2.5))
    for_targets, for_prior = np.hsplit(weights, 2)
    correction = _as_scorer(for_targets - first_weight * for_prior, features, positions, common_words)

    scores = first_weight * prior + correction.own(features) + correction.borrowed(features)
    left_out = targets - (of_targets - first_weight * of_prior)
    is_seen = np.isin(originals, coded)
    scores[is_seen] = left_out[np.searchsorted(coded, originals[is_seen])]
    calibration = _for_several(left_out, targets, scores.std(axis=0)) if several else _for_one(left_out, targets)
    classifier = Classifier(n_codes, several, first, first_weight, correction, *calibration)
    return classifier, classifier.calibrated(scores)


def _distinct_examples(originals: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first copy of each coded text, and the mean of its copies' codes. To leave it out is to leave out all."""
    rows = np.flatnonzero(~np.isnan(given[:, 0]) & (originals >= 0))
    coded, places, n_copies = np.unique(originals[rows], return_inverse=True, return_counts=True)
    sums = np.zeros((len(coded), given.shape[1]))
    np.add.at(sums, places, given[rows])
    return coded, sums / n_copies[:, None]


def _commonest_words(words: sparse.csr_array) -> np.ndarray:
    n_documents = np.bincount(words.indices, minlength=words.shape[1])
    return np.argsort(-n_documents, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(n_documents))]


def _design(features: Features, positions: np.ndarray, coded: np.ndarray, words: np.ndarray) -> np.ndarray:
    blocks = [
        features.vectors[coded],
        _WORDS * features.words[coded][:, words].toarray(),
        _SURROUNDINGS * (features.neighbors[coded] @ positions),
        np.full((len(coded), 1), _CONSTANT),
    ]
    return np.hstack(blocks, dtype=float)


def _as_scorer(weights: np.ndarray, features: Features, positions: np.ndarray, words: np.ndarray) -> Scorer:
    """`weights` has a row for each column of the design."""
    ends = np.cumsum([features.vectors.shape[1], len(words), positions.shape[1]])
    by_vector, by_common_word, by_position, [constant] = np.split(weights.astype(np.float32), ends)
    by_word = np.zeros((features.words.shape[1], weights.shape[1]), np.float32)
    by_word[words] = _WORDS * by_common_word
    return Scorer(by_vector, by_word, _CONSTANT * constant, _SURROUNDINGS * (positions @ by_position))


def _ridge(design: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and the error for each row of a fit without that row. It inverts the smaller of two matrices."""
    n_rows, width = design.shape
    if n_rows == 0:
        return np.zeros((width, targets.shape[1])), targets
    if n_rows <= width:
        inverse = linalg.inv(design @ design.T + _RIDGE * np.eye(n_rows))
        dual = inverse @ targets
        return design.T @ dual, dual / inverse.diagonal()[:, None]
    solved = design @ linalg.inv(design.T @ design + _RIDGE * np.eye(width))
    weights = solved.T @ targets
    leverages = np.einsum("ij,ij->i", solved, design)
    return weights, (targets - design @ weights) / (1 - leverages)[:, None]


def _for_several(scores: np.ndarray, targets: np.ndarray, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One logistic curve for all codes, in the score and in the score over its spread, which ridge shrinks for a rare
    code. A curve for each code would rest on its few examples."""
    per_spread = 1 / np.maximum(spreads, 0.05)
    start = np.array([*_SLOPES_FOR_SEVERAL, -1 - 0.8 * np.log(len(spreads))])  # the more codes, the rarer each one

    def loss(curve: np.ndarray) -> float:
        log_odds = (curve[0] + curve[1] * per_spread) * scores + curve[2]
        surprise = (np.logaddexp(0, log_odds) - targets * log_odds).sum()
        return surprise + (((curve - start) / _DOUBT_FOR_SEVERAL) ** 2).sum() / 2

    curve = optimize.minimize(loss, start, bounds=[(0.1, None), (0, None), (None, None)]).x
    return curve[0] + curve[1] * per_spread, np.full(len(spreads), curve[2])


def _for_one(scores: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One temperature. The more codes there are, the further the best must stand out to be as probable."""
    n_columns = scores.shape[1]
    start = 3 + 1.3 * np.log(max(n_columns - 1, 1))

    def loss(slope: float) -> float:
        surprise = -(targets * special.log_softmax(slope * scores, axis=1)).sum() if len(scores) else 0
        return surprise + ((slope - start) / _DOUBT_FOR_ONE) ** 2 / 2

    slope = optimize.minimize_scalar(loss, bounds=(0.1, 50)).x
    return np.full(n_columns, slope), np.zeros(n_columns)

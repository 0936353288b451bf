"""Codes documents by ridge regression around a first coding, with probabilities from its leave-one-out errors."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, optimize, sparse, special

from mmreg.regularizers.code_features import Features, Scorer
from mmreg.regularizers.first_coding import FirstCoding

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


class Lessons(NamedTuple):
    """The distinct coded texts that a classifier has learnt from."""

    fingerprints: np.ndarray
    targets: np.ndarray
    """The mean of the codes and "none" over a text's copies."""
    left_out: np.ndarray
    """The scores that the text would have had if nobody had coded it or a copy."""
    vectors: np.ndarray
    words: sparse.csr_array
    """Empty if there are vectors, since a model then keeps no text's words."""

    @classmethod
    def of(cls, examples: "Examples", rows: np.ndarray, targets: np.ndarray, left_out: np.ndarray) -> "Lessons":
        vectors = examples.features.vectors[rows]
        words = examples.features.words[rows]
        kept_words = sparse.csr_array(words.shape, dtype=words.dtype) if vectors.shape[1] else words
        return cls(examples.fingerprints[rows], targets, left_out, vectors, kept_words)

    def places_of(self, fingerprints: np.ndarray) -> np.ndarray:
        """Each text's row in the tables, or -1."""
        return pd.Index(self.fingerprints).get_indexer(fingerprints)

    def take(self, rows: np.ndarray) -> "Lessons":
        return Lessons(*(table[rows] for table in self))

    def followed_by(self, later: "Lessons") -> "Lessons":
        words = self.words.copy()
        words.resize(words.shape[0], later.words.shape[1])
        dense = map(np.concatenate, zip(self[:-1], later[:-1], strict=True))
        return Lessons._make([*dense, sparse.vstack([words, later.words], format="csr")])


class Classifier(NamedTuple):
    """Its scores have a column for each code, and a last one for "none"."""

    several: bool
    allows_none: bool
    """Whether "none" competes with the codes. If not, its scores are ignored."""
    first: FirstCoding | None
    """From the descriptions, if there are any."""
    first_weight: float
    correction: Scorer
    lessons: Lessons
    slopes: np.ndarray
    intercepts: np.ndarray
    """With the slopes, they turn each code's score into log odds."""

    @classmethod
    def restored(cls, stored: tuple) -> "Classifier":
        """A model file keeps plain tuples."""
        plain = cls(*stored)
        first = None if plain.first is None else FirstCoding(Scorer(*plain.first[0]), *plain.first[1:])
        return plain._replace(first=first, correction=Scorer(*plain.correction), lessons=Lessons(*plain.lessons))

    def scores(self, features: Features) -> np.ndarray:
        scores = self.correction.own(features) + self.correction.borrowed(features)
        return scores if self.first is None else scores + self.first_weight * self.first.scores(features)

    def chances(self, features: Features) -> np.ndarray:
        """Documents × codes. No row depends on another, since a sparse product adds up each row by itself."""
        return self.calibrated(self.scores(features._replace(vectors=sparse.csr_array(features.vectors))))

    def calibrated(self, scores: np.ndarray) -> np.ndarray:
        log_odds = self.slopes * scores[:, _columns_used(self.allows_none)] + self.intercepts
        chances = special.expit(log_odds) if self.several else special.softmax(log_odds, axis=1)
        return chances[:, : scores.shape[1] - 1]


class Examples(NamedTuple):
    """The documents that a classifier is trained on, coded or not."""

    features: Features
    fingerprints: np.ndarray
    given: np.ndarray
    """Documents × codes, with NaN where a document isn't coded."""
    several: bool


def train(examples: Examples, positions: np.ndarray, first: FirstCoding | None) -> tuple[Classifier, np.ndarray]:
    """The classifier, and each document's probabilities as if neither it nor a copy of it had been coded.

    Only the few numbers that all codes share, the first coding's weight and the calibration, are learnt from all the
    coded documents at once.
    """
    features = examples.features
    coded, targets = _distinct_examples(examples)
    allows_none = not examples.several and bool(targets[:, -1].any() or (first is not None and first.has_gaps))
    prior = np.zeros((len(positions), targets.shape[1]), np.float32) if first is None else first.scores(features)

    common_words = _commonest_words(features.words[coded])
    surroundings = features.neighbors[coded] @ positions
    design = _design(features.vectors[coded], features.words[coded][:, common_words], surroundings)
    weights, errors = _ridge(design, np.hstack([targets, prior[coded]]))
    of_targets, of_prior = np.hsplit(errors, 2)
    used = _columns_used(allows_none)
    agreement = (of_targets * of_prior)[:, used].sum()
    first_weight = float(np.clip((agreement + _TRUST) / ((of_prior[:, used] ** 2).sum() + _TRUST), 0, 2.5))
    for_targets, for_prior = np.hsplit(weights, 2)
    correction = _as_scorer(for_targets - first_weight * for_prior, features, positions, common_words)

    lessons = Lessons.of(examples, coded, targets, targets - (of_targets - first_weight * of_prior))
    scores = _unaided(
        first_weight * prior + correction.own(features) + correction.borrowed(features), examples, lessons
    )
    calibration = _calibration(lessons, scores, examples.several, allows_none)
    classifier = Classifier(examples.several, allows_none, first, first_weight, correction, lessons, *calibration)
    return classifier, classifier.calibrated(scores)


def train_further(examples: Examples, earlier: Classifier) -> tuple[Classifier, np.ndarray]:
    """As `train`, for an update. The newly coded texts correct the earlier classifier's errors on them, and the earlier
    ones hold it in place, which for ridge regression is the same as learning from all at once.

    A text that comes again teaches only if its codes have changed, and keeps the scores that it had without any.
    """
    features = examples.features
    coded, targets = _distinct_examples(examples)
    places = earlier.lessons.places_of(examples.fingerprints[coded])
    is_repeated = places >= 0
    teaches = ~is_repeated
    teaches[is_repeated] = (earlier.lessons.targets[places[is_repeated]] != targets[is_repeated]).any(axis=1)
    coded = coded[teaches]
    targets = targets[teaches]
    places = places[teaches]
    kept = earlier.lessons.take(np.setdiff1d(np.arange(len(earlier.lessons.targets)), places))
    n_kept = len(kept.targets)

    prior = earlier.scores(features)
    lessons = kept.followed_by(Lessons.of(examples, coded, targets, prior[coded]))
    words = sparse.vstack([lessons.words[:n_kept], features.words[coded]], format="csr")
    common_words = _commonest_words(features.words[coded])
    design = _design(lessons.vectors, words[:, common_words], surroundings=np.zeros((words.shape[0], 0)))
    weights, errors = _ridge(design, np.vstack([np.zeros_like(kept.targets), targets - prior[coded]]))
    no_positions = np.zeros((features.neighbors.shape[1], 0), np.float32)  # a model doesn't keep them
    correction = _as_scorer(weights, features, no_positions, common_words)

    left_out = targets - errors[n_kept:]
    left_out[places >= 0] = earlier.lessons.left_out[places[places >= 0]]
    lessons.left_out[n_kept:] = left_out
    scores = _unaided(prior + correction.own(features), examples, lessons)
    allows_none = not examples.several and (earlier.allows_none or bool(targets[:, -1].any()))
    classifier = earlier._replace(
        several=examples.several,
        allows_none=allows_none,
        correction=correction.plus(earlier.correction),
        lessons=lessons,
    )
    is_same_kind = (classifier.several, allows_none) == (earlier.several, earlier.allows_none)
    if not is_same_kind or len(coded) > n_kept:
        slopes, intercepts = _calibration(lessons, scores, examples.several, allows_none)
        classifier = classifier._replace(slopes=slopes, intercepts=intercepts)
    return classifier, classifier.calibrated(scores)


def _columns_used(allows_none: bool) -> slice:
    return slice(None if allows_none else -1)


def _distinct_examples(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """One copy of each coded text, and its `Lessons.targets`. To leave it out is to leave out all the copies."""
    rows = np.flatnonzero(~np.isnan(examples.given[:, 0]) & (examples.fingerprints != 0))
    given = examples.given[rows]
    places, _ = pd.factorize(examples.fingerprints[rows])
    _, firsts, n_copies = np.unique(places, return_index=True, return_counts=True)
    sums = np.zeros((len(firsts), given.shape[1] + 1))
    np.add.at(sums, places, np.column_stack([given, ~given.any(axis=1)]))
    return rows[firsts], sums / n_copies[:, None]


def _unaided(scores: np.ndarray, examples: Examples, lessons: Lessons) -> np.ndarray:
    """The scores, with the left-out ones for every text that has been learnt from."""
    places = lessons.places_of(examples.fingerprints)
    scores[places >= 0] = lessons.left_out[places[places >= 0]]
    return scores


def _calibration(
    lessons: Lessons, scores: np.ndarray, several: bool, allows_none: bool
) -> tuple[np.ndarray, np.ndarray]:
    used = _columns_used(allows_none)
    if several:
        return _for_several(lessons.left_out[:, used], lessons.targets[:, used], scores[:, used].std(axis=0))
    return _for_one(lessons.left_out[:, used], lessons.targets[:, used])


def _commonest_words(words: sparse.csr_array) -> np.ndarray:
    n_documents = np.bincount(words.indices, minlength=words.shape[1])
    return np.argsort(-n_documents, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(n_documents))]


def _design(vectors: np.ndarray, words: sparse.csr_array, surroundings: np.ndarray) -> np.ndarray:
    blocks = [vectors, _WORDS * words.toarray(), _SURROUNDINGS * surroundings, np.full((len(vectors), 1), _CONSTANT)]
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

"""Each topic's effect on the target, from shares that never saw a target.

A supervised fit bends its topics and shares towards the targets, even towards noise, so a regression on them finds
effects where there are none. Leaving out a document's own tokens doesn't undo that. So the topics are found again
without the targets, from a few words of each, and the targets are regressed on those *blind* shares.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from mmreg.engine.estimate import Estimate, Inheritance
from mmreg.estimator.data import Data
from mmreg.evaluation.arrays import upper_quantile
from mmreg.evaluation.matching import match_topics
from mmreg.evaluation.topics import distinctive_words
from mmreg.evaluation.units import membership
from mmreg.topics.supervised.classes import class_columns

LEAST_LIKENESS = 0.4
"""A topic that comes back less like itself than this has no interval, which would be another topic's."""
_N_START_WORDS = 3  # with more, what the targets did to the topics starts to outlast the run
_OTHER_WORDS = 0.01  # the weight of any other word at the start
_TEN_POINTS = 0.1
_MOST_PAST_ROWS = 20_000
_LEAST_LEFT = 1e-8  # of a residual, where one unit alone decides its fitted value
_FAINTEST = 1e-5  # of the largest singular value: the shares are float32, so a smaller one is rounding


class Rows(NamedTuple):
    """The labelled documents on which effects are measured. An updated model keeps its past's as a dict."""

    shares: np.ndarray
    targets: np.ndarray
    classes: list[Any]
    """What `targets` counts from 0, or [] if they are numbers."""
    units: np.ndarray
    """A number that documents share if they aren't independent."""
    weights: np.ndarray

    def then(self, later: "Rows") -> "Rows":
        """These rows followed by later ones, under the later classes."""
        targets = self.targets
        if later.classes:
            targets = class_columns(self.classes, later.classes).argmax(axis=1)[targets.astype(int)]
        return Rows(
            shares=np.vstack([self.shares, later.shares]),
            targets=np.append(targets, later.targets),
            classes=later.classes,
            units=np.append(self.units, later.units + self.units.max() + 1),
            weights=np.append(self.weights, later.weights),
        )

    def as_past(self, weight: float) -> "Rows":
        """The latest rows, each counting for `weight` of what it did."""
        kept = slice(-_MOST_PAST_ROWS, None)
        return Rows(self.shares[kept], self.targets[kept], self.classes, self.units[kept], weight * self.weights[kept])


class Blind(NamedTuple):
    shares: np.ndarray
    """The training documents' shares, sampled again without their targets."""
    likeness: np.ndarray
    """From 0 to 1, how closely each topic came back in that run."""

    def merged(self, moves: np.ndarray) -> "Blind":
        sizes = self.shares.mean(axis=0)
        return Blind((self.shares @ moves).astype(np.float32), (sizes * self.likeness) @ moves / (sizes @ moves))


class BlindRun:
    """Samples when its result is first asked for, so that folds and searches, which never ask, don't pay for it."""

    def __init__(self, outcome: Blind | Callable[[], Blind]) -> None:
        self._outcome = outcome

    def result(self) -> Blind:
        outcome = self._outcome
        if not isinstance(outcome, Blind):
            outcome = outcome()
            self._outcome = outcome  # this frees the tokens
        return outcome


def starting_from(data: Data, topics: np.ndarray, sizes: np.ndarray) -> Data:
    """The data, for a chain that starts with each topic's most distinctive words in that topic."""
    n_topics, n_words = topics.shape
    by_word = np.full((n_words, n_topics), _OTHER_WORDS, np.float32)
    for k, words in enumerate(distinctive_words(topics, sizes, _N_START_WORDS)):
        by_word[words, k] = 1
    start = {"doc": np.ones((data.n_rows, n_topics), np.float32), "word": by_word}
    inherited = data.inherited or Inheritance({}, {})
    return replace(data, inherited=inherited._replace(start=start))


def matched_shares(topics: np.ndarray, blind: Estimate) -> Blind:
    """The blind chain's shares, in the order of `topics`."""
    order, likeness = match_topics(topics, blind.emissions("word"))
    return Blind(blind.proportions("doc")[:, order].astype(np.float32), likeness)


def ten_points(mean_shares: np.ndarray) -> np.ndarray:
    """K × K: row k moves ten points of share to topic k, from the others in proportion to their means."""
    own = np.eye(len(mean_shares))
    donors = mean_shares * (1 - own)
    return _TEN_POINTS * (own - donors / donors.sum(axis=1, keepdims=True))


def measure(rows: Rows, response: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """(each topic's effect on the response, its interval's half-width), with NaN where the rows can't tell."""
    contrasts = ten_points(np.average(rows.shares, axis=0, weights=rows.weights))
    roots = np.sqrt(rows.weights)
    # Topics that no document uses have the same shares, so the regression is on the directions that differ.
    basis, spreads, directions = np.linalg.svd(roots[:, None] * rows.shares, full_matrices=False)
    rank = np.count_nonzero(spreads > _FAINTEST * spreads[0])
    basis = basis[:, :rank]
    _, units = np.unique(rows.units, return_inverse=True)
    if units.max() <= rank:
        return np.full(len(contrasts), np.nan), np.full(len(contrasts), np.nan)
    along = contrasts @ directions[:rank].T
    combinations = along / spreads[:rank]
    scale = np.abs(response).max() or 1.0  # keeps the squares of huge targets finite
    y = roots * response / scale
    coef = basis.T @ y
    residuals = y - basis @ coef
    # A rare class makes the jackknife too sure of some topics, and the textbook formula of others.
    by_jackknife = ((_shifts(basis, residuals, units) @ combinations.T) ** 2).sum(axis=0)
    by_textbook = (combinations**2).sum(axis=1) * (residuals**2).sum() / (len(units) - rank)
    # Satterthwaite's degrees of freedom, which are few for a topic that a few units decide.
    influence = (membership(units) @ basis @ combinations.T) ** 2
    n_deciding = influence.sum(axis=0) ** 2 / np.maximum((influence**2).sum(axis=0), 1e-300)
    freedom = n_deciding.clip(1, len(units) - rank)
    margins = stats.t.ppf(upper_quantile(level), freedom) * np.sqrt(np.maximum(by_jackknife, by_textbook))
    unseen = np.linalg.norm(contrasts - along @ directions[:rank], axis=1)
    scales = np.where(unseen < _TEN_POINTS / 100, scale, np.nan)
    return scales * (combinations @ coef), scales * margins


def _shifts(basis: np.ndarray, residuals: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each unit, how far the coefficients on an orthonormal basis move when that unit is left out."""
    sizes = np.bincount(units)
    is_alone = sizes[units] == 1
    leverage = (basis[is_alone] ** 2).sum(axis=1)
    shifts = [basis[is_alone] * (residuals[is_alone] / np.maximum(1 - leverage, _LEAST_LEFT))[:, None]]
    by_unit = np.argsort(units, kind="stable")
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 1]):
        rows = by_unit[starts[sizes == size, None] + np.arange(size)]  # the units of this size × their rows
        left, lengths, right = np.linalg.svd(basis[rows], full_matrices=False)
        gains = lengths / np.maximum(1 - lengths**2, _LEAST_LEFT)
        along = np.einsum("ur,urd->ud", residuals[rows], left) * gains
        shifts.append(np.einsum("ud,udc->uc", along, right))
    return np.vstack(shifts)

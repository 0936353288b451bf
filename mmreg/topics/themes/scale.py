"""How near its nearest topic a document must be, to fit a theme at all."""

from typing import TypedDict

import numpy as np
from scipy import stats

from mmreg.topics.themes.landmarks import Nearest

_QUANTILES = np.linspace(0, 1, 201)
# The cut is so low that, with this risk of being wrong, at most this share of new documents like these lie below it.
_MOST_STRAYS = 0.045
_RISK = 0.1
_FEWEST_FOR_A_STRAY = 40  # documents. Among fewer, the farthest may be an ordinary one
# By vectors, a stray is both far in itself and far for this corpus.
_PART_OF_THE_WAY = 0.55  # from the closeness of two random documents to that of a usual document and its topic
_DEVIATIONS = 2.1
# Where topics are tight and well filled, documents this far are strays however many there are.
_PART_OF_PLAIN_STRAYS = 0.47
_TIGHT = 4  # deviations in the whole way
_ERROR_OF_DEVIATION = 1.5  # relative, times √documents. A small corpus can look tight by chance
_WELL_FILLED = 25  # documents for each topic
# By words, closeness spreads too widely for deviations to tell.
_PART_BY_WORDS = 0.4


class Scale(TypedDict):
    """How close the documents of a first fit were."""

    quantiles: np.ndarray
    cut: float
    """A document below it fits no topic."""


def by_vectors(found: Nearest, by_chance: float) -> Scale:
    """From distinct documents. `by_chance` is the mean cosine of two of them, which differs much between encoders.

    The spread is that of the nearer half, which strays among the documents can't widen.
    """
    median, upper = np.quantile(found.closeness, [0.5, 0.841])
    deviation = upper - median
    way = _usual(found) - by_chance
    highest = _highest_cut(found)
    widest = deviation * (1 + stats.norm.isf(_RISK) * _ERROR_OF_DEVIATION / np.sqrt(len(found.closeness)))
    if way >= _TIGHT * widest and len(found.centre) >= _WELL_FILLED * len(np.unique(found.centre)):
        highest = max(highest, by_chance + _PART_OF_PLAIN_STRAYS * way)
    far_in_itself = by_chance + _PART_OF_THE_WAY * way
    far_here = median - _DEVIATIONS * deviation
    return _scale(found, min(far_in_itself, far_here, highest))


def by_words(found: Nearest) -> Scale:
    """From distinct documents."""
    return _scale(found, min(_PART_BY_WORDS * _usual(found), _highest_cut(found)))


def typicality(scale: Scale, closeness: np.ndarray) -> np.ndarray:
    """The share of the scale's documents that were less close."""
    return np.interp(closeness, scale["quantiles"], _QUANTILES)


def _usual(found: Nearest) -> float:
    """The median closeness, or the median topic's if that is less, as when a few topics are a flood of form letters."""
    by_topic = [np.median(found.closeness[found.centre == k]) for k in np.unique(found.centre)]
    return float(min(np.median(found.closeness), np.median(by_topic)))


def _highest_cut(found: Nearest) -> float:
    """A lower tolerance limit, so a small corpus, whose quantiles are uncertain, has a smaller share of strays."""
    n_documents = len(found.closeness)
    n_below = int(stats.binom.ppf(_RISK, n_documents, _MOST_STRAYS))
    if n_documents >= _FEWEST_FOR_A_STRAY:
        n_below = max(n_below, 1)
    return float(np.partition(found.closeness, n_below)[n_below])


def _scale(found: Nearest, cut: float) -> Scale:
    return Scale(quantiles=np.quantile(found.closeness, _QUANTILES), cut=float(cut))

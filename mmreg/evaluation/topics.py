"""What topics say and how well: their words, names, coherence and diversity. Topics are K × words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from mmreg.errors import InputError
from mmreg.evaluation.arrays import Counts, as_counts, as_distributions

_NAME_WORDS = 3


def top_words(topics: ArrayLike, n_words: int = 10) -> np.ndarray:
    """Each topic's most probable words, as K × n_words indices, best first."""
    return _best(as_distributions(topics, "topics"), n_words)


def distinctive_words(topics: ArrayLike, sizes: ArrayLike | None = None, n_words: int = 10) -> np.ndarray:
    """Each topic's words by probability × log lift, p(w | k) log(p(w | k) / p(w)), as K × n_words indices.

    Probability alone gives the corpus's commonest words, and lift alone rare noise. p(w) mixes the topics by
    their `sizes` (tokens or shares), equally by default.
    """
    distributions = as_distributions(topics, "topics")
    n_topics = len(distributions)
    if sizes is None:
        sizes = np.ones(n_topics)
    [shares] = as_distributions(np.atleast_2d(sizes), "topic sizes", n_topics)
    overall = np.maximum(shares @ distributions, 1e-300)
    # A tiny multiple of the probability breaks ties, as in a lone topic, where every word has the same lift.
    return _best(rel_entr(distributions, overall) + 1e-9 * distributions, n_words)


def default_names(topics: ArrayLike, sizes: ArrayLike | None, vocabulary: Sequence[str] | np.ndarray) -> list[str]:
    """Unique names from each topic's three most distinctive words. A name already taken gets a number."""
    distributions = as_distributions(topics, "topics", len(vocabulary))
    names: dict[str, None] = {}
    uses = Counter[str]()
    for words in distinctive_words(distributions, sizes, _NAME_WORDS):
        stem = " ".join(str(vocabulary[word]) for word in words)
        name = stem
        while name in names:
            uses[stem] += 1
            name = f"{stem} ({uses[stem] + 1})"
        names[name] = None
    return list(names)


def npmi(topics: ArrayLike, X: Counts, n_words: int = 10) -> np.ndarray:
    """Each topic's coherence: the mean normalized pointwise mutual information over pairs of its top words.

    Words co-occur when a document of X has both. A pair that never does scores −1, and one that is in every
    document scores 0, since it is independent. With fewer than two words there is no pair, and the result is NaN.
    """
    present = (as_counts(X) > 0).astype(float).tocsc()
    if present.nnz == 0:
        raise InputError("Coherence needs at least one document with a word that the topics know, and X has none.")
    words_by_topic = _best(as_distributions(topics, "topics", present.shape[1]), n_words)
    first, second = np.triu_indices(words_by_topic.shape[1], k=1)
    coherence = np.full(len(words_by_topic), np.nan)
    if len(first) == 0:
        return coherence
    for topic, words in enumerate(words_by_topic):
        columns = present[:, words]
        shares = (columns.T @ columns).toarray() / present.shape[0]
        joint = shares[first, second]
        alone = shares.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
        coherence[topic] = np.select([joint == 0, joint == 1], [-1.0, 0.0], scores).mean()
    return coherence


def diversity(topics: ArrayLike, n_words: int = 25) -> float:
    """The share of distinct words among all topics' top words: 1 when no two topics share one, 1/K when all do."""
    words = top_words(topics, n_words)
    return len(np.unique(words)) / words.size


def _best(scores: np.ndarray, n_words: int) -> np.ndarray:
    if n_words < 1:
        raise InputError(f"n_words must be at least 1, not {n_words}.")
    n_words = min(n_words, scores.shape[1])
    best = np.empty((len(scores), n_words), np.intp)
    for topic, row in enumerate(scores):
        candidates = np.flatnonzero(row >= np.partition(row, -n_words)[-n_words])
        best[topic] = candidates[np.argsort(-row[candidates], kind="stable")[:n_words]]
    return best

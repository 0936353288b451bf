"""Chooses the number of topics. docs/measurements/themes.md has the method and its evidence.

If the word counts vary in a definite number of directions, a mixture of topics accounts for them, and that number
settles K. Real texts seldom do, as there is always a finer distinction. K is then the most natural scale of clusters.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from mmreg.structure import rank, search
from mmreg.structure.choice import Choice
from mmreg.structure.layout import Layout, by_words
from mmreg.structure.scales import Marks, Scales

_BY_DIRECTIONS = "the directions in which the word counts vary"
_BY_CLUSTERS = "how well clusters of like documents recur"
_BY_SHUFFLING = "shuffling the words"

_MOST_COUNTED = 20_000  # documents whose words are looked at
# Evidence, in standard errors:
_FAINT = 2.0  # a direction with less counts against all that follow it
_PLAIN = 4.0  # more than chance gives
_PLAIN_BY_SHUFFLING = 3.5
_PLAIN_TOGETHER = 30.0  # log-odds, as `_support` gives them
_CLIFF = 5.0  # times the evidence for the directions that follow
_LONG = 40  # tokens. In shorter documents, directions fade out for lack of words, long before the themes end
_FEWEST_PER_DIRECTION = 10  # documents. With fewer, a direction may be one long document's own words
_MORE_SPLITS = 2  # of the tokens, to place the end of the directions once it is known that there is one
_ODDS_OF_RIVAL = 3.0  # as a logarithm
_LEAST_LIKENESS = 0.2  # of neighbors in those directions. Where they are topics, it is twice this or more

_MOST_CLUSTERS = 300
_FEWEST_PER_CLUSTER = 5  # documents, on average
_STEP = 0.86  # the ratio of one size that is tried to the last
_MOST_REFINED = 6  # further sizes, around the best
_SHARPNESS = 13  # a size that scores 5% less than the best has half its weight
_NEARLY = 0.87  # of a size's score
_FAR_APART = 0.7  # a silhouette that leaves no doubt of the size
# Clusters are real, whatever the words say, if they spare this share of the edges that chance would cut:
_CLEAR_CUT = 0.8
# If the words are too few to say anything, less will do. Noise gives cleaner clusters by words than by vectors.
_FAIRLY_CLEAR_BY_WORDS = 0.65
_FAIRLY_CLEAR_BY_VECTORS = 0.4
_FEWEST_TO_TELL = 300  # tokens


def of_documents(counts: sparse.csr_array, layout: Layout | None, least: int, seed: int) -> Choice:
    """The number of topics, which is at least `least`. Without a `layout`, documents are alike by their words."""
    random = np.random.default_rng(seed)
    sample = _distinct_documents(counts, random)
    evidence = rank.held_out_evidence(sample, random) if min(sample.shape) > 1 else np.zeros(0)
    if _has_definite_rank(evidence, sample):
        again = [rank.held_out_evidence(sample, random) for _ in range(_MORE_SPLITS)]
        choice = _by_directions(np.mean([evidence, *again], axis=0), least)
        if layout is None or _likeness_of_neighbors(counts, layout, choice.n_components, seed) >= _LEAST_LIKENESS:
            return choice
    layout = layout or by_words(sample, seed)
    choice, spared = _by_clusters(layout, max(least, _fewest_topics(evidence, sample)), random)
    fairly_clear = _FAIRLY_CLEAR_BY_VECTORS if layout.is_by_vectors else _FAIRLY_CLEAR_BY_WORDS
    enough = _CLEAR_CUT if sample.sum() >= _FEWEST_TO_TELL else fairly_clear
    if spared >= enough or _words_go_together(evidence, sample, random):
        return choice
    return Choice(least, _BY_SHUFFLING, (least,), (0.0,), has_structure=False)


def _distinct_documents(counts: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
    """A sample without empty rows or columns, and without copies, each set of which would pass for a topic."""
    sample = counts[random.permutation(counts.shape[0])[:_MOST_COUNTED]].sorted_indices()
    sample = sample[search.first_copies(sample) == np.arange(sample.shape[0])]
    return sample[:, np.flatnonzero(sample.sum(axis=0))]


def _support(evidence: np.ndarray) -> np.ndarray:
    """For 1, 2, ... topics, the log-odds that their directions are real, against all being noise."""
    capped = np.minimum(evidence, 2 * _PLAIN)  # so that one strong direction can't vouch for many before it
    return np.append(0, np.cumsum(2 * _FAINT * (capped - _FAINT)))


def _has_definite_rank(evidence: np.ndarray, sample: sparse.csr_array) -> bool:
    """Whether the directions come to an end: at a cliff, or in documents long enough to have shown more."""
    n_real = int(_support(evidence).argmax())
    n_after = max(n_real // 4, 3)
    if n_real == 0 or n_real + n_after > len(evidence) or evidence[:n_real].max() < _PLAIN:
        return False
    last = evidence[3 * n_real // 4 : n_real].mean()
    following = evidence[n_real : n_real + n_after].mean()
    is_long = np.median(sample.sum(axis=1)) >= _LONG
    return bool(last >= _CLIFF * max(following, 1) or (is_long and _has_run_out(evidence, n_real, sample)))


def _has_run_out(evidence: np.ndarray, n_real: int, sample: sparse.csr_array) -> bool:
    """Whether the real directions are followed by noise, and not merely for lack of documents."""
    tail = evidence[(n_real + len(evidence)) // 2 :]
    return n_real < min(len(evidence), sample.shape[0] / _FEWEST_PER_DIRECTION) and bool(tail.mean() < _FAINT / 2)


def _fewest_topics(evidence: np.ndarray, sample: sparse.csr_array) -> int:
    """A bound from directions that fade out. Faint topics make poor clusters, and two halves would recur best.

    Each direction takes a topic, but only half are counted, as a few come from wording within a theme.
    """
    n_real = int(_support(evidence).argmax())
    return n_real // 2 if _has_run_out(evidence, n_real, sample) else 1


def _by_directions(evidence: np.ndarray, least: int) -> Choice:
    support = _support(evidence)
    sizes = np.arange(1, len(support) + 1)
    best = int(sizes[support.argmax()])
    is_near = support >= support.max() - _ODDS_OF_RIVAL
    shown = sizes <= 2 * best + 2
    return Choice.among(
        max(best, least), _BY_DIRECTIONS, sizes[shown], support[shown], is_near[shown] & (sizes[shown] >= least)
    )


def _likeness_of_neighbors(counts: sparse.csr_array, layout: Layout, n_directions: int, seed: int) -> float:
    """How alike neighbors are in the words' leading directions, from 0 for chance to 1.

    It is low if those are languages, which a multilingual encoder sees through. They then say nothing of the themes.
    """
    random = np.random.default_rng(seed)
    edges = layout.graph.tocoo()
    has_words = np.diff(counts.indptr) > 0
    chosen = random.permutation(np.flatnonzero(has_words[edges.row] & has_words[edges.col]))[:_MOST_COUNTED]
    if not len(chosen):
        return 1.0
    ends = normalize(counts[np.append(edges.row[chosen], edges.col[chosen])].sqrt())
    _, _, directions = randomized_svd(ends, n_directions, random_state=0)
    places = normalize(ends @ directions.T)
    here, there = np.split(places - places.mean(axis=0), 2)
    return float((here * there).sum() / max((here * here).sum(), 1e-12))


def _words_go_together(evidence: np.ndarray, sample: sparse.csr_array, random: np.random.Generator) -> bool:
    if not len(evidence):
        return False
    # The shuffle sees only a sample, and so can miss many faint topics that the directions show together.
    if evidence.max() > 2 * _PLAIN or _support(evidence).max() > _PLAIN_TOGETHER:
        return True
    return rank.excess_of_shared_pairs(sample, random) > _PLAIN_BY_SHUFFLING


def _by_clusters(layout: Layout, least: int, random: np.random.Generator) -> tuple[Choice, float]:
    """The choice, and how cleanly its clusters divide the graph."""
    firsts = search.first_copies(layout.positions)
    distinct = np.flatnonzero(firsts == np.arange(len(firsts)))
    smallest = max(least, 2)
    largest = min(_MOST_CLUSTERS, len(distinct) // _FEWEST_PER_CLUSTER)
    if largest < smallest:
        size = smallest if len(distinct) > 1 else least
        reason = "the topics that are named" if least > 1 else "the few distinct documents that there are"
        return Choice(size, reason, (size,), (0.0,)), 1.0
    of_distinct = layout._replace(graph=layout.graph[distinct][:, distinct], positions=layout.positions[distinct])
    scales = Scales(of_distinct, largest, random)
    coarse = _ladder(smallest, largest)
    scales.try_sizes(coarse)
    place = _middle_of_best([scales.marks[size] for size in coarse])
    below = coarse[max(place - 1, 0)]
    above = coarse[min(place + 1, len(coarse) - 1)]
    scales.try_sizes(np.linspace(below, above, _MOST_REFINED + 2).round().astype(int).tolist())
    sizes = np.array(sorted(scales.marks))
    scores = np.array([scales.marks[size].score() for size in sizes])
    best = _finest_of_best({size: marks for size, marks in scales.marks.items() if below <= size <= above})
    is_near = scores >= _NEARLY * scales.marks[best].score()
    return Choice.among(best, _BY_CLUSTERS, sizes, scores, is_near), scales.marks[best].spared()


def _ladder(smallest: int, largest: int) -> list[int]:
    sizes = [largest]
    while sizes[-1] > smallest:
        sizes.append(max(min(sizes[-1] - 1, round(_STEP * sizes[-1])), smallest))
    return sizes[::-1]


def _middle_of_best(ladder: Sequence[Marks]) -> int:
    """The place of the weighted median. Where several sizes score alike, the very best is a matter of luck.

    So is much of one size's agreement, which is therefore averaged with that of the sizes beside it.
    """
    logs = np.log(np.maximum([marks.agreement for marks in ladder], 0.01))
    steadied = np.exp(np.convolve(np.pad(logs, 1, "edge"), [0.25, 0.5, 0.25], "valid"))
    scores = np.array([marks._replace(agreement=each).score() for marks, each in zip(ladder, steadied, strict=True)])
    weights = (scores / max(scores.max(), 1e-30)) ** _SHARPNESS
    return int(np.searchsorted(weights.cumsum(), weights.sum() / 2))


def _finest_of_best(around: Mapping[int, Marks]) -> int:
    """The largest size that is nearly as good as any. Readers notice two like themes, but not two in one."""
    best = max(around, key=lambda size: around[size].score())
    if around[best].silhouette >= _FAR_APART:
        return best
    return max(size for size, marks in around.items() if marks.score() >= _NEARLY * around[best].score())

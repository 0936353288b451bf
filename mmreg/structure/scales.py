"""How natural a division of the documents is at each number of clusters.

Several runs each cluster another sample of the documents, from many clusters down to two. Where the data has a scale of
its own, the runs arrive at the same clusters. Elsewhere they have to cut or join arbitrarily, and disagree.
"""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

_N_RUNS = 5
_SAMPLED_SHARE = 0.7
_MOST_SAMPLED = 4000  # documents in a run, and documents on which the runs are compared. It bounds the time
_SPARE_CLUSTERS = 1.5  # times the largest size, so that even that is reached by joining
_MANY_CLUSTERS = 30  # above it, a join moves few documents, and fewer steps of k-means follow
_AGREEMENT_POWER = 6  # agreement varies little, mostly from 0.8 to 1, and yet says most


class _Clusters(NamedTuple):
    centres: np.ndarray
    sizes: np.ndarray


class Scales:
    """Scores numbers of clusters up to `largest`, given distinct documents' positions at length 1."""

    def __init__(self, positions: np.ndarray, largest: int, random: np.random.Generator) -> None:
        n_rows = len(positions)
        n_sampled = min(int(_SAMPLED_SHARE * n_rows), _MOST_SAMPLED)
        self._judged = positions[random.permutation(n_rows)[:_MOST_SAMPLED]]
        self._samples = [positions[random.permutation(n_rows)[:n_sampled]] for _ in range(_N_RUNS)]
        n_first = int(_SPARE_CLUSTERS * largest)
        self._reached = {n_first + 1: [_k_means(sample, sample[:n_first], 2) for sample in self._samples]}
        self.scores: dict[int, float] = {}

    def try_sizes(self, sizes: Iterable[int]) -> None:
        """Add to `scores`. Each run reaches a size from the next larger one that it has been at."""
        for size in sorted(set(sizes) - self.scores.keys(), reverse=True):
            above = self._reached[min(each for each in self._reached if each > size)]
            n_steps = 2 if size > _MANY_CLUSTERS else 4
            self._reached[size] = [
                _k_means(sample, _joined(clusters, size), n_steps)
                for sample, clusters in zip(self._samples, above, strict=True)
            ]
            self.scores[size] = self._score(self._reached[size])

    def centres(self, size: int) -> np.ndarray:
        """The first run's clusters at a size that was tried."""
        return self._reached[size][0].centres

    def _score(self, runs: list[_Clusters]) -> float:
        """The runs' agreement, times how far apart the clusters are, times how many pairs of documents they part.

        Without the last, setting a few odd documents apart from all the rest would score best.
        """
        found = [nearest(self._judged, run.centres) for run in runs]
        agreement = float(np.mean([_adjusted_rand(one, other) for one, other in combinations(found, 2)]))
        parted = 1 - np.mean([_pairs_together(each) for each in found])
        apart = _silhouette(self._judged, found[0])
        return float(max(agreement, 0) ** _AGREEMENT_POWER * max(apart, 0) * parted)


def nearest(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each row's nearest centre."""
    closeness = rows @ centres.T
    closeness -= (centres**2).sum(axis=1) / 2
    return closeness.argmax(axis=1)


def _means(rows: np.ndarray, labels: np.ndarray) -> _Clusters:
    """The clusters that aren't empty."""
    members = sparse.csr_array((np.ones(len(rows), np.float32), labels, np.arange(len(rows) + 1)))
    sizes = np.bincount(labels).astype(np.float32)
    used = sizes > 0
    return _Clusters((members.T @ rows)[used] / sizes[used, None], sizes[used])


def _k_means(rows: np.ndarray, centres: np.ndarray, n_steps: int) -> _Clusters:
    """A few of Lloyd's steps. It is called hundreds of times, and scikit-learn's checks would take longer than it."""
    for _ in range(n_steps):
        clusters = _means(rows, nearest(rows, centres))
        centres = clusters.centres
    return clusters


def _joined(clusters: _Clusters, n_clusters: int) -> np.ndarray:
    """The centres that Ward's method leaves. SciPy's can't start from clusters of different sizes."""
    centres = clusters.centres.copy()
    sizes = clusters.sizes.copy()
    squares = (centres**2).sum(axis=1)
    costs = (squares[:, None] + squares - 2 * centres @ centres.T) / (1 / sizes[:, None] + 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    remains = np.ones(len(sizes), bool)
    for _ in range(len(sizes) - n_clusters):
        host, guest = divmod(costs.argmin(), len(sizes))
        joint_size = sizes[host] + sizes[guest]
        # Lance and Williams' update.
        joint = (sizes[host] + sizes) * costs[host] + (sizes[guest] + sizes) * costs[guest] - sizes * costs[host, guest]
        costs[host] = costs[:, host] = joint / (joint_size + sizes)
        costs[guest] = costs[:, guest] = np.inf
        centres[host] = (sizes[host] * centres[host] + sizes[guest] * centres[guest]) / joint_size
        sizes[host] = joint_size
        remains[guest] = False
    return centres[remains]


def _pairs_together(labels: np.ndarray) -> float:
    """The share of the pairs of rows that have the same label."""
    sizes = np.bincount(labels)
    return float(sizes @ (sizes - 1) / (len(labels) * (len(labels) - 1)))


def _adjusted_rand(one: np.ndarray, other: np.ndarray) -> float:
    """Hubert and Arabie's index. scikit-learn's takes twenty times as long."""
    in_one = _pairs_together(one)
    in_other = _pairs_together(other)
    in_both = _pairs_together(one * (other.max() + 1) + other)
    by_chance = in_one * in_other
    return (in_both - by_chance) / max((in_one + in_other) / 2 - by_chance, 1e-12)


def _silhouette(rows: np.ndarray, labels: np.ndarray) -> float:
    """Rousseeuw's, by root mean square distances, which the clusters' means give in linear time."""
    _, labels = np.unique(labels, return_inverse=True)
    centres, sizes = _means(rows, labels)
    if len(sizes) < 2:
        return 0.0
    squares = np.maximum(2 - 2 * rows @ centres.T, 0)
    own = np.arange(len(rows)), labels
    n_others = sizes[labels] - 1
    inside = np.sqrt(squares[own] * sizes[labels] / np.maximum(n_others, 1))
    squares[own] = np.inf
    outside = np.sqrt(squares.min(axis=1))
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-9)
    return float(np.where(n_others > 0, widths, 0).mean())

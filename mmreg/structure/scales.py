"""How natural a division of the documents is at each number of clusters.

Several runs each cluster another sample of the documents, from many clusters down to two. Where the data has a scale of
its own, the runs arrive at the same clusters. Elsewhere they have to cut or join arbitrarily, and disagree.
"""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mmreg.structure.centres import Clusters, joined, means, nearest, refined
from mmreg.structure.layout import Layout

_N_RUNS = 5
_SAMPLED_SHARE = 0.7
# These two bound the time.
_MOST_SAMPLED = 4000  # documents in a run
_MOST_JUDGED = 3000  # documents on which the runs are compared
_SPARE_CLUSTERS = 1.5  # times the largest size, so that even that is reached by joining
_MANY_CLUSTERS = 30  # above it, a join moves few documents, and fewer steps of k-means follow
_AGREEMENT_POWER = 6  # agreement varies little, mostly from 0.8 to 1, and yet says most
_SILHOUETTE_POWER = 0.5
_SILHOUETTE_POWER_BY_WORDS = 0.25  # with more, the tight little groups that share a rare word would win
_MODULARITY_POWER = 2


class Marks(NamedTuple):
    """How the runs did at one size."""

    agreement: float
    silhouette: float
    uncut: float  # the share of the graph's edges that are inside clusters
    uncut_by_chance: float
    silhouette_power: float

    def score(self) -> float:
        """Modularity is low if a few odd documents are set apart from all the rest, or if themes are cut to pieces."""
        modularity = self.uncut - self.uncut_by_chance
        parts = np.maximum([self.agreement, self.silhouette, modularity], 0)
        return float(np.prod(parts ** [_AGREEMENT_POWER, self.silhouette_power, _MODULARITY_POWER]))

    def spared(self) -> float:
        """Of the edges that clusters of these sizes would cut by chance, the share that these clusters spare."""
        return (self.uncut - self.uncut_by_chance) / max(1 - self.uncut_by_chance, 1e-9)


class Scales:
    """Marks numbers of clusters up to `largest`, given the layout of distinct documents."""

    def __init__(self, layout: Layout, largest: int, random: np.random.Generator) -> None:
        graph, positions, is_by_vectors = layout
        self._silhouette_power = _SILHOUETTE_POWER if is_by_vectors else _SILHOUETTE_POWER_BY_WORDS
        n_rows = len(positions)
        n_sampled = min(int(_SAMPLED_SHARE * n_rows), _MOST_SAMPLED)
        judged = _rows_with_edges(graph, random)
        self._judged = positions[judged]
        self._edges = graph[judged][:, judged].tocoo()
        self._samples = [positions[random.permutation(n_rows)[:n_sampled]] for _ in range(_N_RUNS)]
        n_first = int(_SPARE_CLUSTERS * largest)
        self._reached = {n_first + 1: [refined(sample, sample[:n_first], 2) for sample in self._samples]}
        self.marks: dict[int, Marks] = {}

    def try_sizes(self, sizes: Iterable[int]) -> None:
        """Add to `marks`. Each run reaches a size from the next larger one that it has been at."""
        for size in sorted(set(sizes) - self.marks.keys(), reverse=True):
            above = self._reached[min(each for each in self._reached if each > size)]
            n_steps = 2 if size > _MANY_CLUSTERS else 4
            self._reached[size] = [
                refined(sample, joined(clusters, size), n_steps)
                for sample, clusters in zip(self._samples, above, strict=True)
            ]
            self.marks[size] = self._judge(self._reached[size])

    def _judge(self, runs: list[Clusters]) -> Marks:
        found = [nearest(self._judged, run.centres) for run in runs]
        return Marks(
            agreement=float(np.mean([_adjusted_rand(one, other) for one, other in combinations(found, 2)])),
            silhouette=float(np.mean([_silhouette(self._judged, each) for each in found[:2]])),
            uncut=float(np.mean([_uncut(self._edges, each) for each in found])),
            uncut_by_chance=float(np.mean([_pairs_together(each) for each in found])),
            silhouette_power=self._silhouette_power,
        )


def _rows_with_edges(graph: sparse.csr_array, random: np.random.Generator) -> np.ndarray:
    """All the rows, or else a sample in which half are neighbors of the others. A random one would have few edges."""
    order = random.permutation(graph.shape[0])
    if len(order) <= _MOST_JUDGED:
        return order
    drawn = order[: _MOST_JUDGED // 2]
    degrees = np.diff(graph.indptr)
    linked = drawn[degrees[drawn] > 0]
    return np.union1d(drawn, graph.indices[graph.indptr[linked] + random.integers(degrees[linked])])


def _uncut(edges: sparse.coo_array, labels: np.ndarray) -> float:
    return float(edges.data @ (labels[edges.row] == labels[edges.col]) / max(edges.data.sum(), 1e-30))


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
    centres, sizes = means(rows, labels)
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

"""Finds where a first coding's codes would drift: themes that the codebook lacks, and codes that the data lacks."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.plugins import clustering

_FEWEST_CLUSTERS = 24
_MOST_CLUSTERS = 200
_ROWS_PER_CLUSTER = 15  # at the least, on average
_UNLIKE = 0.3  # on the scale of `_relative`
_LIKE = 0.5
_LEAST_SPAN = 0.6  # of the codes' median. A code that the data lacks mustn't claim a theme for being its best
_MOST_BORDER = 0.07  # the share of a theme's neighbors that one code may have
_LEAST_LIKENESS = 0.8  # of a code's documents to its description, as a share of that to the nearest one
_LEAST_SHARE = 0.03  # of the documents, in all such themes or codes together. Less is within the usual errors


class Gaps(NamedTuple):
    """Clusters of the documents, some of which may be themes that the codebook lacks.

    Such a theme passes two tests, since a part of a broad code often passes either: it is unlike every description,
    and its documents have hardly any neighbors in any one code.
    """

    likeness: np.ndarray
    """Documents × codes, to the descriptions."""
    clusters: np.ndarray
    """Each document's."""
    support: np.ndarray
    """Clusters × codes, up to 1: how far the cluster's documents may move the code."""
    suspects: np.ndarray
    """The clusters that no description is like."""

    @classmethod
    def suspected(cls, likeness: np.ndarray, positions: np.ndarray) -> "Gaps | None":
        n_documents, n_codes = likeness.shape
        n_clusters = min(max(2 * n_codes, _FEWEST_CLUSTERS), _MOST_CLUSTERS, n_documents // _ROWS_PER_CLUSTER)
        if n_clusters <= n_codes:
            return None
        found = clustering.clusters(positions, n_clusters, np.random.default_rng(0))
        _, clusters = np.unique(found, return_inverse=True)
        means = _averaging(clusters, clusters.max() + 1) @ likeness
        relative = _relative(means, means[means.argmax(axis=0)])
        suspects = np.flatnonzero(relative.max(axis=1) < _UNLIKE)
        return cls(likeness, clusters, np.clip(relative / _LIKE, 0.01, 1), suspects) if len(suspects) else None

    def anchored(self, winners: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each document's code and weight, with every suspect as one more code, which keeps its documents."""
        n_codes = self.likeness.shape[1]
        is_suspect = np.isin(self.clusters, self.suspects)
        weights = (
            np.where(winners < n_codes, self.support[self.clusters, np.minimum(winners, n_codes - 1)], 1) * weights
        )
        winners = np.where(is_suspect, n_codes + np.searchsorted(self.suspects, self.clusters), winners)
        return winners, np.where(is_suspect, 1, weights)

    def confirmed(self, winners: np.ndarray, neighbors: sparse.csr_array) -> "Gaps | None":
        """With only the suspects that stand apart, given what each has won in competing with the codes."""
        n_codes = self.likeness.shape[1]
        averaging = _averaging(winners, n_codes + len(self.suspects))
        of_codes, of_suspects = np.split(averaging @ self.likeness, [n_codes])
        borders = (averaging[n_codes:] @ neighbors @ averaging[:n_codes].sign().T).toarray()
        is_apart = (_relative(of_suspects, of_codes).max(axis=1) < _UNLIKE) & (borders.max(axis=1) < _MOST_BORDER)
        is_large = np.isin(winners, n_codes + np.flatnonzero(is_apart)).mean() >= _LEAST_SHARE
        return self._replace(suspects=self.suspects[is_apart]) if is_large else None


def absent_codes(likeness: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """True for each code whose documents are clearly more like another's description, so aren't its own."""
    n_codes = likeness.shape[1]
    means = _averaging(winners, max(winners.max() + 1, n_codes))[:n_codes] @ likeness
    is_absent = means.diagonal() < _LEAST_LIKENESS * means.max(axis=1)
    is_large = np.isin(winners, np.flatnonzero(is_absent)).mean() >= _LEAST_SHARE
    return is_absent & is_large & ((~is_absent).sum() >= 2)


def _averaging(groups: np.ndarray, n_groups: int) -> sparse.csr_array:
    """Groups × documents. A row takes the mean over a group."""
    places = (groups, np.arange(len(groups)))
    return normalize(sparse.csr_array((np.ones(len(groups)), places), (n_groups, len(groups))), norm="l1")


def _relative(likeness: np.ndarray, of_own: np.ndarray) -> np.ndarray:
    """Likeness to each description, on a scale from 0 for the other codes' documents to 1 for its code's own.

    `of_own` is codes × codes: the mean likeness of each code's own documents.
    """
    own = of_own.diagonal()
    others = (of_own.sum(axis=0) - own) / (len(own) - 1)
    spans = own - others
    return (likeness - others) / np.maximum(spans, max(_LEAST_SPAN * np.median(spans), 1e-6))

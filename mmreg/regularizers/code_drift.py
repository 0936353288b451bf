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
_VAGUE = 1.5  # times the usual cluster's likeness to its nearest description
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
    is_vague: np.ndarray
    """For each document, whether its cluster is like all the descriptions, and so no measure of any."""

    @classmethod
    def suspected(cls, likeness: np.ndarray, positions: np.ndarray) -> "Gaps | None":
        n_documents, n_codes = likeness.shape
        n_clusters = min(max(2 * n_codes, _FEWEST_CLUSTERS), _MOST_CLUSTERS, n_documents // _ROWS_PER_CLUSTER)
        if n_clusters <= n_codes:
            return None
        found = clustering.clusters(positions, n_clusters, np.random.default_rng(0))
        _, clusters = np.unique(found, return_inverse=True)
        means = _averaging(clusters, clusters.max() + 1) @ likeness
        is_vague = _is_vague(means)
        specific = means[~is_vague]
        relative = _relative(means, specific[specific.argmax(axis=0)])
        suspects = np.flatnonzero(relative.max(axis=1) < _UNLIKE)
        support = np.clip(np.where(is_vague[:, None], 0, relative / _LIKE), 0.01, 1)
        return cls(likeness, clusters, support, suspects, is_vague[clusters]) if len(suspects) else None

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
        of_specific = _averaging(winners[~self.is_vague], averaging.shape[0]) @ self.likeness[~self.is_vague]
        of_codes, of_suspects = np.split(of_specific, [n_codes])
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


def _is_vague(means: np.ndarray) -> np.ndarray:
    """True for each cluster that is far more like most descriptions than the usual cluster is like its nearest.

    Such are answers of a word or two, as "everything" is. Beside them, all full texts would seem unlike every code.
    """
    usual = np.median(means.max(axis=1))
    return np.quantile(means, 0.5, axis=1, method="lower") > _VAGUE * abs(usual)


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

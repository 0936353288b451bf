"""Steps on clusters that are known by their centres: those of k-means, and Ward's joins."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Clusters(NamedTuple):
    centres: np.ndarray
    sizes: np.ndarray


def nearest(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each row's nearest centre."""
    closeness = rows @ centres.T
    closeness -= (centres**2).sum(axis=1) / 2
    return closeness.argmax(axis=1)


def means(rows: np.ndarray, labels: np.ndarray) -> Clusters:
    """The clusters that aren't empty."""
    members = sparse.csr_array((np.ones(len(rows), np.float32), labels, np.arange(len(rows) + 1)))
    sizes = np.bincount(labels).astype(np.float32)
    used = sizes > 0
    return Clusters((members.T @ rows)[used] / sizes[used, None], sizes[used])


def refined(rows: np.ndarray, centres: np.ndarray, n_steps: int) -> Clusters:
    """A few of Lloyd's steps. It is called hundreds of times, and scikit-learn's checks would take longer than it."""
    for _ in range(n_steps):
        clusters = means(rows, nearest(rows, centres))
        centres = clusters.centres
    return clusters


def joined(clusters: Clusters, n_clusters: int) -> np.ndarray:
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

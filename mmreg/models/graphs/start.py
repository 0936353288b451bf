"""A first role for each node, by regularized spectral clustering (Qin and Rohe, 2013) in time linear in the edges."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from mmreg.data.graph import Graph
from mmreg.plugins import Regularizer
from mmreg.regularizers import Seeds

_ROUNDS, _STEPS = 4, 8
_SPARE_VECTORS = 8
_RESTARTS = 10
_MOST_CLUSTERED = 10_000


def spectral_roles(graph: Graph, n_roles: int, assortative: bool, random: np.random.Generator) -> np.ndarray:
    adjacency = graph.adjacency().astype(np.float32)
    roles = random.integers(n_roles, size=len(graph.nodes))
    linked = np.flatnonzero(adjacency.sum(axis=0) + adjacency.sum(axis=1))
    if not 1 < n_roles < len(linked):
        return roles
    # With one thread the rounding, and so the whole chain, is the same on every run.
    with threadpool_limits(1):
        embed = _community_positions if assortative else _block_positions
        positions = embed(adjacency[linked][:, linked], n_roles, random)
        positions /= np.maximum(np.linalg.norm(positions, axis=1, keepdims=True), 1e-30)
        roles[linked] = _cluster(positions, n_roles, random)
    return roles


def follow_seeds(roles: np.ndarray, nodes: Any, n_roles: int, regularizers: Sequence[Regularizer]) -> np.ndarray:
    """Renumbers the roles so that seeds start in their own, with their clusters. No move could swap two whole roles."""
    from scipy.optimize import linear_sum_assignment

    lists = [regularizer.components for regularizer in regularizers if isinstance(regularizer, Seeds)]
    if not lists:
        return roles
    position = {str(node): index for index, node in enumerate(nodes)}
    votes = np.zeros((n_roles, n_roles))
    for components in lists:
        # Seeds itself reports malformed lists and unknown nodes, once its term is built.
        for role, seeds in zip(
            range(n_roles), components.values() if hasattr(components, "values") else (), strict=False
        ):
            known = [position[name] for name in map(str, seeds if np.ndim(seeds) == 1 else ()) if name in position]
            votes[:, role] += np.bincount(roles[known], minlength=n_roles) / max(len(known), 1)
    return linear_sum_assignment(votes, maximize=True)[1][roles]


def _community_positions(adjacency: sparse.csr_array, n_roles: int, random: np.random.Generator) -> np.ndarray:
    """The eigenvectors with the largest eigenvalues, in which linked nodes lie close."""
    matrix = _normalized(adjacency.maximum(adjacency.T))
    return _leading_vectors(lambda block: matrix @ block, matrix.shape[0], n_roles, random)


def _block_positions(adjacency: sparse.csr_array, n_roles: int, random: np.random.Generator) -> np.ndarray:
    """The leading singular vectors, in which nodes with the same neighbours lie close."""
    matrix = _normalized(adjacency)
    left = _leading_vectors(lambda block: matrix @ (matrix.T @ block), matrix.shape[0], n_roles, random)
    right = matrix.T @ left
    return np.hstack([matrix @ right, right])


def _normalized(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Adding the mean degree to each degree keeps stray branches and small components from taking the eigenvectors."""
    left, right = (adjacency.sum(axis=axis) for axis in (1, 0))
    left, right = (sparse.diags_array((degrees + degrees.mean()) ** -0.5) for degrees in (left, right))
    return (left @ adjacency @ right).astype(np.float32)


def _leading_vectors(
    multiply: Callable[[np.ndarray], np.ndarray], size: int, n_vectors: int, random: np.random.Generator
) -> np.ndarray:
    """Subspace iteration on a symmetric matrix with eigenvalues in [−1, 1], for a fixed number of products."""
    block = random.standard_normal((size, min(n_vectors + _SPARE_VECTORS, size)), np.float32)
    for _ in range(_ROUNDS):
        # A Chebyshev polynomial that stays within ±1 on [−1, 0] and grows fast above.
        previous, block = block, 2 * multiply(block) + block
        for _ in range(_STEPS - 1):
            previous, block = block, 4 * multiply(block) + 2 * block - previous
        block = np.ascontiguousarray(np.linalg.qr(block)[0])
    _, rotation = np.linalg.eigh(block.T @ multiply(block))
    return block @ rotation[:, -n_vectors:]


def _cluster(positions: np.ndarray, n_roles: int, random: np.random.Generator) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    sample = random.permutation(len(positions))[: max(_MOST_CLUSTERED, 2 * n_roles)]
    means = KMeans(n_roles, n_init=_RESTARTS, max_iter=30, random_state=random.integers(2**31))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # some roles may start empty
        return means.fit(positions[sample]).predict(positions)

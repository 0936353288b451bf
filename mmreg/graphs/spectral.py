"""A first role for each node: the best fitting of several spectral clusterings, in time linear in the edges."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse, special
from threadpoolctl import threadpool_limits

from mmreg.data.graph import Graph

_ROUNDS = 4
_STEPS = 8
_SPARE_VECTORS = 24
_WALK_LENGTHS = (4, 16, 32)
_ADDED_DEGREE = 0.3  # of the mean
_RESTARTS = 2
_MOST_CLUSTERED = 10_000


def spectral_roles(graph: Graph, n_roles: int, assortative: bool, random: np.random.Generator) -> np.ndarray:
    """Each node's first role. A node with no edge gets a random one."""
    adjacency = graph.adjacency().astype(np.float32)
    roles = random.integers(n_roles, size=len(graph.nodes))
    linked = np.flatnonzero(adjacency.sum(axis=0) + adjacency.sum(axis=1))
    if n_roles == 1 or n_roles >= len(linked):
        roles[linked] = np.arange(len(linked)) % n_roles
        return roles
    adjacency = adjacency[linked][:, linked]
    embed = _community_positions if assortative else _block_positions
    # With one thread the rounding, and so the whole chain, is the same on every run.
    with threadpool_limits(1):
        candidates = [
            _cluster(each, n_roles, random) for each in embed(adjacency, n_roles, random) for _ in range(_RESTARTS)
        ]
    edges = adjacency.tocoo()
    roles[linked] = max(candidates, key=lambda candidate: _fit(edges, candidate, n_roles))
    return roles


def _community_positions(
    adjacency: sparse.csr_array, n_roles: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Linked nodes lie close: in the K leading eigenvectors, and in more of them, faded as a lazy random walk would."""
    matrix = _normalized(adjacency.maximum(adjacency.T))
    values, vectors = leading_vectors(lambda block: matrix @ block, matrix.shape[0], n_roles, random)
    yield vectors[:, -n_roles:]
    for length in _WALK_LENGTHS:
        yield vectors * ((1 + values) / (1 + values[-1])) ** length


def _block_positions(adjacency: sparse.csr_array, n_roles: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Nodes with the same neighbours lie close: in the K leading singular vectors, as they are and by their weight."""
    matrix = _normalized(adjacency)
    _, vectors = leading_vectors(lambda block: matrix @ (matrix.T @ block), matrix.shape[0], n_roles, random)
    left = vectors[:, -n_roles:]
    right = matrix.T @ left
    yield np.hstack([left, right])
    yield np.hstack([matrix @ right, matrix.T @ (matrix @ right)])


def _normalized(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Adding to each degree (Qin and Rohe, 2013) keeps stray branches and small components from taking the vectors."""
    left = _inverse_roots(adjacency.sum(axis=1))
    right = _inverse_roots(adjacency.sum(axis=0))
    return (left @ adjacency @ right).astype(np.float32)


def _inverse_roots(degrees: np.ndarray) -> sparse.dia_array:
    return sparse.diags_array((degrees + _ADDED_DEGREE * degrees.mean()) ** -0.5)


def leading_vectors(
    multiply: Callable[[np.ndarray], np.ndarray], size: int, n_roles: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rising eigenvalues and their vectors, from a fixed number of products with a symmetric matrix of norm ≤ 1."""
    block = random.standard_normal((size, min(n_roles + _SPARE_VECTORS, size)), np.float32)
    for _ in range(_ROUNDS):
        # A Chebyshev polynomial that stays within ±1 on [−1, 0] and grows fast above.
        previous = block
        block = 2 * multiply(block) + block
        for _ in range(_STEPS - 1):
            following = 4 * multiply(block) + 2 * block - previous
            previous = block
            block = following
        block = np.ascontiguousarray(np.linalg.qr(block)[0])
    values, rotation = np.linalg.eigh(block.T @ multiply(block))
    return values, block @ rotation


def _cluster(positions: np.ndarray, n_roles: int, random: np.random.Generator) -> np.ndarray:
    """k-means on directions, since a position's length mostly reflects the node's degree."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    directions = positions / np.maximum(np.linalg.norm(positions, axis=1, keepdims=True), 1e-30)
    sample = random.permutation(len(positions))[: max(_MOST_CLUSTERED, 2 * n_roles)]
    means = KMeans(n_roles, n_init=1, max_iter=30, random_state=random.integers(2**31))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # some roles may start empty
        return means.fit(directions[sample]).predict(directions)


def _fit(edges: sparse.coo_array, roles: np.ndarray, n_roles: int) -> float:
    """How much one end's role says of the other's: the likelihood of a degree-corrected blockmodel."""
    blocks = np.bincount(roles[edges.row] * np.int64(n_roles) + roles[edges.col], edges.data, n_roles**2)
    shares = blocks.reshape(n_roles, n_roles) / blocks.sum()
    return float(special.rel_entr(shares, np.outer(shares.sum(axis=1), shares.sum(axis=0))).sum())

"""Chooses the number of roles. docs/measurements/themes.md has the method and its evidence.

Each role that can be told from chance gives the Bethe Hessian a negative eigenvalue (Saade, Krzakala and Zdeborová,
2014). Real networks have many more, from small cliques, so Leiden's communities bound the count.
"""

import numpy as np
from scipy import sparse

from mmreg.graphs.spectral import leading_vectors
from mmreg.structure import communities, search
from mmreg.structure.choice import Choice

_BY_EIGENVALUES = "the eigenvalues that stand out from a random graph's"
_BY_MODULARITY = "modularity, as finer divisions go on without a break"
_BY_GAP = "the widest gap between eigenvalues"
_MOST_ROLES = 300
_MOST_BLOCKS = 40  # for roles that needn't link among themselves
_N_RUNS = 3  # of Leiden
_CLEAR_GAP = 1.25  # the ratio of two eigenvalues in a row
_MARGIN = 1.01  # a finite random graph's eigenvalues stray a little past the limit
_NEARLY = 0.03  # the distance from that limit within which an eigenvalue could be on either side
_NEARLY_AS_WIDE = 0.8
_MOST_SHUFFLED = 4000  # edge ends
_PLAIN = 3.0  # standard deviations


def of_graph(adjacency: sparse.csr_array, assortative: bool, least: int, seed: int) -> Choice:
    """The number of roles, which is at least `least`."""
    random = np.random.default_rng(seed)
    if assortative:
        graph = _linked(search.symmetric(adjacency))
    else:  # as senders and as receivers, so that links between roles count as much as links within one
        graph = _linked(sparse.block_array([[None, adjacency], [adjacency.T, None]], format="csr"))
    if not graph.nnz:
        return Choice(least, _BY_EIGENVALUES, (least,), (0.0,), has_structure=False)
    found = sorted(communities.count(graph, random) for _ in range(_N_RUNS)) if assortative else [_MOST_BLOCKS]
    bound = min(found[len(found) // 2], _MOST_ROLES)
    strengths = _strengths(graph, bound + bound // 2 + 4, random)
    sizes = np.arange(1, len(strengths) + 1)
    n_real = int((strengths > _MARGIN).sum())
    is_allowed = sizes >= least
    if n_real < 2 and assortative and bound > 1 and _is_small_and_modular(graph, random):
        return _at_widest_gap(strengths, bound, least)
    ends_clearly = 0 < n_real < len(strengths) and strengths[n_real - 1] >= _CLEAR_GAP * strengths[n_real]
    if n_real <= bound or ends_clearly:
        # A size is right if its own eigenvalue is above the limit, and the next is below.
        following = np.append(strengths[1:], np.inf)
        is_near = (strengths > _MARGIN - _NEARLY) & (following < _MARGIN + _NEARLY)
        return Choice.among(max(n_real, least), _BY_EIGENVALUES, sizes, strengths, is_near & is_allowed, n_real > 1)
    if assortative:
        return Choice.among(max(bound, least), _BY_MODULARITY, sizes, strengths, np.isin(sizes, found) & is_allowed)
    return _at_widest_gap(strengths, bound, least)


def _is_small_and_modular(graph: sparse.csr_array, random: np.random.Generator) -> bool:
    """The limit on the eigenvalues holds for large, sparse graphs. In a small one, it misses real communities."""
    return graph.nnz <= _MOST_SHUFFLED and communities.excess_modularity(graph, random) > _PLAIN


def _at_widest_gap(strengths: np.ndarray, bound: int, least: int) -> Choice:
    gaps = -np.diff(strengths)[1:bound]
    sizes = np.arange(2, len(gaps) + 2)
    best = max(int(sizes[gaps.argmax()]), least)
    return Choice.among(best, _BY_GAP, sizes, gaps, (gaps >= _NEARLY_AS_WIDE * gaps.max()) & (sizes >= least))


def _linked(graph: sparse.csr_array) -> sparse.csr_array:
    """Without the nodes that have no edge, and with weights that vary as counts of edges would."""
    linked = np.flatnonzero(graph.sum(axis=1))
    graph = sparse.csr_array(graph[linked][:, linked], dtype=float).sorted_indices()
    if graph.nnz:
        graph.data /= graph.data.max()
        graph.data *= graph.data.sum() / (graph.data**2).sum()
    return graph


def _strengths(graph: sparse.csr_array, n_values: int, random: np.random.Generator) -> np.ndarray:
    """Falling eigenvalues, scaled so that one above 1 stands for a negative eigenvalue of the Bethe Hessian."""
    degrees = graph.sum(axis=1)
    branching = max((degrees**2).sum() / degrees.sum() - 1, 1)
    scale = sparse.diags_array((degrees + branching - 1) ** -0.5)
    matrix = (scale @ graph @ scale).astype(np.float32)
    values, _ = leading_vectors(lambda block: matrix @ block, len(degrees), n_values, random)
    return np.sqrt(branching) * values[::-1][:n_values].astype(float)

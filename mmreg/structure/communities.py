"""A first role for each node under `neighbors`: the model's own start, or Leiden's communities if they fit better.

Leiden (Traag, Waltman and van Eck, 2019) can't be asked for K communities. So it runs at several resolutions, and each
result is merged down to K. The number of runs is bounded, so the time is about linear in the edges.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from scipy import sparse, special

from mmreg.structure import search

_STEP = 2**0.5  # the least ratio between two resolutions
_LONGEST_STEP = 4.0  # the greatest, so that a step can't overshoot far
_MOST_STEPS = 6  # each way from a resolution of 1
_ITERATIONS = 3  # of Leiden in each run. A fixed number bounds the time
_CRUMB = 0.05  # of a role's fair share of the edges. A smaller community isn't counted
_SHUFFLES = 40
_SWAPS = 20  # rounds in a shuffle. In a dense graph, most swaps are refused


def best_start(
    graph: sparse.csr_array, nodes: np.ndarray, labels: np.ndarray, n_roles: int, random: np.random.Generator
) -> np.ndarray:
    """Each site's first role: its node's community, or the given `labels` if no communities fit the graph better.

    `graph` is symmetric and has no self-loops, and `nodes` holds each site's node. A node without a neighbor keeps the
    labels that it was given.
    """
    roles = np.full(graph.shape[0], -1, np.int32)
    roles[nodes] = labels
    has_sites = roles >= 0
    linked = np.flatnonzero(has_sites & (graph @ has_sites > 0))
    if not 1 < n_roles < len(linked):
        return labels
    graph = graph[linked][:, linked].sorted_indices()
    own = roles[linked]
    candidates = (_merged(graph, found, n_roles) for found in _at_several_resolutions(graph, n_roles, random))
    best = max(candidates, key=lambda candidate: _fit(graph, candidate))
    if _fit(graph, best) <= _fit(graph, own):
        return labels
    roles.fill(-1)
    roles[linked] = best
    chosen = roles[nodes]
    return np.where(chosen >= 0, chosen, labels).astype(labels.dtype)


def count(graph: sparse.csr_array, random: np.random.Generator) -> int:
    """How many communities Leiden finds by plain modularity, apart from crumbs."""
    ends = np.bincount(_leiden(graph, 1.0, random), graph.sum(axis=1))
    typical = (ends**2).sum() / ends.sum()  # the size of a random edge's community
    return int((ends >= _CRUMB * typical).sum())


def excess_modularity(graph: sparse.csr_array, random: np.random.Generator) -> float:
    """How far the best modularity is above that of rewirings with the same degrees, in standard deviations."""
    edges = sparse.triu(graph, format="coo")

    def modularity(ends: np.ndarray) -> float:
        rewired = search.symmetric(sparse.csr_array((edges.data, tuple(ends)), graph.shape)).sorted_indices()
        blocks = _blocks(rewired, _leiden(rewired, 1.0, random))
        return float(blocks.trace() - (blocks.sum(axis=1) ** 2).sum())

    real = np.array([edges.row, edges.col], np.int64)
    ends = _rewired(real, random)
    by_chance = []
    for _ in range(_SHUFFLES):
        ends = _rewired(ends, random)
        by_chance.append(modularity(ends))
    return float((modularity(real) - np.mean(by_chance)) / max(np.std(by_chance, ddof=1), 1e-9))


def _rewired(ends: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """2 × edges, after random pairs of edges have traded an end, unless that would make a loop or repeat an edge."""
    n_edges = ends.shape[1]
    n_pairs = n_edges // 2
    n_nodes = ends.max() + 1
    for _ in range(_SWAPS):
        ends = random.permuted(ends, axis=0)
        pairs = random.permutation(n_edges)[: 2 * n_pairs].reshape(2, n_pairs)
        traded = np.array([ends[0, pairs], ends[1, pairs[::-1]]])
        both = np.sort(np.hstack([ends, traded.reshape(2, -1)]), axis=0)
        _, places, repeats = np.unique(both[0] * n_nodes + both[1], return_inverse=True, return_counts=True)
        is_bad = (repeats[places] > 1) | (both[0] == both[1])
        allowed = ~is_bad[n_edges:].reshape(2, n_pairs).any(axis=0)
        ends[:, pairs[:, allowed]] = traded[:, :, allowed]
    return ends


def _at_several_resolutions(graph: sparse.csr_array, n_roles: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Leiden at resolution 1; then coarser while there are enough communities, or finer until there are too many."""
    degrees = graph.sum(axis=1)

    def n_large(communities: np.ndarray) -> int:
        # Small components are communities at any resolution, and would hide that the rest has too few.
        return int((np.bincount(communities, degrees) >= _CRUMB * degrees.sum() / n_roles).sum())

    usual = _leiden(graph, 1.0, random)
    yield usual

    resolution = 1.0
    found = usual
    for _ in range(_MOST_STEPS):
        if n_large(found) < n_roles:
            break
        resolution /= _STEP
        found = _leiden(graph, resolution, random)
        yield found

    resolution = 1.0
    found = usual
    for _ in range(_MOST_STEPS):
        if n_large(found) > n_roles:
            break
        shortfall = n_roles / max(n_large(found), 1)
        resolution *= float(np.clip(np.sqrt(shortfall), _STEP, _LONGEST_STEP))
        found = _leiden(graph, resolution, random)
        yield found


def _leiden(graph: sparse.csr_array, resolution: float, random: np.random.Generator) -> np.ndarray:
    """Each node's community, numbered from 0. A higher resolution gives more communities."""
    from graspologic_native import leiden_csr

    n_nodes = graph.shape[0]
    _, found = leiden_csr(
        graph.indptr.astype(np.int64),
        graph.indices.astype(np.int32),
        graph.data.astype(float),
        n_nodes,
        resolution=resolution,
        iterations=_ITERATIONS,
        seed=int(random.integers(2**63)),
    )
    _, numbers = np.unique([found[node] for node in range(n_nodes)], return_inverse=True)
    return numbers


def _merged(graph: sparse.csr_array, communities: np.ndarray, n_roles: int) -> np.ndarray:
    """At most K communities. The one with the fewest edge ends joins the one that it favours most, again and again.

    Small communities with no edge to any other all go to the smallest that remains, so that they dilute only one role.
    """
    blocks = _blocks(graph, communities)
    ends = blocks.sum(axis=1).tolist()
    links = _links_between(blocks)
    queue = sorted((size, community) for community, size in enumerate(ends))
    remaining = set(range(len(ends)))
    joins = []
    while len(remaining) > n_roles:
        size, small = heapq.heappop(queue)
        if small not in remaining or size != ends[small]:  # it has gone or grown since it was queued
            continue
        remaining.remove(small)
        around = links[small]
        if around:
            host = max(around, key=lambda other: around[other] / ends[other])
            _hand_over_links(links, small, host)
            ends[host] += size
            heapq.heappush(queue, (ends[host], host))
            joins.append((small, host))

    smallest_first = sorted(remaining, key=lambda community: (ends[community], community))
    roles = np.zeros(len(ends), np.int32)
    roles[smallest_first] = np.arange(len(remaining))
    for small, host in reversed(joins):
        roles[small] = roles[host]
    return roles[communities]


def _links_between(blocks: sparse.coo_array) -> list[dict[int, float]]:
    """For each community, the weight of its edges to each other one."""
    links: list[dict[int, float]] = [{} for _ in range(blocks.shape[0])]
    for one, other, weight in zip(blocks.row.tolist(), blocks.col.tolist(), blocks.data.tolist(), strict=True):
        if one != other:
            links[one][other] = weight
    return links


def _hand_over_links(links: list[dict[int, float]], small: int, host: int) -> None:
    for other, weight in links[small].items():
        del links[other][small]
        if other != host:
            total = links[host].get(other, 0.0) + weight
            links[host][other] = total
            links[other][host] = total


def _blocks(graph: sparse.csr_array, communities: np.ndarray) -> sparse.coo_array:
    """The share of the edges' weight between each two communities."""
    nodes = np.arange(len(communities))
    members = sparse.csr_array((np.ones(len(nodes)), (nodes, communities)))
    return sparse.coo_array(members.T @ (graph @ members) / graph.data.sum())


def _fit(graph: sparse.csr_array, roles: np.ndarray) -> float:
    """How much one end's role says of the other's: the likelihood of a degree-corrected blockmodel.

    Modularity would be the wrong judge, as it prefers its own number of communities to K.
    """
    blocks = _blocks(graph, roles)
    ends = blocks.sum(axis=1)
    return float(special.rel_entr(blocks.data, ends[blocks.row] * ends[blocks.col]).sum())

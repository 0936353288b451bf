"""Chooses the number of components, for documents and for graphs."""

import numpy as np
from scipy import sparse
from sklearn.metrics import silhouette_score

from mmreg.structure import clustering, communities
from mmreg.structure.choice import Choice
from mmreg.structure.layout import Layout, by_words

_NEARLY = 0.95  # of the best score


def of_documents(counts: sparse.csr_array, layout: Layout | None, least: int, seed: int) -> Choice:
    """The number of topics, which is at least `least`. Without a `layout`, documents are alike by their words."""
    graph, positions = layout or by_words(counts, seed)
    random = np.random.default_rng(seed)
    sizes = np.unique(np.geomspace(max(least, 2), max(least, 2, min(200, len(positions) // 5)), 22).round().astype(int))
    edges = graph.tocoo()
    scores = np.zeros(len(sizes))
    for place, size in enumerate(sizes):
        found = clustering.clusters(positions, size, random)
        if 1 < len(np.unique(found)) < len(found) and edges.nnz:
            inside = edges.data[found[edges.row] == found[edges.col]].sum() / edges.data.sum()
            by_chance = ((np.bincount(found[edges.row], edges.data) / edges.data.sum()) ** 2).sum()
            apart = silhouette_score(positions, found, sample_size=2000, random_state=0)
            scores[place] = apart * inside**2 * (inside - by_chance)
    best = int(sizes[scores.argmax()])
    near = sizes[(scores >= _NEARLY * scores.max()) & (sizes != best)]
    return Choice(best, "clusters", tuple(sizes.tolist()), tuple(scores.tolist()), tuple(near.tolist()))


def of_graph(adjacency: sparse.csr_array, assortative: bool, least: int, seed: int) -> Choice:
    """The number of roles, which is at least `least`."""
    graph = sparse.csr_array(adjacency.maximum(adjacency.T), dtype=float)
    found = communities._leiden(graph, 1.0, np.random.default_rng(seed))
    size = max(least, int((np.bincount(found) > 2).sum()))
    return Choice(size, "communities", (size,), (1.0,))

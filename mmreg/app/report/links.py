"""Which nodes of a network the page's script can go to from each node."""

import numpy as np
from scipy import sparse

from mmreg.data.graph import Graph

_MOST_NEIGHBORS = 200


class Links:
    def __init__(self, graph: Graph, n_nodes: int, rows: np.ndarray) -> None:
        """`rows` are the nodes that the page may hold, in the order of its records."""
        is_link = graph.sources != graph.targets
        ends = (graph.sources[is_link], graph.targets[is_link])
        one_way = sparse.csr_array((np.ones(is_link.sum(), bool), ends), shape=(n_nodes, n_nodes))
        either_way = one_way + one_way.T
        self._n_neighbors = np.diff(either_way.indptr)
        self._held = either_way[:, rows].sorted_indices()

    def of(self, node: int) -> list[int]:
        """How many neighbors the node has, and then the places of the first of them among the records."""
        start, end = self._held.indptr[node : node + 2]
        return [int(self._n_neighbors[node]), *self._held.indices[start:end][:_MOST_NEIGHBORS].tolist()]

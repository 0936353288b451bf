"""A network as a list of weighted pairs, and the rules that bring any listing of edges into that form."""

import hashlib
import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from mmreg.errors import InputError
from mmreg.settings import is_auto, require_switch

MAX_WEIGHT = 100_000_000  # Below any recent Unix time, so a column of timestamps can't pass for counts.


@dataclass(frozen=True)
class GraphSummary:
    """`repeats` counts the listings of an edge after its first, `both_ways` the pairs listed in each direction."""

    nodes: int
    edges: int
    self_loops: int
    repeats: int
    both_ways: int
    isolated: int


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Each pair appears once, sorted by position in `nodes`; if undirected, with source <= target."""

    nodes: list[Hashable]
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    directed: bool
    labels: list[tuple[str, ...]] | None = None
    name: str = "graph"
    repeats: int = 0
    both_ways: int = 0

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        return f"<Graph {self.name!r}: {len(self.nodes):,} nodes, {len(self.sources):,} {kind} edges>"

    @property
    def summary(self) -> GraphSummary:
        isolated = np.ones(len(self.nodes), dtype=bool)
        isolated[self.sources] = False
        isolated[self.targets] = False
        return GraphSummary(
            nodes=len(self.nodes),
            edges=len(self.sources),
            self_loops=int((self.sources == self.targets).sum()),
            repeats=self.repeats,
            both_ways=self.both_ways,
            isolated=int(isolated.sum()),
        )

    def adjacency(self) -> sparse.csr_array:
        """Weights by (source, target), symmetric if undirected. A self-loop's weight stands once, on the diagonal."""
        matrix = sparse.csr_array((self.weights, (self.sources, self.targets)), shape=(len(self.nodes),) * 2)
        return matrix if self.directed else matrix.maximum(matrix.T)

    def take_edges(self, mask: ArrayLike) -> "Graph":
        """The same nodes with only the edges that `mask` selects."""
        kept = np.zeros(len(self.sources), dtype=bool)
        kept[np.asarray(mask)] = True
        return replace(
            self,
            sources=self.sources[kept],
            targets=self.targets[kept],
            weights=self.weights[kept],
            repeats=0,
            both_ways=0,
        )

    def digest(self) -> str:
        """A fingerprint of the nodes, edges and labels, whatever file they came from."""
        digest = hashlib.sha256(json.dumps([list(map(str, self.nodes)), self.directed, self.labels]).encode())
        for part in (self.sources, self.targets, self.weights):
            digest.update(part.astype("<i8").tobytes())
        return digest.hexdigest()[:16]


def from_listing(
    nodes: list[Hashable],
    sources: ArrayLike,
    targets: ArrayLike,
    weights: ArrayLike,
    *,
    directed: bool,
    name: str = "graph",
    advice: str = "",
) -> Graph:
    """A Graph from a list of edges, whose ends are positions in `nodes`. `advice` ends the error for a bad weight.

    Self-loops and isolated nodes are kept, repeats are summed and a weight of 0 is no edge. In an undirected graph a
    pair listed both ways is one edge, with the larger of the two directions' weights.
    """
    rows = np.asarray(sources, dtype=np.int32)
    columns = np.asarray(targets, dtype=np.int32)

    def describe(edge: int) -> str:
        return f"{name}: the edge {nodes[rows[edge]]}, {nodes[columns[edge]]}"

    counts = _as_counts(weights, describe, advice)
    listed = counts > 0
    if not listed.any():
        raise InputError(f"{name} has no edge.")
    matrix = sparse.csr_array((counts[listed], (rows[listed], columns[listed])), shape=(len(nodes),) * 2)
    repeats = int(listed.sum()) - matrix.nnz
    both_ways = sparse.triu(matrix.minimum(matrix.T), k=1).nnz
    if not directed:
        matrix = sparse.triu(matrix.maximum(matrix.T), format="csr")
    edges = matrix.sorted_indices().tocoo()
    ends = edges.row.astype(np.int32), edges.col.astype(np.int32)
    return Graph(nodes, *ends, edges.data, directed, name=name, repeats=repeats, both_ways=both_ways)


def as_graph(data: Any, directed: bool | str = "auto") -> Graph:
    """A Graph from a Graph, an adjacency matrix (undirected under "auto" if symmetric) or a networkx graph."""
    require_switch("directed", directed, or_auto=True)
    if hasattr(data, "is_multigraph"):
        data = from_networkx(data)
    if isinstance(data, Graph):
        return with_direction(data, directed)
    matrix = _as_square_matrix(data)
    nodes: list[Hashable] = list(range(matrix.shape[0]))
    if isinstance(data, pd.DataFrame):
        if list(map(str, data.index)) != list(map(str, data.columns)):
            raise InputError("An adjacency table needs the same nodes, in the same order, as its index and columns.")
        nodes = data.index.tolist()
    entries = matrix.tocoo()
    if is_auto(directed):
        directed = (matrix != matrix.T).nnz > 0
    return from_listing(nodes, entries.row, entries.col, entries.data, directed=bool(directed))


def with_direction(graph: Graph, directed: bool | str) -> Graph:
    """An undirected edge becomes one in each direction; the two directions of a pair become one edge."""
    if is_auto(directed) or directed == graph.directed:
        return graph
    edges = graph.adjacency().tocoo()
    turned = from_listing(graph.nodes, edges.row, edges.col, edges.data, directed=bool(directed), name=graph.name)
    return replace(turned, labels=graph.labels, repeats=graph.repeats)


def from_networkx(network: Any, weight: str | None = "weight", name: str = "graph", advice: str = "") -> Graph:
    position = {node: index for index, node in enumerate(network)}
    edges = list(network.edges(data=True))
    sources = [position[source] for source, _, _ in edges]
    targets = [position[target] for _, target, _ in edges]
    weights = [attributes.get(weight, 1) for _, _, attributes in edges]
    directed = network.is_directed()
    return from_listing(list(position), sources, targets, weights, directed=directed, name=name, advice=advice)


def karate_club() -> Graph:
    """Zachary's karate club (1977) as networkx ships it, unweighted, labelled with the club that each member joined."""
    import networkx

    network = networkx.karate_club_graph()
    graph = from_networkx(network, weight=None, name="karate_club")
    return replace(graph, labels=[(club,) for _, club in network.nodes(data="club")])


def _as_square_matrix(data: Any) -> sparse.csr_array:
    try:
        matrix = data if sparse.issparse(data) else np.asarray(data)
    except ValueError as error:
        raise InputError("An adjacency matrix needs rows of equal length.") from error
    if matrix.dtype.kind not in "biuf":
        raise InputError(
            f"A graph must be a numeric adjacency matrix, a networkx graph or a Graph, not this {type(data).__name__}. "
            "GraphFile reads files."
        )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"An adjacency matrix must be square, not of shape {matrix.shape}. "
            "Pass a list of edges as networkx.Graph(edges)."
        )
    return sparse.csr_array(matrix, dtype=float)


def _as_counts(weights: ArrayLike, describe: Callable[[int], str], advice: str) -> np.ndarray:
    written = pd.Series(weights)
    values = pd.to_numeric(written, errors="coerce").to_numpy(dtype=float)
    unfit = ~((values >= 0) & (values <= MAX_WEIGHT) & (values == np.floor(values)))
    if unfit.any():
        edge = int(unfit.argmax())
        raise InputError(
            f"{describe(edge)} has weight {written.iloc[edge]}. "
            f"Weights count repeated edges, so they must be whole numbers from 0 to {MAX_WEIGHT:,}.{advice}"
        )
    return values.astype(np.int64)

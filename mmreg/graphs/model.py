"""What models of networks share: reading a graph, holding pairs out, the start, memberships and link scores."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mmreg.data.graph import Graph, as_graph
from mmreg.data.inputs import in_order_of, name_of
from mmreg.engine.counts import Grouping, Kind
from mmreg.engine.estimate import Estimate
from mmreg.errors import InputError
from mmreg.estimator.data import Data, groupings_from_columns
from mmreg.estimator.memory import memory_needed, require_memory
from mmreg.estimator.model import Model
from mmreg.estimator.plugin import Rows
from mmreg.estimator.recorder import State
from mmreg.graphs import size
from mmreg.graphs.spectral import spectral_roles
from mmreg.settings import require_choice, require_switch
from mmreg.structure.choice import Choice
from mmreg.structure.layout import GRAPH

_BLOCK_TABLES = 12  # K × K tables of 8 bytes a cell: counts, prior, their running sums and means
_SCORED_CELLS_AT_ONCE = 2**20


class GraphModel(Model):
    """A model with a `node` axis, whose sites are the ends of pairs of nodes: 2p and 2p + 1 for pair p.

    A subclass defines `pairs` and `posterior`, which sets the axis's prior. With `link_factors` it can score links,
    and with `blocks_`, a K × K matrix, the command line shows which roles link to which.
    """

    reads = "graph"
    blocks_meaning: ClassVar[str] = "The figures are the model's, times 100."
    """How the report explains `block_figures`, which it shows times 100."""

    assortative: bool = True
    """Look for roles that link among themselves. False also finds bipartite and core-periphery structure."""
    start: str = "spectral"
    """Where a chain starts: at a "spectral" clustering of the nodes, or at "random"."""

    def pairs(self, graph: Graph, held_out: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The (n, 2) node positions of the pairs that take roles, and what else the terms need to know of them.

        The graph has already lost the edges of the `held_out` positions. Call `require_room_for` before allocating.
        """
        raise NotImplementedError

    def link_factors(self, chain: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """A nodes × K matrix F and a K × K matrix B, such that the pair (i, j) scores F[i] @ B @ F[j]."""
        raise NotImplementedError

    def check_settings(self) -> None:
        super().check_settings()
        require_switch("assortative", self.assortative)
        require_choice("start", self.start, ("spectral", "random"))

    def fit(self, X: Any, held_out: Any = None, groupings: Any = None, **options: Any) -> Self:  # type: ignore[override]
        """Sample the posterior, and keep its averages in the attributes that end in an underscore.

        Parameters
        ----------
        X
            An adjacency matrix, dense or sparse; a networkx graph; or what `GraphFile.read` gives.
        held_out
            Pairs of node ids, which count as unobserved in both directions.
        groupings
            A dict or DataFrame of columns with a value for each node. Each becomes an axis for regularizers.
        **options
            `callback` and `resume`, as for any model. And whatever `all_inputs()` lists: a row for each node in the
            graph's order, or a dict or pandas object by node id.
        """
        return super().fit(X, held_out=held_out, groupings=groupings, **options)

    def sample(self, X: Any, held_out: Any = None, groupings: Any = None, **inputs: Any) -> Iterator[State]:  # type: ignore[override]
        """The states of the chain that `fit` runs (of the first, if several). This model isn't changed."""
        return super().sample(X, held_out=held_out, groupings=groupings, **inputs)

    def prepare(self, X: Any, y: Any, *, held_out: Any = None, groupings: Any = None, **unread: Any) -> Data:
        self.refuse_unread(unread)
        graph = as_graph(X)
        self.nodes_: list[Hashable] = [node.item() if isinstance(node, np.generic) else node for node in graph.nodes]
        self.directed_ = bool(graph.directed)
        hidden = np.zeros((0, 2), np.int64) if held_out is None else pair_positions("held_out", held_out, self.nodes_)
        graph = without_pairs(graph, hidden)
        pairs, observed = self.pairs(graph, hidden)
        axes = {"node": Grouping(pairs.astype(np.uint32, copy=False).ravel(), self.nodes_)}
        if groupings is not None:
            axes |= groupings_from_columns(groupings, "node", axes)
        edges = {"sources": graph.sources, "targets": graph.targets, "weights": graph.weights}
        return Data(
            axes,
            edges | {"directed": np.array([graph.directed])} | observed,
            kinds={"ends": Kind(range(pairs.size), tuple(axes))},
        )

    def content_of(self, X: Any, data: Data) -> tuple[None, None, sparse.csr_array]:
        return None, None, self._graph_of(data).adjacency()

    def choose_n_components(self, rows: Rows, least: int) -> Choice:
        graph = rows.inputs.get(GRAPH, rows.edges) if self.assortative else rows.edges
        return size.of_graph(graph, self.assortative, least, rows.seed)

    def _graph_of(self, data: Data) -> Graph:
        edges = data.observed
        return Graph(self.nodes_, edges["sources"], edges["targets"], edges["weights"], self.directed_)

    def _by_position(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return {name: in_order_of(self.nodes_, value) for name, value in inputs.items()}

    def offers(self) -> set[str]:
        offered = super().offers()
        own = type(self)
        if own.link_factors is not GraphModel.link_factors or own.score_pairs is not GraphModel.score_pairs:
            offered.add("score_pairs")
        if "blocks_" in dir(self):
            offered.add("blocks_")
        return offered

    def require_room_for(self, n_pairs: int, n_nodes: int) -> None:
        """Refuse a graph that won't fit in memory."""
        n_groups = n_nodes + _BLOCK_TABLES * self.n_components
        require_memory(memory_needed(2 * n_pairs, n_groups, 1, self.n_components, self.n_chains))

    def first_roles(self, data: Data, random: np.random.Generator) -> np.ndarray | None:
        """Each site's first label, for `Posterior.start`."""
        if self.start == "random":
            return None
        roles = spectral_roles(self._graph_of(data), self.n_components, self.assortative, random)
        return roles.astype(np.uint16)[data.groupings["node"].groups]

    def score_pairs(self, pairs: Any) -> np.ndarray:
        """A link score for each (source, target) pair of node ids, averaged over the chains."""
        check_is_fitted(self)
        positions = pair_positions("pairs", pairs, self.nodes_)
        scores = np.zeros(len(positions))
        for chain in self.chains_:
            factors, blocks = self.link_factors(chain)
            outgoing = factors @ blocks
            step = _SCORED_CELLS_AT_ONCE // len(blocks)
            for first in range(0, len(positions), step):
                sources, targets = positions[first : first + step].T
                scores[first : first + step] += np.einsum("pk,pk->p", outgoing[sources], factors[targets])
        return scores / len(self.chains_)

    def block_figures(self, graph: Graph) -> np.ndarray:
        """The K × K matrix that a run reports for its training graph, if the model has `blocks_`."""
        return self.blocks_

    @property
    def memberships_(self) -> np.ndarray:
        """nodes × K, in the order of `nodes_`. Rows sum to 1, and a node with no site has the prior."""
        return self.best_chain_.proportions("node")


def pair_positions(setting: str, pairs: Any, nodes: Sequence[Hashable]) -> np.ndarray:
    """(n, 2) positions in `nodes`. An id that isn't there is tried as text, since ids from a file are text."""
    exact = {node: position for position, node in enumerate(nodes)}
    by_text = {name_of(node): position for node, position in exact.items()}
    try:
        rows = pairs.to_numpy(object) if isinstance(pairs, pd.DataFrame) else pairs
        ids = [node for row in rows for node in _two_ids(row)]
        positions = [exact[node] if node in exact else by_text.get(name_of(node), -1) for node in ids]
    except (TypeError, ValueError):
        raise InputError(
            f"{setting} must be pairs of node ids, such as [({nodes[0]!r}, {nodes[-1]!r})], not {pairs!r:.60}."
        ) from None
    absent = [str(node) for node, position in zip(ids, positions, strict=True) if position < 0]
    unknown = list(dict.fromkeys(absent))
    if unknown:
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        raise InputError(f"{setting} names nodes that aren't in the graph: {', '.join(unknown[:5])}{more}.")
    return np.array(positions, np.int64).reshape(-1, 2)


def without_pairs(graph: Graph, pairs: np.ndarray) -> Graph:
    """The graph less these pairs' edges, in both directions."""
    if len(pairs) == 0:
        return graph
    n_nodes = len(graph.nodes)
    hidden = np.concatenate([pairs, pairs[:, ::-1]]) @ [n_nodes, 1]
    kept = ~np.isin(graph.sources.astype(np.int64) * n_nodes + graph.targets, hidden)
    if not kept.any():
        raise InputError("held_out covers every edge, which leaves nothing to fit.")
    return graph.take_edges(kept)


def _two_ids(row: Any) -> tuple[Hashable, Hashable]:
    if isinstance(row, str):  # "ab" would unpack
        raise TypeError
    source, target = row
    return source, target

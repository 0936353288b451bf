"""What models of networks share: reading a graph, holding pairs out, the start, memberships and link scores."""

from collections.abc import Hashable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mmreg.data.graph import Graph, as_graph
from mmreg.errors import InputError
from mmreg.models import priors
from mmreg.models.base import Model
from mmreg.models.data import Data, groupings_from_columns, require_room
from mmreg.models.graphs.nodes import pair_positions, without_pairs
from mmreg.models.graphs.start import spectral_roles
from mmreg.models.results import Estimate, State
from mmreg.plugins import Grouping
from mmreg.settings import is_auto, require_choice, require_positive, require_switch

_BLOCK_TABLES = 12  # K × K tables of 8 bytes a cell: counts, prior, their running sums and means
_SCORED_CELLS_AT_ONCE = 2**20


class GraphModel(Model):
    """A model with a `node` axis, whose sites are the ends of pairs of nodes: 2p and 2p + 1 for pair p.

    A subclass defines `pairs`, `posterior` (which sets the axis's prior) and `link_factors`.
    """

    reads = "graph"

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
        """X is an adjacency matrix, a networkx graph or a Graph. `options` are `callback` and `resume`.

        `held_out` lists pairs of node ids, which count as unobserved in both directions. `groupings` has columns with
        a value for each node, and each becomes an axis.
        """
        return super().fit(X, held_out=held_out, groupings=groupings, **options)

    def sample(self, X: Any, held_out: Any = None, groupings: Any = None) -> Iterator[State]:  # type: ignore[override]
        """The states of the chain that `fit` runs (of the first, if several). This model isn't changed."""
        return super().sample(X, held_out=held_out, groupings=groupings)

    def prepare(self, X: Any, y: Any, *, held_out: Any = None, groupings: Any = None) -> Data:  # type: ignore[override]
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
        return Data(axes, edges | {"directed": np.array([graph.directed])} | observed)

    def require_room_for(self, n_pairs: int, n_nodes: int) -> None:
        require_room(2 * n_pairs, n_nodes + _BLOCK_TABLES * self.n_components, 1, self.n_components, self.n_chains)

    def first_roles(self, data: Data, random: np.random.Generator) -> np.ndarray | None:
        """Each site's first label, for `Posterior.start`."""
        if self.start == "random":
            return None
        ends = data.groupings["node"].groups
        edges = (data.observed[part] for part in ("sources", "targets", "weights"))
        graph = Graph(self.nodes_, *edges, self.directed_)  # type: ignore[arg-type, call-arg]
        roles = spectral_roles(graph, self.n_components, self.assortative, random)
        return roles.astype(np.uint16)[ends]

    def score_pairs(self, pairs: Any) -> np.ndarray:
        """A link score for each (source, target) pair of node ids, averaged over the chains."""
        check_is_fitted(self)
        positions = pair_positions("pairs", pairs, self.nodes_)
        scores = np.zeros(len(positions))
        for chain in self.chains_:
            factors, blocks = self.link_factors(chain)
            outgoing, step = factors @ blocks, _SCORED_CELLS_AT_ONCE // len(blocks)
            for first in range(0, len(positions), step):
                sources, targets = positions[first : first + step].T
                scores[first : first + step] += np.einsum("pk,pk->p", outgoing[sources], factors[targets])
        return scores / len(self.chains_)

    @property
    def memberships_(self) -> np.ndarray:
        """nodes × K, in the order of `nodes_`. Rows sum to 1, and a node with no site has the prior."""
        return self.best_chain_.proportions("node")


def require_prior(name: str, value: Any, *, or_auto: bool = False) -> None:
    require_positive(name, value, or_auto=or_auto)
    if not is_auto(value) and not priors.SMALLEST <= value <= priors.LARGEST:
        raise InputError(f"{name} must be from {priors.SMALLEST:g} to {priors.LARGEST:g}, not {value!r}.")

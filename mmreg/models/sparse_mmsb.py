"""The edge-only blockmodel (Parkkinen, Sinkkonen, Gyenge and Kaski, 2009), collapsed.

An edge draws a block (a, b), and then a node from each role. It weighs (n_ab + α_ab) × (n_node,k + γ) / (n_k + Vγ) for
each end in turn. An undirected edge draws {a, b}, and one of its two orientations if a ≠ b.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmreg.models.blocks import (
    BLOCKS,
    Blocks,
    blocks_term,
    multiplicity,
    n_distinct,
    new_blocks,
    partner_role,
    row_of,
    smoothed_blocks,
)
from mmreg.plugins import (
    Axis,
    Counts,
    Data,
    Draw,
    Estimate,
    Graph,
    GraphModel,
    Move,
    Posterior,
    draw_dense,
    emission_term,
    is_auto,
    lane_buffer,
    prefetch_row,
    require_prior,
    single,
    uniform,
    within_axis,
)

_WITHIN_SHARE = 0.1
_RARE = 0.01
_FLAT = 1.0
_LOOKAHEAD = 12  # sites; even, so that a target looks ahead to a target
_BUFFERS = ("scale", "scratch")


class SparseMMSB(GraphModel):
    """Roles from the edges alone, in time and memory linear in their number."""

    name = "sparse_mmsb"
    blocks_meaning = (
        "A figure is a percentage of all edges, counted by their nodes' strongest roles. "
        "An undirected edge between two roles stands on both sides of the diagonal."
    )

    alpha_within: float | str = "auto"
    """The pseudo-count of edges within a role. "auto" is edges / 10K if assortative, else 1."""
    alpha_between: float | str = "auto"
    """The pseudo-count of edges between two roles. "auto" is 0.01 if assortative, else 1."""
    gamma: float | str = 0.03
    """The prior on a role's nodes: a number, or "auto" to learn it. Larger lets nodes mix more."""
    n_sweeps: int = 600
    """Passes over the edges. A node of low degree changes role rarely, so its average needs a long run."""
    block_moves: bool | str = False
    """Also move at once all of a node's ends that share a role. Without their partners they are seldom accepted."""

    def check_settings(self) -> None:
        super().check_settings()
        for name in ("alpha_within", "alpha_between", "gamma"):
            require_prior(name, getattr(self, name), or_auto=True)

    def pairs(self, graph: Graph, held_out: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        self.require_room_for(int(graph.weights.sum()), len(graph.nodes))
        edges = np.column_stack([graph.sources, graph.targets]).astype(np.uint32)
        return np.repeat(edges, graph.weights, axis=0), {}

    def partition(self, data: Data, n_partitions: int) -> Data:
        return within_axis(data, "node", n_partitions)

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        n_edges = counts.n_sites // 2
        prior = self._block_prior(n_edges, counts.n_components)
        blocks = new_blocks(counts, np.zeros(n_edges, np.uint8), prior, self.directed_)
        terms = {
            "emission": emission_term(counts, "node", self.gamma),
            BLOCKS: blocks_term(blocks, _log_weight, _log_density),
        }
        return Posterior(
            counts=counts,
            terms=terms,
            draw=_end_draw(counts, blocks, covers=tuple(terms)),
            moves=[_diagonal_move(counts, blocks, covers=tuple(terms))],
            start=self.first_roles(data, random),
        )

    def _block_prior(self, n_edges: int, n_roles: int) -> np.ndarray:
        """(1, K, K), each block's pseudo-count of edges."""
        within = self.alpha_within
        if is_auto(within):
            within = _WITHIN_SHARE * n_edges / n_roles if self.assortative else _FLAT
        between = self.alpha_between
        if is_auto(between):
            between = _RARE if self.assortative else _FLAT
        prior = np.full((1, n_roles, n_roles), between, float)
        np.fill_diagonal(prior[0], float(within))
        return prior

    @property
    def alpha_within_(self) -> float:
        n_edges = round(float(self.best_chain_.counts["node"].sum()) / 2)
        return float(self._block_prior(n_edges, self.n_components_)[0, 0, 0])

    @property
    def alpha_between_(self) -> float:
        return float(self._block_prior(n_edges=0, n_roles=2)[0, 0, 1])  # it depends on neither

    @property
    def gamma_(self) -> float:
        return float(self.best_chain_.priors["node"].mean())

    def link_factors(self, chain: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """A score is the weight that the pair can expect in a new graph with as many edges."""
        counts = chain.counts["node"].astype(float)
        smoothed = counts + chain.priors["node"]
        n_ends = counts.sum()
        return smoothed / smoothed.sum(axis=0), _shares(chain) * (n_ends / 2 if self.directed_ else n_ends)

    @property
    def blocks_(self) -> np.ndarray:
        """K × K, the model's share of edges from the row's role to the column's. It sums to 1."""
        return _shares(self.best_chain_)

    def block_figures(self, graph: Graph) -> np.ndarray:
        """The share of the graph's edges that join each two roles, with every node under its strongest role.

        `blocks_` is no such count: the model explains an edge between communities by lending one end the other's role.
        """
        roles = self.memberships_.argmax(axis=1)
        edges = np.zeros(self.blocks_.shape)
        np.add.at(edges, (roles[graph.sources], roles[graph.targets]), graph.weights)
        if not self.directed_:
            edges = edges + edges.T - np.diag(edges.diagonal())
        return edges / graph.weights.sum()


def _shares(chain: Estimate) -> np.ndarray:
    [smoothed] = smoothed_blocks(chain)
    return smoothed / smoothed.sum()


def _log_weight(blocks: Blocks, site: int, old: int, new: int) -> float:
    partner = partner_role(blocks, site)
    row = row_of(blocks, site, partner)
    leaving = (blocks.counts[0, row, old] - multiplicity(blocks, old, partner)) + blocks.prior[0, partner, old]
    return math.log((blocks.counts[0, row, new] + blocks.prior[0, partner, new]) / leaving)


def _log_density(blocks: Blocks) -> float:
    total = 0.0
    all_priors = 0.0
    for a in range(blocks.counts.shape[2]):
        for b in range(n_distinct(blocks, a)):
            times = multiplicity(blocks, a, b)
            count = blocks.counts[0, a, b] / times
            prior = blocks.prior[0, a, b] / times
            all_priors += prior
            if count > 0:
                total += math.lgamma(count + prior) - math.lgamma(prior)
            if a != b and blocks.source_rows == 0:
                total -= count * math.log(2)
    return total + math.lgamma(all_priors) - math.lgamma(all_priors + len(blocks.outcomes))


class _EdgeDraw(NamedTuple):
    blocks: Blocks
    nodes: Axis
    totals: np.ndarray
    prior: np.ndarray  # the blocks', as float32
    scale: np.ndarray
    scratch: np.ndarray


def _end_draw(counts: Counts, blocks: Blocks, covers: tuple[str, ...]) -> Draw:
    return Draw(state=_new_state(counts, blocks), covers=covers, draw=_draw_end, scratch=_BUFFERS)


def _diagonal_move(counts: Counts, blocks: Blocks, covers: tuple[str, ...]) -> Move:
    """Redraws the role that an edge's ends share. Under an assortative prior, neither end could leave alone."""
    state = _new_state(counts, blocks)
    n_edges = len(blocks.outcomes)
    return Move(
        state=state,
        n_proposals=n_edges,
        most_sites=2,
        propose=_draw_both,
        covers=covers,
        in_order=True,
        scratch=_BUFFERS,
    )


def _new_state(counts: Counts, blocks: Blocks) -> _EdgeDraw:
    scale = lane_buffer(counts.n_components)
    scratch = lane_buffer(counts.n_components)
    return _EdgeDraw(blocks, counts["node"], counts.totals, blocks.prior[0].astype(np.float32), scale, scratch)


def _priors(nodes: Axis) -> tuple[Any, Any]:
    """γ and Vγ."""
    return np.float32(nodes.prior[0]), np.float32(nodes.prior[0] * len(nodes.sizes))


def _look_ahead(nodes: Axis, site: int) -> None:
    prefetch_row(nodes.counts, nodes.groups[np.uint32(min(site + _LOOKAHEAD, len(nodes.groups) - 1))])


def _end_scale(state: _EdgeDraw, row: int, partner: int, k: int, in_block: int, in_role: int, smoothing: float) -> Any:
    """(n_ab + α_ab) / (n_k + Vγ), with `in_block` and `in_role` taken off the counts."""
    block = single(state.blocks.counts[0, row, k] - in_block) + state.prior[partner, k]
    return block / (single(state.totals[k] - in_role) + smoothing)


def _draw_end(state: _EdgeDraw, site: int, old: int, uniform: float) -> int:
    blocks = state.blocks
    counts = state.nodes.counts
    node = state.nodes.groups[site]
    if site & 1:  # sources come in order
        _look_ahead(state.nodes, site)
    gamma, smoothing = _priors(state.nodes)
    partner = partner_role(blocks, site)
    row = row_of(blocks, site, partner)
    for k in range(len(state.totals)):
        state.scale[k] = _end_scale(state, row, partner, k, 0, 0, smoothing)
    old_scale = _end_scale(state, row, partner, old, multiplicity(blocks, old, partner), 1, smoothing)
    old_weight = old_scale * (single(counts[node, old] - 1) + gamma)
    return draw_dense(state.scale, counts, node, gamma, old, old_weight, uniform, state.scratch)


def _diagonal_scale(state: _EdgeDraw, k: int, in_block: int, in_role: int, smoothing: float) -> Any:
    """(n_kk + α_kk) / (n_k + Vγ)(n_k + 1 + Vγ), with `in_block` and `in_role` taken off the counts."""
    first_end = _end_scale(state, k, k, k, in_block, in_role, smoothing)
    return first_end / (single(state.totals[k] - in_role + 1) + smoothing)


def _draw_both(state: _EdgeDraw, edge: int, stream: Any, sites: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
    blocks = state.blocks
    counts = state.nodes.counts
    first = 2 * edge
    _look_ahead(state.nodes, first + 1)
    old = partner_role(blocks, first)
    if blocks.labels[first] != old:
        return 0, 0.0
    source = state.nodes.groups[first]
    target = state.nodes.groups[first + 1]
    gamma, smoothing = _priors(state.nodes)
    loop = np.int64(source == target)  # a self-loop's second end finds the first already there
    for k in range(len(state.totals)):
        state.scale[k] = _diagonal_scale(state, k, 0, 0, smoothing) * (single(counts[source, k] + loop) + gamma)
    old_weight = (
        _diagonal_scale(state, old, multiplicity(blocks, old, old), 2, smoothing)
        * (single(counts[source, old] - 1) + gamma)
        * (single(counts[target, old] - 1 - loop) + gamma)
    )
    point: Any = np.float32(1 - uniform(stream, 0))
    new = draw_dense(state.scale, counts, target, gamma, old, old_weight, point, state.scratch)
    if new == old:
        return 0, 0.0
    sites[0] = first
    sites[1] = first + 1
    labels[0] = new
    labels[1] = new
    return 2, 0.0

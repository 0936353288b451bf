"""The mixed-membership stochastic blockmodel (Airoldi, Blei, Fienberg and Xing, 2008), collapsed.

Both ends of every pair of nodes take a role, and the block of those roles has a Beta-distributed chance of a link.
An end weighs (n_node,k + α) × (the block's pairs with this pair's outcome + its prior) / (all its pairs + both priors).
"""

import math
from typing import NamedTuple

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
    InputError,
    Posterior,
    draw_dense,
    lane_buffer,
    mixture_term,
    require_prior,
)

MOST_NODES = 5_000
_NON_LINK = 0
_LINK = 1


class MMSB(GraphModel):
    """Roles from links and non-links alike. Time and memory grow with the square of the number of nodes."""

    name = "mmsb"
    blocks_meaning = "A figure is the chance of a link, in percent."

    alpha: float = 0.05
    """The prior on a node's roles. Larger lets nodes mix more."""
    link_prior: float = 0.5
    """Each block's pseudo-count of links."""
    non_link_prior: float = 0.5
    """Each block's pseudo-count of pairs without a link."""

    def check_settings(self) -> None:
        super().check_settings()
        for name in ("alpha", "link_prior", "non_link_prior"):
            require_prior(name, getattr(self, name))

    def pairs(self, graph: Graph, held_out: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        n_nodes = len(graph.nodes)
        if n_nodes > MOST_NODES:
            raise InputError(
                f"mmsb visits every pair of nodes, so it takes at most {MOST_NODES:,} nodes, and this graph has "
                f"{n_nodes:,}. Use sparse_mmsb (mmreg.SparseMMSB), which visits only the edges."
            )
        self.require_room_for(n_nodes**2 if graph.directed else n_nodes * (n_nodes + 1) // 2, n_nodes)
        observed = np.ones((n_nodes, n_nodes), bool) if graph.directed else ~np.tri(n_nodes, dtype=bool)
        np.fill_diagonal(observed, (graph.sources == graph.targets).any())
        observed[held_out[:, 0], held_out[:, 1]] = False
        observed[held_out[:, 1], held_out[:, 0]] = False
        outcomes = np.full(observed.shape, _NON_LINK, np.uint8)
        outcomes[graph.sources, graph.targets] = _LINK
        targets = np.broadcast_to(np.arange(n_nodes, dtype=np.uint32), observed.shape)
        sources = targets.T
        return np.column_stack([sources[observed], targets[observed]]), {"outcomes": outcomes[observed]}

    def posterior(self, data: Data, counts: Counts, random: np.random.Generator) -> Posterior:
        prior = np.multiply.outer([self.non_link_prior, self.link_prior], np.ones((counts.n_components,) * 2))
        blocks = new_blocks(counts, data.observed["outcomes"], prior, self.directed_)
        terms = {
            "mixture": mixture_term(counts, "node", self.alpha),
            BLOCKS: blocks_term(blocks, _log_weight, _log_density),
        }
        scratch = lane_buffer(counts.n_components)
        chances = np.zeros((*blocks.counts.shape[:2], len(scratch)), np.float32)
        state = _EndDraw(blocks, counts["node"], chances, scratch)
        draw = Draw(state=state, covers=tuple(terms), draw=_draw, update=_update, refresh=_refresh)
        return Posterior(counts=counts, terms=terms, draw=draw, start=self.first_roles(data, random))

    def link_factors(self, chain: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """A score is the probability of a link."""
        smoothed = smoothed_blocks(chain)
        return chain.proportions("node"), smoothed[_LINK] / smoothed.sum(axis=0)

    @property
    def blocks_(self) -> np.ndarray:
        """K × K, the probability of a link from the row's role to the column's."""
        return self.link_factors(self.best_chain_)[1]


def _chance(blocks: Blocks, outcome: int, row: int, partner: int, role: int, without: int) -> float:
    """The block's predictive probability of an outcome, once `without` such pairs have left it."""
    alike = (blocks.counts[outcome, row, role] - without) + blocks.prior[outcome, partner, role]
    unlike = blocks.counts[outcome ^ 1, row, role] + blocks.prior[outcome ^ 1, partner, role]
    return alike / (alike + unlike)


def _log_weight(blocks: Blocks, site: int, old: int, new: int) -> float:
    outcome = blocks.outcomes[site >> 1]
    partner = partner_role(blocks, site)
    row = row_of(blocks, site, partner)
    own = multiplicity(blocks, old, partner)
    return math.log(_chance(blocks, outcome, row, partner, new, 0) / _chance(blocks, outcome, row, partner, old, own))


def _log_density(blocks: Blocks) -> float:
    total = 0.0
    for a in range(blocks.counts.shape[2]):
        for b in range(n_distinct(blocks, a)):
            times = multiplicity(blocks, a, b)
            links = blocks.prior[_LINK, a, b] / times
            non_links = blocks.prior[_NON_LINK, a, b] / times
            total -= _log_beta(links, non_links)
            total += _log_beta(
                links + blocks.counts[_LINK, a, b] / times, non_links + blocks.counts[_NON_LINK, a, b] / times
            )
    return total


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


class _EndDraw(NamedTuple):
    blocks: Blocks
    nodes: Axis
    chances: np.ndarray  # `_chance` for every cell of the blocks' table, in rows of whole vectors
    scratch: np.ndarray


def _draw(state: _EndDraw, site: int, old: int, uniform: float) -> int:
    blocks = state.blocks
    counts = state.nodes.counts
    node = state.nodes.groups[site]
    outcome = blocks.outcomes[site >> 1]
    partner = partner_role(blocks, site)
    alpha = state.nodes.prior[0]
    row = row_of(blocks, site, partner)
    chance = _chance(blocks, outcome, row, partner, old, multiplicity(blocks, old, partner))
    old_weight = chance * ((counts[node, old] - 1) + alpha)
    return draw_dense(state.chances[outcome, row], counts, node, alpha, old, old_weight, uniform, state.scratch)


def _tabulate(state: _EndDraw, site: int, role: int, partner: int) -> None:
    """Work out one block's chances, in the rows of both ends."""
    row = row_of(state.blocks, site, partner)
    mirrored = row_of(state.blocks, site ^ 1, role)
    for outcome in range(2):
        chance = _chance(state.blocks, outcome, row, partner, role, 0)
        state.chances[outcome, row, role] = chance
        state.chances[outcome, mirrored, partner] = chance


def _update(state: _EndDraw, site: int, old: int, new: int) -> None:
    partner = partner_role(state.blocks, site)
    _tabulate(state, site, old, partner)
    _tabulate(state, site, new, partner)


def _refresh(state: _EndDraw) -> None:
    for role in range(len(state.nodes.prior)):
        for partner in range(len(state.nodes.prior)):
            _tabulate(state, 0, role, partner)

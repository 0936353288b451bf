"""The edge-only blockmodel (Parkkinen, Sinkkonen, Gyenge and Kaski, 2009), collapsed.

An edge draws a block (a, b), and then a node from each role. It weighs (n_ab + α_ab) × (n_node,k + γ) / (n_k + Vγ) for
each end in turn. An undirected edge draws {a, b}, and one of its two orientations if a ≠ b.
"""

import math

import numpy as np

from mmreg.data.graph import Graph
from mmreg.models.data import Data
from mmreg.models.dirichlet import emission_term
from mmreg.models.graphs.edge_draw import diagonal_move, end_draw
from mmreg.models.graphs.graph_model import GraphModel, require_prior
from mmreg.models.graphs.pairs import (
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
from mmreg.models.partitions import within_axis
from mmreg.models.results import Estimate
from mmreg.plugins import Counts, Posterior
from mmreg.settings import is_auto

_WITHIN_SHARE, _RARE, _FLAT = 0.1, 0.01, 1.0


class SparseMMSB(GraphModel):
    """Roles from the edges alone, in time and memory linear in their number."""

    name = "sparse_mmsb"

    alpha_within: float | str = "auto"
    """The pseudo-count of edges within a role. "auto" is edges / 10K if assortative, else 1."""
    alpha_between: float | str = "auto"
    """The pseudo-count of edges between two roles. "auto" is 0.01 if assortative, else 1."""
    gamma: float | str = 0.03
    """The prior on a role's nodes: a number, or "auto" to learn it. Larger lets nodes mix more."""
    n_sweeps: int = 600
    """A node of low degree changes role rarely, so its average needs a long run."""
    block_moves: bool | str = False
    """Off, since a node's ends that move without their partners are all but always refused."""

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
        n_edges, n_roles = counts.n_sites // 2, counts.n_components
        within, between = (_WITHIN_SHARE * n_edges / n_roles, _RARE) if self.assortative else (_FLAT, _FLAT)
        prior = np.full((1, n_roles, n_roles), between if is_auto(self.alpha_between) else self.alpha_between, float)
        np.fill_diagonal(prior[0], within if is_auto(self.alpha_within) else float(self.alpha_within))
        blocks = new_blocks(counts, np.zeros(n_edges, np.uint8), prior, self.directed_)
        terms = {
            "emission": emission_term(counts, "node", self.gamma),
            BLOCKS: blocks_term(blocks, _log_weight, _log_density),
        }
        return Posterior(
            counts=counts,
            terms=terms,
            draw=end_draw(counts, blocks, covers=tuple(terms)),
            moves=[diagonal_move(counts, blocks, covers=tuple(terms))],
            start=self.first_roles(data, random),
        )

    def link_factors(self, chain: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """A score is the weight that the pair can expect in a new graph with as many edges."""
        counts = chain.counts["node"].astype(float)
        smoothed, n_ends = counts + chain.priors["node"], counts.sum()
        return smoothed / smoothed.sum(axis=0), _shares(chain) * (n_ends / 2 if self.directed_ else n_ends)

    @property
    def blocks_(self) -> np.ndarray:
        """K × K, the share of edges from the row's role to the column's. It sums to 1."""
        return _shares(self.best_chain_)


def _shares(chain: Estimate) -> np.ndarray:
    [smoothed] = smoothed_blocks(chain)
    return smoothed / smoothed.sum()


def _log_weight(blocks: Blocks, site: int, old: int, new: int) -> float:
    partner = partner_role(blocks, site)
    row = row_of(blocks, site, partner)
    leaving = (blocks.counts[0, row, old] - multiplicity(blocks, old, partner)) + blocks.prior[0, partner, old]
    return math.log((blocks.counts[0, row, new] + blocks.prior[0, partner, new]) / leaving)


def _log_density(blocks: Blocks) -> float:
    total, all_priors = 0.0, 0.0
    for a in range(blocks.counts.shape[2]):
        for b in range(n_distinct(blocks, a)):
            times = multiplicity(blocks, a, b)
            count, prior = blocks.counts[0, a, b] / times, blocks.prior[0, a, b] / times
            all_priors += prior
            if count > 0:
                total += math.lgamma(count + prior) - math.lgamma(prior)
            if a != b and blocks.source_rows == 0:
                total -= count * math.log(2)
    return total + math.lgamma(all_priors) - math.lgamma(all_priors + len(blocks.outcomes))

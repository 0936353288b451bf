"""How many pairs of nodes lie in each block, a block being the roles of a pair's two ends.

Pair p has the sites 2p, its source, and 2p + 1, its target. Every pair is counted once from each end, so a site finds
all K of its candidate blocks in one row. A directed graph has K rows for targets and then K for sources. In an
undirected one the ends share K rows, which makes the table symmetric and counts its diagonal twice. The prior's
diagonal is doubled to match, and so one piece of code serves both.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mmreg.plugins import Counts, Estimate, Term

BLOCKS = "blocks"


class Blocks(NamedTuple):
    labels: np.ndarray
    outcomes: np.ndarray  # (pairs,) which layer of `counts` each pair belongs to
    counts: np.ndarray  # (outcomes, K or 2K, K)
    prior: np.ndarray  # (outcomes, K, K) symmetric
    source_rows: int  # where the sources' rows start: K if directed, else 0


def new_blocks(counts: Counts, outcomes: np.ndarray, prior: np.ndarray, directed: bool) -> Blocks:
    n_outcomes, n_roles, _ = prior.shape
    source_rows = n_roles if directed else 0
    table = np.zeros((n_outcomes, source_rows + n_roles, n_roles), np.int32)
    if not directed:
        prior = prior * (1 + np.eye(n_roles))
    return Blocks(counts.labels, outcomes, table, prior, source_rows)


def blocks_term(blocks: Blocks, log_weight: Callable[..., float], log_density: Callable[[Any], float]) -> Term:
    return Term(
        state=blocks,
        log_weight=log_weight,
        log_density=log_density,
        update=_update,
        refresh=_recount,
        tallies=("counts",),
        parameters={"counts": blocks.counts, "prior": blocks.prior},
    )


def smoothed_blocks(chain: Estimate) -> np.ndarray:
    """(outcomes, source role, target role): the mean counts plus the prior."""
    prior = chain.parameters[f"{BLOCKS}.prior"]
    return chain.parameters[f"{BLOCKS}.counts"][:, : prior.shape[1]] + prior


def partner_role(blocks: Blocks, site: int) -> int:
    return np.int64(blocks.labels[np.uint32(site ^ 1)])  # type: ignore[return-value]


def row_of(blocks: Blocks, site: int, partner: int) -> Any:
    """The row that a site chooses from when the other end has the role `partner`."""
    return np.uint32(partner + (0 if site & 1 else blocks.source_rows))


def multiplicity(blocks: Blocks, role: int, partner: int) -> int:
    """How many times a pair counts in its cell."""
    return 2 if blocks.source_rows == 0 and role == partner else 1


def n_distinct(blocks: Blocks, role: int) -> int:
    """How many cells of a row to visit so that every block is seen once."""
    return blocks.counts.shape[2] if blocks.source_rows else role + 1


def _update(blocks: Blocks, site: int, old: int, new: int) -> None:
    outcome = blocks.outcomes[site >> 1]
    partner = partner_role(blocks, site)
    row = row_of(blocks, site, partner)
    blocks.counts[outcome, row, old] -= 1
    blocks.counts[outcome, row, new] += 1
    blocks.counts[outcome, row_of(blocks, site ^ 1, old), partner] -= 1
    blocks.counts[outcome, row_of(blocks, site ^ 1, new), partner] += 1


def _recount(blocks: Blocks) -> None:
    n_outcomes, _, n_roles = blocks.counts.shape
    ordered = np.zeros((n_outcomes, n_roles, n_roles), np.int32)
    for pair in range(len(blocks.outcomes)):
        ordered[blocks.outcomes[pair], blocks.labels[2 * pair], blocks.labels[2 * pair + 1]] += 1
    blocks.counts.fill(0)
    for outcome in range(n_outcomes):
        for source in range(n_roles):
            for target in range(n_roles):
                blocks.counts[outcome, source, target] += ordered[outcome, source, target]
                blocks.counts[outcome, blocks.source_rows + target, source] += ordered[outcome, source, target]

"""Checks that sweeps leave the enumerated posterior unchanged.

Each trial starts from an exact draw, so trials are independent however slowly the chain mixes, and how often
anything happens in them is binomial.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtr, bdtrc

from mmreg.engine.chain import Chain
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import PluginError
from mmreg.plugins.bench import Bench

_N_TRIALS = 5000
_FALSE_ALARMS = 1e-6


def check_samplers(
    bench: Bench, posterior: Posterior, regularizers: Mapping[str, Term], block_axes: Sequence[str], owner: str
) -> None:
    """Adds one thing at a time, so that the first to fail is the one at fault."""
    exact, plain = bench.probabilities(), replace(posterior, moves=())
    moves = replace(posterior, moves=[replace(move, every=1) for move in posterior.moves])
    sampler = "fast" if posterior.draw else "gibbs"
    stages: list[tuple[Posterior, str, Sequence[str], str]] = [
        (plain, "gibbs", (), "the gibbs sampler. Look for state that outlives refresh")
    ]
    if posterior.draw:
        stages.append((plain, "fast", (), "its Draw, which must be the exact conditional of the terms that it covers"))
    if posterior.moves:
        stages.append((moves, sampler, (), "its Moves. Check what each covers, and its log q(back) - log q(forth)"))
    if block_axes:
        stages.append((plain, sampler, block_axes, "block moves. A Guide mustn't depend on the block's present label"))
    for stage, sampler, axes, culprit in stages:
        chain = Chain(stage, regularizers, seed=0, burn_in=0, sampler=sampler, block_axes=axes)
        if mismatch := _mismatch(bench.labellings, exact, _trials(bench, chain, exact)):
            raise PluginError(f"{owner} doesn't match the enumerated posterior ({mismatch}) under {culprit}.")


def _trials(bench: Bench, chain: Chain, exact: np.ndarray) -> np.ndarray:
    ends = np.random.default_rng(0).choice(bench.labellings, _N_TRIALS, p=exact)
    for labels in ends:
        bench.start_from(labels)
        chain.step()
        chain.step()
        labels[:] = bench.counts.labels
    return ends


def _mismatch(labellings: np.ndarray, exact: np.ndarray, ends: np.ndarray) -> str | None:
    """The event whose frequency is least believable, if chance can't explain it."""
    n_components = int(max(labellings.max(), ends.max())) + 1
    possible, seen = _events(labellings, n_components), _events(ends, n_components)
    chances = np.array([exact[happens].sum() for happens in possible.values()]).clip(0, 1)
    hits = np.array([happened.sum() for happened in seen.values()])
    tails = np.minimum(bdtr(hits, len(ends), chances), bdtrc(hits - 1, len(ends), chances))
    worst = tails.argmin()
    if tails[worst] > _FALSE_ALARMS / (2 * len(tails)):
        return None
    return f"{list(seen)[worst]} in {hits[worst] / len(ends):.1%} of draws, not {chances[worst]:.1%}"


def _events(labellings: np.ndarray, n_components: int) -> dict[str, np.ndarray]:
    sites = labellings.T
    n_used = (np.diff(np.sort(labellings), axis=1) > 0).sum(axis=1) + 1
    return (
        {f"site {i} has the label {k}": site == k for i, site in enumerate(sites) for k in range(n_components)}
        | {f"sites {j} and {i} share a label": sites[i] == sites[j] for i in range(len(sites)) for j in range(i)}
        | {f"the sites use {n} of the labels": n_used == n for n in range(1, n_components + 1)}
    )

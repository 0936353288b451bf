"""One term at a time, compiled: for diagnostics, for checks, and to find which term is at fault."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from mmreg.engine.compose import update_of, weight_of
from mmreg.engine.counts import Counts
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.terms import Term, no_refresh

_ANY_MOVE = (0, 0, 0)  # (site, old, new), as an example of their types


class CompiledTerm:
    """A term's functions, callable from Python without their state. Each is compiled when first used."""

    def __init__(self, name: str, term: Term, counts: Counts) -> None:
        self.name = name
        self.term = term
        self._counts = counts

    @cached_property
    def refresh(self) -> Callable[[], None]:
        if self.term.refresh is no_refresh:
            return lambda: None
        return compile_kernel(self.term.refresh, self.term.state, owner=self.name)

    @cached_property
    def log_density(self) -> Callable[[], float]:
        return compile_kernel(self.term.log_density, self.term.state, owner=self.name)

    @cached_property
    def update(self) -> Callable[[int, int, int], None]:
        return compile_kernel(*update_of(self.term, self._counts), later=_ANY_MOVE, owner=self.name, allocates=False)

    @cached_property
    def log_weight(self) -> Callable[[int, int, int], float]:
        return compile_kernel(*weight_of(self.term, self._counts), later=_ANY_MOVE, owner=self.name, allocates=False)

    def random_log_weights(self, n_moves: int) -> np.ndarray:
        """The log-weights of moves that take a random site to a random other label."""
        counts = self._counts
        random = np.random.default_rng(0)
        if counts.n_components == 1 or counts.n_sites == 0:
            return np.zeros(1)
        sites = random.integers(counts.n_sites, size=n_moves)
        olds = counts.labels[sites].astype(np.int64)
        n_labels = counts.n_options[sites] if len(counts.n_options) else counts.n_components
        steps = random.integers(1, np.maximum(n_labels, 2), size=n_moves)
        news = (olds + steps) % n_labels  # a site with a single option stays
        moves = zip(sites, olds, news, strict=True)
        return np.array([self.log_weight(site, old, new) if new != old else 0.0 for site, old, new in moves], float)

"""One term at a time, compiled: for diagnostics, for checks, and to find which term is at fault."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from mmreg.engine.counts import Counts
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.terms import Term, no_refresh

_ANY_MOVE = (0, 0, 0)


class Probe:
    def __init__(self, name: str, term: Term, counts: Counts) -> None:
        self.name, self.term, self._counts = name, term, counts

    @cached_property
    def refresh(self) -> Callable[[], None]:
        return (lambda: None) if self.term.refresh is no_refresh else self._compile(self.term.refresh)

    @cached_property
    def log_density(self) -> Callable[[], float]:
        return self._compile(self.term.log_density)

    @cached_property
    def update(self) -> Callable[[int, int, int], None]:
        return self._compile(self.term.update, later=_ANY_MOVE, allocates=False)

    @cached_property
    def log_weight(self) -> Callable[[int, int, int], float]:
        return self._compile(self.term.log_weight, later=_ANY_MOVE, allocates=False)

    def random_log_weights(self, n_moves: int) -> np.ndarray:
        """The log-weights of moves that take a random site to a random other component."""
        counts, random = self._counts, np.random.default_rng(0)
        if counts.n_components == 1 or counts.n_sites == 0:
            return np.zeros(1)
        sites = random.integers(counts.n_sites, size=n_moves)
        olds = counts.labels[sites].astype(np.int64)
        news = (olds + random.integers(1, counts.n_components, size=n_moves)) % counts.n_components
        return np.array([self.log_weight(*move) for move in zip(sites, olds, news, strict=True)], float)

    def _compile(self, function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        return compile_kernel(function, self.term.state, owner=self.name, **options)

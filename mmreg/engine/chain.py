"""One Markov chain over a model's terms and its regularizers'."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NoReturn

import numpy as np

from mmreg.engine.compiled_term import CompiledTerm
from mmreg.engine.compose import Bound, at_strength, in_turn, total_log_weight, weight_of, whole_move
from mmreg.engine.counts import mean_entropy
from mmreg.engine.failures import where_defined
from mmreg.engine.grid import Grid, GridSweep, Map, misfit
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.moves import block_move, move_sweep
from mmreg.engine.samplers import UNDEFINED, Sweep, fast_sweep, gibbs_sweep
from mmreg.engine.schedule import Schedule
from mmreg.engine.start import barrier, first_labels
from mmreg.engine.streams import Stretches, derive_key, one_stretch
from mmreg.engine.terms import Move, Posterior, Term
from mmreg.errors import MmregWarning, PluginError

SAMPLERS = ("fast", "gibbs")
Phase = tuple[int, Callable[[np.uint64], int]]
"""How many sweeps apart it runs, and a function from a random key to the number of sites moved."""


class Chain:
    """Between sweeps, all that it holds follows from the labels, the parameters and the strengths."""

    def __init__(
        self,
        posterior: Posterior,
        regularizers: Mapping[str, Term],
        *,
        seed: int,
        burn_in: int,
        sampler: str = "fast",
        block_axes: Sequence[str] = (),
        block_every: int = 1,
        full_strengths: Mapping[str, float] | None = None,
        grid: Grid | None = None,
        map: Map = map,
    ) -> None:
        """`map` runs whatever can run at once: a round of the grid's cells, or the terms' work between sweeps."""
        self.map = map
        self.counts = posterior.counts
        self.regularizers = regularizers
        self.terms = {**posterior.terms, **regularizers}
        self.compiled = {name: CompiledTerm(name, term, self.counts) for name, term in self.terms.items()}
        self.parameters = {
            f"{name}.{key}": value for name, term in self.terms.items() for key, value in term.parameters.items()
        }
        self.strengths = {name: np.zeros(1) for name in regularizers}
        self._recent_misses = {name: np.full(1, np.nan) for name in regularizers}
        self.sweep = 0
        self.schedule = Schedule.plan(burn_in, any(term.learn for term in self.terms.values()))
        self._seed = seed
        self._full_strengths = full_strengths or {}
        self._entropy = cache(lambda axis: compile_kernel(mean_entropy, posterior.counts[axis]))
        self._clamps = [term.clamp for term in self.terms.values() if term.clamp]
        self._barriers = [barrier(self.counts, clamp) for clamp in self._clamps]
        moves = [*posterior.moves, *(block_move(posterior, axis, block_every) for axis in block_axes)]
        self._phases = self._start(posterior, sampler, moves, grid)

    def _start(self, posterior: Posterior, sampler: str, moves: list[Move], grid: Grid | None) -> list[Phase]:
        """Give the sites their first labels, and plan a sweep."""
        stretches = posterior.runs or one_stretch(0, self.counts.n_sites)
        self.assign(first_labels(self.counts, stretches, self._clamps, posterior.start, derive_key(self._seed)))
        self.refresh()
        if grid and (reason := misfit(grid, self.counts, self.terms)):
            warnings.warn(f"The chain runs on one thread, since {reason}.", MmregWarning, stacklevel=2)
            grid = None
        phases = self._compile(posterior, stretches, sampler, moves)
        return [(every, self._on_grid(sweep, grid)) for every, sweep in phases]

    def step(self) -> int:
        """Run one sweep, and return how many sites moved."""
        for name, strength in self.strengths.items():
            full = self._full_strengths.get(name, 1.0)
            last = strength[0] / full
            recent = self._recent_misses[name]
            strength[0] = full * self.schedule.strength(self.terms[name], self.sweep, last, recent)
        n_moved = 0
        for phase, (every, run) in enumerate(self._phases):
            if (self.sweep + 1) % every == 0:
                moved = run(derive_key(self._seed, self.sweep, phase))
                n_moved += moved if moved != UNDEFINED else self._blame_for_nan()
        for term in self.terms.values():
            if term.learn and self.schedule.learns_after(self.sweep):
                term.learn()
        for term in self.terms.values():
            if term.refit:
                term.refit()
        self.refresh()
        self.sweep += 1
        return n_moved

    def close(self) -> None:
        """A chain whose sites are in other processes frees them."""

    def labels(self) -> np.ndarray:
        return self.counts.labels.astype(np.uint16)

    def assign(self, labels: np.ndarray) -> None:
        self.counts.assign(labels)

    def table(self, axis: str) -> np.ndarray:
        """The present counts. A chain whose sites are in other processes fetches them only when asked."""
        return self.counts[axis].counts

    def refresh(self) -> None:
        list(self.map(lambda compiled: compiled.refresh(), self.compiled.values()))

    def log_joint(self) -> float:
        """The sum of all log densities, with the regularizers at their present strengths."""
        factors = {name: float(strength[0]) for name, strength in self.strengths.items()}
        total = sum(
            self.map(lambda compiled: factors.get(compiled.name, 1.0) * compiled.log_density(), self.compiled.values())
        )
        return self._blame_for_nan() if np.isnan(total) else total

    def pseudo_counts(self, mean_counts: np.ndarray) -> np.ndarray | None:
        added = [term.pseudo_counts(mean_counts) for term in self.terms.values() if term.pseudo_counts]
        return np.sum(added, axis=0) if added else None

    def entropy(self, axis: str) -> float:
        return self._entropy(axis)()

    def log_weight(self, without: Collection[str] = ()) -> Bound:
        weights = {name: weight_of(term, self.counts) for name, term in self.terms.items() if name not in without}
        parts = [at_strength(w, self.strengths[name]) if name in self.strengths else w for name, w in weights.items()]
        return total_log_weight([*parts, *self._barriers])

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = self._adjustable() | {f"miss/{name}": miss for name, miss in self._recent_misses.items()}
        return {"sweep": np.array(self.sweep), "labels": self.labels()} | {key: a.copy() for key, a in arrays.items()}

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        self.sweep = int(snapshot["sweep"])
        self.assign(snapshot["labels"])
        for key, value in self._adjustable().items():
            value[...] = snapshot[key]
        for name, miss in self._recent_misses.items():
            miss[...] = snapshot.get(f"miss/{name}", np.nan)  # the first release kept none
        self.refresh()

    def _adjustable(self) -> dict[str, np.ndarray]:
        """Every array, besides the labels, that sampling changes."""
        by_group = {name: axis for name, axis in self.counts.axes.items() if axis.group_priors.size}
        return (
            {f"parameter/{name}": value for name, value in self.parameters.items()}
            | {f"strength/{name}": value for name, value in self.strengths.items()}
            | {f"group_priors/{name}": axis.group_priors for name, axis in by_group.items()}
        )

    def _compile(
        self, posterior: Posterior, stretches: Stretches, sampler: str, moves: list[Move]
    ) -> list[tuple[int, Sweep]]:
        """A pass for each kind of site and each kind of move, with how many sweeps apart it runs."""
        counts = self.counts
        terms = self.terms.values()
        draw = posterior.draw
        mover = whole_move(counts, terms)

        def single_site(kind: str) -> Sweep:
            own = stretches.within(counts.kinds[kind].sites)
            if sampler == "gibbs" or draw is None or kind not in counts.kinds_in(draw.over):
                return gibbs_sweep(counts, own, self.log_weight(), mover)
            with_draw = in_turn(mover, Bound(draw.update, draw.state))
            return fast_sweep(counts, own, draw, self.log_weight(without=draw.covers), with_draw)

        try:
            singles = [(1, single_site(kind)) for kind in counts.kinds]
            several = [(m.every, move_sweep(counts, m, self.log_weight(without=m.covers), mover)) for m in moves]
        except PluginError:
            for compiled in self.compiled.values():
                _ = compiled.log_weight, compiled.update  # compiled alone, the faulty term raises under its own name
            raise
        return [*singles, *several]

    def _on_grid(self, sweep: Sweep, grid: Grid | None) -> Callable[[np.uint64], int]:
        if grid is None or sweep.sites_per_step is None:
            return sweep
        return GridSweep(sweep, grid, self.counts, self.terms.values(), self.map)

    def _blame_for_nan(self) -> NoReturn:
        for n_moves, (name, compiled) in product((1000, 100_000), self.compiled.items()):
            if not (compiled.random_log_weights(n_moves) < np.inf).all():
                source = where_defined(compiled.term.log_weight)
                raise PluginError(f"{name} gave a log-weight that is NaN or infinite ({source}).")
        raise PluginError(f"One of these gave a log-weight that is NaN or infinite: {', '.join(self.terms)}.")

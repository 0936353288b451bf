"""One Markov chain over a model's terms and its regularizers'."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple, NoReturn

import numpy as np

from mmreg.engine.abreast import abreast_sweep
from mmreg.engine.compiled_term import CompiledTerm
from mmreg.engine.compose import Bound, at_strength, in_turn, total_log_weight, weight_of, whole_move
from mmreg.engine.counts import mean_entropy
from mmreg.engine.failures import where_defined
from mmreg.engine.grid import Grid, GridSweep, misfit
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.moves import block_move, move_sweep
from mmreg.engine.samplers import UNDEFINED, Sweep, fast_sweep, gibbs_sweep
from mmreg.engine.schedule import Schedule
from mmreg.engine.start import barrier, first_labels
from mmreg.engine.streams import Stretches, derive_key, one_stretch
from mmreg.engine.team import Map
from mmreg.engine.terms import Move, Posterior, Term, no_refresh
from mmreg.errors import MachineWarning, PluginError

SAMPLERS = ("fast", "gibbs")
_SWEEPS_KEYED_AT_ONCE = 128
_MOVES_TO_FIND_A_NAN = (1000, 100_000)  # a few first, since most faulty terms fail on most moves


class Phase(NamedTuple):
    """One pass of a sweep."""

    every: int
    """How many sweeps apart the pass runs."""
    run: Callable[[np.uint64], int]
    """Takes a random key, and returns how many sites moved."""


class Chain:
    """Between sweeps, all that a chain holds follows from the labels, the parameters and the strengths."""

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
        """`block_axes` are the axes that get block moves, once in `block_every` sweeps.

        `full_strengths` has the strength that a regularizer ramps up to, if that isn't 1. `map` runs whatever can run
        at once: a round of the grid's cells, or the terms' work between sweeps.
        """
        self.map = map
        self.counts = posterior.counts
        self.regularizers = regularizers
        self.terms = {**posterior.terms, **regularizers}
        self.compiled = {name: CompiledTerm(name, term, self.counts) for name, term in self.terms.items()}
        self.parameters = {
            f"{name}.{key}": value for name, term in self.terms.items() for key, value in term.parameters.items()
        }
        # Each strength is an array of one number, so that compiled code sees it change.
        self.strengths = {name: np.zeros(1) for name in regularizers}
        self._recent_misses = {name: np.full(1, np.nan) for name in regularizers}
        # For each regularizer with a goal, the number of sweeps after burn-in in which its strength changed.
        self.retuned = {name: np.zeros(1) for name, term in regularizers.items() if term.goal}
        self.sweep = 0
        self.moves_blocks = bool(block_axes)
        self.schedule = Schedule.plan(burn_in, any(term.learn for term in self.terms.values()))
        self._seed = seed
        self._with_refresh = [name for name, term in self.terms.items() if term.refresh is not no_refresh]
        self._keyed_sweeps = range(0)
        self._keys = np.zeros((0, 0), np.uint64)  # those sweeps × phases
        self._full_strengths = full_strengths or {}
        self._entropy_kernel = cache(lambda axis: compile_kernel(mean_entropy, posterior.counts[axis]))
        self._clamps = [term.clamp for term in self.terms.values() if term.clamp]
        self._barriers = [barrier(self.counts, clamp) for clamp in self._clamps]
        moves = [*posterior.moves, *(block_move(posterior, axis, block_every) for axis in block_axes)]
        self._phases = self._start(posterior, sampler, moves, grid)

    def _start(self, posterior: Posterior, sampler: str, moves: list[Move], grid: Grid | None) -> list[Phase]:
        """Give the sites their first labels, and plan a sweep."""
        stretches = posterior.streams or one_stretch(0, self.counts.n_sites)
        labels = first_labels(self.counts, stretches, self._clamps, posterior.start, derive_key(self._seed))
        self.assign(labels)
        self.refresh()
        reason = misfit(grid, self.counts, self.terms) if grid else None
        if reason:
            warnings.warn(f"The chain runs on one thread, since {reason}.", MachineWarning, stacklevel=2)
            grid = None
        sweeps = self._compile(posterior, stretches, sampler, moves)
        return [Phase(every, self._on_grid(sweep, grid)) for every, sweep in sweeps]

    def step(self) -> int:
        """Run one sweep, and return how many sites moved."""
        self._set_strengths()
        n_moved = self._run_phases()
        self._fit_parameters()
        self.refresh()
        self.sweep += 1
        return n_moved

    def _set_strengths(self) -> None:
        for name, strength in self.strengths.items():
            full = self._full_strengths.get(name, 1.0)
            last = strength[0] / full
            recent = self._recent_misses[name]
            scheduled = self.schedule.strength(self.terms[name], self.sweep, last, recent)
            strength[0] = full * scheduled
            if name in self.retuned and 0 < self.schedule.burn_in <= self.sweep and scheduled != last:
                self.retuned[name] += 1

    def _run_phases(self) -> int:
        n_moved = 0
        keys = self._keys_of_phases()
        for number, phase in enumerate(self._phases):
            if (self.sweep + 1) % phase.every == 0:
                in_phase = phase.run(keys[number])
                if in_phase == UNDEFINED:
                    self._blame_for_nan()
                n_moved += in_phase
        return n_moved

    def _keys_of_phases(self) -> np.ndarray:
        """This sweep's keys. They are derived for many sweeps at once, as each takes longer than a short document."""
        if self.sweep not in self._keyed_sweeps:
            self._keyed_sweeps = range(self.sweep, self.sweep + _SWEEPS_KEYED_AT_ONCE)
            sweeps = np.arange(self._keyed_sweeps.start, self._keyed_sweeps.stop)
            self._keys = derive_key(self._seed, sweeps[:, None], np.arange(len(self._phases)))
        return self._keys[self.sweep - self._keyed_sweeps.start]

    def _fit_parameters(self) -> None:
        """Learn the priors if the schedule says so, and then refit the terms' other parameters."""
        for term in self.terms.values():
            if term.learn and self.schedule.learns_after(self.sweep):
                term.learn()
        for term in self.terms.values():
            if term.refit:
                term.refit()

    def close(self) -> None:
        """Free the sites, if other processes hold them."""

    def labels(self) -> np.ndarray:
        return self.counts.labels.astype(np.uint16)

    def last_labels(self) -> np.ndarray:
        """The labels of a chain that has ended, which need no copy."""
        return self.counts.labels

    def assign(self, labels: np.ndarray) -> None:
        self.counts.assign(labels, self.map)

    def table(self, axis: str) -> np.ndarray:
        """An axis's present counts. A chain whose sites are in other processes fetches the counts only when asked."""
        return self.counts[axis].counts

    def refresh(self) -> None:
        """Have every term rebuild its state from the counts."""
        if self._with_refresh:
            list(self.map(lambda name: self.compiled[name].refresh(), self._with_refresh))

    def log_joint(self) -> float:
        """The sum of all log densities, with the regularizers at their present strengths."""
        return sum(self.log_densities().values())

    def log_densities(self) -> dict[str, float]:
        """Each term's part of the log joint."""
        factors = {name: float(strength[0]) for name, strength in self.strengths.items()}

        def log_density(compiled: CompiledTerm) -> float:
            return factors.get(compiled.name, 1.0) * compiled.log_density()

        parts = dict(zip(self.compiled, self.map(log_density, self.compiled.values()), strict=True))
        if np.isnan(sum(parts.values())):
            self._blame_for_nan()
        return parts

    def pseudo_counts(self, mean_counts: np.ndarray) -> np.ndarray | None:
        """What the terms add to the first axis's counts when proportions are reported, if anything."""
        added = [term.pseudo_counts(mean_counts) for term in self.terms.values() if term.pseudo_counts]
        return np.sum(added, axis=0) if added else None

    def entropy(self, axis: str) -> float:
        """The mean entropy, in bits, of the counts of an axis's groups."""
        return self._entropy_kernel(axis)()

    def log_weight(self, without: Collection[str] = ()) -> Bound:
        """The sum of the log-weights of the clamps, and of all terms but those named, as a function to compile."""
        parts = []
        for name, term in self.terms.items():
            if name not in without:
                weight = weight_of(term, self.counts)
                parts.append(at_strength(weight, self.strengths[name]) if name in self.strengths else weight)
        return total_log_weight([*parts, *self._barriers])

    def snapshot(self, *, has_ended: bool = False) -> dict[str, np.ndarray]:
        """All that `restore` needs to carry on from this sweep. Checkpoints store these keys."""
        arrays = self._adjustable() | self._tuning()
        copies = {key: array.copy() for key, array in arrays.items()}
        return {"sweep": np.array(self.sweep), "labels": self.last_labels() if has_ended else self.labels()} | copies

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        self.sweep = int(snapshot["sweep"])
        self.assign(snapshot["labels"])
        for key, value in (self._adjustable() | self._tuning()).items():
            value[...] = snapshot[key]
        self.refresh()

    def _tuning(self) -> dict[str, np.ndarray]:
        """What the tuning of strengths remembers."""
        misses = {f"miss/{name}": miss for name, miss in self._recent_misses.items()}
        return misses | {f"retuned/{name}": count for name, count in self.retuned.items()}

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
            remaining = self.log_weight(without=draw.covers)
            if draw.abreast and posterior.streams:
                return abreast_sweep(counts, own, draw, remaining, mover)
            return fast_sweep(counts, own, draw, remaining, in_turn(mover, Bound(draw.update, draw.state)))

        def several_sites(move: Move) -> Sweep:
            return move_sweep(counts, move, self.log_weight(without=move.covers), mover)

        try:
            singles = [(1, single_site(kind)) for kind in counts.kinds]
            several = [(move.every, several_sites(move)) for move in moves]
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
        """Try random moves on each term alone, to name the one that gave a NaN."""
        for n_moves in _MOVES_TO_FIND_A_NAN:
            for name, compiled in self.compiled.items():
                is_defined = compiled.random_log_weights(n_moves) < np.inf  # -inf only forbids a move
                if not is_defined.all():
                    source = where_defined(compiled.term.log_weight)
                    raise PluginError(f"{name} gave a log-weight that is NaN or infinite ({source}).")
        raise PluginError(f"One of these gave a log-weight that is NaN or infinite: {', '.join(self.terms)}.")

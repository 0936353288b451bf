"""Steps one chain, and keeps its trace and its running sums."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mmreg.engine.chain import Chain
from mmreg.engine.estimate import Estimate
from mmreg.errors import InputError


@dataclass(frozen=True)
class State:
    """A copy of the chain after one sweep."""

    sweep: int
    burning_in: bool
    labels: np.ndarray
    log_joint: float
    parameters: Mapping[str, np.ndarray]
    _counts: Mapping[str, np.ndarray] = field(repr=False)

    def counts(self, axis: str) -> np.ndarray:
        """groups × K, in the input's order."""
        if axis not in self._counts:
            raise InputError(f"There is no {axis!r} axis. The axes are: {', '.join(self._counts)}.")
        return self._counts[axis]


class Recorder:
    """It sums the counts and parameters of the sweeps after `averages_after`."""

    def __init__(self, chain: Chain, n_sweeps: int, trace_every: int, averages_after: int) -> None:
        self._averages_after = averages_after
        self.chain = chain
        self._n_sweeps = n_sweeps
        self._trace_every = trace_every
        self._axes = [axis for axis in chain.counts.axes if axis != "all"]
        self._count_sums = {axis: np.zeros(chain.counts[axis].counts.shape, np.float32) for axis in self._axes}
        self._parameter_sums = {name: np.zeros(value.shape) for name, value in chain.parameters.items()}
        self._columns = ["sweep", "log_joint", "moved", *(f"{axis}_entropy" for axis in self._axes)]
        if chain.strengths:
            self._columns += ["model_log_joint", *(f"{label}_strength" for label in chain.strengths)]
        self.moved: list[float] = []
        self.trace: list[dict[str, float]] = []

    def step(self) -> None:
        chain = self.chain
        self.moved.append(chain.step() / max(chain.counts.n_sites, 1))
        if chain.sweep > self._averages_after:
            list(chain.map(self._add_counts, self._axes))
            for name, total in self._parameter_sums.items():
                total += chain.parameters[name]
        if chain.sweep == self._n_sweeps or (self._trace_every and chain.sweep % self._trace_every == 0):
            self._add_to_trace(self._measure())

    def _measure(self) -> list[float]:
        chain = self.chain
        entropies = chain.map(chain.entropy, self._axes)
        parts = chain.log_densities()
        row = [chain.sweep, sum(parts.values()), self.moved[-1], *entropies]
        if chain.strengths:
            row.append(sum(part for name, part in parts.items() if name not in chain.strengths))
            row += [float(strength[0]) for strength in chain.strengths.values()]
        return row

    def state(self) -> State:
        chain = self.chain
        counts = {axis: chain.table(axis).astype(np.int32) for axis in self._axes}
        counts["all"] = chain.table("all").copy()
        return State(
            sweep=chain.sweep,
            burning_in=chain.sweep <= chain.schedule.burn_in,
            labels=chain.labels(),
            log_joint=chain.log_joint(),
            parameters={name: value.copy() for name, value in chain.parameters.items()},
            _counts=counts,
        )

    def estimate(self, regularizers: dict[str, dict[str, float]]) -> Estimate:
        """The averages. They are divided in place, so this can be called only once."""
        n_averaged = self.chain.sweep - self._averages_after
        axes = {name: self.chain.counts[name] for name in self._axes}
        counts = {axis: np.divide(total, n_averaged, out=total) for axis, total in self._count_sums.items()}
        parameters = {name: total / n_averaged for name, total in self._parameter_sums.items()}
        row_axis = self._axes[0]
        added = self.chain.pseudo_counts(counts[row_axis])
        if added is not None:
            parameters[f"pseudo_counts.{row_axis}"] = added.astype(np.float32)
        return Estimate(
            counts=counts,
            priors={name: (a.group_priors if a.group_priors.size else a.prior).copy() for name, a in axes.items()},
            parameters=parameters,
            trace={column: np.array([row[column] for row in self.trace]) for column in self._columns},
            regularizers=regularizers,
        )

    def place(self, *, has_ended: bool = False) -> dict[str, np.ndarray]:
        """Where the chain is, and how it got there: a snapshot without the sums."""
        history = {"moved": np.array(self.moved), "trace": np.array([list(row.values()) for row in self.trace])}
        return self.chain.snapshot(has_ended=has_ended) | history

    def leave(self) -> dict[str, np.ndarray]:
        """End the chain, and give its `place`."""
        place = self.place(has_ended=True)
        self.chain.close()
        return place

    def go_to(self, place: Mapping[str, np.ndarray]) -> None:
        self.chain.restore(place)
        self.moved = place["moved"].tolist()
        for row in place["trace"].tolist():
            self._add_to_trace(row)

    def snapshot(self) -> dict[str, np.ndarray]:
        return self.place() | {key: total.copy() for key, total in self._sums().items()}

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        self.go_to(snapshot)
        for key, total in self._sums().items():
            total[...] = snapshot[key]

    def _add_counts(self, axis: str) -> None:
        total = self._count_sums[axis]
        np.add(total, self.chain.table(axis), out=total, dtype=np.float32, casting="unsafe")

    def _add_to_trace(self, row: list[float]) -> None:
        self.trace.append(dict(zip(self._columns, [int(row[0]), *row[1:]], strict=True)))

    def _sums(self) -> dict[str, np.ndarray]:
        counts = {f"count_sum/{axis}": total for axis, total in self._count_sums.items()}
        parameters = {f"parameter_sum/{name}": total for name, total in self._parameter_sums.items()}
        return counts | parameters

"""Pseudo-observed aggregates (Balasubramanyan and Cohen, 2013).

Each group contributes exp(−(target − statistic(its counts))² / 2·variance).
"""

import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cache
from numbers import Real
from types import FunctionType
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mmreg.plugins import (
    Axis,
    Counts,
    Goal,
    InputError,
    PluginError,
    Regularizer,
    Term,
    allocating,
    compile_kernel,
    describe_failure,
    name_of,
    require_choice,
)
from mmreg.regularizers.noise import SIDES, Noise, is_active, log_noise, make_noise
from mmreg.regularizers.sums import Sum, sum_term

_SMALLEST_VARIANCE = 1e-100  # keeps every log density finite
_FIRST_VARIANCE = 20.0  # at which the term comes on: loose enough that the chain hardly notices
_MOST_FIRST_STRENGTH = 0.1  # so that even a loose term is ramped up
_MOST_NAMED = 5  # groups in a message
Names = Sequence[Any] | np.ndarray


class _Observations(NamedTuple):
    """Each field has a value for each group."""

    target: np.ndarray
    variance: np.ndarray
    chosen: np.ndarray  # whether the term acts on the group


class Aggregate(Regularizer):
    """Draws any statistic of a group's counts towards a target."""

    statistic: Callable[[np.ndarray], float] | str = field(kw_only=False)
    """A function of one group's K counts, as floats; an `mmreg.Sum`; or the import path of either."""
    over: str = field(default="doc", kw_only=False)
    """The axis: "doc", "word", "node", "all" (the whole data set), or the name of a grouping."""
    target: Any = field(default=0.0, kw_only=False)
    """A number, one for each group, or a dict by group name, which leaves the other groups out."""
    variance: Any = field(default=1.0, kw_only=False)
    """Given as the target is. Smaller is tighter."""
    side: str = "both"
    """Penalize "both" sides of the target, or only values "above" or "below" the target."""
    mask: Any = None
    """The groups to act on: their names, or true or false for each."""
    smoothed: bool = False
    """Add the model's prior to the counts first."""
    mean: float | None = None
    """Tune the variance so that the statistic of the raw counts has this mean."""

    def label(self) -> str:
        path = self.statistic if isinstance(self.statistic, str) else getattr(self.statistic, "__name__", "")
        function_name = path.replace(":", ".").split(".")[-1]
        suffix = function_name if function_name.isidentifier() else self.name
        return f"{self.over}_{suffix}"

    def for_new_documents(self) -> Self | None:
        """Settings for single groups speak of the training documents, and so don't carry over."""
        is_general = isinstance(self.target, Real) and isinstance(self.variance, Real) and self.mask is None
        return replace(self, mean=None) if self.over == "doc" and is_general else None

    def term(self, counts: Counts) -> Term:
        axis = counts[self.over]
        statistic = self._function()
        target, variance, chosen = self._observations(axis, counts.names[self.over])
        _try_in_python(statistic, counts.n_components)

        build: Any = sum_term if isinstance(statistic, Sum) else _function_term
        noise = make_noise(target, variance, self.side, chosen)
        term, evaluate = build(statistic, axis, self.smoothed, noise)
        one_variance = float(self.variance) if isinstance(self.variance, Real) else None
        term = replace(term, local_to=self.over, variance=one_variance)
        if not chosen.any():
            return term
        values = np.zeros(len(chosen))

        @cache
        def compiled() -> Callable[[], None]:
            return compile_kernel(evaluate, axis, values, owner=self.label())

        def measure() -> float:
            fill_values = compiled()
            fill_values()
            return float(values[chosen].mean())

        return replace(
            term,
            measure=measure,
            goal=None if self.mean is None else Goal(self.mean, float(target[chosen].mean())),
            ramp_from=min(float(variance[chosen].min()) / _FIRST_VARIANCE, _MOST_FIRST_STRENGTH),
        )

    def _observations(self, axis: Axis, names: Names) -> _Observations:
        """The settings, checked and laid out by group."""
        require_choice("side", self.side, SIDES)
        if self.mean is not None and not (isinstance(self.mean, Real) and math.isfinite(self.mean)):
            raise InputError(f"mean must be a number, not {self.mean!r}.")
        target = _per_group("target", self.target, names)
        variance = _per_group("variance", self.variance, names)
        if (variance < _SMALLEST_VARIANCE).any():
            raise InputError(f"variance must be a number above 0, not {np.nanmin(variance):g}.")
        is_left_out = np.isnan(target) | np.isnan(variance)
        chosen = _chosen_groups(self.mask, names) & (axis.sizes > 0) & ~is_left_out
        if self.mean is not None and len(np.unique(target[chosen])) > 1:
            raise InputError("mean needs one target for all groups, since it tunes how near the mean comes to it.")
        return _Observations(target, variance, chosen)

    def _function(self) -> Any:
        statistic = self.statistic
        if isinstance(statistic, str):
            try:
                statistic = pkgutil.resolve_name(statistic)
            except Exception as error:
                raise PluginError(f"the statistic {statistic} can't be imported: {describe_failure(error)}.") from None
        if callable(statistic) and getattr(statistic, "__module__", None) in ("builtins", "numpy"):
            return lambda counts: statistic(counts)  # a library's function compiles only when called
        if not isinstance(_uncompiled(statistic), Sum | FunctionType):
            raise InputError(f"statistic must be a function written with def or lambda, or a Sum, not {statistic!r}.")
        return statistic


def _uncompiled(statistic: Any) -> Any:
    """The Python function behind one that the user has given to numba."""
    return getattr(statistic, "py_func", statistic)


def _try_in_python(statistic: Callable[[np.ndarray], float], n_components: int) -> None:
    """Compiled code doesn't check indices, and Python explains a mistake better."""
    mixed = np.arange(1.0, n_components + 1)
    pure = np.eye(1, n_components)[0]
    for counts in (mixed, pure):
        try:
            with np.errstate(all="ignore"):
                value = _uncompiled(statistic)(counts.copy())
        except Exception as error:
            shown = np.array2string(counts, threshold=6)
            raise PluginError(f"the statistic failed on the counts {shown}: {describe_failure(error)}.") from None
        if not isinstance(value, Real | np.bool_):
            raise PluginError(f"the statistic must return one number, not {value!r:.60}.")


class _Functions(NamedTuple):
    axis: Axis
    noise: Noise
    prior: np.ndarray  # (K,) what is added to the counts
    density: np.ndarray  # (groups,) each group's log noise as it stands
    row: np.ndarray  # (K,) the statistic's argument: a copy, which the statistic is free to sort
    last_move: np.ndarray  # the (site, new) last weighed, so that making that move needs no second call
    last_density: np.ndarray  # (1,) the group's log noise after that move


def _function_term(
    statistic: Callable[[np.ndarray], float], axis: Axis, smoothed: bool, noise: Noise
) -> tuple[Term, Callable[..., None]]:
    """The term of any statistic, at one call a move; and a function that gives its value for every group."""
    function = allocating(statistic)

    def group_density(state: _Functions, group: int, old: int, new: int) -> float:
        """The group's log noise, as if one of its sites moved from old to new."""
        if not is_active(state.noise, group):
            return 0.0
        for k in range(len(state.row)):  # in 32 bits throughout, so that the loop is vectorized
            arrives = np.int32(k) == np.int32(new)
            leaves = np.int32(k) == np.int32(old)
            change = arrives - np.int32(leaves)
            state.row[k] = np.int32(state.axis.counts[group, k] + change) + state.prior[k]
        return log_noise(state.noise, group, function(state.row))

    def log_weight(state: _Functions, site: int, old: int, new: int) -> float:
        group = state.axis.groups[site]
        state.last_move[0] = site
        state.last_move[1] = new
        state.last_density[0] = group_density(state, group, old, new)
        return state.last_density[0] - state.density[group]

    def update(state: _Functions, site: int, old: int, new: int) -> None:
        group = state.axis.groups[site]
        is_known = state.last_move[0] == site and state.last_move[1] == new
        state.density[group] = state.last_density[0] if is_known else group_density(state, group, 0, 0)
        state.last_move[0] = -1

    def log_density(state: _Functions) -> float:
        return state.density.sum()

    def refresh(state: _Functions) -> None:
        state.last_move[0] = -1
        for group in range(len(state.density)):
            state.density[group] = group_density(state, group, 0, 0)

    def evaluate(axis: Axis, values: np.ndarray) -> None:
        for group in range(len(values)):
            if axis.sizes[group] > 0:
                values[group] = function(axis.counts[group].astype(np.float64))

    log_weight.mmreg_source = statistic  # type: ignore[attr-defined]
    n_groups, n_components = axis.counts.shape
    state = _Functions(
        axis=axis,
        noise=noise,
        prior=axis.prior if smoothed else np.zeros(n_components),
        density=np.zeros(n_groups),
        row=np.zeros(n_components),
        last_move=np.full(2, -1),
        last_density=np.zeros(1),
    )
    term = Term(
        state=state,
        log_weight=log_weight,
        update=update,
        log_density=log_density,
        refresh=refresh,
        scratch=("row", "last_move", "last_density"),
    )
    return term, evaluate


def _per_group(setting: str, value: Any, names: Names) -> np.ndarray:
    """One number for each group. A dict leaves the groups that it doesn't name NaN."""
    keyed = _is_keyed(value, names)
    numbers = np.asarray(list(dict(value).values()) if keyed else value)
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise InputError(f"{setting} must be a finite number, or one for each group, not {value!r:.60}.")
    if keyed:
        spread = np.full(len(names), np.nan)
        spread[_positions(setting, value.keys(), names)] = numbers
        return spread
    if numbers.shape not in ((), (len(names),)):
        raise InputError(f"{setting} has {numbers.size:,} values, but there are {len(names):,} groups.")
    return np.broadcast_to(numbers.astype(float), len(names))


def _chosen_groups(mask: Any, names: Names) -> np.ndarray:
    """True for each group that a mask picks. No mask picks all but the group of missing values."""
    if mask is None:
        if isinstance(names, range):
            return np.ones(len(names), bool)
        return np.array([name != "" for name in names])
    if isinstance(mask, str) or not isinstance(mask, Iterable):
        raise InputError(f"mask must be a list of groups' names, or true or false for each group, not {mask!r}.")
    if _is_keyed(mask, names) and _are_switches(list(dict(mask).values())):
        mask = [name for name, is_picked in dict(mask).items() if is_picked]
    mask = list(mask)
    if not _are_switches(mask):
        return np.isin(np.arange(len(names)), _positions("mask", mask, names))
    if len(mask) != len(names):
        raise InputError(f"mask has {len(mask):,} values, but there are {len(names):,} groups.")
    return np.array(mask)


def _are_switches(values: list[Any]) -> bool:
    return np.asarray(values).dtype == bool


def _is_keyed(value: Any, names: Names) -> bool:
    """Whether the value names its groups. A column with a row for each document goes by position, as the texts do."""
    is_column = isinstance(names, range) and isinstance(value, pd.Series) and len(value) == len(names)
    return isinstance(value, Mapping | pd.Series) and not is_column


def _positions(setting: str, wanted: Iterable[Any], names: Names) -> list[int]:
    index = {name_of(name): group for group, name in enumerate(names)}
    keys = [name_of(name) for name in wanted]
    unknown = [key for key in keys if key not in index]
    if unknown:
        listed = ", ".join(unknown[:_MOST_NAMED])
        examples = ", ".join(map(str, names[:_MOST_NAMED]))
        raise InputError(f"{setting} names {listed}, which isn't among the groups ({examples}, ...).")
    return [index[key] for key in keys]

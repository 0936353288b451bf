"""Pseudo-observed aggregates (Balasubramanyan and Cohen, 2013).

Each group contributes exp(−(target − statistic(its counts))² / 2·variance).
"""

import math
import pkgutil
from collections.abc import Callable
from dataclasses import field, replace
from functools import cache
from numbers import Real
from types import FunctionType
from typing import Any, Self

import numpy as np

from mmreg.errors import InputError, PluginError
from mmreg.plugins import Counts, Goal, Regularizer, Term, compile_kernel, describe_failure
from mmreg.regularizers.functions import function_term
from mmreg.regularizers.groups import chosen_groups, per_group
from mmreg.regularizers.noise import SIDES, make_noise
from mmreg.regularizers.sums import Sum, sum_term
from mmreg.settings import require_choice

_SMALLEST_VARIANCE = 1e-100  # keeps every log density finite
_FIRST_VARIANCE = 20.0


class Aggregate(Regularizer):
    """Draws any statistic of a group's counts towards a target."""

    statistic: Callable[[np.ndarray], float] | str = field(kw_only=False)
    """A function of one group's K counts, as floats; an `mmreg.Sum`; or the import path of either."""
    over: str = field(default="doc", kw_only=False)
    """The axis: "doc", "word", "node", "all" (the whole data set), or the name of a grouping."""
    target: Any = field(default=0.0, kw_only=False)
    """A number, one for each group, or a dict by group name, which leaves the other groups out."""
    variance: Any = field(default=1.0, kw_only=False)
    """Given in the same ways. Smaller is tighter."""
    side: str = "both"
    """Penalize "both" sides of the target, or only values "above" or "below" it."""
    mask: Any = None
    """The groups to act on: their names, or true or false for each."""
    smoothed: bool = False
    """Add the model's prior to the counts first."""
    mean: float | None = None
    """Tune the variance during burn-in until the statistic of the raw counts has this mean."""

    def label(self) -> str:
        function = getattr(self.statistic, "__name__", self.statistic if isinstance(self.statistic, str) else "")
        short = function.replace(":", ".").rpartition(".")[2]
        return f"{self.over}_{short if short.isidentifier() else self.name}"

    def for_new_documents(self) -> Self | None:
        """Settings for single groups speak of the training documents, so those don't carry over."""
        is_general = isinstance(self.target, Real) and isinstance(self.variance, Real) and self.mask is None
        return replace(self, mean=None) if self.over == "doc" and is_general else None

    def term(self, counts: Counts) -> Term:
        axis, names, statistic = counts[self.over], counts.names[self.over], self._function()
        require_choice("side", self.side, SIDES)
        if self.mean is not None and not (isinstance(self.mean, Real) and math.isfinite(self.mean)):
            raise InputError(f"mean must be a number, not {self.mean!r}.")
        target, variance = per_group("target", self.target, names), per_group("variance", self.variance, names)
        if (variance < _SMALLEST_VARIANCE).any():
            raise InputError(f"variance must be a number above 0, not {np.nanmin(variance):g}.")
        chosen = chosen_groups(self.mask, names) & (axis.sizes > 0) & ~np.isnan(target + variance)
        if self.mean is not None and len(np.unique(target[chosen])) > 1:
            raise InputError("mean needs one target for all groups, since it tunes how near the mean comes to it.")
        _try_in_python(statistic, counts.n_components)

        build: Any = sum_term if isinstance(statistic, Sum) else function_term
        term, evaluate = build(statistic, axis, self.smoothed, make_noise(target, variance, self.side, chosen))
        if not chosen.any():
            return replace(term, local_to=self.over)
        values = np.zeros(len(names))
        evaluate_all = cache(lambda: compile_kernel(evaluate, axis, values, owner=self.label()))

        def measure() -> float:
            evaluate_all()()
            return float(values[chosen].mean())

        return replace(
            term,
            local_to=self.over,
            measure=measure,
            goal=None if self.mean is None else Goal(self.mean, float(target[chosen].mean())),
            ramp_from=min(float(variance[chosen].min()) / _FIRST_VARIANCE, 0.1),
        )

    def _function(self) -> Any:
        statistic = self.statistic
        if isinstance(statistic, str):
            try:
                statistic = pkgutil.resolve_name(statistic)
            except Exception as error:
                raise PluginError(f"the statistic {statistic} can't be imported: {describe_failure(error)}.") from None
        if callable(statistic) and getattr(statistic, "__module__", None) in ("builtins", "numpy"):
            return lambda counts: statistic(counts)  # only calls to these can be compiled
        if not isinstance(statistic, Sum) and not isinstance(getattr(statistic, "py_func", statistic), FunctionType):
            raise InputError(f"statistic must be a function written with def or lambda, or a Sum, not {statistic!r}.")
        return statistic


def _try_in_python(statistic: Callable[[np.ndarray], float], n_components: int) -> None:
    """Compiled code doesn't check indices, and Python explains a mistake better."""
    for counts in (np.arange(1.0, n_components + 1), np.eye(1, n_components)[0]):
        try:
            with np.errstate(all="ignore"):
                value = getattr(statistic, "py_func", statistic)(counts.copy())
        except Exception as error:
            shown = np.array2string(counts, threshold=6)
            raise PluginError(f"the statistic failed on the counts {shown}: {describe_failure(error)}.") from None
        if not isinstance(value, Real | np.bool_):
            raise PluginError(f"the statistic must return one number, not {value!r:.60}.")

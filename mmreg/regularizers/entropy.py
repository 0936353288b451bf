"""Entropy regularizers: each draws the entropy, in bits, of a group's counts towards a target."""

import math
from dataclasses import field, replace
from typing import Self

from mmreg.plugins import Counts, InputError, Regularizer, Term, require_positive
from mmreg.regularizers.aggregate import Aggregate
from mmreg.regularizers.sums import Sum

_FIRST_BALANCE = 0.001  # the share of its full strength at which `balance` comes on
_MEAN_TOLERANCE = 0.05  # bits

entropy = Sum(
    each=lambda count: count * math.log2(count) if count > 0 else 0.0,
    finish=lambda total, size: math.log2(size) - total / size,
    linear=True,
)


class _LowEntropy(Regularizer):
    variance: float = field(default=0.5, kw_only=False)
    """Smaller is tighter."""
    mean: float | None = None
    """Tune the variance so that the mean entropy of the raw counts ends within 0.05 of this many bits."""
    smoothed: bool = False
    """Add the model's prior to the counts first."""

    def term(self, counts: Counts) -> Term:
        require_positive("variance", self.variance)
        aggregate = Aggregate(entropy, self.over, 0.0, self.variance, mean=self.mean, smoothed=self.smoothed)
        term = aggregate.term(counts)
        if term.goal is None:
            return term
        if term.goal.mean < 0:
            raise InputError(f"mean can be from 0 bits up to the entropy without the regularizer, not {self.mean:g}.")
        return replace(term, goal=term.goal._replace(tolerance=_MEAN_TOLERANCE))


class WordEntropy(_LowEntropy):
    """Keeps each word to few topics."""

    name = "word"
    over = "word"
    takes_narrow_types = True
    takes_runs = True


class DocEntropy(_LowEntropy):
    """Keeps each document, new ones too, to few topics."""

    name = "doc"
    over = "doc"
    takes_narrow_types = True
    takes_runs = True
    variance: float = field(default=0.2, kw_only=False)
    smoothed: bool = True

    def for_new_documents(self) -> Self:
        return replace(self, mean=None)


class NodeEntropy(_LowEntropy):
    """Keeps each node to few roles."""

    name = "node"
    over = "node"


class Balance(Regularizer):
    """Evens out the components' sizes."""

    variance: float = field(default=0.01, kw_only=False)
    """Smaller is tighter. It is divided by the number of sites, since one site moves the entropy that much less."""
    mean: float | None = None
    """Tune the variance so that the entropy of the sizes is this many bits. Even sizes give log₂K."""

    def term(self, counts: Counts) -> Term:
        require_positive("variance", self.variance)
        target = math.log2(counts.n_components)
        variance = self.variance / counts.n_sites
        aggregate = Aggregate(entropy, "all", target, variance, mean=self.mean)
        return replace(aggregate.term(counts), ramp_from=_FIRST_BALANCE, variance=float(self.variance))

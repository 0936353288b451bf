"""The contract between the engine and everything that it samples.

The functions named here are plain Python, which the engine compiles. A state is a NamedTuple of arrays and numbers;
whatever changes lives in its arrays, so a new value compiles nothing.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mmreg.engine.counts import Counts
from mmreg.engine.streams import Stretches


def no_weight(state: Any, site: int, old: int, new: int) -> float:
    return 0.0


def no_update(state: Any, site: int, old: int, new: int) -> None:
    pass


def no_density(state: Any) -> float:
    return 0.0


def no_refresh(state: Any) -> None:
    pass


def arrays_in(state: Any) -> Iterator[np.ndarray]:
    """Every array in a state, however deep its tuples are nested."""
    if isinstance(state, np.ndarray):
        yield state
    elif isinstance(state, tuple):
        for item in state:
            yield from arrays_in(item)


class Clamp(NamedTuple):
    """The components that each group's sites may take."""

    axis: str
    allowed: np.ndarray  # (groups, K) booleans


class Goal(NamedTuple):
    """Asks for the strength at which a term's `measure` is `mean`. More strength draws the measure to `target`."""

    mean: float
    target: float
    tolerance: float | None = None
    """How far from `mean` the fit may end. By default, about a tenth of the distance from `mean` to `target`."""


@dataclass(frozen=True, kw_only=True)
class Term:
    """One factor of the target distribution, a model's or a regularizer's."""

    state: Any
    log_weight: Callable[[Any, int, int, int], float] = no_weight
    """(state, site, old, new): the change in log density if the site, now counted under old, moved to new."""
    update: Callable[[Any, int, int, int], None] = no_update
    """(state, site, old, new): bring the state up to date with a move that the counts already show. Other moves may
    have been weighed since this one was."""
    log_density: Callable[[Any], float] = no_density
    """(state): the log of the whole factor."""
    refresh: Callable[[Any], None] = no_refresh
    """(state): rebuild all that `update` maintains, from the counts. Runs at the start and after every sweep."""
    local_to: str | None = None
    """The axis along which the term factorizes: it reads and writes only what belongs to the site's group there."""
    over: tuple[str, ...] = ()
    """With several kinds of site: the kinds or axes whose sites the term is called for. By default, `local_to`."""
    clamp: Clamp | None = None
    """Components that the term forbids outright, from the start."""
    scratch: tuple[str, ...] = ()
    """The state's working buffers, by field name. Each thread gets its own."""
    tallies: tuple[str, ...] | None = None
    """Lets a term that isn't local run on threads. Name the state's fields that are plain sums over all sites. Those
    fields and the K totals lag a little behind other threads' moves. The term may write only them and its scratch."""
    keeps_counts: bool = False
    """If True, `update` itself writes a move into the counts of the axis `local_to`, before any other term's update."""

    parameters: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The arrays that `learn` and `refit` write to. They are averaged after burn-in, and saved in checkpoints."""
    learn: Callable[[], None] | None = None
    """Python that learns a prior, now and then during burn-in, before the regularizers come on."""
    refit: Callable[[], None] | None = None
    """Python that refits parameters after every sweep."""

    ramp_from: float | None = 0.01
    """Regularizers: the strength at which burn-in switches the term on. None: full strength from the first sweep."""
    measure: Callable[[], float] | None = None
    """Regularizers: Python that gives the figure to report."""
    goal: Goal | None = None
    """Regularizers: has the chain tune the strength, in place of ramping it up to 1."""
    variance: float | None = None
    """Regularizers: if the term is a normal density, its variance at strength 1. `reached_` has the one in force."""
    pseudo_counts: Callable[[np.ndarray], np.ndarray] | None = None
    """Python that takes the first axis's mean counts, and returns counts to add when proportions are reported."""

    @property
    def scope(self) -> tuple[str, ...]:
        """The kinds or axes whose sites the term is called for."""
        if self.over:
            return self.over
        return (self.local_to or "all",)


class Batches(NamedTuple):
    """Lets a `Draw` work ahead on 16 sites that lie far apart, each in a lane of the CPU's vectors."""

    propose: Callable[[Any, int, int, Any], int]
    """(state, first, gap, stream): draw for the sites first + lane × gap, all from the present counts. Returns a bit
    for each lane, which is 0 if that site stays unless an earlier lane disturbs it."""
    confirm: Callable[[Any, int, int], int]
    """(state, lane, old): the lane's new label, now that the earlier lanes have moved; or -1, to have it drawn again.
    The two cases together must give the exact conditional."""
    disturbs: Callable[[Any, int], int]
    """(state, lane): a bit for each lane whose proposal a move in this one spoils. Those sites are drawn again."""


@dataclass(frozen=True, kw_only=True)
class Draw:
    """A model's own way to draw one site from the exact conditional of the terms that it `covers`."""

    state: Any
    covers: tuple[str, ...]
    draw: Callable[[Any, int, int, float], int]
    """(state, site, old, uniform): the new label, given a float32 in (0, 1]."""
    update: Callable[[Any, int, int, int], None] = no_update
    """(state, site, old, new): as a term's."""
    refresh: Callable[[Any], None] = no_refresh
    """(state): runs before each stretch of sites. `update` isn't told of moves of several sites."""
    scratch: tuple[str, ...] = ()
    """Every field of the state that the draw writes to. Each thread gets its own."""
    over: tuple[str, ...] = ("all",)
    """With several kinds of site: the kinds or axes whose sites are drawn so. The gibbs sampler takes the rest."""
    batches: Batches | None = None
    """If given, `draw` is called only for the sites that a batch leaves unsettled."""
    abreast: Callable[[Any, np.ndarray, np.ndarray, np.ndarray], int] | None = None
    """(state, sites, uniforms, drawn), used with `Posterior.streams`: for 16 sites of different groups, write into
    `drawn` what `draw` would give, or -1 to have it asked. Returns a bit for each site, which is 0 if the site stays.
    It reads the counts alone, and `update` isn't called."""


@dataclass(frozen=True, kw_only=True)
class Move:
    """A pass of `n_proposals` proposals, each giving new labels to several sites at once."""

    state: Any
    n_proposals: int
    most_sites: int
    propose: Callable[[Any, int, Any, np.ndarray, np.ndarray], tuple[int, float]]
    """(state, index, stream, sites, labels): fill both arrays with distinct sites and their new labels. Returns how
    many, and log q(back) - log q(forth). `uniform(stream, i)` gives random numbers."""
    covers: tuple[str, ...] = ()
    """Terms whose exact conditional the proposal is drawn from. They stay out of the ratio and the acceptance test."""
    every: int = 1
    """How many sweeps apart the pass runs."""
    in_order: bool = False
    """True if proposal i keeps to the i-th stretch of `most_sites` sites. Then the pass can run on threads."""
    scratch: tuple[str, ...] = ()
    """The fields of the state that `propose` writes to. Each thread gets its own."""
    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    """The key of each proposal's random stream. By default, the key is the proposal's index."""


@dataclass(frozen=True, kw_only=True)
class Guide:
    """Steers block moves to likely components. It may be rough, since the acceptance test corrects it."""

    state: Any
    weigh: Callable[[Any, np.ndarray, int, int, np.ndarray], None]
    """(state, sites, size, old, weights): multiply each weight by how well that component suits sites[:size].
    The result must be the same whichever label the block has now."""


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """What a model asks the engine to sample. Only `counts` and `terms` are needed; the rest makes it faster."""

    counts: Counts
    terms: Mapping[str, Term]
    draw: Draw | None = None
    moves: Sequence[Move] = ()
    guides: Mapping[str, Guide] = field(default_factory=dict)
    """For each axis, the guide of its block moves."""
    start: np.ndarray | None = None
    """Each site's first label, if not a random one."""
    streams: Stretches | None = None
    """A random stream for each group of the first axis, for groups whose results mustn't depend on each other."""

"""Named components, held in place by lists of their words or nodes."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from mmreg.plugins import Axis, Clamp, Counts, InputError, MmregWarning, Regularizer, Term, name_of, require_positive


class _Seeds(NamedTuple):
    axis: Axis
    rows: np.ndarray  # (groups,) each group's row of `bonus`; row 0 is for groups that aren't seeds
    bonus: np.ndarray  # (seeds + 1, K) the log of the boost


class Seeds(Regularizer):
    """Names the first components, and draws each one's seed words or nodes to it all through sampling."""

    reads_words = True

    components: Mapping[str, Sequence[Any]] = field(kw_only=False)
    """Each name with its seeds, as in {"space": ["nasa", "orbit"]}. The first name is component 0, and so on.
    A word may be a phrase, or a pattern such as "deliver*"."""
    boost: float = 10.0
    """How many times likelier a seed is under its own component than without the regularizer."""
    clamp: bool = False
    """Allow a seed no other component at all."""

    def component_names(self) -> list[str]:
        return [str(name) for name in self.components]

    def renumbered(self, numbers: Sequence[int | None]) -> Self | None:
        """Merged components pool their seeds under the first name."""
        names: dict[int, str] = {}
        pooled: dict[str, list[Any]] = {}
        for number, (name, seeds) in zip(numbers, self.components.items(), strict=False):
            if number is not None:
                first_name = names.setdefault(number, name)
                pooled.setdefault(first_name, []).extend(seeds)
        return replace(self, components=pooled) if pooled else None

    def term(self, counts: Counts) -> Term:
        require_positive("boost", self.boost)
        axis_name = _seeded_axis(counts)
        axis = counts[axis_name]
        seeded, missing = self._find(counts)
        if missing:
            message = f"These seeds aren't among the data's {axis_name}s, and were skipped: {', '.join(missing)}."
            warnings.warn(message, MmregWarning, stacklevel=2)
        groups = np.flatnonzero(seeded.any(axis=1))
        rows = np.zeros(len(seeded), np.uint32)
        rows[groups] = np.arange(1, len(groups) + 1)
        bonus = np.zeros((len(groups) + 1, counts.n_components))
        bonus[1:][seeded[groups]] = math.log(self.boost)
        is_free = rows == 0
        return Term(
            state=_Seeds(axis, rows, bonus),
            log_weight=_log_weight,
            log_density=_log_density,
            local_to=axis_name,
            clamp=Clamp(axis_name, seeded | is_free[:, None]) if self.clamp else None,
            ramp_from=None,  # once topics have formed, it is too late to say which is which
            measure=lambda: float(axis.counts[seeded].sum() / max(axis.sizes[groups].sum(), 1)),
        )

    def first_labels(self, counts: Counts, labels: np.ndarray) -> np.ndarray:
        """From a blind start, a theme often gathers in another component and leaves its few seeds behind."""
        groups = counts[_seeded_axis(counts)].groups
        seeded, _ = self._find(counts)
        sites = np.flatnonzero(np.take(seeded.any(axis=1), groups))
        pairs, components = np.nonzero(seeded[groups[sites]])
        sites = sites[pairs]  # a site comes once for each component that it is a seed of
        n_named = len(self.components)
        labels = _renumbered_to_agree(labels, sites, components, n_named, counts.n_components)
        if "doc" in counts.axes:
            chosen = _richest_documents(counts, sites, components, n_named)[counts["doc"].groups]
            labels[chosen >= 0] = chosen[chosen >= 0]
        labels[sites] = components
        return labels

    def _find(self, counts: Counts) -> tuple[np.ndarray, list[str]]:
        """groups × K, true where the group is a seed of the component; and the seeds that aren't in the data."""
        self._check_components(counts.n_components)
        axis_name = _seeded_axis(counts)
        axis = counts[axis_name]
        find = self.find_words if len(self.find_words.vocabulary) else _finder_by_name(counts)
        seeded = np.zeros(axis.counts.shape, bool)
        missing = []
        for k, (name, seeds) in enumerate(self.components.items()):
            for seed in map(str, seeds):
                # After an update, a topic's seeds needn't be in the latest documents.
                groups = [group for group in find(seed) if axis.sizes[group] or counts.inherited]
                seeded[groups, k] = True
                if not groups:
                    missing.append(seed)
            if not seeded[:, k].any():
                raise InputError(f"none of the seeds of {name!r} is a {axis_name} in the data: {list(seeds)}.")
        return seeded, missing

    def _check_components(self, n_components: int) -> None:
        lists = self.components
        if not isinstance(lists, Mapping) or not lists or any(np.ndim(seeds) != 1 for seeds in lists.values()):
            raise InputError(f'components must be like {{"space": ["nasa", "orbit"]}}, not {lists!r:.80}.')
        if len(lists) > n_components:
            raise InputError(f"there are {len(lists)} lists of seeds, but n_components is {n_components}.")


def _finder_by_name(counts: Counts) -> Callable[[str], list[int]]:
    """Stands in for `find_words` where the model gives none, as for nodes."""
    axis_name = _seeded_axis(counts)
    sizes = counts[axis_name].sizes
    index = {name_of(name): group for group, name in enumerate(counts.names[axis_name]) if sizes[group]}

    def find(seed: str) -> list[int]:
        if axis_name == "word" and seed not in index:
            seed = seed.lower()
        return [index[seed]] if seed in index else []

    return find


def _renumbered_to_agree(
    labels: np.ndarray, sites: np.ndarray, components: np.ndarray, n_named: int, n_components: int
) -> np.ndarray:
    """A model's own start has structure but arbitrary numbers. Renumber it so that most seeds' sites are in place."""
    agreement = np.zeros((n_named, n_components))
    np.add.at(agreement, (components, labels[sites]), 1)
    _, matched = linear_sum_assignment(agreement, maximize=True)
    unmatched = np.setdiff1d(np.arange(n_components), matched)
    new_numbers = np.argsort(np.concatenate([matched, unmatched]))
    return new_numbers.astype(labels.dtype)[labels]


def _seeded_axis(counts: Counts) -> str:
    return "word" if "word" in counts.axes else "node"


def _richest_documents(counts: Counts, sites: np.ndarray, components: np.ndarray, n_named: int) -> np.ndarray:
    """Each document's first component, or -1. A named component takes the documents that are richest in its seeds."""
    docs = counts["doc"]
    found = np.zeros((len(docs.sizes), n_named))
    np.add.at(found, (docs.groups[sites], components), 1)
    chosen = np.full(len(docs.sizes), -1, np.int32)
    best = found.argmax(axis=1)
    half_a_fair_share = counts.n_sites / (2 * counts.n_components)
    for k in range(n_named):
        candidates = np.flatnonzero((best == k) & (found[:, k] > 0))
        richness = found[candidates, k] / docs.sizes[candidates]
        ranked = candidates[np.argsort(-richness, kind="stable")]
        has_room = np.cumsum(docs.sizes[ranked]) <= half_a_fair_share
        chosen[ranked[has_room]] = k
    return chosen


def _log_weight(state: _Seeds, site: int, old: int, new: int) -> float:
    row = state.rows[state.axis.groups[site]]
    return state.bonus[row, new] - state.bonus[row, old]


def _log_density(state: _Seeds) -> float:
    total = 0.0
    for group in range(len(state.rows)):
        if state.rows[group]:
            for k in range(state.bonus.shape[1]):
                total += state.axis.counts[group, k] * state.bonus[state.rows[group], k]
    return total

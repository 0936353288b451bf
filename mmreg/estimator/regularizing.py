"""Builds the regularizers' terms for a model, and afterwards says what each one did."""

import copy
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context
from threadpoolctl import ThreadpoolController, threadpool_limits

from mmreg.engine.chain import Chain
from mmreg.engine.counts import Counts
from mmreg.engine.start import inherited_labels
from mmreg.engine.terms import Goal, Posterior, Term
from mmreg.errors import InputError, MmregWarning, PluginError, describe_failure
from mmreg.estimator.plugin import Regularizer, Rows

_NEGLIGIBLE_LOG_WEIGHT = 1e-3
_IDLE_LOG_WEIGHT = 0.01  # a regularizer this weak leaves its mean where it would be anyway
_FORBIDDING_LOG_WEIGHT = 1000  # more strength than this changes nothing
_MOVES_TO_PROBE = 1000
_FROZEN = 0.01  # of the moves made before the regularizers came on
_FEWEST_MOVES_TO_JUDGE = 1000


def by_label(regularizers: Any) -> dict[str, Regularizer]:
    """The regularizers under distinct labels: a repeated one is numbered."""
    if not isinstance(regularizers, list | tuple) or not all(isinstance(r, Regularizer) for r in regularizers):
        raise InputError(f"regularizers must be a list such as [mmreg.WordEntropy()], not {regularizers!r}.")
    labelled: dict[str, Regularizer] = {}
    for regularizer in regularizers:
        label = regularizer.label()
        number = 1
        while label in labelled:
            number += 1
            label = f"{regularizer.label()}_{number}"
        labelled[label] = regularizer
    return labelled


def build_terms(
    regularizers: Mapping[str, Regularizer], counts: Counts, model_name: str, taken: Collection[str]
) -> dict[str, Term]:
    """Each regularizer's term. `taken` is the names of the model's own terms."""
    terms = {}
    for label, regularizer in regularizers.items():
        if regularizer.over not in counts.axes:
            raise InputError(
                f"The regularizer {label} needs a {regularizer.over!r} axis, which {model_name} doesn't have here. "
                f"Its axes are: {', '.join(counts.axes)}."
            )
        if label in taken:
            raise PluginError(f"The regularizer {label} has the name of one of {model_name}'s own terms.")
        with _blaming(label):
            terms[label] = regularizer.term(counts)
        if not isinstance(terms[label], Term):
            raise PluginError(f"The regularizer {label} must return a Term from term(), not {terms[label]!r:.60}.")
        if not terms[label].over and terms[label].local_to is None:
            terms[label] = replace(terms[label], over=(regularizer.over,))
    return terms


def set_up_for_new(regularizers: Mapping[str, Regularizer]) -> dict[str, Regularizer]:
    """Copies that are ready for new documents."""
    copies = {label: copy.copy(each) for label, each in regularizers.items()}
    for label, regularizer in copies.items():
        with _blaming(label), threadpool_limits(1):
            regularizer.set_up_for_new()
    return copies


def derive_each(
    regularizers: Mapping[str, Regularizer],
    rows: Rows,
    *,
    new: bool,
    libraries: ThreadpoolController | None = None,
    known: Mapping[str, Mapping[str, Any]] | None = None,
) -> dict[str, Mapping[str, Any]]:
    """By label, what each regularizer works out from the rows, unless that is `known`. It sees what earlier ones gave.

    `libraries` spares the search for the numerical libraries that are loaded, which takes milliseconds.
    """
    by_reader = dict(known or {})
    readers = {label: each for label, each in regularizers.items() if each.reads_rows() and label not in by_reader}
    for label, regularizer in _starters_first(readers):
        derived = merged(by_reader)
        read = regularizer.read_new if new else regularizer.read_training
        loaded = libraries or ThreadpoolController()
        # Libraries round differently on different numbers of threads, and the chain would follow.
        with _blaming(label), loaded.limit(limits=1), config_context(transform_output="default"):
            found = read(rows._replace(inputs={**rows.inputs, **derived}))
            if derived.keys() & found.keys():
                raise InputError("a model can have only one of its kind.")
        by_reader[label] = found
    return by_reader


def merged(by_reader: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The inputs that `derive_each` gave, by their own names."""
    return {name: value for found in by_reader.values() for name, value in found.items()}


def _starters_first(regularizers: Mapping[str, Regularizer]) -> list[tuple[str, Regularizer]]:
    return sorted(regularizers.items(), key=lambda item: not item[1].replaces_start)


@contextmanager
def _blaming(label: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"Regularizer {label}: {error}") from None
    except Exception as error:
        raise PluginError(f"The regularizer {label} failed: {describe_failure(error)}.") from error


def with_start(posterior: Posterior, regularizers: Mapping[str, Regularizer], seed: int) -> Posterior:
    """The posterior with the first labels that its regularizers ask for, unless it inherits them."""
    counts = posterior.counts.first_kind()
    if counts.inherited:
        return replace(posterior, start=inherited_labels(counts, counts.inherited.start, seed))
    for _, regularizer in _starters_first(regularizers):
        if type(regularizer).first_labels is not Regularizer.first_labels:
            start = posterior.start
            if start is None:
                start = np.random.default_rng(seed).integers(counts.n_components, size=counts.n_sites, dtype=np.uint16)
            with threadpool_limits(1):
                chosen = regularizer.first_labels(counts, start[: counts.n_sites])
            later_kinds = start[counts.n_sites :]
            posterior = replace(
                posterior, start=np.concatenate([chosen, later_kinds]) if len(later_kinds) else np.asarray(chosen)
            )
    return posterior


def reached(chain: Chain) -> dict[str, dict[str, float]]:
    """What `reached_` gives."""
    report = {}
    for label, term in chain.regularizers.items():
        strength = float(chain.strengths[label][0])
        report[label] = {"strength": strength}
        if term.measure:
            report[label]["mean"] = float(term.measure())
        if term.variance is not None:
            report[label]["variance"] = float(term.variance) / strength
        if label in chain.retuned:
            report[label]["retuned"] = float(chain.retuned[label][0])
    return report


def check_outcomes(chain: Chain, moved: list[float], report: Mapping[str, Mapping[str, float]]) -> None:
    """Refuse a mean that is out of reach. Warn of a regularizer that missed one, did nothing, or stopped the chain.

    `moved` is the share of the sites that moved in each sweep, and `report` is what `reached` gave.
    """
    pulls = {}
    for label, term in chain.regularizers.items():
        log_weights = chain.compiled[label].random_log_weights(_MOVES_TO_PROBE)
        pulls[label] = np.abs(log_weights).mean() * report[label]["strength"]
        if term.goal:
            # An edit or an update takes its means from the earlier model, and its user can't ask for others.
            may_refuse = chain.counts.inherited is None
            _check_goal(label, term.goal, report[label]["mean"], pulls[label], may_refuse)
        elif term.clamp is None and pulls[label] < _NEGLIGIBLE_LOG_WEIGHT and _rarely_charges(chain, label):
            _warn(f"{label} had no effect: it weighs next to nothing in the chain's moves. Tighten it, or drop it.")
    if pulls:
        _warn_if_frozen(max(pulls, key=pulls.__getitem__), chain, moved)


def _check_goal(label: str, goal: Goal, mean: float, pull: float, may_refuse: bool) -> None:
    if abs(mean - goal.mean) <= _tolerance(goal):
        return
    reach = _reach(mean, goal, pull)
    if reach is None:
        _warn(
            f"{label} was asked for a mean of {goal.mean:g} and reached {mean:.3g}. Raise n_sweeps, unless the data "
            "is so small that the mean varies this much from sweep to sweep."
        )
        return
    message = f"{label} was asked for a mean of {goal.mean:g}, which is out of reach. In this fit, {reach}."
    if may_refuse:
        raise InputError(f"The regularizer {message}")
    _warn(message)


def _tolerance(goal: Goal) -> float:
    if goal.tolerance is not None:
        return goal.tolerance
    return 0.1 * abs(goal.mean - goal.target) + 0.01 * abs(goal.mean) + 1e-3


def _reach(mean: float, goal: Goal, pull: float) -> str | None:
    """The means that can be had, if the chain has shown that the goal isn't among them."""
    distance = mean - goal.target
    wanted = goal.mean - goal.target
    if abs(distance) <= abs(wanted) and pull < _IDLE_LOG_WEIGHT:
        return f"it can draw the mean from {mean:.3g}, where the fit ends without it, towards {goal.target:g}"
    if distance * wanted < 0:
        side = "above" if distance > 0 else "below"
        return f"the mean stays {side} the target, {goal.target:g}: it can be drawn towards that, but not past it"
    if abs(distance) > abs(wanted) and pull > _FORBIDDING_LOG_WEIGHT:
        return f"it can draw the mean from where the fit ends without it as far as {mean:.3g}"
    return None


def _warn_if_frozen(strongest: str, chain: Chain, moved: list[float]) -> None:
    start = chain.schedule.regularizers_from
    free = moved[start // 2 : start]
    held = moved[chain.schedule.burn_in :]
    if not free or np.mean(free) * len(held) * chain.counts.n_sites <= _FEWEST_MOVES_TO_JUDGE:
        return
    if np.mean(held) < _FROZEN * np.mean(free):
        _warn(
            f"{strongest} froze the chain: {np.mean(held):.3%} of sites moved in a sweep, "
            f"against {np.mean(free):.0%} before it came on. Loosen it, or ask for the result with mean."
        )


def _rarely_charges(chain: Chain, label: str) -> bool:
    """A second, longer look, since a regularizer may act on a few sites only."""
    weights = chain.compiled[label].random_log_weights(min(20 * chain.counts.n_sites, 50_000))
    return bool(np.abs(weights).max() * chain.strengths[label][0] < 100 * _NEGLIGIBLE_LOG_WEIGHT)


def _warn(message: str) -> None:
    warnings.warn(f"The regularizer {message}", MmregWarning, stacklevel=6)

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pytest
from regularizers.statistics import gini

import mmreg
from mmreg.estimator.registry import Registry
from mmreg.plugins import Axis, Move, Term, check_plugin, uniform

BUILT_IN = {key: cls for key, cls in Registry.installed().packages.items() if cls == "mmreg"}
SETTINGS = {"seeds": {"components": {"first": [0], "second": [2]}, "boost": 3.0}, "aggregate": {"statistic": gini}}


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_every_built_in_passes(kind, name):
    coded = (
        {"X": np.eye(3, dtype=int)[[0, 1, 0, 2, 2]], "labels": ["a", "b", "a", "b", None]} if name == "labels" else {}
    )
    check_plugin(Registry.installed().find(kind, name)(**SETTINGS.get(name, {})), **coded)


class Squares(NamedTuple):
    docs: Axis
    squares: np.ndarray


def log_weight(state, site, old, new):
    doc = state.docs.groups[site]
    change = 2 * (state.docs.counts[doc, new] - state.docs.counts[doc, old] + 1)
    return math.sqrt(state.squares[doc] + change) - math.sqrt(state.squares[doc])


def update(state, site, old, new):
    doc = state.docs.groups[site]
    state.squares[doc] += 2 * (state.docs.counts[doc, new] - state.docs.counts[doc, old] - 1)


def log_density(state):
    total = 0.0
    for squares in state.squares:
        total += math.sqrt(squares)
    return total


def refresh(state):
    for doc in range(len(state.squares)):
        state.squares[doc] = 0
        for count in state.docs.counts[doc]:
            state.squares[doc] += count**2


class Peaked(mmreg.Regularizer):
    """Right, until `mistake` replaces a part of its term."""

    mistake: Any = None

    def term(self, counts):
        state = Squares(counts["doc"], np.zeros(len(counts["doc"].sizes)))
        functions = {"log_weight": log_weight, "update": update, "log_density": log_density, "refresh": refresh}
        return Term(state=state, **{**functions, "local_to": "doc", **self.mistake})


def backwards(state, site, old, new):
    return -log_weight(state, site, old, new)


def forgetful(state, site, old, new):
    pass


def by_site(state, site, old, new):
    return state.squares[site]


def accumulating(state):
    for doc in range(len(state.squares)):
        state.squares[doc] = abs(state.squares[doc]) + 9


def counting_again(state, site, old, new):
    update(state, site, old, new)
    state.docs.counts[state.docs.groups[site], new] += 1


def undefined(state, site, old, new):
    return math.log(-state.squares[0])


def allocates(state, site, old, new):
    return np.zeros(site + 1).sum()


@pytest.mark.parametrize(
    ("part", "mistake", "message"),
    [
        ("log_weight", backwards, "log_weight gives .* but log_density changes by"),
        ("update", forgetful, "update and refresh disagree"),
        ("log_weight", by_site, "reaches outside an array"),
        ("refresh", accumulating, "refresh gives another state when run twice"),
        ("update", counting_again, "writes to the counts"),
        ("log_weight", undefined, "log_weight is NaN"),
        ("log_weight", allocates, "creates an array"),
    ],
)
def test_a_mistake_in_a_term_is_named_with_its_line(part, mistake, message):
    with pytest.raises(mmreg.PluginError, match=message) as caught:
        check_plugin(Peaked(mistake={part: mistake}))
    first = mistake.__code__.co_firstlineno
    assert "peaked" in str(caught.value)
    assert any(f"{__file__}, line {line})" in str(caught.value) for line in (first, first + 1))


@pytest.mark.parametrize(("axis", "message"), [("word", "isn't local_to='word'"), ("docs", "the axes are: doc, word")])
def test_a_false_locality_is_caught(axis, message):
    with pytest.raises(mmreg.PluginError, match=message):
        check_plugin(Peaked(mistake={"local_to": axis}))


class Undeclared(mmreg.Aggregate):
    def term(self, counts):
        return replace(super().term(counts), scratch=())


@pytest.mark.parametrize(
    ("regularizer", "message"),
    [
        (Undeclared(gini), r"state\.row for the sites of more than one doc.* scratch"),
        (Peaked(mistake={"local_to": None, "tallies": ()}), r"state\.squares.* tallies"),
        (Peaked(mistake={"scratch": ("buffer",)}), "'buffer', but the state's fields are: docs, squares"),
    ],
    ids=["scratch", "tallies", "misspelt"],
)
def test_what_threads_would_trip_over_is_caught(regularizer, message):
    with pytest.raises(mmreg.PluginError, match=message):
        check_plugin(regularizer)


class BiasedDraw(mmreg.LDA):
    def posterior(self, data, counts, random):
        right = super().posterior(data, counts, random)
        biased = right.draw.state._replace(mixture=counts["doc"]._replace(prior=2 * counts["doc"].prior))
        return replace(right, draw=replace(right.draw, state=biased))


def towards_zero(state, index, stream, sites, labels):
    sites[0] = 0
    labels[0] = int(3 * uniform(stream, 0) ** 2)
    return 1, 0.0


class UncorrectedMove(mmreg.LDA):
    def posterior(self, data, counts, random):
        move = Move(state=0, n_proposals=1, most_sites=1, propose=towards_zero)
        return replace(super().posterior(data, counts, random), moves=[move])


@pytest.mark.parametrize(("model", "culprit"), [(BiasedDraw, "its Draw"), (UncorrectedMove, "its Moves")])
def test_a_sampler_with_another_posterior_is_caught(model, culprit):
    with pytest.raises(mmreg.PluginError, match=f"doesn't match the enumerated posterior .* {culprit}"):
        check_plugin(model(alpha=0.5, gamma=0.5))


def test_data_too_large_to_enumerate_is_refused():
    with pytest.raises(mmreg.InputError, match="40 sites are too many"):
        check_plugin(mmreg.WordEntropy(), np.full((2, 2), 10))

"""Plugins as an outsider would write them, on the public toolkit alone. Dask's workers import this module by name."""

from typing import NamedTuple

import numpy as np

import mmreg
from mmreg.plugins import (
    Axis,
    Column,
    GraphModel,
    Links,
    Posterior,
    Term,
    TopicModel,
    Vectors,
    emission_term,
    mixture_term,
    token_draw,
)


class Pulls(NamedTuple):
    rows: Axis
    pulls: np.ndarray  # (rows, K)


def log_weight(state, site, old, new):
    row = state.rows.groups[site]
    return state.pulls[row, new] - state.pulls[row, old]


def log_density(state):
    return (state.rows.counts * state.pulls).sum()


class Pull(mmreg.Regularizer):
    """Draws each document to the topics that its vector favours."""

    over = "doc"
    inputs = (Vectors("pulls"),)

    def term(self, counts):
        pulls = np.ascontiguousarray(counts.inputs["pulls"][:, : counts.n_components], float)
        state = Pulls(counts[self.over], pulls)
        return Term(state=state, log_weight=log_weight, log_density=log_density, local_to=self.over, ramp_from=None)


class NodePull(Pull):
    over = "node"


class Reader(mmreg.Regularizer):
    """Notes the inputs that each call of `term` got."""

    over = "doc"
    inputs = (Links("links", required=False), Column("codes", required=False))
    seen = []  # noqa: RUF012

    def term(self, counts):
        self.seen.append(dict(counts.inputs))
        return Term(state=0, local_to="doc")


class OwnPriors(TopicModel):
    """LDA in which each document brings its prior."""

    inputs = (Vectors("priors"),)

    def posterior(self, data, counts, random):
        alpha = np.exp(data.inputs["priors"][:, : counts.n_components])
        terms = {"mixture": mixture_term(counts, "doc", alpha), "emission": emission_term(counts, "word", 0.4)}
        return Posterior(counts=counts, terms=terms, draw=token_draw(counts, "doc", "word", tuple(terms)))

    partition = mmreg.LDA.partition


class Ends(GraphModel):
    """The least that a model of a graph can be: no blocks, and no scores for links."""

    def pairs(self, graph, held_out):
        return np.column_stack([graph.sources, graph.targets]), {}

    def posterior(self, data, counts, random):
        return Posterior(counts=counts, terms={"mixture": mixture_term(counts, "node", 0.1)})


@mmreg.hookimpl
def mmreg_models():
    return [OwnPriors, Ends]


@mmreg.hookimpl
def mmreg_regularizers():
    return [Pull, NodePull, Reader]

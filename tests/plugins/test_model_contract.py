"""Priors by group, kinds of site, and new documents, each against the enumerated posterior."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from engine.enumeration import Tiny, draws
from plugins.outsiders import OwnPriors, Pull, Pulls, log_density, log_weight
from scipy.special import gammaln, softmax

import mmreg
from mmreg.plugins import Grouping, Posterior, Term, TopicModel, check_plugin, emission_term, mixture_term, token_draw

X = np.array([[2, 1, 0], [0, 1, 2]])
LOG_PRIORS = np.array([[1.0, -1.0], [-2.0, 0.5]])


@pytest.mark.parametrize("sampler", ["fast", "gibbs"])
def test_a_prior_for_each_document(sampler):
    tiny = Tiny(X, 2)
    found = draws(OwnPriors(2, sampler=sampler), X, priors=LOG_PRIORS)
    assert tiny.distance(tiny.lda(np.exp(LOG_PRIORS), 0.4), found) < 1
    assert tiny.distance(tiny.lda(np.exp(LOG_PRIORS).mean(axis=0), 0.4), found) > 1


class WordPriors(TopicModel):
    GAMMA = np.array([[3.0, 0.2], [0.5, 0.5], [0.1, 1.0]])

    def posterior(self, data, counts, random):
        terms = {"mixture": mixture_term(counts, "doc", 0.5), "emission": emission_term(counts, "word", self.GAMMA)}
        return Posterior(counts=counts, terms=terms, draw=token_draw(counts, "doc", "word", tuple(terms)))


def test_a_prior_for_each_word():
    tiny = Tiny(X, 2)
    assert tiny.distance(tiny.lda(0.5, WordPriors.GAMMA), draws(WordPriors(2), X)) < 1
    check_plugin(WordPriors(2))


def test_new_documents_are_sampled_under_their_own_priors():
    model = OwnPriors(2, n_sweeps=20, n_inference_sweeps=20_000).fit(X, priors=LOG_PRIORS)
    alpha = np.exp([1.5, -1.0])
    words = [0, 2, 2]
    weights = []
    shares = []
    for topics in itertools.product(range(2), repeat=3):
        counts = np.bincount(topics, minlength=2) + alpha
        weights.append(gammaln(counts).sum() + np.log(model.components_[topics, words]).sum())
        shares.append(counts / counts.sum())
    found = model.transform([[1, 0, 2], [0, 0, 0]], priors=np.log([alpha, alpha]))
    np.testing.assert_allclose(found, [softmax(weights) @ shares, alpha / alpha.sum()], atol=0.005)


class Tagged(mmreg.LDA):
    """Each document has one more site, which only the doc axis covers."""

    inputs = ()

    def add_sites(self, data):
        docs = data.groupings["doc"].names
        return data.with_sites("tags", {"doc": Grouping(np.arange(len(docs)), docs)})


@pytest.mark.parametrize("settings", [{}, {"sampler": "gibbs"}, {"kernel": "sparse", "block_moves": True}], ids=str)
def test_an_axis_that_covers_only_some_sites(settings):
    tiny = Tiny(np.array([[2, 1, 1], [0, 1, 1]]), 2)  # its last column stands for the tags
    words = tiny.by_word[:, :2]
    emission = gammaln(words + 0.4).sum(axis=(1, 2)) - gammaln((words + 0.4).sum(axis=1)).sum(axis=1)
    model = Tagged(2, alpha=0.5, gamma=0.4, regularizers=[mmreg.WordEntropy(0.5)], block_every=1, **settings)
    found = draws(model, np.array([[2, 1], [0, 1]]))[:, [0, 1, 2, 4, 3, 5]]
    assert tiny.distance(tiny.mixture(0.5) + emission + tiny.low_entropy(words, 0.5), found) < 1


def test_several_kinds_take_seeds_and_say_that_they_use_one_thread():
    model = Tagged(2, n_sweeps=10, n_jobs=2, regularizers=[mmreg.Seeds({"first": [2]}, clamp=True)])
    with pytest.warns(mmreg.MmregWarning, match="one thread, since a grid takes only one kind of site"):
        model.fit(X)
    assert model.best_chain_.counts["word"][2].tolist() == [2, 0]
    assert model.best_chain_.counts["doc"].sum(axis=1).tolist() == [4, 4]


@pytest.mark.parametrize("plugin", [OwnPriors(), Pull()], ids=lambda plugin: plugin.name)
def test_check_plugin_makes_up_the_inputs(plugin):
    check_plugin(plugin)


def test_check_plugin_fails_a_term_that_was_never_exercised():
    with pytest.raises(mmreg.PluginError, match="pull was never exercised"):
        check_plugin(Pull(), pulls=np.ones((3, 3)))


class Captured(Pull):
    def term(self, counts):
        pulls = np.arange(9.0).reshape(3, 3) ** 2 / 9
        state = Pulls(counts["doc"], pulls[: len(counts["doc"].sizes)].copy())
        return Term(state=state, log_weight=log_weight, log_density=log_density, local_to="doc")


class Sharing(OwnPriors):
    def posterior(self, data, counts, random):
        right = super().posterior(data, counts, random)
        return replace(right, terms=right.terms | {"mixture": replace(right.terms["mixture"], local_to=None)})


@pytest.mark.parametrize(
    ("plugin", "message"),
    [(Captured(), "depend on its place in the batch"), (Sharing(), 'mixture of sharing must be local_to="doc"')],
)
def test_check_plugin_tries_new_documents(plugin, message):
    with pytest.raises(mmreg.PluginError, match=message):
        check_plugin(plugin)

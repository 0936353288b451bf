import copy
import math

import numpy as np
import pytest
from engine.enumeration import Tiny, draws

import mmreg
from mmreg.regularizers import entropy

X = np.array([[2, 1, 0], [0, 1, 2]])
Y = np.array([4.0, 1.5])
ALPHA = np.array([0.3, 0.7, 1.2])
GAMMA = 0.4
COEF = np.array([5.0, 1.0, 3.0])
NOISE = 0.6
WORD = 0.6
DOC = 0.4
TINY = Tiny(X, 3)


def regularizers(names):
    return [{"word": mmreg.WordEntropy(WORD), "doc": mmreg.DocEntropy(DOC)}[name] for name in names]


def log_density(tiny, names, alpha):
    counts = {"word": (tiny.by_word, WORD), "doc": (tiny.by_doc + alpha, DOC)}
    return tiny.lda(alpha, GAMMA) + sum(tiny.low_entropy(*counts[name]) for name in names)


def distance_from_posterior(supervised, names, sampler, block_moves):
    alpha = ALPHA if block_moves or supervised else 0.5
    model = mmreg.SLDA(response_variance=NOISE, fixed_coef=list(COEF)) if supervised else mmreg.LDA()
    model.set_params(n_components=3, alpha=alpha, gamma=GAMMA, regularizers=regularizers(names))
    model.set_params(sampler=sampler, block_moves=block_moves, block_every=1)
    exact = log_density(TINY, names, alpha) + (TINY.response(Y, alpha, COEF, NOISE) if supervised else 0)
    return TINY.distance(exact, draws(model, X, Y))


# Each composition of terms is compiled for each sampler. A fault in either regularizer shows when both are on.
@pytest.mark.parametrize("block_moves", [False, True], ids=["single", "blocks"])
@pytest.mark.parametrize("sampler", ["fast", "gibbs"])
@pytest.mark.parametrize("names", [(), ("word", "doc")], ids=["plain", "word+doc"])
@pytest.mark.parametrize("supervised", [False, True], ids=["lda", "slda"])
def test_visits_match_the_enumerated_posterior(supervised, names, sampler, block_moves):
    assert distance_from_posterior(supervised, names, sampler, block_moves) < 1


@pytest.mark.parametrize("name", ["word", "doc"])
def test_each_regularizer_alone_is_exact(name):
    assert distance_from_posterior(supervised=False, names=[name], sampler="fast", block_moves=False) < 1


@pytest.mark.parametrize("kernel", ["dense", "sparse"])
def test_a_kernel_of_several_vectors_is_exact(kernel):
    X = np.array([[1, 1], [1, 0]])
    alpha = np.linspace(0.02, 0.2, 37)
    tiny = Tiny(X, 37)
    names = ("word", "doc")
    model = mmreg.LDA(37, alpha=alpha, gamma=GAMMA, regularizers=regularizers(names), block_every=1)
    assert tiny.distance(log_density(tiny, names, alpha), draws(model.set_params(kernel=kernel), X, n_draws=15_000)) < 1


def test_the_kernel_for_many_topics_is_exact():
    # Below these, the two tokens hardly ever move.
    X = np.array([[2]])
    alpha = np.linspace(0.05, 0.6, 70)
    tiny = Tiny(X, 70)
    names = ("word", "doc")
    model = mmreg.LDA(70, alpha=alpha, gamma=GAMMA, regularizers=regularizers(names), block_moves=False)
    assert tiny.distance(log_density(tiny, names, alpha), draws(model, X, n_draws=15_000)) < 1


def test_the_comparison_catches_natural_logs_in_the_entropy(monkeypatch):
    nats = mmreg.Sum(entropy.entropy.each, lambda total, size: math.log(size) - math.log(2) * total / size)
    monkeypatch.setattr(entropy, "entropy", nats)
    model = mmreg.LDA(3, alpha=ALPHA, gamma=GAMMA, regularizers=regularizers(["word"]), block_moves=False)
    assert TINY.distance(log_density(TINY, ["word"], ALPHA), draws(model, X)) > 2


def test_states_hold_the_counts_and_log_joint_of_their_labels():
    names = ("word", "doc")
    model = mmreg.SLDA(3, alpha=ALPHA, gamma=GAMMA, response_variance=NOISE, fixed_coef=list(COEF))
    model.set_params(regularizers=regularizers(names), n_sweeps=60, burn_in=10)
    states = list(model.sample(X, Y))
    assert [state.burning_in for state in states] == [True] * 10 + [False] * 50
    rows = TINY.row([state.labels for state in states])
    np.testing.assert_array_equal([state.counts("doc") for state in states], TINY.by_doc[rows])
    np.testing.assert_array_equal([state.counts("word") for state in states], TINY.by_word[rows])
    exact = log_density(TINY, names, ALPHA) + TINY.response(Y, ALPHA, COEF, NOISE)
    offsets = [state.log_joint for state in states[10:]] - exact[rows[10:]]
    assert np.ptp(offsets) < 1e-4
    unregularized = log_density(TINY, (), ALPHA) + TINY.response(Y, ALPHA, COEF, NOISE)
    assert np.ptp(model.fit(X, Y).trace_["model_log_joint"] - unregularized[rows]) < 1e-4


@pytest.mark.parametrize("sampler", ["fast", "gibbs"])
def test_a_new_document_gets_its_enumerated_proportions(sampler):
    training = np.array([[9, 1, 0], [0, 8, 1], [1, 0, 7]])
    new = np.array([[2, 1, 2]])
    model = mmreg.LDA(3, alpha=ALPHA, gamma=GAMMA, regularizers=regularizers(["word", "doc"]), n_sweeps=30)
    model.set_params(sampler=sampler, n_inference_sweeps=800, block_every=1).fit(training)
    answers = []
    for model.seed_ in range(20):
        answers.append(copy.deepcopy(model).transform(new)[0])  # a model that has answered keeps its seed

    tiny = Tiny(new, 3)
    free = tiny.mixture(ALPHA) + np.log(model.components_)[tiny.labellings, tiny.words].sum(axis=1)
    shares = (tiny.by_doc[:, 0] + ALPHA) / (new.sum() + ALPHA.sum())

    def errors(log_density):
        exact = np.average(shares, axis=0, weights=np.exp(log_density))
        return np.abs(np.mean(answers, axis=0) - exact) / (np.std(answers, axis=0, ddof=1) / math.sqrt(len(answers)))

    assert errors(free + tiny.low_entropy(tiny.by_doc + ALPHA, DOC)).max() < 5
    assert errors(free).max() > 5, "the comparison must be able to see doc"

"""New documents drawn 16 abreast. That is for large batches, so these tests ask for it on small ones."""

import copy
import math

import numpy as np
import pytest
from scipy import sparse

import mmreg
from mmreg.engine import samplers
from mmreg.plugins import Counts, Grouping
from mmreg.terms import learnt_draw


def documents(n_documents, seed):
    """Of very different lengths. The first, the last and some others are empty."""
    random = np.random.default_rng(seed)
    rates = random.choice([0, 0.01, 0.1, 1], n_documents)
    rates[[0, -1]] = 0
    return sparse.csr_array(random.poisson(rates[:, None], (n_documents, 60)))


def both_ways(model, X, monkeypatch):
    alone = copy.deepcopy(model).transform(X)
    asked = []
    monkeypatch.setattr(learnt_draw, "suits_lanes", lambda *_: asked.append(1) or True)
    abreast = copy.deepcopy(model).transform(X)
    assert asked
    return alone, abreast


@pytest.mark.parametrize("n_documents", [7, 300])
@pytest.mark.parametrize(("n_components", "alpha"), [(1, 1.0), (3, 1e-6), (8, "auto"), (21, 1.0), (48, 0.1)])
@pytest.mark.filterwarnings("ignore:The regularizer doc had no effect")
def test_the_result_is_that_of_one_document_at_a_time(n_components, alpha, n_documents, monkeypatch):
    """The one-at-a-time kernel is the one that the enumerated posteriors check."""
    model = mmreg.LDA(n_components, alpha=alpha, regularizers=[mmreg.DocEntropy(2.0)], n_sweeps=20)
    model.fit(documents(200, seed=0))
    np.testing.assert_array_equal(*both_ways(model, documents(n_documents, seed=1), monkeypatch))


def test_a_close_call_is_left_to_the_dense_kernel(monkeypatch):
    """With a margin so wide that many draws are close calls. Compiled code takes the margin as it is now."""
    model = mmreg.LDA(5, regularizers=[mmreg.DocEntropy(2.0)], n_sweeps=20).fit(documents(200, seed=0))
    monkeypatch.setattr(learnt_draw, "_ROUNDING", 0.05)
    np.testing.assert_array_equal(*both_ways(model, documents(100, seed=1), monkeypatch))


@pytest.mark.parametrize(
    ("n_tokens", "n_docs", "n_components", "expected"),
    [(2**17, 1024, 48, True), (2**16, 1024, 48, False), (2**17, 1024, 49, False), (2**17, 8, 20, False)],
)
def test_lanes_are_for_large_batches_of_many_documents(n_tokens, n_docs, n_components, expected):
    docs = Grouping(np.arange(n_tokens) * n_docs // n_tokens, range(n_docs))
    counts = Counts({"doc": docs}, n_components)
    assert learnt_draw.suits_lanes(counts["doc"], np.zeros((10, n_components))) == expected


@pytest.mark.parametrize("accepts", [samplers.accepts, samplers.accepts_evenly])
def test_the_bounds_settle_a_move_as_the_exponential_would(accepts, monkeypatch):
    monkeypatch.setattr(samplers, "rarely", lambda: None)
    monkeypatch.setattr(samplers, "opaque", lambda value: value)
    random = np.random.default_rng(0)
    log_ratios = random.choice([-1, 1], 5000) * 10 ** random.uniform(-3, 1.5, 5000)
    near = np.exp(log_ratios) * (1 + random.choice([-1, 1], 5000) * 10 ** random.uniform(-9, 0, 5000))
    for log_ratio, uniform in zip(log_ratios.tolist(), near.clip(1e-20, 1 - 1e-12).tolist(), strict=True):
        assert accepts(log_ratio, uniform) == (uniform < math.exp(log_ratio))
    ends = [accepts(log_ratio, 0.5) for log_ratio in (-math.inf, 0.0, math.inf, math.nan)]
    assert ends == [False, True, True, False]

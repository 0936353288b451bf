import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import mmreg

ALPHA = np.array([0.1, 0.2, 0.3, 0.5])
GAMMA = 0.1
COEF = np.array([-2.0, 0.0, 1.0, 3.0])


@pytest.fixture(scope="module")
def planted():
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(500, GAMMA), 4)
    shares = random.dirichlet(ALPHA, 1500)
    return topics, random.multinomial(80, shares @ topics), random.normal(shares @ COEF, 0.3)


def matched(topics, model):
    """The model's topic for each planted one, and the total variation between them."""
    distances = np.abs(topics[:, None] - model.components_).sum(axis=2) / 2
    rows, order = linear_sum_assignment(distances)
    return order, distances[rows, order]


def test_planted_topics_and_priors_are_learnt(planted):
    topics, X, _ = planted
    model = mmreg.LDA(4, alpha="auto", gamma="auto").fit(X)
    order, distances = matched(topics, model)
    assert distances.max() < 0.06  # the rarest topic's 11,000 tokens alone put it 0.04 from the truth
    # About four standard errors, for 1,500 documents and for 4 × 500 word probabilities.
    np.testing.assert_allclose(model.alpha_[order], ALPHA, rtol=0.17)
    assert model.gamma_ == pytest.approx(GAMMA, rel=0.17)


def test_a_tight_doc_does_not_collapse_the_learnt_prior(planted):
    model = mmreg.LDA(4, alpha="auto", regularizers=[mmreg.DocEntropy(0.05)]).fit(planted[1])
    assert model.alpha_.sum() == pytest.approx(ALPHA.sum(), rel=0.15)


@pytest.mark.parametrize("regularizers", [[], [mmreg.WordEntropy(), mmreg.DocEntropy()]], ids=["none", "both"])
def test_planted_coefficients_are_recovered(planted, regularizers):
    topics, X, y = planted
    model = mmreg.SLDA(4, alpha=0.3, gamma=GAMMA, response_variance=0.09, regularizers=regularizers).fit(X, y)
    order, distances = matched(topics, model)
    assert distances.max() < 0.1
    np.testing.assert_allclose(model.coef_[order], COEF, atol=0.25)

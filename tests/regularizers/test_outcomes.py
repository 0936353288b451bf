"""What a run reaches, and what it says about that, on the generated reviews."""

import networkx as nx
import numpy as np
import pytest
from engine.enumeration import Tiny, draws

import mmreg
from mmreg.data.demo import generate_reviews

pytestmark = pytest.mark.filterwarnings("error::mmreg.MmregWarning")


@pytest.fixture(scope="module")
def fit():
    tokenizer = mmreg.Tokenizer()
    X = tokenizer.fit_transform(generate_reviews(1000)["text"])

    def fit(*regularizers, **settings):
        model = mmreg.LDA(10, alpha=0.3, gamma=0.1, regularizers=regularizers, trace_every=0).set_params(**settings)
        return model.fit(X, vocabulary=tokenizer.vocabulary_)

    return fit


@pytest.mark.parametrize("priors", [{}, {"alpha": "auto", "gamma": "auto"}, {"alpha": 1.0, "gamma": 1.0}])
def test_the_paper_s_strengths_are_reported_without_a_warning(fit, priors):
    held = fit(mmreg.WordEntropy(), mmreg.DocEntropy(), **priors)
    assert held.reached_["doc"] == pytest.approx({"strength": 1, "variance": 0.2, "mean": held.entropy_["doc"]})


@pytest.mark.parametrize("mean", [1.0, 0.5])
def test_a_mean_is_reached_and_then_the_strength_is_frozen(mean):
    """On topics that overlap, as real ones do. The generated reviews' own words dictate their entropy."""
    random = np.random.default_rng(0)
    snapshots = []
    X = random.multinomial(30, random.dirichlet(np.full(10, 0.3), 1000) @ random.dirichlet(np.ones(300), 10))
    model = mmreg.LDA(10, alpha=0.3, gamma=0.1, regularizers=[mmreg.DocEntropy(mean=mean)])
    model.fit(X, callback=lambda progress: snapshots.append(progress.snapshot()))
    assert model.entropy_["doc"] == pytest.approx(mean, rel=0.1)  # as the manual promises
    strengths = [next(v for k, v in snapshot.items() if "strength" in k).item() for snapshot in snapshots[-110:]]
    assert len(set(strengths[:10])) > 1
    assert set(strengths[9:]) == {model.reached_["doc"]["strength"]}


@pytest.mark.parametrize("mean", [3.0, -0.5])
def test_an_unreachable_mean_is_said_so(fit, mean):
    with pytest.warns(mmreg.MmregWarning, match=f"doc was asked for a mean of {mean:g} .* It is out of reach"):
        fit(mmreg.DocEntropy(mean=mean))


@pytest.mark.parametrize(
    "regularizer",
    [mmreg.WordEntropy(1000), mmreg.Aggregate(mmreg.regularizers.entropy.entropy, target=10, side="above")],
    ids=["loose", "satisfied"],
)
def test_no_effect_is_said_so(fit, regularizer):
    with pytest.warns(mmreg.MmregWarning, match=f"{regularizer.label()} had no effect"):
        fit(regularizer, n_sweeps=60)


def test_a_frozen_chain_is_said_so(fit):
    with pytest.warns(mmreg.MmregWarning, match="word froze the chain"):
        fit(mmreg.WordEntropy(1e-6), mmreg.DocEntropy())


def test_balance_evens_the_sizes(fit):
    free, even = (model.best_chain_.counts["doc"].sum(axis=0) for model in (fit(), fit(mmreg.Balance())))
    assert even.std() < free.std() / 2


@pytest.mark.parametrize("clamp", [False, True])
def test_seeds_gather_their_themes_in_the_named_topics(fit, clamp):
    seeds = mmreg.Seeds({"power": ["Battery"], "post": ["delivery", "zeppelin"]}, clamp=clamp)
    with pytest.warns(mmreg.MmregWarning, match="skipped: zeppelin"):
        model = fit(seeds)
    best = dict(zip(model.vocabulary_, model.components_.argmax(axis=0), strict=True))
    assert [best[word] for word in ("battery", "charge", "delivery", "shipping")] == [0, 0, 1, 1]
    assert model.reached_["seeds"]["mean"] >= (1 if clamp else 0.95)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_seeds_name_the_communities_of_a_model_with_its_own_start(order):
    seeds = mmreg.Seeds({f"clique {clique}": [8 * clique + 3] for clique in order})
    model = mmreg.SparseMMSB(3, regularizers=[seeds], n_sweeps=60).fit(nx.ring_of_cliques(3, 8))
    np.testing.assert_array_equal(model.memberships_.argmax(axis=1), np.repeat(np.argsort(order), 8))


@pytest.mark.parametrize("clamp", [False, True])
def test_seeds_are_exact(clamp):
    X = np.array([[2, 1, 0], [0, 1, 2]])
    seeds = mmreg.Seeds({"a": [0], "b": [0, 2]}, boost=3.0, clamp=clamp)
    tiny = Tiny(X, 3)
    n_placed = tiny.by_word[:, [0, 0, 2], [0, 1, 1]].sum(axis=1)
    exact = tiny.lda(0.5, 0.4) + np.where(clamp & (n_placed < 4), -np.inf, n_placed * np.log(3))
    assert tiny.distance(exact, draws(mmreg.LDA(3, alpha=0.5, gamma=0.4, regularizers=[seeds]), X)) < 1


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ({"power": "battery"}, "components must be like"),
        ({"air": ["zeppelin"]}, "none of the seeds of 'air' is a word"),
        ({n: ["battery"] for n in range(11)}, "11 lists of seeds, but n_components is 10"),
    ],
)
def test_bad_seeds_are_explained(fit, components, message):
    with pytest.raises(mmreg.InputError, match=message):
        fit(mmreg.Seeds(components))

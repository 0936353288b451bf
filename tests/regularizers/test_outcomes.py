"""What a run reaches, and what it says about that, on the generated reviews."""

import re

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


def overlapping(n_documents, length):
    """Documents of topics that overlap, as real ones do. The generated reviews' own words dictate their entropy."""
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.full(10, 0.3), n_documents)
    return random.multinomial(length, shares @ random.dirichlet(np.ones(300), 10))


def asking_for(mean, **settings):
    return mmreg.LDA(10, alpha=0.3, gamma=0.1, regularizers=[mmreg.DocEntropy(mean=mean)], **settings)


def with_snapshots(model, X):
    snapshots = {}
    model.fit(X, callback=lambda progress: snapshots.update({progress.sweep: progress.snapshot()}))
    return snapshots


@pytest.mark.parametrize(("shape", "mean"), [((1000, 30), 1.0), ((1000, 30), 0.5), ((150, 600), 1.5)])
def test_a_mean_is_reached_and_each_retuning_is_counted(shape, mean):
    model = asking_for(mean)
    snapshots = with_snapshots(model, overlapping(*shape))
    assert model.entropy_["doc"] == pytest.approx(mean, abs=0.05)
    strengths = [snapshots[sweep]["chain0/strength/doc"].item() for sweep in range(200, 301)]
    assert np.count_nonzero(np.diff(strengths)) == model.reached_["doc"]["retuned"]
    assert strengths[-1] == model.reached_["doc"]["strength"]


def test_the_strength_stays_fixed_while_the_mean_holds():
    model = asking_for(1.0, burn_in=280).fit(overlapping(3000, 10))
    assert model.reached_["doc"]["retuned"] == 0


def test_a_snapshot_resumes_its_tuning_and_an_older_one_that_has_drifted_is_brought_back():
    X = overlapping(150, 600)
    whole = asking_for(1.5)
    snapshot = with_snapshots(whole, X)[230]
    assert asking_for(1.5).fit(X, resume=snapshot).reached_ == whole.reached_
    older = {key: value for key, value in snapshot.items() if "retuned" not in key}
    older["chain0/strength/doc"] = 1.5 * older["chain0/strength/doc"]
    assert asking_for(1.5).fit(X, resume=older).entropy_["doc"] == pytest.approx(1.5, abs=0.05)


def test_a_mean_above_the_unregularized_one_is_refused_with_the_range(fit):
    with pytest.raises(mmreg.InputError, match="doc was asked for a mean of 3, which is out of reach") as refusal:
        fit(mmreg.DocEntropy(mean=3.0))
    highest = float(re.search(r"from ([\d.]+), where the fit ends without it, towards 0", str(refusal.value))[1])
    assert highest == pytest.approx(fit().entropy_["doc"], abs=0.1)


def test_a_negative_entropy_is_refused(fit):
    with pytest.raises(mmreg.InputError, match="mean can be from 0 bits up to"):
        fit(mmreg.DocEntropy(mean=-0.5))


def test_a_run_too_short_to_reach_its_mean_says_so(fit):
    with pytest.warns(mmreg.MmregWarning, match="doc was asked for a mean of 0.1 .* Raise n_sweeps"):
        fit(mmreg.DocEntropy(mean=0.1), n_sweeps=10)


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

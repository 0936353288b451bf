"""The model dmr, and `estimate_effects` of any topic model."""

import numpy as np
import pandas as pd
import pytest
from engine.enumeration import Tiny, draws
from scipy import optimize, sparse, stats
from sklearn.base import clone

import mmreg
from mmreg.evaluation.matching import match_topics
from mmreg.models.dmr import _likelier

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"side": RANDOM.choice(["a", "b"], 400), "day": RANDOM.integers(100, size=400)})
TOPICS = RANDOM.dirichlet(np.full(60, 0.2), 3)
EFFECT = np.array([0.3, -0.3, 0])
MEANS = np.array([0.2, 0.5, 0.3]) + np.outer(FRAME["side"] == "b", EFFECT)
X = sparse.csr_array(RANDOM.multinomial(8, np.array([RANDOM.dirichlet(mean) for mean in MEANS]) @ TOPICS))
FORMULA = "side + bs(day, df=3)"


@pytest.fixture(scope="module")
def dmr():
    return mmreg.DMR(3, formula=FORMULA, n_sweeps=100).fit(X, covariates=FRAME)


def side(model, **options):
    table = model.estimate_effects(FORMULA, FRAME, **options).query("term == 'side[T.b]'").set_index("topic")
    return table.loc[match_topics(TOPICS, model.components_)[0]]


def test_given_its_coefficients_dmr_matches_enumeration():
    counts = np.array([[2, 1, 0], [0, 1, 2]])
    x = np.array([0.5, 2.0])
    coef = np.array([[1.5, -1.0], [-1.5, 0.7]])
    model = mmreg.DMR(2, gamma=0.4, fixed_coef=coef)
    tiny = Tiny(counts, 2)
    with pytest.warns(mmreg.MmregWarning, match="too many for 2 rows"):
        found = draws(model, counts, covariates={"x": x})
    alpha = np.exp(coef[0] + np.outer(x, coef[1]))
    assert tiny.distance(tiny.lda(alpha, 0.4), found) < 1
    assert tiny.distance(tiny.lda(alpha.mean(axis=0), 0.4), found) > 1


def test_learning_climbs_to_the_maximum_of_the_evidence():
    random = np.random.default_rng(1)
    design = np.c_[np.ones(50), random.normal(size=50)]
    counts = np.array([random.multinomial(9, random.dirichlet(np.exp([x, -x]))) for x in design[:, 1]])

    def loss(flat):
        evidence = stats.dirichlet_multinomial.logpmf(counts, np.exp(design @ flat.reshape(2, 2)), 9).sum()
        return -evidence - stats.norm.logpdf(flat[2:] * np.ptp(design[:, 1]), scale=2).sum()

    coef = np.zeros((2, 2))
    for _ in range(5):
        coef = _likelier(coef, design, counts, 2, True)
    np.testing.assert_allclose(coef.ravel(), optimize.minimize(loss, np.zeros(4)).x, atol=1e-3)


def test_new_documents_bring_their_own_covariates(dmr, tmp_path):
    dmr.save(tmp_path / "dmr.npz")
    loaded = mmreg.load(tmp_path / "dmr.npz")
    empty = np.zeros((400, 60), int)
    priors = dmr.alpha_ / dmr.alpha_.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(loaded.transform(empty, covariates=FRAME), priors)
    np.testing.assert_array_equal(
        loaded.transform(X[[7]], covariates=FRAME[7:8]), dmr.transform(X, covariates=FRAME)[7:8]
    )
    with pytest.warns(mmreg.MmregWarning, match="2 of 3 rows.*unseen category in 1.*average document"):
        found = dmr.transform(empty[:3], covariates={"side": ["c", None, "a"], "day": [1, 2, 5000]})
    average = np.exp(np.log(dmr.alpha_).mean(axis=0))
    np.testing.assert_allclose(found[:2], [average / average.sum()] * 2)
    with pytest.raises(mmreg.InputError, match="needs covariates"):
        dmr.transform(X)


def test_a_saved_formula_runs_no_code(dmr, tmp_path):
    formula = f"I(day.to_csv('{tmp_path / 'made'}'))"
    for change in {"formula": formula}, {"design_": dmr.design_ | {"formula": formula}}:
        changed = clone(dmr)
        changed.__setstate__(dmr.__getstate__() | change | {"_fitted_settings": {}})
        changed.save(tmp_path / "dmr.npz")
        with pytest.raises(mmreg.InputError, match="A formula can't have"):
            mmreg.load(tmp_path / "dmr.npz").transform(X, covariates=FRAME)
    assert not (tmp_path / "made").exists()


def test_resuming_and_threads_change_nothing(dmr):
    snapshots = []
    model = clone(dmr).set_params(n_sweeps=40, partitions=2)
    whole = clone(model).fit(X, covariates=FRAME, callback=lambda now: snapshots.append(now.snapshot()))
    resumed = model.set_params(n_jobs=2).fit(X, covariates=FRAME, resume=snapshots[9])
    assert whole.coef_.loc["side[T.b]"].abs().min() > 0
    np.testing.assert_array_equal(resumed.doc_topics_, whole.doc_topics_)


def test_a_planted_effect_is_found_at_its_size_in_short_documents(dmr):
    lda = mmreg.LDA(3).fit(X)
    for model, method in (lda, "unshrunk shares"), (dmr, "unshrunk shares, cross-fitted in 5 folds"):
        found = side(model)
        assert (abs(found["estimate"] - EFFECT) < 3 * found["std_error"]).all()
        assert (found["differs"].tolist(), {found["method"][0].split(";")[0]}) == ([True, True, False], {method})
    assert "not cross-fitted" in side(dmr, cross_fit=0)["method"].iloc[0]


def test_a_loaded_model_needs_its_documents_again(dmr, tmp_path):
    dmr.save(tmp_path / "dmr.npz")
    loaded = mmreg.load(tmp_path / "dmr.npz")
    pd.testing.assert_frame_equal(side(loaded, X=X), side(dmr))
    for options, message in ({}, "has none"), ({"X": X[:399]}, "that the model was last fitted on"):
        with pytest.raises(mmreg.InputError, match=message):
            side(loaded, **options)


def test_labels_that_mean_nothing_have_no_effect_once_cross_fitted():
    random = np.random.default_rng(0)
    noise = random.multinomial(6, np.full(200, 0.005), 150)
    frame = pd.DataFrame({"x": np.arange(150) % 2})
    model = mmreg.LDA(2, regularizers=[mmreg.Labels()], n_sweeps=20).fit(noise, labels=frame["x"])
    with pytest.warns(mmreg.MmregWarning, match="came back only loosely"):
        naive, honest = (model.estimate_effects("x", frame, cross_fit=n).query("term == 'x'") for n in (0, "auto"))
    assert naive["p_value"].max() < 1e-10
    assert honest["p_value"].min() > 0.001


def test_rows_left_out_are_counted(dmr):
    frame = FRAME.assign(day=FRAME["day"].mask(FRAME.index < 7), author=[None, *range(399)])
    with pytest.warns(
        mmreg.MmregWarning, match="1 rows with nothing to cluster by|6 of 399 rows.*'day' is missing"
    ) as caught:
        dmr.estimate_effects("day", frame, cluster_by="author", cross_fit=0)
    assert len(caught) == 2
    with pytest.raises(mmreg.InputError, match="has 5 rows, but there are 400"):
        dmr.estimate_effects("day", frame[:5])


@pytest.mark.filterwarnings("ignore:.*came back only loosely")
def test_the_treatment_raises_the_topic_of_jobs_in_gadarian(data_folder):
    frame = pd.read_csv(data_folder / "corpora/gadarian.csv")
    model = mmreg.DMR(3, formula="treatment + pid_rep").fit(frame["text"], covariates=frame)
    jobs = model.components_[:, list(model.vocabulary_).index("jobs")].argmax()
    with pytest.warns(mmreg.MmregWarning, match="no known word"):
        table = model.estimate_effects("treatment + pid_rep", frame).query(f"topic == {jobs}").set_index("term")
    assert table["lower"]["treatment"] > 0.1
    assert table["estimate"]["pid_rep"] > 0


def test_contrasts_have_the_baseline_that_the_formula_names(dmr):
    formula = "C(side, contr.treatment('b'))"
    options = {"table": "contrasts", "cross_fit": 0}
    turned, plain = (dmr.estimate_effects(each, FRAME, **options) for each in (formula, "side"))
    assert set(turned["term"]) == {"side: a vs b"}
    np.testing.assert_allclose(turned["estimate"], -plain["estimate"])


def test_every_column_of_an_array_is_a_covariate():
    model = mmreg.DMR(3, n_sweeps=6).fit(X, covariates=np.column_stack([FRAME["day"], FRAME["side"] == "b"]))
    assert model.coef_.index.tolist() == ["Intercept", "x0", "x1"]
    assert model.coef_.loc["x1"].all()


def test_durations_count_in_days(dmr):
    waits = FRAME.assign(day=pd.to_timedelta(FRAME["day"] * 24, "h"))
    pd.testing.assert_frame_equal(*(dmr.estimate_effects("day", each, cross_fit=0) for each in (waits, FRAME)))


def test_what_would_do_nothing_is_said(dmr):
    with pytest.raises(mmreg.InputError, match="Nothing reads clusters"):
        dmr.estimate_effects("side", FRAME, X=X, clusters="day")
    with pytest.raises(mmreg.InputError, match="written as text"):
        dmr.estimate_effects("day", FRAME.astype(str))
    with pytest.warns(mmreg.MmregWarning, match="has no curves"):
        dmr.estimate_effects("side", FRAME, table="curves", cross_fit=0)
    with pytest.raises(mmreg.InputError, match="coef_sd is for learning"):
        mmreg.DMR(1, coef_sd=2, fixed_coef=[[0], [0]]).fit(X, covariates=FRAME[["day"]])
    with pytest.warns(mmreg.MmregWarning, match="burn_in of at least 2"):
        assert not mmreg.DMR(3, n_sweeps=5, burn_in=1).fit(X, covariates=FRAME).coef_.iloc[1:].any(axis=None)
    assert mmreg.DMR(3, n_sweeps=5, burn_in=2).fit(X, covariates=FRAME).coef_.iloc[1:].all(axis=None)

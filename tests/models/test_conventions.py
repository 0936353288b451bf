"""What users of scikit-learn expect, and settings that must not be ignored."""

import numpy as np
import psutil
import pytest
import sklearn
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

import mmreg
from mmreg.data.demo import generate_reviews
from mmreg.estimator import memory

REVIEWS = generate_reviews(120)
TEXTS = REVIEWS["text"].tolist()
LIKED = (REVIEWS["label"] > 3).to_numpy()


def lda(**settings):
    return mmreg.LDA(3, n_sweeps=10, **settings)


@pytest.mark.parametrize("regularizers", [[], [mmreg.Neighbors()]], ids=len)
def test_pandas_output_changes_only_the_container(regularizers):
    plain = lda(regularizers=regularizers).fit_transform(TEXTS)
    with sklearn.config_context(transform_output="pandas"):
        table = (model := lda(regularizers=regularizers)).fit_transform(TEXTS)
    assert table.columns.tolist() == model.topic_names_
    np.testing.assert_array_equal(table, plain)
    assert make_pipeline(mmreg.Tokenizer(), lda()).set_output(transform="pandas").fit_transform(TEXTS).shape == (120, 3)


@pytest.mark.parametrize("y", [LIKED, LIKED.astype(int), np.where(LIKED, "good", "bad")], ids=lambda y: y.dtype.kind)
def test_two_classes_can_be_scored_by_auc(y):
    model = mmreg.SLDA(4, n_sweeps=60, response_variance=0.05)
    assert cross_val_score(model, TEXTS, y, cv=2, scoring="roc_auc", error_score="raise").min() > 0.6
    assert cross_val_predict(model, TEXTS, y, cv=2, method="predict_proba").shape == (120, 2)


def test_two_numbers_stay_a_regression_unless_they_are_called_classes():
    model = mmreg.SLDA(4, n_sweeps=20, response_variance=0.05).fit(TEXTS, y := np.where(LIKED, 5, 1))
    assert sklearn.base.is_regressor(model)
    assert model.score(TEXTS, y) == pytest.approx(sklearn.metrics.r2_score(y, model.predict(TEXTS)))
    np.testing.assert_array_equal(model.decision_function(TEXTS) > 0, model.predict_proba(TEXTS).argmax(axis=1))
    assert sklearn.base.is_classifier(model.set_params(target_type="classes").fit(TEXTS, y))


def test_no_n_jobs_is_one_thread():
    np.testing.assert_array_equal(lda(n_jobs=None).fit(TEXTS).components_, lda().fit(TEXTS).components_)


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_generator_gives_the_seed(generator, tmp_path):
    first, again, other = (lda(random_state=generator(seed)).fit(TEXTS) for seed in (1, 1, 2))
    assert first.seed_ == again.seed_ != other.seed_
    first.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(mmreg.load(tmp_path / "model.npz").fit(TEXTS).components_, first.components_)


def test_weights_are_refused_with_advice():
    with pytest.raises(mmreg.InputError, match=r"sample_weight .* Repeat rows"):
        lda().fit(TEXTS, sample_weight=np.ones(120))


def test_tokenizer_settings_on_counts_are_reported():
    with pytest.warns(mmreg.MmregWarning, match="tokenizer's stop_words, min_df did nothing"):
        lda(tokenizer=mmreg.Tokenizer(min_df=5, stop_words=["a"])).fit(np.ones((5, 4), int))


def scaled(factor):
    return lambda counts: factor * counts.max()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("lda.alpha", lambda n: {"alpha": [n, 1, 1]}),
        ("seeds.components", lambda n: {"regularizers": [mmreg.Seeds({"a": ["battery", "price"][:n]})]}),
        (
            "doc_aggregate.statistic",
            lambda n: {"regularizers": [mmreg.Aggregate(scaled(n), variance=50)], "block_moves": False},
        ),
    ],
)
def test_resuming_compares_every_setting(name, make):
    snapshots = []
    whole = lda(**make(1)).fit(TEXTS, callback=lambda now: snapshots.append(now.snapshot()))
    np.testing.assert_array_equal(lda(**make(1)).fit(TEXTS, resume=snapshots[5]).components_, whole.components_)
    with pytest.raises(mmreg.InputError, match=rf"different settings \({name}\)"):
        lda(**make(2)).fit(TEXTS, resume=snapshots[5])


@pytest.mark.parametrize(
    ("listed", "group", "names"),
    [
        ("0::/jobs/ours", "jobs", ("memory.max", "memory.current", "inactive_file")),
        ("4:memory:/docker/abc", "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_a_container_s_limit_counts(tmp_path, monkeypatch, listed, group, names):
    (tmp_path / "own").write_text(f"{listed}\n")
    (folder := tmp_path / group).mkdir()
    for name, text in {names[0]: "1000\n", names[1]: "700\n", "memory.stat": f"anon 500\n{names[2]} 200\n"}.items():
        (folder / name).write_text(text)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_ALL_GROUPS", tmp_path)
    memory.require_memory(500)
    with pytest.raises(mmreg.InputError, match="free in this container"):
        memory.require_memory(501)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="this system has no ulimit -v")
def test_slda_s_square_matrix_is_refused_under_ulimit():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 2**29, before[1]))
    try:
        with pytest.raises(mmreg.InputError, match="free under ulimit -v"):
            mmreg.SLDA(8000).fit(np.ones((10, 4), int), range(10))
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)

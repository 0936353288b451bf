"""n_components="auto", on data whose number of themes or communities is known."""

import io
import pickle

import numpy as np
import pytest
from sklearn.base import clone

import mmreg
from mmreg.errors import InputError

N_THEMES = 6
QUICK = {"n_sweeps": 20}


def planted(n_documents=240, n_themes=N_THEMES, seed=0):
    """Short texts, each of one theme, and vectors that say the same."""
    random = np.random.default_rng(seed)
    themes = np.arange(n_documents) % n_themes
    texts = [" ".join(f"{chr(97 + theme)}word{chr(97 + w)}" for w in random.integers(15, size=7)) for theme in themes]
    vectors = random.normal(size=(n_themes, 24))[themes] + 0.5 * random.normal(size=(n_documents, 24))
    return texts, vectors


def planted_graph(n_communities=4, size=15):
    random = np.random.default_rng(0)
    own = np.repeat(np.arange(n_communities), size)
    chances = np.where(own[:, None] == own, 0.7, 0.02)
    upper = np.triu(random.random(chances.shape) < chances, 1)
    return (upper | upper.T).astype(int)


TEXTS, VECTORS = planted()


@pytest.fixture(scope="module")
def fitted():
    return mmreg.LDA("auto", **QUICK).fit(TEXTS)


@pytest.mark.parametrize("source", ["plain", "words", "vectors"])
def test_the_chain_is_that_of_a_fit_with_the_chosen_size_given(source):
    regularizers = [] if source == "plain" else [mmreg.Neighbors()]
    inputs = {"embeddings": VECTORS} if source == "vectors" else {}
    chosen = mmreg.LDA("auto", regularizers=regularizers, **QUICK).fit(iter(TEXTS), **inputs)
    given = mmreg.LDA(N_THEMES, regularizers=regularizers, **QUICK).fit(TEXTS, **inputs)
    assert chosen.n_components == "auto"
    assert chosen.n_components_ == given.n_components_ == N_THEMES
    assert chosen.digest_ == given.digest_
    assert given.choice_ is None
    np.testing.assert_array_equal(chosen.transform(TEXTS, **inputs), given.transform(TEXTS, **inputs))


def test_the_record_is_saved_and_a_refit_chooses_again(fitted):
    file = io.BytesIO()
    fitted.save(file)
    file.seek(0)
    for twin in (mmreg.load(file), pickle.loads(pickle.dumps(fitted))):
        assert twin.choice_ == fitted.choice_
        assert twin.choice_.table().query("chosen")["n_components"].tolist() == [N_THEMES]
        assert twin.fit(planted(n_themes=3)[0]).n_components_ == 3


def test_edits_and_updates_have_their_own_size(fitted):
    merged = fitted.merge_topics([0, 1])
    assert (merged.n_components_, merged.choice_) == (N_THEMES - 1, None)
    assert merged.transform(TEXTS[:2]).shape == (2, N_THEMES - 1)
    assert fitted.split_topic(0, TEXTS).n_components_ == N_THEMES + 1
    assert fitted.update(TEXTS, n_new_components=2).n_components_ == N_THEMES + 2


def test_an_interrupted_fit_resumes(fitted):
    snapshots = []

    def stop(progress):
        if progress.sweep == 8:
            snapshots.append(progress.snapshot())
            raise KeyboardInterrupt

    model = clone(fitted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(TEXTS, callback=stop)
    assert (model.n_components, model.choice_) == ("auto", None)
    assert model.fit(TEXTS, resume=snapshots[0]).digest_ == fitted.digest_


def test_there_is_a_topic_for_each_class():
    labels = [f"class {row % 9}" if row < 36 else None for row in range(len(TEXTS))]
    model = mmreg.LDA("auto", regularizers=[mmreg.Labels(), mmreg.Neighbors()], **QUICK).fit(TEXTS, labels=labels)
    assert model.n_components_ >= 9


def test_a_network_gets_its_number_of_communities():
    assert mmreg.SparseMMSB("auto", **QUICK).fit(planted_graph()).memberships_.shape == (60, 4)


@pytest.mark.parametrize("model", [mmreg.LDA("auto", alpha=[1, 2]), mmreg.SLDA("auto", fixed_coef=[1, 2])])
def test_a_setting_for_each_topic_needs_their_number(model):
    with pytest.raises(InputError, match="auto"):
        model.fit(TEXTS, np.arange(len(TEXTS)))

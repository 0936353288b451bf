"""n_components="auto", on data whose number of themes or communities is known."""

import io
import pickle
import warnings

import networkx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

import mmreg
from mmreg.errors import InputError, MmregWarning
from mmreg.graphs import size
from mmreg.structure import centres, clustering, rank, scales, sizes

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
    with pytest.raises(InputError, match="n_components can't be"):
        model.fit(TEXTS, np.arange(len(TEXTS)))


def drawn_from_lda(n_topics, n_documents=400, length=80):
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(500, 0.05), n_topics)
    shares = random.dirichlet(np.full(n_topics, 0.3), n_documents)
    return sparse.csr_array(random.poisson(length * shares @ topics))


@pytest.mark.parametrize("n_topics", [2, 5, 20])
def test_long_mixed_documents_get_the_number_of_topics_that_drew_them(n_topics):
    assert sizes.of_documents(drawn_from_lda(n_topics), None, 1, 0).n_components == n_topics


def test_many_faint_topics_arent_taken_for_two():
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(2000, 0.05), 50)
    counts = sparse.csr_array(random.poisson(20 * random.dirichlet(np.full(50, 0.1), 2000) @ topics))
    assert 25 <= sizes.of_documents(counts, None, 1, 0).n_components <= 100


@pytest.mark.parametrize(("n_documents", "length"), [(60, 60), (200, 6), (500, 8)])
def test_words_drawn_at_random_have_no_themes(n_documents, length):
    with pytest.warns(MmregWarning, match="no themes"):
        model = mmreg.LDA("auto", **QUICK).fit(drawn_from_lda(1, n_documents, length))
    assert (model.n_components_, model.choice_.has_structure) == (1, False)


def test_shuffling_finds_nothing_in_random_words_however_unequal_the_texts_and_the_words():
    random = np.random.default_rng(0)
    rates = 1 / np.arange(1, 801)
    excesses = []
    for _ in range(12):
        lengths = np.ceil(random.lognormal(2.5, 1.2, 120)).astype(int)
        counts = sparse.csr_array(random.multinomial(lengths, rates / rates.sum()))
        excesses.append(rank.excess_of_shared_pairs(counts, random))
    assert abs(np.mean(excesses)) < 1


@pytest.mark.parametrize("name", ["clothing_reviews_4k.jsonl.gz", "amazon_kitchen.jsonl.gz"])
def test_a_few_hundred_real_reviews_are_not_taken_for_noise(data_folder, name):
    texts = pd.read_json(data_folder / "corpora" / name, lines=True, nrows=240)["text"]
    assert mmreg.LDA("auto", n_sweeps=2).fit(texts).n_components_ > 1


@pytest.mark.parametrize(("n_documents", "n_themes"), [(50, 3), (500, 25)])
def test_vectors_decide_where_the_words_say_nothing(n_documents, n_themes):
    _, vectors = planted(n_documents, n_themes)
    model = mmreg.LDA("auto", regularizers=[mmreg.Neighbors(check_order=False)], n_sweeps=2)
    assert model.fit(drawn_from_lda(1, n_documents, 8), embeddings=vectors).n_components_ == n_themes


def test_fifty_texts_are_enough():
    assert mmreg.LDA("auto", n_sweeps=2).fit(planted(50, 3)[0]).n_components_ == 3


def test_copies_and_blanks_are_no_themes():
    texts = TEXTS + TEXTS[:20] * 30 + [""] * 50
    assert mmreg.LDA("auto", n_sweeps=2).fit(texts).n_components_ == N_THEMES


@pytest.mark.parametrize("texts", [["red fox"] * 60, ["red fox", "blue whale", "red whale"] * 2])
def test_a_handful_of_distinct_texts_is_fitted(texts):
    with warnings.catch_warnings(action="ignore", category=MmregWarning):
        assert mmreg.LDA("auto", n_sweeps=2).fit(texts).n_components_ <= len(set(texts))


def test_the_scores_of_clusters_are_the_textbook_ones():
    random = np.random.default_rng(0)
    one, other = random.integers(4, size=(2, 60))
    assert scales._adjusted_rand(one, other) == pytest.approx(adjusted_rand_score(one, other))
    rows = random.normal(size=(30, 3))
    tree = fcluster(linkage(rows, "ward"), 4, "maxclust")
    found = centres.joined(centres.Clusters(rows, np.ones(30)), 4)
    expected = [rows[tree == cluster].mean(axis=0) for cluster in range(1, 5)]
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(expected, axis=0))


def test_a_start_has_each_of_many_unequal_clusters_whole():
    random = np.random.default_rng(0)
    own = np.repeat(np.arange(40), np.geomspace(5, 100, 40).astype(int))
    rows = normalize(random.normal(size=(40, 32))[own] + 0.4 * random.normal(size=(len(own), 32)))
    assert adjusted_rand_score(own, clustering.clusters(rows, 40, random)) == 1


@pytest.mark.parametrize("n_nodes", [40, 400])
def test_a_random_graph_has_no_communities(n_nodes):
    edges = sparse.csr_array(np.random.default_rng(0).random((n_nodes, n_nodes)) < 4 / n_nodes, dtype=float)
    choice = size.of_graph(edges, True, 1, 0)
    assert (choice.n_components, choice.has_structure) == (1, False)


def test_a_small_graph_isnt_taken_for_noise():
    club = networkx.to_scipy_sparse_array(networkx.karate_club_graph(), weight=None)
    assert size.of_graph(club, True, 1, 0).n_components == 2


def test_two_sides_that_link_only_to_each_other_are_two_roles():
    side = np.arange(80) % 2
    edges = np.triu((side[:, None] != side) & (np.random.default_rng(0).random((80, 80)) < 0.4))
    assert size.of_graph(sparse.csr_array(edges | edges.T, dtype=float), False, 1, 0).n_components == 2


def test_weights_count_at_any_scale():
    weights = 1e-4 * (1 + 20 * planted_graph())
    assert size.of_graph(sparse.csr_array(weights), True, 1, 0).n_components == 4


TARGETS = np.arange(len(TEXTS)) % N_THEMES / 2


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        (mmreg.LDA(n_jobs=2), {}),
        (mmreg.LDA(n_chains=2), {}),
        (mmreg.LDA(regularizers=[mmreg.Seeds({"first": ["aworda"]})]), {}),
        (mmreg.SLDA(), {"y": TARGETS}),
        (mmreg.WordsAndTopics(), {"y": TARGETS}),
        (mmreg.DMR(formula="x"), {"covariates": {"x": TARGETS}}),
    ],
    ids=["threads", "chains", "seeds", "slda", "words_and_topics", "dmr"],
)
@pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")
def test_every_topic_model_chooses_and_can_be_saved(model, arguments):
    model.set_params(n_components="auto", **QUICK).fit(TEXTS, **arguments)
    file = io.BytesIO()
    model.save(file)
    file.seek(0)
    inputs = {name: value for name, value in arguments.items() if name != "y"}
    assert model.n_components_ == N_THEMES
    np.testing.assert_array_equal(mmreg.load(file).transform(TEXTS, **inputs), model.transform(TEXTS, **inputs))


@pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")
def test_the_dense_blockmodel_chooses_too():
    assert mmreg.MMSB("auto", **QUICK).fit(planted_graph()).n_components_ == 4


def test_the_languages_that_vectors_see_through_are_not_the_themes():
    _, vectors = planted(600)
    random = np.random.default_rng(0)
    texts = [
        " ".join(f"{language}word{w}" for w in random.integers(30, size=12))
        for language in random.choice([*"abc"], 600)
    ]
    assert mmreg.LDA("auto", **QUICK).fit(texts).n_components_ == 3
    near = mmreg.LDA("auto", regularizers=[mmreg.Neighbors(check_order=False)], **QUICK)
    assert near.fit(texts, embeddings=vectors).n_components_ == N_THEMES

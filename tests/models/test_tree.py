"""The tree, `assign` and updates that find new themes, on made-up messages about three areas of three themes each."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mmreg
from mmreg.errors import InputError
from mmreg.topics.themes import grouping, landmarks, scale

LETTERS = "bcdfghjklmnp"
AXES = np.linalg.qr(np.random.default_rng(0).normal(size=(64, 64)))[0]
STRAY = "zebras gallop across savannas"


def messages(themes, n_each, seed=0):
    """Texts, vectors and themes. Theme t is in area t // 3, whose words and direction it shares."""
    random = np.random.default_rng(seed)
    labels = np.repeat(themes, n_each)

    def words(stem, number, n):
        return [f"{stem}{LETTERS[number]}o{LETTERS[each]}a" for each in random.choice(8, n, replace=False)]

    texts = [" ".join(words("te", theme, 5) + words("ar", theme // 3, 3)) for theme in labels]
    return texts, AXES[labels] + AXES[20 + labels // 3] + random.normal(0, 0.08, (len(labels), 64)), labels


TEXTS, VECTORS, THEMES = messages(range(9), 30)
TEXTS = [*TEXTS, "", "n/a", STRAY]
VECTORS = np.vstack([VECTORS, VECTORS[:2], AXES[60]])


@pytest.fixture(scope="module")
def model():
    lda = mmreg.LDA(9, regularizers=[mmreg.Neighbors()], n_sweeps=30, random_state=0)
    return lda.fit(TEXTS, embeddings=VECTORS)


def branch_of(model, theme):
    return int(model.doc_levels_.iloc[30 * theme, 0])


def test_the_tree_finds_the_areas_and_its_counts_add_up(model):
    tree = model.topic_tree()
    levels = model.doc_levels_
    assert pd.crosstab(levels["level_1"][:270], THEMES // 3).max().tolist() == [90, 90, 90]
    assert levels["level_2"].equals(model.assign()["topic"])
    assert model.assign()["topic"].isna().to_numpy().nonzero()[0].tolist() == [270, 271, 272]
    assert (model.assignment().n_blanks, model.assignment().n_strays) == (2, 1)
    assert tree.groupby("level")["documents"].sum().tolist() == [270, 270]
    assert tree.groupby("parent")["documents"].sum().tolist() == [90, 90, 90]
    assert tree["name"].is_unique
    assert model.topic_table()["documents"].tolist() == [30] * 9


def test_a_stored_model_has_the_same_tree_and_answers(model, tmp_path):
    model.save(tmp_path / "model.npz")
    for stored in (mmreg.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(stored.topic_tree(), model.topic_tree())
        pd.testing.assert_frame_equal(stored.assign(), model.assign())


@pytest.mark.parametrize("by_vectors", [True, False])
def test_strays_get_no_topic_alone_or_in_a_batch(model, by_vectors):
    texts, vectors, _ = messages(range(9), 5, seed=1)
    texts += ["", "n/a", f"{STRAY} beside thirsty giraffes, lions, hippos and {texts[0].split()[-1]}"]
    vectors = np.vstack([vectors, vectors[:2], AXES[61]])
    if not by_vectors:
        model = mmreg.LDA(9, n_sweeps=30, random_state=0).fit(TEXTS)

    def assigned(rows):
        return model.assign(texts[rows], **({"embeddings": vectors[rows]} if by_vectors else {}))

    batch = assigned(slice(None))
    assert batch["topic"].isna().tolist() == [False] * 45 + [True] * 3
    for row in (0, 47):
        alone = assigned(slice(row, row + 1)).drop(columns="name").set_axis([row])
        pd.testing.assert_frame_equal(alone, batch.drop(columns="name")[row : row + 1], check_exact=True)


def test_edits_take_branches_and_keep_the_rest(model):
    first, second, third = (branch_of(model, theme) for theme in (0, 3, 6))
    model = pickle.loads(pickle.dumps(model)).rename_topics({third: "mine"})

    def top(edited):
        return edited.topic_tree().query("level == 1").set_index("name")["documents"]

    joined = model.merge_topics([first, second], name="both")
    assert top(joined).to_dict() == {"both": 180, "mine": 90}
    assert joined.n_components_ == 9
    assert sorted(top(joined.split_topic("both", TEXTS))) == [90, 90, 90]
    assert model.merge_topics("mine").n_components_ == 7
    assert top(model.merge_topics(["mine", int(model.assign()["topic"][0])]))["mine"] == 120
    dropped = model.drop_topics(first, TEXTS, embeddings=VECTORS)
    assert dropped.n_components_ == 6
    assert set(top(dropped).index) == {"mine", model.tree().names[second]}
    with pytest.raises(InputError, match="named 'mine'"):
        model.rename_topics({0: "mine"})


def test_a_branchs_share_is_the_sum_of_its_topics(model):
    groups = np.arange(len(TEXTS)) % 2
    of_topics = model.topic_shares(groups, cross_fit=0)
    parents = of_topics["topic"].map(model.topic_tree().set_index("node")["parent"])
    expected = of_topics.groupby(["group", parents])["share"].sum()
    found = model.topic_shares(groups, tree_level=1, cross_fit=0).set_index(["group", "topic"])["share"]
    assert found.to_dict() == pytest.approx(expected.to_dict(), abs=0.01)
    with pytest.raises(InputError, match="tree_level must be from 1"):
        model.topic_shares(groups, tree_level=3)


def test_an_update_finds_a_new_theme_and_remembers_the_absent_ones(model):
    texts, vectors, _ = messages([0, 1, 2, 3], 25, seed=2)
    assert model.update(texts, embeddings=vectors, n_new_components="auto").n_components_ == 9
    texts, vectors, labels = messages([0, 1, 2, 3, 9], 25, seed=2)
    later = model.update(texts, embeddings=vectors, n_new_components="auto")
    assert later.n_components_ == 10
    assert (later.assign()["topic"] == 9).tolist() == (labels == 9).tolist()
    assert later.tree().paths[:9] == model.tree().paths
    assert later.tree().paths[9] not in model.tree().paths
    assert model.tree().branch_names.items() < later.tree().branch_names.items()
    # These have only their area's words, which can't tell its three themes apart.
    texts, vectors, _ = messages([6, 7, 8], 3, seed=3)
    vague = [" ".join(text.split()[5:]) for text in texts]
    expected = model.assign(texts, embeddings=vectors)["topic"]
    assert later.assign(vague, embeddings=vectors)["topic"].tolist() == expected.tolist()


@pytest.mark.parametrize("by_vectors", [True, False])
def test_an_update_after_a_merge_keeps_each_theme_in_its_topic(model, by_vectors):
    texts, vectors, _ = messages(range(9), 12, seed=4)
    inputs = {"embeddings": vectors} if by_vectors else {}
    if not by_vectors:
        model = mmreg.LDA(9, regularizers=[mmreg.Neighbors()], n_sweeps=30, random_state=0).fit(TEXTS)
    merged = model.merge_topics([0, 1, 2, 3])
    later = merged.update(texts, n_new_components="auto", **inputs)
    expected = merged.assign(texts, **inputs)["topic"]
    assert expected.notna().all()
    assert later.assign()["topic"].equals(expected)
    assert pickle.loads(pickle.dumps(later)).assign(texts, **inputs)["topic"].equals(expected)


def test_by_words_an_update_finds_a_new_theme_and_keeps_earlier_neighbors(tmp_path):
    first = mmreg.LDA(9, regularizers=[mmreg.Neighbors()], n_sweeps=30, random_state=0).fit(TEXTS)
    assert first.update(messages([0, 1, 2, 3], 25, seed=2)[0], n_new_components="auto").n_components_ == 9
    texts, _, labels = messages([0, 1, 2, 3, 9], 25, seed=2)
    first.update(texts, n_new_components="auto").save(tmp_path / "later.npz")
    later = mmreg.load(tmp_path / "later.npz")
    assert (later.assign()["topic"] == 9).tolist() == (labels == 9).tolist()
    # The month had the theme 3 of this area, whose documents would otherwise be the neighbors.
    absent, _, _ = messages([4, 5], 5, seed=3)
    assert later.transform(absent) == pytest.approx(np.pad(first.transform(absent), [(0, 0), (0, 1)]), abs=0.15)


def test_a_model_without_neighbors_keeps_no_documents_and_still_finds_a_new_theme():
    first = mmreg.LDA(9, n_sweeps=30, random_state=0).fit(TEXTS)
    assert first.survey()["totals"]["examples"] is None
    found = [first.update(messages(range(n), 25, seed=2)[0], n_new_components="auto").n_components_ for n in (9, 10)]
    assert found == [9, 10]


@pytest.mark.parametrize("regularizers", [[], [mmreg.Neighbors()]])
def test_banned_words_make_no_new_theme(regularizers):
    signature = "kindest regards acme helpdesk london office"
    texts, later = (
        [f"{text} {signature}" if at % 5 == 0 else text for at, text in enumerate(each)]
        for each in (TEXTS[:270], messages(range(9), 25, seed=2)[0])
    )
    first = mmreg.LDA(9, regularizers=regularizers, n_sweeps=30, random_state=0).fit(texts)
    assert first.ban_words(signature.split(), texts).update(later, n_new_components="auto").n_components_ == 9


@pytest.mark.parametrize(("area", "size", "path"), [(0, 1, (1001,)), (0, 2, (1003,)), (2, 1, (1003,))])
def test_a_new_topic_joins_a_branch_only_if_it_is_close_and_small(area, size, path):
    centres = AXES[[0, 0, 0, 1, 1, 1, area]] + np.diag([1] * 6 + [0.5]) @ AXES[10:17]
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    paths = [(1001,)] * 3 + [(1002,)] * 3
    assert grouping.hang([*paths, ()], centres @ centres.T, np.array([1] * 6 + [size])) == [*paths, path]


@pytest.mark.parametrize("n_documents", [100, 300, 3000])
def test_few_new_documents_fall_below_the_cut_however_closeness_is_spread(n_documents):
    draws = np.random.default_rng(0).random((200, n_documents))  # so a cut is also the share of new ones below it
    cuts = [scale.by_words(landmarks.Nearest(np.zeros(n_documents, int), each))["cut"] for each in draws]
    assert np.mean(cuts) > 0.01
    assert np.mean(np.array(cuts) > 0.06) < 0.1


@pytest.mark.parametrize(("n_documents", "least", "most"), [(300, 0, 0.045), (8000, 0.1, 0.13)])
def test_only_a_corpus_that_is_surely_tight_may_have_many_strays(n_documents, least, most):
    closeness = stats.norm.ppf((np.arange(n_documents) + 0.5) / n_documents, 0.64, 0.082)  # 4.15 deviations from 0.3
    closeness[: n_documents // 9] -= 0.1
    cut = scale.by_vectors(landmarks.Nearest(np.zeros(n_documents, int), closeness), by_chance=0.3)["cut"]
    assert least < np.mean(closeness < cut) < most


def test_a_branch_that_is_named_by_words_lists_them_and_needs_no_number():
    texts = [text.split() for text in TEXTS[:270]]
    model = mmreg.LDA(9, n_sweeps=30, random_state=0).fit(texts)
    alone = model.split_topic(1001, texts, n_parts=3).topic_tree().query("level == 1")["name"]
    assert alone.str.fullmatch(r"\w+(, \w+)+").all()


def test_a_named_branch_may_be_emptied_and_the_rest_renamed(model):
    named = model.rename_topics({1001: "gone"})
    dropped = named.drop_topics(1001, TEXTS, embeddings=VECTORS).rename_topics({1002: "kept"})
    assert {"gone", "kept"} & set(dropped.topic_tree()["name"]) == {"kept"}


def test_thanks_and_test_messages_make_no_theme():
    model = mmreg.LDA(9, n_sweeps=30, random_state=0).fit([*TEXTS[:270], *["Thanks!", "test", "Thank you."] * 10])
    assert model.assignment().is_blank.tolist() == [False] * 270 + [True] * 30


def test_documents_by_group_are_a_crosstab_that_adds_up_on_every_level(model):
    groups = pd.Series(np.random.default_rng(0).choice(["app", "web", None], len(TEXTS)))
    table = model.documents_by(groups)
    named = groups.fillna("(no value)")
    for level, (_, nodes) in enumerate(model.doc_levels_.items(), 1):
        rows = table[table["level"] == level]
        assert rows.groupby("group")["documents"].sum().to_dict() == named.value_counts().to_dict()
        assert rows.groupby("group")["share"].sum().tolist() == pytest.approx([1, 1, 1])
        found = rows.dropna(subset="node").set_index(["group", "node"])["documents"]
        assert found.to_dict() == pd.crosstab(named, nodes).stack().to_dict()
    without = table[table["node"].isna() & (table["level"] == 1)].groupby("name")["documents"].sum()
    assert without.to_dict() == {"(no theme: blank or non-answer)": 2, "(no theme: unlike all)": 1}


def test_documents_by_period_of_new_texts(model):
    texts, vectors, _ = messages([0, 3], 3, seed=5)
    dates = pd.to_datetime(["2024-01-05", "2024-01-31", "2024-02-01", "2024-02-02", "2024-02-03", "2024-02-04"])
    table = model.documents_by(dates, period="month", X=texts, embeddings=vectors).query("level == 1 and documents > 0")
    first, second = branch_of(model, 0), branch_of(model, 3)
    expected = {("2024-01", first): 2, ("2024-02", first): 1, ("2024-02", second): 3}
    assert table.set_index(["group", "node"])["documents"].to_dict() == expected
    with pytest.raises(InputError, match="6 values for 273"):
        model.documents_by(dates)
    with pytest.raises(InputError, match="period applies"):
        model.documents_by(["a"] * 273, period="month")


def test_a_merged_topic_counts_the_documents_of_its_parts_and_no_others(tmp_path):
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(150, 0.05), 6)
    old, new = (random.poisson(60 * random.dirichlet(np.ones(6), 300) @ topics) for _ in range(2))
    first = mmreg.LDA(6, n_sweeps=30, random_state=0).fit(old)
    first.merge_topics([0, 1]).merge_topics([0, 1]).save(tmp_path / "merged.npz")
    merged = mmreg.load(tmp_path / "merged.npz")
    assert merged.assign()["topic"].equals((first.assign()["topic"] - 2).clip(lower=0))
    n_expected = (first.assign(new)["topic"] < 3).sum()
    assert (merged.transform(new).argmax(axis=1) == 0).sum() > 1.15 * n_expected
    assert (merged.assign(new)["topic"] == 0).sum() == pytest.approx(n_expected, rel=0.1)
    assert (merged.update(new).assign()["topic"] == 0).sum() == pytest.approx(n_expected, rel=0.1)
    assert merged.assign(new[:1]).equals(merged.assign(new)[:1])


@pytest.mark.parametrize("n_topics", [3, 4, 12, 13, 25, 60, 200])
def test_levels_are_nested_and_each_is_coarser_than_the_next(n_topics):
    centres = np.random.default_rng(n_topics).normal(size=(n_topics, 8))
    centres[:2] = 0  # as of empty topics
    nodes = pd.DataFrame(grouping.grow(grouping.likeness(centres), np.ones(n_topics)))
    sizes = [1, *nodes.nunique(), n_topics]
    assert (np.diff(sizes) > 0).all()
    assert len(nodes.drop_duplicates()) == sizes[-2]

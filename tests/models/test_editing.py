"""Edits and updates, on texts whose themes share no word."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from engine.enumeration import Tiny
from scipy.special import gammaln

import mmreg
from mmreg.data.demo import generate_reviews
from mmreg.evaluation import changes

THEMES = ("cat", "dog", "ship", "tree", "rock")


def texts_on(themes, n=40, seed=0, shared=()):
    """n texts on each theme, whose words are such as cata and catb; and each text's theme."""
    random = np.random.default_rng(seed)
    labels = np.repeat(themes, n)
    words = {theme: [*(theme + letter for letter in "abcdefgh"), *shared] for theme in themes}
    return [" ".join(random.choice(words[theme], 12)) for theme in labels], labels


def themes_of(model):
    return [{word[:-1] for word in words} for words in model.top_words(6)]


def seeded(*themes):
    return mmreg.Seeds({theme: [f"{theme}a"] for theme in themes})


def lda(n_components, **settings):
    return mmreg.LDA(n_components, **{"n_sweeps": 60} | settings)


@pytest.fixture(scope="module")
def texts():
    return texts_on(THEMES[:4], shared=["wrote"])[0]


@pytest.fixture(scope="module")
def model(texts):
    """Topics 0 to 3 are on the first four themes."""
    fitted = lda(4, regularizers=[seeded(*THEMES[:4])]).fit(texts)
    assert [themes - {"wrot"} for themes in themes_of(fitted)] == [{theme} for theme in THEMES[:4]]
    return fitted


def test_a_merge_keeps_each_documents_share_and_pools_seeds(model, texts):
    merged = model.merge_topics(["ship", 0], name="both")
    before = model.doc_topics_
    np.testing.assert_allclose(merged.doc_topics_, np.c_[before[:, 0] + before[:, 2], before[:, [1, 3]]], atol=1e-6)
    assert merged.topic_names_ == ["both", "dog", "tree"]
    assert merged.regularizers[0].components == {"cat": ["cata", "shipa"], "dog": ["doga"], "tree": ["treea"]}
    np.testing.assert_array_equal(merged.components_[1:], model.components_[[1, 3]])
    assert merged.transform(texts).argmax(axis=1).tolist() == np.repeat([0, 1, 0, 2], 40).tolist()


@pytest.mark.parametrize("words", [None, ["ship*"], {"pets": ["catb"], "boats": ["shipb"]}])
def test_a_split_undoes_a_merge(model, texts, words):
    split = model.merge_topics([0, 2]).split_topic(0, texts, words=words)
    found = [themes - {"wrot"} for themes in themes_of(split)]
    if words is None:  # the two parts are equally large, so either may keep the number
        found[0], found[3] = sorted([found[0], found[3]], key=min)
    assert found == [{"cat"}, {"dog"}, {"tree"}, {"ship"}]
    assert {*split.doc_topics_[[0, 80]].argmax(axis=1)} == {0, 3}
    assert split.topic_names_[1:3] == ["dog", "tree"]
    if isinstance(words, dict):
        assert split.topic_names_[::3] == ["pets", "boats"]


def test_a_dropped_topics_tokens_go_to_the_others(model, texts):
    dropped = model.drop_topics("dog", texts)
    assert dropped.topic_names_ == ["cat", "ship", "tree"]
    assert dropped.best_chain_.counts["word"].sum() == pytest.approx(12 * len(texts))
    assert (dropped.doc_topics_[[0, 80, 120]].argmax(axis=1) == [0, 1, 2]).all()


def test_bans_hold_in_new_documents_later_edits_and_updates(model, texts, tmp_path):
    model.ban_words("wrote", texts).ban_words("catb", texts, topics=0).save(tmp_path / "banned.npz")
    banned = mmreg.load(tmp_path / "banned.npz")
    for each in (banned, banned.merge_topics([2, 3]), banned.split_topic(1, texts), banned.update(texts)):
        assert each.count_words(["wrote catb"]).sum() == 1
        assert not any("wrote" in words for words in each.top_words(9))
        assert 0 not in each.word_topics("catb")["topic"].tolist()
        assert each.word_topics("catb")["count"].sum() >= " ".join(texts).count("catb") - 1
        assert np.isfinite(each.perplexity(["wrote wrote cata catc"]))


def test_default_names_stay_though_the_words_change(texts):
    plain = lda(4).fit(texts)
    later = plain.update([text.replace("a ", "z ") for text in texts] * 3)
    assert later.topic_names_ == plain.topic_names_ != later.names_by_words()
    word = plain.topic_names_[0].split()[0]
    assert word not in plain.ban_words(word, texts).topic_names_[0]


def test_an_update_finds_the_new_theme_and_says_what_changed(model):
    new, labels = texts_on(["cat"] * 4 + ["dog", "ship", "rock"], 30, seed=1, shared=["wrote"])
    new = [text.replace("dogb", "puppy").replace("dogc", "puppy") for text in new]
    later = model.update([*new, "zebra quartz violin cata", "cata doga shipa treea"], n_new_components=1)
    assert later.topic_names_[:4] == model.topic_names_
    assert later.vocabulary_[: len(model.vocabulary_)].tolist() == model.vocabulary_.tolist()
    assert ((later.doc_topics_[:-2].argmax(axis=1) == 4) == (labels == "rock")).all()
    table = later.topic_changes().set_index("topic")
    assert table["change"].loc[[0, 3, 4]].tolist() == ["grew", "shrank", "new"]
    assert table["change"].str.contains("drifted").loc[range(5)].tolist() == [False, True, False, False, False]
    assert table.loc[1, "rising_words"] == "puppy"
    assert set(later.unfit_documents()["row"]) == {len(new), len(new) + 1}
    assert later.transform(["treea treeb treec"]).argmax() == 3  # no new document was about trees


def test_the_past_counts_by_its_weight(model):
    texts, _ = texts_on(THEMES[:4], seed=5, shared=["wrote"])
    first = model.update(texts[:40], past_weight=0.5)
    second = first.update(texts[40:80], past_weight=0.25)
    tokens = [each.best_chain_.counts["word"] for each in (model, first)]
    expected = model.gamma_ + 0.25 * (0.5 * tokens[0] + tokens[1])
    np.testing.assert_allclose(second.best_chain_.priors["word"], expected, rtol=1e-6)
    np.testing.assert_array_equal(model.update(texts[:3]).alpha_, model.alpha_)


def test_by_default_older_documents_fade_by_their_share_of_the_tokens(model, tmp_path):
    texts, _ = texts_on(THEMES[:4], seed=5, shared=["wrote"])
    first = model.update(texts[:40])
    first.split_topic(0, texts[:40]).merge_topics([0, 4]).save(tmp_path / "edited.mmreg")
    tokens = model.best_chain_.counts["word"]
    np.testing.assert_allclose(first.best_chain_.priors["word"], model.gamma_ + tokens, rtol=1e-6)
    for start in (first, mmreg.load(tmp_path / "edited.mmreg")):
        expected = model.gamma_ + 160 / 200 * tokens + start.best_chain_.counts["word"]
        np.testing.assert_allclose(start.update(texts[40:80]).best_chain_.priors["word"], expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_chance_alone_is_no_drift(seed):
    random = np.random.default_rng(seed)
    topic = random.dirichlet(np.full(2000, 0.1))
    before, found = (random.multinomial(n, topic)[:, None] for n in random.integers(300, 30_000, 2))
    assert changes.surplus(found, before + 0.01).sum() < 0.02 * found.sum()


def test_an_updates_draws_match_the_enumerated_posterior(monkeypatch):
    alpha = np.array([0.3, 0.8, 0.5])
    X = np.array([[2, 1, 0], [0, 1, 2]])
    earlier = mmreg.LDA(2, alpha=[0.3, 0.8], gamma=0.2, n_sweeps=30).fit(np.array([[4, 1, 0], [0, 1, 3]]))
    drawn = []

    def draw(self, X, y, **keywords):
        states = self.set_params(alpha=alpha, n_sweeps=4050, burn_in=50, trace_every=0).sample(X, y, **keywords)
        drawn.extend(state for state in states if not state.burning_in)
        raise InterruptedError

    monkeypatch.setattr(mmreg.LDA, "fit", draw)
    with pytest.raises(InterruptedError):
        earlier.update(X, n_new_components=1, past_weight=0.5)
    tiny = Tiny(X, 3)
    labels = np.array([state.labels for state in drawn])

    def exact(weight):
        counts = tiny.by_word + 0.2 + weight * np.c_[earlier.best_chain_.counts["word"], np.zeros(3)]
        return tiny.mixture(alpha) + (gammaln(counts).sum(axis=1) - gammaln(counts.sum(axis=1))).sum(axis=1)

    assert tiny.distance(exact(0.5), labels) < 1
    assert tiny.distance(exact(1.0), labels) > 1, "the comparison must be able to see the weight"
    assert np.ptp([state.log_joint for state in drawn] - exact(0.5)[tiny.row(labels)]) < 1e-4


@pytest.mark.parametrize("edit", ["update", "split_topic"])
def test_threads_and_resuming_change_nothing(texts, edit):
    earlier = lda(3, partitions=3).fit(texts)
    snapshots = []
    arguments = (texts[50:],) if edit == "update" else (0, texts)
    whole = getattr(earlier, edit)(
        *arguments, callback=lambda now: now.sweep == 45 and snapshots.append(now.snapshot())
    )
    resumed = getattr(earlier.set_params(n_jobs=2), edit)(*arguments, resume=snapshots[0])
    np.testing.assert_equal(asdict(resumed.best_chain_), asdict(whole.best_chain_))
    with pytest.raises(mmreg.InputError, match="different data"):
        getattr(lda(3, partitions=3, n_sweeps=5).fit(texts).set_params(n_sweeps=60), edit)(
            *arguments, resume=snapshots[0]
        )


def test_counts_are_matched_by_their_words():
    earlier = lda(2).fit(np.array([[9, 8, 0, 0], [0, 0, 9, 8]] * 5), vocabulary=list("abcd"))
    later = earlier.update(np.array([[0, 6, 9, 0], [0, 0, 0, 9]] * 5), vocabulary=["unused", "e", "d", "a"])
    assert later.vocabulary_.tolist() == list("abcde")
    assert later.word_topics("e")["topic"][0] == earlier.word_topics("d")["topic"][0]
    assert later.transform(np.array([[0, 0, 0, 0, 5]])).argmax() == earlier.word_topics("d")["topic"][0]


@pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")
def test_slda_remembers_the_targets_of_the_past():
    (texts, labels) = texts_on(THEMES[:3])
    values = {"cat": 1.0, "dog": 3.0, "ship": 5.0}
    slda = mmreg.SLDA(3, alpha=0.1, n_sweeps=60, response_variance=0.5, calibrate=True)
    slda.set_params(tokenizer=mmreg.Tokenizer(count_once=False))  # as sets of words, these texts are near-copies
    slda.fit(texts, [values[label] for label in labels])
    later = slda.update(texts[:45], [values[label] for label in labels[:45]])
    assert later.predict(texts[::40]) == pytest.approx([1, 3, 5], abs=0.2)
    assert not later.predicted_classes()

    # The oracle is least squares on the old and the new documents together.
    shares = np.vstack([slda.doc_topics_, later.doc_topics_])
    targets = np.r_[slda.targets_, later.targets_]
    assert later.coef_ == pytest.approx(np.linalg.lstsq(shares, targets)[0], abs=0.02)
    merged = slda.merge_topics(slda.doc_topics_[[0, 40]].argmax(axis=1))
    assert merged.predict(texts[::40]) == pytest.approx([2, 2, 5], abs=0.2)
    assert np.ptp(merged.predict_interval(texts[:1])) > 1 > np.ptp(slda.predict_interval(texts[:1]))
    assert merged.split_topic(merged.doc_topics_[0].argmax(), texts).predict(texts[::40]) == pytest.approx(
        [1, 3, 5], abs=0.2
    )


@pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")
def test_slda_takes_a_new_class_and_keeps_the_old_ones():
    texts, labels = texts_on(THEMES[:3])
    slda = mmreg.SLDA(2, alpha=0.1, n_sweeps=60, response_variance=0.1).fit(texts[40:], labels[40:])
    later = slda.update(texts, labels, n_new_components=1)
    assert later.predict(texts[::40]).tolist() == list(THEMES[:3])
    assert later.ban_words("cata", texts).predict(texts[::40]).tolist() == list(THEMES[:3])
    assert later.update(texts[:80], labels[:80]).predict(texts[::40]).tolist() == list(THEMES[:3])


def test_labels_and_neighbors_go_through_updates_and_edits():
    texts, labels = texts_on(THEMES[:3])
    few = [label if row % 40 < 3 else None for row, label in enumerate(labels)]
    coded = lda(3, regularizers=[mmreg.Labels(), mmreg.Neighbors()]).fit(texts, labels=few)
    assert (coded.update(texts[::-1], labels=few[::-1]).doc_labels_ == labels[::-1]).all()
    with pytest.warns(mmreg.MmregWarning, match="without the regularizer labels"):
        later = coded.update(texts, n_new_components=1)
    assert later.topic_names_[:3] == later.predict_labels(texts[::40]).tolist() == list(THEMES[:3])
    assert (coded.split_topic("cat", texts, labels=few).merge_topics([0, 3]).predict_labels(texts) == labels).all()
    with pytest.raises(mmreg.InputError, match="same classes"):
        coded.update(texts[40:], labels=few[40:])
    with pytest.raises(mmreg.InputError, match="ties a topic to 'dog'"):
        coded.merge_topics(["cat", "dog"])


@pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")
def test_a_model_of_the_first_release_is_edited_and_updated(tmp_path):
    old = mmreg.load(Path(__file__).with_name("formats") / "version_1.npz")
    new = generate_reviews(40, seed=3)
    old.set_params(n_sweeps=6)
    with pytest.warns(mmreg.MmregWarning, match="only the best of the 2"):
        merged = old.merge_topics([0, 2])
    for each in (merged, old.update(new["text"], new["label"])):
        each.save(tmp_path / "model.npz")
        assert each.topic_names_[1] == "renamed"
        np.testing.assert_array_equal(
            mmreg.load(tmp_path / "model.npz").predict(new["text"]), each.predict(new["text"])
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, texts: model.merge_topics([0, 9]), "There is no topic 9"),
        (lambda model, texts: model.merge_topics([0, "cat"]), "two different topics"),
        (lambda model, texts: model.merge_topics([0, 1], name="tree"), "Two topics would be named"),
        (lambda model, texts: model.merge_topics([0, 1], nmae="x"), "Nothing reads nmae"),
        (lambda model, texts: model.drop_topics(range(4), texts), "every topic"),
        (lambda model, texts: model.drop_topics(0, texts[1:]), "159 documents"),
        (lambda model, texts: model.drop_topics(0, [text[:20] for text in texts]), "aren't the model's"),
        (lambda model, texts: model.split_topic(0, None), "samples the documents again"),
        (lambda model, texts: model.split_topic(0, texts, words=["shipa"]), "holds none of: shipa"),
        (lambda model, texts: model.ban_words(["zebra"], texts), "no word like 'zebra'"),
        (lambda model, texts: model.ban_words(["*a*", "*o*", "*i*", "*e*"], texts), "none but banned"),
        (lambda model, texts: model.update(["zebra quartz"] * 3), "share no word"),
        (lambda model, texts: model.update([]), "share no word"),
        (lambda model, texts: model.update(texts, past_weight=-1), "past_weight must be"),
        (lambda model, texts: model.update(texts, past_weight=10**400), "past_weight must be"),
        (lambda model, texts: model.topic_changes(), "describes an update"),
        (lambda model, texts: model.word_topics("catt"), "The nearest are: cat"),
        (lambda model, texts: model.top_documents(0, texts=texts[1:]), "the 160 texts"),
        (lambda model, texts: model.top_documents(0, texts=["cata"] * 160), "aren't the model's"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(model, texts, call, message):
    before = model.components_, model.topic_names_, model.tokenizer_.vocabulary_.tolist()
    with pytest.raises(mmreg.InputError, match=message):
        call(model, texts)
    np.testing.assert_equal((model.components_, model.topic_names_, model.tokenizer_.vocabulary_.tolist()), before)


def test_look_ups_find_a_words_topics_and_the_passage_of_a_topic(texts):
    long = " ".join([*texts[:9], *texts[80:83], *texts[9:18]])
    fitted = lda(4, regularizers=[seeded(*THEMES[:4])]).fit([*texts, long, ""])
    found = fitted.word_topics("Ship*")
    assert (set(found["name"]), sorted(found["rank"])[0], found["word"].nunique()) == ({"ship"}, 1, 8)
    assert len(fitted.word_topics("wrote")) == 4
    best = fitted.top_documents("ship", n=41, texts=[*texts, long, ""])
    assert sorted(best["row"][:40]) == list(range(80, 120))
    assert best["row"][40] == 160
    assert best["passage"][40] in long
    assert best["passage"][40].count("ship") > 15
    assert len(fitted.top_documents(0, n=999)) == 161


def test_a_split_takes_a_list_of_words_for_each_part(model, texts):
    merged = model.merge_topics([0, 1], name=2024)
    assert merged.topic_names_[0] == "2024"
    themes = themes_of(merged.split_topic(0, texts, words=[["doga"], ["cata"]]))
    assert (themes[0] - {"wrot"}, themes[-1] - {"wrot"}) == ({"dog"}, {"cat"})


def test_a_newcomer_s_slips_are_explained(model, texts):
    with pytest.raises(mmreg.InputError, match=r"merge_topics\(\[0, 1\]\)"):
        model.merge_topics(0, 1)
    with pytest.raises(mmreg.InputError, match=r"set_params\(n_sweeps"):
        model.update(texts, n_sweeps=5)
    with pytest.raises(mmreg.InputError, match="texts must be"):
        model.top_documents(0, texts=pd.DataFrame({"text": texts}))

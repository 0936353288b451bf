"""Perplexity and updates judge only what a model hasn't seen."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

import mmreg
from mmreg.topics.editing import seen
from mmreg.topics.words import NewWords
from mmreg.topics.words import of as words_of

WORDS = [f"{a}{b}{c}o" for a in "bdfgklmnpr" for b in "aeiou" for c in "bdgkmnptvz"]


def noise(n_texts, seed, words=WORDS, length=12):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(words, length)) for _ in range(n_texts)]


class WordCounts:
    def encode(self, texts):
        return CountVectorizer(vocabulary=WORDS[:30]).transform(texts).toarray().astype(float)


@pytest.mark.parametrize("source", ["encoder", "embeddings", "covariates"])
def test_no_input_makes_uniform_noise_predictable(source):
    def inputs(texts):
        vectors = WordCounts().encode(texts)
        given = {"embeddings": vectors, "covariates": pd.DataFrame(vectors, columns=WORDS[:30])}
        return {source: given[source]} if source in given else {}

    if source == "covariates":
        model = mmreg.DMR(15, formula=" + ".join(WORDS[:29]), n_sweeps=60)
    else:
        near = mmreg.Neighbors(encoder=WordCounts() if source == "encoder" else None)
        model = mmreg.LDA(15, regularizers=[near], n_sweeps=30)
    train = noise(600, 0, WORDS[:30], 4)
    test = noise(400, 1, WORDS[:30], 4)
    model.fit(train, **inputs(train))
    assert model.perplexity(test, **inputs(test)) > 30
    assert model.score(test, **inputs(test)) < 0


@pytest.fixture(scope="module")
def first():
    return mmreg.LDA(4, n_sweeps=20).fit(noise(200, 0))


def test_a_model_recognizes_what_any_ancestor_saw(first, tmp_path):
    later = first.update(noise(200, 1, [*WORDS, "novel"])).ban_words(WORDS[0], noise(200, 1, [*WORDS, "novel"]))
    later.merge_topics([0, 1]).save(tmp_path / "model.npz")
    model = mmreg.load(tmp_path / "model.npz")

    def recognized(texts):
        return seen.resembling(model.lineage_.seen, model.tokenizer_.transform(texts), words_of(model)).mean()

    old = noise(200, 0) + noise(200, 1, [*WORDS, "novel"])
    assert seen.remembers_all(model)
    assert recognized(old) == 1
    assert recognized([f"RT {text} {' '.join(WORDS[:12])}" for text in old]) > 0.97
    assert recognized([f"{WORDS[5 + row]} {text.partition(' ')[2]}" for row, text in enumerate(old)]) > 0.9
    assert recognized(noise(400, 2)) < 0.02


def test_rows_that_come_again_count_once(first):
    old = noise(200, 0)
    cumulative = first.update(old + noise(100, 1))
    assert cumulative.best_chain_.priors["word"].max() == pytest.approx(first.gamma_, abs=1e-3)
    window = first.update(old[100:] + noise(100, 1))
    assert window.lineage_.past_counts(window.best_chain_).sum() == pytest.approx(first.count_words(old[:100]).sum())
    assert set(first.update(old).topic_changes()["change"]) == {"steady"}


def test_short_answers_that_recur_are_no_repeated_rows():
    model = mmreg.LDA(4, n_sweeps=2).fit(["price"] * 40 + noise(100, 0))
    counts = model.count_words(["price"] * 40 + noise(100, 1))
    assert not seen.repeated(model.lineage_.seen, counts, words_of(model)).any()


@pytest.mark.parametrize("settings", [{}, {"count_once": True, "stem": "english"}, {"phrases": True}])
def test_old_rows_are_known_though_their_negations_and_phrases_have_since_become_words(settings):
    old = [f"{text}, not {WORDS[row]}, not {WORDS[row + 200]}" for row, text in enumerate(noise(100, 0))]
    old[0] += ", zipper snagged"
    old[1] += ", zipper"
    new = [f"{text}, not {WORDS[row]}, zipper snagged" for row, text in enumerate(noise(50, 1))]
    model = mmreg.LDA(4, n_sweeps=2, tokenizer=mmreg.Tokenizer(**settings)).fit(old)
    later = model.update(old + new)
    assert f"not_{WORDS[0]}" in set(later.vocabulary_) - set(model.vocabulary_)
    assert ("zipper snagged" in later.vocabulary_) == ("phrases" in settings)
    assert [len(each["whole"]) for each in later.lineage_.seen] == [100, 50]
    assert later.best_chain_.priors["word"].max() == pytest.approx(model.gamma_, abs=1e-3)
    assert seen.repeated(later.lineage_.seen, later.count_words(old + new), words_of(later)).all()


def bursty(n_texts, seed, shares=(0.25, 0.25, 0.25, 0.25)):
    """Counts on four themes. Lengths have a heavy tail, and each text dwells on a few words."""
    rng = np.random.default_rng(seed)
    lengths = 20 + rng.lognormal(3, 1.2, n_texts).astype(int)
    counts = np.zeros((n_texts, 4, 100), int)
    for row, theme in enumerate(rng.choice(4, n_texts, p=shares)):
        counts[row, theme] = rng.multinomial(lengths[row], rng.dirichlet(np.full(100, 0.1)))
    return counts.reshape(n_texts, -1)


@pytest.mark.parametrize("n_copies", [1, 4])
def test_two_samples_of_one_source_show_no_change(n_copies):
    n_false = 0
    for seed in range(10):
        model = mmreg.LDA(4, n_sweeps=20).fit(np.repeat(bursty(150, seed), n_copies, axis=0))
        changes = model.update(np.repeat(bursty(150, 100 + seed), n_copies, axis=0)).topic_changes()
        n_false += (changes["change"] != "steady").any()
    assert n_false <= 1


def test_a_real_change_is_found_among_the_rows_that_a_cumulative_export_adds():
    old = bursty(400, 0)
    model = mmreg.LDA(4, n_sweeps=40).fit(old)
    changes = model.update(np.vstack([old, bursty(200, 1, (0.7, 0.1, 0.1, 0.1))])).topic_changes()
    [grown] = changes.query("change == 'grew'").to_dict("records")
    assert (grown["size_before"], grown["size"]) == pytest.approx((0.25, 0.7), abs=0.1)


def test_counts_that_were_written_to_after_the_fit_leave_no_wrong_fingerprints():
    counts = sparse.csr_array(np.random.default_rng(0).poisson(1, (30, 20)), dtype=np.int32)
    kept, changed = (mmreg.LDA(2, n_sweeps=3).fit(each) for each in (counts.copy(), counts))
    counts.data[:] = 1
    assert seen.remembers_all(kept)
    assert not seen.remembers_all(changed)


@pytest.mark.parametrize("settings", [{}, {"stem": "english", "bigrams": True}, {"phrases": True, "count_once": True}])
def test_a_fit_counts_its_texts_once_and_as_it_would_again(settings, monkeypatch):
    texts = [f"{text} not {text[:4]}s" for text in noise(150, 3, length=5)]
    model = mmreg.LDA(2, n_sweeps=3, tokenizer=mmreg.Tokenizer(**settings)).fit(texts)
    counts, n_unseen = clone(model.tokenizer_).fit_with_unseen(texts)
    again, unseen_again = NewWords(model).count_with_unseen(texts)
    assert (counts != again).nnz == 0
    assert n_unseen.any()
    assert n_unseen.tolist() == unseen_again.tolist()
    monkeypatch.delattr(NewWords, "count_with_unseen")
    assert model.survey()["scale"] is not None

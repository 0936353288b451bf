import copy

import numpy as np
import pandas as pd
import pyLDAvis
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone

from mmreg import LDA, SLDA, InputError, Seeds
from mmreg.data.demo import generate_reviews
from mmreg.evaluation.matching import STABLE, match_topics
from mmreg.evaluation.selection import recommend_n_components
from mmreg.evaluation.unshrunk import unshrunk_shares

K = 4
WORDS_EACH = 25
VOCABULARY = np.array([*(f"{letter}{n}" for letter in "abcd" for n in range(WORDS_EACH)), "everywhere"])
TOPICS = np.hstack([0.95 * np.kron(np.eye(K), np.full(WORDS_EACH, 1 / WORDS_EACH)), np.full((K, 1), 0.05)])
ALPHA = np.array([0.5, 0.35, 0.25, 0.15])
COEF = np.array([1.0, 5.0, 3.0, 3.0])
REVIEWS = generate_reviews(200)


def planted(n_documents, seed, alpha=ALPHA):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(alpha, n_documents)
    return rng.multinomial(60, shares @ TOPICS), shares @ COEF + rng.normal(0, 0.3, n_documents)


X, Y = planted(400, seed=0)


def found(model):
    """The model's number for each planted topic."""
    return match_topics(TOPICS, model.components_)[0]


@pytest.fixture(scope="module")
def lda():
    return LDA(K, n_sweeps=120, n_chains=2).fit(X, vocabulary=VOCABULARY)


@pytest.fixture(scope="module")
def slda():
    # A lone chain can get stuck with one topic split and two merged.
    return SLDA(K, alpha=0.3, n_sweeps=120, n_chains=4, response_variance=0.2).fit(X, Y, vocabulary=VOCABULARY)


@pytest.fixture(scope="module", params=[1, 3], ids="{} chains".format)
def reader(request):
    return SLDA(8, n_sweeps=40, n_chains=request.param).fit(REVIEWS["text"], REVIEWS["label"])


def test_the_recommended_number_of_topics_is_at_or_next_to_the_planted_one():
    held_out = planted(200, seed=1)[0]
    rows = []
    for k in (2, 3, 4, 5, 6, 9):
        model = LDA(k, n_sweeps=120, n_chains=2, trace_every=0).fit(X)
        rows.append({"n_components": k, "perplexity": model.perplexity(held_out), "stability": model.stability_.mean()})
    recommendation = recommend_n_components(pd.DataFrame(rows))
    assert abs(recommendation.n_components - K) <= 1
    assert abs(recommendation.picks["stability"] - K) <= 1


@pytest.fixture(scope="module")
def planted_and_surplus():
    """The stabilities of both kinds of topic, in fits with twice the planted number."""
    fits = [LDA(2 * K, n_sweeps=500, n_chains=3, trace_every=0, random_state=seed).fit(X) for seed in range(3)]
    return np.array([(m.stability_[found(m)], np.delete(m.stability_, found(m))) for m in fits]).swapaxes(0, 1)


def test_planted_topics_are_stable_and_surplus_ones_less_so(planted_and_surplus):
    real, surplus = planted_and_surplus
    assert (real >= STABLE).all()
    assert (surplus.mean(axis=1) < real.mean(axis=1)).all()


def test_no_surplus_topic_is_stable(planted_and_surplus):
    assert (planted_and_surplus[1] < STABLE).all()


def test_one_chain_has_no_stability():
    model = LDA(2, n_sweeps=2, n_chains=1).fit(X)
    with pytest.raises(AttributeError, match="n_chains"):
        _ = model.stability_
    assert "stability" not in model.topic_table()


def test_a_planted_difference_between_groups_is_found_and_no_other():
    # The first two topics trade places, which leaves the others' shares as they were.
    both = np.vstack([planted(300, 2, [0.6, 0.2, 0.3, 0.3])[0], planted(300, 3, [0.2, 0.6, 0.3, 0.3])[0]])
    model = LDA(K, n_sweeps=120, n_chains=2).fit(both)
    table = model.topic_shares(np.repeat(["old", "new"], 300))
    assert set(table["topic"][table["differs"]]) == set(found(model)[:2])
    old = table.set_index(["group", "topic"]).loc["old", found(model)[0]]
    assert abs(old["share"] - 0.6 / 1.4) < old["upper"] - old["lower"]
    assert list(table["name"]) == [model.topic_names_[k] for k in model.topic_order_] * 2
    rng = np.random.default_rng(0)
    false_alarms = sum(model.topic_shares(rng.integers(3, size=600))["differs"].any() for _ in range(40))
    assert false_alarms <= stats.binom.ppf(0.999, 40, 0.05)


def test_shares_go_by_position_and_leave_out_documents_without_a_value_or_words():
    model = LDA(2, n_sweeps=5).fit(["red fox", "", "blue fox", "red hen", "blue hen"])
    table = model.topic_shares(pd.Series(["x", "x", "x", None, "y"], index=[9, 3, 3, 1, 0]))
    assert list(table["size"]) == [2, 2, 1, 1]
    shares = unshrunk_shares(model.count_words(["red fox", "blue fox"]), model.best_chain_.counts["word"])
    assert_allclose(table["share"][:2], shares.mean(axis=0)[model.topic_order_].clip(0, 1))
    for column, cause in ((["x"], "1 values for 5"), ("product", "column of values")):
        with pytest.raises(InputError, match=cause):
            model.topic_shares(column)


def test_topics_are_named_sized_and_ordered_as_planted(lda):
    table = lda.topic_table(3)
    columns = ["topic", "name", "size", "documents", "document_share", "top_words", "distinctive_words", "stability"]
    assert list(table) == columns
    assert list(table["topic"]) == list(lda.topic_order_) == list(found(lda))
    own_tokens = X[:, :-1].sum(axis=0).reshape(K, -1).sum(axis=1)
    assert_allclose(table["size"], own_tokens / own_tokens.sum(), atol=0.01)
    assert [{word[0] for word in name.split()} for name in table["name"]] == [{"a"}, {"b"}, {"c"}, {"d"}]
    assert table["top_words"].str.contains("everywhere").all()
    assert not table["distinctive_words"].str.contains("everywhere").any()


def test_new_names_appear_everywhere_until_the_next_fit(slda):
    model = copy.copy(slda)
    names = slda.topic_names_
    model.rename_topics({names[0]: "fit", 1: "price"}).rename_topics({"fit": "price", "price": "fit", "2": "size"})
    assert model.topic_names_ == ["price", "fit", "size", names[3]]
    tables = model.topic_table(), model.topic_shares(Y > 3), model.topic_effects(), model.compare_topics(slda)
    assert all(set(table["name"]) == set(model.topic_names_) for table in tables)
    assert {part.name for part in model.explain(X[0]).contributions} == set(model.topic_names_)
    assert list(model.set_output(transform="pandas").transform(X[:2])) == model.topic_names_
    assert model.fit(X, Y, vocabulary=VOCABULARY).topic_names_ == names


def test_a_refused_renaming_changes_nothing(lda):
    names = lda.topic_names_
    for wish, cause in [
        ({0: "same", 1: "same"}, "Two topics"),
        ({0: names[1]}, "Two topics"),
        ({0: "x", names[0]: "y"}, "twice"),
        ({0: "x", K: "y"}, "no topic 4"),
        ({"typo": "x"}, "no topic 'typo'"),
        ({0: " "}, "blank"),
        (["x"], "dict"),
    ]:
        with pytest.raises(InputError, match=cause):
            lda.rename_topics(wish)
        assert lda.topic_names_ == names


def test_a_regularizer_names_the_first_topics(lda):
    model = (
        clone(lda).set_params(regularizers=[Seeds({"fit": ["a0"], "size": ["b0"]})]).fit(X, vocabulary=lda.vocabulary_)
    )
    names = model.names_by_words()
    assert model.topic_names_ == ["fit", "size", names[2], names[3]]
    model.set_params(regularizers=[Seeds({"fit": ["a0"], names[3]: ["b0"]})]).fit(X, vocabulary=lda.vocabulary_)
    assert model.topic_names_ == ["fit", names[3], names[2], f"{names[3]} (topic 3)"]


def test_the_word_that_all_topics_share_is_the_most_ambiguous(lda):
    most, least = lda.ambiguous_words(5)
    assert (most["word"][0], most["count"][0]) == ("everywhere", X[:, -1].sum())
    assert most["entropy"][0] == pytest.approx(stats.entropy(ALPHA, base=2), abs=0.1)
    assert (least["entropy"] < 0.1).all()
    assert len(least) == 5


def test_topics_are_matched_by_word_across_vocabularies_and_sizes(lda):
    columns = np.random.default_rng(0).permutation(3 * WORDS_EACH)
    other = LDA(3, n_sweeps=120, n_chains=2).fit(X[:, columns], vocabulary=VOCABULARY[columns])
    table = lda.compare_topics(other)
    assert list(table["name"].str[0]) == list("abcd")
    assert list(table["other_name"][:3].str[0]) == list("abc")
    assert (table["similarity"][:3] > 0.9).all()
    assert table["words_lost"][:3].str.contains("everywhere").all()
    assert table.loc[3, ["other_topic", "similarity"]].isna().all()
    assert list(other.compare_topics(lda)["other_topic"]) == list(table["topic"])
    with pytest.raises(InputError, match="no word in common"):
        lda.compare_topics(LDA(2, n_sweeps=2).fit(X))


def test_pyldavis_accepts_the_model(lda):
    data = lda.pyldavis_data()
    assert_allclose(data["doc_lengths"], X.sum(axis=1))
    assert_allclose(data["term_frequency"], X.sum(axis=0))
    prepared = pyLDAvis.prepare(**data, n_jobs=1, lambda_step=1)
    assert list(prepared.topic_coordinates["topics"]) == list(range(K))
    assert_allclose(prepared.topic_coordinates["Freq"], 100 * lda.topic_sizes_, atol=0.5)


@pytest.mark.parametrize("text", [REVIEWS["text"][0], REVIEWS["text"][1], "", None, ["battery", "zebra"]])
def test_an_explanation_adds_up_to_the_prediction(reader, text):
    explanation = reader.explain(text)
    total = explanation.baseline + sum(part.amount for part in explanation.contributions) + explanation.other_chains
    unclipped = reader.unclipped(reader.read_new([text]))[0]
    assert total == pytest.approx(unclipped, abs=1e-12) == explanation.unclipped
    assert explanation.prediction == reader.predict([text])[0]
    assert (explanation.other_chains != 0) == (reader.n_chains > 1)


def test_an_explanation_prints_its_words_and_the_ignored_ones(reader):
    explanation = reader.explain("The battery and the zebra")
    assert [word for part in explanation.contributions for word in part.words] == ["battery"]
    assert set(explanation.ignored) == {"the", "and", "zebra"}
    lines = str(explanation).splitlines()
    assert lines[0].split()[:2] == [f"{REVIEWS['label'].mean():.3f}", "baseline,"]
    assert lines[-3].split() == [f"{explanation.prediction:.3f}", "prediction"]
    assert lines[-2:] == ["Unknown to the model: zebra", "Ignored: the, and"]
    assert sum(line.endswith(": battery") for line in lines) == 1


def test_an_explanation_credits_the_planted_topics_with_their_words(slda):
    row = np.isin(VOCABULARY, ["a1", "a2", "b1"]) * 10
    parts = {part.topic: part for part in slda.explain(row).contributions}
    low, high = (parts[k] for k in found(slda)[:2])
    assert (sorted(low.words), high.words) == (["a1", "a2"], ("b1",))
    assert low.amount < 0 < high.amount
    with pytest.raises(InputError, match="one document, not 2"):
        slda.explain(X[:2])


def test_named_classes_are_explained_on_a_scale_from_0_to_1():
    model = SLDA(K, n_sweeps=40, response_variance=0.1).fit(X, np.where(Y > 3, "good", "bad"))
    assert model.explain(X[0]).prediction == pytest.approx(model.predict_proba(X[:1])[0, 1])


def test_effects_are_the_planted_change_for_ten_points_of_share(slda):
    table = slda.topic_table().set_index("topic").loc[found(slda)]
    assert list(table)[-4:] == ["coef", "effect", "effect_low", "effect_high"]
    mean = ALPHA / ALPHA.sum()
    for k, row in enumerate(table.itertuples()):
        moved = mean * (1 - 0.1 / (1 - mean[k]))
        moved[k] = mean[k] + 0.1
        assert abs(row.effect - (moved - mean) @ COEF) < row.effect_high - row.effect_low < 0.05
    narrow = slda.topic_effects(level=0.5).set_index("topic").loc[found(slda)]
    ratio = (narrow["effect_high"] - narrow["effect"]) / (table["effect_high"] - table["effect"])
    assert_allclose(ratio, stats.norm.ppf(0.75) / stats.norm.ppf(0.975), rtol=0.03)  # Student's, for some

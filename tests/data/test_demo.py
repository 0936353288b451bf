from collections import Counter

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from mmreg.data.demo import generate_reviews
from mmreg.data.demo_wording import ASIDES, ASPECTS, PRODUCTS
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError


def planted_words():
    """For each (aspect, "praise" or "complaint"), the default tokenizer's words that occur in no other wording."""
    used = {}
    neutral = [*ASIDES, *PRODUCTS]
    for name, aspect in ASPECTS.items():
        used[name, "praise"] = words_of(aspect.praise.adjectives + aspect.praise.remarks)
        used[name, "complaint"] = words_of(aspect.complaint.adjectives + aspect.complaint.remarks)
        neutral += aspect.subjects
    n_users = Counter(words_of(neutral))
    for words in used.values():
        n_users.update(words)
    return {key: {word for word in words if n_users[word] == 1} for key, words in used.items()}


def words_of(phrases):
    return set(Tokenizer().tokens(". ".join(phrases)))


@pytest.fixture(scope="module")
def reviews():
    return generate_reviews()


def test_columns(reviews):
    assert list(reviews.columns) == ["id", "text", "label", "product"]
    assert (len(reviews), reviews["id"][0]) == (2000, "generated-0001")
    assert reviews["id"].is_unique
    assert reviews["text"].is_unique
    assert set(reviews["label"]) == {1, 2, 3, 4, 5}


def test_the_seed_decides_the_reviews(reviews):
    assert generate_reviews(20).equals(reviews.head(20))
    assert not generate_reviews(20, seed=1).equals(reviews.head(20))


def test_stars_follow_the_planted_words(reviews):
    tokenizer = Tokenizer(count_once=True)
    counts = tokenizer.fit_transform(reviews["text"])
    stars = reviews["label"]
    assert Ridge(10).fit(counts[:1500], stars[:1500]).score(counts[1500:], stars[1500:]) > 0.7
    assert len(planted_words()) == 18
    for (_, sentiment), words in planted_words().items():
        assert len(words) >= 10
        uses = counts[:, np.isin(tokenizer.vocabulary_, list(words))].getnnz(axis=1) > 0
        assert (stars[uses].mean() - stars.mean()) * {"praise": 1, "complaint": -1}[sentiment] > 0.5


def test_products_dwell_on_their_own_aspects(reviews):
    tokenizer = Tokenizer()
    counts = tokenizer.fit_transform(reviews["text"])
    planted = planted_words()
    for product, aspects in PRODUCTS.items():
        own = (reviews["product"] == product).to_numpy()
        for aspect in aspects:
            words = planted[aspect, "praise"] | planted[aspect, "complaint"]
            uses = counts[:, np.isin(tokenizer.vocabulary_, list(words))].getnnz(axis=1) > 0
            assert uses[own].mean() > 1.5 * uses[~own].mean()


@pytest.mark.parametrize("bad", [{"n_reviews": 0}, {"seed": -1}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        generate_reviews(**bad)

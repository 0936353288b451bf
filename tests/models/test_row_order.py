"""Rows go by position, so a pandas index that says otherwise is refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmreg
from mmreg.data.demo import generate_reviews
from mmreg.data.inputs import require_same_order

REVIEWS = generate_reviews(60)
TEXTS = REVIEWS["text"]
SHUFFLED = REVIEWS.sample(frac=1, random_state=0)
QUICK = {"n_components": 6, "n_sweeps": 4, "n_inference_sweeps": 4}


def lda():
    return mmreg.LDA(**QUICK).fit(TEXTS)


def dmr():
    return mmreg.DMR(formula="product", **QUICK)


@pytest.mark.parametrize(
    "call",
    [
        lambda: mmreg.SLDA(**QUICK).fit(TEXTS, SHUFFLED["label"]),
        lambda: mmreg.SLDA(**QUICK).fit(SHUFFLED["text"], REVIEWS["label"]),
        lambda: mmreg.SLDA(**QUICK).fit(TEXTS, REVIEWS["label"]).score(TEXTS, SHUFFLED["label"]),
        lambda: mmreg.SLDA(**QUICK).fit(TEXTS, REVIEWS["label"]).update(TEXTS, SHUFFLED["label"]),
        lambda: mmreg.LDA(regularizers=[mmreg.Labels()], **QUICK).fit(TEXTS, labels=SHUFFLED["product"]),
        lambda: mmreg.LDA(**QUICK).fit(TEXTS, groupings={"product": SHUFFLED["product"]}),
        lambda: dmr().fit(TEXTS, covariates=SHUFFLED),
        lambda: dmr().fit(mmreg.Documents(TEXTS), covariates=SHUFFLED),
        lambda: dmr().fit(TEXTS, covariates=REVIEWS).transform(TEXTS, covariates=SHUFFLED),
        lambda: mmreg.Documents(TEXTS, covariates=SHUFFLED),
        lambda: lda().topic_shares(SHUFFLED["product"]),
        lambda: lda().estimate_effects("product", SHUFFLED),
    ],
)
def test_an_index_in_another_order_is_refused(call):
    with pytest.raises(mmreg.InputError, match="rows in another order"):
        call()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.permutations(range(8)), st.sampled_from([int, str, lambda number: (number, "a")]))
def test_only_the_same_order_passes(order, as_id):
    texts = pd.Series(list("abcdefgh"), pd.Index([as_id(number) for number in range(8)]))
    if order == sorted(order):
        require_same_order(texts, {"y": texts.iloc[order]})
    else:
        with pytest.raises(mmreg.InputError):
            require_same_order(texts, {"y": texts.iloc[order]})


def test_a_part_goes_with_a_column_that_has_a_fresh_index():
    part = SHUFFLED[:40]
    expected = mmreg.SLDA(**QUICK).fit(part["text"], part["label"])
    fresh = mmreg.SLDA(**QUICK).fit(part["text"], part["label"].reset_index(drop=True))
    np.testing.assert_array_equal(fresh.coef_, expected.coef_)


def test_spellings_of_a_class_or_a_group_are_one():
    spellings = ["Billing", "Billing", " billing", "BILLING ", "Café", "Café", "Cafe\u0301", "other"] * 5
    model = mmreg.SLDA(**QUICK).fit(TEXTS[:40], spellings, groupings={"team": spellings})
    assert model.classes_.tolist() == ["Billing", "Café", "other"]
    assert len(model.best_chain_.counts["team"]) == 3

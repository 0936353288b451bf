"""A quick form of benchmarks/false_findings.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mmreg

RANDOM = np.random.default_rng(0)
WORDS = np.array([a + b + c + "o" for a in "bdfgklmnpr" for b in "aeiu" for c in "bdfgklmnpr"])
TOPICS = RANDOM.dirichlet(np.full(len(WORDS), 0.1), 3)
LABELS = RANDOM.integers(3, size=400)
ARTICLES = pd.DataFrame({"text": [" ".join(RANDOM.choice(WORDS, 60, p=TOPICS[k])) for k in LABELS], "label": LABELS})


@pytest.fixture(scope="module")
def benchmark():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/false_findings.py")))


@pytest.mark.parametrize("cell", ["passages", "copies", "near-copies", "clusters", "few-clusters"])
def test_chance_columns_give_few_findings(benchmark, cell):
    """Taking these rows as independent gives a finding in well over half of the tables."""
    found = benchmark.unseen_outcomes(benchmark.case_of(cell, ARTICLES), mmreg.LDA(3, n_sweeps=30), 3)
    assert found["false"].sum() <= stats.binom.ppf(0.999, len(found), 0.05)
    assert found["covered"].mean() > 0.8


@pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")
def test_a_recoding_of_a_random_target_does_not_differ_once_cross_fitted():
    random = np.random.default_rng(0)
    noise = random.multinomial(8, np.full(300, 1 / 300), 150)
    y = random.normal(size=150)
    model = mmreg.SLDA(2, n_sweeps=40).fit(noise, y)
    assert model.topic_shares(y > 0, cross_fit=0)["differs"].all()
    assert not model.topic_shares(y > 0)["differs"].any()


@pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")
def test_forty_copies_are_forty_in_a_cross_fitted_share():
    texts = ["price"] * 40 + ARTICLES["text"][:40].tolist()
    frame = pd.DataFrame({"x": [0] * 50 + [1] * 30})
    model = mmreg.DMR(4, n_sweeps=40).fit(texts, covariates=frame)
    table = model.topic_shares(frame["x"]).set_index(["group", "topic"])
    price = table.loc[0, model.word_topics("price")["topic"].iloc[0]]
    assert (price["size"], price["units"]) == (50, 11)
    assert price["share"] > 0.7

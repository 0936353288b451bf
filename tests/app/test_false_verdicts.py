"""A quick form of benchmarks/false_verdicts.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import mmreg

pytestmark = pytest.mark.filterwarnings("ignore::mmreg.MmregWarning")


@pytest.fixture(scope="module")
def benchmark():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/false_verdicts.py")))


def test_settings_that_differ_only_in_seed_seldom_get_a_verdict(benchmark):
    counts = benchmark.planted(4, np.random.default_rng(0))
    fits = [benchmark.fit_documents(mmreg.LDA(8, n_sweeps=30, random_state=seed), counts) for seed in range(12)]
    assert benchmark.false_verdicts(fits, n_settings=2, n_seeds=2, n_draws=60) <= 0.07
    assert benchmark.false_verdicts(fits, n_settings=3, n_seeds=1, n_draws=10) == 0


@pytest.mark.parametrize(("n_topics", "expected"), [(1, 2), (4, 4)])
def test_no_more_topics_are_recommended_than_there_are(benchmark, n_topics, expected):
    assert benchmark.recommendations(n_topics, n_draws=3, sizes=(2, 4, 8)).tolist() == [expected] * 3

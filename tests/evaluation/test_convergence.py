import numpy as np
import pytest
from scipy import signal

from mmreg.evaluation.convergence import effective_sample_size, split_rhat


def test_rhat_of_a_worked_example():
    # Halves (1, 3) and (5, 7): within = 2, and total = 1 + 8. The middle draw is dropped.
    assert split_rhat([[1, 3, 100, 5, 7]]) == pytest.approx(np.sqrt(9 / 2))


def test_drift_and_disagreement_are_seen():
    noise = np.random.default_rng(0).normal(size=(4, 500))
    assert split_rhat(noise) < 1.01
    for fault in (np.linspace(0, 3, 500), np.arange(4)[:, None]):
        assert split_rhat(noise + fault) > 1.1
        assert effective_sample_size(noise + fault) < 50


@pytest.mark.parametrize("rho", [0.3, 0.8])
def test_sample_size_of_an_autoregression(rho):
    replicates = signal.lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=(20, 4, 5000)))
    sizes = [effective_sample_size(chains) for chains in replicates]
    assert np.mean(sizes) == pytest.approx(20000 * (1 - rho) / (1 + rho), abs=4 * np.std(sizes) / np.sqrt(20))


def test_constant_and_short_series():
    constant = np.full((2, 30), 0.1)
    stuck = np.repeat([[0.1], [0.7]], 30, axis=1)
    assert (split_rhat(constant), effective_sample_size(constant)) == (1, 60)
    assert split_rhat(stuck) == np.inf
    assert effective_sample_size(stuck) < 4
    assert np.isnan([split_rhat([1, 2, 3]), effective_sample_size([1, 2, 3])]).all()

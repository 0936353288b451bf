import itertools

import networkx
import numpy as np
import pytest
from engine.enumeration import Tiny, draws

import mmreg
from mmreg.engine.grid import crossed_rounds, paired_rounds

X = np.random.default_rng(0).poisson(0.4, (150, 60))
Y = np.random.default_rng(1).normal(size=150)
BOTH = [mmreg.WordEntropy(), mmreg.DocEntropy()]


def gini(counts):
    return 1 - ((counts / counts.sum()) ** 2).sum()


@pytest.mark.parametrize("n_slices", range(1, 10))
def test_rounds_cover_every_cell_once_and_share_no_slice(n_slices):
    crossed = [[divmod(cell, n_slices) for cell in cells] for cells in crossed_rounds(n_slices)]
    assert sorted(itertools.chain(*crossed)) == list(itertools.product(range(n_slices), repeat=2))
    assert all(len(set(side)) == len(cells) for cells in crossed for side in zip(*cells, strict=True))

    paired = [[divmod(cell, n_slices) for cell in cells] for cells in paired_rounds(n_slices)]
    assert sorted(itertools.chain(*paired)) == list(itertools.combinations_with_replacement(range(n_slices), 2))
    assert all(not set(a) & set(b) for cells in paired for a, b in itertools.combinations(cells, 2))


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (mmreg.SLDA(5, regularizers=BOTH, response_variance=0.5), (X, Y)),
        (mmreg.LDA(5, regularizers=BOTH, kernel="sparse"), (X,)),
        (mmreg.LDA(5, regularizers=[mmreg.Aggregate(gini, "word", variance=0.1)], block_moves=False), (X,)),
        (mmreg.SparseMMSB(4, regularizers=[mmreg.NodeEntropy()]), (networkx.les_miserables_graph(),)),
    ],
    ids=["slda", "sparse", "aggregate", "graph"],
)
def test_the_result_depends_on_the_partitions_and_not_on_the_threads(model, data):
    def last_state(**settings):
        *_, state = model.set_params(n_sweeps=30, n_chains=1, **settings).sample(*data)
        assert state.counts("all")[0].tolist() == np.bincount(state.labels, minlength=model.n_components).tolist()
        return state

    one, two, three = (last_state(partitions=4, n_jobs=n_jobs) for n_jobs in (1, 2, 3))
    np.testing.assert_array_equal(one.labels, two.labels)
    np.testing.assert_array_equal(one.labels, three.labels)
    assert one.log_joint == two.log_joint == three.log_joint != last_state(partitions=1, n_jobs=2).log_joint


def test_chains_on_threads_are_the_chains_without():
    serial, threaded = (mmreg.LDA(5, n_sweeps=30, n_chains=3, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2))
    for first, second in zip(serial.chains_, threaded.chains_, strict=True):
        np.testing.assert_array_equal(first.counts["word"], second.counts["word"])


def test_the_grid_is_exact_where_stale_totals_weigh_nothing():
    """Two thousand words that are never used add 800 to each total, against the six tokens' own."""
    small = np.array([[2, 1, 0], [0, 1, 2]])
    alpha = np.array([0.3, 0.7])
    tiny = Tiny(wide := np.pad(small, [(0, 0), (0, 2000)]), 2)
    exact = tiny.lda(alpha, 0.4) + tiny.low_entropy(tiny.by_word[:, :3], 0.6)
    exact += tiny.low_entropy(tiny.by_doc + alpha, 0.4)
    model = mmreg.LDA(2, alpha=alpha, gamma=0.4, regularizers=[mmreg.WordEntropy(0.6), mmreg.DocEntropy(0.4)])
    # These sites are in the order of their cells already.
    assert tiny.distance(exact, draws(model.set_params(partitions=2, block_moves=False), wide)) < 1


def test_a_term_that_fits_no_grid_runs_on_one_thread_with_a_notice():
    with pytest.warns(mmreg.MmregWarning, match="one thread, since balance isn't local"):
        model = mmreg.LDA(5, regularizers=[mmreg.Balance()], n_sweeps=20, n_jobs=2).fit(X)
    np.testing.assert_allclose(model.best_chain_.counts["word"].sum(axis=1), X.sum(axis=0), rtol=1e-5)

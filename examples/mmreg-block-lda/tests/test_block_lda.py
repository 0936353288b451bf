import numpy as np
from mmreg_block_lda import BlockLDA
from scipy.special import gammaln

import mmreg
from mmreg.plugins import check_plugin


def test_it_keeps_the_contract():
    check_plugin(BlockLDA())


def test_its_log_joint_is_the_published_one():
    def polya(rows, columns, shape, prior):
        counts = np.histogram2d(rows, columns, bins=[range(size + 1) for size in shape])[0] + prior
        return gammaln(counts).sum() - gammaln(counts.sum(axis=1)).sum()

    model = BlockLDA(2, alpha=0.5, gamma=0.4, entity_prior=0.3, block_prior=0.2, n_sweeps=30)
    gaps = []
    for state in model.sample(np.array([[1, 1], [0, 1]]), links=[[0, 1], [0, 0]]):
        z = state.labels  # three tokens, four mentions and two ends
        expected = polya([0, 0, 1, 0, 0, 1, 1], z[:7], (2, 2), 0.5) + polya(z[:3], [0, 1, 1], (2, 2), 0.4)
        expected += polya(z[3:], [0, 1, 0, 1, 0, 1], (2, 2), 0.3) + polya([0], [2 * z[7] + z[8]], (1, 4), 0.2)
        gaps.append((state.log_joint - expected, expected))
    assert np.ptp(gaps, axis=0)[0] < 1e-9 < np.ptp(gaps, axis=0)[1]


def test_links_place_documents_that_have_no_words():
    random = np.random.default_rng(0)
    side = np.arange(120) % 2
    X = np.array([random.multinomial(15 * (doc >= 20), np.repeat(np.eye(2)[side[doc]], 10) / 10) for doc in range(120)])
    links = (random.random((120, 120)) < 0.06) & (side[:, None] == side)
    model = BlockLDA(2, regularizers=[mmreg.WordEntropy()]).fit(X, links=links)
    found = model.doc_topics_.argmax(axis=1)
    assert (found == found[20 + side]).mean() == 1
    assert model.transform(X[:2], links=[side == 1, side == 0]).argmax(axis=1).tolist() == [found[21], found[20]]

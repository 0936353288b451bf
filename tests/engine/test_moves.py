import numpy as np
import pytest
from engine.enumeration import Tiny
from scipy.special import softmax

import mmreg
from mmreg.engine.chain import Chain
from mmreg.engine.compose import whole_move
from mmreg.engine.moves import Proposal, block_move, make_apply, move_sweep
from mmreg.plugins import Counts, compile_kernel

X = np.array([[2, 1, 0], [0, 2, 2]])
ALPHA = np.array([0.3, 0.7, 1.2])
GAMMA = 0.4
TINY = Tiny(X, 3)
EXACT = TINY.lda(ALPHA, GAMMA) + TINY.low_entropy(TINY.by_word, 0.5) + TINY.low_entropy(TINY.by_doc + ALPHA, 0.2)


@pytest.fixture
def running():
    model = mmreg.LDA(3, alpha=ALPHA, gamma=GAMMA)
    data = model.prepare(X, None)
    posterior = model.posterior(data, Counts(data.groupings, 3), np.random.default_rng(0))
    terms = {r.name: r.term(posterior.counts) for r in (mmreg.WordEntropy(0.5), mmreg.DocEntropy(0.2))}
    chain = Chain(posterior, terms, seed=0, burn_in=0)
    chain.step()
    return posterior, chain, whole_move(chain.counts, chain.terms.values())


def test_a_move_of_several_sites_weighs_the_difference_in_log_density(running):
    _, chain, mover = running
    labels = chain.counts.labels
    weights = chain.log_weight()
    random = np.random.default_rng(0)
    proposal = Proposal(*np.zeros((3, len(labels)), np.int64))
    apply = compile_kernel(make_apply(weights, mover), labels, weights.state, mover.state, proposal, later=(0,))
    for size in random.integers(1, len(labels) + 1, 300):
        proposal.sites[:] = random.permutation(len(labels))
        proposal.new[:] = random.integers(3, size=len(labels))
        before = TINY.row(labels)
        change = apply(size)
        np.testing.assert_array_equal(labels[proposal.sites[:size]], proposal.new[:size])
        assert change == pytest.approx(EXACT[TINY.row(labels)] - EXACT[before], abs=1e-9)


@pytest.mark.parametrize("axis", ["doc", "word"])
def test_block_moves_alone_leave_the_posterior_unchanged(running, axis):
    """They can't reach every labelling, so each trial starts from an exact draw."""
    posterior, chain, mover = running
    sweep = move_sweep(chain.counts, block_move(posterior, axis, 1), chain.log_weight(), mover)
    random = np.random.default_rng(0)
    starts = random.choice(TINY.labellings, 10_000, p=softmax(EXACT))
    ends = starts.copy()
    for labels in ends:
        chain.counts.labels[:] = labels
        row = TINY.row(labels)
        chain.counts["doc"].counts[:] = TINY.by_doc[row]
        chain.counts["word"].counts[:] = TINY.by_word[row]
        chain.counts.totals[:] = TINY.by_doc[row].sum(axis=0)
        chain.refresh()
        for key in random.integers(2**63, size=5, dtype=np.uint64):
            sweep(key)
        labels[:] = chain.counts.labels
    assert (starts != ends).any(axis=1).mean() > 0.2
    assert TINY.distance(EXACT, ends) < 1

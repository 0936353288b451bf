"""What both network models do with ids, held-out pairs, regularizers and bad input."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mmreg

both = pytest.mark.parametrize("kind", [mmreg.MMSB, mmreg.SparseMMSB])


@pytest.fixture
def cliques():
    """a0 to a5 and b0 to b5, joined by one edge, and a loner."""
    network = nx.union(nx.complete_graph(6), nx.complete_graph(6), rename=("a", "b"))
    network.add_edge("a0", "b0")
    network.add_node("loner")
    return network


@both
def test_results_go_by_the_users_ids(kind, cliques):
    model = kind(2, n_sweeps=60).fit(cliques)
    assert model.nodes_ == list(cliques)
    np.testing.assert_allclose(model.memberships_.sum(axis=1), 1)
    assert model.memberships_[:12].argmax(axis=1).tolist() in ([0] * 6 + [1] * 6, [1] * 6 + [0] * 6)
    inside, reverse, across = model.score_pairs([("a1", "a2"), ("a2", "a1"), ("a1", "b2")])
    assert inside == pytest.approx(reverse)
    assert inside > 3 * across
    assert model.score_pairs(pd.DataFrame({"from": ["a1"], "to": ["a2"]})) == pytest.approx([inside])
    assert model.score_pairs([]).shape == (0,)
    with pytest.raises(mmreg.InputError, match="aren't in the graph: c9, 7"):
        model.score_pairs([("a1", "c9"), (7, "c9")])
    for malformed in (("a1", "a2"), [("a1", "a2", "a3")], 3):
        with pytest.raises(mmreg.InputError, match="pairs of node ids"):
            model.score_pairs(malformed)


def test_sparse_scores_add_up_to_the_edges_and_a_loner_has_the_prior(cliques):
    model = mmreg.SparseMMSB(2, n_sweeps=30, n_chains=2).fit(cliques.to_directed())
    assert model.score_pairs([(i, j) for i in cliques for j in cliques]).sum() == pytest.approx(62)
    np.testing.assert_allclose(model.memberships_[-1], 0.5)


@both
def test_a_held_out_pair_leaves_no_trace(kind, cliques):
    linked = cliques.to_directed()
    unlinked = linked.copy()
    unlinked.remove_edges_from([("a1", "a2"), ("a2", "a1")])
    first, second = (kind(2, n_sweeps=20).fit(each, held_out=[("a1", "a2")]) for each in (linked, unlinked))
    np.testing.assert_array_equal(first.memberships_, second.memberships_)


@pytest.mark.parametrize(
    ("kind", "adjacency", "held_out", "ends"),
    [
        (mmreg.SparseMMSB, [[1, 3, 0], [3, 0, 0], [0, 0, 0]], None, [5, 3, 0]),
        (mmreg.SparseMMSB, [[0, 3, 1], [1, 0, 0], [0, 0, 0]], [(1, 0)], [1, 0, 1]),
        (mmreg.MMSB, [[0, 3, 0], [3, 0, 0], [0, 0, 0]], None, [2, 2, 2]),
        (mmreg.MMSB, [[1, 3, 0], [3, 0, 0], [0, 0, 0]], None, [4, 4, 4]),
        (mmreg.MMSB, [[0, 1, 0], [0, 0, 0], [0, 0, 0]], [(1, 2)], [4, 2, 2]),
    ],
)
def test_which_pairs_take_roles(kind, adjacency, held_out, ends):
    [state] = kind(2, n_sweeps=1).sample(np.array(adjacency), held_out=held_out)
    assert state.counts("node").sum(axis=1).tolist() == ends


@both
@pytest.mark.parametrize("n_roles", [1, 13, 20])
def test_any_number_of_roles_fits(kind, n_roles, cliques):
    model = kind(n_roles, n_sweeps=5).fit(cliques)
    assert model.blocks_.shape == (n_roles, n_roles)
    assert np.isfinite(model.trace_["log_joint"]).all()


@both
def test_a_saved_model_gives_the_same_answers(kind, tmp_path):
    network = nx.relabel_nodes(nx.cycle_graph(5), {0: 2**70, 1: "one", 2: (2, "two"), 3: np.int64(30)})
    model = kind(2, n_sweeps=20, n_chains=2).fit(network)
    model.save(tmp_path / "model.npz")
    loaded = mmreg.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.blocks_, model.blocks_)
    np.testing.assert_array_equal(loaded.score_pairs(network.edges), model.score_pairs(network.edges))


@both
def test_resuming_gives_the_same_fit(kind, cliques):
    snapshots = []
    whole = kind(3, n_sweeps=12).fit(cliques, callback=lambda progress: snapshots.append(progress.snapshot()))
    resumed = kind(3, n_sweeps=12).fit(cliques, resume=snapshots[10])
    np.testing.assert_array_equal(resumed.blocks_, whole.blocks_)


@both
def test_seeds_name_their_communities(kind, cliques):
    for first, second in ("ab", "ba"):
        seeds = mmreg.Seeds({first: [f"{first}3"], second: [f"{second}3"]})
        model = kind(2, regularizers=[seeds], n_sweeps=60).fit(cliques)
        assert model.memberships_[:12].argmax(axis=1).tolist() == [int(node[0] == second) for node in model.nodes_[:12]]


def test_an_aggregate_acts_on_a_grouping_of_nodes(cliques):
    first_share = mmreg.Aggregate(lambda counts: counts[0] / counts.sum(), "team", {"a": 1.0}, 0.001)
    for seed in range(4):
        model = mmreg.MMSB(2, regularizers=[first_share], start="random", random_state=seed, block_moves=False)
        model.fit(cliques, groupings={"team": [node[0] for node in cliques]})
        assert model.memberships_[:6, 0].mean() > 0.9


def test_jobs_that_are_too_large_are_refused():
    with pytest.raises(mmreg.InputError, match=r"at most 5,000 nodes.*sparse_mmsb"):
        mmreg.MMSB().fit(sparse.eye_array(5001, k=1))
    with pytest.raises(mmreg.InputError, match="the limit is"):
        mmreg.SparseMMSB().fit(np.full((9, 9), 10**8))


@pytest.mark.parametrize(
    ("model", "held_out", "message"),
    [
        (mmreg.MMSB(alpha=0), None, "alpha must be"),
        (mmreg.MMSB(link_prior=1e12), None, "link_prior must be"),
        (mmreg.SparseMMSB(gamma="small"), None, "gamma must be"),
        (mmreg.SparseMMSB(assortative="no"), None, "assortative must be"),
        (mmreg.SparseMMSB(start="best"), None, "spectral, random"),
        (mmreg.SparseMMSB(), [(0, 1)], "every edge"),
        (mmreg.MMSB(), [(0, 5)], "held_out names nodes"),
    ],
)
def test_bad_input_is_named(model, held_out, message):
    with pytest.raises(mmreg.InputError, match=message):
        model.fit(nx.path_graph(2), held_out=held_out)

"""Planted structure, and the known communities of real graphs under the default settings."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import mmreg
from mmreg.data.readers.graph_file import GraphFile
from mmreg.evaluation.communities import nmi

ASSORTATIVE = np.array([[0.8, 0.02, 0.02], [0.02, 0.6, 0.02], [0.02, 0.02, 0.7]])
CYCLE = np.array([[0.02, 0.8, 0.02], [0.02, 0.02, 0.6], [0.7, 0.02, 0.02]])
BIPARTITE = np.array([[0.01, 0.6], [0.6, 0.01]])
CORE_PERIPHERY = np.array([[0.9, 0.4], [0.4, 0.01]])


def planted_memberships(n_roles, n_mixed):
    """120 nodes, of which the first are split evenly between two roles."""
    memberships = np.eye(n_roles)[np.arange(120) % n_roles]
    memberships[:n_mixed] = (memberships[:n_mixed] + np.roll(memberships[:n_mixed], 1, axis=1)) / 2
    return memberships


def planted_graph(kind, memberships, blocks):
    random = np.random.default_rng(0)
    rates = memberships @ blocks @ memberships.T
    edges = (random.random(rates.shape) < rates).astype(int) if kind is mmreg.MMSB else random.poisson(rates)
    np.fill_diagonal(edges, 0)
    return np.triu(edges) + np.triu(edges).T if (blocks == blocks.T).all() else edges


@pytest.mark.parametrize("kind", [mmreg.MMSB, mmreg.SparseMMSB])
@pytest.mark.parametrize(
    ("blocks", "assortative", "n_mixed"),
    [(ASSORTATIVE, True, 24), (CYCLE, False, 24), (BIPARTITE, False, 0), (CORE_PERIPHERY, False, 0)],
    ids=["assortative", "cycle", "bipartite", "core-periphery"],
)
def test_planted_memberships_and_blocks_are_recovered(kind, blocks, assortative, n_mixed):
    planted = planted_memberships(len(blocks), n_mixed)
    # The spectral start alone would find the two sides of a bipartite graph, so there the chain starts at random.
    start = "random" if blocks is BIPARTITE else "spectral"
    model = kind(len(blocks), assortative=assortative, start=start, n_chains=3 if start == "random" else 1).fit(
        planted_graph(kind, planted, blocks)
    )
    _, order = linear_sum_assignment(planted.T @ model.memberships_, maximize=True)
    misplaced = np.abs(model.memberships_[:, order] - planted).sum(axis=1) / 2
    # A node has 25 edges or more, so an even split has a standard error of 0.1. Calling it pure would misplace 0.5.
    assert misplaced[n_mixed:].mean() < 0.1
    assert model.entropy_["node"] > 0  # a start puts each node in one role
    assert n_mixed == 0 or misplaced[:n_mixed].mean() < 0.15
    found = model.blocks_[np.ix_(order, order)]
    if kind is mmreg.MMSB:
        np.testing.assert_allclose(found, blocks, atol=0.08)  # four standard errors of a block of 600 pairs
    else:
        np.testing.assert_allclose(found, blocks / blocks.sum(), atol=0.04)  # and of a share of 2,000 edges


@pytest.mark.parametrize("kind", [mmreg.MMSB, mmreg.SparseMMSB])
def test_neighbors_find_the_communities_and_sampling_finds_who_is_between_them(kind):
    planted = planted_memberships(3, 24)
    model = kind(3, regularizers=[mmreg.Neighbors()]).fit(planted_graph(kind, planted, ASSORTATIVE))
    assert nmi(model.memberships_[24:], planted[24:].argmax(axis=1)) == pytest.approx(1)
    second_share = np.sort(model.memberships_, axis=1)[:, -2]
    assert second_share[:24].mean() > 0.2 > 0.05 > second_share[24:].mean()


@pytest.mark.parametrize(
    ("kind", "name", "directed", "least"),
    [
        (mmreg.SparseMMSB, "karate", False, 0.8),
        (mmreg.SparseMMSB, "football", False, 0.9),
        (mmreg.SparseMMSB, "polblogs", True, 0.7),
        (mmreg.SparseMMSB, "cora", True, 0.4),
        (mmreg.MMSB, "football", False, 0.9),
        (mmreg.MMSB, "sampson", True, 0.999),
    ],
)
def test_the_defaults_find_known_communities(data_folder, kind, name, directed, least):
    stem = data_folder / "graphs" / name
    graph = GraphFile(path=f"{stem}.edges.tsv", labels=f"{stem}.labels.tsv", directed=directed).read()
    linked = np.union1d(graph.sources, graph.targets)
    labels = [graph.labels[node] for node in linked]
    fits = [kind(len(set(labels)), random_state=seed, trace_every=0).fit(graph) for seed in range(5)]
    assert np.mean([nmi(model.memberships_[linked], labels) for model in fits]) >= least
    # The start alone would pass that. It puts each node in one role, and only sampling mixes any.
    assert all(model.entropy_["node"] > 0 for model in fits)

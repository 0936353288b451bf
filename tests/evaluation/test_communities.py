from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from mmreg.errors import InputError
from mmreg.evaluation import communities


def test_nmi_uses_the_strongest_component_of_labelled_items():
    memberships = [[0.6, 0.4], [0.9, 0.1], [0.2, 0.8], [0.3, 0.7], [1, 0], [0, 1]]
    assert communities.nmi(memberships, ["b", "b", "a", "a", None, np.nan]) == pytest.approx(1)
    assert communities.nmi(memberships, [1, 2, 1, 2, None, None]) == pytest.approx(0)
    assert communities.nmi(memberships, [("b",), ("b",), ("a",), ("a",), (), ()]) == pytest.approx(1)
    assert communities.nmi(memberships, np.array([7, 7, 3, 3, 7, 3])) == pytest.approx(1)
    assert communities.nmi(memberships, [1, 1, 2, 3, None, None]) == pytest.approx(1 / ((1 + 1.5) / 2))


def test_overlapping_f1_agrees_with_sets():
    rng = np.random.default_rng(0)
    memberships = np.column_stack([rng.dirichlet(np.ones(4), 50), np.zeros(50)])
    labels = [rng.choice(list("abc"), rng.integers(4)).tolist() for _ in range(50)]
    known = [{item for item in range(50) if label in labels[item]} for label in "abc"]
    found = [{i for i, row in enumerate(memberships) if labels[i] and row[k] >= max(row) / 2} for k in range(4)]

    def best_match(these, those):
        return np.mean([max(2 * len(a & b) / (len(a) + len(b)) for b in those) for a in these])

    expected = (best_match(known, found) + best_match(found, known)) / 2
    assert communities.overlapping_f1(memberships, labels) == pytest.approx(expected)


def test_link_rankings():
    assert communities.link_auc([4, 2], [3, 1, 0]) == pytest.approx(5 / 6)
    assert communities.link_average_precision([4, 2], [3, 1, 0]) == pytest.approx((1 + 2 / 3) / 2)


@pytest.mark.parametrize("chunk", [200, 2**20])
def test_adamic_adar_agrees_with_networkx(chunk, monkeypatch):
    monkeypatch.setattr(communities, "_CHUNK_NEIGHBOURS", chunk)
    graph = nx.karate_club_graph()
    pairs = list(combinations(range(34), 2))
    edges = np.array([*graph.edges, (1, 0), (0, 1), (2, 2)])
    expected = [score for *_, score in nx.adamic_adar_index(graph, pairs)]
    assert communities.adamic_adar(*edges.T, 35, [*pairs, (0, 34)]) == pytest.approx([*expected, 0])
    assert len(communities.adamic_adar(*edges.T, 35, [])) == 0


@pytest.mark.parametrize(
    ("measure", "arguments", "message"),
    [
        (communities.nmi, (np.eye(2), [None, None]), "No item"),
        (communities.nmi, (np.eye(2), [1]), "1 labels"),
        (communities.overlapping_f1, (np.eye(2), ["left", "right"]), "list of labels"),
        (communities.link_auc, ([1], []), "unlinked"),
    ],
)
def test_bad_input(measure, arguments, message):
    with pytest.raises(InputError, match=message):
        measure(*arguments)


def test_each_label_gets_the_role_that_matches_it_best():
    memberships = np.eye(3)[[2, 2, 2, 0, 0, 2]]
    table = communities.match_labels(memberships, [("a",), ("a",), ("a", "b"), ("b",), ("a", "a"), ()])
    assert table[["label", "nodes", "role"]].to_numpy().tolist() == [["a", 4, 2], ["b", 2, 0]]
    figures = [[3 / 4, 1, 6 / 7], [1 / 2, 1 / 2, 1 / 2]]
    assert table[["recall", "precision", "f1"]].to_numpy() == pytest.approx(np.array(figures))


def test_the_node_that_joins_two_cliques_is_the_only_bridge():
    cliques = [(a, b) for a in range(8) for b in range(a) if a // 4 == b // 4]
    sources, targets = np.transpose([*cliques, (8, 0), (8, 1), (8, 4), (5, 8), (8, 5), (8, 8), (9, 0)])
    memberships = [*[[1, 0]] * 4, *[[0, 1]] * 4, [0.9, 0.1], [0.6, 0.4], [0.5, 0.5]]  # the last two by the prior
    found = communities.bridges(memberships, sources, targets)
    assert found[["node", "neighbours", "role", "links", "other_role", "other_links"]].to_numpy().tolist() == [
        [8, 4, 0, 2, 1, 2]
    ]
    assert communities.bridges(np.ones((11, 1)), sources, targets).empty

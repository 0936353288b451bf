from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from mmreg.data.graph import GraphSummary, as_graph, from_listing, karate_club
from mmreg.errors import InputError

NODE = st.integers(0, 4)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(NODE, NODE, st.integers(1, 3)), min_size=1, max_size=12), st.booleans())
def test_the_rules_agree_with_plain_counting(listing, directed):
    totals = Counter()
    for source, target, weight in listing:
        totals[source, target] += weight
    expected = np.array([[max(totals[i, j], 0 if directed else totals[j, i]) for j in range(5)] for i in range(5)])
    pairs = [(i, j) for i in range(5) for j in range(5) if expected[i, j] and (directed or i <= j)]

    graph = from_listing(list("abcde"), *zip(*listing, strict=True), directed=directed)

    np.testing.assert_array_equal(graph.adjacency().toarray(), expected)
    assert list(zip(graph.sources, graph.targets, strict=True)) == pairs
    assert (graph.sources.dtype, graph.targets.dtype, graph.weights.dtype) == (np.int32, np.int32, np.int64)
    assert graph.summary == GraphSummary(
        nodes=5,
        edges=len(pairs),
        self_loops=sum(i == j for i, j in totals),
        repeats=len(listing) - len(totals),
        both_ways=sum(i < j and (j, i) in totals for i, j in totals),
        isolated=5 - len({node for pair in totals for node in pair}),
    )


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_graphs_and_their_matrices_agree(kind):
    network = kind([(0, 1, {"weight": 2}), (1, 0), (1, 2), (2, 2)])
    network.add_node(3)
    matrix = nx.to_numpy_array(network)
    graph = as_graph(network)
    assert graph.directed == network.is_directed()
    np.testing.assert_array_equal(graph.adjacency().toarray(), matrix)
    for same in (graph, matrix, matrix.tolist(), sparse.csc_matrix(matrix), nx.to_pandas_adjacency(network)):
        assert as_graph(same).digest() == graph.digest()


def test_direction_can_be_imposed():
    assert len(as_graph(karate_club(), directed=True).sources) == 156
    assert as_graph(as_graph(karate_club(), directed=True), directed=False).digest() == karate_club().digest()
    assert as_graph([[0, 1], [3, 0]], directed=False).weights.tolist() == [3]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[0, 0.5], [0, 0]], "edge 0, 1 has weight 0.5"),
        ([[0, -1], [0, 0]], "weight -1"),
        ([[0, np.nan], [0, 0]], "weight nan"),
        ([[0, np.inf], [0, 0]], "weight inf"),
        (nx.Graph([("a", "b", {"weight": "heavy"})]), "edge a, b has weight heavy"),
        (np.ones((3, 2)), "square"),
        ([[0, 1], [0]], "equal length"),
        (np.zeros((2, 2)), "no edge"),
        (nx.empty_graph(3), "no edge"),
        (pd.DataFrame(np.eye(2), index=["a", "b"], columns=["b", "a"]), "same order"),
        ("edges.tsv", "GraphFile"),
    ],
)
def test_refusals_name_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        as_graph(data)


def test_karate_club_and_taking_edges():
    graph = karate_club()
    assert (len(graph.nodes), graph.weights.tolist()) == (34, [1] * 78)
    assert Counter(graph.labels) == {("Mr. Hi",): 17, ("Officer",): 17}
    rest = graph.take_edges(graph.sources != 0)
    assert (rest.nodes, rest.labels, rest.summary.edges, rest.summary.isolated) == (graph.nodes, graph.labels, 62, 2)
    assert rest.digest() != graph.digest()

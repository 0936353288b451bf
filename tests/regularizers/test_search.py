import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from regularizers.planted import planted
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity
from threadpoolctl import threadpool_limits

from mmreg.plugins import inverse_frequencies, tf_idf
from mmreg.structure import search


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.integers(2, 40), st.integers(0, 40), st.integers(1, 5))
def test_repeats_do_not_crowd_out_other_neighbors(seed, n_distinct, n_copies, n_neighbors):
    distinct = search.as_whole_numbers(np.random.default_rng(seed).random((n_distinct, 6)) + 0.01)
    vectors = np.vstack([distinct, *[distinct[:1]] * n_copies])
    index, firsts = search.build_index(vectors, 0)
    graph = search.neighbor_graph(index, vectors, firsts, n_neighbors).toarray()
    assert (graph == graph.T).all()
    assert not graph.diagonal().any()
    assert (np.count_nonzero(graph[:, :n_distinct], axis=1) >= min(n_neighbors, n_distinct - 1)).all()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.integers(1, 60), st.integers(1, 12))
def test_the_search_by_words_finds_the_largest_cosines(seed, n_documents, n_neighbors):
    counts = sparse.csr_array(np.random.default_rng(seed).poisson(0.2, (n_documents + 10, 15)))
    words = tf_idf(counts, inverse_frequencies(counts), dtype=np.float32)
    index, _ = search.build_index(words[10:], 0)
    found = search.Searcher(index).nearest(words[:10], n_neighbors).toarray()[:, index["rows"]]
    cosines = (words[:10] @ words[10:].T).toarray()[:, index["rows"]]
    np.testing.assert_allclose(found[found > 0], cosines[found > 0], rtol=1e-6)
    np.testing.assert_allclose(np.sort(found)[:, -n_neighbors:], np.sort(cosines)[:, -n_neighbors:], rtol=1e-6)
    assert (np.count_nonzero(found, axis=1) <= n_neighbors).all()


def test_ties_by_words_fall_as_they_did_for_saved_models():
    """The expected neighbors are the ones that release 0.1 finds."""
    shared = [3, 1, 2, 1, 3, 1, 1, 2, 1, 1, 1, 1]
    known = sparse.csr_array(np.column_stack([shared, np.eye(12)]), dtype=np.float32)
    query = sparse.csr_array(np.eye(1, 13), dtype=np.float32)
    index, _ = search.build_index(known, 0)
    found = [
        sorted(search.Searcher(index).nearest(query, n_neighbors).indices.tolist()) for n_neighbors in (3, 5, 6, 7)
    ]
    assert found == [[0, 2, 4], [0, 2, 4, 7, 9], [0, 2, 4, 7, 8, 9], [0, 2, 4, 5, 7, 8, 9]]


def test_a_damaged_index_of_words_is_refused():
    words = sparse.eye_array(3, format="csr", dtype=np.float32)
    index, _ = search.build_index(words, 0)
    with pytest.raises(ValueError, match="damaged"):
        search.Searcher(index).nearest(sparse.eye_array(4, format="csr"), 2)
    index["by_word"].indices[0] = 7
    with pytest.raises(ValueError, match="indices must be <"):
        search.Searcher(index).nearest(words, 2)


@pytest.fixture
def in_cells(monkeypatch):
    monkeypatch.setattr(search, "_MOST_EXACT", 100)
    vectors = planted(3000).vectors
    index, _ = search.build_index(search.as_whole_numbers(vectors), 0)
    assert "centres" in index
    return index, vectors


def test_the_approximate_search_finds_nearly_all_neighbors(in_cells):
    index, vectors = in_cells
    queries = planted(120, seed=1).vectors
    found = search.Searcher(index).nearest(search.as_whole_numbers(queries), 10).toarray() > 0
    nearest = np.argsort(-cosine_similarity(queries, vectors), axis=1)[:, :10]
    assert np.take_along_axis(found, nearest, axis=1).mean() > 0.9


def test_faiss_keeps_to_one_thread_even_if_no_limit_has_reached_it(in_cells, monkeypatch):
    import faiss
    from faiss.contrib import ivf_tools

    n_threads = []
    search_preassigned = ivf_tools.search_preassigned

    def noting(*arguments):
        n_threads.append(faiss.omp_get_max_threads())
        return search_preassigned(*arguments)

    monkeypatch.setattr(ivf_tools, "search_preassigned", noting)
    index, _ = in_cells
    with threadpool_limits(4):
        search.Searcher(index).nearest(index["vectors"][:5], 3)
    assert n_threads == [1]

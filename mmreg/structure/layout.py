"""How alike the rows are, as a graph and as positions. A regularizer may offer both, and words can stand in."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mmreg.data.tfidf import inverse_frequencies, tf_idf
from mmreg.structure import clustering, search

GRAPH = "rows.graph"
"""A derived input: a symmetric sparse matrix that joins like rows."""
POSITIONS = "rows.positions"
"""A derived input: a vector of length 1 for each document, near those of like documents."""
VECTORS = "rows.vectors"
"""A derived input, of new documents too: dense directions from `search.as_whole_numbers`, such as an encoder's."""
EARLIER = "rows.earlier"
"""An input of `read_new`, in an updated model: a sample of the earlier documents, with `nearest` and `topics`."""
KEEPS_WORDS = "rows.keeps_words"
"""A derived input: True if a regularizer keeps each document's words, so that the model may keep a sample of them."""

_N_NEIGHBORS = 10


class Layout(NamedTuple):
    graph: sparse.csr_array
    positions: np.ndarray
    is_by_vectors: bool


def by_words(counts: sparse.csr_array, seed: int) -> Layout:
    """Documents are alike if they have the same words."""
    words = tf_idf(counts, inverse_frequencies(counts), dtype=np.float32)
    index, firsts = search.build_index(words, seed)
    graph = search.neighbor_graph(index, words, firsts, _N_NEIGHBORS)
    return Layout(graph, clustering.positions([words], graph, seed, by_words_alone=True), is_by_vectors=False)

"""Short texts whose words say little about their class, with vectors and links that say more."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

NAMES = np.array(["billing", "delivery", "returns", "sizing"], object)


class Planted(NamedTuple):
    texts: list[str]
    classes: np.ndarray
    vectors: np.ndarray
    links: sparse.csr_array


def planted(n_documents=400, seed=0, own_words=0.55):
    """Each text has five words. Each of them is from its class's own 30, or else from 30 that all classes share."""
    random = np.random.default_rng(seed)
    classes = np.arange(n_documents) % len(NAMES)
    stems = np.where(random.random((n_documents, 5)) < own_words, NAMES[classes][:, None], "common")
    letters = random.choice(list("abcdef"), stems.shape).astype(object) + random.choice(list("ghijk"), stems.shape)
    vectors = np.eye(len(NAMES), 12)[classes] + random.normal(0, 0.25, (n_documents, 12))
    chances = np.where(classes[:, None] == classes, 12, 0.5) / n_documents
    links = sparse.csr_array(random.random(chances.shape) < chances, dtype=float)
    return Planted([" ".join(words) for words in stems + letters], classes, vectors, links)


def few_of(classes, n_each=3):
    """The classes' names for the first documents of each, and None for the rest."""
    return np.where(np.arange(len(classes)) < n_each * len(NAMES), NAMES[classes], None)


def neighbors_factor(counts, graph, strength):
    """The log of the factor for each of labellings × rows × K counts, straight from its equation."""
    graph = np.asarray(graph, float)
    sizes = counts[0].sum(axis=1)
    degrees = graph.sum(axis=1)
    total = np.zeros(len(counts))
    for d, e in zip(*np.nonzero(graph), strict=True):
        if sizes[d] and sizes[e]:
            weight = graph[d, e] / np.sqrt(degrees[d] * degrees[e] * sizes[d] * sizes[e])
            total += weight * (counts[:, d] * counts[:, e]).sum(axis=1)
    u = np.sqrt(degrees / degrees.sum() / np.maximum(sizes, 1))
    return strength / 2 * (total - (np.einsum("d,ldk->lk", u, counts) ** 2).sum(axis=1))

"""Which documents are independent: a number for each, that those which hang together share."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mmreg.data.inputs import Column, TrainingRows
from mmreg.evaluation.copies import copy_groups

_LARGEST_CHAIN = 0.2  # of the documents


def independent_units(counts: sparse.csr_array, cluster_by: Any = None, sources: Any = None) -> np.ndarray:
    """Each row's unit, or -1 if `cluster_by` has no value for it. `sources` gives each passage's document.

    A unit is a text with its passages, copies and near-copies, and all that shares a value of `cluster_by` with those.
    """
    if sources is None:
        texts = copy_groups(counts)
    else:
        documents = pd.factorize(np.asarray(sources))[0]
        texts = copy_groups(membership(documents) @ counts)[documents]
    if cluster_by is None:
        return texts
    cells = Column("cluster_by").check(cluster_by, len(texts), "document", TrainingRows(np.zeros(0), 0))
    clusters = pd.factorize(cells)[0]
    has_cluster = clusters >= 0
    units = np.full(len(texts), -1)
    if has_cluster.any():
        units[has_cluster] = joined(clusters[has_cluster], texts[has_cluster])
    return units


def membership(codes: np.ndarray) -> sparse.csr_array:
    """Codes × rows, with a 1 for each row's code. Multiplying by it adds up the rows of each code."""
    return sparse.csr_array((np.ones(len(codes), np.int64), (codes, np.arange(len(codes)))))


def joined(clusters: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Clusters that share a text are one.

    Stock phrases, such as "Thanks", can chain most authors together, which would leave nothing to compare. In such a
    chain, each text that several clusters have is a unit of its own instead.
    """
    n_clusters = clusters.max() + 1
    text_nodes = n_clusters + texts
    n_nodes = text_nodes.max() + 1
    links = sparse.csr_array((np.ones(len(texts)), (text_nodes, clusters)), (n_nodes, n_nodes))
    chains = connected_components(links, directed=False)[1][clusters]
    is_in_long_chain = np.bincount(chains)[chains] > _LARGEST_CHAIN * len(chains)
    is_shared = np.diff(links.indptr)[text_nodes] > 1
    apart = n_nodes + np.where(is_shared, text_nodes, clusters)
    return pd.factorize(np.where(is_in_long_chain, apart, chains))[0]

"""Memberships against known labels, the nodes between roles, and link scores against held-out links."""

from collections.abc import Callable, Collection, Hashable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import metrics

from mmreg.errors import InputError
from mmreg.evaluation.arrays import as_distributions, as_edges

MIXED = 0.75
"""A node is mixed if no role has this much of it."""
_CHUNK_NEIGHBOURS = 2**20
_SHUFFLES = 10


def nmi(memberships: ArrayLike, labels: ArrayLike | Sequence[Hashable]) -> float:
    """Normalized mutual information of strongest components and labels. Labels of None, NaN or () are skipped."""
    given = [None if label == () else label for label in pd.Series(labels).tolist()]
    classes, _ = pd.factorize(pd.Series(given))
    labelled = classes >= 0
    strongest = _labelled_rows(memberships, labelled).argmax(axis=1)
    return float(metrics.normalized_mutual_info_score(classes[labelled], strongest))


def overlapping_f1(memberships: ArrayLike, labels: Sequence[Collection[Hashable]], threshold: float = 0.5) -> float:
    """Best-match F1 for items with any number of labels each; those with none are skipped.

    An item is in every component that has at least `threshold` times the share of its strongest. Each community
    is scored by its best match on the other side, and the found and the known communities' means are averaged.
    """
    if not 0 < threshold <= 1:
        raise InputError(f"threshold must be above 0 and at most 1, not {threshold!r}.")
    if any(isinstance(each, str) or not isinstance(each, Collection) for each in labels):
        raise InputError("overlapping_f1 takes a list of labels for each item. For one label each, use nmi.")
    shares = _labelled_rows(memberships, np.array([len(each) > 0 for each in labels]))
    found = shares >= threshold * shares.max(axis=1, keepdims=True)
    found = found[:, found.any(axis=0)]
    listed = pd.Series([list(set(each)) for each in labels if len(each)]).explode()
    codes, _ = pd.factorize(listed)
    known = sparse.csr_array((np.ones(len(listed)), (codes, listed.index)))
    f1 = 2 * (known @ found) / np.add.outer(known.sum(axis=1), found.sum(axis=0))
    return float((f1.max(axis=0).mean() + f1.max(axis=1).mean()) / 2)


def nmi_beyond_chance(found: np.ndarray, known: np.ndarray, units: np.ndarray | None = None) -> float:
    """The NMI of two arrays of codes, rescaled so that shuffled ones score 0 and equal ones 1.

    The rows of one of the `units` that have one `known` code, such as a document's passages, are shuffled together.
    """
    units = np.arange(len(known)) if units is None else units
    _, firsts, blocks = np.unique(units * (known.max() + 1) + known, return_index=True, return_inverse=True)

    def score(order: np.ndarray) -> float:
        return float(metrics.normalized_mutual_info_score(known[firsts[order]][blocks], found))

    return _beyond_chance(score, len(firsts))


def overlapping_f1_beyond_chance(memberships: np.ndarray, labels: Sequence[Collection[Hashable]]) -> float:
    """`overlapping_f1`, rescaled so that shuffled labels score 0 and a perfect match 1."""
    return _beyond_chance(lambda order: overlapping_f1(memberships[order], labels), len(labels))


def _beyond_chance(score: Callable[[np.ndarray], float], n_items: int) -> float:
    """`score` takes an order of the items. If every order is perfect, the true one shows nothing, and scores 0."""
    rng = np.random.default_rng(0)
    chance = np.mean([score(rng.permutation(n_items)) for _ in range(_SHUFFLES)])
    return 0.0 if np.isclose(chance, 1) else float((score(np.arange(n_items)) - chance) / (1 - chance))


def match_labels(memberships: ArrayLike, labels: Sequence[Collection[Hashable]]) -> pd.DataFrame:
    """For each label, the role that matches it best by F1. A node counts under its strongest role.

    The columns are `label`, its number of `nodes`, the `role`, `recall` (the share of the label's nodes that have the
    role), `precision` (the share of the role's labelled nodes that have the label) and `f1`. The largest come first.
    """
    if any(isinstance(each, str) or not isinstance(each, Collection) for each in labels):
        raise InputError("match_labels takes a list of labels for each node.")
    strongest = _labelled_rows(memberships, np.array([len(each) > 0 for each in labels])).argmax(axis=1)
    listed = pd.Series([list(dict.fromkeys(each)) for each in labels if len(each)]).explode()
    codes, names = pd.factorize(listed)
    of_role = np.bincount(strongest)
    both = sparse.coo_array((np.ones(len(codes)), (codes, strongest[listed.index]))).toarray()
    of_label = np.bincount(codes)
    f1 = 2 * both / np.add.outer(of_label, of_role)
    roles = f1.argmax(axis=1)
    best = (np.arange(len(names)), roles)
    columns = {"recall": both[best] / of_label, "precision": both[best] / of_role[roles], "f1": f1[best]}
    table = pd.DataFrame({"label": names, "nodes": of_label, "role": roles} | columns)
    return table.sort_values("nodes", ascending=False, kind="stable", ignore_index=True)


def bridges(memberships: ArrayLike, sources: ArrayLike, targets: ArrayLike) -> pd.DataFrame:
    """The nodes that lie between roles, with the most telling first. Direction, repeats and loops are ignored.

    Such a node is mixed and links to its second role, or it has a quarter of its neighbours, and at least two, in
    one other role. The columns are `node` (its position), `neighbours`, and for its strongest role and then the other:
    `role`, its `links` to nodes of that role, and its `share` of it.
    """
    shares = as_distributions(memberships, "memberships")
    nodes = np.arange(len(shares))
    strongest = shares.argmax(axis=1)
    in_role = sparse.csr_array((np.ones(len(nodes), int), (nodes, strongest)), shares.shape)
    links = (_neighbours(sources, targets, len(nodes)) @ in_role).toarray()
    degrees = links.sum(axis=1)
    # Roles needn't be communities, so what the model says counts as much as where the links go.
    pull = shares * degrees[:, None] + links
    pull[nodes, strongest] = -1
    own = (nodes, strongest)
    other = (nodes, pull.argmax(axis=1))
    table = pd.DataFrame({"node": nodes, "neighbours": degrees})
    for prefix, cells in {"": own, "other_": other}.items():
        table[[f"{prefix}role", f"{prefix}links"]] = np.column_stack([cells[1], links[cells]])
        table[f"{prefix}share"] = shares[cells]
    is_mixed = (shares[own] < MIXED) & (degrees > 1) & (links[other] > 0)  # with few links, the prior alone mixes it
    links_across = links[other] >= np.maximum(degrees / 4, 2)
    is_between = (pull[other] > 0) & (is_mixed | links_across)
    most_telling_first = np.argsort(-pull[other][is_between], kind="stable")
    return table[is_between].iloc[most_telling_first].reset_index(drop=True)


def link_auc(link_scores: ArrayLike, non_link_scores: ArrayLike) -> float:
    """The chance that a link outscores a non-link, with ties counting half."""
    return float(metrics.roc_auc_score(*_ranking(link_scores, non_link_scores)))


def link_average_precision(link_scores: ArrayLike, non_link_scores: ArrayLike) -> float:
    """The mean, over links, of the share of links among the pairs that score at least as high."""
    return float(metrics.average_precision_score(*_ranking(link_scores, non_link_scores)))


def adamic_adar(sources: ArrayLike, targets: ArrayLike, n_nodes: int, pairs: ArrayLike) -> np.ndarray:
    """For each row of `pairs`, Σ 1 / ln(degree) over common neighbours. Direction, repeats and loops are ignored."""
    neighbours = _neighbours(sources, targets, n_nodes)
    degrees = neighbours.sum(axis=1)
    weights = 1 / np.log(np.maximum(degrees, 2))
    first, second = np.reshape(pairs, (-1, 2)).T
    queries = as_edges(first, second, n_nodes)
    # Each neighbour of the end with fewer is looked up among the other's, so a pair doesn't cost a hub's degree.
    queries = np.take_along_axis(queries, np.argsort(degrees[queries], axis=1), axis=1)
    linked = np.sort(np.ravel_multi_index(neighbours.nonzero(), neighbours.shape))
    known = np.append(linked, int(n_nodes) ** 2)  # the last entry stops a search beyond the last link
    chunk_of_pair = degrees[queries[:, 0]].cumsum() // _CHUNK_NEIGHBOURS
    scores = []
    for chunk in np.split(queries, np.flatnonzero(np.diff(chunk_of_pair)) + 1):
        pair, middle = neighbours[chunk[:, 0]].nonzero()
        sought = chunk[pair, 1] * n_nodes + middle
        is_common = known[np.searchsorted(known, sought)] == sought
        scores.append(np.bincount(pair, weights[middle] * is_common, len(chunk)))
    return np.concatenate(scores).astype(float)


def _neighbours(sources: ArrayLike, targets: ArrayLike, n_nodes: int) -> sparse.csr_array:
    edges = as_edges(sources, targets, n_nodes)
    edges = edges[edges[:, 0] != edges[:, 1]]
    adjacency = sparse.csr_array((np.ones(len(edges)), edges.T), shape=(n_nodes, n_nodes))
    return (adjacency + adjacency.T) > 0


def _labelled_rows(memberships: ArrayLike, labelled: np.ndarray) -> np.ndarray:
    shares = as_distributions(memberships, "memberships")
    if len(shares) != len(labelled):
        raise InputError(f"There are {len(labelled)} labels but {len(shares)} rows of memberships.")
    if not labelled.any():
        raise InputError("No item has a label to compare its memberships with.")
    return shares[labelled]


def _ranking(link_scores: ArrayLike, non_link_scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.size(link_scores), np.size(non_link_scores)
    if 0 in sizes:
        raise InputError(f"Ranking needs both links and unlinked pairs, but there are {sizes[0]} and {sizes[1]}.")
    return np.repeat([1, 0], sizes), np.concatenate([link_scores, non_link_scores])

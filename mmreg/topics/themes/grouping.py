"""Groups topics into one or two levels of branches, by their smoothed centres.

A topic's *path* is its branches, coarsest first. Branches are numbered from 1001 on the first level and from 2001 on
the second, so that none can be taken for a topic. With very many topics, the numbers have more digits.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from sklearn.preprocessing import normalize

Path = tuple[int, ...]

_FEWEST_TOPICS = 3
_USUAL_TOP = 11  # at most, so that the first level fits on a slide
_LEEWAY = 1.4  # how far a level's size may be from the one that would balance the tree
_CHILDREN_FOR_A_MIDDLE = 6  # topics for each branch of the first level
_OF_BALANCED = 0.8  # for the middle level, in which finer cuts leave many topics alone
_NEIGHBORS = 0.5  # times the root of the number of topics
_SMOOTHINGS = 3
_MOST_GROWTH = 0.5  # of a branch, by one update's new topics. With more, its old name would no longer describe it


def likeness(centres: np.ndarray | sparse.csr_array) -> np.ndarray:
    """Topics × topics cosines, of what each centre has besides that which all share."""
    rows = normalize(centres.astype(float))
    products = rows @ rows.T
    products = products.toarray() if sparse.issparse(products) else products
    return _as_cosines(products - products.mean(axis=0) - products.mean(axis=1, keepdims=True) + products.mean())


def grow(alike: np.ndarray, sizes: np.ndarray) -> list[Path]:
    """Each topic's path. On each level, the branches are numbered by their `sizes`, largest first."""
    n_topics = len(alike)
    if n_topics < _FEWEST_TOPICS:
        return [()] * n_topics
    alike = _smoothed(alike)
    balanced = min(math.sqrt(n_topics), _USUAL_TOP)
    merges = _merges(alike, "ward")
    n_top = _natural_size(merges, balanced)
    has_middle = n_topics >= _CHILDREN_FOR_A_MIDDLE * n_top
    levels = _two_levels(alike, sizes, n_top, balanced) if has_middle else [_cut(merges, n_top, sizes)]
    step = max(1000, 10 ** len(str(2 * n_topics)))
    nodes = [level * step + 1 + branches for level, branches in enumerate(levels, 1)]
    return [tuple(path) for path in np.column_stack(nodes).tolist()]


def _two_levels(alike: np.ndarray, sizes: np.ndarray, n_top: int, balanced: float) -> list[np.ndarray]:
    """Each topic's branch on the first level and on the second. A single level would have had `n_top`.

    Average linkage makes tight families, and leaves an odd topic alone. Ward's method joins those into even parts.
    """
    merges = _merges(alike, "average")
    middle = _cut(merges, _natural_size(merges, _OF_BALANCED * math.sqrt(len(alike) * n_top)), sizes)
    means = normalize(middle[:, None] == middle, norm="l1")  # each topic moves to its family's centre
    merges = _merges(means @ alike @ means, "ward")
    between_families = merges[-middle.max() :]
    return [_cut(merges, _natural_size(between_families, balanced), sizes), middle]


def divide(alike: np.ndarray, children: np.ndarray, sizes: np.ndarray, n_parts: int) -> np.ndarray:
    """Each topic's part, from 0 for the largest. Topics with the same number among `children` stay together."""
    _, places = np.unique(children, return_inverse=True)
    means = normalize(np.eye(places.max() + 1)[places], norm="l1", axis=0)
    return _cut(_merges(means.T @ alike @ means, "ward"), n_parts, np.bincount(places, sizes))[places]


def hang(paths: Sequence[Path], alike: np.ndarray, sizes: np.ndarray) -> list[Path]:
    """The paths, in which each empty one is filled.

    Level by level, a new topic joins the likest branch if it is as like that as a usual topic is like the rest of its
    own, and is small beside it. Otherwise it gets a new branch, which other new topics may join.
    """
    depth = max(map(len, paths))
    nodes = np.array([path or (0,) * depth for path in paths])
    is_old = nodes[:, 0] > 0
    for level in range(depth):
        column = nodes[:, level]
        usual = _usual_likeness(alike, column)
        for topic in sorted(np.flatnonzero(~is_old).tolist(), key=lambda k: -sizes[k]):
            is_sibling = (nodes[:, :level] == nodes[topic, :level]).all(axis=1) & (column > 0)
            fits = {node: _likeness_to(alike, topic, column == node) for node in np.unique(column[is_sibling])}
            best = max(fits, key=fits.__getitem__, default=0)
            old_size = sizes[is_old & (column == best)].sum()
            added = sizes[~is_old & (column == best)].sum() + sizes[topic]
            has_room = added <= _MOST_GROWTH * old_size or not is_old[column == best].any()
            column[topic] = best if best and fits[best] >= usual and has_room else column.max() + 1
    return [tuple(path) for path in nodes.tolist()]


def _usual_likeness(alike: np.ndarray, branches: np.ndarray) -> float:
    """The median likeness of a topic to the rest of its branch. Topics in the branch 0 have none yet."""
    found = []
    for topic in np.flatnonzero(branches).tolist():
        others = branches == branches[topic]
        others[topic] = False
        if others.any():
            found.append(_likeness_to(alike, topic, others))
    return float(np.median(found)) if found else np.inf


def _likeness_to(alike: np.ndarray, topic: int, members: np.ndarray) -> float:
    """The topic's cosine with the sum of the members."""
    return float(alike[topic, members].sum() / np.sqrt(max(alike[np.ix_(members, members)].sum(), 1e-12)))


def _smoothed(alike: np.ndarray) -> np.ndarray:
    """The cosines once each topic has moved towards its likest few.

    An area's topics are often linked in a chain, with ends that are little alike. This draws such a chain together.
    """
    others = np.maximum(alike - np.diag(alike.diagonal()), 0)
    n_neighbors = round(_NEIGHBORS * math.sqrt(len(alike)))
    weights = others * (others >= np.sort(others, axis=1)[:, [-n_neighbors]])
    weights = weights + weights.T
    weights += np.diag(weights.sum(axis=1) / 2 + 1e-9)  # a topic keeps a third of its place
    moves = np.linalg.matrix_power(normalize(weights, norm="l1"), _SMOOTHINGS)
    return _as_cosines(moves @ alike @ moves.T)


def _as_cosines(products: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))
    return products / np.outer(lengths, lengths)


def _merges(products: np.ndarray, method: str) -> np.ndarray:
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    return linkage(squareform(np.sqrt(np.maximum(squares, 0)), checks=False), method)


def _natural_size(merges: np.ndarray, balanced: float) -> int:
    """The number of branches, near `balanced`, after which the next merge costs most beside the last.

    Among more branches the merges lie closer together, so the ratio is weighted by their number.
    """
    most = max(2, min(round(balanced * _LEEWAY), (len(merges) + 1) // 2))
    sizes = np.arange(min(max(2, round(balanced / _LEEWAY)), most), most + 1)
    costs = np.log(np.maximum(merges[:, 2], 1e-6))
    return int(sizes[np.argmax(sizes * (costs[1 - sizes] - costs[-sizes]))])


def _cut(merges: np.ndarray, n_parts: int, sizes: np.ndarray) -> np.ndarray:
    is_whole = n_parts == len(sizes)
    parts = np.arange(n_parts) if is_whole else cut_tree(merges, n_parts).ravel()
    largest_first = np.argsort(-np.bincount(parts, sizes), kind="stable")
    return np.argsort(largest_first)[parts]

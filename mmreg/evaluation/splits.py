"""Training and test splits of documents and of links, with all copies of an item on the same side."""

import heapq
from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mmreg.errors import InputError
from mmreg.evaluation.arrays import Counts, as_counts, as_edges, row_keys

Documents: TypeAlias = Counts | Iterable[str] | Iterable[Iterable[Hashable]]


def distinct_documents(documents: Documents) -> np.ndarray:
    """A number for each document, counted from 0 in order of appearance, that its repeats share.

    Repeats are texts equal up to case and white space, equal token lists, or equal rows of counts.
    """
    keys: Iterable[Hashable]
    if sparse.issparse(documents) or getattr(documents, "ndim", 1) == 2:
        keys = row_keys(as_counts(documents))
    else:
        keys = (" ".join(each.casefold().split()) if isinstance(each, str) else tuple(each) for each in documents)
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def document_folds(documents: Documents, n_folds: int, seed: int) -> np.ndarray:
    """Each document's fold, from 0 to n_folds − 1: shuffled, of nearly equal sizes, with repeats kept together."""
    originals = distinct_documents(documents)
    copies = np.bincount(originals)
    _check_folds(n_folds, len(copies), "distinct documents")
    shuffled = np.random.default_rng(seed).permutation(len(copies))
    folds = np.empty(len(copies), dtype=np.int64)
    smallest_first = [(0, fold) for fold in range(n_folds)]
    # The most repeated go first, so that single documents can even out the sizes.
    for original in shuffled[np.argsort(-copies[shuffled], kind="stable")]:
        size, fold = smallest_first[0]
        folds[original] = fold
        heapq.heapreplace(smallest_first, (size + copies[original], fold))
    return folds[originals]


class LinkSplit(NamedTuple):
    """One split of an edge list."""

    train: np.ndarray  # a mask over the given edges
    links: np.ndarray  # held-out (source, target) rows, each once
    non_links: np.ndarray  # as many pairs with no edge either way, or fewer if the graph runs out of them


def link_folds(
    sources: ArrayLike, targets: ArrayLike, n_nodes: int, directed: bool, n_folds: int, seed: int
) -> list[LinkSplit]:
    """Splits that hold out each linked pair of nodes once, with all its edges. Self-loops stay in training."""
    pairs = _Pairs(sources, targets, n_nodes, directed)
    _check_folds(n_folds, len(pairs.linked), "linked pairs of nodes")
    rng = np.random.default_rng(seed)
    return [pairs.hold_out(fold, rng) for fold in np.array_split(rng.permutation(pairs.linked), n_folds)]


def hold_out_links(
    sources: ArrayLike, targets: ArrayLike, n_nodes: int, directed: bool, share: float, seed: int
) -> LinkSplit:
    """One split as in `link_folds`, of a share of the linked pairs. Each side gets at least one pair."""
    if not 0 < share < 1:
        raise InputError(f"The share of links to hold out must be between 0 and 1, not {share!r}.")
    pairs = _Pairs(sources, targets, n_nodes, directed)
    n_linked = len(pairs.linked)
    if n_linked < 2:
        raise InputError(f"Holding out links needs at least 2 linked pairs of nodes, but there are {n_linked}.")
    rng = np.random.default_rng(seed)
    return pairs.hold_out(rng.permutation(pairs.linked)[: np.clip(round(share * n_linked), 1, n_linked - 1)], rng)


def _check_folds(n_folds: int, n_items: int, items: str) -> None:
    if not isinstance(n_folds, int | np.integer) or n_folds < 2:
        raise InputError(f"Cross-validation needs a whole number of folds, at least 2, not {n_folds!r}.")
    if n_items < n_folds:
        raise InputError(f"{n_folds} folds need {n_folds} {items}, but there are only {n_items}. Use fewer folds.")


class _Pairs:
    """A graph's unordered pairs of nodes, where i < j has the number j(j − 1)/2 + i."""

    def __init__(self, sources: ArrayLike, targets: ArrayLike, n_nodes: int, directed: bool) -> None:
        edges = as_edges(sources, targets, n_nodes)
        ordered = np.sort(edges, axis=1)
        low, high = ordered.T
        self.directed = directed
        self.edges = edges if directed else ordered
        self.n_pairs = int(n_nodes) * (int(n_nodes) - 1) // 2
        self.first_pair = np.arange(n_nodes) * np.arange(-1, n_nodes - 1) // 2
        self.pair_of_edge = np.where(low < high, self.first_pair[high] + low, -1)
        self.linked = np.unique(self.pair_of_edge[low < high])

    def hold_out(self, pairs: np.ndarray, rng: np.random.Generator) -> LinkSplit:
        held_out = np.isin(self.pair_of_edge, pairs)
        links = np.unique(self.edges[held_out], axis=0)
        return LinkSplit(~held_out, links, self._non_links(len(links), rng))

    def _non_links(self, wanted: int, rng: np.random.Generator) -> np.ndarray:
        # Drawing ranks among the unlinked pairs needs no rejection, which would stall on a dense graph.
        n_unlinked = self.n_pairs - len(self.linked)
        ranks = rng.choice(n_unlinked, min(wanted, n_unlinked), replace=False)
        pairs = ranks + np.searchsorted(self.linked - np.arange(len(self.linked)), ranks, side="right")
        high = np.searchsorted(self.first_pair, pairs, side="right") - 1
        nodes = np.column_stack([pairs - self.first_pair[high], high])
        return rng.permuted(nodes, axis=1) if self.directed else nodes

"""Training and test splits of documents and of links, with all copies of an item on the same side."""

import heapq
from array import array
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mmreg.errors import InputError
from mmreg.evaluation.arrays import Counts, as_counts, as_edges
from mmreg.evaluation.copies import copy_groups, equal_rows, numbered

Documents: TypeAlias = Counts | Iterable[str] | Iterable[Iterable[Hashable]]
_FEW_COPIES = 5
_MOST_OF_FOLD = 0.75  # the part of a fold's fair size that one text's copies may take from other documents


def distinct_documents(documents: Documents) -> np.ndarray:
    """A number for each document, counted from 0 in order of appearance, that those with just the same words share."""
    return equal_rows(_as_word_counts(documents))


def repeat_keys(documents: Documents) -> list[Hashable]:
    """A key for each document that its copies and near-copies share, and None for a blank."""
    counts = _as_word_counts(documents)
    pairs = zip(copy_groups(counts).tolist(), np.diff(counts.indptr), strict=True)
    return [group if n_words else None for group, n_words in pairs]


def _as_word_counts(documents: Any) -> sparse.csr_array:
    if sparse.issparse(documents) or getattr(documents, "ndim", 1) == 2:
        return as_counts(documents, copy=False)
    column_of: dict[Hashable, int] = {}
    columns = array("q")
    ends = [0]
    for document in documents:
        columns.extend(column_of.setdefault(token, len(column_of)) for token in _tokens_of(document))
        ends.append(len(columns))
    entries = np.ones(len(columns), np.int32), np.array(columns, np.int64), ends
    return as_counts(sparse.csr_array(entries, (len(ends) - 1, len(column_of))))


def _tokens_of(document: Any) -> Iterable[Hashable]:
    if isinstance(document, str):
        return document.casefold().split()
    return document if isinstance(document, Iterable) else ()


def would_dominate(copies: np.ndarray, n_folds: int) -> np.ndarray:
    """For each distinct document, whether its copies would be over a tenth of a fold, and so sway its scores."""
    return copies > max(copies.sum() / n_folds / 10, _FEW_COPIES)


def is_lopsided(documents: Documents, n_folds: int) -> bool:
    """Whether the documents have blanks or repeats that `document_folds` takes care over."""
    counts = _as_word_counts(documents)
    n_blanks = np.sum(np.diff(counts.indptr) == 0)
    return bool(n_blanks > 1 or would_dominate(np.bincount(equal_rows(counts)), n_folds).any())


def document_folds(documents: Documents, n_folds: int, seed: int) -> np.ndarray:
    """Each document's fold, from 0 to n_folds − 1: shuffled, of nearly equal sizes, with near-copies together.

    Blanks are dealt evenly. Much repeated texts go to the last folds first, since fold 0 is often the only one scored,
    and their folds grow rather than go without other documents.
    """
    return folds_by_key(repeat_keys(documents), n_folds, seed)


def folds_by_key(keys: list[Hashable], n_folds: int, seed: int) -> np.ndarray:
    """`document_folds`, for a caller that has the `repeat_keys` already."""
    originals = numbered(keys)
    copies = np.bincount(originals)
    _check_folds(n_folds, len(copies), "distinct documents")
    is_blank = np.zeros(len(copies), bool)
    is_blank[originals] = [key is None for key in keys]
    is_blank &= is_blank.sum() > 1
    shuffled = np.random.default_rng(seed).permutation(len(copies))
    blanks = shuffled[is_blank[shuffled]]
    others = shuffled[~is_blank[shuffled]]
    folds = np.empty(len(copies), dtype=np.int64)
    folds[blanks] = np.arange(len(blanks)) % n_folds
    sizes = np.bincount(folds[blanks], minlength=n_folds)

    # The most repeated go first, so that single documents can even out the sizes.
    others = others[np.argsort(-copies[others], kind="stable")]
    is_heavy = would_dominate(copies, n_folds)
    most_counted = np.ceil(_MOST_OF_FOLD * copies[others].sum() / n_folds)
    loads = np.zeros(n_folds, np.int64)
    for original in others[is_heavy[others]]:
        fold = n_folds - 1 - loads[::-1].argmin()
        folds[original] = fold
        loads[fold] += min(copies[original], most_counted)
    smallest_first = sorted((size, fold) for fold, size in enumerate((sizes + loads).tolist()))
    light = others[~is_heavy[others]]
    for original, n_copies in zip(light.tolist(), copies[light].tolist(), strict=True):
        size, smallest = smallest_first[0]
        folds[original] = smallest
        heapq.heapreplace(smallest_first, (size + n_copies, smallest))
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

"""From what users pass as X to checked counts, and from counts to one site per token."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data.tally import Texts, as_document
from mmreg.engine.counts import MOST_SITES, Grouping, Kind
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.runs import Runs
from mmreg.errors import InputError
from mmreg.estimator.data import Counted, Data, groupings_from_columns, narrowest_for

_WORTH_COMPILING = 2**21  # entries


def materialize(X: Any) -> Any:
    """A generator or a streamed corpus as a list, so that it can be looked at twice."""
    is_ready = hasattr(X, "shape") or hasattr(X, "__array__") or isinstance(X, str | bytes | Mapping | Set | Texts)
    return list(X) if isinstance(X, Iterable) and not is_ready else X


def is_text(X: Any) -> bool:
    """True for texts and lists of tokens, and for near misses, which the tokenizer explains best."""
    if isinstance(X, pd.DataFrame):
        return any(isinstance(value, str) for value in X.head(1).to_numpy().ravel())
    if isinstance(X, str | bytes | Mapping | Set):
        return not sparse.issparse(X)  # the DOK format is a dict
    return _is_column(X) and len(X) > 0 and isinstance(next(_first_items(X), ""), str | bytes)


def as_texts(X: Any) -> list[str] | None:
    """Each document as one string, or None if X holds counts."""
    X = materialize(X)
    if not is_text(X):
        return None
    return [each if isinstance(each, str) else " ".join(as_document(each)) for each in X]


def has_no_entries(X: Any) -> bool:
    """True for no documents, or only empty lists, which could as well be token lists as a gensim corpus."""
    return _is_column(X) and all(isinstance(document, list | tuple) and not document for document in X)


def word_list(vocabulary: Any) -> list[Any]:
    """The words in the order of their columns. gensim maps numbers to words, and scikit-learn words to numbers."""
    if isinstance(vocabulary, Mapping):
        by_number = all(isinstance(key, Integral) for key in vocabulary)
        words = dict(vocabulary.items()) if by_number else {number: word for word, number in vocabulary.items()}
        if words.keys() != set(range(len(vocabulary))):
            raise InputError(f"The vocabulary must number its words from 0 to {len(vocabulary) - 1}, each once.")
        return [words[number] for number in range(len(words))]
    if isinstance(vocabulary, str | bytes | Set) or not isinstance(vocabulary, Iterable):
        raise InputError(f"vocabulary must list the columns' words in order, not be a {type(vocabulary).__name__}.")
    return list(vocabulary)


def _is_column(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return X.dtype.kind in "OSUT"
    return isinstance(X, list | pd.Series | pd.Index | pd.api.extensions.ExtensionArray)


def _first_items(documents: Any) -> Iterator[Any]:
    for document in documents:
        if isinstance(document, list | tuple | np.ndarray):
            yield from document[:1]
        elif not pd.api.types.is_scalar(document) or not pd.isna(document):
            yield document


def from_pairs(X: Any, n_words: int | None) -> Any:
    """A gensim corpus, with (word number, count) pairs, as a matrix. Anything else is returned as it is."""
    if not _is_column(X) or not isinstance(next(_first_items(X), None), tuple):
        return X
    pairs = [pair for document in X for pair in document]
    if not all(map(_is_pair_of_numbers, pairs)):
        raise InputError("Each document of a gensim corpus must be a list of (word number, count) pairs.")
    words, counts = np.array(pairs, float).T
    n_words = n_words or int(words.max()) + 1
    if (words % 1).any() or words.min() < 0 or words.max() >= n_words:
        raise InputError(f"The corpus has word numbers that aren't among 0 to {n_words - 1}.")
    rows = np.repeat(np.arange(len(X)), [len(document) for document in X])
    return sparse.csr_array((counts, (rows, words.astype(np.int64))), shape=(len(X), n_words))


def _is_pair_of_numbers(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and all(isinstance(part, Real) for part in item)


def whole_counts(X: Any) -> sparse.csr_array:
    """A numeric matrix as int32 counts, with each row's words in order."""
    counts = sparse.csr_array(X)
    try:
        counts.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"X is a malformed sparse matrix: {error}.") from None
    values = counts.data
    if values.size and values.min() < 0:
        raise InputError(f"Negative values in data: X must hold counts, but it has {values.min():g}.")
    fractions = values[values % 1 != 0] if values.dtype.kind == "f" else values[:0]
    if fractions.size:
        raise InputError(
            f"X must hold whole counts, but it has {fractions[0]:g}. Pass the texts or their counts, not tf-idf."
        )
    n_tokens = values.sum(dtype=float)
    if n_tokens > MOST_SITES:
        raise InputError(f"X has {n_tokens:,.0f} tokens, and the limit is {MOST_SITES:,}.")
    if counts.dtype != np.int32 or not counts.has_canonical_format or not values.all():
        counts = counts.astype(np.int32, copy=True)
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts


def as_sites(
    X: sparse.csr_array,
    vocabulary: np.ndarray,
    columns: Any = None,
    n_unseen: np.ndarray | None = None,
    *,
    has_runs: bool = False,
) -> Data:
    """A site for each token, on the axes "doc" and "word", and on one more for each of the documents' `columns`.

    With `has_runs`, the data is narrow from the start, and its documents are `Runs`.
    """
    axes = token_groupings(X, vocabulary, has_runs)
    if columns is not None:
        axes |= groupings_from_columns(columns, "doc", axes)
    source = Counted(X, axes["doc"].groups, axes["word"].groups, n_unseen)
    return Data(
        axes, kinds={"tokens": Kind(range(len(axes["doc"].groups)), tuple(axes))}, is_narrow=has_runs, counted=source
    )


def token_groupings(
    X: sparse.csr_array, vocabulary: Sequence[Any] | np.ndarray, has_runs: bool = False
) -> dict[str, Grouping]:
    """Sites run document by document, and within one, word by word."""
    rows = np.arange(X.shape[0], dtype=np.uint32)
    sizes = lengths(X)
    words = np.empty(sizes.sum(), narrowest_for(X.shape[1]) if has_runs else np.uint32)
    if X.nnz < _WORTH_COMPILING:
        words[:] = np.repeat(X.indices, X.data)
    else:
        compile_kernel(_repeat, X.indices, X.data, words, allocates=False)()
    docs = Runs(rows, sizes) if has_runs else np.repeat(rows, sizes)
    return {"doc": Grouping(docs, range(X.shape[0])), "word": Grouping(words, vocabulary)}


def _repeat(values: np.ndarray, times: np.ndarray, repeated: np.ndarray) -> None:
    """`np.repeat`, without its 64-bit copy of `times`, and quicker where most of those are 1."""
    place = 0
    for entry in range(len(values)):
        if times[entry] == 1:
            repeated[np.uint64(place)] = values[entry]
        else:
            for copy in range(times[entry]):
                repeated[np.uint64(place + copy)] = values[entry]
        place += times[entry]


def lengths(X: sparse.csr_array) -> np.ndarray:
    """Each document's number of tokens. `X.sum(axis=1)` takes longer to start than one document takes to read."""
    sizes = np.zeros(X.shape[0], np.int64)
    has_words = X.indptr[1:] > X.indptr[:-1]
    sizes[has_words] = np.add.reduceat(X.data, X.indptr[:-1][has_words], dtype=X.dtype)
    return sizes


def batches(X: sparse.csr_array, n_components: int, budget: int = 2**20) -> Iterator[np.ndarray]:
    """The positions of consecutive rows, in even batches of up to about `budget` tokens and table cells."""
    cost = np.cumsum(lengths(X) + n_components)
    total = int(cost.max(initial=1))
    size = math.ceil(total / math.ceil(total / budget))
    starts = np.flatnonzero(np.diff((cost - 1) // size)) + 1
    edges = sorted({0, *starts, X.shape[0]})
    return (np.arange(first, end) for first, end in pairwise(edges))

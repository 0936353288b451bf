"""Inputs with a row for each document or node: the kinds that a plugin can declare, and how rows stay together."""

import hashlib
import json
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data.tally import Texts
from mmreg.errors import InputError


class TrainingRows(NamedTuple):
    """Where the training rows stand in the collection that they were taken from. Links point into that collection."""

    positions: np.ndarray
    n_all: int


@dataclass(frozen=True)
class Input:
    """Something that a plugin reads. Its name is a keyword of `fit` and `transform`, and a `data.*` setting."""

    name: str
    required: bool | Literal["fit"] = True
    """"fit" if new documents may come without it. An input that wasn't given is absent from `inputs`."""
    wanted: ClassVar[str]

    def check(self, value: Any, n_rows: int, noun: str, training: TrainingRows) -> Any:
        """The value in the one form that plugins get."""
        try:
            if isinstance(value, str | bytes) or not isinstance(value, Iterable):
                raise TypeError(f"it is {value!r:.60}")
            value = _indexable(value)
            if _length(value) != n_rows:
                raise InputError(f"{self.name} has {_length(value):,} rows, but there are {n_rows:,} {noun}s.")
            return self.convert(value, training)
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name} must be {self.wanted} for each {noun}, but {error}.") from None

    def convert(self, value: Any, training: TrainingRows) -> Any:
        raise NotImplementedError

    def example(self, n_rows: int) -> Any:
        """Made-up rows for `check_plugin`."""
        raise NotImplementedError


class Vectors(Input):
    """Plugins get a rows × width array of finite floats, 32-bit if they came so. Single numbers have the width 1."""

    wanted = "a row of numbers"

    def convert(self, value: Any, training: TrainingRows) -> np.ndarray:
        array = np.asarray(value.toarray() if sparse.issparse(value) else value)
        if array.dtype == object:  # a column of lists
            array = np.array(array.tolist())
        if array.ndim == 1:
            array = array[:, None]
        vectors: np.ndarray = np.ascontiguousarray(array, np.float32 if array.dtype == np.float32 else np.float64)
        if vectors.ndim != 2 or vectors.shape[1] == 0:
            raise ValueError(f"its shape is {array.shape}")
        finite = np.isfinite(vectors).all(axis=1)
        if not finite.all():
            raise ValueError(f"row {finite.argmin()} (counting from 0) has a NaN or an infinity")
        return vectors

    def example(self, n_rows: int) -> np.ndarray:
        return np.random.default_rng(0).normal(size=(n_rows, 3))


class Links(Input):
    """Plugins get a sparse rows × training rows matrix of weights. So new documents link to training ones."""

    wanted = "a matrix with a row of weights"

    def convert(self, value: Any, training: TrainingRows) -> sparse.csr_array:
        links = sparse.csr_array(value if sparse.issparse(value) else np.asarray(value, float), dtype=float, copy=True)
        if links.ndim != 2 or not (np.isfinite(links.data) & (links.data >= 0)).all():
            raise ValueError("it isn't a matrix of finite numbers from 0 up")
        links.check_format(full_check=True)
        if links.shape[1] == training.n_all:
            links = links[:, training.positions]
        elif links.shape[1] != len(training.positions):
            raise InputError(
                f"{self.name} has {links.shape[1]:,} columns, and needs one for each of the "
                f"{len(training.positions):,} training rows. scikit-learn splits only the rows of a keyword, so for "
                f"cross-validation pass X as mmreg.Documents(texts, {self.name}=...)."
            )
        links.sum_duplicates()
        links.eliminate_zeros()
        return links

    def example(self, n_rows: int) -> np.ndarray:
        return np.add.outer(range(n_rows), range(n_rows)) == 1  # the first two link to each other


@dataclass(frozen=True)
class Column(Input):
    """Plugins get an object array with one value for each row, such as its class, and None where it is missing."""

    column: str | Sequence[str] | None = None
    """Where the values are in a table: the data's on the command line, or a DataFrame that is passed whole. A subclass
    may take several columns, which reach `convert` as a DataFrame."""
    wanted = "one value"

    def usual_columns(self) -> list[list[str]]:
        """Where the command line looks, in this order, if no setting says."""
        return [[self.name]] if self.required else []

    def choices(self) -> list[str]:
        """The names of all the values that a cell may hold, if they are fixed beforehand, as by a codebook."""
        return []

    def convert(self, value: Any, training: TrainingRows) -> np.ndarray:
        if isinstance(value, pd.DataFrame) and isinstance(self.column, str) and self.column in value:
            value = value[self.column]
        cells = _cells(value)
        if not all(map(pd.api.types.is_scalar, cells)):
            raise ValueError("a row has several")
        return np.fromiter((None if _is_blank(cell) else cell for cell in cells), object)

    def example(self, n_rows: int) -> list[str]:
        return ["ab"[row % 2] for row in range(n_rows)]


class Lists(Input):
    """Plugins get an object array with a tuple of distinct names for each row. A text is split at semicolons."""

    wanted = "a list of names"

    def convert(self, value: Any, training: TrainingRows | None = None) -> np.ndarray:
        return np.fromiter(map(_names, _cells(value)), object)

    def example(self, n_rows: int) -> list[list[str]]:
        return [["a", "b"] if row == 1 else ["a"] for row in range(n_rows)]


@dataclass(frozen=True)
class Table(Input):
    """Plugins get a DataFrame, such as the covariates, with rows numbered from 0. An array's columns are x0, x1, ..."""

    columns: Sequence[str] | None = None
    """Those that the plugin reads, if it knows. The command line then needs no setting to name them."""
    wanted = "a table with a row"

    def convert(self, value: Any, training: TrainingRows) -> pd.DataFrame:
        table = pd.DataFrame(value).reset_index(drop=True)
        return table.add_prefix("x") if table.columns.dtype.kind == "i" else table  # to a formula, 1 is the intercept

    def example(self, n_rows: int) -> pd.DataFrame:
        return pd.DataFrame({name: np.linspace(-1, 1, n_rows) for name in self.columns or "x"})


class Documents:
    """Documents together with their other inputs, as one X that `documents[rows]` and scikit-learn can split.

    `Documents(texts, embeddings=E, links=A)` takes what `fit` would. A part remembers which rows it has, so a fit sees
    only the links within it, and held-out rows only their links to the training ones.
    """

    def __init__(self, X: Any, **inputs: Any) -> None:
        if isinstance(X, str) or not isinstance(X, Iterable):
            raise InputError(f"Documents takes a list of texts or a matrix of counts, not {X!r:.60}.")
        require_same_order(X, inputs)
        self.X = _indexable(X)
        self.inputs = {name: _indexable(value) for name, value in inputs.items() if value is not None}
        self.rows = TrainingRows(np.arange(_length(self.X)), _length(self.X))
        for name, value in self.inputs.items():
            if _length(value) != len(self):
                raise InputError(f"{name} has {_length(value):,} rows, but there are {len(self):,} documents.")

    def __len__(self) -> int:
        return len(self.rows.positions)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, rows: Any) -> "Documents":
        """The rows that positions, a mask or a slice select."""
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        part = Documents(take(self.X, chosen), **{name: take(value, chosen) for name, value in self.inputs.items()})
        part.rows = TrainingRows(self.rows.positions[chosen], self.rows.n_all)
        return part


def take(value: Any, positions: np.ndarray) -> Any:
    """Some rows of a list, an array, a sparse matrix or a pandas object."""
    if isinstance(value, Texts):
        return value.take(np.asarray(positions))
    if isinstance(value, list):
        return [value[position] for position in positions]
    return value.iloc[positions] if hasattr(value, "iloc") else value[positions]


def require_same_order(X: Any, values: Mapping[str, Any]) -> None:
    """Refuse a pandas object whose index says that its rows are X's in another order. `values` are by name.

    Rows go by position. They can't be aligned instead: a shuffled table beside a column made from it with a fresh
    index looks just the same, and there the positions are right.
    """
    index = getattr(X.X if isinstance(X, Documents) else X, "index", None)
    if not isinstance(index, pd.Index):
        return
    for name, value in values.items():
        if isinstance(value, Mapping):
            require_same_order(X, {f"{name}[{key!r}]": column for key, column in value.items()})
        elif isinstance(value, pd.Series | pd.DataFrame) and _contradicts(index, value.index):
            raise InputError(
                f"The index of {name} has the documents' rows in another order. To match them by index, pass "
                f"{name}.loc[X.index]. If they are in the right order as they are, give {name} the index of X."
            )


def _contradicts(index: pd.Index, other: pd.Index) -> bool:
    if len(index) != len(other) or index.equals(other):
        return False
    is_shared = other.isin(index) if index.nlevels == other.nlevels else np.zeros(len(other), bool)
    fresh = pd.RangeIndex(len(index))
    if index.equals(fresh) or other.equals(fresh):  # a fresh index shares some numbers with another by chance
        return bool(is_shared.all() and index.isin(other).all())
    return bool(is_shared.any())


def in_order_of(ids: Sequence[Hashable], value: Any) -> Any:
    """A dict by id, or a pandas object whose index has every id, in the order of `ids`. Others go by position."""
    if isinstance(value, Mapping) and not value.keys().isdisjoint(ids):
        return [value.get(each) for each in ids]
    if isinstance(value, pd.Series | pd.DataFrame) and value.index.is_unique and set(ids) <= set(value.index):
        is_square = isinstance(value, pd.DataFrame) and value.columns.equals(value.index)
        return value.reindex(index=ids, columns=ids) if is_square else value.reindex(ids)
    return value


def digest_of(inputs: Mapping[str, Any]) -> str:
    """A fingerprint of checked inputs."""
    digest = hashlib.sha256()
    for name, value in sorted(inputs.items()):
        for part in (name.encode(), *_as_bytes(value)):
            digest.update(part)
    return digest.hexdigest()


def name_of(value: Any) -> str:
    """Groups are matched by their names as text. pandas stores whole numbers as floats when some are missing."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _as_bytes(value: Any) -> Iterator[bytes]:
    if sparse.issparse(value):
        yield from (part.astype("<f8").tobytes() for part in (value.indptr, value.indices, value.data))
    elif isinstance(value, pd.DataFrame):
        yield value.to_csv().encode()
    else:
        yield json.dumps(value.tolist(), default=str).encode() if value.dtype == object else value.tobytes()


def _indexable(value: Any) -> Any:
    if sparse.issparse(value):
        return sparse.csr_array(value)
    if isinstance(value, Mapping):
        return pd.DataFrame({name: list(column) for name, column in value.items()})
    return value if hasattr(value, "shape") or isinstance(value, Texts) else list(value)


def _length(value: Any) -> int:
    return value.shape[0] if sparse.issparse(value) else len(value)


def _cells(value: Any) -> list[Any]:
    if sparse.issparse(value) or isinstance(value, pd.DataFrame):
        raise TypeError("it is a table")
    return value if isinstance(value, list) else value.tolist()


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else bool(pd.isna(cell))


def _names(cell: Any) -> tuple[str, ...]:
    items: Iterable[Any]
    if isinstance(cell, str):
        items = cell.split(";")
    elif isinstance(cell, set | frozenset):
        items = sorted(cell, key=str)
    else:
        items = cell if isinstance(cell, Iterable) else [cell]
    return tuple(dict.fromkeys(name_of(item).strip() for item in items if not _is_blank(item)))

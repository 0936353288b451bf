"""A corpus in Parquet files, of which each worker reads its own row groups."""

from collections.abc import Iterator
from dataclasses import field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from mmreg.data.categories import as_classes
from mmreg.data.readers.files import existing
from mmreg.data.readers.parquet import Shard, opened, range_index, require_stored_index, shards_of
from mmreg.data.readers.table import find_column
from mmreg.errors import InputError
from mmreg.settings import Settings

_ROWS_AT_ONCE = 4096  # bounds the memory of texts held as Python strings


class Part(NamedTuple):
    """One row group's documents."""

    path: Path
    row_group: int
    column: str
    rows: range  # their positions in the whole corpus
    n_bytes: int

    def documents(self) -> Iterator[Any]:
        if not self.path.exists():
            raise InputError(f"There is no file {self.path}. Every worker must find the corpus at the same path.")
        with opened(self.path) as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE, [self.row_group], [self.column], use_threads=False):
                yield from batch.column(0).to_pylist()

    def vectors(self, name: str) -> np.ndarray:
        """Rows × width, from a column that has a list of numbers in each row."""
        with opened(self.path) as file:
            column = _column(self.path, file.schema_arrow.names, name, "embeddings")
            lists = file.read_row_group(self.row_group, [column], use_threads=False).column(0).to_numpy()
        try:
            return np.stack(lists).astype(np.float32).reshape(len(self.rows), len(lists[0]))
        except (TypeError, ValueError):
            raise InputError(
                f"The column {column!r} of {self.path} must hold a list of numbers in every row, all of one length."
            ) from None


class ParquetCorpus(Settings):
    """Documents for `fit(..., cluster=...)`. The driver and every worker must find them at the same path."""

    path: str | PathLike[str] = field(kw_only=False)
    """A Parquet file, or a folder of them. Documents are in the order of the files' names, with 2 before 10."""
    text: str = "text"
    """A column of texts, or of lists of tokens."""
    target: str | None = "label"
    """The column that a supervised model reads, if `fit` is given no y."""
    embeddings: str | None = None
    """A column with a list of numbers for each document, for `Neighbors`. The workers read it."""

    def __iter__(self) -> NoReturn:
        raise InputError('A ParquetCorpus needs a cluster, as in fit(corpus, cluster="local"), and serves only to fit.')

    def parts(self) -> list[Part]:
        """The row groups that have rows, in order. Lists the folder anew; `column` then reads the files listed here."""
        parts = []
        n_rows = 0
        for shard in self._shards(anew=True):
            column = _column(shard.path, shard.stored, self.text, "text")
            _require_texts(shard, column)
            for number in range(shard.footer.num_row_groups):
                group = shard.footer.row_group(number)
                rows = range(n_rows, n_rows + group.num_rows)
                n_rows = rows.stop
                parts.append(Part(shard.path, number, column, rows, group.total_byte_size))
        return [part for part in parts if part.rows]

    def has_column(self, name: str) -> bool:
        """Whether any file has the column, or had it as its pandas index."""
        names = {each for shard in self._shards() for each in (*shard.columns, *range_index(shard.schema))}
        return any(find_column([each], name) is not None for each in names)

    def column(self, name: str, setting: str) -> pd.Series:
        """A whole column, such as the ids. An error tells the user to change `setting`."""
        pieces = []
        for shard in self._shards():
            require_stored_index(shard, name)
            column = _column(shard.path, [*shard.columns, *shard.row_index], name, setting)
            if column in shard.row_index:
                pieces.append(pd.Series(shard.row_index[column]))
            elif column in shard.keys:  # a folder's name, as in year=2020, gives the value of every row
                pieces.append(pd.Series([shard.keys[column]] * shard.footer.num_rows, dtype=object))
            else:
                pieces.append(_read(shard, column).to_pandas())
        return pd.concat(pieces, ignore_index=True)

    def targets(self) -> pd.Series | None:
        """The target column. Texts are read as in any other table: blanks are unlabelled, and spellings unified."""
        if self.target is None:
            return None
        column = self.column(self.target, "target")
        if pd.api.types.infer_dtype(column.dropna().astype(object)) != "string":
            return column
        cells = [cell if isinstance(cell, str) else None for cell in column]
        return pd.Series(as_classes(cells, self.target), dtype=object)

    def _shards(self, *, anew: bool = False) -> list[Shard]:
        root = existing(str(self.path), "path").absolute()
        if anew or root not in getattr(self, "_listed", ()):
            self._listed = {root: shards_of(root)}
        return self._listed[root]


def _column(path: Path, names: list[str], name: str, setting: str) -> str:
    """The column that the user means by `name`, as the file spells it."""
    position = find_column(names, name)
    if position is None:
        raise InputError(f"{path} has no column {name!r}. Set {setting} to one of: {', '.join(names)}.")
    return names[position]


def _read(shard: Shard, column: str) -> pa.ChunkedArray:
    with opened(shard.path, shard.footer) as file:
        return file.read([column]).column(0)


def _require_texts(shard: Shard, column: str) -> None:
    """A column of nothing but missing values passes whatever its type, since pandas saves one as numbers."""
    kind = shard.footer.schema.to_arrow_schema().field(column).type
    if not _holds_text(kind) and _read(shard, column).null_count < shard.footer.num_rows:
        raise InputError(f"The column {column!r} of {shard.path} must hold texts or token lists, not {kind}.")


def _holds_text(kind: Any) -> bool:
    """Whether an Arrow type is a string, or a list or dictionary of strings. Lists that are all empty hold nulls."""
    if hasattr(kind, "value_type"):
        return _holds_text(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())

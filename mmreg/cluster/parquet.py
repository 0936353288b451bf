"""A corpus in Parquet files, of which each worker reads its own row groups."""

from collections.abc import Iterator
from dataclasses import field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import pandas as pd
import pyarrow as pa

from mmreg.data.numerals import is_missing
from mmreg.data.readers.files import existing
from mmreg.data.readers.parquet import Shard, opened, shards_of
from mmreg.data.readers.table import find_column
from mmreg.errors import InputError
from mmreg.settings import Settings

_ROWS_AT_ONCE = 4096


class Part(NamedTuple):
    """One row group's documents."""

    path: Path
    row_group: int
    column: str
    rows: range  # among all the corpus's
    n_bytes: int

    def documents(self) -> Iterator[Any]:
        if not self.path.exists():
            raise InputError(f"There is no file {self.path}. Every worker must find the corpus at the same path.")
        with opened(self.path) as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE, [self.row_group], [self.column], use_threads=False):
                yield from batch.column(0).to_pylist()


class ParquetCorpus(Settings):
    """Documents for `fit(..., cluster=...)`. The driver and every worker must find them at the same path."""

    path: str | PathLike[str] = field(kw_only=False)
    """A Parquet file, or a folder of them. Documents are in the order of the files' names, with 2 before 10."""
    text: str = "text"
    """A column of texts, or of lists of tokens."""
    target: str | None = "label"
    """The column that a supervised model reads, if `fit` is given no y."""

    def __iter__(self) -> NoReturn:
        raise InputError('A ParquetCorpus needs a cluster, as in fit(corpus, cluster="local"), and serves only to fit.')

    def _shards(self) -> list[Shard]:
        return shards_of(existing(str(self.path), "path").absolute())

    def parts(self) -> list[Part]:
        parts, n_rows = [], 0
        for shard in self._shards():
            column = _column(shard.path, shard.stored, self.text, "text")
            with opened(shard.path) as file:
                _require_texts(shard.path, file, column)
                for number in range(file.num_row_groups):
                    about = file.metadata.row_group(number)
                    rows = range(n_rows, n_rows := n_rows + about.num_rows)
                    parts.append(Part(shard.path, number, column, rows, about.total_byte_size))
        return [part for part in parts if part.rows]

    def column(self, name: str, setting: str) -> pd.Series:
        """A whole column, such as the ids."""
        pieces = []
        for shard in self._shards():
            column = _column(shard.path, shard.columns, name, setting)
            with opened(shard.path) as file:
                if column in shard.keys:
                    pieces.append(pd.Series([shard.keys[column]] * file.metadata.num_rows, dtype=object))
                else:
                    pieces.append(file.read([column]).column(0).to_pandas())
        return pd.concat(pieces, ignore_index=True)

    def targets(self) -> pd.Series | None:
        return None if self.target is None else self.column(self.target, "target").map(_as_target)


def _as_target(value: Any) -> Any:
    """As in any other table, padding doesn't count, and "" or "NA" is unlabelled."""
    if not isinstance(value, str):
        return value
    return None if is_missing(value) else value.strip()


def _column(path: Path, names: list[str], name: str, setting: str) -> str:
    if (position := find_column(names, name)) is None:
        raise InputError(f"{path} has no column {name!r}. Set {setting} to one of: {', '.join(names)}.")
    return names[position]


def _require_texts(path: Path, file: Any, column: str) -> None:
    """pandas gives a column of nothing but missing values a number's type."""
    kind = file.schema_arrow.field(column).type
    if not _holds_text(kind) and file.read([column]).column(0).null_count < file.metadata.num_rows:
        raise InputError(f"The column {column!r} of {path} must hold texts or token lists, not {kind}.")


def _holds_text(kind: Any) -> bool:
    """Lists and dictionaries have a value type, which is null if all are empty."""
    if hasattr(kind, "value_type"):
        return _holds_text(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())

"""A corpus in Parquet files, of which each worker reads its own row groups."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mmreg.data.readers.files import existing
from mmreg.data.readers.table import find_column
from mmreg.errors import InputError
from mmreg.settings import Settings

_ENDINGS = (".parquet", ".pq")
_ROWS_AT_ONCE = 4096


class Part(NamedTuple):
    """One row group's documents."""

    path: Path
    row_group: int
    column: str
    rows: range  # among all the corpus's
    n_bytes: int

    def documents(self) -> Iterator[Any]:
        with _opened(self.path) as file:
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

    def files(self) -> list[Path]:
        root = existing(str(self.path), "path").absolute()
        if root.is_file():
            return [root]
        found = [
            path
            for path in root.rglob("*")
            if path.suffix.lower() in _ENDINGS
            and path.is_file()
            and not any(name.startswith(("_", ".")) for name in path.relative_to(root).parts)
        ]
        return sorted(found, key=lambda path: (re.sub(r"\d+", lambda n: n[0].zfill(30), str(path)), path))

    def parts(self) -> list[Part]:
        parts, n_rows = [], 0
        for path in self.files():
            with _opened(path) as file:
                column = _column(path, file, self.text, "text")
                if not _holds_text(kind := file.schema_arrow.field(column).type):
                    raise InputError(f"The column {column!r} of {path} must hold texts or token lists, not {kind}.")
                for number in range(file.num_row_groups):
                    about = file.metadata.row_group(number)
                    rows = range(n_rows, n_rows := n_rows + about.num_rows)
                    parts.append(Part(path, number, column, rows, about.total_byte_size))
        if n_rows == 0:
            raise InputError(f"{self.path} holds no Parquet file with documents.")
        return [part for part in parts if part.rows]

    def column(self, name: str, setting: str) -> pd.Series:
        """A whole column, such as the target."""
        columns = []
        for path in self.files():
            with _opened(path) as file:
                columns.append(file.read([_column(path, file, name, setting)]).column(0).to_pandas())
        return pd.concat([column for column in columns if len(column)], ignore_index=True)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Every worker must find the corpus at the same path.") from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} can't be read as Parquet: {error}") from None


def _column(path: Path, file: Any, name: str, setting: str) -> str:
    names = file.schema_arrow.names
    if (position := find_column(names, name)) is None:
        raise InputError(f"{path} has no column {name!r}. Set {setting} to one of: {', '.join(names)}.")
    return names[position]


def _holds_text(kind: Any) -> bool:
    """Lists and dictionaries have a value type. A column of nothing but missing values has the type null."""
    if hasattr(kind, "value_type"):
        return _holds_text(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())

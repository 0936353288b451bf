"""A Parquet file, or a folder of them as Spark, Dask and pandas write one, as a table.

pyarrow.dataset isn't used: it casts every file to one schema, which fails where ids are numbers in one file and text
in the next, and it reads shop=007/ as the number 7.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from mmreg.data.readers.files import is_readme_or_licence, open_binary, visible_paths
from mmreg.data.readers.table import Table, as_text
from mmreg.errors import InputError

ENDINGS = (".parquet", ".parq", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Shard(NamedTuple):
    """One file of the table."""

    path: Path
    footer: Any  # pyarrow's FileMetaData, kept so that it is parsed only once
    stored: list[str]  # the names of the columns in the file
    keys: dict[str, str | None]  # the columns that its path gives, as year=2024/ does

    @property
    def columns(self) -> list[str]:
        return [*self.stored, *self.keys]


def holds_parquet(folder: Path) -> bool:
    return any(_is_named_parquet(path) and _is_data(folder, path) for path in visible_paths(folder))


def shards_of(root: Path) -> list[Shard]:
    """The files that have rows, with part.2 before part.10. Any other kind of file is refused, so none is missed."""
    shards = []
    files = [root] if root.is_file() else [path for path in visible_paths(root) if _is_data(root, path)]
    for path in sorted(files, key=_in_order_of_numbers):
        with opened(path) as file:
            stored = file.schema_arrow.names
            footer = file.metadata
        keys = {key: value for key, value in _keys_in(path.relative_to(root)).items() if key not in stored}
        if footer.num_rows:
            shards.append(Shard(path, footer, stored, keys))
    if not shards:
        raise InputError(f"{root} holds no Parquet file with documents.")
    return shards


def _in_order_of_numbers(path: Path) -> tuple[str, Path]:
    padded = re.sub(r"\d+", lambda number: number[0].zfill(30), str(path))
    return padded, path


def _keys_in(relative_path: Path) -> dict[str, str | None]:
    """The values that folders such as year=2024/ give."""
    pairs = [name.split("=", 1) for name in relative_path.parts[:-1] if "=" in name]
    return {key: None if value == _NO_VALUE else unquote(value) for key, value in pairs}


@contextmanager
def opened(path: Path, footer: Any = None) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    with open_binary(path) as stream:
        try:
            yield parquet.ParquetFile(stream, metadata=footer)
        except ArrowException as error:
            raise InputError(f"Can't read {path} as Parquet: {error}") from error


def read_parquet(root: Path) -> Table:
    """The columns that all the files have."""
    shards = shards_of(root)
    shared = set.intersection(*(set(shard.columns) for shard in shards))
    names = [name for name in shards[0].columns if name in shared]

    def rows() -> Iterator[list[str]]:
        for shard in shards:
            with opened(shard.path, shard.footer) as file:
                for batch in file.iter_batches(batch_size=1024):
                    for record in batch.to_pylist():
                        record |= shard.keys
                        yield [as_text(record[name]) for name in names]

    return Table(names, rows())


def _is_named_parquet(path: Path) -> bool:
    return any(ending.lower() in ENDINGS for ending in path.suffixes)


def _is_data(root: Path, path: Path) -> bool:
    """False for a README, a licence or a writer's bookkeeping such as _SUCCESS. A folder like _year=2024 is data."""
    is_bookkeeping = any(re.fullmatch("_[^=]*", name) for name in path.relative_to(root).parts)
    return path.is_file() and not is_bookkeeping and (_is_named_parquet(path) or not is_readme_or_licence(path))

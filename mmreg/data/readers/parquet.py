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

import numpy as np
import pandas as pd

from mmreg.data.readers.files import is_readme_or_licence, open_binary, visible_paths
from mmreg.data.readers.table import Table, as_text, find_column
from mmreg.errors import InputError

ENDINGS = (".parquet", ".parq", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# Tables whose folders keep the files of deleted and replaced rows, with what marks each one's top folder.
_LOGS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
_SHORT_FLOATS = {"float": np.float32, "halffloat": np.float16}


class Shard(NamedTuple):
    """One file of the table."""

    path: Path
    footer: Any  # pyarrow's FileMetaData, kept so that it is parsed only once
    stored: list[str]  # the names of the columns in the file
    keys: dict[str, str | None]  # the columns that its path gives, as year=2024/ does
    row_index: dict[str, range]  # a named pandas RangeIndex, which the file stores only as its ends
    schema: Any  # pyarrow's

    @property
    def columns(self) -> list[str]:
        return [*self.stored, *self.keys]


def holds_parquet(folder: Path) -> bool:
    return any(_is_named_parquet(path) and _is_data(folder, path) for path in visible_paths(folder))


def shards_of(root: Path) -> list[Shard]:
    """The files that have rows, with part.2 before part.10. Any other kind of file is refused, so none is missed."""
    if root.is_dir():
        _refuse_logged_table(root)
    shards = []
    files = [root] if root.is_file() else [path for path in visible_paths(root) if _is_data(root, path)]
    for path in sorted(files, key=_in_order_of_numbers):
        with opened(path) as file:
            schema = file.schema_arrow
            footer = file.metadata
        keys = {key: value for key, value in _keys_in(path.relative_to(root)).items() if key not in schema.names}
        if footer.num_rows:
            # A frame that was split into files leaves its whole range in each, and so no row's own value.
            index = {name: values for name, values in range_index(schema).items() if len(values) == footer.num_rows}
            shards.append(Shard(path, footer, schema.names, keys, index, schema))
    if not shards:
        raise InputError(f"{root} holds no Parquet file with documents.")
    return shards


def _refuse_logged_table(root: Path) -> None:
    inside = [path for path in visible_paths(root) if path.is_dir()]
    for folder in [root, *inside, *_tops_above(root.resolve())]:
        for kind, log in _LOGS.items():
            if any(folder.glob(log)):
                raise InputError(
                    f"{folder} is a table of {kind}, whose files also hold deleted and replaced rows. "
                    "Load it with a program that knows the format, and save the result as plain Parquet."
                )


def _tops_above(folder: Path) -> Iterator[Path]:
    """The folders of which this one may be a partition, such as year=2024, or Iceberg's folder of data."""
    while "=" in folder.name or folder.name == "data":
        folder = folder.parent
        yield folder


def range_index(schema: Any) -> dict[str, range]:
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    ranges = [index for index in indexes if isinstance(index, dict) and index.get("name") not in (None, *schema.names)]
    return {str(index["name"]): range(index["start"], index["stop"], index["step"]) for index in ranges}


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


def read_parquet(root: Path, id: str | None) -> Table:
    """The columns that all the files have. A field of a struct is a column such as user.name."""
    shards = shards_of(root)
    for shard in shards:
        require_stored_index(shard, id)
    columns = [_flat_columns(shard) for shard in shards]
    shared = set.intersection(*map(set, columns))
    names = [name for name in columns[0] if name in shared]
    return Table(names, (row for shard in shards for row in _rows(shard, names)))


def require_stored_index(shard: Shard, name: str | None) -> None:
    """Refuse a file that had the column `name` as its index, and lost it."""
    if not shard.row_index and find_column(list(range_index(shard.schema)), name) is not None:
        raise InputError(
            f"{shard.path} lacks its rows' {name!r}, which was a pandas index that Parquet didn't store. "
            "Save the frame again after reset_index()."
        )


def _flat_columns(shard: Shard) -> list[str]:
    return [*shard.row_index, *_flattened(shard.schema.empty_table()).column_names, *shard.keys]


def _flattened(table: Any) -> Any:
    while any(str(field.type).startswith("struct") for field in table.schema):
        table = table.flatten()
    return table


def _rows(shard: Shard, names: list[str]) -> Iterator[list[str]]:
    import pyarrow

    described = (shard.schema.pandas_metadata or {}).get("columns", [])
    dtypes = {column.get("field_name"): str(column.get("numpy_type")) for column in described}
    start = 0
    with opened(shard.path, shard.footer) as file:
        for batch in file.iter_batches(batch_size=1024):
            table = _flattened(pyarrow.Table.from_batches([batch]))
            stored = zip(table.column_names, table.columns, strict=True)
            values = {name: _values(column, dtypes.get(name, "")) for name, column in stored}
            values |= {name: [value] * len(batch) for name, value in shard.keys.items()}
            values |= {name: list(index[start : start + len(batch)]) for name, index in shard.row_index.items()}
            start += len(batch)
            for row in zip(*(values[name] for name in names), strict=True):
                yield list(map(as_text, row))


def _values(column: Any, pandas_dtype: str) -> list[Any]:
    """A column's values as their writer saw them. Python's own floats would make 4.699999809265137 of 4.7."""
    values = column.to_pylist()
    if pandas_dtype.startswith("period["):
        frequency = pd.PeriodDtype(pandas_dtype).freq
        return [None if value is None else _period_text(pd.Period(ordinal=value, freq=frequency)) for value in values]
    short_float = _SHORT_FLOATS.get(str(column.type))
    return values if short_float is None else [None if value is None else short_float(value) for value in values]


def _period_text(period: pd.Period) -> str:
    """A week, which pandas prints as two dates, goes by its first day."""
    return str(period).partition("/")[0]


def _is_named_parquet(path: Path) -> bool:
    return any(ending.lower() in ENDINGS for ending in path.suffixes)


def _is_data(root: Path, path: Path) -> bool:
    """False for a README, a licence or a writer's bookkeeping such as _SUCCESS. A folder like _year=2024 is data."""
    is_bookkeeping = any(re.fullmatch("_[^=]*", name) for name in path.relative_to(root).parts)
    return path.is_file() and not is_bookkeeping and (_is_named_parquet(path) or not is_readme_or_licence(path))

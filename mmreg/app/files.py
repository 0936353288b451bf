"""Writes a run's files, each whole or not at all."""

import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from mmreg.app.result import GROUPED_SHARES, Result
from mmreg.data import atomic
from mmreg.errors import InputError

MODEL = "model.npz"
CHECKPOINT = "checkpoint.npz"
REPORT = "report.html"
BY_COVARIATES = ("shares", GROUPED_SHARES, "trends", "period_words", "effects", "contrasts", "curves")
TABLES = (
    "topics",
    "topic_words",
    "documents",
    *BY_COVARIATES,
    "classes",
    "to_code",
    "roles",
    "nodes",
    "blocks",
    "bridges",
    "label_roles",
    "folds",
    "changes",
    "unfit",
)
PICTURED = ("shares", "trends", "contrasts", "curves")
PICTURE_FORMATS = ("png", "svg", "pdf")
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_MAY_BE_FORMULA = r"^[^\pL\pN]"  # a quick test for Arrow: the cell starts with neither a letter nor a digit
_NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?\s*")
_CELLS_AT_ONCE = 2**20  # bounds the memory that a table takes as text
_TABLES_COMMENT = "# This run's tables: "


def protect_inputs(folder: Path, inputs: Iterable[str | None], tables: Iterable[str] = TABLES) -> None:
    outputs = {(folder / f"{name}.csv").resolve() for name in tables}
    for path in inputs:
        if path is not None and Path(path).resolve() in outputs:
            raise InputError(f"This run could overwrite its own input, {path}. Set hydra.run.dir to another folder.")


def write_result(result: Result) -> None:
    with replacing(result.folder / "metrics.json") as stream:
        json.dump(result.metrics, stream, indent=2, allow_nan=False)
    with replacing(result.folder / "config.yaml") as stream:
        stream.write(f"{_TABLES_COMMENT}{' '.join(result.tables)}\n")
        yaml.safe_dump(result.config, stream, sort_keys=False, allow_unicode=True)
    for name, table in result.tables.items():
        write_table(table, result.folder / f"{name}.csv")


def of_earlier_run(folder: Path) -> list[str]:
    """The files that a run may have left in the folder. Others there are the user's."""
    if not ((folder / "metrics.json").is_file() and (folder / "config.yaml").is_file()):
        return []
    first_line = (folder / "config.yaml").read_text("utf-8", "replace").partition("\n")[0]
    if first_line.startswith(_TABLES_COMMENT):
        tables = [name for name in first_line.removeprefix(_TABLES_COMMENT).split() if name.isidentifier()]
    else:  # the first release listed none
        is_graph = (folder / "roles.csv").is_file()
        tables = ["folds", *(("roles", "nodes", "blocks") if is_graph else ("topics", "documents", "shares"))]
    return [*(f"{name}.csv" for name in tables), REPORT, *pictures_of(tables), MODEL, "metrics.json", "config.yaml"]


def pictures_of(tables: Iterable[str]) -> list[str]:
    return [f"{name}.{ending}" for name in tables if name in PICTURED for ending in PICTURE_FORMATS]


def written(result: Result) -> list[Path]:
    """This run's own files. The folder may hold others."""
    names = [*(f"{name}.csv" for name in result.tables), "metrics.json", MODEL, "config.yaml"]
    drawn = [REPORT, *pictures_of(result.tables)]  # these may have failed
    return [result.folder / name for name in [*drawn, *names] if (result.folder / name).is_file()]


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """A stream whose text replaces `path` only if the block succeeds."""
    try:
        with atomic.replacing(path) as binary:
            stream = io.TextIOWrapper(binary, encoding="utf-8", newline="")
            yield stream
            stream.detach()  # flushes the text, and leaves the file open
    except OSError as error:
        if error.filename not in (None, str(path)):  # it is about something that the block read
            raise
        raise InputError(f"{path.name} can't be written: {error.strerror or error}.") from None


def write_table(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as stream:
        write_rows(table, stream)


def write_rows(table: pd.DataFrame, stream: IO[str], header: bool = True) -> None:
    """As `to_csv` would, in a fifth of the time. Arrow's own writer would quote every text, and write 1.0 as 1."""
    if header:
        names = _cells(pd.Series(table.columns, dtype=object))
        stream.write(",".join(names.to_pylist()) + "\r\n")
    step = max(_CELLS_AT_ONCE // table.shape[1], 1)
    for first in range(0, len(table), step):
        columns = [_cells(column) for _, column in table.iloc[first : first + step].items()]
        lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
        stream.write("\r\n".join(lines.to_pylist()) + "\r\n")


def _cells(column: pd.Series) -> pa.Array:
    """The column's cells as they stand in a CSV file."""
    return _number_cells(column) if column.dtype.kind in "iuf" else _text_cells(column)


def _number_cells(column: pd.Series) -> pa.Array:
    cells = pa.array(column).cast(pa.string())
    has_whole_floats = column.dtype.kind == "f" and (column % 1 == 0).any()
    return pc.replace_substring_regex(cells, r"^(-?\d+)$", r"\1.0") if has_whole_floats else cells


def _text_cells(column: pd.Series) -> pa.Array:
    is_present = column.notna()
    cells = pa.array(column.astype(str).where(is_present), pa.string())
    may_have_formulas = pc.any(pc.match_substring_regex(cells, _MAY_BE_FORMULA)).as_py()
    if may_have_formulas:
        cells = pa.array(column.map(as_text).astype(str).where(is_present), pa.string())
    needs_quotes = pc.match_substring_regex(cells, '[,"\r\n]')
    escaped = pc.replace_substring(cells, '"', '""')
    quoted = pc.binary_join_element_wise('"', escaped, '"', "")
    return pc.if_else(needs_quotes, quoted, cells)


def as_text(cell: Any) -> Any:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run as a formula.

    A cell that looks as if it had been given one gets another, so that `from_text` can tell them apart.
    """
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]

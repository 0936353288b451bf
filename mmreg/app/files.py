"""The names of a run's files, and how they are written. `run_folder` decides what may be replaced."""

import hashlib
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from mmreg.app.config import Config
from mmreg.app.result import Result
from mmreg.data import atomic
from mmreg.data.cores import allowed_threads
from mmreg.data.inputs import Column, Table
from mmreg.engine.team import Team
from mmreg.errors import InputError
from mmreg.estimator.model import Model
from mmreg.settings import is_auto

MODEL = "model.npz"
CHECKPOINT = "checkpoint.npz"
REPORT = "report.html"
METRICS = "metrics.json"
CONFIG = "config.yaml"
PREDICTIONS = "predictions.csv"
OF_A_LEVEL = ("level_shares", "level_trends", "level_effects", "level_contrasts", "level_curves")
THEME_COUNTS = "theme_counts"
_OF_TOPICS = ("shares", "group_words", "trends", "period_words", "effects", "contrasts", "curves")
BY_COVARIATES = (THEME_COUNTS, *_OF_TOPICS, *OF_A_LEVEL)
STORED_GROUPED_SHARES = "grouped_shares"
"""In a folder that release 0.1.0 wrote, the table of the shares that its pictures show."""
_OF_DOCUMENTS = ("topics", "tree", "topic_words", "documents")
OF_CODES = ("label_shares", "label_agreement")
_OF_CODING = ("classes", "to_code", *OF_CODES)
TO_CHECK = "to_check"
"""The table that a person codes. Where a coded one is in the way, it is to_check_2, and so on."""
_OF_UPDATE = ("changes", "unfit")
_OF_GRAPH = ("roles", "nodes", "blocks", "bridges", "label_roles")
TABLES = (*_OF_DOCUMENTS, *BY_COVARIATES, *_OF_CODING, *_OF_GRAPH, "folds", "sizes", *_OF_UPDATE)
CHOSEN = "K chosen"
"""The fact that goes with the table of sizes."""
PICTURED = ("tree", "roles", "label_shares", "shares", "trends", "contrasts", "curves")
PICTURE_FORMATS = ("png", "svg", "pdf")
TABLES_COMMENT = "# This run's tables: "
"""Starts config.yaml, so that a run's files can be told from others even in a copy that lacks the manifest."""
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_MAY_BE_FORMULA = r"^[^\pL\pN]"  # a quick test for Arrow: the cell starts with neither a letter nor a digit
_NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?\s*")
# These bound the memory that a table takes as text.
_CELLS_AT_ONCE = 2**18
_MOST_THREADS = 4


def of_fit(config: Config, model: Model) -> list[str]:
    """The files that a fit may write, as far as can be told before it starts."""
    if model.reads == "graph":
        tables = list(_OF_GRAPH)
    else:
        tables = list(_OF_DOCUMENTS)
        inputs = model.all_inputs().values()
        if config["data"]["by"] or config["data"]["formula"] or any(isinstance(each, Table) for each in inputs):
            tables += BY_COVARIATES
        if any(isinstance(each, Column) for each in inputs):
            tables += _OF_CODING
    if config.get("task") == "update":
        tables += _OF_UPDATE
    if is_auto(model.n_components):
        tables.append("sizes")
    if config["evaluation"]["folds"]:
        tables.append("folds")
    return [MODEL, REPORT, METRICS, CONFIG, *of_tables(tables)]


def sheet_among(tables: Iterable[str]) -> str | None:
    """The name under which a run has its TO_CHECK table."""
    return next((name for name in tables if re.fullmatch(rf"{TO_CHECK}(_\d+)?", name)), None)


def of_tables(tables: Collection[str]) -> list[str]:
    """The tables' CSV files and pictures."""
    return [*(f"{name}.csv" for name in tables), *pictures_of(tables)]


def write_result(result: Result) -> None:
    with replacing(result.folder / METRICS) as stream:
        json.dump(result.metrics, stream, indent=2, allow_nan=False)
    with replacing(result.folder / CONFIG) as stream:
        stream.write(f"{TABLES_COMMENT}{' '.join(result.tables)}\n")
        yaml.safe_dump(result.config, stream, sort_keys=False, allow_unicode=True)
    for name, table in result.tables.items():
        write_table(table, result.folder / f"{name}.csv")


def read_config(path: Path) -> Config:
    """The mapping in a YAML file. It is empty if there is no such file, or if the file holds anything else."""
    try:
        config = yaml.safe_load(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError):
        return {}
    return config if isinstance(config, dict) else {}


def pictures_of(tables: Iterable[str]) -> list[str]:
    return [f"{name}.{ending}" for name in tables if name in PICTURED for ending in PICTURE_FORMATS]


def written(result: Result) -> list[Path]:
    """This run's own files. The folder may hold others."""
    names = [*(f"{name}.csv" for name in result.tables), METRICS, MODEL, CONFIG]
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
        if sheet_among([path.stem]):
            stream.write("\ufeff")  # without it, Excel shows the coder garbled texts
        write_rows(table, stream)


def write_rows(table: pd.DataFrame, stream: IO[str], header: bool = True) -> None:
    """As `to_csv` would, in a fifth of the time. Arrow's own writer would quote every text, and write 1.0 as 1."""
    if header:
        names = _cells(pd.Series(table.columns, dtype=object))
        stream.write(",".join(names.to_pylist()) + "\r\n")
    step = max(_CELLS_AT_ONCE // table.shape[1], 1)
    parts = [table.iloc[first : first + step] for first in range(0, len(table), step)]
    n_threads = min(allowed_threads(), _MOST_THREADS)
    with Team(n_threads) as team:
        for first in range(0, len(parts), n_threads):
            stream.writelines(team.map(_as_lines, parts[first : first + n_threads]))


def _as_lines(table: pd.DataFrame) -> str:
    columns = [_cells(column) for _, column in table.items()]
    lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
    return "\r\n".join(lines.to_pylist()) + "\r\n"


def _cells(column: pd.Series) -> pa.Array:
    """The column's cells as they stand in a CSV file."""
    return _number_cells(column) if column.dtype.kind in "iuf" else _text_cells(column)


def _number_cells(column: pd.Series) -> pa.Array:
    cells = pa.array(column).cast(pa.string())
    has_whole_floats = column.dtype.kind == "f" and (column.round() == column).any()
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

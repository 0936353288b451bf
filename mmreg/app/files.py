"""Writes a run's files, each whole or not at all."""

import hashlib
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import yaml

from mmreg.app.result import Result
from mmreg.errors import InputError

MODEL, CHECKPOINT = "model.npz", "checkpoint.npz"
REPORT, SHARES_PICTURE = "report.html", "shares.png"
TABLES = ("topics", "documents", "shares", "classes", "to_code", "roles", "nodes", "blocks", "folds")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?\s*")
_FIGURE_STYLE: Any = {
    "text.parse_math": False,  # a $ in a user's text is a dollar
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}
_MOST_INCHES = 100


def protect_inputs(folder: Path, inputs: Iterable[str | None], tables: Iterable[str] = TABLES) -> None:
    outputs = {(folder / f"{name}.csv").resolve() for name in tables}
    for path in inputs:
        if path is not None and Path(path).resolve() in outputs:
            raise InputError(f"This run could overwrite its own input, {path}. Set hydra.run.dir to another folder.")


def write_result(result: Result) -> None:
    if (result.folder / "metrics.json").exists():  # remove an earlier run's files that this one won't replace
        for name in {"folds", "shares", "classes", "to_code"} - result.tables.keys():
            (result.folder / f"{name}.csv").unlink(missing_ok=True)
        (result.folder / SHARES_PICTURE).unlink(missing_ok=True)
    with replacing(result.folder / "metrics.json") as stream:
        json.dump(result.metrics, stream, indent=2, allow_nan=False)
    with replacing(result.folder / "config.yaml") as stream:
        yaml.safe_dump(result.config, stream, sort_keys=False, allow_unicode=True)
    for name, table in result.tables.items():
        write_table(table, result.folder / f"{name}.csv")


def written(result: Result) -> list[Path]:
    """This run's own files. The folder may hold others."""
    names = [*(f"{name}.csv" for name in result.tables), "metrics.json", MODEL, "config.yaml"]
    drawn = [REPORT, SHARES_PICTURE] if "shares" in result.tables else [REPORT]  # these may have failed
    return [result.folder / name for name in [*drawn, *names] if (result.folder / name).is_file()]


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """A stream whose text replaces `path` only if the block succeeds."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Any]:
    """A matplotlib figure of this size in inches, which is saved to `path` when the block ends."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_FIGURE_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, min(height, _MOST_INCHES)), dpi=100, layout="constrained")
        yield figure
        figure.savefig(path)


def write_table(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as stream:
        write_rows(table, stream)


def write_rows(table: pd.DataFrame, stream: IO[str], header: bool = True) -> None:
    texts = {name: table[name].map(as_text) for name in table.select_dtypes(exclude=["number", "bool"])}
    safe = table.assign(**texts).rename(columns=as_text)
    safe.to_csv(stream, index=False, header=header, lineterminator="\r\n")


def as_text(cell: Any) -> Any:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run as a formula."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]

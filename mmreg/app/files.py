"""Writes a run's files, each whole or not at all."""

import json
import re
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
_TABLES = ("topics", "documents", "shares", "roles", "nodes", "blocks", "folds")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?\s*")


def protect_inputs(folder: Path, inputs: Iterable[str | None], tables: Iterable[str] = _TABLES) -> None:
    outputs = {(folder / f"{name}.csv").resolve() for name in tables}
    for path in inputs:
        if path is not None and Path(path).resolve() in outputs:
            raise InputError(f"This run could overwrite its own input, {path}. Set hydra.run.dir to another folder.")


def write_result(result: Result) -> None:
    if (result.folder / "metrics.json").exists():  # an earlier run's optional tables mustn't pass for this one's
        for name in {"folds", "shares"} - result.tables.keys():
            (result.folder / f"{name}.csv").unlink(missing_ok=True)
        (result.folder / SHARES_PICTURE).unlink(missing_ok=True)
    with replacing(result.folder / "metrics.json") as stream:
        json.dump(result.metrics, stream, indent=2, allow_nan=False)
    with replacing(result.folder / "config.yaml") as stream:
        yaml.safe_dump(result.config, stream, sort_keys=False, allow_unicode=True)
    for name, table in result.tables.items():
        with replacing(result.folder / f"{name}.csv") as stream:
            write_rows(table, stream)


def written(result: Result) -> list[Path]:
    """This run's own files. The folder may hold others."""
    names = [*(f"{name}.csv" for name in result.tables), "metrics.json", MODEL, "config.yaml"]
    drawn = [REPORT, SHARES_PICTURE] if "shares" in result.tables else [REPORT]  # these may have failed
    return [result.folder / name for name in [*drawn, *names] if (result.folder / name).is_file()]


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_rows(table: pd.DataFrame, stream: IO[str], header: bool = True) -> None:
    texts = {name: table[name].map(as_text) for name in table.select_dtypes(exclude=["number", "bool"])}
    safe = table.assign(**texts).rename(columns=as_text)
    safe.to_csv(stream, index=False, header=header, lineterminator="\r\n")


def as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that opens like a formula, unless an apostrophe comes first."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell

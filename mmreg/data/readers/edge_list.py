"""Edge lists: telling a header from an edge, and finding the columns."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from mmreg.data.graph import Graph, from_listing
from mmreg.data.readers.node_tables import NodeTable, simplified
from mmreg.data.readers.table import TITLE_ROWS, filled, find_column, missing_column
from mmreg.errors import InputError
from mmreg.settings import is_auto

END_NAMES = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("from", "to"),
    ("fromnodeid", "tonodeid"),
    ("node1", "node2"),
    ("id1", "id2"),
    ("sender", "receiver"),
    ("sourceid", "targetid"),
]
WEIGHT_NAMES = ("weight", "value", "count")
WHOLE = re.compile(r"|\+?\d+([.,](0{0,2}|0{4,}))?|\d(\.\d+)?[eE]\+?\d+")
WEIGHT_ADVICE = " To ignore weights, set weight=null."


def edge_list_graph(path: Path, table: NodeTable, header: bool | str, weight: str | None, directed: bool) -> Graph:
    at = _header_row(path, table) if is_auto(header) else 0 if header else None
    names = None if at is None else list(table.cells(at))
    table = table.after(0 if at is None else at + 1)
    end_columns = _end_columns(names or []) or [0, 1]
    ends = table.codes[:, end_columns]
    if (lacking := (ends == 0).any(axis=1)).any():
        row = int(lacking.argmax())
        raise InputError(
            f"{path}, line {table.lines[row]}: an edge needs two nodes, but this line has "
            f"{' '.join(table.cells(row)).strip()[:60]!r}. Start notes with #, or set delimiter."
        )
    positions, used = pd.factorize(ends.ravel())
    nodes = table.values[used].tolist()
    column = _weight_column(path, table, names, weight)
    if column in end_columns:
        raise InputError(f"{path} needs two columns of nodes beside its weights. Name them source and target.")
    weights = np.ones(len(ends)) if column is None else _weights(path, table, column)
    sources, targets = positions.reshape(-1, 2).T
    return from_listing(nodes, sources, targets, weights, directed=directed, name=path.name, advice=WEIGHT_ADVICE)


def _end_columns(names: list[str]) -> list[int] | None:
    simple = [simplified(name) for name in names]
    return next(([simple.index(end) for end in ends] for ends in END_NAMES if set(ends) <= set(simple)), None)


def _header_row(path: Path, table: NodeTable) -> int | None:
    cells = table.cells(slice(1000))
    for at, row in enumerate(cells[:TITLE_ROWS]):
        if _end_columns(row) and all(filled(title) < max(filled(row), 2) for title in cells[:at]):
            return at
    if cells.shape[1] > 4:
        raise InputError(
            f"{path} has {cells.shape[1]} columns, none named source and target. If the first two hold the edges, set "
            "header=true or header=false. If it lists neighbours, set format=adjlist."
        )
    first, rest = cells[0], cells[1:]
    if any(map(_is_number, first[:2])) or len(rest) == 0:
        return None
    recurs = np.isin(table.codes[1:, :2], table.codes[0, :2]).any()
    if recurs or filled(first[:2]) < 2:
        return None
    if any(name and not _is_number(name) and all(map(_is_number, rest[:, at])) for at, name in enumerate(first)):
        return 0
    if any(map(_is_number, first)):
        return None
    raise InputError(
        f"{path}, line {table.lines[0]}: {first[0]!r} and {first[1]!r} appear nowhere else, so they could be column "
        "names or an edge. Set header=true or header=false."
    )


def _weight_column(path: Path, table: NodeTable, names: list[str] | None, weight: str | None) -> int | None:
    if weight is None:
        return None
    if is_auto(weight):
        if names is None:
            return 2 if table.codes.shape[1] > 2 else None
        return next((at for name in WEIGHT_NAMES if (at := find_column(names, name)) is not None), None)
    if (column := find_column(names or [], weight)) is None:
        raise missing_column(path, "weight", weight, names or [])
    return column


def _weights(path: Path, table: NodeTable, column: int) -> np.ndarray:
    """An empty cell counts 1. Only zeros may follow a decimal mark, and not three, since 1.000 may be a thousand."""
    codes, used = pd.factorize(table.codes[:, column])
    written = table.values[used]
    for code, cell in enumerate(written):
        if not WHOLE.fullmatch(cell):
            line = table.lines[np.argmax(codes == code)]
            raise InputError(
                f"{path}, line {line}: the weight {cell[:40]!r} is not a plain whole number. Weights count repeated "
                f"edges.{WEIGHT_ADVICE} If it is part of a node's id, set delimiter."
            )
    return np.array([float(cell.replace(",", ".") or 1) for cell in written])[codes]


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-").replace(".", "", 1).isdecimal()

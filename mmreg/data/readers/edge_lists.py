"""An edge list: its header, which columns hold the nodes and the weights, and the graph that it describes."""

import re
from collections.abc import Container
from pathlib import Path

import numpy as np
import pandas as pd

from mmreg.data.graph import Graph, from_listing
from mmreg.data.numerals import SPREADSHEET_ERRORS, is_missing
from mmreg.data.readers.node_tables import END_NAMES, NodeTable, node_key, simplified
from mmreg.data.readers.table import TITLE_ROWS, filled, find_column, missing_column
from mmreg.data.readers.weights import WEIGHT_ADVICE, WEIGHT_NAMES, for_missing_weight, note_no_weights
from mmreg.errors import InputError
from mmreg.settings import is_auto

# Only zeros may follow a decimal mark, and not three, since 1.000 may be a thousand.
_WHOLE = re.compile(r"\+?\d+([.,](0{0,2}|0{4,}))?|\d(\.\d+)?[eE]\+?\d+")
_ROWS_TO_JUDGE_BY = 1000
_MOST_UNNAMED_COLUMNS = 4  # two nodes, a weight and a time; more are likelier a node's neighbours


def edge_list_graph(
    path: Path, table: NodeTable, header: bool | str, weight: str | None, directed: bool, missing_weights: str
) -> Graph:
    names, edges = _split_off_header(path, table, header)
    end_columns = _end_columns(names) or [0, 1]
    ends = edges.codes[:, end_columns]
    _require_two_nodes(path, edges, ends)
    weight_column = _weight_column(path, edges, names, weight)
    if weight_column in end_columns:
        raise InputError(f"{path} needs two columns of nodes beside its weights. Name them source and target.")
    if weight_column is None:
        note_no_weights(path, missing_weights)
        weights = np.ones(len(ends))
    else:
        weights = _weights(path, edges, weight_column, missing_weights)
    positions, used = pd.factorize(_in_one_spelling(ends, edges.values).ravel())
    sources, targets = positions.reshape(-1, 2).T
    nodes = edges.values[used].tolist()
    return from_listing(nodes, sources, targets, weights, directed=directed, name=path.name, advice=WEIGHT_ADVICE)


def listed_pairs(path: Path, table: NodeTable, header: bool | str, nodes: Container[str]) -> np.ndarray:
    """Rows × 2 names, for a list of pairs to score. A first line with one of the model's `nodes` is no header."""
    first = list(table.cells(0))
    if is_auto(header) and not _end_columns(first) and any(name in nodes for name in first[:2]):
        header = False
    names, pairs = _split_off_header(path, table, header)
    return pairs.values[pairs.codes[:, _end_columns(names) or [0, 1]]]


def _in_one_spelling(ends: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The edges' ends, with the code of the plainest name in place of all that share its `node_key`."""
    codes = np.arange(len(values), dtype=ends.dtype)
    is_node = np.zeros(len(values), bool)
    is_node[ends] = True
    by_spelling: dict[str, int] = {}
    for code in sorted(np.flatnonzero(is_node).tolist(), key=lambda code: _oddness(values[code])):
        codes[code] = by_spelling.setdefault(node_key(values[code]), code)
    return codes[ends]


def _oddness(name: str) -> tuple[bool, bool, int]:
    return not name.isascii(), not name.isdecimal(), len(name)


def _split_off_header(path: Path, table: NodeTable, header: bool | str) -> tuple[list[str], NodeTable]:
    """The columns' names, which are none without a header, and the rows below them."""
    if not header:
        return [], table
    position = _header_row(path, table) if is_auto(header) else 0
    if position is None:
        return [], table
    return list(table.cells(position)), table.after(position + 1)


def _require_two_nodes(path: Path, edges: NodeTable, ends: np.ndarray) -> None:
    is_no_node = np.array([not value or value in SPREADSHEET_ERRORS for value in edges.values])
    is_no_node |= _missing_among_numbers(ends, edges.values)
    is_lacking = is_no_node[ends].any(axis=1)
    if is_lacking.any():
        row = int(is_lacking.argmax())
        raise InputError(
            f"{path}, line {edges.lines[row]}: an edge needs two nodes, but this line has "
            f"{' '.join(edges.cells(row)).strip()[:60]!r}. Start notes with #, or set delimiter."
        )


def _missing_among_numbers(ends: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which values are an NA or the like where every other node is a number. Among names, NA is a name."""
    is_node = np.zeros(len(values), bool)
    is_node[ends] = True
    names = [code for code in np.flatnonzero(is_node) if not _is_number(values[code])]
    is_missing_node = np.zeros(len(values), bool)
    if len(names) < is_node.sum() and all(map(is_missing, values[names])):
        is_missing_node[names] = True
    return is_missing_node


def _end_columns(names: list[str]) -> list[int] | None:
    """The positions of the source and target columns, if a header has one of the usual pairs of names."""
    simple = [simplified(name) for name in names]
    for source, target in END_NAMES:
        if source in simple and target in simple:
            return [simple.index(source), simple.index(target)]
    return None


def _header_row(path: Path, table: NodeTable) -> int | None:
    """The position of an edge list's header, or None if it starts with an edge."""
    cells = table.cells(slice(_ROWS_TO_JUDGE_BY))
    for position, row in enumerate(cells[:TITLE_ROWS]):
        is_below_titles = all(filled(title) < max(filled(row), 2) for title in cells[:position])
        if _end_columns(row) and is_below_titles:
            return position
    if cells.shape[1] > _MOST_UNNAMED_COLUMNS:
        raise InputError(
            f"{path} has {cells.shape[1]} columns, none named source and target. If the first two hold the edges, set "
            "header=true or header=false. If it lists neighbours, set format=adjlist."
        )
    first = cells[0]
    if len(cells) == 1 or filled(first[:2]) < 2 or any(map(_is_number, first[:2])):
        return None
    has_recurring_node = np.isin(table.codes[1:, :2], table.codes[0, :2]).any()
    if has_recurring_node:
        return None
    if any(map(_is_name_above_numbers, cells.T)):
        return 0
    if any(map(_is_number, first)):
        return None
    raise InputError(
        f"{path}, line {table.lines[0]}: {first[0]!r} and {first[1]!r} appear nowhere else, so they could be column "
        "names or an edge. Set header=true or header=false."
    )


def _is_name_above_numbers(column: np.ndarray) -> bool:
    top, *below = column
    present = [cell for cell in below if not is_missing(cell)]
    return not is_missing(top) and not _is_number(top) and bool(present) and all(map(_is_number, present))


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-").replace(".", "", 1).isdecimal()


def _weight_column(path: Path, edges: NodeTable, names: list[str], weight: str | None) -> int | None:
    if weight is None:
        return None
    if not is_auto(weight):
        position = find_column(names, weight)
        if position is None:
            raise missing_column(path, "weight", weight, names)
        return position
    if not names:
        return 2 if edges.codes.shape[1] > 2 else None
    positions = (find_column(names, name) for name in WEIGHT_NAMES)
    return next((position for position in positions if position is not None), None)


def _weights(path: Path, edges: NodeTable, column: int, missing_weights: str) -> np.ndarray:
    used, first_rows, codes = np.unique(edges.codes[:, column], return_index=True, return_inverse=True)
    weights = np.empty(len(used))
    for code in np.argsort(first_rows):  # so that an error names the first line at fault
        cell = edges.values[used[code]]
        place = f"{path}, line {edges.lines[first_rows[code]]}"
        if is_missing(cell):
            weights[code] = for_missing_weight(cell, missing_weights, place)
        elif _WHOLE.fullmatch(cell):
            weights[code] = float(cell.replace(",", "."))
        else:
            raise InputError(
                f"{place}: the weight {cell[:40]!r} is not a plain whole number. Weights count repeated "
                f"edges.{WEIGHT_ADVICE} If it is part of a node's id, set delimiter."
            )
    return weights[codes]

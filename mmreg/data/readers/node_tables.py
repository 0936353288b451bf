"""Text files with a node in the first column: edge lists, and lists of the nodes' labels."""

import csv
import io
import re
from collections.abc import Hashable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmreg.data.graph import Graph, from_listing
from mmreg.data.numerals import SPREADSHEET_ERRORS, is_missing
from mmreg.data.readers.comments import without_comments
from mmreg.data.readers.files import delimiter_choices, open_text, quote_mark
from mmreg.data.readers.matrices import BANNER
from mmreg.data.readers.table import TITLE_ROWS, filled, find_column, missing_column
from mmreg.data.readers.weights import WEIGHT_ADVICE, WEIGHT_NAMES, for_missing_weight, note_no_weights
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
WHOLE = re.compile(r"\+?\d+([.,](0{0,2}|0{4,}))?|\d(\.\d+)?[eE]\+?\d+")
MAX_COLUMNS = 100
# networkx ends its lines with a dictionary of attributes.
ATTRIBUTES = re.compile(r"\{(?:'.*)?\}$", re.MULTILINE)
# A line of numbers that someone typed with spaces into a tab-separated file.
SPACED_NUMBERS = re.compile(r"^ *\d+(?: +\d+)+ *$", re.MULTILINE)


class NodeTable(NamedTuple):
    """A file's cells, with each distinct text stored once, since a node's id recurs in all its edges."""

    codes: np.ndarray  # Each cell's position in `values`, without empty rows and columns.
    values: np.ndarray  # The distinct stripped texts, starting with the empty one.
    lines: np.ndarray  # Each row's line number.

    def cells(self, rows: int | slice) -> np.ndarray:
        return self.values[self.codes[rows]]

    def after(self, n_rows: int) -> "NodeTable":
        return NodeTable(self.codes[n_rows:], self.values, self.lines[n_rows:])


def read_node_table(
    path: Path, encoding: str, delimiter: str | None, comments: bool, quote: str | None = "auto"
) -> NodeTable:
    with open_text(path, encoding) as stream:
        text = stream.read()
    if "\0" in text:
        raise InputError(f"{path} is not {encoding} text. Set encoding or format.")
    if BANNER.match(text):
        raise InputError(f"{path} is a Matrix Market file, not a list of nodes. As a graph, it needs format=mm.")
    if comments:
        text = without_comments(path, text)
    if "}" in text:
        text = ATTRIBUTES.sub(_weight_in, text)
    opening = [match[0] for match in islice(re.finditer(r".+", text), 4 * TITLE_ROWS) if not match[0].isspace()]
    if not opening:
        raise InputError(f"{path} is empty, or all comments. If ids start with # or %, set comments=false.")
    mark = _delimiter(opening, delimiter_choices(delimiter, "\t;,|"))
    if mark == "\t" and " " in text:
        text = SPACED_NUMBERS.sub(lambda line: "\t".join(line[0].split()), text)
    width = max(len(line.split(mark)) for line in opening) + 1
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS} columns. If it lists neighbours, set format=adjlist.")
    table = _parse(path, text, mark, width, quote_mark(quote))
    if table.codes.shape[1] < 2:
        raise InputError(f"{path} needs two columns, but its lines are like {opening[0][:60]!r}. Set delimiter.")
    if broken := next((value for value in table.values if "\n" in value), None):
        raise InputError(f"{path}: a quote opens at {broken[:40]!r} and doesn't close on that line. Set quote=none.")
    return table


def edge_list_graph(
    path: Path, table: NodeTable, header: bool | str, weight: str | None, directed: bool, missing: str = "auto"
) -> Graph:
    at = _header_row(path, table) if is_auto(header) else 0 if header else None
    names = None if at is None else list(table.cells(at))
    table = table.after(0 if at is None else at + 1)
    end_columns = _end_columns(names or []) or [0, 1]
    ends = table.codes[:, end_columns]
    is_no_node = np.array([not value or value in SPREADSHEET_ERRORS for value in table.values])
    if (lacking := is_no_node[ends].any(axis=1)).any():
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
    if column is None:
        note_no_weights(path, missing)
    weights = np.ones(len(ends)) if column is None else _weights(path, table, column, missing)
    sources, targets = positions.reshape(-1, 2).T
    return from_listing(nodes, sources, targets, weights, directed=directed, name=path.name, advice=WEIGHT_ADVICE)


def read_labels(
    path: Path, encoding: str, comments: bool, nodes: list[Hashable], quote: str | None = "auto"
) -> dict[str, tuple[str, ...]]:
    """The labels of each node that the file names, from lines of a node and a label."""
    table = read_node_table(path, encoding, None, comments, quote)
    known = set(map(str, nodes))
    for at, row in enumerate(table.cells(slice(TITLE_ROWS))):
        if row[0] in known:
            break
        is_id = [_simplified(name) in ("node", "nodeid", "id", "vertex", "name", "user", "userid") for name in row]
        if is_id[0] or (is_id == [False, True] and known.isdisjoint(table.values[table.codes[:, 0]])):
            table = table.after(at + 1)
            table = table if is_id[0] else table._replace(codes=table.codes[:, ::-1])
            break
    if (unfit := table.codes[:, 2:].any(axis=1) | (table.codes[:, 0] == 0)).any():
        raise InputError(
            f"{path}, line {table.lines[unfit.argmax()]}: expected a node and one label. "
            "Separate them with a tab, and give each further label a line of its own."
        )
    labels: dict[str, dict[str, None]] = {}
    for node, label in table.values[table.codes[:, :2]]:
        labels.setdefault(node, {})[label] = None
    if known.isdisjoint(labels):
        raise InputError(f"{path} names none of the graph's nodes, whose ids are like {nodes[0]!r}. Check labels.")
    first, *others = labels
    above_numbers = not first.isdecimal() and all(node.isdecimal() for node in others)
    alone = known.issuperset(others) and all(labels[first].keys().isdisjoint(labels[node]) for node in others)
    if first not in known and (above_numbers or alone):
        raise InputError(f"{path}, line {table.lines[0]}: {first!r} seems to be a header. Call that column 'node'.")
    blanks = {"", *SPREADSHEET_ERRORS}
    return {node: tuple(label for label in listed if label not in blanks) for node, listed in labels.items()}


def _simplified(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _parse(path: Path, text: str, mark: str | None, width: int, quote: str | None) -> NodeTable:
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=mark or r"\s+",
            quotechar=quote or '"',
            quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"Can't read {path} as a table: {str(error).strip()}. Set quote or delimiter.") from error
    known = {"": 0}
    columns = []
    for _, column in frame.items():
        positions, written = pd.factorize(column.to_numpy())
        recoded = [known.setdefault(value.strip(), len(known)) for value in written]
        columns.append(np.array(recoded, dtype=np.int32)[positions])
    codes = np.column_stack(columns)
    rows = np.flatnonzero(codes.any(axis=1))
    return NodeTable(codes[rows][:, codes.any(axis=0)], np.array(list(known), dtype=object), rows + 1)


def _weight_in(attributes: re.Match[str]) -> str:
    weight = re.search(r"'weight': (?:np\.\w+\()?([^,)}]+)", attributes[0])
    return weight[1] if weight else ""


def _delimiter(lines: list[str], marks: str) -> str | None:
    """The first of `marks` that most lines hold, or None for white space, which includes runs of aligning tabs."""
    if len(marks) == 1:
        return None if marks == " " else marks
    mark = next((mark for mark in marks if 2 * sum(mark in line.strip() for line in lines) > len(lines)), None)
    aligned = mark == "\t" and not any(" " in line for line in lines) and sum("\t\t" in line for line in lines)
    return None if aligned and len({len(line.split()) for line in lines}) == 1 else mark


def _end_columns(names: list[str]) -> list[int] | None:
    """The positions of the source and target columns, if a header has one of the usual pairs of names."""
    simple = [_simplified(name) for name in names]
    return next(([simple.index(end) for end in ends] for ends in END_NAMES if set(ends) <= set(simple)), None)


def _header_row(path: Path, table: NodeTable) -> int | None:
    """The position of an edge list's header, or None if it starts with an edge."""
    cells = table.cells(slice(1000))
    for at, row in enumerate(cells[:TITLE_ROWS]):
        if _end_columns(row) and all(filled(title) < max(filled(row), 2) for title in cells[:at]):
            return at
    if cells.shape[1] > 4:
        raise InputError(
            f"{path} has {cells.shape[1]} columns, none named source and target. If the first two hold the edges, set "
            "header=true or header=false. If it lists neighbours, set format=adjlist."
        )
    first = cells[0]
    rest = cells[1:]
    if any(map(_is_number, first[:2])) or len(rest) == 0:
        return None
    recurs = np.isin(table.codes[1:, :2], table.codes[0, :2]).any()
    if recurs or filled(first[:2]) < 2:
        return None
    if any(
        not is_missing(name) and not _is_number(name) and _are_numbers(rest[:, at]) for at, name in enumerate(first)
    ):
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


def _weights(path: Path, table: NodeTable, column: int, missing: str) -> np.ndarray:
    """Only zeros may follow a decimal mark, and not three, since 1.000 may be a thousand."""
    used, first_rows, codes = np.unique(table.codes[:, column], return_index=True, return_inverse=True)
    weights = np.empty(len(used))
    for code in np.argsort(first_rows):
        cell = table.values[used[code]]
        place = f"{path}, line {table.lines[first_rows[code]]}"
        if not (WHOLE.fullmatch(cell) or is_missing(cell)):
            raise InputError(
                f"{place}: the weight {cell[:40]!r} is not a plain whole number. Weights count repeated "
                f"edges.{WEIGHT_ADVICE} If it is part of a node's id, set delimiter."
            )
        weights[code] = for_missing_weight(cell, missing, place) if is_missing(cell) else float(cell.replace(",", "."))
    return weights[codes]


def _are_numbers(cells: np.ndarray) -> bool:
    return any(map(_is_number, cells)) and all(_is_number(cell) or is_missing(cell) for cell in cells)


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-").replace(".", "", 1).isdecimal()

"""Tables with a node in the first column, as people have them: edge lists and lists of labels."""

import io
import re
from collections.abc import Hashable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmreg.data.readers.files import delimiter_choices, open_text
from mmreg.data.readers.table import TITLE_ROWS
from mmreg.errors import InputError

MAX_COLUMNS = 100
COMMENT = re.compile(r"^ *(?:#|%(?![\dA-Fa-f]{2})).*| +#(?: .*)?$", re.MULTILINE)
# networkx ends its lines with a dictionary of attributes.
ATTRIBUTES = re.compile(r"\{(?:'.*)?\}$", re.MULTILINE)
# Lines typed into a file of tabs.
SPACED_NUMBERS = re.compile(r"^ *\d+(?: +\d+)+ *$", re.MULTILINE)


class NodeTable(NamedTuple):
    codes: np.ndarray  # Each cell's position in `values`, without empty rows and columns.
    values: np.ndarray  # The distinct stripped texts, starting with the empty one.
    lines: np.ndarray  # Each row's line number.

    def cells(self, rows: int | slice) -> np.ndarray:
        return self.values[self.codes[rows]]

    def after(self, n_rows: int) -> "NodeTable":
        return NodeTable(self.codes[n_rows:], self.values, self.lines[n_rows:])


def read_node_table(path: Path, encoding: str, delimiter: str | None, comments: bool) -> NodeTable:
    with open_text(path, encoding) as stream:
        text = stream.read()
    if "\0" in text:
        raise InputError(f"{path} is not {encoding} text. Set encoding or format.")
    if comments:
        text = _without_comments(path, text)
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
    table = _parse(path, text, mark, width)
    if table.codes.shape[1] < 2:
        raise InputError(f"{path} needs two columns, but its lines are like {opening[0][:60]!r}. Set delimiter.")
    if broken := next((value for value in table.values if "\n" in value), None):
        raise InputError(f"{path}: a quote opens at {broken[:40]!r} and doesn't close on that line.")
    return table


def read_labels(path: Path, encoding: str, comments: bool, nodes: list[Hashable]) -> dict[str, tuple[str, ...]]:
    """The labels of each node that the file names, from lines of a node and a label."""
    table = read_node_table(path, encoding, None, comments)
    known = set(map(str, nodes))
    for at, row in enumerate(table.cells(slice(TITLE_ROWS))):
        if row[0] in known:
            break
        if simplified(row[0]) in ("node", "nodeid", "id", "vertex", "name", "user", "userid"):
            table = table.after(at + 1)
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
    return {node: tuple(label for label in listed if label) for node, listed in labels.items()}


def simplified(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _parse(path: Path, text: str, mark: str | None, width: int) -> NodeTable:
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=mark or r"\s+",
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"Can't read {path} as a table: {str(error).strip()}. Check quotes and delimiter.") from error
    known = {"": 0}
    columns = []
    for _, column in frame.items():
        positions, written = pd.factorize(column.to_numpy())
        recoded = [known.setdefault(value.strip(), len(known)) for value in written]
        columns.append(np.array(recoded, dtype=np.int32)[positions])
    codes = np.column_stack(columns)
    rows = np.flatnonzero(codes.any(axis=1))
    return NodeTable(codes[rows][:, codes.any(axis=0)], np.array(list(known), dtype=object), rows + 1)


def _without_comments(path: Path, text: str) -> str:
    if "#" not in text and "%" not in text:
        return text
    without = COMMENT.sub("", text)
    # Below the opening comments, #word before a delimiter is likelier an id, or a spreadsheet's error, than a comment.
    below = text.split("\n", len(without) - len(without.lstrip("\n")))[-1]
    hashtag = (
        re.search(r"[\t,;| ](#\w+)", without)
        or re.search(r"^(#[^\W\d][^\s,;]*)[\t,;]", below, re.MULTILINE)
        or re.match(r"(#N/A|#[A-Z/0]+[!?])[\t,;]", text)
    )
    if hashtag:
        raise InputError(
            f"{path} holds {hashtag[1]!r}. If ids start with #, set comments=false; "
            "if it is a comment, put a space after the #."
        )
    return without


def _weight_in(attributes: re.Match[str]) -> str:
    weight = re.search(r"'weight': (?:np\.\w+\()?([^,)}]+)", attributes[0])
    return weight[1] if weight else "1"


def _delimiter(lines: list[str], marks: str) -> str | None:
    """The first of `marks` that most lines hold, or None for white space."""
    if len(marks) == 1:
        return None if marks == " " else marks
    mark = next((mark for mark in marks if 2 * sum(mark in line.strip() for line in lines) > len(lines)), None)
    aligned = mark == "\t" and not any(" " in line for line in lines) and sum("\t\t" in line for line in lines)
    return None if aligned and len({len(line.split()) for line in lines}) == 1 else mark

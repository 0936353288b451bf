"""The cells of a text file of nodes, such as an edge list or a list of the nodes' labels."""

import csv
import io
import re
import unicodedata
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmreg.data.readers.comments import without_comments
from mmreg.data.readers.delimiters import delimiter_choices, quote_mark, splits_of
from mmreg.data.readers.files import open_text
from mmreg.data.readers.matrices import BANNER
from mmreg.errors import InputError

# The usual names of an edge's two ends, as `simplified` writes them.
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
_LINES_TO_JUDGE_BY = 120
MAX_COLUMNS = 100
_SCIENTIFIC = re.compile(r"\d(\.\d+)?[eE]\+(0\d|1[0-4])")
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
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


def read_node_table(path: Path, encoding: str, delimiter: str | None, comments: bool, quote: str | None) -> NodeTable:
    text = _read_text(path, encoding, comments)
    first_lines = islice(re.finditer(r".+", text), _LINES_TO_JUDGE_BY)
    opening = [line[0] for line in first_lines if not line[0].isspace()]
    if not opening:
        raise InputError(f"{path} is empty, or all comments. If ids start with # or %, set comments=false.")
    mark = _delimiter(opening, delimiter_choices(delimiter, "\t;,|"))
    if mark == "\t" and " " in text:
        text = SPACED_NUMBERS.sub(lambda line: "\t".join(line[0].split()), text)
    width = max(len(line.split(mark)) for line in opening) + 1  # a later line may add a weight
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS} columns. If it lists neighbours, set format=adjlist.")
    table = _parse(path, text, mark, width, quote_mark(quote))
    if table.codes.shape[1] < 2:
        raise InputError(f"{path} needs two columns, but its lines are like {opening[0][:60]!r}. Set delimiter.")
    for value in table.values:
        if "\n" in value:
            raise InputError(f"{path}: a quote opens at {value[:40]!r} and doesn't close on that line. Set quote=none.")
    return table


def simplified(name: str) -> str:
    """A column's name with only its letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", name).casefold()


def node_key(name: str) -> str:
    """One key for 100000, pandas' 100000.0 and R's 1e+05, for full-width forms, and for both ways to store an é."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", name.translate(_FROM_FULL_WIDTH))
    if _SCIENTIFIC.fullmatch(name) and float(name).is_integer():
        return str(int(float(name)))
    whole = name.removesuffix(".0")
    return whole if whole.isdecimal() else name


def _read_text(path: Path, encoding: str, comments: bool) -> str:
    """The file without its comments, and with only the weight of networkx's attributes."""
    with open_text(path, encoding) as stream:
        text = stream.read()
    if "\0" in text:
        raise InputError(f"{path} is not {encoding} text. Set encoding or format.")
    if BANNER.match(text):
        raise InputError(f"{path} is a Matrix Market file, not a list of nodes. As a graph, it needs format=mm.")
    if comments:
        text = without_comments(path, text)
    return ATTRIBUTES.sub(_weight_in, text) if "}" in text else text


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
    splits = splits_of({mark: [line.strip().split(mark) for line in lines] for mark in marks})
    if not splits or (splits[0].mark == "\t" and _are_aligned_by_tabs(lines)):
        return None
    return splits[0].mark


def _are_aligned_by_tabs(lines: list[str]) -> bool:
    """Whether two tabs in a row line the cells up, and don't enclose an empty one."""
    if any(" " in line for line in lines) or not any("\t\t" in line for line in lines):
        return False
    return len({len(line.split()) for line in lines}) == 1

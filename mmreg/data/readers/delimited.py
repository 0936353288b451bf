"""CSV and TSV. The csv module, unlike pandas, tells a short or long row from a whole one wherever it stands."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mmreg.data.readers.files import delimiter_choices, open_text, suffix
from mmreg.data.readers.table import (
    TITLE_ROWS,
    Table,
    filled,
    find_column,
    find_header,
    likeliest_header,
    missing_column,
    without_spacers,
)
from mmreg.errors import InputError

MAX_CELL = 2**31 - 1


def read_delimited(path: Path, encoding: str, delimiter: str | None, quoted: bool, text: str, id: str | None) -> Table:
    splits = _split_opening(path, encoding, delimiter)
    found = {mark: at for mark, rows in splits.items() if (at := find_header(rows, text)) is not None}
    if not found:
        columns = max((likeliest_header(rows[:5]) for rows in splits.values()), key=filled)
        advice = " If those aren't its column names, add a header row, or set delimiter or format."
        raise missing_column(path, "text", text, columns, advice)
    mark = max(found, key=lambda mark: len(splits[mark][found[mark]]))
    header = splits[mark][found[mark]]
    rows = _rows(path, encoding, mark, quoted, found[mark], header)
    has_ids = find_column(header, id) is not None
    return Table([name.strip() for name in header], without_spacers(rows, header, has_ids), semicolons=mark == ";")


def opens_with_header(path: Path, encoding: str, text: str) -> bool:
    """Whether a file of no telling name is a table, as a spreadsheet's "tab-delimited text" is."""
    splits = _split_opening(path, encoding, None).values()
    return any(find_header(rows[:1], text) == 0 and len(rows[0]) > 1 for rows in splits)


def _split_opening(path: Path, encoding: str, delimiter: str | None) -> dict[str, list[list[str]]]:
    """The first lines, split by each delimiter that the file might use."""
    csv.field_size_limit(MAX_CELL)
    with open_text(path, encoding) as stream:
        lines = [line.rstrip("\n") for line in islice(stream, TITLE_ROWS)]
    marks = delimiter_choices(delimiter, ",;\t|" if suffix(path) == ".csv" else "\t,;|")
    return {mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines] for mark in marks}


def _rows(path: Path, encoding: str, mark: str, quoted: bool, titles: int, header: list[str]) -> Iterator[list[str]]:
    width = len(header)
    least = max(index for index, name in enumerate(header, 1) if name.strip())
    with open_text(path, encoding) as stream:
        spaced = f"{mark} " in list(islice(stream, titles + 1))[-1]
        quote = '"' if quoted else None
        reader = csv.reader(stream, delimiter=mark, quotechar=quote, skipinitialspace=spaced, strict=True)
        line = titles + 2
        try:
            for row in reader:
                if (len(row) < least and filled(row)) or filled(row[width:]):
                    raise InputError(
                        f"{path}, line {line}: found {len(row)} cell(s) where the header has {width}, in "
                        f"{mark.join(row)[:60]!r}. Put quotes around cells that hold {mark!r} or a line break, "
                        "remove lines that aren't rows, or set delimiter."
                    )
                if len(row) >= least or width == 1:
                    yield row[:width] + [""] * (width - len(row))
                line = titles + 2 + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: a cell's quotes don't pair up ({error}). "
                "If quotes are ordinary characters in this file, set quoted=false."
            ) from error

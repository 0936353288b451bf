"""An Excel workbook's table. Rows are streamed, so the distance to a stray cell costs no memory."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import from_excel

from mmreg.data.readers.files import open_zipped
from mmreg.data.readers.spreadsheets import Rows, find_header, headed_table, headless_table, no_header
from mmreg.data.readers.table import TITLE_ROWS, Table, as_text, filled
from mmreg.data.readers.xlsx_markup import DATE, Cell, Markup, read_markup
from mmreg.errors import InputError

LAST_ROW = 2**20  # Excel's own limit
MAX_GAP = 10_000  # empty rows between two rows of a table
MAX_HEADLESS_CELLS = 20_000_000
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")


def read_xlsx(path: Path, sheet: str | None, has_header: bool, text: str | None, id: str | None) -> Table:
    """`text` and `id` are the names of those columns. Without `text`, the header is the first full row."""
    with _sheets(path) as sheets:
        if sheet is not None and str(sheet) not in sheets:
            raise InputError(f"{path} has no sheet {sheet!r}. Set sheet to one of: {', '.join(sheets)}.")
        openings = {name: _opening(each) for name, each in sheets.items() if sheet is None or name == str(sheet)}
        name, header_at = _find_table(path, openings, text if has_header else None)
        if not has_header:
            width = _width(path, sheets[name])
            first = next(number for number, row in enumerate(openings[name], 1) if filled(row))
            return headless_table(width, _rows(path, name, first, range(width)), text, id)
    header = openings[name][header_at]
    used = _used_columns(openings[name][header_at:])
    first_below = header_at + 2  # a sheet's rows count from 1
    return headed_table([header[column] for column in used], _rows(path, name, first_below, used), text, id)


def _opening(sheet: Any) -> Rows:
    return [list(map(_cell_text, row)) for row in sheet.iter_rows(max_row=TITLE_ROWS, values_only=True)]


def _find_table(path: Path, openings: dict[str, Rows], text: str | None) -> tuple[str, int]:
    """The name of the one sheet that has a header, and that header's position."""
    positions = {name: find_header(rows, text) for name, rows in openings.items()}
    found = {name: position for name, position in positions.items() if position is not None}
    if not found:
        raise no_header(path, text, list(openings.values()))
    if len(found) > 1:
        content = "a table" if text is None else f"a column {text!r}"
        raise InputError(f"Several sheets of {path} have {content}. Set sheet to one of: {', '.join(found)}.")
    return found.popitem()


def _used_columns(rows: Rows) -> list[int]:
    """The columns with something in these rows, as far to the right as the first row, the header, reaches."""
    width = len(rows[0])
    return sorted({column for row in rows for column, cell in enumerate(row[:width]) if cell})


@contextmanager
def _sheets(path: Path) -> Iterator[dict[str, Any]]:
    with (
        open_zipped(path, "an xlsx workbook") as stream,
        closing(load_workbook(stream, read_only=True, data_only=True, keep_links=False)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # or else every row is padded to the farthest cell
        yield {sheet.title: sheet for sheet in book.worksheets}


def _width(path: Path, sheet: Any) -> int:
    width = 0
    for number, row in enumerate(sheet.iter_rows(max_row=LAST_ROW, values_only=True), 1):
        if len(row) > width:
            width = max([width, *(column for column, cell in enumerate(row, 1) if cell is not None)])
        if number * width > MAX_HEADLESS_CELLS and row:
            raise InputError(
                f"{path} reaches row {number:,} and column {width:,}, but a sheet without a header may span "
                f"{MAX_HEADLESS_CELLS:,} cells. Delete any stray cells, or add a header."
            )
    return width


def _rows(path: Path, name: str, first: int, columns: Sequence[int]) -> Iterator[list[str]]:
    """These columns, from the row numbered `first` to the last that has something in them."""
    markup = read_markup(path, name)
    _refuse_uncalculated(path, [cell for cell in markup.uncalculated if cell.row >= first and cell.column in columns])
    yield from _with_merged_cells(_stored_rows(path, name, first, columns, markup), first, columns, markup)


def _refuse_uncalculated(path: Path, cells: list[Cell]) -> None:
    if cells:
        address = f"{get_column_letter(cells[0].column + 1)}{cells[0].row}"
        raise InputError(
            f"{path} has {len(cells):,} formula(s) that were never calculated, such as in {address}. "
            "Open it in a spreadsheet program, recalculate and save it, or write values in their place."
        )


def _with_merged_cells(
    rows: Iterator[list[str]], first: int, columns: Sequence[int], markup: Markup
) -> Iterator[list[str]]:
    """A merged cell's value holds in each of its rows. A row that is merged downwards as a whole stays one."""
    last_merged_row = [0] * len(columns)
    above = [""] * len(columns)
    for number, row in enumerate(rows, first):
        carried = [cell if number <= last else "" for cell, last in zip(above, last_merged_row, strict=True)]
        if not any(row) and any(carried) and carried == above:
            continue
        for position, column in enumerate(columns):
            last_merged_row[position] = markup.merged.get(Cell(number, column), last_merged_row[position])
        above = [merged or own for merged, own in zip(carried, row, strict=True)]
        yield list(above)


def _stored_rows(path: Path, name: str, first: int, columns: Sequence[int], markup: Markup) -> Iterator[list[str]]:
    with _sheets(path) as sheets:
        epoch = sheets[name].parent.epoch
        last = first - 1
        empty = None
        rows = sheets[name].iter_rows(min_row=first, max_row=LAST_ROW, max_col=columns[-1] + 1, values_only=True)
        for number, row in enumerate(rows, first):
            if row is empty:  # openpyxl gives the same object for every row that the file leaves out
                continue
            shown = (_as_shown(row[column], markup.formats.get(Cell(number, column)), epoch) for column in columns)
            cells = list(map(_cell_text, shown))
            if not any(cells):
                empty = row
                continue
            gap = number - last - 1
            if gap > MAX_GAP:
                raise InputError(
                    f"{path}, row {number:,} follows {gap:,} empty rows, and the limit is {MAX_GAP:,}. "
                    "Delete it if it holds a stray cell."
                )
            yield from ([""] * len(columns) for _ in range(gap))
            yield cells
            last = number


def _as_shown(cell: Any, format: str | None, epoch: datetime) -> Any:
    """A number as the date or the padded code that its format makes of it."""
    if format is None or isinstance(cell, bool) or not isinstance(cell, int | float):
        return cell
    if format == DATE:
        return from_excel(cell, epoch)
    return str(int(cell)).zfill(len(format)) if cell == int(cell) else cell


def _cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        cell = _ESCAPE.sub(_unescaped, cell).replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(cell, float) and not cell.is_integer():
        cell = float(f"{cell:.15g}")  # a spreadsheet shows 15 digits, so 4.35 * 100 is 435
    return as_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _unescaped(escape: re.Match[str]) -> str:
    """Only what XML can't hold is escaped, so a name such as First_x0020_Name was typed that way."""
    character = chr(int(escape[1], 16))
    return escape[0] if character.isprintable() and character != "_" else character

"""What CSV, TSV and xlsx tables share: a title, a survey's questions, units, empty rows and a row of totals.

The header is the row that names the `text` column or, if `text` is None, the first row as wide as the table.
"""

import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median_high

from mmreg.data.numerals import is_number
from mmreg.data.readers.table import Table, filled, find_column, folded, missing_column
from mmreg.errors import InputError, MmregWarning

_SUMMARY = re.compile(r"((?P<total>(grand )?totals?|sum)|average|mean):?", re.IGNORECASE)
_UNIT = re.compile(r"\(.+\)|\[.+\]|[-%$€£]")
# A column's name and the cell below it, which show that a survey's export describes its columns in a second row.
_DESCRIBED_COLUMNS = {
    ("StartDate", "Start Date"),
    ("RecordedDate", "Recorded Date"),
    ("ResponseId", "Response ID"),
    ("V1", "ResponseID"),
}
Rows = list[list[str]]


def find_header(rows: Rows, text: str | None) -> int | None:
    """The header's position among a table's first rows."""
    if text is None:
        return _first_full_row(rows)
    for position, row in enumerate(rows):
        if folded(text) in map(folded, row) and _could_be_title(rows[:position], row):
            return position
    return None


def _first_full_row(rows: Rows) -> int | None:
    widths = {position: filled_width(row) for position, row in enumerate(rows) if filled(row)}
    if not widths:
        return None
    usual = median_high(widths.values())
    return next(position for position, width in widths.items() if width >= usual)


def _could_be_title(above: Rows, header: list[str]) -> bool:
    """A title is narrower than the header, or set apart by an empty row."""
    return not above or not filled(above[-1]) or max(map(filled, above)) < filled(header)


def no_header(path: Path, text: str | None, openings: list[Rows], advice: str = "") -> InputError:
    if text is None:
        return InputError(f"{path} is empty.")
    fullest = max((row for rows in openings for row in rows), key=filled, default=[])
    advice = (
        " If it has no header, set header=false and give columns by position, as in text=2."
        f" If it has a column of counts for each word, set format=counts.{advice}"
    )
    return missing_column(path, "text", text, [cell.strip() for cell in fullest], advice)


def headed_table(header: list[str], rows: Iterator[list[str]], text: str | None, id: str | None) -> Table:
    """The table of the rows below a header. `text` and `id` are the names of those columns."""
    names = [name.strip() for name in header]
    unrepeated = (row for row in rows if row != header or len(header) == 1)
    documents = _below_units(_below_descriptions(names, unrepeated), find_column(names, id))
    return _table(names, documents, text, id)


def headless_table(width: int, rows: Iterator[list[str]], text: str | None, id: str | None) -> Table:
    """The table of rows that have no header, with columns named 1, 2, ..."""
    return _table([str(number) for number in range(1, width + 1)], rows, text, id)


def _table(names: list[str], rows: Iterator[list[str]], text: str | None, id: str | None) -> Table:
    if len(names) > 1:
        rows = _without_summary(rows, find_column(names, text))
    return Table(names, _without_spacers(rows, len(names), has_ids=find_column(names, id) is not None))


def _below_descriptions(names: list[str], rows: Iterator[list[str]]) -> Iterator[list[str]]:
    """Skip what Qualtrics and SurveyMonkey put below the header: the questions, and Qualtrics' ids for importing."""
    opening = list(islice(rows, 2))
    n_skipped = 0
    for number, row in enumerate(opening, 1):
        has_import_ids = any(re.match(r"""\{["']ImportId["']""", cell) for cell in row)
        describes = not _DESCRIBED_COLUMNS.isdisjoint(zip(names, row, strict=True)) or "Open-Ended Response" in row
        if has_import_ids or (describes and number == 1):
            n_skipped = number
    yield from opening[n_skipped:]
    yield from rows


def _below_units(rows: Iterator[list[str]], id_at: int | None) -> Iterator[list[str]]:
    """Skip a first row that has no id, and only units such as kg, (years) or a dash, each above a number."""
    opening = list(islice(rows, 2))
    if len(opening) == 2 and len(opening[0]) > 1:
        above_values = [(upper.strip(), lower) for upper, lower in zip(*opening, strict=True) if upper.strip()]
        are_words_above_numbers = all(not is_number(upper) and is_number(lower) for upper, lower in above_values)
        if id_at is None:
            is_no_document = all(_UNIT.fullmatch(upper) for upper, _ in above_values)
        else:
            is_no_document = not opening[0][id_at].strip()
        if above_values and are_words_above_numbers and is_no_document:
            del opening[0]
    yield from opening
    yield from rows


def _without_summary(rows: Iterator[list[str]], text_at: int | None) -> Iterator[list[str]]:
    """Drop the rows of totals or means at the end. Such a row before an ordinary one is ordinary too."""
    held: Rows = []
    ordinary_names: set[str] = set()
    for row in rows:
        name = _first_filled(row)
        if (not name and held) or (_is_summary(row, text_at) and name not in ordinary_names):
            held.append(row)
        else:
            ordinary_names.update(map(_first_filled, held))
            if _SUMMARY.fullmatch(name):
                ordinary_names.add(name)
            yield from held
            held = []
            yield row
    if held:
        names = ", ".join(repr(_first_filled(row)) for row in held if filled(row))
        warnings.warn(f"The last row(s), {names}, sum up the table and are left out.", MmregWarning, stacklevel=2)


def _is_summary(row: list[str], text_at: int | None) -> bool:
    """Whether the row has only a word such as Total, and then numbers."""
    word = _SUMMARY.fullmatch(_first_filled(row))
    if word is None:
        return False
    figures = [cell.strip() for cell in row if cell.strip()][1:]
    if not all(map(is_number, figures)):
        return False
    if text_at is None or row[text_at].strip() != word[0]:
        return True
    # "Average" is also an answer, and its row's rating is whole, as a mean seldom is.
    return bool(figures) if word["total"] else not all(map(str.isdecimal, figures))


def _first_filled(row: list[str]) -> str:
    return next((cell.strip() for cell in row if cell.strip()), "")


def _without_spacers(rows: Iterator[list[str]], width: int, has_ids: bool) -> Iterator[list[str]]:
    """Drop empty rows. Without a column of ids, an empty row between others is kept, so that rows keep their places."""
    n_waiting = 0
    for row in rows:
        if filled(row):
            yield from ([""] * width for _ in range(n_waiting))
            n_waiting = 0
            yield row
        elif not has_ids:
            n_waiting += 1
    if width == 1:  # there, even the empty rows at the end are empty documents
        yield from ([""] for _ in range(n_waiting))


def filled_width(row: list[str]) -> int:
    """The number of cells up to the last that isn't blank."""
    return max((number for number, cell in enumerate(row, 1) if cell.strip()), default=0)

"""What openpyxl's stream of a sheet's values leaves out: merged cells, stale formulas and some number formats."""

import posixpath
import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from openpyxl.utils import coordinate_to_tuple, range_boundaries

from mmreg.data.readers.files import open_zipped

DATE = "date"
# Chinese, Japanese, Korean and Thai Excel have built-in formats for dates, which a file gives only by number.
_LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}
_PADDING = re.compile("00+")  # the format that shows 2134 as the ZIP code 02134


class Cell(NamedTuple):
    row: int  # from 1, as a sheet shows it
    column: int  # from 0


class Markup(NamedTuple):
    merged: dict[Cell, int]
    """For the first cell of each merged range, the range's last row."""
    uncalculated: list[Cell]
    """The formulas whose results the file lacks."""
    formats: dict[Cell, str]
    """DATE, or the zeros that a whole number is padded to."""


def read_markup(path: Path, sheet: str) -> Markup:
    with open_zipped(path, "an xlsx workbook") as stream, ZipFile(stream) as archive:
        book_name = next(name for kind, name in _parts(archive, "").values() if kind == "officeDocument")
        book = ElementTree.fromstring(archive.read(book_name))
        parts = _parts(archive, book_name)
        entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
        _, sheet_name = parts[next(value for name, value in entry.items() if name.endswith("}id"))]
        styles = next((name for kind, name in parts.values() if kind == "styles"), None)
        formats = {} if styles is None else _formats_of_styles(ElementTree.fromstring(archive.read(styles)))
        # Libraries that write formulas ask for this, since they can't calculate. Some store 0 meanwhile.
        awaits_calculation = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
        return _scan(archive, sheet_name, formats, awaits_calculation)


def _parts(archive: ZipFile, owner: str) -> dict[str, tuple[str, str]]:
    """For the id of each part that `owner` refers to, that part's kind and its name in the archive."""
    folder, name = posixpath.split(owner)
    parts = {}
    for link in ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels"))):
        target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"]))
        parts[link.attrib["Id"]] = (posixpath.basename(link.attrib["Type"]), target.lstrip("/"))
    return parts


def _formats_of_styles(styles: ElementTree.Element) -> dict[str, str]:
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    formats = {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        format_id = style.get("numFmtId", "0")
        if format_id not in codes and int(format_id) in _LOCAL_DATE_FORMATS:
            formats[str(number)] = DATE
        elif _PADDING.fullmatch(codes.get(format_id, "")):
            formats[str(number)] = codes[format_id]
    return formats


def _scan(archive: ZipFile, sheet_name: str, formats_of_styles: dict[str, str], awaits_calculation: bool) -> Markup:
    markup = Markup({}, [], {})
    zeros = []
    has_results = False
    row_number = 0
    with archive.open(sheet_name) as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.endswith("}mergeCell"):
                first_column, first_row, _, last_row = range_boundaries(element.attrib["ref"])
                markup.merged[Cell(first_row, first_column - 1)] = last_row
            if not element.tag.endswith("}row"):
                continue
            row_number = int(element.get("r", row_number + 1))
            namespace = element.tag.removesuffix("row")
            for position, cell in enumerate(element):
                if cell.get("s") in formats_of_styles:
                    markup.formats[_place(cell, row_number, position)] = formats_of_styles[cell.attrib["s"]]
                if cell.find(f"{namespace}f") is None:
                    continue
                result = cell.findtext(f"{namespace}v")
                if not result and cell.get("t") != "str":
                    markup.uncalculated.append(_place(cell, row_number, position))
                elif result in ("0", "", None):
                    zeros.append(_place(cell, row_number, position))
                else:
                    has_results = True
            element.clear()
    if awaits_calculation and not has_results:
        markup.uncalculated.extend(zeros)
    return markup


def _place(cell: ElementTree.Element, row_number: int, position: int) -> Cell:
    """A cell without an address follows the one before it."""
    address = cell.get("r")
    return Cell(row_number, position if address is None else coordinate_to_tuple(address)[1] - 1)

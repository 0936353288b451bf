"""Tables whose cells have types: JSON Lines and xlsx. Every cell becomes text."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from mmreg.data.documents import JoinedTokens
from mmreg.data.readers.files import numbered_lines, open_binary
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

MAX_KEYS = 1000
# Numbers stay as written: an id of 1.10, or of twenty digits, wouldn't survive a float.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


def read_jsonl(path: Path, encoding: str) -> Table:
    # A key may first appear on the last line, and every batch must have the same columns.
    keys = list(dict.fromkeys(key for record in _json_records(path, encoding) for key in record))
    if len(keys) > MAX_KEYS:
        raise InputError(f"{path} has {len(keys):,} different keys; the limit is {MAX_KEYS:,}. Each key is a column.")
    return Table(keys, ([as_text(record.get(key)) for key in keys] for record in _json_records(path, encoding)))


def read_xlsx(path: Path, sheet: str | None, text: str, id: str | None) -> Table:
    sheets = _sheets(path)
    if sheet is not None:
        if str(sheet) not in sheets:
            raise InputError(f"{path} has no sheet {sheet!r}. Set sheet to one of: {', '.join(sheets)}.")
        sheets = {str(sheet): sheets[str(sheet)]}
    found = {name: at for name, rows in sheets.items() if (at := find_header(rows[:TITLE_ROWS], text)) is not None}
    if not found:
        headers = (likeliest_header(rows[:TITLE_ROWS]) for rows in sheets.values())
        raise missing_column(path, "text", text, max(headers, key=filled))
    if len(found) > 1:
        raise InputError(f"Several sheets of {path} have a column {text!r}. Set sheet to one of: {', '.join(found)}.")
    [(name, at)] = found.items()
    header, *rows = sheets[name][at:]
    has_ids = find_column(header, id) is not None
    return Table([cell.strip() for cell in header], without_spacers(iter(rows), header, has_ids))


def _json_records(path: Path, encoding: str) -> Iterator[dict[str, Any]]:
    for number, line in numbered_lines(path, encoding):
        try:
            record = DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "nested too deeply")
            raise InputError(f"{path}, line {number}: {reason}. JSON Lines has one whole object a line.") from error
        if not isinstance(record, dict):
            raise InputError(f'{path}, line {number}: JSON Lines has one object a line, such as {{"text": "..."}}.')
        yield record


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    with open_binary(path) as stream:
        try:
            frames = pd.read_excel(stream, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
        except Exception as error:  # A damaged workbook fails anywhere in zipfile, the XML parser or openpyxl.
            raise InputError(f"Can't read {path} as an xlsx workbook: {error}") from error
    return {name: [[as_text(cell) for cell in row] for row in frame.to_numpy()] for name, frame in frames.items()}


def as_text(cell: Any) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
        return JoinedTokens.of([_encodable(token) for token in cell])
    if isinstance(cell, bool | list | dict):
        cell = json.dumps(cell, ensure_ascii=False, default=str)
    return _encodable(str(cell))


def _encodable(text: str) -> str:
    """JSON can hold half an emoji, as in a cut-off post, and no output file could."""
    return text.encode(errors="replace").decode()

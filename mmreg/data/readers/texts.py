"""Texts without a header row: JSON, plain lines, MALLET's "id label text" lines, and folders of files."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from mmreg.data.readers.files import is_readme_or_licence, numbered_lines, open_text, suffix, visible_paths
from mmreg.data.readers.table import Table, as_text
from mmreg.errors import InputError

MAX_KEYS = 1000
_LINES_TO_JUDGE_BY = 1000
# Numbers stay as written: an id of 1.10, or of twenty digits, wouldn't survive a float.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


def read_json(path: Path, encoding: str) -> Table:
    """An array of objects, or JSON Lines."""
    array = _json_array(path, encoding)

    def records() -> Iterator[dict[str, Any]]:
        return _json_records(path, encoding) if array is None else iter(array)

    # A key may first appear on the last line, and every batch must have the same columns.
    keys = list(dict.fromkeys(key for record in records() for key in record))
    if len(keys) > MAX_KEYS:
        raise InputError(f"{path} has {len(keys):,} different keys; the limit is {MAX_KEYS:,}. Each key is a column.")
    return Table(keys, ([as_text(record.get(key)) for key in keys] for record in records()))


def _json_array(path: Path, encoding: str) -> list[dict[str, Any]] | None:
    with open_text(path, encoding, whole=True) as stream:
        opening = stream.read(4096)
        if not opening.lstrip().startswith("["):
            return None
        try:
            items = DECODER.decode(opening + stream.read())
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"Can't read {path} as a JSON array: {error}.") from error
    if all(isinstance(item, str | None) for item in items):
        return [{"text": item} for item in items]
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise InputError(f'{path}, item {number}: each item must be an object, such as {{"text": "..."}}.')
    return items


def _json_records(path: Path, encoding: str) -> Iterator[dict[str, Any]]:
    for number, line in numbered_lines(path, encoding):
        try:
            record = DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "nested too deeply")
            raise InputError(
                f"{path}, line {number}: {reason}. Give one object a line, or an array of them."
            ) from error
        if not isinstance(record, dict):
            raise InputError(f'{path}, line {number}: JSON Lines has one object a line, such as {{"text": "..."}}.')
        yield record


def read_lines(path: Path, encoding: str) -> Table:
    def rows() -> Iterator[list[str]]:
        with open_text(path, encoding) as stream:
            yield from ([line.removesuffix("\n")] for line in stream)

    return Table(["text"], rows())


def read_mallet(path: Path, encoding: str) -> Table:
    """Where tabs separate the fields, ids and labels may hold spaces. Elsewhere a tab is white space like any other."""
    opening = [line for _, line in islice(numbered_lines(path, encoding), _LINES_TO_JUDGE_BY)]
    is_tabbed = 2 * sum(line.count("\t") > 1 for line in opening) > len(opening)

    def rows() -> Iterator[list[str]]:
        for number, line in numbered_lines(path, encoding):
            has_tabs_before_spaces = line.partition(" ")[0].count("\t") > 1
            by_tabs = "\t" in line and (is_tabbed or has_tabs_before_spaces)
            cells = line.split("\t" if by_tabs else None, 2)
            if len(cells) < 2:
                raise InputError(f"{path}, line {number}: a MALLET line holds an id, a label and then the text.")
            yield cells + [""] * (3 - len(cells))

    return Table(["id", "label", "text"], rows())


def read_folder(path: Path, encoding: str) -> Table:
    """A file's id is its path inside the folder, and its label the subfolder that holds it."""
    files = _document_files(path)
    labelled = any(len(file.parts) > 1 for file in files)

    def rows() -> Iterator[list[str]]:
        for file in files:
            with open_text(path / file, encoding) as stream:
                row = [file.as_posix(), stream.read()]
            yield [*row, "/".join(file.parts[:-1])] if labelled else row

    return Table(["id", "text", "label"] if labelled else ["id", "text"], rows())


def _document_files(folder: Path) -> list[Path]:
    """Files named .txt or .md, and those with no extension or a number for one, as in news and mail archives."""
    files = sorted(file.relative_to(folder) for file in visible_paths(folder) if file.is_file())
    files = [file for file in files if file.name != "_SUCCESS"]  # Spark's mark of a finished table
    texts = [file for file in files if suffix(file).rstrip(".0123456789") in ("", ".txt", ".text", ".md")]
    if any(len(file.parts) > 1 for file in texts):
        texts = [file for file in texts if len(file.parts) > 1 or not is_readme_or_licence(file)]
    if not texts:
        raise InputError(
            f"The folder {folder} holds no .txt or .md file. To read a table in it, set path to that file."
        )
    return texts

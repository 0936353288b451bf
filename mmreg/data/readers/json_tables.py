"""JSON as a table: JSON Lines, an array, and the other layouts that pandas and web services write."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from mmreg.data.numerals import StoredNumber
from mmreg.data.readers.files import numbered_lines, open_text, suffix
from mmreg.data.readers.table import Table, as_text, folded
from mmreg.errors import InputError

MAX_KEYS = 1000
# Numbers stay as written: an id of 1.10, or of twenty digits, wouldn't survive a float.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=StoredNumber, strict=False)
_DEEPEST_COLUMN = 8  # levels of objects; anything deeper stays JSON

Record = dict[str, Any]


def read_json(path: Path, encoding: str, text: str | None, id: str | None) -> Table:
    """`text` and `id` are the names of those columns. A field inside an object is a column such as user.name."""
    whole = _read_whole(path, encoding)
    listed = None if whole is None else _records_in(path, whole, text, id)

    def records() -> Iterable[Record]:
        return _records_on_lines(path, encoding) if listed is None else listed

    # A key may first appear on the last line, and every batch must have the same columns.
    columns, kept_whole = _columns(path, records)
    flat_records = (_flat(record, kept_whole) for record in records())
    return Table(columns, ([as_text(record.get(name)) for name in columns] for record in flat_records))


def _read_whole(path: Path, encoding: str) -> list[Any] | Record | None:
    """The file's one array or object. None if the file has an object on each line, and so can be streamed."""
    with open_text(path, encoding, whole=True) as stream:
        opening = stream.read(4096).lstrip()
    if not opening.startswith(("[", "{")):
        return None
    is_array = opening.startswith("[")
    with open_text(path, encoding, whole=is_array or suffix(path) == ".json") as stream:
        lines = (line for line in stream if not line.isspace())
        first = next(lines)
        if not is_array and first.rstrip().endswith("}") and next(lines, None) is not None:
            return None
    with open_text(path, encoding, whole=True) as stream:
        content = stream.read()
    try:
        return _DECODER.decode(content)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"Can't read {path} as a JSON {'array' if is_array else 'object'}: {error}.") from error


def _records_on_lines(path: Path, encoding: str) -> Iterator[Record]:
    for number, line in numbered_lines(path, encoding):
        try:
            record = _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "nested too deeply")
            advice = "Give one object a line, or an array of them."
            raise InputError(f"{path}, line {number}: {reason}. {advice}") from error
        if not isinstance(record, dict):
            raise InputError(f'{path}, line {number}: JSON Lines has one object a line, such as {{"text": "..."}}.')
        yield record


def _records_in(path: Path, whole: list[Any] | Record, text: str | None, id: str | None) -> list[Record]:
    """The rows of a file that is one array or one object, in any of pandas' orients."""
    if isinstance(whole, list):
        return _records_in_array(path, whole, text)
    if whole.keys() <= {"columns", "name", "index", "data"} and isinstance(whole.get("data"), list) and len(whole) > 1:
        return _records_of_split(path, whole)
    if text is not None and _has(_flat(whole), text) and not _is_table_of_columns(path, whole):
        return [whole]  # JSON Lines with one line
    if _is_table_of_columns(path, whole) and all(isinstance(cells, list) for cells in whole.values()):
        return _records_of_rows(path, list(whole), _transposed(path, whole))
    if _all_are(whole.values(), dict) and not _wraps_records(whole):
        by_row = whole if _is_keyed_by_row(path, whole, text or id) else _by_row(whole)
        return _with_index(list(by_row.values()), list(by_row))
    if _all_are(whole.values(), str | None) and all(map(str.isdecimal, whole)):  # a Series
        return _with_index([{"text": cell} for cell in whole.values()], list(whole))
    return _wrapped_records(path, whole, text) or [whole]


def _records_in_array(path: Path, items: list[Any], text: str | None) -> list[Record]:
    if all(isinstance(item, str | None) for item in items):
        return [{"text": item} for item in items]
    if _all_are(items, list):
        first = items[0]
        if text is not None and _all_are(first, str) and _has(first, text):
            return _records_of_rows(path, first, items[1:])
        return _records_of_rows(path, [str(number) for number in range(1, len(first) + 1)], items)
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise InputError(f'{path}, item {number}: each item must be an object, such as {{"text": "..."}}.')
    return items


def _records_of_split(path: Path, whole: Record) -> list[Record]:
    """pandas' orient="split", of a DataFrame or a Series."""
    data = whole["data"]
    if _all_are(data, dict):
        return data
    if "columns" in whole:
        records = _records_of_rows(path, list(map(str, whole["columns"])), data)
    else:
        records = [{str(whole.get("name") or "text"): cell} for cell in data]
    index = whole.get("index")
    return _with_index(records, index) if isinstance(index, list) and len(index) == len(records) else records


def _records_of_rows(path: Path, names: list[str], rows: list[Any]) -> list[Record]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list | tuple) or len(row) != len(names):
            raise InputError(
                f"{path}, row {number}: each row must be an array of {len(names)} cell(s), as the first is."
            )
    return [dict(zip(names, row, strict=True)) for row in rows]


def _is_table_of_columns(path: Path, whole: Record) -> bool:
    """Whether the object is like {"text": [...], "label": [...]}. In JSON Lines, that is one row with its tokens."""
    if suffix(path) != ".json" or not _all_are(whole.values(), list):
        return False
    return not any(_all_are(cells, dict) for cells in whole.values())


def _transposed(path: Path, columns: Record) -> list[tuple[Any, ...]]:
    if len(set(map(len, columns.values()))) > 1:
        raise InputError(f"{path} has an array for each column, but the arrays differ in length.")
    return list(zip(*columns.values(), strict=True))


def _wraps_records(whole: dict[str, Record]) -> bool:
    """Whether the object is like {"response": {"docs": [{...}]}}, and not a frame with a column of lists."""
    has_like_keys = len(whole) > 1 and len(set(map(frozenset, whole.values()))) == 1
    return not has_like_keys and any(isinstance(cell, list) and _all_are(cell, dict) for cell in _flat(whole).values())


def _is_keyed_by_row(path: Path, whole: dict[str, Record], column: str | None) -> bool:
    """Tell pandas' orient="index", {row: {column: cell}}, from its default, {column: {row: cell}}."""
    inner = next(iter(whole.values()))
    if column is not None and _has(whole, column) != _has(_flat(inner), column):
        return not _has(whole, column)
    if all(map(str.isdecimal, whole)) != all(map(str.isdecimal, inner)):
        return all(map(str.isdecimal, whole))
    raise InputError(
        f"{path} is an object of objects, and doesn't show which keys are the columns: it has keys such as "
        f'{next(iter(whole))!r}, which hold {list(inner)[:10]}. Set text, or save it with orient="records".'
    )


def _by_row(columns: dict[str, Record]) -> dict[str, Record]:
    rows: dict[str, Record] = {}
    for name, cells in columns.items():
        for row, cell in cells.items():
            rows.setdefault(row, {})[name] = cell
    return rows


def _with_index(records: list[Record], index: list[Any]) -> list[Record]:
    """JSON drops the name of a frame's index. Unless it is 0, 1, ..., it gives the ids, if no column does."""
    if index == [str(number) for number in range(len(index))]:
        return records
    name = "index" if _has(records[0], "id") else "id"
    return [{name: label} | record for label, record in zip(index, records, strict=True)]


def _wrapped_records(path: Path, whole: Record, text: str | None) -> list[Record]:
    """The rows of {"data": [{...}, ...], "meta": ...}, as web services and pandas' orient="table" write them."""
    arrays = {name: items for name, items in _flat(whole).items() if isinstance(items, list) and _all_are(items, dict)}
    arrays.pop("schema.fields", None)
    if len(arrays) > 1 and text is not None:
        with_text = {name: items for name, items in arrays.items() if any(_has(_flat(item), text) for item in items)}
        arrays = with_text or arrays
    if len(arrays) > 1:
        raise InputError(f"{path} holds several tables: {', '.join(list(arrays)[:20])}. Save one as a file of its own.")
    return next(iter(arrays.values()), [])


def _columns(path: Path, records: Callable[[], Iterable[Record]]) -> tuple[list[str], set[str]]:
    """The columns' names, and the fields that stay whole, since their own keys are too many to be columns."""
    field_of: dict[str, str] = {}
    filled = set()
    for record in records():
        for field, value in record.items():
            for name, cell in _leaves(field, value) if isinstance(value, dict) else [(field, value)]:
                field_of[name] = field
                if cell is not None:
                    filled.add(name)
    widths = Counter(field_of.values())
    if len(widths) > MAX_KEYS:
        raise InputError(f"{path} has {len(widths):,} different keys; the limit is {MAX_KEYS:,}. Each key is a column.")
    kept_whole = set()
    while widths.total() > MAX_KEYS:
        [(widest, _)] = widths.most_common(1)
        kept_whole.add(widest)
        widths[widest] = 1
    names = dict.fromkeys(field if field in kept_whole else name for name, field in field_of.items())
    # An object that is null in some rows is no column of its own.
    parents = {name.rpartition(".")[0] for name in names}
    return [name for name in names if name in filled or name not in parents], kept_whole


def _flat(record: Record, kept_whole: Collection[str] = ()) -> Record:
    flat: Record = {}
    for field, value in record.items():
        if isinstance(value, dict) and field not in kept_whole:
            flat.update(_leaves(field, value))
        else:
            flat[field] = value
    return flat


def _leaves(name: str, value: Any, depth: int = 1) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict) or depth == _DEEPEST_COLUMN:
        yield name, value
    elif not value:
        yield name, None
    else:
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}", inner, depth + 1)


def _has(names: Iterable[str], name: str) -> bool:
    return folded(name) in map(folded, names)


def _all_are(values: Collection[Any], kind: Any) -> bool:
    return len(values) > 0 and all(isinstance(value, kind) for value in values)

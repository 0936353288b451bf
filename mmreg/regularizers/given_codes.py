"""Reads codes of which a document can have several or none: lists, cells such as "pay;boss", or 0/1 columns."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mmreg.plugins import InputError, name_of, respell, unify

Codes = tuple[Any, ...] | None
"""A document's codes. () says that none applies, and None that nobody has coded it."""

_SEPARATORS = (r";", r"\n", r"\|", r",", r"\+", r"/", r"&", r"(?<=\d) +(?=\d)")  # the least likely in a name first
_BETWEEN_CODES = re.compile("|".join(_SEPARATORS))
_AROUND_A_CODE = " \t\r\n'\"[](){}"
_NONE_APPLIES = ("none", "no code", "no codes", "none applies", "none of these", "none of the above", "-")
_TICKED = ("1", "1.0", "1,0", "true", "yes", "y", "x", "✓", "✔")
_NOT_TICKED = ("0", "0.0", "0,0", "false", "no", "n")


def is_list(cell: Any) -> bool:
    return isinstance(cell, Iterable) and not isinstance(cell, str | bytes)


def is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True


def are_ticks(cells: Iterable[Any]) -> bool:
    return all(is_blank(cell) or str(cell).strip().casefold() in _TICKED + _NOT_TICKED for cell in cells)


def from_ticks(table: pd.DataFrame) -> list[Codes]:
    """From a column for each code. A row of blanks isn't coded, and in any other row a blank is a no."""
    marks = table.map(lambda cell: "" if is_blank(cell) else str(cell).strip().casefold())
    is_unknown = ~marks.isin([*_TICKED, *_NOT_TICKED, ""]).to_numpy()
    if is_unknown.any():
        row, column = np.argwhere(is_unknown)[0]
        raise InputError(
            f"labels has a column for each code, which must hold 1, 0 or nothing, and {table.columns[column]!r} has "
            f"{table.iat[row, column]!r:.60}. If one column has all the codes, name it as column."
        )
    names = table.columns.to_numpy(object)
    rows = zip(marks.isin(_TICKED).to_numpy(), (marks != "").any(axis=1), strict=True)
    return [tuple(names[ticks]) if is_coded else None for ticks, is_coded in rows]


def separators_in(names: Collection[str]) -> list[str]:
    """The patterns that stand between codes in these cells. There are none if each cell is one code.

    A separator alone proves nothing, as in "Health, safety" or "Billing/Refund". What the other cells hold does.
    """
    parts_of = {name: _parts(name.casefold(), _BETWEEN_CODES.pattern) for name in names}
    places = defaultdict(list)  # by part: where it stands in each cell that has it
    for parts in parts_of.values():
        for position, part in enumerate(parts):
            places[part].append(position)
    alone = {parts[0] for parts in parts_of.values() if len(parts) == 1}
    codes = alone | {part for part, positions in places.items() if len(set(positions)) > 1}
    found = set()
    for name, parts in parts_of.items():
        shares_a_part = any(len(places[part]) > 1 for part in parts)
        if _is_written_as_list(name):
            found.add(",")
        elif len(parts) > 1 and (codes.issuperset(parts) or (";" in name and shares_a_part)):
            found.add(next(each for each in _SEPARATORS if re.search(each, name)))
    return sorted(found)


def _is_written_as_list(cell: str) -> bool:
    return bool(re.fullmatch(r"\[\s*(['\"].*['\"]|[\d,\s]*)\s*\]", cell, re.DOTALL))


def _parts(cell: str, separator: str) -> list[str]:
    if cell.startswith("[") and cell.endswith("]"):
        quoted = re.findall(r"\"([^\"]+)\"|'([^']+)'", cell)
        if quoted:
            return [double or single for double, single in quoted]
        cell = cell[1:-1]
    parts = [part.strip() for part in re.split(separator, cell)]
    return [part for part in parts if part.strip(_AROUND_A_CODE)]


def without_codebook(cells: Sequence[Any], separators: Sequence[str]) -> list[Codes]:
    """Each cell's codes, with every code in its commonest spelling."""
    between = "|".join(separators) or ";"
    rows = [tuple(_parts(cell, between)) if isinstance(cell, str) else _listed(cell) for cell in cells]
    spellings = iter(unify(code for row in rows for code in row or ()))
    respelt = [row and tuple(dict.fromkeys(next(spellings) for _ in row)) for row in rows]
    return [_without_none(row, ()) for row in respelt]


def in_codebook(cells: Sequence[Any], codes: Sequence[Any]) -> list[Codes]:
    """Each cell's codes as the codebook has them. Any other is refused."""
    by_name = {name_of(code): code for code in codes}
    keys = [tuple(_listed(cell) or ()) if is_list(cell) else cell for cell in cells]
    read: dict[Any, Codes] = {None: None}
    for row, key in enumerate(keys):
        if key not in read:
            names = [name for each in _listed(key) or () for name in _split(name_of(each), by_name)]
            names = list(_without_none(tuple(dict.fromkeys(names)), by_name) or ())
            _require_known(names, by_name, f"in row {row:,} (counting from 0)")
            read[key] = tuple(by_name[name] for name in names)
    return [read[key] for key in keys]


def _listed(cell: Any) -> Codes:
    if not is_list(cell):
        return None if cell is None else (cell,)
    items = sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell
    codes = tuple(item.item() if isinstance(item, np.generic) else item for item in items if not is_blank(item))
    if any(map(is_list, codes)):
        raise ValueError("a row has a list inside a list")
    return codes


def _split(cell: str, known: Collection[str]) -> list[str]:
    """A cell is cut only as far as it takes to reach known codes, since a code's own name may have a separator."""
    [name] = respell([cell.strip()], known)
    if name in known:
        return [name]
    if re.fullmatch(r"\d+\.0|0\d+", name) and str(int(float(name))) in known:
        return [str(int(float(name)))]
    for separator in _SEPARATORS:
        parts = _parts(name, separator)
        if parts != [name] and (re.search(separator, name) or len(parts) != 1 or "," not in name):
            return [each for part in parts for each in _split(part, known)]
    return [name]


def _without_none(codes: Codes, known: Collection[str]) -> Codes:
    """The word "none" says that no code applies, unless it is a code."""
    if codes is None:
        return None
    kept = tuple(code for code in codes if code in known or str(code).casefold() not in _NONE_APPLIES)
    if kept and len(kept) < len(codes):
        raise InputError(f"labels has {list(codes)} for one document, which says that no code applies, and names one.")
    return kept


def _require_known(names: Sequence[str], known: Collection[str], place: str) -> None:
    for name in names:
        if name not in known:
            by_folded = {code.casefold(): code for code in known}
            [nearest] = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)
            raise InputError(
                f"labels has {name!r:.60} {place}, which isn't in the codebook. The nearest "
                f'code is {by_folded[nearest]!r}. Write "none" if no code applies, and nothing if it isn\'t coded yet.'
            )


def require_known_columns(table: pd.DataFrame, codes: Sequence[Any]) -> None:
    """Columns of ticks must be the codebook's codes, all of them: a missing one would read as "never applies"."""
    known = [name_of(code) for code in codes]
    names = respell([name_of(column) for column in table], known)
    _require_known([name for name in names if name.casefold() not in _NONE_APPLIES], known, "as a column")
    if lacking := [code for code in known if code not in names]:
        raise InputError(f"labels has a column for some codes, and none for {lacking[0]!r}. Add it, with 0 for no.")


def refuse_rows_of_ticks(cells: Sequence[Any], codes: Sequence[Any]) -> None:
    """A list such as [0, 1, 0] would be read as the codes 0 and 1."""
    lists = [list(cell) for cell in cells if is_list(cell)]
    are_ticks = all(len(each) == len(codes) and all(tick in (0, 1) for tick in each) for each in lists)
    if lists and are_ticks and not {0, 1} <= set(codes):
        raise InputError("labels has lists of 0 and 1. Pass them as a DataFrame with a column for each code.")

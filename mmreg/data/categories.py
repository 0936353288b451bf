"""Classes, groups and codes: which spellings are one value, and which cells have no value."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from mmreg.data.dates import is_date
from mmreg.data.numerals import SPREADSHEET_ERRORS, is_missing, is_number
from mmreg.errors import InputError

# What programs write for a missing value, and nobody would call a group.
_NO_VALUE = {"", ".", "nan", "NaN", "NaT", "<NA>", "NULL", "\\N", *SPREADSHEET_ERRORS}
_INVISIBLE = re.compile("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_AS_TYPED = str.maketrans("‘’ʼ“”‐–—−", "'''\"\"----")  # undoes a word processor's quotes and dashes
_FINAL_STOP = re.compile(r"(?<=[^\W\d_]{2})\.$")
_ABBREVIATION = re.compile("[A-Z]{2,5}")


def key(value: Any) -> Hashable:
    """What spellings share that differ only in case, spaces, Unicode form or a final stop. Other values stay."""
    if not isinstance(value, str):
        return value
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", value).casefold())
    folded = folded.replace("i\u0307", "i")  # casefold leaves the dot of a Turkish İ
    return _FINAL_STOP.sub("", " ".join(_INVISIBLE.sub("", folded).translate(_AS_TYPED).split()))


def unify(values: Iterable[Any]) -> list[Any]:
    """Each text in the commonest spelling of its kind (the first, in a tie), unpadded. Other values stay."""
    stripped = [value.strip() if isinstance(value, str) else value for value in values]
    counts = Counter(value for value in stripped if isinstance(value, str))
    return respell(stripped, [spelling for spelling, _ in counts.most_common()], exact_first=False)


def respell(values: Iterable[Any], known: Iterable[Any], *, exact_first: bool = True) -> list[Any]:
    """Each text as the first of `known` of its kind spells it. A text of no known kind stays, as other values do.

    With `exact_first`, a text that is itself known stays, since a stored model may know two spellings as two values.
    """
    values = list(values)
    known_texts = dict.fromkeys(each for each in known if isinstance(each, str))
    by_key: dict[Hashable, str] = {}
    for spelling in known_texts:
        by_key.setdefault(key(spelling), spelling)
    changes = {}
    for text in {value for value in values if isinstance(value, str)}:
        spelling = by_key.get(key(text), text)
        if spelling != text and not (exact_first and text in known_texts):
            changes[text] = spelling
    return [changes.get(value, value) if isinstance(value, str) else value for value in values]


def as_categories(cells: Sequence[str | None], *, na_is_missing: bool = False) -> list[str | None]:
    """A file's column in unified spellings, with None where a cell has no value.

    Among numbers, dates or truth values, NA, N/A, None and null are missing. Among names they are names, unless
    `na_is_missing` says that the file's writer put NA for whatever it lacked.
    """
    distinct = {cell.strip() for cell in set(cells) if cell is not None}
    doubtful = {cell for cell in distinct if is_missing(cell)}
    others = distinct - doubtful
    missing = set(_NO_VALUE)
    if doubtful - missing and others and all(map(_is_no_name, others)):
        missing |= doubtful
    elif not others or (na_is_missing and not _are_abbreviations(others)):
        missing.add("NA")
    return unify(None if cell is None or cell.strip() in missing else cell for cell in cells)


def as_classes(cells: Sequence[str | None], name: str, *, na_is_missing: bool = False) -> list[str | None]:
    """`as_categories` for a column that a model learns from. Where NA could as well mean "not coded", it is refused."""
    classes = as_categories(cells, na_is_missing=na_is_missing)
    counts = Counter(classes)
    if None in counts or not counts:  # the file has another way to leave a row uncoded
        return classes
    [(commonest, n_rows)] = counts.most_common(1)
    others = {each for each in counts if each is not None and each != commonest}
    if key(commonest) in ("na", "n/a", "null") and 2 * n_rows > len(classes) and not _are_abbreviations(others):
        raise InputError(
            f"{n_rows:,} of the {len(classes):,} rows of {name!r} hold {commonest!r}, which could be a class or mean "
            "that a row has none. Blank those cells if they have no class, or else give that class another name."
        )
    return classes


def _is_no_name(cell: str) -> bool:
    return cell.casefold() in ("true", "false") or is_number(cell) or is_date(cell)


def _are_abbreviations(names: set[str]) -> bool:
    """Beside EU and APAC, NA is North America, and beside DE and ZA it is Namibia."""
    return bool(names) and all(map(_ABBREVIATION.fullmatch, names))

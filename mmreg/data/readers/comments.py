"""Comments in lists of nodes, where # and % may as well be part of a name."""

import re
import warnings
from pathlib import Path

from mmreg.data.numerals import SPREADSHEET_ERRORS
from mmreg.errors import InputError, MmregWarning

_QUOTED = r'"[^"\n]*"'
_WHOLE_LINE = r"^ *(?:#|%(?![\dA-Fa-f]{2})).*"  # %C3 starts a name from a URL
_TRAILING = r"(?<![ \t])[ \t]+#(?: .*)?$"
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED})|{_WHOLE_LINE}|{_TRAILING}", re.MULTILINE)

_ERRORS = "|".join(map(re.escape, sorted(SPREADSHEET_ERRORS)))
_HASHTAG_IN_A_LATER_CELL = re.compile(rf"[\t,;| ](?!{_ERRORS})(#\w+)")
_HASHTAG_IN_THE_FIRST_CELL = re.compile(r"^(#[^\W\d][^\s,;]*)[\t,;]", re.MULTILINE)
_ERROR_IN_THE_FIRST_CELL = re.compile(r"(#N/A|#[A-Z/0]+[!?])[\t,;]")

# A word right after the sign, unless it opens a header, or the stamp that networkx writes.
_HEADER = r"(?:source|src|from|fromnode|node|id|sender)(?:id)?(?![a-z])"
_LIKE_AN_ID = re.compile(rf"^ *([#%](?!{_HEADER})[^\W\d].*)$(?!\n# GMT)", re.MULTILINE | re.IGNORECASE)
# Where spaces don't separate the cells, a name may go on, as in "Flat # 5".
_LIKE_A_NAME = re.compile(r'^[^#%"\t,;|\n]+[\t,;|][^#"\n]*[^\W\d] (# .*)', re.MULTILINE)


def without_comments(path: Path, text: str) -> str:
    """The text with its comments blanked, so that the lines keep their numbers."""
    # Most files have comments only at the top, so the lines after the last sign aren't searched.
    last_sign = max(text.rfind("#"), text.rfind("%"), 0)
    end = text.find("\n", last_sign) + 1 or len(text)
    commented = text[:end]
    uncommented = _QUOTED_OR_COMMENT.sub(r"\1", commented)
    _refuse_hashtags(path, commented, uncommented)
    _check_doubtful_comments(path, commented, uncommented + text[end:])
    return uncommented + text[end:]


def _refuse_hashtags(path: Path, commented: str, uncommented: str) -> None:
    """Below the opening comments, #word before a delimiter is likelier an id, or an error cell, than a comment."""
    n_opening_lines = len(uncommented) - len(uncommented.lstrip("\n"))
    below_opening = commented.split("\n", n_opening_lines)[-1]
    hashtag = (
        _HASHTAG_IN_A_LATER_CELL.search(re.sub(_QUOTED, '""', uncommented))
        or _HASHTAG_IN_THE_FIRST_CELL.search(below_opening)
        or _ERROR_IN_THE_FIRST_CELL.match(commented)
    )
    if hashtag:
        raise InputError(
            f"{path} holds {hashtag[1]!r}. If ids start with #, set comments=false; "
            "if it is a comment, put a space after the #."
        )


def _check_doubtful_comments(path: Path, commented: str, data: str) -> None:
    """Refuse a comment that reads as data: "#python 7" if 7 is a node, or the end of "Flat # 5"."""
    like_ids = list(_LIKE_AN_ID.finditer(commented))
    like_names = list(_LIKE_A_NAME.finditer(commented))
    if not like_ids and not like_names:
        return
    cells = set(_cells(data))
    like_data = [comment for comment in like_ids if not cells.isdisjoint(_cells(comment[1])[1:2])]
    like_data += [comment for comment in like_names if comment[1].removeprefix("# ")[:1].isdecimal()]
    comment = [*like_data, *like_ids, *like_names][0]
    line = commented.count("\n", 0, comment.start()) + 1
    place = f"{path}, line {line}: {comment[1][:40]!r}"
    if like_data:
        raise InputError(
            f"{place} could be a comment or part of a name. If it is a name, set comments=false. If not, put it on "
            "a line of its own, with a space after the sign."
        )
    warnings.warn(f"{place} was taken for a comment. If it isn't, set comments=false.", MmregWarning, stacklevel=2)


def _cells(text: str) -> list[str]:
    return re.findall(r"[^\s,;|]+", text)

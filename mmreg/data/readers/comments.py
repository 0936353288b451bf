"""Comments in lists of nodes, where # and % may as well be part of a name."""

import re
import warnings
from pathlib import Path

from mmreg.data.numerals import SPREADSHEET_ERRORS
from mmreg.errors import InputError, MmregWarning

_LINE = r"^ *(?:#|%(?![\dA-Fa-f]{2})).*"
_QUOTED_OR_COMMENT = re.compile(rf'("[^"\n]*")|{_LINE}|(?<![ \t])[ \t]+#(?: .*)?$', re.MULTILINE)
_ERRORS = "|".join(map(re.escape, sorted(SPREADSHEET_ERRORS)))
# A word right after the sign, unless it opens a header, or the stamp that networkx writes.
_HEADER = r"(?:source|src|from|fromnode|node|id|sender)(?:id)?(?![a-z])"
_LIKE_AN_ID = re.compile(rf"^ *([#%](?!{_HEADER})[^\W\d].*)$(?!\n# GMT)", re.MULTILINE | re.IGNORECASE)
# Where spaces don't separate the cells, a name may go on, as in "Flat # 5".
_LIKE_A_NAME = re.compile(r'^[^#%"\t,;|\n]+[\t,;|][^#"\n]*[^\W\d] (# .*)', re.MULTILINE)


def without_comments(path: Path, text: str) -> str:
    # Most files have comments only at the top, so the lines after the last sign aren't searched.
    end = text.find("\n", max(text.rfind("#"), text.rfind("%"), 0)) + 1 or len(text)
    text, rest = text[:end], text[end:]
    without = _QUOTED_OR_COMMENT.sub(r"\1", text)
    # Below the opening comments, #word before a delimiter is likelier an id, or a spreadsheet's error, than a comment.
    below = text.split("\n", len(without) - len(without.lstrip("\n")))[-1]
    hashtag = (
        re.search(rf"[\t,;| ](?!{_ERRORS})(#\w+)", re.sub(r'"[^"\n]*"', '""', without))
        or re.search(r"^(#[^\W\d][^\s,;]*)[\t,;]", below, re.MULTILINE)
        or re.match(r"(#N/A|#[A-Z/0]+[!?])[\t,;]", text)
    )
    if hashtag:
        raise InputError(
            f"{path} holds {hashtag[1]!r}. If ids start with #, set comments=false; "
            "if it is a comment, put a space after the #."
        )
    if doubtful := _LIKE_AN_ID.search(text) or _LIKE_A_NAME.search(text):
        line = text.count("\n", 0, doubtful.start()) + 1
        message = f"{path}, line {line}: {doubtful[1][:40]!r} was taken for a comment. If it isn't, set comments=false."
        warnings.warn(message, MmregWarning, stacklevel=2)
    return without + rest

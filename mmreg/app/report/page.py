"""Puts the page together: its views, styles, script and data, in one file of a capped size."""

import base64
import hashlib
import json
import warnings
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from mmreg.app.terminal import number
from mmreg.errors import MmregWarning

_HERE = Path(__file__).parent
_STYLES = ("page", "tables", "figures", "explorer", "print")
_SCRIPTS = ("page", "marks", "tables", "filters", "query", "documents", "search", "draft", "edits", "topic", "views")
"""In order: each uses only those before it."""
# What depends on the room that the rest leaves. Users' text can't imitate these, because its < is escaped.
_DATA = "<!--data-->"
_SAMPLE_NOTE = "<!--sample-->"
_ROOM_FOR_NOTES = 4000
_WORDS_PART = 0.3
_AT_ONCE = 200
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class Content(NamedTuple):
    variables: dict[str, Any]
    """For the templates. "views" has the title of each one in views/ that applies."""
    data: dict[str, Any]
    """For the script. scripts/page.js describes it, and the next two."""
    words: Iterable[Any]
    documents: Iterable[Any]
    """Like the words, the most wanted first. As many are taken as there is room for."""


def render(content: Content, common: dict[str, Any], megabytes: float) -> str:
    variables = common | content.variables
    page = _templates().get_template("page.html").render(variables)
    data = _json(content.data)
    room = int(megabytes * 1e6) - _size(page) - _size(data) - _ROOM_FOR_NOTES
    if room < 0:
        message = (
            f"report.html is larger than report.megabytes={megabytes:g}, even with no words or documents to search."
        )
        warnings.warn(message, MmregWarning, stacklevel=2)
    words, n_words = _as_many_as_fit(content.words, int(room * _WORDS_PART))
    documents, n_held = _as_many_as_fit(content.documents, room - _size(words))
    note = _templates().get_template("sample.html").render(variables, n_words=n_words, n_held=n_held)
    data = f'{data[:-1]},"words":{words},"documents":{documents}}}'
    # A file may have held half of a surrogate pair, which can't be written.
    return page.replace(_SAMPLE_NOTE, note).replace(_DATA, data).encode(errors="replace").decode()


def _as_many_as_fit(records: Iterable[Any], room: int) -> tuple[str, int]:
    """The first records as a JSON list, and how many they are."""
    records = iter(records)
    parts = []
    n_taken = 0
    while room > 0 and (batch := list(islice(records, _AT_ONCE))):
        part = _json(batch)
        if (size := _size(part)) > room:
            batch = batch[: bisect_left(list(accumulate(_size(_json(each)) + 1 for each in batch)), room)]
            part = _json(batch)
        parts += [part[1:-1]] * bool(batch)
        room = room - size
        n_taken = n_taken + len(batch)
    return f"[{','.join(parts)}]", n_taken


def _json(value: Any) -> str:
    """With no <, so that no text can end the <script> element that holds it."""
    return _encode(value).replace("<", "\\u003c")


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"number": number, "as": format}
    script = '"use strict";\n' + "\n".join((_HERE / f"scripts/{name}.js").read_text("utf-8") for name in _SCRIPTS)
    macros = vars(templates.get_template("parts.html").module)
    templates.globals |= {name: macro for name, macro in macros.items() if not name.startswith("_")} | {
        "style": Markup("\n".join((_HERE / f"styles/{name}.css").read_text("utf-8") for name in _STYLES)),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return templates

"""Puts the page together: its views, styles, script and data, in one file of a capped size."""

import base64
import hashlib
import json
import warnings
from collections.abc import Iterable
from functools import cache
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
_DATA, _SAMPLE_NOTE = "<!--data-->", "<!--sample-->"
_ROOM_FOR_NOTES, _WORDS_PART = 4000, 0.3
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class Content(NamedTuple):
    views: dict[str, str]
    """The title of each template in views/ that applies."""
    variables: dict[str, Any]
    data: dict[str, Any]
    """For the script. scripts/page.js describes it, and the next two."""
    words: Iterable[Any]
    documents: Iterable[Any]
    """Like the words, the most wanted first. As many are taken as there is room for."""


def render(content: Content, common: dict[str, Any], megabytes: float) -> str:
    views = content.views | {"tables": "Tables"} if common["own_tables"] else content.views
    variables = common | content.variables | {"views": views | {"scores": "Accuracy", "fit": "Method"}}
    page, data = _templates().get_template("page.html").render(variables), _json(content.data)
    room = int(megabytes * 1e6) - _size(page) - _size(data) - _ROOM_FOR_NOTES
    if room < 0:
        message = (
            f"report.html is larger than report.megabytes={megabytes:g}, even with no words or documents to search."
        )
        warnings.warn(message, MmregWarning, stacklevel=2)
    words, n_bytes = _as_many_as_fit(content.words, int(room * _WORDS_PART))
    documents, _ = _as_many_as_fit(content.documents, room - n_bytes)
    note = _templates().get_template("sample.html").render(variables, n_words=len(words), n_held=len(documents))
    data = f'{data[:-1]},"words":[{",".join(words)}],"documents":[{",".join(documents)}]}}'
    # A file may have held half of a surrogate pair, which can't be written.
    return page.replace(_SAMPLE_NOTE, note).replace(_DATA, data).encode(errors="replace").decode()


def _as_many_as_fit(records: Iterable[Any], room: int) -> tuple[list[str], int]:
    """The first records as JSON, and their bytes."""
    taken, used = [], 0
    for record in map(_json, records):
        if used + (size := _size(record) + 1) > room:
            break
        taken.append(record)
        used += size
    return taken, used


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

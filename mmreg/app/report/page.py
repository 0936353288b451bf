"""Puts the page together: its views, styles, script and data, in one file of a capped size."""

import base64
import hashlib
import json
import warnings
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from mmreg.app.report import views
from mmreg.app.report.subjects import Subject
from mmreg.app.terminal import number
from mmreg.errors import MmregWarning

_HERE = Path(__file__).parent
_STYLES = ("page", "tables", "figures", "explorer", "codes", "themes", "print")
_LIBRARY = "vendor/lit-html.js"  # CONTRIBUTING.md says how it is made
_SCRIPTS = (
    "page",
    "router",
    "store",
    "exports",
    "marks",
    "tables",
    "charts",
    "filters",
    "query",
    "documents",
    "search",
    "draft",
    "edits",
    "topic",
    "slides",
    "theme_map",
    "themes",
    "check",
    "start",
)
"""In order: each uses only those before it."""
# What depends on the room that the rest leaves. Users' text can't imitate these, because its < is escaped.
_DATA = "<!--data-->"
_SAMPLE_NOTE = "<!--sample-->"
_ROOM_FOR_NOTES = 4000  # bytes
_WORDS_PART = 0.3  # of the room that the views leave
_AT_ONCE = 200  # records to encode, which is far quicker than one at a time
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def render(subject: Subject) -> str:
    page = _render_views(subject)
    data = _json(subject.script_data())
    megabytes = subject.settings.megabytes
    room = int(megabytes * 1e6) - _size(page) - _size(data) - _ROOM_FOR_NOTES
    if room < 0:
        message = (
            f"report.html is larger than report.megabytes={megabytes:g}, even with no words or documents to search."
        )
        warnings.warn(message, MmregWarning, stacklevel=2)
    words, n_words = _as_many_as_fit(subject.word_records(), int(room * _WORDS_PART))
    documents, n_held = _as_many_as_fit(subject.unit_records(), room - _size(words))
    note = _render("templates/sample.html", subject, {"n_words": n_words, "n_held": n_held})
    data = f'{data.removesuffix("}")},"words":{words},"documents":{documents}}}'
    page = page.replace(_SAMPLE_NOTE, note).replace(_DATA, data)
    return page.encode(errors="replace").decode()  # a file may have held half of a surrogate pair


def _render_views(subject: Subject) -> str:
    shown = views.of(subject)
    sections = {name: _render(f"views/{name}.html", subject, view.variables) for name, view in shown.items()}
    variables = {"views": shown, "sections": sections, "version": version("mmreg")}
    return str(_render("templates/page.html", subject, variables))  # Markup would escape what is put into it


def _render(template: str, subject: Subject, variables: dict[str, Any]) -> Markup:
    common = {
        "subject": subject,
        "model": subject.model,
        "metrics": subject.result.metrics,
        "kind": subject.kind,
        "unit": subject.unit,
    }
    return Markup(_templates().get_template(template).render(common | variables))


def _as_many_as_fit(records: Iterable[Any], room: int) -> tuple[str, int]:
    """The first records as a JSON list of at most `room` bytes, and how many they are."""
    records = iter(records)
    parts = []
    n_taken = 0
    while room > 0:
        batch = list(islice(records, _AT_ONCE))
        part = _json(batch)
        size = _size(part)
        if size > room:
            ends = list(accumulate(_size(_json(record)) + len(",") for record in batch))
            batch = batch[: bisect_left(ends, room)]
            part = _json(batch)
        if not batch:
            break
        parts.append(part[1:-1])  # without its brackets
        room -= size
        n_taken += len(batch)
    return f"[{','.join(parts)}]", n_taken


def _json(value: Any) -> str:
    """With no <, so that no text can end the <script> element that holds it."""
    return _encode(value).replace("<", "\\u003c")


def _formatted(value: Any, spec: str) -> str:
    """Like `format`, but a figure that is rounded to zero has no sign."""
    text = format(value, spec)
    return text if text.strip("+-0.%") else text.lstrip("+-")


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"number": number, "as": _formatted}
    macros = vars(templates.get_template("templates/parts.html").module)
    templates.globals |= {name: macro for name, macro in macros.items() if not name.startswith("_")}
    script = '"use strict";\n' + _joined([_LIBRARY, *(f"scripts/{name}.js" for name in _SCRIPTS)])
    templates.globals |= {
        "style": Markup(_joined(f"styles/{name}.css" for name in _STYLES)),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return templates


def _joined(paths: Iterable[str]) -> str:
    return "\n".join((_HERE / path).read_text("utf-8") for path in paths)

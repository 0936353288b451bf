"""The views of the page. Each is a module here, with a template of the same name beside it.

To add one, write `describe(subject)`, which returns a `View`, or None for a run that it doesn't apply to. Write its
template, which starts with an <h2>, and put its name in `NAMES`. The name is also its address, as in
report.html#scores. Markup with `data-about="<topic>"` is repeated on that topic's own page.

The subject is a `Topics` for documents, or a `Roles` for a network. examples.py is a short view to start from.
"""

from importlib import import_module

from mmreg.app.report.subjects import Subject
from mmreg.app.report.view import View

NAMES = (
    "findings",
    "codes",
    "check",
    "changes",
    "themes",
    "topics",
    "examples",
    "roles",
    "bridges",
    "labels",
    "search",
    "classes",
    "shares",
    "trends",
    "effects",
    "predictions",
    "tables",
    "scores",
    "fit",
    "edits",
    "topic",
)
"""In the order of the page, which opens on the first. A view that `leads` moves to the front."""


def of(subject: Subject) -> dict[str, View]:
    """The views that apply, by name."""
    described = {name: import_module(f"{__name__}.{name}").describe(subject) for name in NAMES}
    applying = [(name, view) for name, view in described.items() if view is not None]
    return dict(sorted(applying, key=lambda each: not each[1].leads))

"""The nodes that lie between roles."""

from mmreg.app.report.subjects import Subject
from mmreg.app.report.view import View

_MOST_ROWS = 25


def describe(subject: Subject) -> View | None:
    if "bridges" not in subject.tables:
        return None
    bridges = subject.tables["bridges"]
    return View("Between roles", {"bridges": bridges.head(_MOST_ROWS).to_dict("records"), "n_bridges": len(bridges)})

"""A network's known labels, each beside the role that matches it best."""

from mmreg.app.report.subjects import Subject
from mmreg.app.report.view import View

_MOST_ROWS = 100


def describe(subject: Subject) -> View | None:
    labels = subject.tables.get("label_roles")
    if labels is None or labels.empty:
        return None
    return View("Known labels", {"labels": labels.head(_MOST_ROWS).to_dict("records"), "n_labels": len(labels)})

"""What an update changed, and the documents that fit no topic."""

from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View

_MOST_ROWS = 200
_MOST_QUOTED = 3


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Topics) or "changes" not in subject.tables:
        return None
    changes = subject.tables["changes"]
    changes = changes.assign(documents=changes["topic"].map(subject.tables["topics"].set_index("topic")["documents"]))
    unfit = subject.tables["unfit"]
    is_steady = changes["change"] == "steady"
    variables = {
        "changed": changes[~is_steady].head(_MOST_ROWS).to_dict("records"),
        "n_steady": is_steady.sum(),
        "unfit": subject.quotes.of(unfit.index, _MOST_QUOTED),
        "n_unfit": len(unfit),
    }
    return View("What changed", variables)

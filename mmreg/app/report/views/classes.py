"""The classes of coded documents, and what to code next."""

from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View

_MOST_ROWS = 200
_MOST_TO_CODE = 6


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Topics) or "classes" not in subject.tables:
        return None
    classes = subject.tables["classes"]
    to_code = subject.tables["to_code"]
    quotes = subject.quotes.of(to_code.index, _MOST_TO_CODE)
    variables = {
        "classes": classes.head(_MOST_ROWS).to_dict("records"),
        "n_classes": len(classes),
        "to_code": [(quote, to_code.loc[quote.row].to_dict()) for quote in quotes],
    }
    return View("Classes", variables)

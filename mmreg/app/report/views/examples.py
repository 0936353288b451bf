"""Each topic's words and best documents, for print and for a reader with no script."""

from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View

_MOST_WITH_EXAMPLES = 100
_EXAMPLES = 3
_MOST_MARKED = 25


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Topics):
        return None
    examples = {}
    for row in subject.listed[:_MOST_WITH_EXAMPLES]:
        topic = row["topic"]
        marked = subject.words.marked(topic)[:_MOST_MARKED]
        examples[topic] = subject.quotes.of(subject.best_rows[topic], _EXAMPLES, marked)
    return View("Examples", {"examples": examples}, only="without-script")

"""The results of a search, which scripts/search.js fills in."""

from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View


def describe(subject: Subject) -> View:
    has_units = not isinstance(subject, Topics) or subject.quotes.are_shown
    title = f"{subject.unit.capitalize()}s" if has_units else "Words"
    return View(title, {"title": title, "has_units": has_units}, only="with-script")

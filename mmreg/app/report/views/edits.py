"""The reader's names, merges and drops, which scripts/edits.js turns into a file for task=edit."""

from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View


def describe(subject: Subject) -> View | None:
    return View("Edits", {}, only="with-script") if isinstance(subject, Topics) else None
